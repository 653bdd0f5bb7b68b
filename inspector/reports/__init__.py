"""The formats of a report. A renderer is imported when it is used, so a run pays only for its own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspector.reports.types import Document


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    suffixes: tuple[str, ...]
    render: Callable[["Document"], str]
    reads_files: bool = False  # for reviews and costs


def _html(document: "Document") -> str:
    from inspector.reports.formats import html as as_html

    return as_html.render(document)


def _markdown(document: "Document") -> str:
    from inspector.reports.formats import markdown

    return markdown.render(document)


def _json(document: "Document") -> str:
    from inspector.reports.formats import json as as_json

    return as_json.render(document)


def _junit(document: "Document") -> str:
    from inspector.reports.formats import junit

    return junit.render(document)


def _sarif(document: "Document") -> str:
    from inspector.reports.formats import sarif

    return sarif.render(document)


def _text(document: "Document") -> str:
    from inspector.reports.formats import text

    return text.render(document)


FORMATS = {
    format.name: format
    for format in (
        Format("html", "HTML page", (".html", ".htm"), _html, reads_files=True),
        Format("markdown", "Markdown", (".md", ".markdown"), _markdown),
        Format("json", "JSON", (".json",), _json, reads_files=True),
        Format("junit", "JUnit XML", (".xml",), _junit),
        Format("sarif", "SARIF", (".sarif", ".sarif.json"), _sarif),
        Format("text", "Plain text", (".txt", ".log"), _text),
    )
}


def format_of(path: Path) -> Format | None:
    """The format that a file's name implies. The longest suffix wins: `a.sarif.json` is SARIF."""
    by_suffix = {suffix: format for format in FORMATS.values() for suffix in format.suffixes}
    for suffix in sorted(by_suffix, key=len, reverse=True):
        if path.name.lower().endswith(suffix):
            return by_suffix[suffix]
    return None
