"""Every check that is written is run."""

import pkgutil
from collections.abc import Iterator
from types import ModuleType

import pytest

from inspector.checks import rules
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rules import RULE_GROUPS, checks_in
from inspector.model.results.findings import Finding


def module_with(*functions):
    module = ModuleType(__name__)
    vars(module).update({function.__name__: function for function in functions})
    return module


def test_checks_are_found_by_their_signature():
    def check_skill(context: SkillContext) -> Iterator[Finding]: ...
    def _any_name(context: SkillContext) -> list[Finding]: ...
    def check_server(catalog: Catalog) -> Iterator[Finding]: ...
    def helper(context: SkillContext, uri: str) -> Iterator[Finding]: ...

    module = module_with(check_skill, _any_name, check_server, helper, rules.entries.check_manifest)
    assert list(checks_in(module, SkillContext)) == [check_skill, _any_name]
    assert list(checks_in(module, Catalog)) == [check_server]


def test_a_check_that_could_not_be_run_is_an_error():
    def check_links(context: SkillContext, uri: str) -> Iterator[Finding]: ...

    with pytest.raises(TypeError, match="check_links must take a SkillContext or a Catalog"):
        list(checks_in(module_with(check_links), SkillContext))


def test_each_module_of_rules_is_in_a_group():
    written = {module.name for module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}.")}
    assert written and written <= {module.__name__ for module in RULE_GROUPS.values()}
