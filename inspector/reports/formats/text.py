"""The text report, for a terminal. The verdict comes last, so that it is on screen when the run ends.

Unless it is verbose, it says each thing once, and ends with what it held back.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from inspector.model.frozen import frozen
from inspector.model.results.findings import Severity
from inspector.model.results.result import SkillStatus, Verdict
from inspector.model.text import TERMINAL_STEP, count, printable, shorten, show_size, some_of
from inspector.model.values import string
from inspector.reports import combined, timelines, wording
from inspector.reports.baseline import fixed_lines, policy_details
from inspector.reports.catalogs import tight_budgets
from inspector.reports.diffs.unified import unified
from inspector.reports.formats.text_comparison import comparison_lines
from inspector.reports.formats.text_lines import (
    MARKS,
    VERDICT_STYLES,
    Part,
    TextLine,
    and_more,
    as_text,
    diff_line,
    line,
    not_checked,
    prose,
    target,
    verdict,
)
from inspector.reports.source_paths import path_to_open
from inspector.reports.types import (
    CauseRow,
    CombinedDocument,
    ConnectionRow,
    Document,
    Excerpt,
    FindingRow,
    HostRow,
    LossRow,
    ProblemRow,
    SkillRow,
    TargetRow,
    VerificationDocument,
)
from inspector.reports.views import findings_of, have_one_fix, have_one_proof

_ITEMS_SHOWN = 4  # of a problem's places, and of other lists
_CHANGED_ROWS_SHOWN = 4
_FEW_NOTES = 3  # findings; with nothing worse, they are shown in full
# These notes say what the run or a host does not see, so they are never held back.
_NOTES_IN_FULL = ("files-left-out", "skills-unlisted", "mentioned-skill-unlisted", "skill-not-shown")
_HOST_MARKS = {"nothing": MARKS["fine"], "some": MARKS["warning"], "all": MARKS["error"]}


def render(document: Document, *, verbose: bool = True) -> str:
    return as_text(report_lines(document, verbose=verbose))


def report_lines(document: Document, *, verbose: bool, width: int = 100) -> Iterator[TextLine]:
    return _TextReport(verbose, width).lines(document)


@frozen
class _TextReport:
    verbose: bool
    width: int

    @property
    def _most(self) -> int:
        return sys.maxsize if self.verbose else _ITEMS_SHOWN

    def lines(self, document: Document) -> Iterator[TextLine]:
        if document["report"] == "comparison":
            yield from comparison_lines(document, verbose=self.verbose)
            return
        if document["report"] == "combined":
            reports = document["reports"]
            blocks = [_table(document), *self._targets(document)]
        else:
            reports = [document]
            blocks = self._target(document["server"]["name"], document)
        ending = [*self._small_print(document, reports), verdict(document)]
        yield from _spaced([*blocks, ending] if len(blocks) > 1 else [blocks[0] + ending])

    def _small_print(self, document: Document, reports: list[VerificationDocument]) -> Iterator[TextLine]:
        sentences = [document["notice"]] if any(report["skills"] for report in reports) else []
        if not self.verbose and (held_back := _held_back(reports)):
            sentences.append(f"Add --verbose for {held_back}.")
        if sentences:
            yield line((" ".join(sentences), "dim"), hang=0)

    def _targets(self, document: CombinedDocument) -> Iterator[list[TextLine]]:
        if document["problems"]:
            yield [line((f"── {combined.ACROSS_TARGETS}", "bold"))]
            yield from self._problems(list(combined.spanning_problems(document)), None)
        names_by_omission: dict[str, list[str]] = {}
        for report in combined.sections(document):
            title = f"── {report['server']['name']}: {report['verdict']}"
            if self.verbose or report["verdict"] != Verdict.PASSED:
                yield from self._target(title, report)
                continue
            new = [(each, findings_of(report, each)) for each in report["problems"] if not each.get("known")]
            if remarks := [*_one_line_each(new, report["server"]), *self._losses(report)]:
                yield [line((title, "bold")), *remarks]
            for sentence in wording.omissions(report):
                names_by_omission.setdefault(sentence, []).append(report["server"]["name"])
        sentences_by_names: dict[str, list[str]] = {}
        for sentence, names in names_by_omission.items():
            sentences_by_names.setdefault(some_of(names), []).append(sentence)
        omissions = (not_checked(each, f"Not checked in {who}") for who, each in sentences_by_names.items())
        yield list(chain.from_iterable(omissions))

    def _target(self, title: str, document: VerificationDocument) -> list[list[TextLine]]:
        """Return the report of one target, as blocks of lines."""
        server = document["server"]
        version = document["inspector_version"]
        head = list(target(title, server, version, policy_details(document), verbose=self.verbose))
        problems = [(problem, findings_of(document, problem)) for problem in document["problems"]]
        body = [
            *self._connections(document),
            list(self._skills(document)),
            *self._problems(problems, server),
            list(self._fixed(document)),
        ]
        foot = [*self._hosts(document), *not_checked(wording.omissions(document))]
        if all(len(block) <= 1 for block in body):
            return [list(chain(head, *body, foot))]
        return [head, *body, foot]

    def _connections(self, document: VerificationDocument) -> list[list[TextLine]]:
        """Show the judged connection and each new cause in full. Other connections get a line."""
        connections = document.get("connections", [])
        fixed_below = {problem["fix"] for problem in document["problems"] if not _is_minor(problem)}
        seen: list[object] = []
        blocks = []
        others = []
        for connection in connections:
            causes = [(cause["summary"], cause["fix"]) for cause in connection["causes"]]
            is_new = any(cause not in seen for cause in causes)
            if self.verbose or connection["judged"] or is_new or connection is connections[-1]:
                blocks.append(list(_connection(connection, fixed_below, explains=self.verbose or is_new)))
                seen += causes
            else:
                others.append(line(MARKS[connection["mark"]], " ", timelines.title(connection), hang=2))
        return [[*others[-_ITEMS_SHOWN:], *and_more(others, _ITEMS_SHOWN)], *blocks]

    def _skills(self, document: VerificationDocument) -> Iterator[TextLine]:
        is_listing = document["report"] == "listing"
        skills = document["skills"] if self.verbose or is_listing else []
        width = min(40, max((len(skill["label"]) for skill in skills), default=0))
        for skill in skills:
            mark, style = MARKS[skill["status"]]
            name = (mark, style), f" {skill['label']:<{width}}  "
            description = " ".join((string(skill["entry"], "frontmatter", "description") or "").split())
            if not self.verbose:
                remark = f"({wording.NOT_LISTED}) " * skill["unlisted"] + description
                room = max(20, self.width - len(name[1]) - 1)
                yield line(*name, (shorten(remark, room), "dim"))
                continue
            status: str = skill["status"]
            if is_listing and status == SkillStatus.UNCHECKED and not skill["unlisted"]:
                status = "listed"
            yield line("  ", *name, (f"{status:<14}", style), (_amount(skill), "dim"))
            if is_listing:
                yield line((f"    {skill['key']}", "dim"))
                if description:
                    yield line("    ", description, hang=4)

    def _problems(
        self, problems: list[tuple[ProblemRow, list[FindingRow]]], server: TargetRow | None
    ) -> Iterator[list[TextLine]]:
        minor = []
        in_full = self.verbose or _are_few_notes([each for _, findings in problems for each in findings])
        for problem, findings in problems:
            if in_full or not _is_minor(problem):
                yield list(self._problem(problem, findings, server))
            else:
                minor.append((problem, findings))
        yield list(_one_line_each(minor, server))

    def _problem(
        self, problem: ProblemRow, findings: list[FindingRow], server: TargetRow | None
    ) -> Iterator[TextLine]:
        yield _title(problem, len(findings), "bold")
        shown = findings[: self._most]
        style = MARKS[wording.problem_kind(problem)][1]
        has_one_fix = have_one_fix(shown)
        has_one_proof = have_one_proof(shown)
        cause = [_cause(problem["cause"], style, has_one_proof)] if problem["cause"] else []
        if not has_one_fix:  # each place ends with its fix, so the cause must come before them
            yield from cause
        for finding in shown:
            excerpt = problem["excerpt"] if finding is shown[0] else None
            yield from self._place(finding, server, excerpt)
            if finding["cause"] and not has_one_proof:
                yield prose(4, (finding["cause"]["proof"], "dim"))
            if not has_one_fix:
                yield from _fix(finding["fix"], 4)
        yield from and_more(findings, len(shown))
        if has_one_fix:
            yield from cause
            yield from _fix(problem["fix"], 2)

    def _place(
        self, finding: FindingRow, server: TargetRow | None, excerpt: Excerpt | None
    ) -> Iterator[TextLine]:
        message = finding["message"]
        is_proven = finding["cause"] and finding["cause"]["proven"] and "consequences" not in finding
        if finding["rule"] == "digest-mismatch" and is_proven and not self.verbose:
            message = ""  # the two digests add nothing to the proof
        if excerpt:
            message = f"{message} {excerpt['summary']}".strip()
        yield prose(2, _where(finding, server), message)
        for text in printable(finding["evidence"]).splitlines():
            yield line(("    │ " + text, "dim"))
        if excerpt:
            yield from _diff(excerpt if self.verbose else _first_changes(excerpt))

    def _fixed(self, document: VerificationDocument) -> Iterator[TextLine]:
        fixed = fixed_lines(document)
        if fixed:
            yield line(("Fixed", "bold"), ("  --update-baseline removes these from the baseline", "dim"))
        for text in fixed[: self._most]:
            yield prose(2, MARKS["fine"], f" {text}")
        yield from and_more(fixed, self._most)

    def _hosts(self, document: VerificationDocument) -> Iterator[TextLine]:
        hosts = document["hosts"]
        if self.verbose and hosts:
            yield line(("Hosts", "bold"))
            width = max(len(host["title"]) for host in hosts) + 2
            for host in hosts:
                basis = (f"  ({host['basis']})", "dim")
                yield line(f"  {host['title']:<{width}}{host['summary']}", basis, hang=width + 2)
            yield from (prose(4, detail) for detail in wording.host_details(document))
        else:
            for each in wording.host_lines(hosts):
                if any(
                    _says_it_all(loss, each.hosts) for loss in document["unexplained_losses"][: self._most]
                ):
                    continue
                # "Not checked" says that once for all hosts.
                yield prose(0, _HOST_MARKS[each.loses], " ", each.text.replace(" if served over MCP", ""))
        yield from self._losses(document)
        yield from (prose(2, text) for text in tight_budgets(document))

    def _losses(self, document: VerificationDocument) -> Iterator[TextLine]:
        losses = wording.unexplained_losses(document)
        for sentence, fix in losses[: self._most]:
            yield prose(0, MARKS["warning"], " ", sentence, (" Fix: ", "bold"), fix)
        yield from and_more(losses, self._most)


def _spaced(blocks: Iterable[list[TextLine]]) -> Iterator[TextLine]:
    for index, block in enumerate(filter(None, blocks)):
        if index:
            yield line()
        yield from block


def _held_back(reports: list[VerificationDocument]) -> str:
    """Name what only the verbose report has, apart from the routine details of the run."""
    problems = [problem for report in reports for problem in report["problems"]]
    is_held_back = {
        "notes": any(_is_minor(problem) and not problem.get("known") for problem in problems)
        and (len(reports) > 1 or not _are_few_notes(reports[0]["findings"])),
        "known findings": any(problem.get("known") for problem in problems),
        "whole diffs": any(problem["excerpt"] for problem in problems),
        "each connection": any(len(report.get("connections", ())) > 1 for report in reports),
        "each target in full": len(reports) > 1,
        "each skill's URI": any(report["skills"] and report["report"] == "listing" for report in reports),
        "each skill": any(report["skills"] and report["report"] != "listing" for report in reports),
        "each host": any(report["hosts"] for report in reports),
    }
    names = [name for name, applies in is_held_back.items() if applies]
    return wording.joined(names) if names else ""


def _says_it_all(loss: LossRow, hosts: list[HostRow]) -> bool:
    """Return whether this loss is all that the hosts lose, so that they need no line of their own."""
    return all(
        host["name"] in loss["hosts"]
        and (
            len(host["refused"]) + len(host["at_risk"]) == len(loss["skills"])
            and bool(host["server_refusals"] or host["risks"]) == (loss["loses"] == "all")
        )
        for host in hosts
    )


def _table(document: CombinedDocument) -> list[TextLine]:
    width = min(40, max(len(row["name"]) for row in document["targets"]))
    width = max(width, len(combined.SUMMARY_COLUMNS[0]))

    def row_of(cells: Sequence[str], style: str, verdict_style: str) -> TextLine:
        name, word, skills, errors, warnings, remark = cells
        rest = f"{skills:>8}{errors:>8}{warnings:>10}  {remark}"
        return line(
            (f"{name:<{width}}  ", style), (f"{word:<10}", verdict_style), (rest, style), hang=width + 2
        )

    rows = [
        row_of(combined.summary_cells(row), "", VERDICT_STYLES[row["verdict"].capitalize()])
        for row in document["targets"]
    ]
    return [row_of(combined.SUMMARY_COLUMNS, "dim", "dim"), *rows]


def _connection(connection: ConnectionRow, fixed_below: set[str], *, explains: bool) -> Iterator[TextLine]:
    yield line(MARKS[connection["mark"]], " ", (timelines.title(connection), "bold"), hang=2)
    yield prose(2, (timelines.introduction(connection), "dim"))
    for step in connection["steps"]:
        time = (f"{timelines.show_seconds(step['seconds']):>10}  ", "dim")
        yield line(time, MARKS[step["mark"]], f" {step['asked']}", (f" → {step['got']}", "dim"), hang=14)
    yield prose(2, connection["stopped"])
    if connection["causes"] and not explains:
        yield prose(2, ("The cause is the same as above.", "dim"))
    for cause in connection["causes"] if explains else ():
        yield _cause(cause, "red", with_proof=True)
        yield from _fix("See the finding below." if cause["fix"] in fixed_below else cause["fix"], 2)
    if connection["remark"]:
        yield prose(2, connection["remark"])


def _amount(skill: SkillRow) -> str:
    text = "dynamic"
    if string(skill["entry"], "resources") != "dynamic":
        size = sum(file["listed"]["size"] or file["served"]["size"] or 0 for file in skill["files"])
        text = f"{count(len(skill['files']), 'file')}, {show_size(size)}"
    return f"{text}, {wording.NOT_LISTED}" if skill["unlisted"] else text


def _is_minor(problem: ProblemRow) -> bool:
    if problem["severity"] == Severity.NOTE:
        return not problem["incomplete"] and problem["rule"] not in _NOTES_IN_FULL
    return problem.get("known", False)


def _are_few_notes(findings: list[FindingRow]) -> bool:
    """Return whether the only findings are a few notes, one of them about a file, which may be the fault."""
    only_notes = all(each["severity"] == Severity.NOTE and not each.get("known") for each in findings)
    return only_notes and len(findings) <= _FEW_NOTES and any(each["file"] for each in findings)


def _where(finding: FindingRow, server: TargetRow | None) -> Part:
    where = finding["where"]
    if server and (path := path_to_open(server, finding)):
        where = path
    elif server and finding["skill"] is None:
        where = ""  # the target itself, which the heading names
    return where and f"{where}  ", "cyan"


def _one_line_each(
    problems: list[tuple[ProblemRow, list[FindingRow]]], server: TargetRow | None
) -> Iterator[TextLine]:
    """Give each rule a line, with its first place and message. Known findings are only counted."""
    by_kind: dict[tuple[str, str], tuple[ProblemRow, list[FindingRow]]] = {}
    for problem, findings in problems:
        by_kind.setdefault((problem["rule"], wording.problem_label(problem)), (problem, []))[1].extend(
            findings
        )
    for (rule, label), (problem, findings) in by_kind.items():
        if problem.get("known"):
            yield _title(problem, len(findings), "")
            continue
        mark, style = MARKS[wording.problem_kind(problem)]
        more = f" (and {len(findings) - 1:,} more)" if len(findings) > 1 else ""
        place = _where(findings[0], server)
        yield line(
            (f"{mark} {label}  ", style), place, findings[0]["message"], (f"{more}  {rule}", "dim"), hang=2
        )


def _title(problem: ProblemRow, times: int, weight: str) -> TextLine:
    mark, style = MARKS["neutral" if problem.get("known") else wording.problem_kind(problem)]
    label = f"{mark} {wording.problem_label(problem)}  "
    title = problem["title"] + (f" ({times:,} times)" if times > 1 else "")
    return line(
        (label, f"{weight} {style}"), (title, weight), (f"  {problem['rule']}", "dim"), hang=len(label)
    )


def _cause(cause: CauseRow, style: str, with_proof: bool) -> TextLine:
    label = f"{wording.cause_label(cause['proven'])}: "
    return prose(2, (label, style), f"{cause['summary']}. ", (cause["proof"] if with_proof else "", "dim"))


def _fix(text: str, indent: int) -> Iterator[TextLine]:
    step = TERMINAL_STEP.search(text)
    if step is None:
        yield prose(indent, ("Fix: ", "bold"), text)
        return
    yield prose(indent, ("Fix: ", "bold"), f"{text[: step.start()]} {step['words']}")
    yield line(" " * (indent + 2), (step["command"], "bold"))
    if rest := text[step.end() :].strip():
        yield prose(indent, rest)


def _first_changes(excerpt: Excerpt) -> Excerpt:
    """Keep the first changed rows of a diff. Of a change that is invisible, one example is enough."""
    rows = [row for row in excerpt["rows"] if "skipped" not in row and row["changed"]]
    pieces = (piece for row in rows for side in (row["old"], row["new"]) if side for piece in side["pieces"])
    is_invisible = all(is_symbol for _, is_changed, is_symbol in pieces if is_changed)
    if is_invisible and all(row["old"] and row["new"] for row in rows):
        return excerpt | {"rows": [*rows[:1]], "cut": None if rows else excerpt["cut"]}
    if len(rows) > _CHANGED_ROWS_SHOWN:
        return excerpt | {"rows": [*rows[:_CHANGED_ROWS_SHOWN]], "cut": "--verbose shows more of the diff."}
    return excerpt | {"rows": [*rows]}


def _diff(excerpt: Excerpt) -> Iterator[TextLine]:
    sides = {"-": excerpt["old"], "+": excerpt["new"], " ": ""}
    for each in unified(excerpt):
        yield diff_line(each, f"{sides[each.sign]:<6}")
    if excerpt["cut"]:
        yield prose(4, (f"… {excerpt['cut']}", "dim"))
