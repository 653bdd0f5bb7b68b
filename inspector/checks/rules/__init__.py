"""The rules, in groups. Each module defines its rules beside its checks, and lists those checks."""

from collections.abc import Mapping
from types import ModuleType

from inspector.checks import hosts
from inspector.checks.context import ServerCheck, SkillCheck
from inspector.checks.rule import Rule
from inspector.checks.rules import (
    completeness,
    content,
    cross_checks,
    declaration,
    entries,
    envelopes,
    integrity,
    probes,
    skill_format,
    source_folder,
)

RULE_GROUPS: Mapping[str, ModuleType] = {
    "Bytes and frontmatter": integrity,
    "Entries": entries,
    "The skill format": skill_format,
    "Legal, but it bites": content,
    "The declaration": declaration,
    "Results and pages": envelopes,
    "Cross-checks": cross_checks,
    "Probes": probes,
    "The source folder": source_folder,
    "Hosts": hosts,
    "What could not be checked": completeness,
}


def rules_in(module: ModuleType) -> list[Rule]:
    return [value for value in vars(module).values() if isinstance(value, Rule)]


RULES: Mapping[str, Rule] = {rule.name: rule for module in RULE_GROUPS.values() for rule in rules_in(module)}
SKILL_CHECKS: list[SkillCheck] = [
    check for module in RULE_GROUPS.values() for check in getattr(module, "SKILL_CHECKS", ())
]
SERVER_CHECKS: list[ServerCheck] = [
    check for module in RULE_GROUPS.values() for check in getattr(module, "SERVER_CHECKS", ())
]
