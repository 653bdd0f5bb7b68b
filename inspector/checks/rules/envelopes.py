"""What every result of a method owes, and how pages follow each other. Each fault is said once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from inspector.checks.causes.no_skills import explain_no_skills
from inspector.checks.context import Catalog
from inspector.checks.rule import BASE_SPEC, SKILLS_SPEC, Rule
from inspector.checks.rules.declaration import offers_skills
from inspector.model import uris
from inspector.model.capture import StrayKind
from inspector.model.findings import Finding, Severity
from inspector.model.replies import METHOD_NOT_FOUND, FailureKind, Reply
from inspector.model.target import Era
from inspector.model.text import count, shorten
from inspector.model.values import Json, items, member, show_member, show_value, string, whole_number

_CACHING = f"{BASE_SPEC}/server/utilities/caching"
_HINTS_FIX = 'Add `ttlMs`, an integer from 0 up, and `cacheScope`, "public" or "private".'

RESULT_MALFORMED = Rule(
    "result-malformed",
    Severity.ERROR,
    "A result does not have the shape of its method",
    "Clients validate results and throw away one that does not fit.",
    "Answer with an object that holds the method's array or entry.",
    f"{SKILLS_SPEC}#listing-skills",
)
RESULT_TYPE_MISSING = Rule(
    "result-type-missing",
    Severity.ERROR,
    "A result lacks its resultType",
    'On 2026-07-28 every result must say that it is "complete".',
    'Add `resultType: "complete"`.',
    f"{BASE_SPEC}/basic#resulttype",
)
CACHE_HINTS_MISSING = Rule(
    "cache-hints-missing",
    Severity.ERROR,
    "A result lacks a valid ttlMs or cacheScope",
    "On 2026-07-28 both are required, and the official clients refuse a result without them.",
    _HINTS_FIX,
    f"{_CACHING}#cacheable-results",
)
DIRECTORY_HINTS_MISSING = Rule(
    "directory-hints-missing",
    Severity.WARNING,
    "A directory read lacks a valid ttlMs or cacheScope",
    "The extension's prose does not ask for them, but its beta schema and the official Inspector do.",
    _HINTS_FIX,
    f"{SKILLS_SPEC}#reading-directories",
)
CACHE_SCOPE_VARIES = Rule(
    "cache-scope-varies",
    Severity.ERROR,
    "The pages of one list have different cache scopes",
    "A shared cache could keep a part of a private list.",
    "Give every page the same cacheScope.",
    f"{_CACHING}#interaction-with-pagination",
)
LISTING_FAILED = Rule(
    "listing-failed",
    Severity.ERROR,
    "A page of skills/list is an error",
    "Hosts get no skills from that page on, and some drop the pages before it too.",
    "Accept each cursor that you issue, and look in the server's log for the cause.",
    f"{SKILLS_SPEC}#listing-skills",
)
CURSOR_BROKEN = Rule(
    "cursor-broken",
    Severity.ERROR,
    "The cursors never reach an end",
    "A cursor that repeats, or that is not a string, keeps a host from finishing the list.",
    "Leave `nextCursor` out on the last page. An empty string means that there is more.",
    f"{BASE_SPEC}/server/utilities/pagination#implementation-guidelines",
)
ENTRY_REPEATED = Rule(
    "entry-repeated",
    Severity.WARNING,
    "One page lists a skill twice",
    "The official Python client refuses such a page. Across pages, a repeat is normal.",
    "List each URI once.",
    f"{SKILLS_SPEC}#listing-skills",
)
GET_HAS_CURSOR = Rule(
    "get-has-cursor",
    Severity.WARNING,
    "A result of skills/get has a cursor",
    "An entry is never split, so hosts ignore the cursor and miss whatever it leads to.",
    "Send the whole entry, without `nextCursor`.",
    f"{SKILLS_SPEC}#getting-a-skill",
)
SEVERAL_CONTENTS = Rule(
    "several-contents",
    Severity.WARNING,
    "A read returns several items",
    "Some hosts take the first item, and some refuse the result.",
    "Return only the file that was asked for.",
    f"{BASE_SPEC}/server/resources#reading-resources",
)
SKILL_MIME_TYPE = Rule(
    "skill-mime-type",
    Severity.WARNING,
    "A SKILL.md is not served as text/markdown",
    "Hosts may pick how to handle a resource by its type.",
    'Set `mimeType` to "text/markdown".',
    f"{SKILLS_SPEC}#resource-metadata",
)
RESOURCE_METADATA = Rule(
    "resource-metadata",
    Severity.NOTE,
    "resources/list does not give a skill's name and description",
    "A client without the extension has only these to go by.",
    "Copy `name` and `description` from the frontmatter to the SKILL.md's resource.",
    f"{SKILLS_SPEC}#resource-metadata",
)
STRAY_OUTPUT = Rule(
    "stray-output",
    Severity.ERROR,
    "The server sends text that is not a message",
    "Standard output, like an event stream, carries only JSON-RPC. Some clients disconnect on anything else.",
    "Send logs and banners to standard error.",
    f"{BASE_SPEC}/basic/transports/stdio#receiving-messages",
)
STRAY_RESPONSE = Rule(
    "stray-response",
    Severity.ERROR,
    "A response has a wrong, repeated or missing id",
    "A client cannot tell which request it answers, and may wait for the right one until it times out.",
    "Answer each request once, with the id that it came with.",
    f"{BASE_SPEC}/basic#responses",
)

_PAYLOADS: dict[str, tuple[str, type]] = {
    "skills/list": ("skills", list),
    "skills/get": ("skill", dict),
    "resources/list": ("resources", list),
    "resources/directory/read": ("resources", list),
}
_ENVELOPED = ("server/discover", "resources/read", *_PAYLOADS)


def _once(
    rule: Rule, replies: Iterable[Reply], problem_of: Callable[[Json], str | None]
) -> Iterator[Finding]:
    results = [reply for reply in replies if not reply.failure]
    faulty = [reply for reply in results if problem_of(reply.result)]
    if faulty:
        first = faulty[0]
        share = f"{len(faulty):,} of {count(len(results), 'result')}"
        message = f"{first.method}: {problem_of(first.result)} ({share})."
        yield rule.finding(message, count=len(faulty), reply=first)


def _describe(result: Json, key: str) -> str:
    return f"`{key}` is {show_member(result, key)}"


def _shape_problem(key: str, kind: type, result: Json) -> str | None:
    if not isinstance(result, dict):
        return f"the result is {show_value(result)}"
    if not isinstance(result.get(key), kind):
        return _describe(result, key)
    return None


def _type_problem(result: Json) -> str | None:
    if isinstance(result, dict) and result.get("resultType") != "complete":
        return _describe(result, "resultType")
    return None


def _hint_problem(result: Json) -> str | None:
    if not isinstance(result, dict):
        return None
    problems = []
    if whole_number(result.get("ttlMs")) is None:
        problems.append(_describe(result, "ttlMs"))
    if result.get("cacheScope") not in ("public", "private"):
        problems.append(_describe(result, "cacheScope"))
    return " and ".join(problems) or None


def _cursor_problem(result: Json) -> str | None:
    if member(result, "nextCursor") is None:
        return None
    return _describe(result, "nextCursor")


def _contents_problem(result: Json) -> str | None:
    contents = items(result, "contents")
    if len(contents) > 1:
        return f"{len(contents)} items came for one URI"
    return None


def _repeat_problem(result: Json) -> str | None:
    times = Counter(string(entry, "uri") for entry in items(result, "skills"))
    for uri, number in times.items():
        if uri and number > 1:
            return f"{shorten(uri, 200)} is listed {number} times"
    return None


def _results(catalog: Catalog) -> Iterator[Finding]:
    handshake = catalog.capture.handshake
    if handshake is None or not offers_skills(catalog.capture):
        return
    for method, (key, kind) in _PAYLOADS.items():
        yield from _once(RESULT_MALFORMED, catalog.replies[method], partial(_shape_problem, key, kind))
    if handshake.era is Era.MODERN:
        for method in _ENVELOPED:
            yield from _envelopes_of(method, catalog.replies[method])
    yield from _once(GET_HAS_CURSOR, catalog.replies["skills/get"], _cursor_problem)
    yield from _once(SEVERAL_CONTENTS, catalog.replies["resources/read"], _contents_problem)


def _envelopes_of(method: str, replies: list[Reply]) -> Iterator[Finding]:
    if method == "resources/read":
        replies = [reply for reply in replies if member(reply.result, "resultType") != "input_required"]
    yield from _once(RESULT_TYPE_MISSING, replies, _type_problem)
    if method == "resources/directory/read":
        yield from _once(DIRECTORY_HINTS_MISSING, replies, _hint_problem)
    else:
        yield from _once(CACHE_HINTS_MISSING, replies, _hint_problem)


def _pages(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    if capture.draft or not offers_skills(capture):
        return
    directories = defaultdict(list)
    for page in catalog.replies["resources/directory/read"]:
        directories[page.params["uri"]].append(page)
    for pages in (
        capture.pages,
        capture.resource_pages,
        *(pages for pages in directories.values() if len(pages) > 1),
    ):
        scopes = {string(page.result, "cacheScope"): page for page in pages}
        if {"public", "private"} <= scopes.keys():
            message = f'Some pages of {pages[0].method} are "public" and others "private".'
            yield CACHE_SCOPE_VARIES.finding(message, reply=scopes["public"])
            break
    for number, page in enumerate(capture.pages, 1):
        failure = page.failure
        if (
            failure
            and failure.kind in (FailureKind.ERROR, FailureKind.MALFORMED)
            and failure.code != METHOD_NOT_FOUND
        ):
            yield LISTING_FAILED.finding(
                f"Page {number} failed: {failure}",
                cause=explain_no_skills(capture),
                evidence=failure.evidence,
                reply=page,
            )
    if capture.listing_failure and capture.listing_failure.answered:
        yield CURSOR_BROKEN.finding(capture.listing_failure.message, reply=capture.pages[-1])

    yield from (
        CURSOR_BROKEN.finding(failure.message) for failure in capture.other_list_failures if failure.answered
    )

    yield from _once(ENTRY_REPEATED, capture.pages, _repeat_problem)


def _mime_types(catalog: Catalog) -> Iterator[Finding]:
    skills = catalog.capture.skills
    found = (skill.reads.get(skill.entry.uri or "") for skill in skills)
    reads = [read for read in found if read]
    others = [read for read in reads if read.mime_type and not _is_markdown(read.mime_type)]
    if others:
        share = f"{len(others):,} of {count(len(reads), 'skill')}"
        message = f"Served as {show_value(others[0].mime_type)} ({share})."
        yield SKILL_MIME_TYPE.finding(message, count=len(others), reply=others[0].reply)


def _is_markdown(mime_type: str) -> bool:
    return mime_type.partition(";")[0].strip().lower() == "text/markdown"


def _resource_metadata(catalog: Catalog) -> Iterator[Finding]:
    skills = catalog.capture.skills
    listed = {
        uris.canonical(skill.key): skill.entry.frontmatter for skill in skills if skill.entry.frontmatter
    }
    bare = []
    for page in catalog.capture.resource_pages:
        for resource in items(page.result, "resources"):
            uri = string(resource, "uri") or ""
            fields = listed.get(uris.canonical(uri))
            if fields and any(resource.get(key) != fields.get(key) for key in ("name", "description")):
                bare.append((page, uri))
    if bare:
        page, uri = bare[0]
        message = f"They differ from the frontmatter for {count(len(bare), 'skill')}, such as {uri}."
        yield RESOURCE_METADATA.finding(message, count=len(bare), reply=page)


def _strays(catalog: Catalog) -> Iterator[Finding]:
    # Until it has answered once, the other side may not be an MCP server at all.
    if catalog.capture.handshake is None:
        return
    for stray in catalog.capture.strays:
        if stray.kind is StrayKind.NOT_A_MESSAGE:
            rule = STRAY_OUTPUT
            message = f"{count(stray.count, 'line')} of output could not be read as JSON-RPC."
        else:
            rule = STRAY_RESPONSE
            message = f"{count(stray.count, 'response')} matched no waiting request."
        yield rule.finding(message, count=stray.count, evidence=stray.sample)


SKILL_CHECKS = ()
SERVER_CHECKS = (_results, _pages, _mime_types, _resource_metadata, _strays)
