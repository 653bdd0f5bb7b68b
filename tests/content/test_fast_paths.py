"""Each fast path returns the same as the simple code."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.content import invisible
from inspector.model import uris
from inspector.model.values import differences, same
from inspector.review.searching import AnyOf

VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


def with_numbers_for_booleans(value):
    if isinstance(value, dict):
        return {key: with_numbers_for_booleans(item) for key, item in reversed(value.items())}
    if isinstance(value, list):
        return [with_numbers_for_booleans(item) for item in value]
    if isinstance(value, bool):
        return int(value)
    return value


@settings(max_examples=300)
@given(VALUES, VALUES)
def test_values_are_the_same_when_they_have_no_difference(left, right):
    for other in (right, with_numbers_for_booleans(left)):
        assert same(left, other) == (not list(differences(left, other)))


@given(st.lists(st.sampled_from(["a", " ", "é", "文", "😀", "\ud800"])), st.sampled_from("\u202e\U000e0041"))
def test_a_hidden_character_is_found_among_any_others(characters, hidden):
    text = "".join(characters)
    assert not list(invisible.hidden_runs(text))
    assert [run.span() for run in invisible.hidden_runs(text + hidden + text)] == [(len(text), len(text) + 1)]


@settings(max_examples=300)
@given(st.text("a./\\", max_size=5))
def test_a_path_is_inside_unless_it_has_an_empty_or_dot_segment(path):
    is_inside = not {"", "."} & set(path.split("/")) and ".." not in re.split(r"[/\\]", path)
    assert (uris.relative_path("skill://a", f"skill://a/{path}") == path) == is_inside


@settings(max_examples=300)
@given(st.text("abcAB.$ \u00e9\u00df\ud800", max_size=12), st.booleans())
def test_any_of_finds_what_its_pattern_finds(text, ignore_case):
    search = AnyOf("ab?c", r"\.a+", "aB{0,2}", r"\$(?<!a\$)b*", then="(?!c)", ignore_case=ignore_case)
    expected = re.finditer(search.pattern, text, re.IGNORECASE if ignore_case else 0)
    assert [found.span() for found in search.finditer(text)] == [found.span() for found in expected]


@pytest.mark.parametrize("choice", ["[ab]c", "a?b", r"\w", "(?:a)"])
def test_any_of_rejects_a_choice_that_it_could_miss(choice):
    with pytest.raises(ValueError, match="plain text"):
        AnyOf(choice)
