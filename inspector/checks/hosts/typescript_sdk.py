"""The TypeScript SDK's `SkillsClient`, with its defaults. One invalid entry fails its whole listing."""

from collections.abc import Iterator, Sequence
from urllib.parse import unquote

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
    check_schema,
    misnamed,
    normalized_url,
    outside_skill,
    parse_url,
    refusal_from,
    show_uri,
)
from inspector.checks.schema import ANYTHING, STRING, Object, Shape, Value
from inspector.content.frontmatter.host_parsers import HostParser
from inspector.model.evidence.capture import Capture, Handshake, StrayKind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Reply
from inspector.model.results.result import Extent, Loss
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, member

_COMPATIBILITY = Value(
    "a string of 1 to 500 characters", lambda value: isinstance(value, str) and 1 <= len(value) <= 500
)
_OTHER_FIELDS = Object(optional={"compatibility": _COMPATIBILITY, "metadata": Object(others=STRING)})
_REPLACEMENTS: dict[Shape, Shape] = {
    schema.INTEGER: Value("a number", lambda value: type(value) in (int, float)),
    schema.COUNT: Value(
        f"an integer from 0 to {schema.MAX_SAFE_INTEGER:,}",
        lambda value: schema.COUNT.accepts(value) and value <= schema.MAX_SAFE_INTEGER,
    ),
    schema.DECLARATION: schema.OBJECT,  # `check_declaration` checks its fields
    schema.CONTENT: schema.BARE_CONTENT,  # `check_contents` checks the payload
}


def _results(era: Era) -> dict[str, Object]:
    results = {method: shape.adapted(_REPLACEMENTS) for method, shape in schema.RESULTS[era].items()}
    if era is Era.LEGACY:
        return {method: shape.allowing(resultType=ANYTHING) for method, shape in results.items()}
    discovery = results["server/discover"].allowing(**dict.fromkeys(schema.ENVELOPE, ANYTHING))
    return results | {"server/discover": discovery}


class TypeScriptSdk(Host):
    def check_declaration(self, handshake: Handshake) -> None:
        super().check_declaration(handshake)
        check_schema(handshake.declaration, schema.DECLARATION, "in the declaration, ")

    def listing_refusals(self, capture: Capture) -> Iterator[HostRefusal]:
        yield from super().listing_refusals(capture)
        pages = [items(page.result, "skills") for page in capture.pages]
        if _is_stuck(capture.pages) and pages[-1] == pages[-2]:
            pages.pop()
        if refusal := refusal_from(check_no_repeats, (entry for page in pages for entry in page), "listing"):
            yield refusal

    def refuses_input_required(self, era: Era) -> bool:
        # In the modern era, the SDK retries any request with the server's `requestState`.
        return era is Era.LEGACY

    def refuses_cursors(self, pages: Sequence[Reply]) -> bool:
        # If a page returns the cursor that requested it, the SDK stops and keeps the entries so far.
        return super().refuses_cursors(pages) and not _is_stuck(pages)

    def check_fields(self, fields: dict[str, Json]) -> None:
        check_schema(fields, _OTHER_FIELDS, "", fixes.FIELD)
        super().check_fields(fields)

    def check_uris(self, entry: Entry) -> None:
        own = parse_url(entry.uri or "")
        root = own.removesuffix("/SKILL.md")
        if root == own or unquote(root.rpartition("/")[2]) != entry.name:
            raise misnamed(entry)
        listed = []
        for row in entry.rows:
            uri = parse_url(row.uri)
            if "#" in uri or "?" in uri:
                raise bad_uri(row.uri, "has a query or a fragment")
            if not uri.startswith(root + "/") or not _has_plain_segments(uri.removeprefix(root + "/")):
                raise outside_skill(row.uri)
            listed.append(uri)
        check_manifest(entry, [unquote(uri) for uri in listed], unquote(own))
        if listed and own not in listed:
            raise HostRefusal("its manifest and its entry encode the URI of SKILL.md differently", fixes.URI)

    def check_skill(self, evidence: Evidence) -> None:
        uri = evidence.entry.uri or ""
        if not uri.partition(":")[2].startswith("/"):
            raise HostRefusal(
                f"it cannot resolve a file against {show_uri(uri)}, which has no `//`", fixes.URI
            )
        super().check_skill(evidence)

    def file_losses(self, evidence: Evidence) -> Iterator[Loss]:
        yield from super().file_losses(evidence)
        if not evidence.entry.dynamic:
            return
        try:
            for page in evidence.skill.directories:
                self.check_reply(page, evidence.handshake, "resources/directory/read", fix=fixes.DIRECTORY)
        except HostRefusal as refusal:
            reason = f"it cannot find the files of a dynamic skill: {refusal.reason}"
            yield self.loss(Extent.FILE, HostRefusal(reason, refusal.fix), evidence.skill.key)

    def uri_key(self, uri: str) -> str:
        return unquote((normalized_url(uri) or uri).partition("#")[0])


def _is_stuck(pages: Sequence[Reply]) -> bool:
    return len(pages) > 1 and member(pages[-1].result, "nextCursor") == pages[-1].params.get("cursor")


def _has_plain_segments(path: str) -> bool:
    segments = map(unquote, path.split("/"))
    return not any(name in ("", ".", "..") or "/" in name or "\0" in name for name in segments)


TYPESCRIPT_SDK = TypeScriptSdk(
    name="typescript-sdk",
    title="TypeScript SDK",
    version="2.6.0",
    source="@modelcontextprotocol/client 2.6.0, ext/skills",
    date="2026-12",
    is_tested=True,
    unconfirmed=(),
    only_on_request=False,
    client_name="typescript-sdk",  # the SDK has no name of its own; each host built on it sets one
    declares_extension=False,
    era=Era.AUTO,
    results={era: _results(era) for era in schema.RESULTS},
    entry_schema=schema.ENTRY,
    yaml_parser=HostParser.TYPESCRIPT_SDK,
    refused_responses=(StrayKind.NULL_ERROR, StrayKind.FURTHER_MEMBER),
    limits=HostLimits(pages=64),
    loads_dynamic_skills=True,
    needs_distinct_names=False,
    needs_one_item_per_read=False,
    invalid_entry_loses=Extent.EVERY_SKILL,
    bad_file_loses=Extent.FILE,
    all_or_nothing=False,
)
