"""The Python SDK's `SkillsClient`, with its defaults. It drops an invalid entry and keeps the rest.

It validates with pydantic, which accepts null for an optional field and converts values where it can.
"""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from inspector.checks import schema
from inspector.checks.hosts import fixes
from inspector.checks.hosts.evidence import Evidence
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.profile import HostLimits
from inspector.checks.hosts.refusals import (
    HostRefusal,
    bad_uri,
    check_manifest,
    check_no_repeats,
    misnamed,
    outside_skill,
    refusal_from,
    show_uri,
    split_uri,
)
from inspector.checks.schema import ANYTHING, STRING, Object, Shape, Value
from inspector.content.frontmatter.host_parsers import HostParser
from inspector.model.evidence.capture import Capture, StrayKind
from inspector.model.evidence.entry import Entry, ManifestRow
from inspector.model.evidence.replies import Read
from inspector.model.results.result import Extent, FileResult
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, string, whole_number

_LONGEST_URI = 65_536
_NOT_IN_A_URI = re.compile(r"^ |[\x00-\x1f]")
_NOT_A_RELATIVE_PATH = re.compile(r"^[A-Za-z]:|\\|://")
_NUMERAL = re.compile(r"\s*\+?([0-9]{1,30})(\.0*)?\s*")
_BOOLEAN_WORDS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "0", "1")


def _to_count(value: Json) -> int | None:
    """Convert a value to an integer as pydantic does, which accepts booleans and strings of digits too."""
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, str):
        numeral = _NUMERAL.fullmatch(value)
        return int(numeral[1]) if numeral else None
    return whole_number(value)


def _converts_to_ttl(value: Json) -> bool:
    is_negative = type(value) in (int, float) and value < 0  # the SDK treats a negative TTL as 0
    return is_negative or _to_count(value) is not None


def _converts_to_boolean(value: Json) -> bool:
    if isinstance(value, str):
        return value.lower() in _BOOLEAN_WORDS
    return value in (0, 1)


_REPLACEMENTS: dict[Shape, Shape] = {
    schema.BOOLEAN: Value(schema.BOOLEAN.expected, _converts_to_boolean),
    schema.COUNT: Value(schema.COUNT.expected, lambda value: _to_count(value) is not None),
    schema.DECLARATION: schema.OBJECT,
    schema.CONTENT: schema.BARE_CONTENT,  # the payload is checked in a later step
}
# The SDK has defaults for these fields, so they may be absent but not null.
_CACHE_HINTS = {
    "ttlMs": Value(schema.COUNT.expected, _converts_to_ttl),
    "cacheScope": schema.ENVELOPE["cacheScope"],
}


def _results(era: Era) -> dict[str, Object]:
    results = {
        method: shape.adapted(_REPLACEMENTS, allow_null=True) for method, shape in schema.RESULTS[era].items()
    }
    for method in ("skills/list", "skills/get"):
        results[method] = results[method].allowing(resultType=ANYTHING, **_CACHE_HINTS)
    if era is Era.MODERN:
        results["server/discover"] = results["server/discover"].allowing(resultType=STRING, **_CACHE_HINTS)
        results["resources/read"] = (
            results["resources/read"].requiring(resultType=STRING).allowing(**_CACHE_HINTS)
        )
    return results


class PythonSdk(Host):
    def listing_refusals(self, capture: Capture) -> Iterator[HostRefusal]:
        yield from super().listing_refusals(capture)
        for page in capture.pages:
            entries = items(page.result, "skills")
            times = Counter(string(raw, "uri") for raw in entries)
            # The SDK drops invalid entries before it looks for repeats.
            repeated = (raw for raw in entries if times[string(raw, "uri")] > 1)
            valid = (raw for raw in repeated if not refusal_from(self.check_entry, Entry.of(raw)))
            if refusal := refusal_from(check_no_repeats, valid, "page"):
                yield refusal
                return

    def check_uris(self, entry: Entry) -> None:
        uri = entry.uri or ""
        listed = [row.uri for row in entry.rows]
        for each in (uri, *listed):
            _check_syntax(each)
        own = urlsplit(uri)
        root = own.path.removesuffix("/SKILL.md")
        if root == own.path or (root.rpartition("/")[2] or own.hostname) != entry.name:
            raise misnamed(entry)
        for each in listed:
            parts = urlsplit(each)
            is_inside = parts[:2] == own[:2] and parts.path.startswith(root + "/")
            if not is_inside or each.endswith("/"):
                raise outside_skill(each)
        check_manifest(entry, listed, uri)

    def check_skill(self, evidence: Evidence) -> None:
        entry = evidence.entry
        super().check_skill(evidence)
        if not evidence.has_ordinary_entry:
            check_manifest(entry, [unquote(row.uri) for row in entry.rows], unquote(entry.uri or ""))

    def check_file(self, evidence: Evidence, file: FileResult) -> None:
        path = unquote(file.uri.removeprefix(f"{evidence.entry.root}/"))
        if _NOT_A_RELATIVE_PATH.search(path):
            raise HostRefusal(f"it treats {show_uri(path)} as a path outside the skill", fixes.FILE_NAME)
        super().check_file(evidence, file)

    def listed_size(self, row: ManifestRow) -> int | None:
        return _to_count(row.raw["size"])

    def check_contents(self, file: FileResult, read: Read) -> None:
        if len(self.items_for(read)) > 1:
            raise HostRefusal(f"the read of {show_uri(file.path)} has the file twice", fixes.READ_ITEMS)
        super().check_contents(file, read)

    def uri_key(self, uri: str) -> str:
        return uri


def _check_syntax(uri: str) -> None:
    if "?" in uri or "#" in uri:
        raise bad_uri(uri, "has a query or a fragment")
    parts = split_uri(uri)
    if not parts.scheme or len(uri) > _LONGEST_URI or _NOT_IN_A_URI.search(uri):
        raise bad_uri(uri, "is not a valid absolute URI")
    for piece in (parts.netloc, parts.hostname, parts.path.removeprefix("/")):
        if piece and not {"", ".", ".."}.isdisjoint(re.split(r"[/\\]", unquote(piece))):
            raise bad_uri(uri, "has an empty, `.` or `..` segment")


PYTHON_SDK = PythonSdk(
    name="python-sdk",
    title="Python SDK",
    version="2.4.1",
    source="mcp 2.4.1, mcp/extensions/skills/",
    date="2026-12",
    is_tested=True,
    unconfirmed=(),
    only_on_request=False,
    client_name="mcp",
    declares_extension=True,
    era=Era.AUTO,
    results={era: _results(era) for era in schema.RESULTS},
    entry_schema=schema.ENTRY.adapted(_REPLACEMENTS, allow_null=True),
    yaml_parser=HostParser.PYTHON_SDK,
    refused_responses=(StrayKind.BOM,),
    limits=HostLimits(pages=100),
    loads_dynamic_skills=False,  # unless the host that uses the SDK turns them on
    needs_distinct_names=False,
    needs_one_item_per_read=False,
    invalid_entry_loses=Extent.SKILL,
    bad_file_loses=Extent.FILE,
    all_or_nothing=False,
)
