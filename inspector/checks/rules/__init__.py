"""The rules, by subject. Each module defines its rules next to the checks that report them.

Checks are found by their signature: a `SkillContext` for one skill, or a `Catalog` for the whole server.
The judge attaches the skill to each finding of a skill's check.
"""

from collections.abc import Callable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any, get_args

from inspector.checks import field_notes, over_budget, site_index
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.hosts import findings as host_findings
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
    other_clients,
    paths,
    probes,
    replicas,
    result_shapes,
    skill_format,
    source_folder,
    tenants,
    tools,
)
from inspector.checks.unlisted import findings as unlisted
from inspector.model.results.findings import Finding

RULE_GROUPS: Mapping[str, ModuleType] = {
    "Bytes and frontmatter": integrity,
    "Entries": entries,
    "URIs and file names": addresses,
    "The skill format": skill_format,
    "Validators and uploads": field_notes,
    "Content problems": content,
    "File paths in the text": paths,
    "Tools": tools,
    "The declaration": declaration,
    "Skills that are not listed": unlisted,
    "Result formats": result_shapes,
    "Pages and reads": envelopes,
    "Cross-checks": cross_checks,
    "Error handling": probes,
    "Other clients": other_clients,
    "Replicas": replicas,
    "Tenants": tenants,
    "The source folder": source_folder,
    "Sites": site_index,
    "Hosts": host_findings,
    "What the model sees": over_budget,
    "What could not be checked": completeness,
}


def rules_in(module: ModuleType) -> list[Rule]:
    return [value for value in vars(module).values() if isinstance(value, Rule)]


def checks_in(module: ModuleType, takes: type) -> Iterator[Callable[[Any], Iterator[Finding]]]:
    """Yield a module's functions that have one parameter, of type `takes`, and return findings, in order."""
    for name, value in vars(module).items():
        if isinstance(value, FunctionType) and value.__module__ == module.__name__:
            types = dict(value.__annotations__)
            returns_findings = get_args(types.pop("return", None)) in ((Finding,), (Finding, ...))
            is_check = returns_findings and list(types.values()) in ([SkillContext], [Catalog])
            if is_check and takes in types.values():
                yield value
            elif name.startswith("check_") and not is_check:
                # A check that never ran would pass every server.
                raise TypeError(f"{name} must take a SkillContext or a Catalog, and yield findings.")


RULES: Mapping[str, Rule] = {rule.name: rule for module in RULE_GROUPS.values() for rule in rules_in(module)}
SKILL_CHECKS = [check for module in RULE_GROUPS.values() for check in checks_in(module, SkillContext)]
# Skills that are plain resources or prompts have no entry, and no host's rules apply to their URIs.
TEXT_CHECKS = [
    check
    for module in (content, paths, tools, source_folder, completeness)
    for check in checks_in(module, SkillContext)
]
FORMAT_CHECKS = list(checks_in(skill_format, SkillContext))
LOOSE_SERVER_CHECKS = {
    check for module in (unlisted, source_folder, completeness) for check in checks_in(module, Catalog)
} | {cross_checks.check_resource_descriptions}
SERVER_CHECKS = [check for module in RULE_GROUPS.values() for check in checks_in(module, Catalog)]
SITE_SKILL_CHECKS = [
    integrity.check_site_archive,
    *checks_in(site_index, SkillContext),
    field_notes.check_field_names,
    *FORMAT_CHECKS,
    *TEXT_CHECKS,
]
SITE_CHECKS = [
    *checks_in(site_index, Catalog),
    *checks_in(source_folder, Catalog),
    completeness.check_run,
    completeness.check_throttling,
    completeness.check_skipped,
    tenants.check_expected_skills,
    unlisted.check_requested_skills,
]
