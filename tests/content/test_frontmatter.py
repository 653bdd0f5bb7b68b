import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from mcp.extensions.skills._frontmatter import parse_frontmatter

from inspector.content import frontmatter
from inspector.content.frontmatter import repairs, yaml_1_1
from inspector.model.values import same


def fields_of(source):
    return frontmatter.parse(f"---\n{source}\n---\n".encode()).fields


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("no", "no"),
        ("12:30", "12:30"),
        ("1_000", "1_000"),
        ("2026-05-06", "2026-05-06"),
        ("010", 10),
        ("1.10", 1.1),
        ("0o17", 15),
        ("1e3", 1000),
        ("~", None),
        ("True", True),
        ("!!str 1", "1"),
        ("|\n  \tcode\n  text", "\tcode\ntext\n"),
    ],
)
def test_scalars_follow_the_core_schema(text, value):
    assert same(fields_of(f"x: {text}"), {"x": value})


def test_bom_and_crlf_change_nothing():
    clean = b"---\nname: a\nd: >\n  x\n  y\n---\nbody\n"
    saved = frontmatter.parse(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"))
    assert (saved.fields, saved.lines, saved.body_line) == (
        {"name": "a", "d": "x y\n"},
        frontmatter.parse(clean).lines,
        7,
    )


@pytest.mark.parametrize(
    ("content", "kind", "words"),
    [
        (b"# Title\n", "missing", "does not begin"),
        (b"---\na: |\n\tcode\n---\n", "invalid", "tab"),
        (b"---\na: 1\n", "missing", "closes"),
        (b"---\na: \xe9\n---\n", "encoding", "0xE9"),
        (b"---\n- a\n---\n", "invalid", "mapping"),
        (b"---\na: .inf\n---\n", "invalid", "JSON"),
        (b"---\na: *b\n---\n", "invalid", "anchor"),
        (b"---\na: " + b"x" * 1_100_000 + b"\n---\n", "limit", "MiB"),
        (b"---\na: " + b"[" * 100_000 + b"\n---\n", "limit", "deeper"),
        (b"---\na: &a [" + b"x," * 1000 + b"]\nb: &b [" + b"*a," * 1000 + b"]\n---\n", "limit", "values"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_problem_names_its_cause(content, kind, words):
    problem = frontmatter.parse(content).problem
    assert problem.kind == kind and words in problem.message


def test_offsets_count_characters():
    document = frontmatter.parse("---\nname: 🙂é\ndescription: to #ops\n---\n".encode())
    assert yaml_1_1.comment_after(document, document.scalars[("description",)]) == " #ops"


words = st.text("abno015_.:-eE~xtruTé #'", max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
)


@given(st.dictionaries(words, values, min_size=1, max_size=4), st.booleans())
def test_agrees_with_the_official_sdk(fields, is_flow):
    content = f"---\n{yaml.safe_dump(fields, default_flow_style=is_flow, allow_unicode=True)}---\n".encode()
    try:
        expected = parse_frontmatter(content)
    except ValueError:
        return
    assert same(frontmatter.parse(content).fields, expected)


@given(words.filter(str.strip))
def test_a_quoted_line_parses_the_same_in_yaml_1_1_and_1_2(text):
    document = frontmatter.parse(f"---\nx: {text}\n---\n".encode())
    if scalar := document.scalars.get(("x",)):
        spelling = repairs.quoted_line("x", scalar.text)
        assert yaml.safe_load(spelling) == fields_of(spelling) == {"x": scalar.text}


PIECES = [
    *"a:é[]{},'\"\\# \t\r\n~\ufeff\u2028",
    ": ",
    "\n  ",
    "- ",
    "? ",
    "&a ",
    "*a",
    "!!str ",
    "|\n  ",
    "''",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("\ufeff: ''")
def test_any_text_has_fields_or_a_problem(source):
    document = frontmatter.parse(f"---\n{source}\n---\n".encode())
    assert document.fields is not None or document.problem
