"""The rules, in groups. Each module defines its rules beside its checks, and lists those checks."""

from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any, get_args

from inspector.checks import hosts
from inspector.checks.context import Catalog, ServerCheck, SkillCheck, SkillContext
from inspector.checks.rule import Rule
from inspector.checks.rules import (
    addresses,
    completeness,
    content,
    cross_checks,
    declaration,
    entries,
    envelopes,
    integrity,
    near_misses,
    other_clients,
    probes,
    result_shapes,
    skill_format,
    source_folder,
    tools,
)
from inspector.model.results.findings import Finding

RULE_GROUPS: Mapping[str, ModuleType] = {
    "Bytes and frontmatter": integrity,
    "Entries": entries,
    "URIs and file names": addresses,
    "The skill format": skill_format,
    "Legal, but it bites": content,
    "Mentions of files": near_misses,
    "Tools": tools,
    "The declaration": declaration,
    "The shapes of results": result_shapes,
    "Pages and reads": envelopes,
    "Cross-checks": cross_checks,
    "Probes": probes,
    "Other clients": other_clients,
    "The source folder": source_folder,
    "Hosts": hosts,
    "What could not be checked": completeness,
}


def rules_in(module: ModuleType) -> list[Rule]:
    return [value for value in vars(module).values() if isinstance(value, Rule)]


def checks_in(module: ModuleType, table: str, looks_at: type) -> tuple[Any, ...]:
    """A module's table of checks. A check that never ran would pass every server, so a slip is an error."""
    checks: tuple[Any, ...] | None = getattr(module, table, None)
    if checks is None:
        raise LookupError(f"{module.__name__} has no {table}. Give it an empty one if it needs none.")
    for name, value in vars(module).items():
        if _is_check(value, looks_at) and value.__module__ == module.__name__ and value not in checks:
            raise LookupError(f"{module.__name__}.{name} is a check, but is not in {table}.")
    return checks


def _is_check(value: object, looks_at: type) -> bool:
    """Whether it is a function from only this to some findings."""
    if not isinstance(value, FunctionType):
        return False
    parameters = dict(value.__annotations__)
    gives = parameters.pop("return", None)
    return list(parameters.values()) == [looks_at] and get_args(gives) in ((Finding,), (Finding, ...))


RULES: Mapping[str, Rule] = {rule.name: rule for module in RULE_GROUPS.values() for rule in rules_in(module)}
SKILL_CHECKS: list[SkillCheck] = [
    check for module in RULE_GROUPS.values() for check in checks_in(module, "SKILL_CHECKS", SkillContext)
]
SERVER_CHECKS: list[ServerCheck] = [
    check for module in RULE_GROUPS.values() for check in checks_in(module, "SERVER_CHECKS", Catalog)
]
