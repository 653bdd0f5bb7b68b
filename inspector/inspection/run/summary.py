"""Summarises a run for the list of a server's recent runs."""

from dataclasses import replace

from inspector.checks.judge import verdict_of
from inspector.checks.rules import RULES
from inspector.inspection.state import outage_in
from inspector.model.evidence.capture import Depth
from inspector.model.evidence.replies import FailureKind
from inspector.model.evidence.tenants import OVERDUE
from inspector.model.results.result import Result, Verdict
from inspector.model.text import shorten
from inspector.model.versions import server_version
from inspector.reports.wording import headline, host_losses, verdict_word
from inspector.store.standing import RunSummary

PENDING = "Pending"
UNREACHABLE = "Unreachable"
NO_ACCESS = "No access"
BUILD_FAILED = "Build failed"
BAD_REPLY = "Bad reply"

_OTHER_OUTAGES = {
    FailureKind.UNAUTHORIZED: NO_ACCESS,
    FailureKind.BUILD: BUILD_FAILED,
    FailureKind.ERROR: BAD_REPLY,
    FailureKind.MALFORMED: BAD_REPLY,
}
_NOT_THE_SERVERS_FAULT = (FailureKind.INPUT, FailureKind.LIMIT, FailureKind.THROTTLED)


def outage_word(result: Result) -> str | None:
    """Return "Unreachable" or the like, if no skill could be had from the server."""
    failure = outage_in(result.capture)
    if failure is None or failure.kind in _NOT_THE_SERVERS_FAULT:
        return None
    if not result.capture.origin.is_live or result.skills or result.verdict is Verdict.FAILED:
        return None
    if failure.kind is FailureKind.HTTP and failure.http_status:
        return f"HTTP {failure.http_status}"
    return _OTHER_OUTAGES.get(failure.kind, UNREACHABLE)


def expected_verdict(result: Result) -> Verdict:
    """Return the verdict that a result gets if its pending client checks change nothing."""
    if not result.capture.pending_clients:
        return result.verdict
    capture = replace(result.capture, pending_clients=())
    return verdict_of(capture, result.separate_findings, result.ignored, result.policy)


def is_verdict(result: Result) -> bool:
    """Return whether a run says how the whole target stands: it set out to check all, or found a failure."""
    capture = result.capture
    if capture.failure and capture.failure.kind is FailureKind.STOPPED:
        return False
    if capture.pending_clients:
        return result.verdict is Verdict.FAILED
    is_whole = capture.depth is Depth.FULL and not (capture.only or capture.carried_from)
    return is_whole or result.verdict is Verdict.FAILED or outage_in(capture) is not None


def summary_of(result: Result) -> RunSummary:
    capture = result.capture
    mask = capture.secrets.mask
    failure = outage_in(capture)
    return RunSummary(
        capture.started,
        outage_word(result) or verdict_word(result),
        shorten(mask(failure.message), 300) if failure and not result.skills else headline(result),
        shorten(mask(server_version(capture) or ""), 40),
        len(result.skills) if (result.skills or capture.listed_whole) and not capture.only else None,
        result.verdict is Verdict.PASSED and bool(host_losses(result)),
        tenants_fail(result),
    )


def tenants_fail(result: Result) -> bool | None:
    """Return whether the last check against other tenants failed, or `None` if this result does not say."""
    checks = result.capture.tenants
    if OVERDUE in checks:
        return True
    if all(check.failure for check in checks):
        return None
    spanning = [finding for finding in result.separate_findings if RULES[finding.rule].spans_targets]
    return verdict_of(result.capture, spanning, (), result.policy) is Verdict.FAILED
