import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.checks.judge import judge
from inspector.content.fuzzy import best_matches
from inspector.inspection.text_search import Query, TextSearch
from inspector.model.errors import InputError
from inspector.model.results.result import Policy
from tests.support import one_file_capture


def searched(content, query):
    capture = one_file_capture(content, content)
    search = TextSearch(query, [(skill, capture.blobs) for skill in judge(capture, Policy()).skills])
    while not search.is_done:
        search.advance()
    return search


def lines(text, *query, **switches):
    search = searched(text.encode(), Query(*query, **switches))
    return [(match.line, match.found) for file in search.found for match in file.lines]


def test_text_case_and_expression():
    text = "Café a.c\r\nCAFÉ abc\n\nend"
    assert lines(text, "café") == [(1, "Café"), (2, "CAFÉ")]
    assert lines(text, "Café", matches_case=True) == [(1, "Café")]
    assert lines(text, "a.c") == [(1, "a.c")]
    assert lines(text, "a.c$|^e", is_expression=True) == [(1, "a.c"), (2, "abc"), (4, "e")]
    assert lines(text, r"c\r$", is_expression=True) == [(1, "c\\r")]


def test_an_expression_that_would_backtrack_for_ever_ends():
    assert lines("a" * 100_000 + "!", "^(a+)+$", is_expression=True) == []


@pytest.mark.parametrize("expression", ["(", "(?<=a)b", r"(a)\1", "((a{900}){900}){900}"])
def test_an_expression_that_cannot_be_used_is_named(expression):
    with pytest.raises(InputError, match="The expression cannot be used: "):
        lines("a", expression, is_expression=True)


def test_cuts_and_gaps_are_counted():
    (file,) = searched(b"a\n" * 500, Query("a")).found
    assert (len(file.lines), file.has_more) == (200, True)
    binary = searched(b"a\0", Query("a"))
    assert (binary.found, binary.binary, binary.unread) == ([], 1, 1)


@given(st.text("abAé. \n", max_size=60), st.text("abé.", min_size=1, max_size=3))
def test_the_lines_are_those_that_hold_the_text(text, wanted):
    expected = [number for number, line in enumerate(text.split("\n"), 1) if wanted in line.lower()]
    assert [line for line, _ in lines(text, wanted)] == expected


NAMES = [
    "release-notes",
    "pdf",
    "pdf/reference.md",
    "docx/scripts/unpack.py",
    "save snapshot…",
    "a/pdfs/x.md",
]


@pytest.mark.parametrize(
    ("typed", "best"),
    [
        ("pdf", "pdf"),
        ("rn", "release-notes"),
        ("ref", "pdf/reference.md"),
        ("unp docx", NAMES[3]),
        ("SNAP", NAMES[4]),
    ],
)
def test_a_few_letters_find_a_name(typed, best):
    assert NAMES[best_matches(typed, NAMES, 3)[0]] == best


@given(st.text("pdfr^]\\-/", min_size=1, max_size=4))
def test_a_name_is_offered_if_it_has_the_letters_in_order(typed):
    in_order = re.compile(".*".join(map(re.escape, typed)))
    assert {NAMES[place] for place in best_matches(typed, NAMES, 10)} == set(filter(in_order.search, NAMES))
