"""fast-agent installs a skill as a folder, whole or not at all. One invalid entry empties its listing."""

import json
import re
from collections.abc import Iterator
from urllib.parse import SplitResult, unquote

from inspector.checks import schema
from inspector.checks.hosts import fixes
from inspector.checks.hosts.evidence import STRICT_COUNT, WINDOWS_DEVICE, Evidence, is_wrapped
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.profile import HostLimits
from inspector.checks.hosts.python_sdk import PYTHON_SDK
from inspector.checks.hosts.refusals import (
    HostRefusal,
    bad_uri,
    check_manifest,
    check_no_repeats,
    check_not_blocked,
    misnamed,
    outside_skill,
    parse_url,
    refusal_from,
    show_uri,
    split_uri,
)
from inspector.checks.schema import STRING, Array, Object
from inspector.content import frontmatter
from inspector.content.frontmatter import host_parsers
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Handshake, StrayKind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Read
from inspector.model.results.result import Extent, FileResult, LossFix
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, member, show_value

_MOST_ENTRIES = 10_000
_MOST_ROWS = 10_000
_LONGEST_PATH = 1_024
_LONGEST_NAME_BYTES = 255  # on the common file systems
_RESERVED_FILE = ".skill-source.json"
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,62}[a-z0-9])?")
_SEPARATOR = re.compile(r"\\|%2f|%5c", re.IGNORECASE)
_NOT_ON_WINDOWS = re.compile(r'[\x00-\x1f<>:"|?*]|[ .]\Z')
_BOUNDARY = re.compile(rb"^-{3,}", re.MULTILINE)


def _results(era: Era) -> dict[str, Object]:
    sdk = PYTHON_SDK.results[era]  # fast-agent is built on the Python SDK
    complete = schema.ENVELOPE["resultType"]
    return {
        **sdk,
        "skills/list": sdk["skills/list"].allowing(resultType=complete),
        "skills/get": sdk["skills/get"].allowing(resultType=complete),
        "prompts/list": Object({"prompts": Array(Object({"name": STRING}))}),
    }


class FastAgent(Host):
    def check_declaration(self, handshake: Handshake) -> None:
        super().check_declaration(handshake)
        if member(handshake.capabilities, "resources") is None:
            reason = "it reads no files from a server without the `resources` capability"
            raise HostRefusal(reason, fixes.DECLARATION)

    def listing_refusals(self, capture: Capture) -> Iterator[HostRefusal]:
        for page in filter(None, (*capture.tool_pages[:1], capture.first_prompts)):
            if refusal := refusal_from(self.check_reply, page, capture.handshake, page.method):
                yield HostRefusal(f"it drops the whole server, because {refusal.reason}", refusal.fix)
        if refusal := refusal_from(self._check_undeclared_tools, capture):
            reason = "it requests tools even if none are declared, and drops the whole server"
            yield HostRefusal(f"{reason}, because {refusal.reason}", fixes.NO_TOOLS)
        yield from super().listing_refusals(capture)
        entries = [raw for page in capture.pages for raw in items(page.result, "skills")]
        if len(entries) > _MOST_ENTRIES:
            yield HostRefusal(f"it rejects a listing of over {_MOST_ENTRIES:,} skills", fixes.CATALOG_SIZE)
        if refusal := refusal_from(check_no_repeats, entries, "listing"):
            yield refusal

    def _check_undeclared_tools(self, capture: Capture) -> None:
        reply = capture.undeclared_tools
        if reply is None or reply.error_code == METHOD_NOT_FOUND:
            return
        # Without a session, the Python SDK treats a 404 with no JSON-RPC error as "method not found".
        is_bare_404 = reply.failure and reply.failure.http_status == 404 and reply.error_code is None
        if is_bare_404 and capture.handshake and not capture.handshake.has_session:
            return
        check_not_blocked(reply)
        self.check_reply(reply, capture.handshake, "tools/list")

    def check_entry(self, entry: Entry) -> None:
        if len(entry.rows) > _MOST_ROWS:
            raise HostRefusal(f"it has over {_MOST_ROWS:,} files", LossFix(fixes.SKILL_SIZE.text))
        super().check_entry(entry)

    def check_fields(self, fields: dict[str, Json]) -> None:
        name = fields["name"]
        if not _NAME.fullmatch(name):
            super().check_fields(fields)
        if WINDOWS_DEVICE.match(name):
            raise HostRefusal(f"Windows reserves the name {show_value(name)}", fixes.SKILL_NAME)
        if not fields["description"].strip():
            raise HostRefusal("its description is blank", fixes.OF_FIELD["description"])

    def check_uris(self, entry: Entry) -> None:
        uri = entry.uri or ""
        own = _split(uri)
        root = own.path.removesuffix("/SKILL.md")
        segments = [segment for segment in (own.netloc, *root.split("/")) if segment]
        if root == own.path or segments[-1:] != [entry.name]:
            raise misnamed(entry)
        check_manifest(entry, [row.uri for row in entry.rows], uri)
        paths: dict[str, str] = {}
        for row in entry.rows:
            parts = _split(row.uri)
            if parts[:2] != own[:2] or not parts.path.startswith(root + "/"):
                raise outside_skill(row.uri)
            path = unquote(parts.path.removeprefix(root + "/"))
            folded = uris.composed(path).casefold()
            if folded in paths:
                reason = f"{show_uri(paths[folded])} and {show_uri(path)} are one file on Windows or macOS"
                raise HostRefusal(reason, fixes.FILE_NAME)
            paths[folded] = path
            _check_path(path)

    def check_skill(self, evidence: Evidence) -> None:
        super().check_skill(evidence)
        if not evidence.has_ordinary_get:
            self._check_get(evidence)
        if not evidence.has_ordinary_entry:
            _check_writable(evidence)

    def _check_get(self, evidence: Evidence) -> None:
        """Check the reply to `skills/get`, which fast-agent requests before it installs a skill."""
        reply = evidence.skill.fresh
        assert reply is not None
        self.check_reply(reply, evidence.handshake, "skills/get")
        if reply.failure:
            return
        fresh = Entry.of(reply.result["skill"])
        if refusal := refusal_from(self.check_entry, fresh):
            raise HostRefusal(f"it rejects the result of skills/get: {refusal.reason}", refusal.fix)
        if _comparison_key(fresh) != _comparison_key(evidence.entry):
            raise HostRefusal("skills/get returns a different entry than the listing", fixes.MANIFEST)

    def check_file(self, evidence: Evidence, file: FileResult) -> None:
        requested = parse_url(file.uri)
        if requested != file.uri:
            reason = f"it requests {show_uri(requested)}, but expects {show_uri(file.uri)} in the reply"
            raise HostRefusal(reason, fixes.URI)
        super().check_file(evidence, file)

    def check_contents(self, file: FileResult, read: Read) -> None:
        super().check_contents(file, read)
        if read.size is not None and is_wrapped(read, read.reply.result["contents"][0]):
            raise HostRefusal(f"the base64 of {show_uri(file.path)} has line breaks", fixes.PAYLOAD)

    def check_frontmatter(self, evidence: Evidence) -> None:
        document = evidence.context.document
        if document and document.problem and document.problem.kind is frontmatter.ProblemKind.MISSING:
            # fast-agent trims the file first, and accepts a longer line of hyphens as `---`.
            content = evidence.context.content(evidence.context.skill_file) or b""
            trimmed = frontmatter.parse(_BOUNDARY.sub(b"---", content.strip()))
            if self.yaml_parser not in host_parsers.losses(trimmed, evidence.entry.frontmatter):
                return
        super().check_frontmatter(evidence)

    def uri_key(self, uri: str) -> str:
        return uri


def _split(uri: str) -> SplitResult:
    parts = split_uri(uri)
    if not parts.scheme:
        raise bad_uri(uri, "has no scheme")
    if parts.scheme == "file":
        raise HostRefusal(
            "it rejects `file:` URIs", LossFix("Serve the skill under `skill://`.", fixes.URI.rules)
        )
    if parts.query or parts.fragment:
        raise bad_uri(uri, "has a query or a fragment")
    if _SEPARATOR.search(parts.path):
        raise bad_uri(uri, "has a backslash or an encoded slash", fixes.FILE_NAME)
    return parts


def _check_path(path: str) -> None:
    if len(path) > _LONGEST_PATH:
        raise bad_uri(path, f"has over {_LONGEST_PATH:,} characters", fixes.FILE_NAME)
    if path.casefold() == _RESERVED_FILE:
        raise HostRefusal(f"it reserves the name {show_uri(_RESERVED_FILE)}", fixes.FILE_NAME)
    for name in path.split("/"):
        if name in ("", ".", ".."):
            raise bad_uri(path, "has an empty, `.` or `..` segment")
        if _NOT_ON_WINDOWS.search(name) or WINDOWS_DEVICE.match(name):
            raise bad_uri(path, "cannot exist on Windows", fixes.FILE_NAME)


def _check_writable(evidence: Evidence) -> None:
    folders = evidence.entry.folders()
    for file in evidence.files:
        if uris.canonical(file.uri) in folders:
            raise bad_uri(file.path, "is both a file and a folder", fixes.FILE_NAME)
        if any(len(name.encode(errors="replace")) > _LONGEST_NAME_BYTES for name in file.path.split("/")):
            raise bad_uri(file.path, f"has a name of over {_LONGEST_NAME_BYTES} bytes", fixes.FILE_NAME)


def _comparison_key(entry: Entry) -> object:
    """Return the parts of an entry that fast-agent compares. It treats 1 and 1.0 as different."""
    rows = {(row.uri, row.digest, row.size) for row in entry.rows}
    return entry.uri, json.dumps(entry.frontmatter, sort_keys=True), rows


FAST_AGENT = FastAgent(
    name="fast-agent",
    title="fast-agent",
    version="0.10.48",
    source="fast-agent-mcp 0.10.48, fast_agent/skills/mcp_registry.py",
    date="2026-12",
    is_tested=True,
    unconfirmed=(),
    only_on_request=False,
    client_name="fast-agent-mcp",
    declares_extension=False,
    era=Era.AUTO,
    results={era: _results(era) for era in schema.RESULTS},
    entry_schema=schema.ENTRY.adapted({schema.COUNT: STRICT_COUNT}, allow_null=True),
    yaml_parser=host_parsers.HostParser.FAST_AGENT,
    refused_responses=(StrayKind.BOM,),
    limits=HostLimits(pages=1_000, server_bytes=200 * 2**20, skill_bytes=50 * 2**20, file_bytes=16 * 2**20),
    loads_dynamic_skills=False,
    needs_distinct_names=True,
    needs_one_item_per_read=True,
    invalid_entry_loses=Extent.EVERY_SKILL,
    bad_file_loses=Extent.SKILL,
    all_or_nothing=False,
)
