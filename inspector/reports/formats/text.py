"""The text report, for a terminal. The verdict comes last, so that it is on screen when the run ends.

A report is a series of lines of styled text. `show` prints them in colour, and `render` drops the styles.
"""

import textwrap
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, TypeAlias

from inspector.model.results.comparison import Concern
from inspector.model.results.result import SkillStatus, Verdict
from inspector.model.text import TERMINAL_STEP, count, one_line, printable, shorten, show_size, some_of
from inspector.model.values import string
from inspector.reports import combined, timelines, wording
from inspector.reports.baseline import fixed_lines, policy_details
from inspector.reports.diffs.unified import unified
from inspector.reports.types import (
    ChangeRow,
    CombinedDocument,
    ComparisonDocument,
    ConnectionRow,
    Document,
    Excerpt,
    FileChangeRow,
    FindingRow,
    ProblemRow,
    SkillChangeRow,
    SkillRow,
    TargetRow,
    VerificationDocument,
)
from inspector.reports.views import findings_of, in_review_order, review_points, short_values

if TYPE_CHECKING:
    from rich.console import Console

_MARKS = {
    "verified": ("✓", "green"),
    "failed": ("✗", "red"),
    "unverifiable": ("~", "yellow"),
    "unchecked": ("·", "dim"),
    "error": ("✗", "red"),
    "warning": ("!", "yellow"),
    "note": ("i", "blue"),
    "not checked": ("?", "yellow"),
    "added": ("+", "green"),
    "removed": ("-", "red"),
    "changed": ("~", "yellow"),
    "renamed": ("→", "blue"),
    "fine": ("✓", "green"),
    "faulty": ("✗", "red"),
    "neutral": ("·", "dim"),
}
_VERDICT_STYLES = {
    "Listed": "bold",
    "Passed": "bold green",
    "Same": "bold green",
    "Failed": "bold red",
    "Different": "bold yellow",
    "Incomplete": "bold yellow",
}
_SIGN_STYLES = {"-": "red", "+": "green", " ": "dim"}
_PLACES_SHOWN = 8
_VERIFIED_SHOWN = 40
_CHANGED_FINDINGS_SHOWN = 40
_POINTS_SHOWN = 40
_PAGE_WIDTH = 110

_Text: TypeAlias = str | tuple[str, str]  # bare, or with a style


@dataclass(frozen=True, slots=True)
class _Line:
    parts: list[tuple[str, str]]
    wrap_indent: int | None = None  # `None` never wraps, so that URIs can be copied


def render(document: Document) -> str:
    written = []
    for line in _lines(document):
        text = "".join(part for part, _ in line.parts)
        if line.wrap_indent is not None:
            indent = " " * line.wrap_indent
            text = textwrap.fill(
                text,
                _PAGE_WIDTH,
                initial_indent=indent,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
        written.append(text.rstrip() + "\n")
    return "".join(written)


def show(document: Document, console: "Console") -> None:
    # Importing rich costs more than rendering most reports, and a pipe or a file has no use for it.
    from rich.padding import Padding
    from rich.text import Text

    for wrap_indent, lines in groupby(_lines(document), key=attrgetter("wrap_indent")):
        text = Text("\n").join(Text.assemble(*line.parts) for line in lines)
        if wrap_indent is None:
            console.print(text, soft_wrap=True)
        else:
            console.print(Padding.indent(text, wrap_indent))


def _lines(document: Document) -> Iterator[_Line]:
    if document["report"] == "comparison":
        return _comparison(document)
    if document["report"] == "combined":
        return _combined(document)
    return _verification(document)


def _line(*parts: _Text) -> _Line:
    """Build a line, escaping control characters. Every line is built here."""
    styled = []
    for part in parts:
        if isinstance(part, str):
            part = (part, "")
        text, style = part
        styled.append((one_line(text), style))
    return _Line(styled)


def _wrapped(indent: int, *parts: _Text) -> _Line:
    return _Line(_line(*parts).parts, indent)


def _target(title: str, server: TargetRow, version: str, *more: tuple[str, str]) -> Iterator[_Line]:
    yield _line((title, "bold"))
    for name, value in (*wording.target_details(server, version), *more):
        yield _line((f"  {name:<14}{value}", "dim"))


def _not_checked(sentences: list[str]) -> Iterator[_Line]:
    if sentences:
        yield _line()
        yield _line(("Not checked", "bold"))
    for sentence in sentences:
        yield _wrapped(2, sentence)


def _ending(document: Document, *, has_skills: bool) -> Iterator[_Line]:
    yield _line()
    if has_skills:
        yield _wrapped(0, (document["notice"], "dim"))
        yield _line()
    verdict = document["verdict_text"]
    yield _line((verdict.upper(), _VERDICT_STYLES[verdict]), "  ", document["headline"])


def _combined(document: CombinedDocument) -> Iterator[_Line]:
    yield from _summary(document)
    if document["problems"]:
        yield _line()
        yield _line((f"── {combined.ACROSS_TARGETS}", "bold"))
    for problem, findings in combined.spanning_problems(document):
        yield _line()
        if problem.get("known"):
            yield _briefly(problem)
        else:
            yield from _problem(problem, findings)
    for report in combined.sections(document):
        title = f"── {report['server']['name']}: {report['verdict']}"
        problems = [problem for problem in report["problems"] if not problem.get("known")]
        if report["verdict"] != Verdict.PASSED:
            yield _line()
            yield from _details(title, report)
        elif problems:
            yield _line()
            yield _line((title, "bold"))
            yield from map(_briefly, problems)
    yield from _ending(document, has_skills=any(row["skills"] for row in document["targets"]))


def _summary(document: CombinedDocument) -> Iterator[_Line]:
    width = min(50, max(len(row["name"]) for row in document["targets"]))
    width = max(width, len(combined.SUMMARY_COLUMNS[0]))

    def line(cells: Sequence[str], style: str, verdict_style: str) -> _Line:
        name, verdict, skills, errors, warnings, remark = cells
        rest = f"{skills:>8}{errors:>8}{warnings:>10}  {remark}"
        return _line((f"{name:<{width}}  ", style), (f"{verdict:<10}", verdict_style), (rest, style))

    yield line(combined.SUMMARY_COLUMNS, "dim", "dim")
    for row in document["targets"]:
        yield line(combined.summary_cells(row), "", _VERDICT_STYLES[row["verdict"].capitalize()])


def _verification(document: VerificationDocument) -> Iterator[_Line]:
    yield from _details(document["server"]["name"], document)
    yield from _ending(document, has_skills=bool(document["skills"]))


def _details(title: str, document: VerificationDocument) -> Iterator[_Line]:
    server = document["server"]
    yield from _target(title, server, document["inspector_version"], *policy_details(document))
    for connection in document.get("connections", ()):
        yield _line()
        yield from _connection(connection)
    if document["skills"]:
        yield _line()
        yield from _skills(document)
    for problem in document["problems"]:
        if not problem.get("known"):
            yield _line()
            yield from _problem(problem, findings_of(document, problem))
    yield from _baseline(document)
    if document["hosts"]:
        yield _line()
        yield _line(("Hosts", "bold"))
        width = max(len(host["title"]) for host in document["hosts"]) + 2
        for host in document["hosts"]:
            yield _line(f"  {host['title']:<{width}}{host['summary']}", (f"  ({host['basis']})", "dim"))
        for detail in wording.host_details(document):
            yield _wrapped(4, detail)
    yield from _not_checked(wording.omissions(document))


def _baseline(document: VerificationDocument) -> Iterator[_Line]:
    known = [problem for problem in document["problems"] if problem.get("known")]
    if known:
        yield _line()
        yield _line(("Known", "bold"))
    yield from map(_briefly, known)
    fixed = fixed_lines(document)
    if fixed:
        yield _line()
        yield _line(("Fixed", "bold"), ("  --update-baseline removes these from the baseline", "dim"))
    for line in fixed[:_CHANGED_FINDINGS_SHOWN]:
        yield _line("  ", _MARKS["fine"], f" {line}")
    yield from _and_more(fixed, _CHANGED_FINDINGS_SHOWN)


def _briefly(problem: ProblemRow) -> _Line:
    places = count(len(problem["findings"]), problem["severity"])
    return _line(f"  · {problem['title']}", (f"  {problem['rule']}, {places}", "dim"))


def _connection(connection: ConnectionRow) -> Iterator[_Line]:
    yield _line(_MARKS[connection["mark"]], " ", (timelines.title(connection), "bold"))
    yield _wrapped(2, (timelines.introduction(connection), "dim"))
    for step in connection["steps"]:
        time = (f"{timelines.show_seconds(step['seconds']):>10}  ", "dim")
        yield _line(time, _MARKS[step["mark"]], f" {step['asked']}", (f" → {step['got']}", "dim"))
    yield _wrapped(2, connection["stopped"])
    for cause in connection["causes"]:
        label = (f"{wording.cause_label(cause['proven'])}: ", "red")
        yield _wrapped(2, label, f"{cause['summary']}. ", (cause["proof"], "dim"))
        yield _wrapped(2, ("Fix: ", "bold"), cause["fix"])
    if connection["remark"]:
        yield _wrapped(2, connection["remark"])


def _skills(document: VerificationDocument) -> Iterator[_Line]:
    skills = document["skills"]
    is_listing = document["report"] == "listing"
    notable = [skill for skill in skills if skill["status"] != SkillStatus.VERIFIED or skill["unlisted"]]
    verified = len(skills) - len(notable)
    if verified > _VERIFIED_SHOWN and not is_listing:
        skills = notable
        yield _line("  ", _MARKS["verified"], f" {count(verified, 'skill')} verified")
    width = min(50, max((len(skill["label"]) for skill in skills), default=0))
    for skill in skills:
        mark, style = _MARKS[skill["status"]]
        status: str = skill["status"]
        amount = _amount(skill)
        if skill["unlisted"]:
            amount += f", {wording.NOT_LISTED}"
        elif is_listing and status == SkillStatus.UNCHECKED:
            status = "listed"
        label = f" {skill['label']:<{width}}  "
        yield _line("  ", (mark, style), label, (f"{status:<14}", style), (amount, "dim"))
        if is_listing:
            yield _line((f"    {skill['key']}", "dim"))
            description = string(skill["entry"], "frontmatter", "description")
            if description:
                yield _line("    ", shorten(" ".join(description.split()), 100))


def _amount(skill: SkillRow) -> str:
    if string(skill["entry"], "resources") == "dynamic":
        return "dynamic"
    size = sum(file["listed"]["size"] or file["served"]["size"] or 0 for file in skill["files"])
    return f"{count(len(skill['files']), 'file')}, {show_size(size)}"


def _problem(problem: ProblemRow, findings: list[FindingRow]) -> Iterator[_Line]:
    kind = wording.problem_kind(problem)
    mark, style = _MARKS[kind]
    title = problem["title"]
    if len(findings) > 1:
        title += f" ({len(findings):,} times)"
    yield _line(
        (f"{mark} {wording.problem_label(problem)}", f"bold {style}"),
        "  ",
        (title, "bold"),
        (f"  {problem['rule']}", "dim"),
    )
    cause = problem["cause"]
    if cause:
        label = f"{wording.cause_label(cause['proven'])}: "
        yield _wrapped(2, (label, style), f"{cause['summary']}. ", (cause["proof"], "dim"))
    has_one_fix = all(finding["fix"] == problem["fix"] for finding in findings[:_PLACES_SHOWN])
    for finding in findings[:_PLACES_SHOWN]:
        yield _line("  ", (finding["where"], "cyan"), "  ", finding["message"])
        for line in printable(finding["evidence"]).splitlines():
            yield _line(("    │ " + line, "dim"))
        if finding is findings[0] and problem["excerpt"]:
            yield from _excerpt(problem["excerpt"])
        if not has_one_fix:
            yield from _fix(finding["fix"])
    yield from _and_more(findings, _PLACES_SHOWN)
    if has_one_fix:
        yield from _fix(problem["fix"])


def _fix(text: str) -> Iterator[_Line]:
    step = TERMINAL_STEP.search(text)
    if step is None:
        yield _wrapped(2, ("Fix: ", "bold"), text)
        return
    yield _wrapped(2, ("Fix: ", "bold"), f"{text[: step.start()]} {step['words']}")
    yield _line(("    " + step["command"], "bold"))
    yield _wrapped(2, text[step.end() :].strip())


def _and_more(rows: Sized, shown: int) -> Iterator[_Line]:
    if len(rows) > shown:
        yield _line((f"  … and {len(rows) - shown:,} more; the JSON and HTML reports list them", "dim"))


def _excerpt(excerpt: Excerpt) -> Iterator[_Line]:
    old = (f"- {excerpt['old']}", "red")
    new = (f"+ {excerpt['new']}", "green")
    yield _line("    ", old, "  ", new, (f"  {excerpt['summary']}", "dim"))
    yield from _diff_lines(excerpt)


def _diff_lines(excerpt: Excerpt) -> Iterator[_Line]:
    for line in unified(excerpt):
        style = _SIGN_STYLES[line.sign]
        drawn = [(text, f"{style} reverse" if changed else style) for text, changed, _ in line.pieces]
        yield _line("    ", (f"{line.sign} {line.number:>4}  ", style), *drawn)
    if excerpt["cut"]:
        yield _wrapped(4, (f"… {excerpt['cut']}", "yellow"))


def _comparison(document: ComparisonDocument) -> Iterator[_Line]:
    old_name, new_name = wording.side_names(document)
    yield from _target(f"Old: {old_name}", document["old"], document["inspector_version"])
    yield from _target(f"New: {new_name}", document["new"], document["inspector_version"])
    yield from _missing_tools(document)
    yield from _review_first(document)
    for skill in in_review_order(document["skills"]):
        yield _line()
        yield from _skill_change(skill)
    yield from _tool_changes(document)
    yield from _findings(("New findings", "bold red"), document["findings"]["new"])
    yield from _findings(("Fixed findings", "bold green"), document["findings"]["fixed"])
    for warning in document["warnings"]:
        yield _line()
        yield _wrapped(0, ("! " + warning, "yellow"))
    yield from _not_checked(document["not_checked"])
    yield from _ending(document, has_skills=True)


def _findings(title: _Text, findings: list[FindingRow]) -> Iterator[_Line]:
    if not findings:
        return
    yield _line()
    yield _line(title)
    for finding in findings[:_CHANGED_FINDINGS_SHOWN]:
        kind = f"  {wording.problem_kind(finding):<7} {finding['rule']}  "
        yield _line(kind, (finding["where"], "cyan"), "  ", finding["message"])
    yield from _and_more(findings, _CHANGED_FINDINGS_SHOWN)


def _missing_tools(document: ComparisonDocument) -> Iterator[_Line]:
    places = wording.missing_tools(document)
    if places:
        yield _line()
        yield _line((wording.MISSING_TOOLS, "bold"))
    for place, sentence in places[:_POINTS_SHOWN]:
        where = f"{place['label']}/{place['path']}:{place['line']}"
        yield _line(("  ! ", "bold yellow"), (where, "cyan"), "  ", sentence)
    yield from _and_more(places, _POINTS_SHOWN)


def _tool_changes(document: ComparisonDocument) -> Iterator[_Line]:
    tools = document["tools"] or []
    if tools:
        yield _line()
        yield _line(("Tools", "bold"))
    for tool in tools[:_POINTS_SHOWN]:
        mark, style = _MARKS[tool["change"]]
        yield _line("  ", (f"{mark} {tool['name']}", style), f"  {wording.tool_change(tool)}")
    yield from _and_more(tools, _POINTS_SHOWN)


def _review_first(document: ComparisonDocument) -> Iterator[_Line]:
    points = review_points(document)
    revoked = [
        skill["label"] for skill in document["skills"] if Concern.APPROVAL_REVOKED in skill["concerns"]
    ]
    if points or revoked:
        yield _line()
        yield _line(("Review first", "bold"))
    for point in points[:_POINTS_SHOWN]:
        yield _line(_concern(point.concern), (point.skill["label"], "cyan"), "  ", point.subject)
    if len(points) > _POINTS_SHOWN:
        yield _line((f"  … and {len(points) - _POINTS_SHOWN:,} more, each marked below", "dim"))
    if revoked:
        yield _line(_concern(Concern.APPROVAL_REVOKED), (some_of(revoked), "cyan"))


def _concern(concern: Concern) -> _Text:
    return f"  ! {wording.CONCERNS[concern]:<18}", "bold yellow"


def _skill_change(skill: SkillChangeRow) -> Iterator[_Line]:
    versions = wording.skill_versions(skill)
    yield _change("", skill, skill["label"], versions and f"version {versions}")
    for sentence in wording.callouts(skill):
        yield _wrapped(2, (sentence, "yellow"))
    for field in skill["frontmatter"]:
        name = (f"{field['path']}: ", "cyan")
        if field["excerpt"]:
            yield _line("  ", name)
            yield from _diff_lines(field["excerpt"])
        else:
            old, new = short_values(field)
            yield _line("  ", name, (old, "red"), " → ", (new, "green"))
    for file in in_review_order(skill["files"]):
        yield _change("  ", file, file["path"], _status_change(file))
        if file["note"]:
            yield _wrapped(4, (file["note"], "dim"))
        if file["excerpt"]:
            yield _wrapped(4, (file["excerpt"]["summary"], "dim"))
            yield from _diff_lines(file["excerpt"])


def _status_change(file: FileChangeRow) -> str:
    if file["old"] and file["new"] and file["old"]["status"] != file["new"]["status"]:
        return f"(was {file['old']['status']}, now {file['new']['status']})"
    return ""


def _change(indent: str, row: ChangeRow, name: str, remark: str) -> _Line:
    mark, style = _MARKS[row["change"]]
    parts: list[_Text] = [indent, (f"{mark} {name}", f"bold {style}"), f"  {wording.what_happened(row)}"]
    parts += [
        (f"  {detail}", "dim") for detail in (remark, wording.size_change(row["size_change"])) if detail
    ]
    if row["concerns"]:
        parts.append((f"  ! {wording.concern_labels(row)}", "bold yellow"))
    return _line(*parts)
