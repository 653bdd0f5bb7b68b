"""The report formats. Each is a module in `formats/` with `render(document)`, and a row in `FORMATS`."""

from collections.abc import Iterable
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
    has_short_form: bool = False  # its `render` takes `verbose`

    def render(self, document: "Document") -> str:
        return "".join(self.pieces(document, verbose=True))

    def pieces(self, document: "Document", *, verbose: bool) -> Iterable[str]:
        """Return the report in pieces, which a format may make one at a time to save memory."""
        module = import_module(f"{__name__}.formats.{self.name}")  # a run loads only the formats it uses
        if hasattr(module, "pieces"):
            pieces: Iterable[str] = module.pieces(document)
            return pieces
        return [module.render(document, verbose=verbose) if self.has_short_form else module.render(document)]


FORMATS = {
    format.name: format
    for format in (
        Format("html", "HTML page", (".html", ".htm"), reads_files=True),
        Format("markdown", "Markdown", (".md", ".markdown")),
        Format("json", "JSON", (".json",), reads_files=True),
        Format("junit", "JUnit XML", (".xml",)),
        Format("sarif", "SARIF", (".sarif", ".sarif.json")),
        Format("text", "Plain text", (".txt", ".log"), has_short_form=True),
    )
}


def format_of(path: Path) -> Format | None:
    """Return the format that a file's name implies. The longest suffix wins: `a.sarif.json` is SARIF."""
    by_suffix = {suffix: format for format in FORMATS.values() for suffix in format.suffixes}
    for suffix in sorted(by_suffix, key=len, reverse=True):
        if path.name.lower().endswith(suffix):
            return by_suffix[suffix]
    return None
