"""What every result of a method owes, and how pages follow each other. Each fault is said once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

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
    faulty = [(reply, problem) for reply in results if (problem := problem_of(reply.result))]
    if faulty:
        reply, problem = faulty[0]
        message = f"{reply.method}: {problem} ({len(faulty):,} of {count(len(results), 'result')})."
        yield rule.finding(message, count=len(faulty), reply=reply)


def _describe(result: Json, key: str) -> str:
    return f"`{key}` is {show_member(result, key)}"


def _type_problem(result: Json) -> str | None:
    return (
        _describe(result, "resultType")
        if isinstance(result, dict) and result.get("resultType") != "complete"
        else None
    )


def _hint_problem(result: Json) -> str | None:
    if not isinstance(result, dict):
        return None
    wrong = ["ttlMs"] * (whole_number(result.get("ttlMs")) is None)
    wrong += ["cacheScope"] * (result.get("cacheScope") not in ("public", "private"))
    return " and ".join(_describe(result, key) for key in wrong) or None


def _results(catalog: Catalog) -> Iterator[Finding]:
    handshake = catalog.capture.handshake
    if handshake is None or not offers_skills(catalog.capture):
        return
    for method, (key, kind) in _PAYLOADS.items():

        def shape_problem(result: Json, key: str = key, kind: type = kind) -> str | None:
            if not isinstance(result, dict):
                return f"the result is {show_value(result)}"
            return None if isinstance(result.get(key), kind) else _describe(result, key)

        yield from _once(RESULT_MALFORMED, catalog.replies[method], shape_problem)

    for method in _ENVELOPED if handshake.era is Era.MODERN else ():
        replies = catalog.replies[method]
        if method == "resources/read":
            replies = [reply for reply in replies if member(reply.result, "resultType") != "input_required"]
        yield from _once(RESULT_TYPE_MISSING, replies, _type_problem)
        rule = DIRECTORY_HINTS_MISSING if method == "resources/directory/read" else CACHE_HINTS_MISSING
        yield from _once(rule, replies, _hint_problem)

    yield from _once(
        GET_HAS_CURSOR,
        catalog.replies["skills/get"],
        lambda result: None if member(result, "nextCursor") is None else _describe(result, "nextCursor"),
    )
    yield from _once(
        SEVERAL_CONTENTS,
        catalog.replies["resources/read"],
        lambda result: (
            f"{found} items came for one URI" if (found := len(items(result, "contents"))) > 1 else None
        ),
    )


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
        *(pages for pages in directories.values() if pages[1:]),
    ):
        scopes = {scope: page for page in pages if (scope := string(page.result, "cacheScope"))}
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
                f"Page {number} failed: {failure}", evidence=failure.evidence, reply=page
            )
    if capture.listing_failure and capture.listing_failure.answered:
        yield CURSOR_BROKEN.finding(capture.listing_failure.message, reply=capture.pages[-1])

    yield from (
        CURSOR_BROKEN.finding(failure.message) for failure in capture.other_list_failures if failure.answered
    )

    def repeat(result: Json) -> str | None:
        times = Counter(uri for entry in items(result, "skills") if (uri := string(entry, "uri")))
        return next((f"{shorten(uri, 200)} is listed {n} times" for uri, n in times.items() if n > 1), None)

    yield from _once(ENTRY_REPEATED, capture.pages, repeat)


def _skill_resources(catalog: Catalog) -> Iterator[Finding]:
    skills = catalog.capture.skills
    reads = [read for skill in skills if (read := skill.reads.get(skill.entry.uri or ""))]
    if other := [
        r for r in reads if r.mime_type and r.mime_type.partition(";")[0].strip().lower() != "text/markdown"
    ]:
        message = (
            f"Served as {show_value(other[0].mime_type)} ({len(other):,} of {count(len(reads), 'skill')})."
        )
        yield SKILL_MIME_TYPE.finding(message, count=len(other), reply=other[0].reply)

    listed = {
        uris.canonical(skill.key): skill.entry.frontmatter for skill in skills if skill.entry.frontmatter
    }
    bare = [
        (page, uri)
        for page in catalog.capture.resource_pages
        for resource in items(page.result, "resources")
        if (fields := listed.get(uris.canonical(uri := string(resource, "uri") or "")))
        and any(resource.get(key) != fields.get(key) for key in ("name", "description"))
    ]
    if bare:
        message = f"They differ from the frontmatter for {count(len(bare), 'skill')}, such as {bare[0][1]}."
        yield RESOURCE_METADATA.finding(message, count=len(bare), reply=bare[0][0])


def _strays(catalog: Catalog) -> Iterator[Finding]:
    # Until it has answered once, the other side may not be an MCP server at all.
    for stray in catalog.capture.strays if catalog.capture.handshake else ():
        if stray.kind is StrayKind.NOT_A_MESSAGE:
            rule, message = (
                STRAY_OUTPUT,
                f"{count(stray.count, 'line')} of output could not be read as JSON-RPC.",
            )
        else:
            rule, message = STRAY_RESPONSE, f"{count(stray.count, 'response')} matched no waiting request."
        yield rule.finding(message, count=stray.count, evidence=stray.sample)


SKILL_CHECKS = ()
SERVER_CHECKS = (_results, _pages, _skill_resources, _strays)
