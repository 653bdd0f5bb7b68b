"""The lines that the text reports are made of, and how a terminal shows them."""

import textwrap
from collections.abc import Iterable, Iterator, Sized
from typing import TYPE_CHECKING, TypeAlias

from inspector.model.frozen import frozen
from inspector.model.text import CODE_SPAN, one_line
from inspector.reports import wording
from inspector.reports.diffs.unified import DiffLine
from inspector.reports.formats.summary import passes_with_losses
from inspector.reports.types import Document, TargetRow

if TYPE_CHECKING:
    from rich.console import Console

MARKS = {
    "verified": ("✓", "green"),
    "failed": ("✗", "red"),
    "unverifiable": ("~", "yellow"),
    "unchecked": ("·", "dim"),
    "error": ("✗", "red"),
    "warning": ("!", "yellow"),
    "note": ("i", "blue"),
    "not checked": ("?", "yellow"),
    "added": ("+", "green"),
    "removed": ("-", "red"),
    "changed": ("~", "yellow"),
    "renamed": ("→", "blue"),
    "fine": ("✓", "green"),
    "faulty": ("✗", "red"),
    "neutral": ("·", "dim"),
}
VERDICT_STYLES = {
    "Listed": "bold",
    "Pending": "bold",
    "Passed": "bold green",
    "Same": "bold green",
    "Failed": "bold red",
    "Different": "bold yellow",
    "Incomplete": "bold yellow",
}
_SIGN_STYLES = {"-": "red", "+": "green", " ": "dim"}
_MAX_UNBROKEN_CODE = 40  # characters

Part: TypeAlias = str | tuple[str, str]  # bare, or with a style


@frozen(slots=True)
class TextLine:
    parts: list[tuple[str, str]]
    hang: int | None  # the indent of continuation lines; `None` never wraps, so that the line can be copied

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.parts).rstrip()


def line(*parts: Part, hang: int | None = None) -> TextLine:
    """Build a line, escaping control characters. Every line is built here."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return TextLine([(one_line(text), style) for text, style in styled], hang)


def prose(indent: int, *parts: Part) -> TextLine:
    return line(" " * indent, *parts, hang=indent + 2)


def as_text(lines: Iterable[TextLine]) -> str:
    """Return plain text. Nothing is wrapped, so that a search of a log finds a whole sentence."""
    return "".join(f"{each.text}\n" for each in lines)


def print_lines(lines: Iterable[TextLine], console: "Console") -> None:
    """Print in colour, wrapped to the terminal. A path or a URI is never broken."""
    # Importing rich costs more than rendering most reports, and a pipe or a file has no use for it.
    from rich.text import Text

    rows = []
    for each in lines:
        styled = Text.assemble(*each.parts)
        for start, end in _rows_of(each, console.width):
            rows.append(Text(" " * (each.hang or 0) if start else "") + styled[start:end])
    console.print(Text("\n").join(rows), soft_wrap=True)


def _rows_of(each: TextLine, width: int) -> Iterator[tuple[int, int]]:
    """Yield where each row of a line starts and ends in its text."""
    text = each.text
    if each.hang is None or len(text) <= width:
        yield 0, len(text)
        return
    text = CODE_SPAN.sub(
        lambda code: code[0].replace(" ", "_") if len(code[0]) <= _MAX_UNBROKEN_CODE else code[0], text
    ).replace(" · ", "_· ")
    rows = textwrap.wrap(
        text, width, subsequent_indent=" " * each.hang, break_long_words=False, break_on_hyphens=False
    )
    end = 0
    for row in rows:
        words = row.lstrip(" ")
        start = text.index(words, end)
        yield (start if end else 0), start + len(words)
        end = start + len(words)


def target(
    title: str, server: TargetRow, version: str, more: Iterable[tuple[str, str]] = (), *, verbose: bool
) -> Iterator[TextLine]:
    """Describe what was checked: as a table, or in one paragraph without the routine details."""
    if verbose:
        yield line((title, "bold"))
        for name, value in (*wording.target_details(server, version), *more):
            yield line((f"  {name:<14}{value}", "dim"))
        return
    details = [*wording.brief_details(server, version), *(f"{name}: {value}" for name, value in more)]
    yield line((title, "bold"), "  ", (" · ".join(details), "dim"), hang=2)
    for row in server["looks"]:
        if row["offered"] != wording.SAME_SKILLS:
            yield line((f"  As {row['client']}: {row['offered']}", "dim"), hang=4)


def not_checked(sentences: list[str], label: str = "Not checked") -> Iterator[TextLine]:
    if sentences:
        yield prose(0, (f"{label}: ", "bold"), " ".join(sentences))


def verdict(document: Document) -> TextLine:
    word = document["verdict_text"]
    style = "bold yellow" if passes_with_losses(document) else VERDICT_STYLES[word]
    return line((word.upper(), style), "  ", document["headline"], hang=len(word) + 2)


def and_more(rows: Sized, shown: int, where: str = "--verbose lists them") -> Iterator[TextLine]:
    if len(rows) > shown:
        yield line((f"  … and {len(rows) - shown:,} more; {where}", "dim"))


def diff_line(each: DiffLine, side: str = "") -> TextLine:
    style = _SIGN_STYLES[each.sign]
    drawn = [(text, f"{style} reverse" if changed else style) for text, changed, _ in each.pieces]
    return line("    ", (f"{each.sign} {side}{each.number:>4}  ", style), *drawn)
