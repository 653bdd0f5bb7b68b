"""Decides whether time can change a result, so that a wait should try again."""

from collections.abc import Iterator

from inspector.checks.causes.failures import mutual_tls
from inspector.checks.replicas.failures import failures_of
from inspector.checks.replicas.versions import split_of
from inspector.checks.rules.replicas import REPLICAS_DIFFER
from inspector.checks.rules.source_folder import SOURCE_DIFFERS
from inspector.checks.rules.tenants import SKILL_MISSING, SKILL_UNEXPECTED
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import Failure, FailureKind, Step
from inspector.model.evidence.waited import Awaited
from inspector.model.results.findings import unfolded
from inspector.model.results.result import Result, Verdict
from inspector.model.values import same

_UNAVAILABLE = (408, 502, 503, 504, 520, 521, 522, 523, 524, 530)
# Without samples, a deploy in mid-run shows only as one of these causes.
_TIMING_CAUSES = {"stale-listing", "unstable-bytes"}


def awaited_in(result: Result, previous: Capture | None) -> Awaited | None:
    """Return what to wait for, or `None` if the result is final. `previous` is the attempt before it."""
    split = split_of(result.capture)
    if split and not split.is_lasting:
        return Awaited.DEPLOY
    if result.verdict is Verdict.PASSED:
        return Awaited.SERVER if _has_replica_down(result.capture) else None
    findings = [finding for finding in result.findings if not finding.is_known]
    rules = {finding.rule for finding in findings}
    causes = {finding.cause.name for finding in findings if finding.cause}
    if REPLICAS_DIFFER.name in rules:
        return Awaited.REPLICAS
    if failures_of(result.capture).is_lasting:
        return Awaited.SERVER
    if causes.intersection(cause.name for cause in mutual_tls.CAUSES):
        return None
    for failure in failures_in(result):
        if failure.kind is FailureKind.THROTTLED:
            return Awaited.RATE_LIMIT
        if _is_outage(failure):
            return Awaited.SERVER
    if SOURCE_DIFFERS.name in rules:
        return Awaited.SOURCE
    if rules & {SKILL_MISSING.name, SKILL_UNEXPECTED.name}:
        return Awaited.SKILLS
    if causes & _TIMING_CAUSES and not (previous and _has_same_listing(result.capture, previous)):
        return Awaited.DEPLOY
    return None


def failures_in(result: Result) -> Iterator[Failure]:
    """Yield the failures that may have kept the result from passing."""
    capture = result.capture
    if capture.failure:
        yield capture.failure
    for finding in (*unfolded(result.findings), *result.ignored):
        if finding.reply and finding.reply.failure:
            yield finding.reply.failure
    for view in capture.looks:
        for failure in (view.failure, *(page.failure for page in view.pages)):
            # A server may ignore another client for good.
            if failure and (failure.http_status or failure.is_temporary):
                yield failure


def _is_outage(failure: Failure) -> bool:
    is_start_failure = any(attempt.step is Step.START_COMMAND for attempt in failure.attempts)
    if is_start_failure or failure.exit_code is not None:  # another attempt would start the server again
        return False
    is_silent = failure.kind in (FailureKind.TIMEOUT, FailureKind.CLOSED)
    return is_silent or failure.is_temporary or failure.http_status in _UNAVAILABLE


def _has_replica_down(capture: Capture) -> bool:
    """Return whether a balancer sent some samples, but not all, to a replica that is not up."""
    failures = [sample.failure for sample in capture.sampling.samples] if capture.sampling else []
    unthrottled = (failure for failure in failures if failure and failure.kind is not FailureKind.THROTTLED)
    return None in failures and any(_is_outage(each) or each.is_server_error for each in unthrottled)


def _has_same_listing(one: Capture, other: Capture) -> bool:
    return same(*({skill.key: skill.entry.raw for skill in each.skills} for each in (one, other)))
