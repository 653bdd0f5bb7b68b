"""The TypeScript SDK's `SkillsClient`, with its defaults. One invalid entry fails its whole listing."""

from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from inspector.checks.hosts import fixes, schemas
from inspector.checks.hosts.evidence import Evidence
from inspector.checks.hosts.fitting import BOOLEAN, STRING, MapOf, Record, ValueKind, misfit
from inspector.checks.hosts.reader import HostFault, Reader, show_uri, unfit
from inspector.checks.hosts.web_urls import respelled
from inspector.model.evidence.capture import Capture, Handshake, StrayKind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Reply
from inspector.model.results.result import Extent, Loss
from inspector.model.values import Json, items, member, string

_COMPATIBILITY = ValueKind(
    "a string of 1 to 500 characters", lambda value: isinstance(value, str) and 1 <= len(value) <= 500
)
_OTHER_FIELDS = Record(optional={"compatibility": _COMPATIBILITY, "metadata": MapOf(STRING)})
_DECLARATION = Record(optional={"directoryRead": BOOLEAN})


class TypeScriptSdk(Reader):
    modern = schemas.TYPESCRIPT_MODERN
    legacy = schemas.TYPESCRIPT_LEGACY
    entry_shape = schemas.TYPESCRIPT_ENTRY
    invalid_entry_costs = Extent.EVERY_SKILL
    refused_responses = (StrayKind.NULL_ERROR, StrayKind.FURTHER_MEMBER)

    def declaration_fault(self, handshake: Handshake) -> HostFault | None:
        fault = super().declaration_fault(handshake)
        found = misfit(handshake.declaration, _DECLARATION)
        if found and not fault:
            return HostFault(f"in the declaration, {found}", fixes.SHAPE)
        return fault

    def listing_faults(self, capture: Capture) -> Iterator[HostFault]:
        yield from super().listing_faults(capture)
        pages = capture.pages
        if _is_stuck(pages) and items(pages[-1].result, "skills") == items(pages[-2].result, "skills"):
            pages = pages[:-1]
        seen = set()
        for page in pages:
            for raw in items(page.result, "skills"):
                uri = string(raw, "uri")
                if uri and uri in seen:
                    yield HostFault(f"it rejects a listing that has {show_uri(uri)} twice", fixes.REPEAT)
                    return
                seen.add(uri)

    def input_fault(self, reply: Reply, handshake: Handshake | None) -> HostFault | None:
        """In the modern era it repeats any request with the server's `requestState`."""
        if self.results_in(handshake) is self.modern:
            return None
        return super().input_fault(reply, handshake)

    def loops(self, pages: Sequence[Reply]) -> bool:
        """It stops, with what it has, when a cursor gives the same page again."""
        return super().loops(pages) and not _is_stuck(pages)

    def field_fault(self, fields: dict[str, Json]) -> HostFault | None:
        found = misfit(fields, _OTHER_FIELDS)
        if found:
            return HostFault(found, fixes.FIELD)
        return super().field_fault(fields)

    def uri_fault(self, entry: Entry) -> HostFault | None:
        own = respelled(entry.uri or "")
        if own is None:
            return _not_a_url(entry.uri or "")
        root = own.removesuffix("/SKILL.md")
        if root == own or unquote(root.rpartition("/")[2]) != entry.name:
            return self.misnamed(entry)
        keys = []
        for row in entry.rows:
            uri = respelled(row.uri)
            if uri is None:
                return _not_a_url(row.uri)
            if "#" in uri or "?" in uri:
                return HostFault(f"{show_uri(row.uri)} has a query or a fragment", fixes.URI)
            if not uri.startswith(root + "/") or not _has_plain_segments(uri.removeprefix(root + "/")):
                return self.outside(row.uri)
            keys.append(unquote(uri))
        fault = self.manifest_fault(entry, keys, unquote(own))
        if not fault and entry.rows and own not in [respelled(row.uri) for row in entry.rows]:
            return HostFault("its manifest spells its SKILL.md otherwise than its URI does", fixes.URI)
        return fault

    def skill_fault(self, evidence: Evidence) -> HostFault | None:
        uri = evidence.entry.uri or ""
        if not uri.partition(":")[2].startswith("/"):
            return HostFault(f"it cannot resolve a file against {show_uri(uri)}, which lacks `//`", fixes.URI)
        return super().skill_fault(evidence)

    def file_losses(self, evidence: Evidence) -> Iterator[Loss]:
        yield from super().file_losses(evidence)
        if not evidence.entry.dynamic:
            return
        shape = self.results_in(evidence.handshake).directory
        for page in evidence.skill.directories:
            fault = self.input_fault(page, evidence.handshake)
            fault = fault or unfit(page, shape, "a directory read", fixes.DIRECTORY)
            if fault:
                reason = f"it cannot find the files of a dynamic skill: {fault.reason}"
                yield self.loss(Extent.FILE, HostFault(reason, fault.remedy))
                return

    def own_items(self, uri: str, contents: list[Json]) -> list[Json]:
        return [item for item in contents if _file_key(item["uri"]) == _file_key(uri)]


def _is_stuck(pages: Sequence[Reply]) -> bool:
    return len(pages) > 1 and member(pages[-1].result, "nextCursor") == pages[-1].params.get("cursor")


def _not_a_url(uri: str) -> HostFault:
    return HostFault(f"{show_uri(uri)} does not parse as a URL", fixes.URI)


def _has_plain_segments(path: str) -> bool:
    segments = map(unquote, path.split("/"))
    return not any(name in ("", ".", "..") or "/" in name or "\0" in name for name in segments)


def _file_key(uri: str) -> str:
    return unquote((respelled(uri) or uri).partition("#")[0])
