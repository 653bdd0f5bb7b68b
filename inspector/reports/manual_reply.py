"""Describes the outcome of a manual request, for the window and the terminal."""

import contextlib
import json
from typing import NamedTuple

from inspector.checks.rules import RULES
from inspector.content import strict_json
from inspector.model.evidence.replies import FailureKind
from inspector.model.manual_request import Answer, Outcome
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.result import FileStatus, Verdict
from inspector.model.text import count, printable, printable_json
from inspector.reports.wording import cause_label


class Summary(NamedTuple):
    verdict: Verdict | None  # `None` if there was nothing to check
    word: str
    text: str


def summary_of(answer: Answer) -> Summary:
    failure = answer.reply.failure
    if answer.outcome is Outcome.NOT_SENT:
        if failure and failure.kind is FailureKind.BUILD:
            return Summary(Verdict.INCOMPLETE, "Not sent", str(failure))
        return Summary(Verdict.INCOMPLETE, "Not sent", f"The connection could not be opened. {failure}")
    if answer.outcome is Outcome.NO_REPLY:
        return Summary(Verdict.INCOMPLETE, "No reply", str(failure))
    if answer.outcome is Outcome.DELIVERED:
        return Summary(None, "Sent", "A notification has no reply.")
    if failure and failure.code is not None:
        return Summary(Verdict.FAILED, f"Error {failure.code}", failure.message)
    if failure:
        return Summary(Verdict.FAILED, "Error", failure.message)
    if answer.errors:
        return Summary(Verdict.FAILED, "Failed", f"The result has {count(len(answer.errors), 'error')}.")
    for finding in answer.findings:
        if finding.incomplete:
            return Summary(Verdict.INCOMPLETE, "Incomplete", finding.message)
    return _summary_without_errors(answer)


def _summary_without_errors(answer: Answer) -> Summary:
    warnings = [finding for finding in answer.findings if finding.severity is Severity.WARNING]
    rest = ""
    if warnings:
        rest = f" It has {count(len(warnings), 'warning')}."
    file = answer.file
    if file and file.status is FileStatus.VERIFIED and file.served:
        size = count(file.served.size or 0, "byte")
        return Summary(Verdict.PASSED, "Verified", f"The {size} read match the manifest row.{rest}")
    if file and file.status.failed:
        return Summary(
            Verdict.FAILED, "Failed", "The file does not match its manifest row, but that rule is hidden."
        )
    if answer.request.method == "resources/read":
        return Summary(None, "Not verified", f"There is no listed digest to check these bytes against.{rest}")
    if answer.is_unlisted:
        return Summary(None, "Not listed", f"This URI is not listed, so only the format was checked.{rest}")
    if answer.is_judged:
        return Summary(Verdict.PASSED, "Passed", f"No rule finds an error in this result.{rest}")
    return Summary(None, "Result", "No rule applies to this method.")


def finding_lines(finding: Finding) -> list[str]:
    severity = str(finding.severity)
    if finding.incomplete:
        severity = "not checked"
    lines = [f"{severity}  {RULES[finding.rule].title}  {finding.rule}"]
    where = finding.file or finding.skill
    if where:
        lines.append(f"  {where}")
    lines.append(f"  {finding.message}")
    if finding.cause:
        lines.append(f"  {cause_label(finding.cause.proven)}: {finding.cause.summary}. {finding.cause.proof}")
    return [*lines, f"  Fix: {finding.fix}"]


def reply_text(answer: Answer, *, with_id: bool = True) -> str:
    """Return the reply, indented if it is JSON, with control characters escaped."""
    text = answer.raw.decode("utf-8-sig", "backslashreplace")
    with contextlib.suppress(ValueError):
        message = strict_json.load(text)
        if isinstance(message, dict) and not with_id:
            message.pop("id", None)
        return printable_json(json.dumps(message, indent=2, ensure_ascii=False))
    return printable(text)
