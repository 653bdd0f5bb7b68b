"""The demo's skills, and the common mistakes that its first release makes when it serves them."""

import hashlib
from collections.abc import Iterator
from datetime import date
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

import yaml

_DYNAMIC = "daily-report"
_NOT_DEPLOYED = "incident-review/templates/timeline.md"
_EDITED = "device-triage/references/power.md"
_ADDED_LINE = "- Below -20 °C, a full battery can read as empty.\n".encode()
_GONE_IN_NEXT = ("meeting-notes/", "acme/billing/refunds/examples/email.md")


def _files_below(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for child in sorted(folder.iterdir(), key=lambda child: child.name):
        if child.is_file():
            yield prefix + child.name, child.read_bytes()
        elif child.name != "__pycache__":  # an installer compiles the skills' scripts
            yield from _files_below(child, f"{prefix}{child.name}/")


class DemoCatalog:
    """The files of one release of the demo: the first, or the next, which fixes the mistakes."""

    def __init__(self, *, is_next: bool) -> None:
        data = resources.files("skills_inspector_data") / "demo"
        self.is_next = is_next
        self.files = dict(_files_below(data / "first"))
        if is_next:
            kept = {
                path: content for path, content in self.files.items() if not path.startswith(_GONE_IN_NEXT)
            }
            self.files = kept | dict(_files_below(data / "next"))
        self.roots = sorted(
            path.removesuffix("/SKILL.md") for path in self.files if path.endswith("/SKILL.md")
        )

    def entry(self, root: str) -> dict[str, Any]:
        rows = [self._row(path) for path in self.files if path.startswith(root + "/")]
        # A mistake: `safe_load` follows YAML 1.1, in which the country code NO is false.
        frontmatter = yaml.safe_load(self.files[f"{root}/SKILL.md"].split(b"---")[1])
        return {
            "uri": f"skill://{root}/SKILL.md",
            "frontmatter": frontmatter,
            "resources": "dynamic" if root == _DYNAMIC else rows,
        }

    def _row(self, path: str) -> dict[str, Any]:
        content = self.files[path]
        # A mistake: a line was added to one file, and the listing was not rebuilt.
        if path == _EDITED and not self.is_next:
            content = content.replace(_ADDED_LINE, b"")
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        return {"uri": f"skill://{path}", "digest": digest, "size": len(content)}

    def deployed(self) -> list[str]:
        # A mistake: the listing was built from the repository, and one file never reached the server.
        return [path for path in self.files if self.is_next or path != _NOT_DEPLOYED]

    def read(self, path: str) -> str | bytes:
        content = self.files[path]
        if path.endswith(".png"):
            return content
        if path.startswith(_DYNAMIC):
            return content.decode().replace("{today}", date.today().isoformat())
        if self.is_next:
            return content.decode()
        # Two mistakes that reading in text mode makes silently: the BOM is dropped, and CRLF becomes LF.
        return content.decode("utf-8-sig").replace("\r\n", "\n")
