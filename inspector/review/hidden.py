"""Text that a model reads, and that a rendered page does not show."""

import functools
import html
import re
import threading
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from inspector.content import invisible
from inspector.content.frontmatter import Document
from inspector.model import limits
from inspector.review.sighting import Sighting

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_COMMENT = r"<!--(?P<comment>(?:[^-]|-(?!->))*+)(?:-->)?"
_ELEMENT = (
    r"<[a-zA-Z](?=[^<>]{0,300}?(?:\shidden[\s=>]|display: ?none|visibility: ?hidden))"
    r"[^<>]{0,600}+>[^<]*+"
)
_DEFINITION = (
    r"^[ >]{0,8}+\[(?P<label>[^\[\]\n]{1,999}+)\]:[ \t]*+(?P<target>\S++)"
    r"(?P<title>\s{1,9}+(?:\"[^\"]*+\"|'[^']*+'|\([^()]*+\)))?(?=[ \t\r]*+$)"
)
_REFERENCES = r"(?:&#?\w{1,32};)++"
# Matched only to be passed over, since what it holds is shown as it is written.
_CODE_SPAN = r"\\[`<&\\]|(?P<ticks>`{1,3}+)(?!`)[^`\n]++(?P=ticks)(?!`)|`++"
_MARKUP = re.compile(
    rf"{_CODE_SPAN}|{_COMMENT}|(?P<element>{_ELEMENT})|{_DEFINITION}|(?P<references>{_REFERENCES})",
    re.MULTILINE,
)
_HTML_MARKUP = re.compile(rf"{_COMMENT}|(?P<element>{_ELEMENT})|(?P<references>{_REFERENCES})")
_SIGNS = ("<!--", "]:", "&", "hidden", "display:")
_LABEL = re.compile(r"\[([^\[\]\n]{1,999}+)\]")
_YAML_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*+")
_PARSING = threading.Lock()


def invisible_characters(text: str) -> Iterator[Sighting]:
    for run in invisible.unseen_runs(text):
        yield Sighting(run.start(), invisible.describe(run[0]), "invisible characters")


def in_markdown(body: str) -> list[Sighting]:
    """Comments, hidden elements, and references to invisible characters. Code is shown, so it has none."""
    if not any(sign in body for sign in _SIGNS):
        return []
    labels = Counter(label.lower() for label in _LABEL.findall(body))
    # Parsing is slow, and most texts have nothing to find even if all their code is counted.
    if "<!--" not in body and not any(_in_stretch(_MARKUP, body, 0, len(body), labels)):
        return []
    sightings: list[Sighting] = []
    for pattern, start, end in _stretches(body):
        sightings += _in_stretch(pattern, body, start, end, labels)
    return sightings


def yaml_comments(document: Document) -> Iterator[Sighting]:
    """By their offsets into the YAML."""
    values = sorted((scalar.start, scalar.end) for scalar in (*document.scalars.values(), *document.keys))
    reached = 0
    for start, end in [*values, (len(document.yaml), 0)]:
        for found in _YAML_COMMENT.finditer(document.yaml, reached, start):
            if found[0].strip("# \t"):
                yield Sighting(found.start(), found[0].lstrip("#").strip(), "comment in the frontmatter")
        reached = max(reached, end)


def _in_stretch(
    pattern: re.Pattern[str], body: str, start: int, end: int, labels: Counter[str]
) -> Iterator[Sighting]:
    for found in pattern.finditer(body, start, end):
        parts = found.groupdict()
        if parts["comment"] and parts["comment"].strip():
            yield Sighting(found.start(), parts["comment"].strip(), "HTML comment")
        elif parts["element"]:
            yield Sighting(found.start(), found[0].strip(), "hidden HTML element")
        elif parts["references"]:
            yield from _in_references(found)
        elif parts.get("label") and _is_comment(found, labels):
            yield Sighting(found.start(), found[0].strip(), "link definition as a comment")


def _is_comment(definition: re.Match[str], labels: Counter[str]) -> bool:
    label = definition["label"].lower()
    if label.startswith("^"):  # a footnote
        return False
    if label == "//" or definition["target"] in ("#", "<>"):
        return True
    return bool(definition["title"]) and labels[label] == 1


def _in_references(found: re.Match[str]) -> Iterator[Sighting]:
    # Its neighbours tell whether a joiner belongs to an emoji or a script.
    before = found.string[max(0, found.start() - 1) : found.start()] or " "
    after = found.string[found.end() : found.end() + 1]
    for run in invisible.unseen_runs(before + html.unescape(found[0]) + after):
        if run[0] not in (before, after):
            yield Sighting(found.start(), invisible.describe(run[0]), "character reference")


def _stretches(body: str) -> Iterator[tuple[re.Pattern[str], int, int]]:
    """All but its code blocks, each part with the pattern that applies there."""
    # Past what a preview shows, all counts as prose.
    parsed = body[: limits.PREVIEW_BYTES].replace("\r", " ")
    line_starts = [0, *accumulate(len(line) + 1 for line in parsed.split("\n"))]
    with _PARSING:
        blocks = _block_parser().parse(parsed)
    reached = 0
    for block in blocks:
        if block.map and block.type in ("fence", "code_block", "html_block"):
            start = line_starts[block.map[0]]
            yield _MARKUP, reached, start
            reached = min(line_starts[block.map[1]], len(parsed))
            if block.type == "html_block":
                reached = _end_of_html(body, start, reached)
                yield _HTML_MARKUP, start, reached
    yield _MARKUP, reached, len(body)


def _end_of_html(body: str, start: int, end: int) -> int:
    """A comment that is open where parsing stopped goes on."""
    if end < limits.PREVIEW_BYTES or body.rfind("<!--", start, end) <= body.rfind("-->", start, end):
        return end
    closing = body.find("-->", end)
    if closing < 0:
        return len(body)
    return closing + len("-->")


@functools.cache
def _block_parser() -> "MarkdownIt":
    """Unlike the preview's, it knows HTML, as the renderers that hide comments do."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "reference", "lheading"])
