"""The Python SDK's `SkillsClient`, with its defaults. It drops an invalid entry and keeps the rest."""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from inspector.checks.hosts import fixes, schemas
from inspector.checks.hosts.evidence import Evidence
from inspector.checks.hosts.reader import HostFault, Reader, show_uri
from inspector.model.evidence.capture import Capture, StrayKind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read
from inspector.model.results.result import FileResult
from inspector.model.values import Json, items, string

_LONGEST_URI = 65_536
_NOT_IN_A_URI = re.compile(r"^ |[\x00-\x1f]")
_NOT_A_RELATIVE_PATH = re.compile(r"^[A-Za-z]:|\\|://")


class PythonSdk(Reader):
    modern = schemas.PYTHON_MODERN
    legacy = schemas.PYTHON_LEGACY
    entry_shape = schemas.PYTHON_ENTRY
    refused_responses = (StrayKind.BOM,)

    def listing_faults(self, capture: Capture) -> Iterator[HostFault]:
        yield from super().listing_faults(capture)
        for page in capture.pages:
            by_uri: dict[str | None, list[Json]] = {}
            for raw in items(page.result, "skills"):
                by_uri.setdefault(string(raw, "uri"), []).append(raw)
            for uri, copies in by_uri.items():
                if len(copies) > 1 and self._count_valid(copies) > 1:
                    yield HostFault(f"it rejects a page that has {show_uri(uri or '')} twice", fixes.REPEAT)
                    return

    def _count_valid(self, raws: list[Json]) -> int:
        return len([raw for raw in raws if not self.entry_fault(Entry.of(raw))])

    def uri_fault(self, entry: Entry) -> HostFault | None:
        uri = entry.uri or ""
        listed = [row.uri for row in entry.rows]
        for each in (uri, *listed):
            fault = _syntax_fault(each)
            if fault:
                return fault
        own = urlsplit(uri)
        root = own.path.removesuffix("/SKILL.md")
        if root == own.path or (root.rpartition("/")[2] or own.hostname) != entry.name:
            return self.misnamed(entry)
        for each in listed:
            parts = urlsplit(each)
            if (parts.scheme, parts.netloc) != (own.scheme, own.netloc) or each.endswith("/"):
                return self.outside(each)
            if not parts.path.startswith(root + "/"):
                return self.outside(each)
        return self.manifest_fault(entry, listed, uri)

    def skill_fault(self, evidence: Evidence) -> HostFault | None:
        entry = evidence.entry
        fault = super().skill_fault(evidence)
        if fault or evidence.has_ordinary_entry:
            return fault
        return self.manifest_fault(entry, [unquote(row.uri) for row in entry.rows], unquote(entry.uri or ""))

    def file_fault(self, evidence: Evidence, file: FileResult) -> HostFault | None:
        path = unquote(file.uri.removeprefix(f"{evidence.entry.root}/"))
        if _NOT_A_RELATIVE_PATH.search(path):
            return HostFault(f"it takes {show_uri(path)} for a path outside the skill", fixes.FILE_NAME)
        return super().file_fault(evidence, file)

    def item_fault(self, file: FileResult, read: Read) -> HostFault | None:
        if len(self.own_items(read.uri, items(read.reply.result, "contents"))) > 1:
            return HostFault(f"the read of {show_uri(file.path)} has the file twice", fixes.READ_ITEMS)
        return super().item_fault(file, read)

    def own_items(self, uri: str, contents: list[Json]) -> list[Json]:
        return [item for item in contents if item["uri"] == uri]


def _syntax_fault(uri: str) -> HostFault | None:
    if "?" in uri or "#" in uri:
        return HostFault(f"{show_uri(uri)} has a query or a fragment", fixes.URI)
    invalid = HostFault(f"{show_uri(uri)} is not a valid absolute URI", fixes.URI)
    if len(uri) > _LONGEST_URI or _NOT_IN_A_URI.search(uri):
        return invalid
    try:
        parts = urlsplit(uri)
    except ValueError:
        return invalid
    if not parts.scheme:
        return invalid
    for piece in (parts.netloc, parts.hostname, parts.path.removeprefix("/")):
        if piece and not {"", ".", ".."}.isdisjoint(re.split(r"[/\\]", unquote(piece))):
            return HostFault(f"{show_uri(uri)} has an empty, `.` or `..` segment", fixes.URI)
    return None
