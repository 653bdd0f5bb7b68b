"""The report formats. Each is a module in `formats/` with `render(document)`, and a row in `FORMATS`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.model.frozen import frozen

if TYPE_CHECKING:
    from inspector.reports.types import Document


@frozen
class Format:
    """A report format, named like its module."""

    name: str
    title: str
    suffixes: tuple[str, ...]
    reads_files: bool = False  # it shows reviews and token costs, which need every file's content

    def render(self, document: "Document") -> str:
        """Return the report as text. The module is imported here, so a run loads only the formats it uses."""
        text: str = import_module(f"{__name__}.formats.{self.name}").render(document)
        return text


FORMATS = {
    format.name: format
    for format in (
        Format("html", "HTML page", (".html", ".htm"), reads_files=True),
        Format("markdown", "Markdown", (".md", ".markdown")),
        Format("json", "JSON", (".json",), reads_files=True),
        Format("junit", "JUnit XML", (".xml",)),
        Format("sarif", "SARIF", (".sarif", ".sarif.json")),
        Format("text", "Plain text", (".txt", ".log")),
    )
}


def format_of(path: Path) -> Format | None:
    """Return the format that a file's name implies. The longest suffix wins: `a.sarif.json` is SARIF."""
    by_suffix = {suffix: format for format in FORMATS.values() for suffix in format.suffixes}
    for suffix in sorted(by_suffix, key=len, reverse=True):
        if path.name.lower().endswith(suffix):
            return by_suffix[suffix]
    return None
