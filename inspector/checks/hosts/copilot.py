"""The Copilot runtime, which is reported to load skills for GitHub Copilot in VS Code.

It leaves an invalid entry out of its catalog, and loads a skill from what `skills/get` returns.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from inspector.checks import schema
from inspector.checks.hosts import fixes
from inspector.checks.hosts.budgets.known import COPILOT_CATALOG, COPILOT_CONTEXT
from inspector.checks.hosts.evidence import is_wrapped
from inspector.checks.hosts.host import RefreshingHost
from inspector.checks.hosts.profile import Assumption, HostLimits
from inspector.checks.hosts.refusals import (
    LEFT_OUT,
    HostRefusal,
    bad_uri,
    check_description_length,
    check_field_schema,
    check_manifest,
    check_not_blocked,
    dot_segment,
    misnamed,
    outside_skill,
    refusal_from,
    show_uri,
)
from inspector.checks.schema import ANYTHING, OBJECT, STRING, Array, Nullable, Object, Value
from inspector.content.frontmatter.host_parsers import HostParser
from inspector.model.evidence.capture import Capture, Handshake, StrayKind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Read, Reply
from inspector.model.results.result import Extent, FileResult, LossFix
from inspector.model.settings.target import Era
from inspector.model.values import Json, member, string

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_SPACE_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_NO_CURSOR = LossFix(
    "Leave `nextCursor` out of the last page, and give each other page a new, non-empty one."
)
_ONE_SCOPE = LossFix("Send the same `cacheScope` on every page.")
_SUBSCRIPTION = LossFix(
    "Answer subscriptions/listen with an event stream, or with the error -32601. Or declare no `listChanged`."
)


def _is_name(value: Json) -> bool:
    if not isinstance(value, str) or len(value) > 64 or value != value.lower():
        return False
    return all(word.isalnum() for word in value.split("-"))


def _text(most: int) -> Value:
    return Value(
        f"1 to {most:,} characters, and not blank",
        lambda value: isinstance(value, str) and len(value) <= most and value.strip(),
    )


_FIELDS = Object(
    {
        "name": Value("1 to 64 lower-case letters, digits and single inner hyphens", _is_name),
        "description": _text(1024),
    },
    {
        "license": STRING,
        "allowed-tools": STRING,
        "compatibility": _text(500),
        "metadata": Object(others=STRING),
    },
)
_CONTENT = schema.TextOrBlob(
    schema.CONTENT.text.allowing(blob=LEFT_OUT), schema.CONTENT.blob.allowing(text=LEFT_OUT)
)


def _results(era: Era) -> dict[str, Object]:
    official = schema.RESULTS[era]
    results = {
        method: official[method].allowing(resultType=schema.ENVELOPE["resultType"])
        for method in ("skills/list", "skills/get")
    }
    read = official["resources/read"].requiring(contents=Array(_CONTENT))
    results["resources/read"] = read.allowing(**schema.ENVELOPE, nextCursor=LEFT_OUT)
    results["skills/get"] = results["skills/get"].allowing(nextCursor=LEFT_OUT)
    results["tools/list"] = Object(optional={"nextCursor": Nullable(STRING)})
    capabilities = schema.CAPABILITIES.adapted({schema.DECLARATION: OBJECT}, allow_null=True)
    handshake = Object({"capabilities": capabilities}).allowing(
        instructions=Nullable(STRING), _meta=Nullable(OBJECT), resultType=STRING
    )
    return {**results, schema.HANDSHAKE_METHOD[era]: handshake}


class Copilot(RefreshingHost):
    needs_tools = True

    def check_declaration(self, handshake: Handshake) -> None:
        super().check_declaration(handshake)
        if member(handshake.capabilities, "resources") is None:
            raise HostRefusal("it needs the `resources` capability", fixes.DECLARATION)

    def listing_refusals(self, capture: Capture) -> Iterator[HostRefusal]:
        for page in filter(None, (*capture.tool_pages, capture.undeclared_tools)):
            if refusal := refusal_from(self._check_tools, page, capture.handshake):
                reason = f"it requests tools from every server, and drops this one because {refusal.reason}"
                yield HostRefusal(reason, fixes.NO_TOOLS if page is capture.undeclared_tools else refusal.fix)
        if self.refuses_cursors(capture.tool_pages):
            yield HostRefusal("it drops the server, because tools/list repeats a cursor", _NO_CURSOR)
        if capture.ended_subscription and (
            refusal := refusal_from(self._check_subscription, capture.ended_subscription)
        ):
            yield refusal
        yield from super().listing_refusals(capture)
        if any(member(page.result, "nextCursor") == "" for page in capture.pages):
            yield HostRefusal("it rejects an empty `nextCursor`", _NO_CURSOR)
        if len({string(page.result, "cacheScope") for page in capture.pages} - {None}) > 1:
            yield HostRefusal("the pages of the listing differ in `cacheScope`", _ONE_SCOPE)

    def _check_tools(self, page: Reply, handshake: Handshake | None) -> None:
        check_not_blocked(page)
        if page.failure or (isinstance(page.result, dict) and not schema.is_input_required(page)):
            page = replace(page, params={})  # here it accepts a result that came after `input_required`
            self.check_reply(page, handshake, "tools/list")
        if page.result == {}:
            raise HostRefusal("the result of tools/list is empty", fixes.NO_TOOLS)

    def _check_subscription(self, reply: Reply) -> None:
        """Check a subscription that the server ended at once. A plain JSON-RPC error does no harm."""
        if reply.failure is None:
            problem = "returns a result and no stream"
        elif (reply.failure.http_status or 0) >= 400 and reply.error_code != METHOD_NOT_FOUND:
            problem = f"fails with HTTP {reply.failure.http_status}"
        else:
            return
        raise HostRefusal(f"it drops the server, because subscriptions/listen {problem}", _SUBSCRIPTION)

    def check_fields(self, fields: dict[str, Json]) -> None:
        check_description_length(fields["description"])
        check_field_schema(fields, _FIELDS)

    def check_uris(self, entry: Entry) -> None:
        uri = entry.uri or ""
        _check_uri(uri)
        path = re.split("[?#]", uri)[0]
        root = path.removesuffix("/SKILL.md")
        if root == path or unquote(root.partition(":")[2].rpartition("/")[2]) != entry.name:
            raise misnamed(entry)
        for row in entry.rows:
            _check_uri(row.uri)
            if not row.uri.startswith(root + "/") or row.uri == root + "/":
                raise outside_skill(row.uri)
        check_manifest(entry, [row.uri for row in entry.rows], uri)

    def check_contents(self, file: FileResult, read: Read) -> None:
        super().check_contents(file, read)
        if read.size is not None and is_wrapped(read, read.reply.result["contents"][0]):
            raise HostRefusal(f"the base64 of {show_uri(file.path)} has line breaks", fixes.PAYLOAD)

    def uri_key(self, uri: str) -> str:
        return uri


def _check_uri(uri: str) -> None:
    """Check a URI as the runtime does: as text, with no URL parser."""
    if not _SCHEME.match(uri):
        raise bad_uri(uri, "has no valid scheme")
    if _SPACE_OR_CONTROL.search(uri):
        raise bad_uri(uri, "has a space or a control character that is not encoded")
    if _BAD_ESCAPE.search(uri):
        raise bad_uri(uri, "has a `%` that is not encoded")
    if any(unquote(segment) in (".", "..") for segment in uri.split("/")):
        raise dot_segment(uri)


COPILOT = Copilot(
    name="copilot",
    title="Copilot runtime",
    version="1.0.112",
    source="the runtime in @github/copilot-sdk 1.0.34; VS Code itself was not run",
    date="2027-01",
    is_tested=True,
    unconfirmed=(Assumption.CLIENT_NAME,),
    only_on_request=False,
    client_name="sdk",  # its default; a program that embeds it may set another
    declares_extension=True,
    era=Era.MODERN,
    results={era: _results(era) for era in schema.RESULTS},
    entry_schema=schema.ENTRY.allowing(_meta=ANYTHING),
    yaml_parser=HostParser.COPILOT,
    refused_responses=(StrayKind.BOM, StrayKind.NULL_ERROR),
    limits=HostLimits(
        startup_seconds=10,
        files=512,
        skill_bytes=16 * 2**20,
        catalog=COPILOT_CATALOG,
        context=COPILOT_CONTEXT,
    ),
    loads_dynamic_skills=False,
    needs_distinct_names=False,
    needs_one_item_per_read=True,
    invalid_entry_loses=Extent.SKILL,
    bad_file_loses=Extent.FILE,
    all_or_nothing=False,
)
