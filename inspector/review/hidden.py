"""Finds text that a model reads but a rendered page does not show."""

import functools
import html
import re
import threading
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from inspector.content import frontmatter, invisible
from inspector.content.markdown_rules import EXTRA_CELLS, keep_all_text, may_have_extra_cells
from inspector.model import limits
from inspector.review.matches import ReviewMatch

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_COMMENT = r"<!--(?P<comment>(?:[^-]|-(?!->))*+)(?:-->)?"
_HIDING_ATTRIBUTE = r"(?i:\shidden[\s=/>]|display\s{0,9}:\s{0,9}none|visibility\s{0,9}:\s{0,9}hidden)"
_ELEMENT = (
    rf"<(?P<tag>[a-zA-Z]\w{{0,30}}+)(?=[^<>]{{0,300}}?{_HIDING_ATTRIBUTE})[^<>]{{0,600}}+>"
    r"(?:[^<]|<(?!!--|/(?P=tag)\b))*+"
)
# Browsers treat these as comments too: `<?...?>`, `<!DOCTYPE ...>` and `<![CDATA[...]]>`.
_DECLARATION = r"<(?P<declaration>\?(?:[^<?]|<(?!\?)|\?(?!>))++\?>|![a-zA-Z\[](?:[^<>]|<(?!!))*+>)"
_DEFINITION = (
    r"^[ >]{0,8}+\[(?P<label>[^\[\]\n]{1,999}+)\]:[ \t]*+(?P<target>\S++)"
    r"(?P<title>\s{1,9}+(?:\"[^\"]*+\"|'[^']*+'|\([^()]*+\)))?(?=[ \t\r]*+$)"
)
_REFERENCES = r"&(?P<references>#?\w{1,32};)(?:&#?\w{1,32};)*+"
# Code spans are matched only to skip them, because their content is displayed as written.
_CODE_SPAN = r"\\[`<&\\]|(?P<ticks>`{1,8}+)(?!`)(?:[^`]++|(?!(?P=ticks)(?!`))`++){1,40}+(?P=ticks)|`++"
# Each alternative starts with a literal, which makes the search several times faster.
_HTML = f"{_COMMENT}|{_ELEMENT}|{_DECLARATION}|{_REFERENCES}"
_IN_HTML = re.compile(_HTML)
_IN_A_PARAGRAPH = re.compile(rf"{_CODE_SPAN}|{_HTML}|{_DEFINITION}", re.MULTILINE)
_IN_UNPARSED_TEXT = re.compile(rf"{_HTML}|{_DEFINITION}", re.MULTILINE)
_PATTERN_IN = {"html_block": _IN_HTML, "inline": _IN_A_PARAGRAPH, "tr_open": _IN_A_PARAGRAPH}
_CODE_BLOCKS = ("fence", "code_block")
_MARKERS = ("<", "]", "&")
_LABEL = re.compile(r"\[([^\[\]\n]{1,999}+)\]")
_YAML_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*+")
_PARSING = threading.Lock()


def invisible_characters(text: str) -> Iterator[ReviewMatch]:
    for run in invisible.invisible_runs(text):
        yield ReviewMatch(run.start(), invisible.describe(run[0]), "invisible characters")


def in_markdown(text: str) -> list[ReviewMatch]:
    """Find comments, hidden elements, extra table cells and invisible character references outside code."""
    has_wide_row = may_have_extra_cells(text)
    if not has_wide_row and not any(marker in text for marker in _MARKERS):
        return []
    may_define = "]:" in text
    labels = Counter(_LABEL.findall(text.lower()) if may_define else ())
    unparsed = _IN_UNPARSED_TEXT if may_define else _IN_HTML
    # Parsing is slow, and most texts have nothing to find even if their code is searched too.
    needs_parsing = has_wide_row or "<!--" in text
    if not needs_parsing and not any(_in_range(unparsed, text, 0, len(text), labels)):
        return []
    # Skip the frontmatter, where a fence in a description would turn the rest into code.
    body_start = frontmatter.body_start(text)
    matches = list(_in_range(_IN_A_PARAGRAPH, text, 0, body_start, labels))
    reached = body_start
    for block, start, end in _blocks(text, body_start):
        if start < reached:  # a cell of the row that has just been read
            continue
        matches += _in_range(unparsed, text, reached, start, labels)
        reached = end
        if block.meta.get(EXTRA_CELLS):
            matches.append(ReviewMatch(start, block.meta[EXTRA_CELLS], "table cell beyond the last column"))
        if block.type in _PATTERN_IN:
            reached = _end_of_comment(text, start, end)
            matches += _in_range(_PATTERN_IN[block.type], text, start, reached, labels)
    return [*matches, *_in_range(unparsed, text, reached, len(text), labels)]


def yaml_comments(document: frontmatter.Document) -> Iterator[ReviewMatch]:
    """Find the frontmatter's comments. Their offsets are into the YAML."""
    values = sorted((scalar.start, scalar.end) for scalar in (*document.scalars.values(), *document.keys))
    reached = 0
    for start, end in [*values, (len(document.yaml), 0)]:
        for found in _YAML_COMMENT.finditer(document.yaml, reached, start):
            if found[0].strip("# \t"):
                yield ReviewMatch(found.start(), found[0].lstrip("#").strip(), "comment in the frontmatter")
        reached = max(reached, end)


def _in_range(
    pattern: re.Pattern[str], body: str, start: int, end: int, labels: Counter[str]
) -> Iterator[ReviewMatch]:
    for found in pattern.finditer(body, start, end):
        parts = found.groupdict()
        if parts["comment"] and parts["comment"].strip():
            yield ReviewMatch(found.start(), parts["comment"].strip(), "HTML comment")
        elif parts["tag"] or parts["declaration"]:
            yield ReviewMatch(found.start(), found[0].strip(), "hidden HTML element")
        elif parts["references"]:
            yield from _in_references(found)
        elif parts.get("label") and _is_comment(found, labels):
            yield ReviewMatch(found.start(), found[0].strip(), "link definition as a comment")


def _is_comment(definition: re.Match[str], labels: Counter[str]) -> bool:
    label = definition["label"].lower()
    if label.startswith("^"):  # a footnote
        return False
    if label == "//" or definition["target"] in ("#", "<>"):
        return True
    return bool(definition["title"]) and labels[label] == 1


def _in_references(found: re.Match[str]) -> Iterator[ReviewMatch]:
    # The neighbouring characters show whether a joiner belongs to an emoji or a writing system.
    before = found.string[max(0, found.start() - 1) : found.start()] or " "
    after = found.string[found.end() : found.end() + 1]
    for run in invisible.invisible_runs(before + html.unescape(found[0]) + after):
        if run[0] not in (before, after):
            yield ReviewMatch(found.start(), invisible.describe(run[0]), "character reference")


def _blocks(text: str, body_start: int) -> Iterator[tuple["Token", int, int]]:
    """Yield each block of text or code with its start and end, up to the preview's size limit."""
    parsed = text[body_start : limits.PREVIEW_BYTES].replace("\r\n", " \n").replace("\r", "\n")
    line_starts = list(accumulate((len(line) + 1 for line in parsed.split("\n")), initial=body_start))
    with _PARSING:
        blocks = _block_parser().parse(parsed)
    for block in blocks:
        if block.map and (block.type in _PATTERN_IN or block.type in _CODE_BLOCKS):
            yield block, line_starts[block.map[0]], min(line_starts[block.map[1]], body_start + len(parsed))


def _end_of_comment(body: str, start: int, end: int) -> int:
    """Return `end`, or the end of a comment that was still open where parsing stopped."""
    if end < limits.PREVIEW_BYTES or body.rfind("<!--", start, end) <= body.rfind("-->", start, end):
        return end
    closing = body.find("-->", end)
    if closing < 0:
        return len(body)
    return closing + len("-->")


@functools.cache
def _block_parser() -> "MarkdownIt":
    """Return a parser that recognizes HTML, as renderers that hide comments do. Our preview does not."""
    from markdown_it import MarkdownIt  # slow to import

    return (
        MarkdownIt("commonmark")
        .enable("table")
        .disable(["inline", "reference", "lheading"])
        .use(keep_all_text)
    )
