"""The table for "why is this listed file unreadable?"."""

from collections.abc import Callable
from dataclasses import dataclass

from inspector.checks.causes.diagnosis import Sign, Suspect, first_cause
from inspector.checks.causes.drift.stale_listing import SHARED_URI, STALE_LISTING
from inspector.checks.causes.failed_request import FailedRequest
from inspector.checks.causes.failures.explain import explain_failure
from inspector.checks.causes.failures.process import CANNOT_DECODE
from inspector.checks.causes.failures.proxy import ABSENT
from inspector.checks.causes.failures.shared_traits import (
    FIX_BINARY,
    FIX_NESTED,
    FIX_SIZE,
    is_large,
    shared_trait,
)
from inspector.checks.causes.read_stats import ReadStats, RequestedFile, survey_of, was_served_later
from inspector.checks.context import SkillContext
from inspector.model import uris
from inspector.model.evidence.replies import HEADER_MISMATCH, Read, ReadProblem
from inspector.model.results.findings import Cause
from inspector.model.text import count, shorten
from inspector.model.values import items, member, string

_INTERNAL_ERROR = -32603


@dataclass(frozen=True)
class Unreadable:
    file: RequestedFile
    context: SkillContext
    survey: ReadStats

    @property
    def refusal(self) -> FailedRequest | None:
        failure = self.file.read.reply.failure
        if failure is None:
            return None
        return FailedRequest(failure, self.context.capture, self.file.names)

    def says(self, pattern: str) -> str | None:
        if self.refusal is None:
            return None
        return self.refusal.says(pattern)

    @property
    def respelling(self) -> Read | None:
        return self.file.skill.respellings.get(self.file.uri)

    @property
    def respelling_is_the_file(self) -> bool:
        """As against a page that the server gives for any URI, or another file."""
        row = self.context.entry.row_for(self.file.uri)
        return bool(self.respelling and row and row.digest == self.respelling.digest)


def explain_unreadable(context: SkillContext, uri: str) -> Cause | None:
    """The response and the further requests say most. Then comes what the failing files have in common."""
    file = RequestedFile(context.skill, uri, context.skill.reads[uri])
    case = Unreadable(file, context, survey_of(context.catalog))
    failure = file.read.reply.failure
    on_the_way = None
    if failure:
        on_the_way = explain_failure(failure, context.capture, file.names)
    if on_the_way and not _has_cause_of_its_own(case):
        return on_the_way
    return (
        first_cause(OF_ONE_FILE, case) or shared_trait(uri, case.survey) or first_cause(OF_LAST_RESORT, case)
    )


def _has_cause_of_its_own(case: Unreadable) -> bool:
    """One that a proxy would report in the same way as a fault of its own."""
    return bool(_name_not_decoded(case) or _size_limit(case))


def _name_not_decoded(case: Unreadable) -> Sign | None:
    refusal = case.refusal
    if refusal is None or refusal.failure.code != HEADER_MISMATCH or refusal.is_over_stdio:
        return None
    if case.file.uri.isascii() or case.says(ABSENT) or not case.survey.serves_only_ascii:
        return None
    if case.survey.recovered[case.file.symptom]:
        return None
    proof = f"Only URIs that are not ASCII give {HEADER_MISMATCH}, and only they are sent as `=?base64?…?=`."
    if case.respelling_is_the_file:
        return Sign(f"{proof} The same file is served when its URI is percent-encoded.", proven=True)
    return Sign(proof)


def _intermittent(case: Unreadable) -> Sign | None:
    if was_served_later(case.file):
        return Sign("The same request was sent again, and succeeded.", proven=True)
    others = case.survey.recovered[case.file.symptom]
    if others:
        return Sign(f"A second read succeeded for {count(others, 'other file')} that failed alike.")
    return None


def _template_stops_at_slash(case: Unreadable) -> Sign | None:
    other = case.respelling
    if other and case.respelling_is_the_file and other.uri.count("/") < case.file.uri.count("/"):
        return Sign(f"With its slashes escaped, as {other.uri}, the listed bytes are served.", proven=True)
    return None


def _other_spelling(case: Unreadable) -> Sign | None:
    other = case.respelling
    if other is None:
        return None
    if case.respelling_is_the_file:
        return Sign(f"A read of {other.uri} gave the listed bytes.", proven=True)
    return Sign(f"A read of {other.uri} succeeded, though no listed digest confirms its bytes.")


def _shared_uri(case: Unreadable) -> Sign | None:
    if case.context.is_shadowed and _stale_listing(case):
        return Sign(SHARED_URI.proof, proven=True)
    return None


def _stale_listing(case: Unreadable) -> Sign | None:
    context = case.context
    if context.entry.rows and context.fresh and context.fresh.rows and not context.fresh_row(case.file.uri):
        return Sign(STALE_LISTING.proof, proven=True)
    return None


def _reply_renamed(case: Unreadable) -> Sign | None:
    read = case.file.read
    if read.problem is not ReadProblem.OTHER_URI:
        return None
    for item in items(read.reply.result, "contents"):
        uri = string(item, "uri") or ""
        if uris.canonical(uri).lower().endswith(f"/{case.file.path}".lower()):
            return Sign(f"The item that came back is named {shorten(uri, 200)}.")
    return None


def _uris_rewritten(case: Unreadable) -> Sign | None:
    skill = case.file.skill
    uri = skill.entry.uri or ""
    other = case.survey.other_names.get(skill.entry.name or "")
    if not other or skill.key in case.survey.working_skills or uris.canonical(uri) in case.survey.resources:
        return None
    return Sign(f"resources/list has {shorten(other, 200)}, where the entry has {shorten(uri, 200)}.")


def _error_says(pattern: str) -> Callable[[Unreadable], Sign | None]:
    def test(case: Unreadable) -> Sign | None:
        words = case.says(pattern)
        if words:
            return Sign(f"The server says {words}.")
        return None

    return test


def _size_limit(case: Unreadable) -> Sign | None:
    words = case.says(
        r"too (large|big)|(size|length|payload)\b.{0,40}(exceed|limit)|exceed.{0,40}(size|bytes)"
    )
    if words:
        return Sign(f"The server says {words}.")
    refusal = case.refusal
    smallest = case.survey.smallest_failing.get(case.file.symptom)
    if not (refusal and smallest and case.survey.working):
        return None
    if refusal.status in (413, 502, 504) and is_large(smallest, case.survey):
        largest = case.survey.largest_working
        return Sign(f"Files up to {largest:,} bytes are served, and larger ones give HTTP {refusal.status}.")
    return None


def _folder_listed(case: Unreadable) -> Sign | None:
    words = case.says(r"EISDIR|is ?a ?directory")
    if words:
        return Sign(f"The server says {words}.")
    if uris.canonical(case.file.uri).rstrip("/") in case.survey.folders:
        return Sign("The manifest has other files below it.")
    return None


def _other_case_on_disk(case: Unreadable) -> Sign | None:
    on_disk = case.context.on_disk
    if not on_disk or case.file.path in on_disk:
        return None
    for path in on_disk:
        if path.lower() == case.file.path.lower():
            return Sign(f"The manifest has {case.file.path}, and the source folder has {path}.")
    return None


def _gone_from_source(case: Unreadable) -> Sign | None:
    on_disk = case.context.on_disk
    if on_disk and case.file.path not in on_disk:
        return Sign("The source folder has the skill, but not this file.")
    return None


def _file_missing(case: Unreadable) -> Sign | None:
    proof = case.survey.why_missing(case.file)
    if proof and case.file.path in case.context.on_disk:
        proof += " The source folder has it."
    if proof:
        return Sign(proof)
    return None


def _reads_not_routed(case: Unreadable) -> Sign | None:
    refusal = case.refusal
    failing = case.survey.failing.get(case.file.symptom, ())
    if refusal is None or not refusal.failure.answered or case.survey.working or len(failing) < 2:
        return None
    is_crash = refusal.failure.code == _INTERNAL_ERROR or (refusal.status or 0) >= 500
    if is_crash and not case.says(r"not found|unknown|no (such )?(resource|handler)"):
        return None
    return Sign(f"The listing works, and each of {len(failing):,} reads is refused.{refusal.about_proxy}")


def _error_hidden(case: Unreadable) -> Sign | None:
    if member(case.file.read.reply.result, "contents") == []:
        return Sign("The read succeeds with `contents: []`, as if a failure had been caught and dropped.")
    return None


OF_ONE_FILE: tuple[Suspect[Unreadable], ...] = (
    Suspect(
        "name-header-not-decoded",
        "An Mcp-Name header in base64 is not rightly decoded before it is compared with the URI",
        "Decode `=?base64?…?=` in Mcp-Name as UTF-8, in the server or in the gateway that checks it. Or"
        " list percent-encoded URIs, which need no wrapping.",
        _name_not_decoded,
    ),
    Suspect(
        "intermittent",
        "The same read fails at one time and succeeds at another",
        "Behind a load balancer, see that every instance has the same skills. With one instance, look for"
        " loading that is not finished, or a race between requests: try --concurrency 1.",
        _intermittent,
    ),
    Suspect(
        "template-stops-at-slash",
        "A file in a subfolder is found only with its slashes escaped, as by a template of one segment",
        FIX_NESTED + " When you build a URI, escape each segment, not the whole path.",
        _template_stops_at_slash,
    ),
    Suspect(
        "uri-spelling",
        "The server answers only to another spelling of the URI",
        "Accept each URI exactly as you list it: encode and decode paths in one place.",
        _other_spelling,
    ),
    Suspect(SHARED_URI.name, SHARED_URI.summary, SHARED_URI.fix, _shared_uri),
    Suspect(STALE_LISTING.name, STALE_LISTING.summary, STALE_LISTING.fix, _stale_listing),
    Suspect(
        "reply-renamed",
        "The file is served under another URI than the one that was asked for",
        "Give the item exactly the URI of the request. A gateway that rewrites URIs must undo that here.",
        _reply_renamed,
    ),
    Suspect(
        "uris-rewritten",
        "Resources have other URIs than the manifests give, as when a gateway adds a prefix",
        "Turn off the gateway's prefix for these URIs, or have it rewrite skills/list and skills/get alike."
        " Without a gateway, build both URIs with one function.",
        _uris_rewritten,
    ),
    Suspect(
        "gateway-cannot-route",
        "A gateway over several servers cannot tell which of them has this URI",
        "Connect to the skills server directly, or through a route of the gateway that has only that server."
        " If two servers list the URI, give each a prefix of its own.",
        _error_says(
            r"multiplex|ambiguous|multiple (mcp )?(servers|backends)|(no|unknown) (backend|upstream)"
        ),
    ),
    Suspect(
        "read-as-text",
        "The server reads the file as text, and cannot decode it",
        FIX_BINARY + " If the file is UTF-8, name that encoding when you read it.",
        _error_says(CANNOT_DECODE),
    ),
    Suspect("size-limit", "The file is over a limit of the server or of a proxy", FIX_SIZE, _size_limit),
    Suspect(
        "folder-listed",
        "The manifest lists a folder as if it were a file",
        "List only files.",
        _folder_listed,
    ),
    Suspect(
        "no-permission",
        "The server's process may not open the file",
        "Make the file and its folders readable by the server's user; in an image, `COPY --chown`.",
        _error_says(r"EACCES|EPERM\b|Errno 13|PermissionError|os error 13"),
    ),
    Suspect(
        "path-guard",
        "The server's guard against paths that leave the skill refuses a file that it listed",
        "If the file or the skills folder is a symbolic link, resolve both before you compare them, or put"
        " the file itself there. Apply the same guard when you build the manifest.",
        _error_says(r"traversal|escapes|outside (of )?(the )?(skill|root|base|allowed)|sym(bolic )?link"),
    ),
    Suspect(
        "case-on-disk",
        "The manifest spells the name in another case than the file has",
        "Spell it as it is on disk: Linux tells cases apart, where macOS and Windows do not.",
        _other_case_on_disk,
    ),
)
OF_LAST_RESORT: tuple[Suspect[Unreadable], ...] = (
    Suspect(
        "gone-from-source",
        "The manifest still lists a file that was deleted or renamed",
        "Rebuild the manifest, and restart or redeploy the server.",
        _gone_from_source,
    ),
    Suspect(
        "file-missing",
        "The manifest lists a file that the running server does not have",
        "If it was deleted, rebuild the manifest. If not, see that the package or the image includes it, and"
        " that its path does not depend on the working directory.",
        _file_missing,
    ),
    Suspect(
        "error-hidden",
        "The handler, or a gateway, turns a failed read into an empty result",
        "Return the error, and see what it says. If there is a gateway, read the file without it.",
        _error_hidden,
    ),
    Suspect(
        "reads-not-routed",
        "The skills are listed, but resources/read does not know their URIs",
        "Register the files with the handler of resources/read too, and look up the URI as a string, not as"
        " a URL object. If that is so, a gateway may be unable to route these URIs: connect without it.",
        _reads_not_routed,
    ),
)
