"""FastMCP's `Client`: `list_skills`, then `read_skill`, which loads a skill whole or not at all.

It validates the listing as one strict model, so one invalid entry or unknown key loses every skill.
"""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from urllib.parse import unquote

from inspector.checks import schema
from inspector.checks.hosts import fixes
from inspector.checks.hosts.evidence import Evidence
from inspector.checks.hosts.host import RefreshingHost
from inspector.checks.hosts.profile import HostLimits
from inspector.checks.hosts.python_sdk import PYTHON_SDK
from inspector.checks.hosts.refusals import (
    HostRefusal,
    bad_uri,
    check_field_schema,
    check_manifest,
    dot_segment,
    misnamed,
    outside_skill,
    parse_url,
    show_uri,
    split_uri,
)
from inspector.checks.schema import OBJECT, STRING, Array, Object, Value
from inspector.content.frontmatter.host_parsers import HostParser
from inspector.model import uris
from inspector.model.evidence.capture import StrayKind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read, Reply
from inspector.model.results.result import Extent, FileResult, LossFix
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, show_value

_EXTRA_KEYS = LossFix("Move the key into the entry's `_meta`, or leave it out.")
_FIELDS = Object().allowing(
    license=STRING,
    metadata=OBJECT,
    compatibility=Value(
        "1 to 500 characters", lambda value: isinstance(value, str) and 0 < len(value) <= 500
    ),
    **{
        "allowed-tools": Value(
            "a string or an array of strings",
            lambda value: isinstance(value, str) or not Array(STRING).faults(value),
        )
    },
)


def _results(era: Era) -> dict[str, Object]:
    sdk = PYTHON_SDK.results[era]  # FastMCP is built on the Python SDK
    complete = schema.ENVELOPE["resultType"]
    results = {method: sdk[method].allowing(resultType=complete) for method in ("skills/list", "skills/get")}
    if era is Era.MODERN:
        # Without one of these fields it falls back to `initialize`, and then asks for no skills.
        discover = sdk["server/discover"]
        results["server/discover"] = discover.requiring(
            **{key: discover.optional[key] for key in schema.ENVELOPE}
        )
    return {**sdk, **results}


class FastMcp(RefreshingHost):
    def refuses_cursors(self, pages: Sequence[Reply]) -> bool:
        return False  # it stops at a repeated cursor, and keeps what it has

    def check_entry(self, entry: Entry) -> None:
        super().check_entry(entry)
        _check_keys(entry.raw, schema.ENTRY, "its entry")
        for row in entry.rows:
            _check_keys(row.raw, schema.ROW, "a row of its manifest")

    def check_fields(self, fields: dict[str, Json]) -> None:
        super().check_fields(fields)
        if not fields["description"].strip():
            raise HostRefusal("its description is blank", fixes.OF_FIELD["description"])
        check_field_schema(fields, _FIELDS)

    def check_uris(self, entry: Entry) -> None:
        uri = entry.uri or ""
        scheme, authority, *path = _parts(uri)
        if [unquote(authority), *path][-2:] != [entry.name, uris.SKILL_FILE]:
            raise misnamed(entry)
        check_manifest(entry, [row.uri for row in entry.rows], uri)
        root = [scheme, authority, *path[:-1]]
        for row in entry.rows:
            parts = _parts(row.uri)
            names = parts[len(root) :]
            if parts[: len(root)] != root or not names:
                raise outside_skill(row.uri)
            if any("/" in name or "\\" in name for name in names):
                raise bad_uri(row.uri, "has a backslash or an encoded slash", fixes.FILE_NAME)

    def check_skill(self, evidence: Evidence) -> None:
        super().check_skill(evidence)
        if not evidence.has_ordinary_entry:
            _check_paths(evidence.entry)

    def check_file(self, evidence: Evidence, file: FileResult) -> None:
        requested = parse_url(file.uri)
        if requested != file.uri:
            raise HostRefusal(f"it requests {show_uri(requested)}, which is not the listed URI", fixes.URI)
        super().check_file(evidence, file)

    def items_for(self, read: Read) -> list[Json]:
        return list(items(read.reply.result, "contents"))  # it does not look at the item's URI


def _check_keys(value: dict[str, Json], shape: Object, place: str) -> None:
    for key in value:
        if key not in shape.required and key not in shape.optional:
            raise HostRefusal(f"{place} has the unknown key {show_value(key, 40)}", _EXTRA_KEYS)


def _parts(uri: str) -> list[str]:
    """Return the scheme, the authority, and the decoded segments of the path that are not empty."""
    parts = split_uri(uri)
    if not parts.scheme:
        raise bad_uri(uri, "has no scheme")
    segments = [unquote(segment) for segment in parts.path.split("/") if segment]
    if "." in segments or ".." in segments:
        raise dot_segment(uri)
    return [parts.scheme, parts.netloc, *segments]


def _check_paths(entry: Entry) -> None:
    """Check that the files could be saved side by side on any system."""
    depth = len(_parts(entry.uri or "")) - 1
    paths: dict[tuple[str, ...], str] = {}
    for row in entry.rows:
        names = _parts(row.uri)[depth:]
        path = "/".join(names)
        if PureWindowsPath(path).drive or "\x00" in path:
            raise bad_uri(path, "is not a relative path on every system", fixes.FILE_NAME)
        key = tuple(uris.composed(name).rstrip(". ").casefold() for name in names)
        if key in paths:
            reason = f"{show_uri(paths[key])} and {show_uri(path)} are one file on Windows or macOS"
            raise HostRefusal(reason, fixes.FILE_NAME)
        paths[key] = path
    for key in paths:
        for length in range(1, len(key)):
            if key[:length] in paths:
                raise bad_uri(paths[key[:length]], "is both a file and a folder", fixes.FILE_NAME)


FASTMCP = FastMcp(
    name="fastmcp",
    title="FastMCP",
    version="4.2.12",
    source="fastmcp 4.2.12, fastmcp/client/mixins/skills.py and fastmcp/skills/",
    date="2027-01",
    is_tested=True,
    unconfirmed=(),
    only_on_request=False,
    client_name="fastmcp",
    declares_extension=True,
    era=Era.MODERN,
    results={era: _results(era) for era in schema.RESULTS},
    entry_schema=schema.ENTRY.adapted({}, allow_null=True),
    yaml_parser=HostParser.FASTMCP,
    refused_responses=(StrayKind.BOM,),
    limits=HostLimits(pages=250, files=512, skill_bytes=16 * 2**20),
    loads_dynamic_skills=False,
    needs_distinct_names=False,
    needs_one_item_per_read=True,
    invalid_entry_loses=Extent.EVERY_SKILL,
    bad_file_loses=Extent.SKILL,
    all_or_nothing=False,
)
