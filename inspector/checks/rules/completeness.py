"""Reports what stopped a run from checking everything. Such a run never passes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from inspector.checks.causes.failures.explain import explain_failure
from inspector.checks.causes.failures.no_skills import explain_no_skills, traces_found
from inspector.checks.causes.failures.process import source_errors
from inspector.checks.causes.failures.unreadable import explain_unreadable
from inspector.checks.causes.source.packing import PACKING_FIXES
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rule import BASE_SPEC, INDEX_PROPOSAL, SKILLS_SPEC, Rule
from inspector.checks.rules import addresses
from inspector.checks.rules.declaration import offers_skills
from inspector.checks.rules.integrity import is_unanswered
from inspector.content.frontmatter import ProblemKind
from inspector.model.evidence.archives import LINK_ESCAPES, NAME_REPEATED, PATH_ESCAPES
from inspector.model.evidence.capture import EXTENSION, LINK_IS_BROKEN, Capture, Depth, Kind, LeftOut
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Failure, FailureKind, Reply
from inspector.model.results.findings import Cause, Finding, Severity
from inspector.model.text import count, first_lines
from inspector.model.values import member

MAKE_READABLE = (
    "Make it readable. A link is followed only inside the folder,"
    " so check the folder that it leads to, or one that contains both ends."
)


def _incomplete(name: str, title: str, reason: str, fix: str, spec: str, *, retry: bool = False) -> Rule:
    return Rule(name, Severity.WARNING, title, reason, fix, spec, incomplete=True, may_be_temporary=retry)


BUILD_FAILED = _incomplete(
    "build-failed",
    "Build failed",
    "The server was not checked, since it would run the code of an earlier build.",
    "Fix the error that the build reports. In watch mode, the build runs again on the next save.",
    f"{BASE_SPEC}/basic/transports/stdio#unexpected-termination",
    retry=True,
)
CANNOT_OPEN = _incomplete(
    "cannot-open",
    "Target could not be opened",
    "One of several targets has a path, a variable or a setting that cannot be used, so it was not checked.",
    "Correct the target or its settings, and verify again.",
    f"{BASE_SPEC}/basic/versioning#protocol-version-negotiation",
    retry=True,
)
CONNECTION_FAILED = _incomplete(
    "connection-failed",
    "Could not connect",
    "Nothing can be checked until the server completes the handshake.",
    "Check the command or the URL, and the server's log.",
    f"{BASE_SPEC}/basic/versioning#protocol-version-negotiation",
    retry=True,
)
INDEX_UNAVAILABLE = _incomplete(
    "index-unavailable",
    "Index could not be read",
    "Nothing on a site can be checked without its index.",
    "Check the address of the index.",
    f"{INDEX_PROPOSAL}#endpoint",
    retry=True,
)
RUN_CUT_SHORT = _incomplete(
    "run-cut-short",
    "Verification ended early",
    "The run was stopped, or the server disconnected. The results up to that point are shown.",
    "Verify again.",
    f"{BASE_SPEC}/basic/transports/stdio#unexpected-termination",
    retry=True,
)
NO_SKILLS_EXTENSION = _incomplete(
    "no-skills-extension",
    "Server offers no skills through the extension",
    "It does not declare the skills extension, and does not serve skills in any draft format.",
    f'To serve skills, declare capabilities.extensions["{EXTENSION}"] and implement skills/list.',
    f"{SKILLS_SPEC}#capability-negotiation",
)
NOTHING_LISTED = _incomplete(
    "nothing-listed",
    "No skills found",
    "An empty listing is allowed, but leaves nothing to check.",
    "Check that the skills folder is in the package or the image, that its path does not depend on the"
    " working directory, and that this caller may see skills. The server's log and a source folder"
    " (--source) can help. If the server has skills that it does not list, name them (--skill).",
    f"{SKILLS_SPEC}#listing-skills",
)
NO_ANSWER = _incomplete(
    "no-answer",
    "Request got no usable reply",
    "It timed out, failed, or needs input. This does not show that a skill is broken, or that it works.",
    "Verify again.",
    f"{BASE_SPEC}/basic#responses",
    retry=True,
)
THROTTLED = _incomplete(
    "throttled",
    "Server's rate limit blocked some requests",
    "This does not show that a skill is broken, or that it works.",
    "Verify again later, or raise the rate limit for this caller.",
    f"{BASE_SPEC}/basic#error-codes",
    retry=True,
)
LIMIT_REACHED = _incomplete(
    "limit-reached",
    "Skills Inspector reached one of its limits",
    "The limits are far above normal use, and stop a broken server from using up time and memory.",
    "Look for a loop or a runaway value in the server.",
    f"{SKILLS_SPEC}#limits",
)
BYTES_UNAVAILABLE = _incomplete(
    "bytes-unavailable",
    "Some files are not available to check",
    "A saved listing has no file contents."
    " A snapshot has only the files that were read, and a folder only those that can be opened.",
    "Verify the live server, or make the files readable.",
    f"{SKILLS_SPEC}#verification-on-read",
)
HOST_NEVER_ASKED = _incomplete(
    "host-never-asked",
    "Recording does not cover every skill and file",
    "A recording contains only what the host requested, and hosts read a file only when they need it.",
    "Use the skill in the host, or verify the server itself.",
    f"{SKILLS_SPEC}#verification-on-read",
)
RECORDING_HAS_GAPS = _incomplete(
    "recording-has-gaps",
    "Part of the recording is missing",
    "The file is damaged, or the relay reached a limit. What the host did in that part is unknown.",
    "Restart the host, so that it connects again.",
    f"{BASE_SPEC}/basic/transports/stdio#receiving-messages",
)


def _failure_finding(
    failure: Failure, message: str, rule: Rule = NO_ANSWER, cause: Cause | None = None, **place: Any
) -> Finding:
    if failure.kind is FailureKind.LIMIT:
        rule = LIMIT_REACHED
    fix = cause.fix if cause else failure.next_step
    return rule.finding(message, cause=cause, fix=fix, evidence=failure.evidence, **place)


def _is_throttled(failure: Failure | None) -> bool:
    return failure is not None and failure.kind is FailureKind.THROTTLED


def _is_own_failure(reply: Reply, catalog: Catalog) -> bool:
    """Return whether a request went unanswered for a reason other than throttling or the end of the run."""
    failure = reply.failure
    if failure is None or failure.answered or _is_throttled(failure):
        return False
    ended = catalog.capture.failure
    if ended and ended.exit_code is not None and failure.kind is FailureKind.UNREACHABLE:
        return False  # an HTTP server that has exited refuses connections
    return ended is None or ended.kind is not failure.kind


def check_run(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    # Without a served skill, no other finding would show the folder's own errors.
    errors = (
        [] if capture.skills else [f"In the source folder, {at}: {why}" for at, why in source_errors(capture)]
    )
    for finding in _run_findings(capture):
        yield replace(finding, evidence="\n".join(filter(None, [finding.evidence, *first_lines(errors, 5)])))


def _run_findings(capture: Capture) -> Iterator[Finding]:
    is_server = capture.origin.kind is Kind.SERVER
    if _is_throttled(capture.failure):
        return
    if capture.failure:
        rule = RUN_CUT_SHORT
        if capture.failure.kind is FailureKind.BUILD:
            rule = BUILD_FAILED
        elif capture.failure.kind is FailureKind.INPUT:
            rule = CANNOT_OPEN
        elif is_server and not capture.handshake and capture.failure.kind is not FailureKind.STOPPED:
            rule = CONNECTION_FAILED
        elif capture.origin.kind is Kind.SITE and capture.failure.kind is not FailureKind.STOPPED:
            rule = INDEX_UNAVAILABLE
        finding = _failure_finding(
            capture.failure, capture.failure.message, rule, explain_failure(capture.failure, capture)
        )
        if rule is CONNECTION_FAILED and capture.failure.http_status:
            finding = replace(finding, title="The address answers, but the MCP handshake failed")
        yield finding
        return
    if capture.origin.kind is Kind.SITE:
        if capture.listed_whole and not capture.skills:
            yield NOTHING_LISTED.finding("The index is empty.", fix="Check the step that builds the index.")
        return
    # `check_requests` reports failed pages.
    of_pages = [page.failure for page in (*capture.pages, *capture.resource_pages, *capture.tool_pages)]
    for failure in (capture.listing_failure, *capture.other_list_failures):
        if failure and not failure.answered and failure not in of_pages:
            yield _failure_finding(failure, failure.message)

    last = capture.pages[-1] if capture.pages else None
    if last and last.failure and not last.failure.answered:
        return
    if capture.visit and not capture.handshake:
        return  # `check_recording` reports it
    if is_server and not offers_skills(capture):
        message = f"The server does not declare {EXTENSION}."
        cause = explain_no_skills(capture)
        if cause and cause.name == "skills-not-deployed" and capture.source and capture.source.skills:
            message = f"The source folder has skills, but the server has none in any form. {message}"
        yield NO_SKILLS_EXTENSION.finding(message, cause=cause, evidence=traces_found(capture), reply=last)
    elif last and last.failure and last.failure.kind is FailureKind.HTTP and not capture.draft:
        cause = explain_failure(last.failure, capture)
        yield _failure_finding(last.failure, f"skills/list failed: {last.failure}", cause=cause, reply=last)
    elif capture.draft and capture.draft.skipped:
        return
    elif not capture.skills and not capture.only and capture.listed_whole:
        if capture.origin.archive:
            yield NOTHING_LISTED.finding(
                "The archive contains no SKILL.md. Archives inside it are not opened.",
                fix=PACKING_FIXES[capture.origin.archive],
            )
        elif capture.origin.kind is Kind.FOLDER:
            yield NOTHING_LISTED.finding(
                "The folder contains no SKILL.md.", fix="Open a skill, or a folder that contains skills."
            )
        elif capture.expected_skills != ():
            yield NOTHING_LISTED.finding(
                "The listing is empty.",
                cause=explain_no_skills(capture),
                evidence=traces_found(capture),
                reply=last,
            )


def check_throttling(catalog: Catalog) -> Iterator[Finding]:
    """Report throttling once, however many requests it affected."""
    capture = catalog.capture
    replies = [*capture.replies(), *capture.probes.values()]
    replies += [page for view in capture.looks for page in view.pages]
    throttled = [reply for reply in replies if _is_throttled(reply.failure)]
    failures = [capture.failure, *(view.failure for view in capture.looks)]
    failures += [reply.failure for reply in throttled]
    failure = next(filter(_is_throttled, failures), None)
    if failure:
        yield THROTTLED.finding(failure.message, evidence=failure.evidence, reply=next(iter(throttled), None))


def check_requests(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    by_method = {
        method: [*replies] for method, replies in catalog.replies.items() if method != "resources/read"
    }
    for reply in capture.probes.values():
        by_method.setdefault(reply.method, []).append(reply)
    for method, replies in sorted(by_method.items()):
        unanswered = [reply for reply in replies if reply.failure and _is_own_failure(reply, catalog)]
        if unanswered:
            failure = unanswered[0].failure
            assert failure is not None
            message = f"{method} ({count(len(unanswered), 'request')}): {failure}"
            cause = explain_failure(failure, capture)
            yield _failure_finding(failure, message, cause=cause, count=len(unanswered), reply=unanswered[0])


def fix_for_gap(gap: LeftOut) -> str:
    if gap.reason == LINK_IS_BROKEN:
        return "Restore what the link led to, point it at the new place, or remove the link."
    if gap.reason == PATH_ESCAPES:
        return addresses.ARCHIVE_ENTRY_ESCAPES.fix
    if gap.reason == LINK_ESCAPES:
        return "Pack the file instead of the link, as `tar -h` does, or remove the link."
    if gap.reason == NAME_REPEATED:
        return "Pack each path once, into a new archive rather than by appending to an old one."
    return MAKE_READABLE


def _gap_finding(gap: LeftOut, fix: str | None) -> Finding:
    if gap.reason == PATH_ESCAPES:
        message = f"{gap.path} would be unpacked outside the target folder."
    elif gap.reason == LINK_ESCAPES:
        message = f"{gap.path} is a link to something that is not in the archive."
    else:
        return BYTES_UNAVAILABLE.finding(str(gap), fix=fix, about=gap.path)
    return addresses.ARCHIVE_ENTRY_ESCAPES.finding(message, fix=fix, about=gap.path)


def check_skipped(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    for gap in catalog.shared.omissions.other_gaps(is_narrowed=bool(capture.only)):
        fix = fix_for_gap(gap) if capture.origin.kind is Kind.FOLDER else None
        yield _gap_finding(gap, fix)
    if capture.draft and not capture.only:
        for phrase in capture.draft.skipped:
            fix = "Serve its files one by one, with the skills extension."
            yield BYTES_UNAVAILABLE.finding(f"Skipped: {phrase}.", fix=fix, about=phrase)
    for page in (*capture.resource_pages, *capture.tool_pages):
        if page.method == "resources/list" and page.error_code == METHOD_NOT_FOUND:
            continue  # `method-missing` reports it, and there is no list to check
        if capture.skills and capture.depth is Depth.FULL and page.failure and page.failure.answered:
            message = f"Checks that need {page.method} were skipped, since it failed: {page.failure}"
            fix = f"Implement {page.method}, which the server's capabilities declare."
            yield NO_ANSWER.finding(message, fix=fix, reply=page)
    if capture.depth is Depth.FULL and not capture.failure:
        unread = sum(len(set(skill.file_uris()) - skill.reads.keys()) for skill in capture.selected_skills())
        if unread and capture.visit:
            yield HOST_NEVER_ASKED.finding(
                f"The host did not read {count(unread, 'file')}.", count=unread, about="files"
            )
        elif unread:
            why = "no content was saved"
            if capture.origin.kind is Kind.LISTING:
                why = "a saved listing has no file contents"
            yield BYTES_UNAVAILABLE.finding(
                f"{count(unread, 'file')} could not be checked: {why}.", count=unread
            )


def check_recording(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    connection = capture.visit
    if connection is None:
        return
    for gap in connection.gaps:
        yield RECORDING_HAS_GAPS.finding(gap, about=gap)
    if capture.failure:
        return
    if not connection.number:
        fix = "Put the relay in the host's config, and restart the host."
        yield HOST_NEVER_ASKED.finding("No host has connected yet.", fix=fix)
        return
    fix = "Verify the server itself."
    if not capture.handshake:
        message = "No handshake was recorded, so the server's capabilities are unknown."
        yield HOST_NEVER_ASKED.finding(message, fix=fix, about="opening")
    if not capture.pages:
        yield HOST_NEVER_ASKED.finding("The host did not list the skills.", fix=fix, about="listing")
    elif member(capture.pages[-1].result, "nextCursor") is not None and not capture.listing_failure:
        message = f"The host did not request page {len(capture.pages) + 1:,} of the listing."
        yield HOST_NEVER_ASKED.finding(message, fix=fix, reply=capture.pages[-1], about="listing")


def check_skill(context: SkillContext) -> Iterator[Finding]:
    skill = context.skill
    for gap in context.shared.omissions.gaps_in(skill):
        yield _gap_finding(gap, fix_for_gap(gap))
    for uri in context.paths:
        read = skill.reads.get(uri)
        if read is None or not is_unanswered(read):
            continue
        if read.reply.failure is None:
            message = "The server asks for input before it serves this file."
            yield NO_ANSWER.finding(message, file=uri, fix="Check it in a host.", reply=read.reply)
        elif _is_own_failure(read.reply, context.catalog):
            failure = read.reply.failure
            cause = explain_unreadable(context, uri)
            yield _failure_finding(failure, str(failure), cause=cause, file=uri, reply=read.reply)
    if skill.walk_failure and not skill.walk_failure.answered:
        yield _failure_finding(skill.walk_failure, skill.walk_failure.message)
    problem = context.document and context.document.problem
    if problem and problem.kind is ProblemKind.LIMIT:
        message = f"The frontmatter was not compared: {problem.message}, which is the limit."
        yield LIMIT_REACHED.finding(message, file=context.skill_file)
