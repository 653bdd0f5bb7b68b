"""A check that is written is run."""

import pkgutil
from types import ModuleType

import pytest

from inspector.checks import rules
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rules import RULE_GROUPS, checks_in, entries


def copy_of(module):
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module))
    return copy


def test_a_misspelt_table_is_an_error():
    module = copy_of(entries)
    module.SKILL_CHEKCS = vars(module).pop("SKILL_CHECKS")
    with pytest.raises(LookupError, match="has no SKILL_CHECKS"):
        checks_in(module, "SKILL_CHECKS", SkillContext)


@pytest.mark.parametrize(("table", "looks_at"), [("SKILL_CHECKS", SkillContext), ("SERVER_CHECKS", Catalog)])
def test_each_check_is_missed_when_it_leaves_its_table(table, looks_at):
    for original in RULE_GROUPS.values():
        for check in getattr(original, table):
            module = copy_of(original)
            setattr(module, table, tuple(other for other in getattr(original, table) if other is not check))
            with pytest.raises(LookupError, match=f"{check.__name__} is a check, but is not in {table}"):
                checks_in(module, table, looks_at)


def test_each_module_of_rules_is_in_a_group():
    written = {module.name for module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}.")}
    assert written and written <= {module.__name__ for module in RULE_GROUPS.values()}
