"""fast-agent installs a skill as a folder, whole or not at all. One invalid entry empties its listing."""

import json
import re
from collections.abc import Iterator
from urllib.parse import SplitResult, unquote, urlsplit

from inspector.checks.hosts import fixes, schemas
from inspector.checks.hosts.evidence import WINDOWS_DEVICE, Evidence, base64_length, payload_length
from inspector.checks.hosts.reader import HostFault, Reader, show_uri, unfit
from inspector.checks.hosts.web_urls import respelled
from inspector.content import frontmatter
from inspector.content.frontmatter import host_parsers
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Handshake, StrayKind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Read
from inspector.model.results.result import Extent, FileResult, Remedy
from inspector.model.values import Json, items, member, show_value, string

_MOST_ENTRIES = 10_000
_MOST_ROWS = 10_000
_LONGEST_PATH = 1_024
_LONGEST_NAME_BYTES = 255  # on the common file systems
_OWN_FILE = ".skill-source.json"
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,62}[a-z0-9])?")
_SEPARATOR = re.compile(r"\\|%2f|%5c", re.IGNORECASE)
_NOT_ON_WINDOWS = re.compile(r'[\x00-\x1f<>:"|?*]|[ .]\Z')
_BOUNDARY = re.compile(rb"^-{3,}", re.MULTILINE)
_FILE_SCHEME = Remedy("Serve the skill under `skill://`.", fixes.URI.rules)


class FastAgent(Reader):
    modern = schemas.FAST_AGENT_MODERN
    legacy = schemas.FAST_AGENT_LEGACY
    entry_shape = schemas.FAST_AGENT_ENTRY
    invalid_entry_costs = Extent.EVERY_SKILL
    bad_file_costs = Extent.SKILL
    refused_responses = (StrayKind.BOM,)

    def declaration_fault(self, handshake: Handshake) -> HostFault | None:
        fault = super().declaration_fault(handshake)
        if not fault and member(handshake.capabilities, "resources") is None:
            return HostFault(
                "it reads no file of a server without the `resources` capability", fixes.DECLARATION
            )
        return fault

    def listing_faults(self, capture: Capture) -> Iterator[HostFault]:
        for page in filter(None, (*capture.tool_pages[:1], capture.first_prompts)):
            fault = self.input_fault(page, capture.handshake)
            fault = fault or unfit(page, schemas.FAST_AGENT_LISTS[page.method], page.method)
            if fault:
                yield HostFault(f"it drops the whole server, since {fault.reason}", fault.remedy)
        yield from _faults_of_undeclared_tools(capture)
        yield from super().listing_faults(capture)
        listed = [string(raw, "uri") for page in capture.pages for raw in items(page.result, "skills")]
        if len(listed) > _MOST_ENTRIES:
            yield HostFault(f"it rejects a listing of over {_MOST_ENTRIES:,} skills", fixes.CATALOG_SIZE)
        seen = set()
        for uri in filter(None, listed):
            if uri in seen:
                yield HostFault(f"it rejects a listing that has {show_uri(uri)} twice", fixes.REPEAT)
                return
            seen.add(uri)

    def entry_fault(self, entry: Entry) -> HostFault | None:
        if len(entry.rows) > _MOST_ROWS:
            return HostFault(f"it has over {_MOST_ROWS:,} files", Remedy(fixes.SKILL_SIZE.fix))
        return super().entry_fault(entry)

    def field_fault(self, fields: dict[str, Json]) -> HostFault | None:
        name = fields["name"]
        if not _NAME.fullmatch(name):
            return super().field_fault(fields)
        if WINDOWS_DEVICE.match(name):
            return HostFault(f"Windows reserves the name {show_value(name)}", fixes.SKILL_NAME)
        if not fields["description"].strip():
            return HostFault("its description is blank", fixes.FIELD)
        return None

    def uri_fault(self, entry: Entry) -> HostFault | None:
        uri = entry.uri or ""
        own = _split(uri)
        if isinstance(own, HostFault):
            return own
        root = own.path.removesuffix("/SKILL.md")
        segments = [segment for segment in (own.netloc, *root.split("/")) if segment]
        if root == own.path or segments[-1:] != [entry.name]:
            return self.misnamed(entry)
        fault = self.manifest_fault(entry, [row.uri for row in entry.rows], uri)
        if fault:
            return fault
        paths: dict[str, str] = {}
        for row in entry.rows:
            parts = _split(row.uri)
            if isinstance(parts, HostFault):
                return parts
            if (parts.scheme, parts.netloc) != (own.scheme, own.netloc) or not parts.path.startswith(
                root + "/"
            ):
                return self.outside(row.uri)
            path = unquote(parts.path.removeprefix(root + "/"))
            folded = uris.composed(path).casefold()
            if folded in paths:
                reason = f"{show_uri(paths[folded])} and {show_uri(path)} are one file on Windows or macOS"
                return HostFault(reason, fixes.FILE_NAME)
            paths[folded] = path
            fault = _path_fault(path)
            if fault:
                return fault
        return None

    def skill_fault(self, evidence: Evidence) -> HostFault | None:
        fault = super().skill_fault(evidence)
        if not fault and not evidence.has_ordinary_get:
            fault = self._get_fault(evidence)
        if not fault and not evidence.has_ordinary_entry:
            fault = _writing_fault(evidence)
        return fault

    def _get_fault(self, evidence: Evidence) -> HostFault | None:
        """It asks for the entry again before it installs."""
        reply = evidence.skill.fresh
        assert reply is not None
        fault = self.input_fault(reply, evidence.handshake)
        fault = fault or unfit(reply, self.results_in(evidence.handshake).get, "skills/get")
        if fault or reply.failure:
            return fault
        fresh = Entry.of(reply.result["skill"])
        fault = self.entry_fault(fresh)
        if fault:
            return HostFault(f"it rejects what skills/get gives: {fault.reason}", fault.remedy)
        if _revision(fresh) != _revision(evidence.entry):
            return HostFault("skills/get gives another entry than the listing", fixes.MANIFEST)
        return None

    def file_fault(self, evidence: Evidence, file: FileResult) -> HostFault | None:
        asked = respelled(file.uri)
        if asked is None:
            return HostFault(f"{show_uri(file.uri)} does not parse as a URL", fixes.URI)
        if asked != file.uri:
            reason = f"it asks for {show_uri(asked)}, and then wants the reply to say {show_uri(file.uri)}"
            return HostFault(reason, fixes.URI)
        return super().file_fault(evidence, file)

    def item_fault(self, file: FileResult, read: Read) -> HostFault | None:
        fault = super().item_fault(file, read)
        if fault or not read.as_blob or read.size is None:
            return fault
        if payload_length(read.reply.result["contents"][0], "blob") != base64_length(read.size):
            return HostFault(f"the base64 of {show_uri(file.path)} has line breaks", fixes.PAYLOAD)
        return None

    def frontmatter_fault(self, evidence: Evidence) -> HostFault | None:
        """It trims the file first, and takes any longer row of hyphens for a `---` line."""
        document = evidence.context.document
        if document and document.problem and document.problem.kind is frontmatter.ProblemKind.MISSING:
            content = evidence.context.content(evidence.context.skill_file) or b""
            tidied = frontmatter.parse(_BOUNDARY.sub(b"---", content.strip()))
            if host_parsers.HostParser.FAST_AGENT not in host_parsers.losses(
                tidied, evidence.entry.frontmatter
            ):
                return None
        return super().frontmatter_fault(evidence)

    def own_items(self, uri: str, contents: list[Json]) -> list[Json]:
        return [item for item in contents if item["uri"] == uri]


def _split(uri: str) -> SplitResult | HostFault:
    try:
        parts = urlsplit(uri)
    except ValueError:
        return HostFault(f"{show_uri(uri)} is not a valid absolute URI", fixes.URI)
    if not parts.scheme:
        return HostFault(f"{show_uri(uri)} has no scheme", fixes.URI)
    if parts.scheme == "file":
        return HostFault("it takes no `file:` URI", _FILE_SCHEME)
    if parts.query or parts.fragment:
        return HostFault(f"{show_uri(uri)} has a query or a fragment", fixes.URI)
    if _SEPARATOR.search(parts.path):
        return HostFault(f"{show_uri(uri)} has a backslash or an encoded slash", fixes.FILE_NAME)
    return parts


def _path_fault(path: str) -> HostFault | None:
    if len(path) > _LONGEST_PATH:
        return HostFault(f"{show_uri(path)} has over {_LONGEST_PATH:,} characters", fixes.FILE_NAME)
    if path.casefold() == _OWN_FILE:
        return HostFault(f"it keeps the name {show_uri(_OWN_FILE)} for itself", fixes.FILE_NAME)
    for name in path.split("/"):
        if name in ("", ".", ".."):
            return HostFault(f"{show_uri(path)} has an empty, `.` or `..` segment", fixes.URI)
        if _NOT_ON_WINDOWS.search(name) or WINDOWS_DEVICE.match(name):
            return HostFault(f"{show_uri(path)} cannot exist on Windows", fixes.FILE_NAME)
    return None


def _writing_fault(evidence: Evidence) -> HostFault | None:
    folders = evidence.entry.folders()
    for file in evidence.files:
        if uris.canonical(file.uri) in folders:
            return HostFault(f"{show_uri(file.path)} is both a file and a folder", fixes.FILE_NAME)
        if any(len(name.encode(errors="replace")) > _LONGEST_NAME_BYTES for name in file.path.split("/")):
            reason = f"a name in {show_uri(file.path)} has over {_LONGEST_NAME_BYTES} bytes"
            return HostFault(reason, fixes.FILE_NAME)
    return None


def _revision(entry: Entry) -> object:
    """What it compares. To it, 1 is not 1.0."""
    rows = {(row.uri, row.digest, row.size) for row in entry.rows}
    return entry.uri, json.dumps(entry.frontmatter, sort_keys=True), rows


def _faults_of_undeclared_tools(capture: Capture) -> Iterator[HostFault]:
    reply = capture.undeclared_tools
    if reply is None or reply.error_code == METHOD_NOT_FOUND:
        return
    # Outside a session, its SDK takes a bare 404 for that error.
    is_bare_404 = reply.failure and reply.failure.http_status == 404 and reply.error_code is None
    if is_bare_404 and capture.handshake and not capture.handshake.has_session:
        return
    fault = unfit(reply, schemas.FAST_AGENT_LISTS[reply.method], reply.method)
    if fault:
        reason = (
            f"it asks for tools though none are declared, and drops the whole server, since {fault.reason}"
        )
        yield HostFault(reason, fixes.UNKNOWN_METHOD)
