"""What must be true of all tables of causes, including ones that are added later."""

import importlib
import pkgutil

import pytest

from inspector.checks import causes
from inspector.checks.causes.definition import CauseTable
from inspector.checks.judge import judge
from inspector.model.results.result import Policy
from inspector.reports.rule_pages import rules_page
from tests.support import finding, one_file_capture


def all_definitions():
    for module in pkgutil.walk_packages(causes.__path__, f"{causes.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, CauseTable):
                yield from value


def test_the_reference_lists_every_cause():
    page = rules_page()
    rows = {f"| `{each.name}` | {each.summary}. |" for each in all_definitions()}
    assert len(rows) > 100
    assert [row for row in rows if row not in page] == []


def test_causes_with_one_name_agree_on_whether_the_content_is_the_same():
    """A baseline stores only the name."""
    same = {each.name for each in all_definitions() if each.same_content}
    other = {each.name for each in all_definitions() if not each.same_content}
    assert "line-endings" in same and "truncated" in other
    assert not same & other


@pytest.mark.parametrize(
    ("served", "name", "same_content", "difference"),
    [
        (b"a\nb\n", "line-endings", True, "converted to CRLF"),
        (b"a\nb", "line-endings+final-newline", True, "converted to CRLF, then with a final newline added"),
        (
            b"---\nx: 1\n---\na\nb\n",
            "line-endings+hashed-body-only",
            False,
            "converted to CRLF, then without its frontmatter",
        ),
    ],
)
def test_combined_causes_have_the_same_content_only_if_each_does(served, name, same_content, difference):
    cause = finding(judge(one_file_capture(b"a\r\nb\r\n", served), Policy()), "digest-mismatch").cause
    assert (cause.name, cause.same_content) == (name, same_content)
    assert cause.proof == f"The listed digest matches the served file {difference}."
