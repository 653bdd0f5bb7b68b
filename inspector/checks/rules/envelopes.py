"""Checks pagination, read results and JSON-RPC framing. Each problem is reported once for the server."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from inspector.checks.causes.failures.no_skills import explain_no_skills
from inspector.checks.context import Catalog
from inspector.checks.hosts.evidence import is_wrapped
from inspector.checks.rule import BASE_SPEC, SKILLS_SPEC, Rule
from inspector.checks.rules.declaration import offers_skills
from inspector.model import uris
from inspector.model.evidence.capture import RESPONSE_FLAWS, StrayKind
from inspector.model.evidence.replies import METHOD_NOT_FOUND, FailureKind, Reply
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import count, shorten
from inspector.model.values import Json, items, member, show_value, string

_CACHING = f"{BASE_SPEC}/server/utilities/caching"

CACHE_SCOPE_VARIES = Rule(
    "cache-scope-varies",
    Severity.ERROR,
    "Pages of one list have different cache scopes",
    "A shared cache could store part of a private list.",
    "Use the same `cacheScope` on every page.",
    f"{_CACHING}#interaction-with-pagination",
)
LISTING_FAILED = Rule(
    "listing-failed",
    Severity.ERROR,
    "skills/list returned an error",
    "Hosts get no skills from that page on, and some drop the pages before it too.",
    "Accept each cursor that you issue, and look in the server's log for the cause.",
    f"{SKILLS_SPEC}#listing-skills",
)
CURSOR_BROKEN = Rule(
    "cursor-broken",
    Severity.ERROR,
    "Pagination cursor repeats or is invalid",
    "A cursor that repeats, or that is not a string, stops a host from finishing the list.",
    "Leave `nextCursor` out on the last page. An empty string means that there are more pages.",
    f"{BASE_SPEC}/server/utilities/pagination#implementation-guidelines",
)
ENTRY_REPEATED = Rule(
    "entry-repeated",
    Severity.WARNING,
    "Skill is listed more than once",
    "The TypeScript SDK and fast-agent then list no skills, even if the two are on different pages.",
    "List each URI once.",
    f"{SKILLS_SPEC}#listing-skills",
)
CHILD_REPEATED = Rule(
    "directory-child-repeated",
    Severity.WARNING,
    "resources/directory/read lists an item more than once",
    "The Python SDK rejects such a result.",
    "List each item once.",
    f"{SKILLS_SPEC}#reading-directories",
)
MANY_PAGES = Rule(
    "many-pages",
    Severity.WARNING,
    "List has over 64 pages",
    "By default, the TypeScript SDK gives up after 64 pages and the Python SDK after 100."
    " Both then discard the whole list.",
    "Put more items on each page.",
    f"{BASE_SPEC}/server/utilities/pagination#implementation-guidelines",
)
GET_HAS_CURSOR = Rule(
    "get-has-cursor",
    Severity.WARNING,
    "skills/get returned a pagination cursor",
    "An entry is never paginated, so hosts ignore the cursor and miss any further pages.",
    "Send the whole entry, without `nextCursor`.",
    f"{SKILLS_SPEC}#getting-a-skill",
)
SEVERAL_CONTENTS = Rule(
    "several-contents",
    Severity.WARNING,
    "resources/read returned more than one item",
    "Some hosts use the first item, and others reject the result.",
    "Return only the requested file.",
    f"{BASE_SPEC}/server/resources#reading-resources",
)
REPLY_URI_RESPELLED = Rule(
    "reply-uri-respelled",
    Severity.WARNING,
    "resources/read did not return the exact URI that was requested",
    "The Python SDK and fast-agent look for the exact URI that they requested, so the read fails.",
    "Copy the request's URI into the item, without decoding it.",
    f"{BASE_SPEC}/server/resources#reading-resources",
)
BLOB_WRAPPED = Rule(
    "blob-wrapped",
    Severity.WARNING,
    "Base64 blob contains line breaks",
    "Most decoders skip them, but fast-agent rejects the skill.",
    "Encode without line breaks. In Python, use `b64encode` instead of `encodebytes`.",
    f"{BASE_SPEC}/server/resources#binary-content",
)
SKILL_MIME_TYPE = Rule(
    "skill-mime-type",
    Severity.WARNING,
    "SKILL.md is not served as text/markdown",
    "Hosts may use the MIME type to decide how to handle a resource.",
    'Set `mimeType` to "text/markdown", in resources/read and in resources/list.',
    f"{SKILLS_SPEC}#resource-metadata",
)
RESOURCE_METADATA = Rule(
    "resource-metadata",
    Severity.NOTE,
    "Name or description in resources/list does not match the frontmatter",
    "A client without the skills extension sees only these two fields.",
    "Copy `name` and `description` from the frontmatter to the SKILL.md's resource.",
    f"{SKILLS_SPEC}#resource-metadata",
)
STRAY_OUTPUT = Rule(
    "stray-output",
    Severity.ERROR,
    "Server output is not JSON-RPC",
    "Standard output and event streams may carry only JSON-RPC. Some clients disconnect on anything else.",
    "Send logs and banners to standard error.",
    f"{BASE_SPEC}/basic/transports/stdio#receiving-messages",
)
RESPONSE_MALFORMED = Rule(
    "response-malformed",
    Severity.ERROR,
    'Response has a byte order mark, or `"error": null` with a result',
    "JSON and JSON-RPC forbid these, and an official SDK discards such a response.",
    "Write UTF-8 without a byte order mark, and leave `error` out of a response that has a result.",
    f"{BASE_SPEC}/basic#responses",
)
STRAY_RESPONSE = Rule(
    "stray-response",
    Severity.ERROR,
    "Response has a wrong, repeated or missing id",
    "A client cannot match it to a request, and may wait for the right response until it times out.",
    "Answer each request once, with the request's id.",
    f"{BASE_SPEC}/basic#responses",
)

_MOST_PAGES = 64


def _report(
    rule: Rule, replies: Iterable[Reply], problem_of: Callable[[Json], str | None]
) -> Iterator[Finding]:
    """Yield one finding for all the results that have a problem."""
    results = [reply for reply in replies if not reply.failure]
    faulty = [reply for reply in results if problem_of(reply.result)]
    if faulty:
        first = faulty[0]
        share = f"{len(faulty):,} of {count(len(results), 'result')}"
        message = f"{first.method}: {problem_of(first.result)} ({share})."
        yield rule.finding(message, count=len(faulty), reply=first)


def _cursor_problem(result: Json) -> str | None:
    if member(result, "nextCursor") is None:
        return None
    return f"`nextCursor` is {show_value(result['nextCursor'])}"


def _contents_problem(result: Json) -> str | None:
    contents = items(result, "contents")
    if len(contents) > 1:
        return f"{len(contents)} items were returned for one URI"
    return None


def _repeated_child(result: Json) -> str | None:
    times = Counter(string(child, "uri") for child in items(result, "resources"))
    for uri, number in times.items():
        if uri and number > 1:
            return f"{shorten(uri, 200)} is listed {number} times"
    return None


def check_results(catalog: Catalog) -> Iterator[Finding]:
    if not offers_skills(catalog.capture):
        return
    yield from _report(GET_HAS_CURSOR, catalog.replies["skills/get"], _cursor_problem)
    yield from _report(SEVERAL_CONTENTS, catalog.replies["resources/read"], _contents_problem)
    yield from _report(CHILD_REPEATED, catalog.replies["resources/directory/read"], _repeated_child)


def check_reads(catalog: Catalog) -> Iterator[Finding]:
    respelled = []
    wrapped = []
    for skill in catalog.capture.skills:
        for read in skill.reads.values():
            if read.digest is None or catalog.capture.handshake is None:
                continue
            for item in items(read.reply.result, "contents"):
                if member(item, "uri") == read.uri:
                    if read.size and is_wrapped(read, item):
                        wrapped.append(read)
                    break
            else:
                respelled.append(read)
    if respelled:
        read = respelled[0]
        given = member(items(read.reply.result, "contents")[0], "uri")
        message = (
            f"Requested {shorten(read.uri, 200)}, but got {show_value(given, 200)}"
            f" ({count(len(respelled), 'read')})."
        )
        yield REPLY_URI_RESPELLED.finding(message, count=len(respelled), reply=read.reply)
    if wrapped:
        message = f"Found in {count(len(wrapped), 'read')}, such as {shorten(wrapped[0].uri, 200)}."
        yield BLOB_WRAPPED.finding(message, count=len(wrapped), reply=wrapped[0].reply)


def check_repeated_entries(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    if capture.listing_failure and capture.listing_failure.answered:
        return  # a cursor loop repeats its pages
    first_pages: dict[str, int] = {}
    repeats = []
    for number, page in enumerate(capture.pages, 1):
        for entry in items(page.result, "skills"):
            uri = string(entry, "uri")
            if uri in first_pages:
                repeats.append((uri, number))
            elif uri:
                first_pages[uri] = number
    if repeats:
        uri, number = repeats[0]
        where = f"on page {first_pages[uri]} and on page {number}"
        if first_pages[uri] == number:
            where = f"twice on page {number}"
        message = f"{shorten(uri, 200)} is {where} ({count(len(repeats), 'repeat')} in all)."
        yield ENTRY_REPEATED.finding(message, count=len(repeats), reply=capture.pages[number - 1])


def check_pages(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    if capture.draft or not offers_skills(capture):
        return
    directories = defaultdict(list)
    for skill in capture.skills:
        for page in skill.directories:
            directories[skill.key, page.params["uri"]].append(page)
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
            cause = explain_no_skills(capture)
            fix = None
            if page.params.get("cursor") == "":
                fix = CURSOR_BROKEN.fix
            elif number == 1 and cause is None:
                fix = "Answer a request that has no cursor with the first page. Look in the server's log."
            yield LISTING_FAILED.finding(
                f"Page {number} failed: {failure}",
                cause=cause,
                fix=fix,
                evidence=failure.evidence,
                reply=page,
            )
    if capture.listing_failure and capture.listing_failure.answered:
        yield CURSOR_BROKEN.finding(capture.listing_failure.message, reply=capture.pages[-1])
    for failure in capture.other_list_failures:
        if failure.answered:
            yield CURSOR_BROKEN.finding(failure.message)

    longest = max(capture.pages, *directories.values(), (), key=len)
    if len(longest) > _MOST_PAGES and member(longest[-1].result, "nextCursor") is None:
        yield MANY_PAGES.finding(
            f"{longest[0].method} took {len(longest):,} pages.", reply=longest[_MOST_PAGES]
        )


def check_mime_types(catalog: Catalog) -> Iterator[Finding]:
    skills = catalog.capture.skills
    found = (skill.reads.get(skill.entry.uri or "") for skill in skills)
    reads = [read for read in found if read]
    others = [read for read in reads if read.mime_type and not _is_markdown(read.mime_type)]
    if others:
        share = f"{len(others):,} of {count(len(reads), 'skill')}"
        message = f"Served as {show_value(others[0].mime_type)} ({share})."
        yield SKILL_MIME_TYPE.finding(message, count=len(others), reply=others[0].reply)
        return
    # Clients that browse resources use the type in resources/list, before any read.
    listed = {}
    for page, uri, resource in catalog.resources:
        mime_type = string(resource, "mimeType")
        if mime_type and not _is_markdown(mime_type) and uris.canonical(uri) in catalog.by_uri:
            listed[uris.canonical(uri)] = (page, mime_type)
    if listed:
        page, mime_type = next(iter(listed.values()))
        share = f"{len(listed):,} of {count(len(skills), 'skill')}"
        message = f"Listed as {show_value(mime_type)} in resources/list ({share})."
        yield SKILL_MIME_TYPE.finding(message, count=len(listed), reply=page)


def _is_markdown(mime_type: str) -> bool:
    return mime_type.partition(";")[0].strip().lower() == "text/markdown"


def check_resource_metadata(catalog: Catalog) -> Iterator[Finding]:
    skills = catalog.capture.skills
    listed = {
        uris.canonical(skill.key): skill.entry.frontmatter for skill in skills if skill.entry.frontmatter
    }
    differing = []
    for page, uri, resource in catalog.resources:
        fields = listed.get(uris.canonical(uri))
        if fields and any(resource.get(key) != fields.get(key) for key in ("name", "description")):
            differing.append((page, uri))
    if differing:
        page, uri = differing[0]
        message = f"They do not match the frontmatter for {count(len(differing), 'skill')}, such as {uri}."
        yield RESOURCE_METADATA.finding(message, count=len(differing), reply=page)


def check_stray_output(catalog: Catalog) -> Iterator[Finding]:
    # Without a handshake, the program or URL may not be an MCP server at all.
    if catalog.capture.handshake is None:
        return
    for stray in catalog.capture.strays:
        if stray.kind is StrayKind.NOT_A_MESSAGE:
            rule = STRAY_OUTPUT
            message = f"{count(stray.count, 'line')} of output could not be read as JSON-RPC."
        elif stray.kind is StrayKind.UNKNOWN_ID:
            rule = STRAY_RESPONSE
            message = f"{count(stray.count, 'response')} matched no waiting request."
        elif stray.kind is StrayKind.FURTHER_MEMBER:
            continue  # no spec forbids it, so only the host checks report it
        else:
            rule = RESPONSE_MALFORMED
            message = f"{count(stray.count, 'response')} had {RESPONSE_FLAWS[stray.kind]}."
        yield rule.finding(message, count=stray.count, evidence=stray.sample)
