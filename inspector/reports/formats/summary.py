"""The summary that opens the HTML and Markdown reports, for a reader who will not read the rest."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from inspector.model.results.findings import Severity
from inspector.model.results.result import SkillStatus, Verdict
from inspector.model.text import count, some_of
from inspector.reports import combined, wording
from inspector.reports.marks.words import marks_summary
from inspector.reports.types import (
    CombinedDocument,
    Document,
    FindingRow,
    HostRow,
    ProblemRow,
    VerificationDocument,
)
from inspector.reports.views import findings_of

_FIXES_SHOWN = 3
# What a host does with the skills, best first: the words for one host, and for several.
_OUTCOMES = (
    ("loads every skill", "load every skill"),
    (
        "has room for the skills, as far as they were checked",
        "have room for the skills, as far as they were checked",
    ),
    (
        "loads every skill, but does not describe all to its model",
        "load every skill, but do not describe all",
    ),
    ("may lose skills", "may lose skills"),
    ("loses some skills or files", "lose some skills or files"),
    ("loads no skill", "load no skill"),
)
_FIRST_LOSS = 2


class FirstFix(NamedTuple):
    anchor: str  # of the problem in the HTML report
    title: str
    place: str


class ReportSummary(NamedTuple):
    answers: list[tuple[str, str]]  # each with its question
    first_fixes: list[FirstFix]
    other_fixes: int


def summarize(document: VerificationDocument | CombinedDocument) -> ReportSummary:
    reports = _reports_in(document)
    answers = [
        ("What was checked", _what_was_checked(reports)),
        ("Is it all right?", " ".join([_verdict(document), *_extent(reports)])),
        ("Which hosts load it?", _hosts(reports)),
    ]
    if document["report"] != "combined" and (marks := marks_summary(document)):
        answers.append(("Review", f"{marks}."))
    fixes = [fix for _, fix in sorted(_fixes(document), key=lambda ranked: ranked[0])]
    answers = [(question, answer) for question, answer in answers if answer]
    return ReportSummary(answers, fixes[:_FIXES_SHOWN], len(fixes[_FIXES_SHOWN:]))


def passes_with_losses(document: Document) -> bool:
    """Return whether a report passed although a host loses skills, so that it must not look plain green."""
    if document["report"] == "comparison" or document["verdict"] != Verdict.PASSED:
        return False
    return any(_outcome(host) >= _FIRST_LOSS for report in _reports_in(document) for host in report["hosts"])


def _reports_in(document: VerificationDocument | CombinedDocument) -> list[VerificationDocument]:
    return combined.named_reports(document) if document["report"] == "combined" else [document]


def _what_was_checked(reports: list[VerificationDocument]) -> str:
    server = reports[0]["server"]
    if len(reports) > 1:
        text = count(len(reports), "target")
    else:
        kind = (
            "commit" if "commit" in server else "recording" if "connections" in reports[0] else server["kind"]
        )
        text = f"The {'archive' if 'archive' in server else kind} {server['name']}"
        if server["software"]:
            text += f" ({server['software']})"
    if skills := [skill for report in reports for skill in report["skills"]]:
        files = sum(len(skill["files"]) for skill in skills)
        text += f", with {count(len(skills), 'skill')} and {count(files, 'file')}"
    times = [
        datetime.fromisoformat(each["server"]["checked_at"])
        for each in reports
        if "checked_at" in each["server"]
    ]
    if times:
        text += f", on {min(times).astimezone(UTC):%Y-%m-%d at %H:%M} UTC"
    return f"{text}."


def _verdict(document: VerificationDocument | CombinedDocument) -> str:
    if document["verdict"] == Verdict.FAILED:
        answer = "No." if document["report"] == "combined" else "No, it failed."
    elif document["verdict"] == Verdict.INCOMPLETE:
        answer = "That is not known."
    elif document["report"] == "listing":
        answer = "The listing passed, but no file was read."
    elif passes_with_losses(document):
        answer = "It passed, but not every host gets every skill."
    else:
        answer = "Yes, it passed."
    if document["report"] == "combined":
        for verdict, words in ((Verdict.FAILED, "Failed"), (Verdict.INCOMPLETE, "Not fully checked")):
            if names := [row["name"] for row in document["targets"] if row["verdict"] == verdict]:
                answer += f" {words}: {some_of(names, 5)}."
    elif not document["complete"]:
        answer += " The check could not be completed."
    return answer


def _extent(reports: list[VerificationDocument]) -> Iterator[str]:
    """Say how many skills are affected, and what does not count towards the verdict."""
    total = failed = warned = 0
    for report in reports:
        failing = {skill["key"] for skill in report["skills"] if skill["status"] == SkillStatus.FAILED}
        warnings = [each for each in report["findings"] if each["severity"] == Severity.WARNING]
        total += len(report["skills"])
        failed += len(failing)
        warned += len({each["skill"] for each in warnings if not each["incomplete"]} - failing - {None})
    if failed:
        more = f", and {warned:,} more {_has(warned)} warnings" if warned else ""
        yield f"Of {count(total, 'skill')}, {failed:,} {_has(failed)} errors{more}."
    elif warned:
        yield f"Of {count(total, 'skill')}, {warned:,} {_has(warned)} warnings."
    findings = [each for report in reports for each in report["findings"] if _needs_fixing(each)]
    if general := sum(each["skill"] is None and not each["incomplete"] for each in findings):
        yield f"There {'is' if general == 1 else 'are'} {count(general, 'problem')} beyond any one skill."
    if any(report["options"]["strict"] and report["verdict"] == Verdict.FAILED for report in reports):
        yield "Warnings count as failures."
    if known := sum(each.get("known", False) for each in findings):
        yield f"The verdict leaves out {count(known, 'known finding')}, accepted earlier."
    if any(map(wording.omissions, reports)):
        yield "“Not checked”, below, says what was left out."


def _has(number: int) -> str:
    return "has" if number == 1 else "have"


def _needs_fixing(row: FindingRow | ProblemRow) -> bool:
    return row["incomplete"] or row["severity"] != Severity.NOTE


def _outcome(host: HostRow) -> int:
    """Return an index into `_OUTCOMES`."""
    catalog = host["catalog"]
    applies = (
        True,
        not host["summary"].startswith("loads"),
        catalog and (catalog["named_only"] or catalog["omitted"]),
        host["at_risk"] or host["risks"],
        host["refused"],
        host["server_refusals"],
    )
    return max(index for index, is_true in enumerate(applies) if is_true)


def _hosts(reports: list[VerificationDocument]) -> str:
    worst: dict[str, int] = {}
    for report in reports:
        for host in report["hosts"]:
            worst[host["title"]] = max(worst.get(host["title"], 0), _outcome(host))
    sentences = []
    for outcome in sorted(set(worst.values())):
        titles = [title for title in worst if worst[title] == outcome]
        scope = " in at least one target" if len(reports) > 1 and outcome >= _FIRST_LOSS else ""
        names = wording.joined(titles)
        if len(titles) == len(worst) > 2:
            names = f"All {len(titles)} hosts ({', '.join(titles)})"
        sentences.append(f"{names} {_OUTCOMES[outcome][len(titles) > 1]}{scope}.")
    if untested := {host["title"] for report in reports for host in report["hosts"] if not host["tested"]}:
        sentences.append(f"For {wording.joined(sorted(untested))}, that comes from documentation, not tests.")
    if sentences and len(reports) > 1 and not all(report["hosts"] for report in reports):
        sentences.append("That leaves out the targets whose skills were not seen.")
    return " ".join(sentences)


def _fixes(document: VerificationDocument | CombinedDocument) -> Iterator[tuple[int, FirstFix]]:
    """Yield each new error and warning, with the rank of its severity."""
    if document["report"] != "combined":
        yield from _fixes_in(_problems_of(document), "", "")
        return
    yield from _fixes_in(list(combined.spanning_problems(document)), "", "")
    for number, report in enumerate(combined.sections(document), 1):
        yield from _fixes_in(_problems_of(report), f"target-{number}-", report["server"]["name"])


def _problems_of(report: VerificationDocument) -> list[tuple[ProblemRow, list[FindingRow]]]:
    return [(problem, findings_of(report, problem)) for problem in report["problems"]]


def _fixes_in(
    problems: list[tuple[ProblemRow, list[FindingRow]]], prefix: str, target: str
) -> Iterator[tuple[int, FirstFix]]:
    for number, (problem, findings) in enumerate(problems, 1):
        if problem.get("known") or not _needs_fixing(problem):
            continue
        places = list(dict.fromkeys(each["where"] for each in findings if each["skill"]))
        place = " of ".join(filter(None, (some_of(places, 1), target)))
        title = (
            problem["cause"]["summary"]
            if problem["cause"] and problem["cause"]["proven"]
            else problem["title"]
        )
        yield problem["severity"].rank, FirstFix(f"{prefix}problem-{number}", title, place)
