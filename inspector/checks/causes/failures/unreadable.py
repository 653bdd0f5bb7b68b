"""Why a listed file cannot be read."""

from collections.abc import Iterator
from functools import cached_property

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause, first_cause
from inspector.checks.causes.drift.stale_listing import SHARED_URI, STALE_LISTING
from inspector.checks.causes.failed_request import FailedRequest
from inspector.checks.causes.failures import shared_traits
from inspector.checks.causes.failures.explain import explain_failure
from inspector.checks.causes.failures.process import CANNOT_DECODE
from inspector.checks.causes.failures.proxy import HEADER_MISSING
from inspector.checks.causes.failures.shared_traits import FIX_BINARY, FIX_NESTED, FIX_SIZE
from inspector.checks.causes.read_stats import ReadStats, RequestedFile
from inspector.checks.context import SkillContext
from inspector.model import uris
from inspector.model.evidence.replies import HEADER_MISMATCH, Read, ReadProblem
from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause
from inspector.model.text import count, shorten
from inspector.model.values import items, member, string

_INTERNAL_ERROR = -32603


@frozen
class Unreadable:
    """A file that could not be read, with its skill and the other reads of the run."""

    file: RequestedFile
    context: SkillContext
    stats: ReadStats

    @cached_property
    def request(self) -> FailedRequest | None:
        failure = self.file.read.reply.failure
        if failure is None:
            return None
        return FailedRequest(failure, self.context.capture, self.file.names)

    def match_error(self, pattern: str) -> Iterator[CauseEvidence]:
        if self.request:
            yield from self.request.match_error(pattern)

    @property
    def respelling(self) -> Read | None:
        """A successful read of this file with its URI spelled differently, such as percent-encoded."""
        return self.file.skill.respellings.get(self.file.uri)

    @property
    def respelling_is_the_file(self) -> bool:
        """Whether `respelling` has the listed digest, so it is not a catch-all page or another file."""
        row = self.context.entry.row_for(self.file.uri)
        return bool(self.respelling and row and row.digest == self.respelling.digest)


CAUSES = CauseTable(FailureCause[Unreadable])
FALLBACK_CAUSES = CauseTable(FailureCause[Unreadable])


def explain_unreadable(context: SkillContext, uri: str) -> Cause | None:
    """Explain a failed read by its response and follow-up requests, then by what failing files share."""
    if context.skill.artefact:
        return None  # these causes are about MCP
    file = RequestedFile(context.skill, uri, context.skill.reads[uri])
    case = Unreadable(file, context, context.catalog.once(ReadStats))
    failure = file.read.reply.failure
    request_cause = failure and explain_failure(failure, context.capture, file.names)
    # An undecoded Mcp-Name header or a size limit looks like a general proxy error, so test for them first.
    if request_cause and not any(_name_not_decoded(case)) and not any(_size_limit(case)):
        return request_cause
    if not uris.relative_path(context.entry.root or "", uri) and context.entry.root:
        return first_cause(CAUSES, case)  # the URI itself is wrong, whatever the failing files share
    return (
        first_cause(CAUSES, case)
        or context.catalog.once(shared_traits.causes_by_uri).get(uri)
        or first_cause(FALLBACK_CAUSES, case)
    )


@CAUSES.define(
    "name-header-not-decoded",
    "A base64 Mcp-Name header is not decoded correctly before it is compared with the URI",
    "Decode `=?base64?…?=` in Mcp-Name as UTF-8, in the server or in the gateway that checks it. Or"
    " list percent-encoded URIs, which need no base64.",
)
def _name_not_decoded(case: Unreadable) -> Iterator[CauseEvidence]:
    request = case.request
    if request is None or request.failure.code != HEADER_MISMATCH or request.is_over_stdio:
        return
    if case.file.uri.isascii() or request.quote(HEADER_MISSING) or not case.stats.serves_only_ascii:
        return
    if case.stats.served_on_retry[case.file.symptom]:
        return
    proof = f"Only non-ASCII URIs fail with {HEADER_MISMATCH}, and only they are sent as `=?base64?…?=`."
    if case.respelling_is_the_file:
        proof += " The same file is served when its URI is percent-encoded."
    yield CauseEvidence(proof, proven=case.respelling_is_the_file)


@CAUSES.define(
    "intermittent",
    "The same read sometimes fails and sometimes succeeds",
    "Behind a load balancer, check that every instance has the same skills. With one instance, look for"
    " loading that is not finished, or a race between requests: send one at a time (--concurrency 1).",
)
def _intermittent(case: Unreadable) -> Iterator[CauseEvidence]:
    if case.file.was_served_on_retry:
        yield CauseEvidence("The same request was sent again, and succeeded.", proven=True)
    elif others := case.stats.served_on_retry[case.file.symptom]:
        yield CauseEvidence(
            f"A second read succeeded for {count(others, 'other file')} that failed in the same way."
        )


@CAUSES.define(
    "template-stops-at-slash",
    "A file in a subfolder is found only with its slashes escaped, as if a URI template matches one segment",
    FIX_NESTED + " When you build a URI, escape each segment, not the whole path.",
)
def _template_stops_at_slash(case: Unreadable) -> Iterator[CauseEvidence]:
    other = case.respelling
    if other and case.respelling_is_the_file and other.uri.count("/") < case.file.uri.count("/"):
        yield CauseEvidence(
            f"With its slashes escaped, as {other.uri}, the listed bytes are served.", proven=True
        )


@CAUSES.define(
    "uri-spelling",
    "The server accepts only another spelling of the URI",
    "Accept each URI exactly as you list it: encode and decode paths in one place.",
)
def _uri_spelling(case: Unreadable) -> Iterator[CauseEvidence]:
    other = case.respelling
    if other and case.respelling_is_the_file:
        yield CauseEvidence(f"A read of {other.uri} returned the listed bytes.", proven=True)
    elif other:
        yield CauseEvidence(f"A read of {other.uri} succeeded, though no listed digest confirms its bytes.")


@CAUSES.define(SHARED_URI.name, SHARED_URI.summary, SHARED_URI.fix)
def _shared_uri(case: Unreadable) -> Iterator[CauseEvidence]:
    if case.context.is_shadowed and any(_stale_listing(case)):
        yield CauseEvidence(SHARED_URI.proof, proven=True)


@CAUSES.define(STALE_LISTING.name, STALE_LISTING.summary, STALE_LISTING.fix)
def _stale_listing(case: Unreadable) -> Iterator[CauseEvidence]:
    context = case.context
    if context.entry.rows and context.fresh and context.fresh.rows and not context.fresh_row(case.file.uri):
        yield CauseEvidence(STALE_LISTING.proof, proven=True)


@CAUSES.define(
    "reply-renamed",
    "The file is served under a different URI than the one requested",
    "Return the item with exactly the requested URI. A gateway that rewrites URIs must restore it here.",
)
def _reply_renamed(case: Unreadable) -> Iterator[CauseEvidence]:
    if case.file.read.problem is ReadProblem.OTHER_URI:
        for item in items(case.file.read.reply.result, "contents"):
            uri = string(item, "uri") or ""
            if uris.canonical(uri).lower().endswith(f"/{case.file.path}".lower()):
                yield CauseEvidence(f"The returned item has the URI {shorten(uri, 200)}.")


@CAUSES.define(
    "uris-rewritten",
    "The resource URIs differ from those in the manifests, as when a gateway adds a prefix",
    "Turn off the gateway's prefix for these URIs, or make it rewrite skills/list and skills/get too."
    " Without a gateway, build both URIs with one function.",
)
def _uris_rewritten(case: Unreadable) -> Iterator[CauseEvidence]:
    skill = case.file.skill
    uri = skill.entry.uri or ""
    other = case.stats.unlisted_skill_files.get(skill.entry.name or "")
    is_resource = uris.canonical(uri) in case.stats.resources
    if other and not is_resource and skill.key not in case.stats.working_skills:
        yield CauseEvidence(
            f"resources/list has {shorten(other, 200)}, but the entry has {shorten(uri, 200)}."
        )


@CAUSES.define(
    "gateway-cannot-route",
    "A gateway in front of several servers cannot tell which of them has this URI",
    "Connect to the skills server directly, or through a gateway route that has only that server."
    " If two servers list the URI, give each its own prefix.",
)
def _gateway_cannot_route(case: Unreadable) -> Iterator[CauseEvidence]:
    pattern = r"multiplex|ambiguous|multiple (mcp )?(servers|backends)|(no|unknown) (backend|upstream)"
    return case.match_error(pattern)


@CAUSES.define(
    "read-as-text",
    "The server reads the file as text, and cannot decode it",
    FIX_BINARY + " If the file is UTF-8, specify that encoding when you read it.",
)
def _read_as_text(case: Unreadable) -> Iterator[CauseEvidence]:
    return case.match_error(CANNOT_DECODE)


@CAUSES.define("size-limit", "The file exceeds a limit of the server or of a proxy", FIX_SIZE)
def _size_limit(case: Unreadable) -> Iterator[CauseEvidence]:
    pattern = r"too (large|big)|(size|length|payload)\b.{0,40}(exceed|limit)|exceed.{0,40}(size|bytes)"
    yield from case.match_error(pattern)
    stats = case.stats
    status = case.request and case.request.status
    smallest = stats.smallest_failing.get(case.file.symptom)
    if status in (413, 502, 504) and stats.working and smallest and shared_traits.is_large(smallest, stats):
        yield CauseEvidence(
            f"Files up to {stats.largest_working:,} bytes are served; larger ones get HTTP {status}."
        )


@CAUSES.define("folder-listed", "The manifest lists a folder as if it were a file", "List only files.")
def _folder_listed(case: Unreadable) -> Iterator[CauseEvidence]:
    yield from case.match_error(r"EISDIR|is ?a ?directory")
    if uris.canonical(case.file.uri).rstrip("/") in case.stats.folders:
        yield CauseEvidence("The manifest has other files below it.")


@CAUSES.define(
    "no-permission",
    "The server process has no permission to open the file",
    "Make the file and its folders readable by the server's user; in an image, use `COPY --chown`.",
)
def _no_permission(case: Unreadable) -> Iterator[CauseEvidence]:
    return case.match_error(r"EACCES|EPERM\b|Errno 13|PermissionError|os error 13")


@CAUSES.define(
    "path-guard",
    "The server's path traversal check rejects a file that it listed",
    "If the file or the skills folder is a symbolic link, resolve both before you compare them, or put"
    " the file itself there. Apply the same check when you build the manifest.",
)
def _path_guard(case: Unreadable) -> Iterator[CauseEvidence]:
    pattern = r"traversal|escapes|outside (of )?(the )?(skill|root|base|allowed)|sym(bolic )?link"
    return case.match_error(pattern)


@CAUSES.define(
    "case-on-disk",
    "The name in the manifest and the name on disk differ in letter case",
    "Spell it as it is on disk, and do not change the case of a URI: Linux is case-sensitive.",
)
def _case_on_disk(case: Unreadable) -> Iterator[CauseEvidence]:
    context = case.context
    served = {path for uri, path in context.paths.items() if context.entry.row_for(uri) is None}
    for place, paths in (("the source folder", context.on_disk), ("the server", served)):
        for path in () if case.file.path in paths else paths:
            if path.lower() == case.file.path.lower():
                yield CauseEvidence(f"The manifest has {case.file.path}, and {place} has {path}.")


@FALLBACK_CAUSES.define(
    "gone-from-source",
    "The manifest still lists a file that was deleted or renamed",
    "Rebuild the manifest, and restart or redeploy the server.",
)
def _gone_from_source(case: Unreadable) -> Iterator[CauseEvidence]:
    if case.context.on_disk and case.file.path not in case.context.on_disk:
        yield CauseEvidence("The source folder has the skill, but not this file.")


@FALLBACK_CAUSES.define(
    "file-missing",
    "The manifest lists a file that the running server does not have",
    "If it was deleted, rebuild the manifest. If not, check that the package or image includes it, and"
    " that its path does not depend on the working directory.",
)
def _file_missing(case: Unreadable) -> Iterator[CauseEvidence]:
    if proof := case.stats.why_missing(case.file):
        if case.file.path in case.context.on_disk:
            proof += " The source folder has it."
        yield CauseEvidence(proof)


@FALLBACK_CAUSES.define(
    "error-hidden",
    "The handler, or a gateway, turns a failed read into an empty result",
    "Return the error, and see what it says. If there is a gateway, read the file without it.",
)
def _error_hidden(case: Unreadable) -> Iterator[CauseEvidence]:
    if member(case.file.read.reply.result, "contents") == []:
        yield CauseEvidence(
            "The read succeeds with `contents: []`, as if an error had been caught and ignored."
        )


@FALLBACK_CAUSES.define(
    "reads-not-routed",
    "The skills are listed, but resources/read does not know their URIs",
    "Register the files with the resources/read handler too, and look up the URI as a string, not as a URL"
    " object. If you already do, a gateway may be unable to route these URIs: connect without it.",
)
def _reads_not_routed(case: Unreadable) -> Iterator[CauseEvidence]:
    request = case.request
    failing = case.stats.failing.get(case.file.symptom, ())
    if request is None or not request.failure.answered or case.stats.working or len(failing) < 2:
        return
    is_crash = request.failure.code == _INTERNAL_ERROR or (request.status or 0) >= 500
    if not is_crash or request.quote(r"not found|unknown|no (such )?(resource|handler)"):
        yield CauseEvidence(
            f"The listing works, but all {len(failing):,} reads are refused.{request.proxy_note}"
        )
