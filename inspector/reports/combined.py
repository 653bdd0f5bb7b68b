"""Builds the report of several targets, and the parts of it that every format shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector import __version__
from inspector.checks.apply_policy import is_new
from inspector.checks.rules import RULES
from inspector.model.masker import secrets_of
from inspector.model.results.findings import Severity
from inspector.model.results.result import Result, Verdict
from inspector.model.text import count, one_line, shorten, show_time, unique_names
from inspector.reports.document import verification
from inspector.reports.types import (
    FORMAT_VERSION,
    CombinedDocument,
    FindingRow,
    ProblemRow,
    SpanningFindingRow,
    SummaryRow,
    VerificationDocument,
)
from inspector.reports.wording import NOTICE, host_losses

SUMMARY_COLUMNS = ("Target", "Verdict", "Skills", "Errors", "Warnings", "Remark")
ACROSS_TARGETS = "Across targets"

_WORST_FIRST = (Verdict.FAILED, Verdict.INCOMPLETE, Verdict.PASSED)
_MAX_REMARK = 300


def combined(
    names: Sequence[str], results: Sequence[Result], *, reads_files: bool = True
) -> CombinedDocument:
    """Build one report of these results. Each target's secrets are masked in all of it."""
    secrets = secrets_of(*results)
    names = unique_names(map(secrets.mask, names))
    results = [
        replace(result, capture=replace(result.capture, secrets=secrets))
        for result in _with_agreed_fixes(results)
    ]
    reports = [verification(result, reads_files=reads_files) for result in results]
    verdicts = {result.verdict for result in results}
    verdict = min(verdicts, key=_WORST_FIRST.index)
    problems, findings = _spanning(names, reports)
    return {
        "format_version": FORMAT_VERSION,
        "report": "combined",
        "verdict": verdict,
        "complete": all(report["complete"] for report in reports),
        "verdict_text": verdict.capitalize(),
        "headline": combined_headline(results),
        "notice": NOTICE,
        "inspector_version": __version__,
        "targets": list(map(_summary, names, results, reports)),
        "problems": problems,
        "findings": findings,
        "reports": reports,
    }


def combined_headline(results: Sequence[Result]) -> str:
    verdicts = Counter(result.verdict for result in results)
    parts = [f"{verdicts[verdict]:,} {verdict}" for verdict in _WORST_FIRST if verdicts[verdict]]
    text = f"{count(len(results), 'target')}: {', '.join(parts)}"
    losing = [result for result in results if result.verdict is Verdict.PASSED and host_losses(result)]
    if losing:
        text += f" · a host may lose skills of {count(len(losing), 'passing target')}"
    return text


def _with_agreed_fixes(results: Sequence[Result]) -> Iterator[Result]:
    """Keep a finding as fixed only if it is gone from every target that shares its line of the baseline."""
    for result in results:
        own = result.policy.baseline
        fixed = set(result.fixed)
        for other in results:
            if fixed and own and other.policy.baseline and own.has_same_lines(other.policy.baseline):
                fixed.intersection_update(other.fixed)
        yield replace(result, fixed=tuple(known for known in result.fixed if known in fixed))


def _summary(name: str, result: Result, report: VerificationDocument) -> SummaryRow:
    new = Counter(finding.severity for finding in filter(is_new, result.findings))
    remarks = [_why_incomplete(report)]
    if any(_spans_targets(problem) and not problem.get("known") for problem in report["problems"]):
        remarks.append(f"see “{ACROSS_TARGETS}”")
    if result.verdict is Verdict.PASSED:
        remarks += host_losses(result)
    if "baseline" in report and report["baseline"]["known"]:
        remarks.append(f"{report['baseline']['known']:,} known")
    if "baseline" in report and report["baseline"]["fixed"]:
        remarks.append(f"{len(report['baseline']['fixed']):,} fixed")
    if result.ignored:
        remarks.append(f"{len(result.ignored):,} ignored")
    if result.capture.reopened_from:
        remarks.append(f"checked {show_time(result.capture.started)}")
    return {
        "name": name,
        "verdict": result.verdict,
        "skills": len(result.skills),
        "errors": new[Severity.ERROR],
        "warnings": new[Severity.WARNING],
        "remark": " · ".join(filter(None, remarks)),
    }


def _why_incomplete(report: VerificationDocument) -> str:
    if report["complete"]:
        return ""
    for finding in report["findings"]:
        if finding["incomplete"]:
            return shorten(one_line(finding["message"]), _MAX_REMARK)
    return "Not everything was checked."


def _spans_targets(problem: ProblemRow) -> bool:
    return RULES[problem["rule"]].spans_targets


def _spanning(
    names: Sequence[str], reports: Sequence[VerificationDocument]
) -> tuple[list[ProblemRow], list[SpanningFindingRow]]:
    """Collect the findings that span targets. One that several reports have is listed once."""
    problems: dict[object, ProblemRow] = {}
    findings: list[SpanningFindingRow] = []
    indexes: dict[object, int] = {}
    for name, report in zip(names, reports, strict=True):
        for problem in filter(_spans_targets, report["problems"]):
            kind = (problem["rule"], problem["fix"], problem.get("known", False))
            for finding in (report["findings"][index] for index in problem["findings"]):
                # Not the address, which differs if a token is in it. The message names the tenants.
                key = (kind, finding["skill"], finding["file"], finding["method"], finding["message"])
                if key not in indexes:
                    indexes[key] = len(findings)
                    findings.append({**finding, "targets": []})
                    problems.setdefault(kind, problem | {"findings": []})["findings"].append(indexes[key])
                findings[indexes[key]]["targets"].append(name)
    return list(problems.values()), findings


def title(document: CombinedDocument) -> str:
    """Say how many targets have the report's verdict, as in "2 of 5 targets"."""
    verdicts = [row["verdict"] for row in document["targets"]]
    return f"{verdicts.count(document['verdict']):,} of {count(len(verdicts), 'target')}"


def summary_cells(row: SummaryRow) -> list[str]:
    """Return the text under each of `SUMMARY_COLUMNS`."""
    numbers = (row["skills"], row["errors"], row["warnings"])
    return [row["name"], row["verdict"], *(f"{number:,}" for number in numbers), row["remark"]]


def named_reports(document: CombinedDocument) -> list[VerificationDocument]:
    """Return each target's report, under the name that it has in the summary."""
    return [
        report | {"server": report["server"] | {"name": row["name"]}}
        for row, report in zip(document["targets"], document["reports"], strict=True)
    ]


def sections(document: CombinedDocument) -> list[VerificationDocument]:
    """Return the named reports, without the problems that are shown once for all targets."""
    return [
        report | {"problems": [problem for problem in report["problems"] if not _spans_targets(problem)]}
        for report in named_reports(document)
    ]


def spanning_problems(document: CombinedDocument) -> Iterator[tuple[ProblemRow, list[FindingRow]]]:
    """Yield each problem that spans targets with its findings, whose places name the targets."""
    for problem in document["problems"]:
        yield problem, [_with_targets(document["findings"][index]) for index in problem["findings"]]


def _with_targets(finding: SpanningFindingRow) -> FindingRow:
    row = finding.copy()
    row["where"] = ", ".join(finding["targets"])
    if finding["skill"]:
        row["where"] += f": {finding['where']}"
    return row
