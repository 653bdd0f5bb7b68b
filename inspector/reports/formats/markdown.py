"""The Markdown report, for a pull request comment or a job summary, and one finding as a bug report."""

import json
from collections.abc import Iterable
from itertools import pairwise

from inspector.checks.rules import RULES
from inspector.model.evidence.replies import Reply
from inspector.model.masker import Masker
from inspector.model.results.findings import Finding
from inspector.model.results.result import Result, SkillResult, SkillStatus, Verdict
from inspector.model.text import count, one_line, shorten
from inspector.model.values import Json
from inspector.reports import combined, timelines, wording
from inspector.reports.baseline import fixed_lines, policy_details
from inspector.reports.catalogs import tight_budgets
from inspector.reports.diffs.excerpts import excerpt_of
from inspector.reports.diffs.unified import unified_text
from inspector.reports.document import describe_finding, describe_target
from inspector.reports.formats.markdown_escape import block, code, plain, whole_block
from inspector.reports.formats.summary import passes_with_losses, summarize
from inspector.reports.marks import words as marks
from inspector.reports.types import (
    CauseRow,
    ChangeRow,
    CombinedDocument,
    ComparisonDocument,
    ConnectionRow,
    Document,
    Excerpt,
    FieldChangeRow,
    FileChangeRow,
    FindingRow,
    ProblemRow,
    SkillChangeRow,
    SkillRow,
    TargetRow,
    VerificationDocument,
)
from inspector.reports.views import (
    ReviewPoint,
    findings_of,
    have_one_fix,
    have_one_proof,
    in_review_order,
    review_points,
    short_values,
)

MAX_CHARACTERS = 60_000

_MIN_PER_TARGET = 6000  # characters
_PLACES_SHOWN = 15
_OMISSIONS_SHOWN = 10
_EVIDENCE_SHOWN = 6000  # characters, shared by all the findings of a problem
_DIFF_SHOWN = 15_000  # characters
_PLURALS = {
    "use of a missing tool": "uses of missing tools",
    "permission or script": "permissions or scripts",
    "changed field or file": "changed fields or files",
}
_STEP_SIGNS = {"fine": "✅ ", "faulty": "❌ ", "neutral": ""}
_SIGNS = {"Passed": "✅", "Same": "✅", "Listed": "📋", "Failed": "❌", "Different": "🔶", "Incomplete": "⚠️"}


def render(document: Document) -> str:
    if document["report"] == "comparison":
        return _comparison(document)
    if document["report"] == "combined":
        return _combined(document)
    return _verification(document, MAX_CHARACTERS, _summary(document), [_notice(document)])


def _target(server: TargetRow, version: str) -> str:
    return "\n".join(f"- {name}: {code(value)}" for name, value in wording.target_details(server, version))


def _size(part: str) -> int:
    """Count characters as GitHub does, including the blank line that follows."""
    return len(part.encode("utf-16-le")) // 2 + 2


def _within_limit(
    head: list[str], sections: dict[str, list[str]], foot: list[str], limit: int = MAX_CHARACTERS
) -> str:
    """Build the report, with as much of each section as fits. A section's key is the noun for its parts."""
    room = limit - 500 - sum(map(_size, head + foot))
    body = []
    cut = []
    for noun, parts in sections.items():
        for index, part in enumerate(parts):
            if _size(part) > room:
                cut.append(count(len(parts) - index, noun, _PLURALS.get(noun, "")))
                break
            room -= _size(part)
            body.append(part)
    if cut:
        body.append(
            f"**Cut to fit {MAX_CHARACTERS:,} characters:** {', '.join(cut)}."
            " The HTML and JSON reports have them."
        )
    return _joined([*head, *body, *foot]) + "\n"


def _joined(parts: list[str]) -> str:
    """Join parts as paragraphs, keeping the items of a list and the rows of a table together."""
    lines = [parts[0]]
    for before, part in pairwise(parts):
        last_line = before.rpartition("\n")[2]
        if not (last_line.startswith(("- ", "| ")) and part.startswith(last_line[:2])):
            lines.append("")
        lines.append(part)
    return "\n".join(lines)


def _head(document: Document, name: str) -> list[str]:
    verdict = document["verdict_text"]
    return [f"## {_sign(document)} {verdict}: {name}", document["headline"]]


def _sign(document: Document) -> str:
    return "🟡" if passes_with_losses(document) else _SIGNS[document["verdict_text"]]


def _summary(document: VerificationDocument | CombinedDocument) -> list[str]:
    summary = summarize(document)
    answers = list(summary.answers)
    if summary.first_fixes:
        fix = summary.first_fixes[0]
        answers.append(
            ("What to fix first", f"{fix.title}, in {fix.place}." if fix.place else f"{fix.title}.")
        )
    return [
        f"- **{question}{'' if question.endswith('?') else ':'}** {plain(answer)}"
        for question, answer in answers
    ]


def _not_checked(left_out: list[str]) -> list[str]:
    parts = []
    if left_out:
        parts.append("### Not checked")
        parts += [f"- {plain(shorten(one_line(sentence), 1000))}" for sentence in left_out[:_OMISSIONS_SHOWN]]
    if len(left_out) > _OMISSIONS_SHOWN:
        parts.append(_and_more(len(left_out) - _OMISSIONS_SHOWN))
    return parts


def _notice(document: Document) -> str:
    return f"_{document['notice']}_"


def _and_more(number: int) -> str:
    return f"- … and {number:,} more; the JSON and HTML reports list them"


def _titled(title: str, parts: list[str]) -> list[str]:
    """Add a title to the first part, so that a cut never leaves the title alone."""
    if not parts:
        return []
    return [f"### {title}\n\n{parts[0]}", *parts[1:]]


def _combined(document: CombinedDocument) -> str:
    head = [*_head(document, combined.title(document)), *_summary(document)]
    head += [_table_row(combined.SUMMARY_COLUMNS), "| --- | --- | --: | --: | --: | --- |"]
    rows = []
    for row, report in zip(document["targets"], document["reports"], strict=True):
        name, verdict, *others = combined.summary_cells(row)
        rows.append(_table_row([code(name), f"{_sign(report)} {verdict}", *map(plain, others)]))
    problems = [_problem(*each) for each in combined.spanning_problems(document)]
    # Targets share the room evenly. Those that passed come last, so they are cut first.
    reports = sorted(combined.sections(document), key=lambda report: report["verdict"] == Verdict.PASSED)
    room = MAX_CHARACTERS - 1000 - sum(map(_size, [*head, *rows, *problems]))
    share = max(_MIN_PER_TARGET, room // len(reports))
    sections = {
        "table row": rows,
        "problem": _titled(combined.ACROSS_TARGETS, problems),
        "target": [_target_section(report, share) for report in reports],
    }
    return _within_limit(head, sections, [_notice(document)])


def _table_row(cells: Iterable[str]) -> str:
    # A pipe ends a cell even inside code, and renderers disagree on how to escape it there.
    return "| " + " | ".join(cell.replace("|", "¦") for cell in cells) + " |"


def _target_section(report: VerificationDocument, limit: int) -> str:
    text = _verification(report, limit, [], []).rstrip()
    if report["verdict"] != Verdict.PASSED:
        return text
    title, _, details = text.partition("\n\n")
    return f"{title}\n\n<details><summary>Details</summary>\n\n{details}\n\n</details>"


def _verification(document: VerificationDocument, limit: int, summary: list[str], foot: list[str]) -> str:
    server = document["server"]
    new = [problem for problem in document["problems"] if not problem.get("known")]
    problems = [_problem(problem, findings_of(document, problem)) for problem in new]
    known = [_known(problem) for problem in document["problems"] if problem.get("known")]
    skills = sorted(document["skills"], key=lambda skill: skill["status"] == SkillStatus.VERIFIED)
    connections = [_connection(each) for each in reversed(document.get("connections", []))]
    sections = {
        "connection": _titled("What the host did", connections),
        "problem": _titled("What to fix", problems),
        "known problem": _titled("Known", known),
        "fixed finding": _titled("Fixed", [f"- {code(line)}" for line in fixed_lines(document)]),
        "review mark": _titled("Review marks", _marks(document)),
        "host": _titled("Hosts", _hosts(document)),
        "skill": _titled("Skills", [_skill(skill) for skill in skills]),
    }
    run = ["### About this run", _target(server, document["inspector_version"])]
    run += [f"- {name}: {code(value)}" for name, value in policy_details(document)]
    head = [*_head(document, code(server["name"])), *summary]
    return _within_limit(head, sections, [*_not_checked(wording.omissions(document)), *run, *foot], limit)


def _connection(connection: ConnectionRow) -> str:
    parts = [f"#### {plain(timelines.title(connection))}", plain(timelines.introduction(connection))]
    for step in connection["steps"]:
        sign = _STEP_SIGNS[step["mark"]]
        seconds = timelines.show_seconds(step["seconds"])
        parts.append(f"- {seconds}: {plain(step['asked'])} → {sign}{plain(step['got'])}")
    parts.append(plain(connection["stopped"]))
    for cause in connection["causes"]:
        parts += _explanation(cause, cause["fix"])
    if connection["remark"]:
        parts.append(plain(connection["remark"]))
    return _joined(parts)


def _hosts(document: VerificationDocument) -> list[str]:
    lines = [plain(line.text) for line in wording.host_lines(document["hosts"])]
    lines += [f"{plain(loss)} **Fix:** {plain(fix)}" for loss, fix in wording.unexplained_losses(document)]
    lines += map(plain, tight_budgets(document))
    if document["hosts"]:
        bases = "; ".join(f"{host['title']} {host['basis']}" for host in document["hosts"])
        lines.append(f"_{bases}. The HTML and JSON reports have each host's reasons._")
    return [f"- {line}" for line in lines]


def _skill(skill: SkillRow) -> str:
    line = f"- {code(skill['label'])}: {skill['status']}, {count(len(skill['files']), 'file')}"
    if skill["unlisted"]:
        line += f", {wording.NOT_LISTED}"
    return line


def _marks(document: VerificationDocument) -> list[str]:
    lines = []
    for skill, mark in marks.marked_skills(document):
        line = f"- **{marks.MARK_WORDS[mark['state']]}:** {code(skill['label'])}, {marks.when_marked(mark)}"
        lines.append(f"{line}: {plain(mark['note'])}" if mark["note"] else line)
    if not lines:
        return []
    lines += [f"- Not reviewed: {code(label)}" for label in marks.unmarked_labels(document)]
    return [f"{marks.marks_summary(document)}.", *lines]


def _cause(cause: CauseRow, *, with_proof: bool = True) -> str:
    text = f"**{wording.cause_label(cause['proven'])}:** {plain(cause['summary'])}."
    return f"{text} {plain(cause['proof'])}" if with_proof else text


def _explanation(cause: CauseRow | None, fix: str) -> list[str]:
    return [*([_cause(cause)] if cause else []), f"**Fix:** {plain(fix)}"]


def _place(finding: FindingRow) -> str:
    return f"{code(finding['where'])}: {plain(finding['message'])}"


def _problem(problem: ProblemRow, findings: list[FindingRow]) -> str:
    kind = wording.problem_label(problem).capitalize()
    parts = [f"#### {kind}: {plain(problem['title'])} ([{problem['rule']}]({problem['spec']}))"]
    shown = findings[:_PLACES_SHOWN]
    has_one_fix = have_one_fix(shown)
    has_one_proof = have_one_proof(shown)
    if problem["cause"]:
        parts.append(_cause(problem["cause"], with_proof=has_one_proof))
    if has_one_fix:
        parts.append(f"**Fix:** {plain(problem['fix'])}")
    for finding in shown:
        parts.append(f"- {_place(finding)}")
        if finding["cause"] and not has_one_proof:
            parts[-1] += f" {plain(finding['cause']['proof'])}"
        if not has_one_fix:
            parts[-1] += f" **Fix:** {plain(finding['fix'])}"
        if finding["evidence"]:
            parts.append(block(shorten(finding["evidence"], _EVIDENCE_SHOWN // len(shown))))
        if finding is shown[0] and problem["excerpt"]:
            parts.append(_diff(problem["excerpt"]))
    if len(findings) > _PLACES_SHOWN:
        parts.append(_and_more(len(findings) - _PLACES_SHOWN))
    return _joined(parts)


def _known(problem: ProblemRow) -> str:
    places = count(len(problem["findings"]), problem["severity"])
    return f"- {plain(problem['title'])} ({code(problem['rule'])}): {places}"


def _diff(excerpt: Excerpt) -> str:
    return whole_block(unified_text(excerpt, _DIFF_SHOWN), "diff")


def _comparison(document: ComparisonDocument) -> str:
    version = document["inspector_version"]
    head = _head(document, " → ".join(map(code, wording.side_names(document))))
    head += [f"> ⚠️ {plain(warning)}" for warning in document["warnings"]]
    skills = in_review_order(document["skills"])
    summaries = [_change(skill, skill["label"], wording.skill_versions(skill)) for skill in skills]
    details = [part for skill in skills for part in _details(skill)]
    findings = document["findings"]
    missing = [
        f"- ⚠️ {code(place['label'])}, {code(place['path'])} line {place['line']}: {plain(sentence)}"
        for place, sentence in wording.missing_tools(document)
    ]
    tools = [f"- {code(tool['name'])} {plain(wording.tool_change(tool))}" for tool in document["tools"] or ()]
    sections = {
        "use of a missing tool": _titled(wording.MISSING_TOOLS, missing),
        "permission or script": _titled("Review first", [_point(each) for each in review_points(document)]),
        "changed skill": _titled("Skills", summaries),
        "new finding": _titled("New findings", [_finding(finding) for finding in findings["new"]]),
        "fixed finding": _titled("Fixed findings", [_finding(finding) for finding in findings["fixed"]]),
        "changed tool": _titled("Tools", tools),
        "changed field or file": _titled("What changed", details),
    }
    sides = ["### Old", _target(document["old"], version), "### New", _target(document["new"], version)]
    return _within_limit(head, sections, [*sides, *_not_checked(document["not_checked"]), _notice(document)])


def _point(point: ReviewPoint) -> str:
    return f"- ⚠️ **{wording.CONCERNS[point.concern]}** in {code(point.skill['label'])}: {code(point.subject)}"


def _finding(finding: FindingRow) -> str:
    return f"- {wording.problem_kind(finding)} `{finding['rule']}` in {_place(finding)}"


def _change(row: ChangeRow, name: str, versions: str = "") -> str:
    text = f"- {code(name)} {row['change']}"
    if "renamed_from" in row:
        text += f" from {code(row['renamed_from'])}"
    if versions:
        text += f", version {code(versions)}"
    if row["size_change"]:
        text += f", {wording.size_change(row['size_change'])}"
    if row["concerns"]:
        text += f": **{wording.concern_labels(row)}**"
    return text


def _details(skill: SkillChangeRow) -> list[str]:
    """Return the Markdown for each changed field and file. The first string includes the skill's heading."""
    heading = [f"#### {code(skill['label'])}", *map(plain, wording.callouts(skill))]
    parts = [*map(_field_change, skill["frontmatter"]), *map(_file_change, in_review_order(skill["files"]))]
    return [_joined([*heading, *parts[:1]]), *parts[1:]]


def _field_change(field: FieldChangeRow) -> str:
    if field["excerpt"]:
        return _joined([f"- {code(field['path'])}:", _diff(field["excerpt"])])
    return f"- {code(field['path'])}: {' → '.join(map(code, short_values(field)))}"


def _file_change(file: FileChangeRow) -> str:
    line = _change(file, file["path"])
    if file["note"]:
        line += f". {file['note']}"
    if file["excerpt"]:
        return _joined([line, _diff(file["excerpt"])])
    return line


def bug_report(result: Result, finding: Finding) -> str:
    """Return one finding as a bug report, with the request and the response."""
    result, finding = Masker(result.capture.secrets).masked((result, finding))
    capture = result.capture
    rule = RULES[finding.rule]
    described = describe_finding(result, finding)
    parts = [
        f"## {plain(rule.title)}",
        _place(described),
        *_explanation(described["cause"], described["fix"]),
        f"**Why it matters:** {plain(rule.reason)} ([{rule.name}]({rule.spec}))",
    ]
    if finding.evidence:
        parts.append(block(finding.evidence))
    excerpt = excerpt_of(result, finding)
    if excerpt:
        parts.append(_diff(excerpt))
    if finding.reply and capture.handshake:
        request = {"method": finding.reply.method, "params": dict(finding.reply.params)}
        response = _response(finding.reply, result.by_key.get(finding.skill or ""))
        parts += ["### Request", _json_block(request), "### Response", _json_block(response)]
    parts += ["### Checked with", _target(describe_target(capture), capture.inspector_version)]
    return "\n\n".join(parts) + "\n"


def _response(reply: Reply, skill: SkillResult | None) -> Json:
    """Return the reply. For a page of the listing, keep only the entry that the finding is about."""
    failure = reply.failure
    if failure:
        return {"error": {"code": failure.code, "message": failure.message, "data": failure.data}}
    if skill and reply.method == "skills/list":
        return {"result": reply.result | {"skills": [skill.skill.entry.raw]}}
    return {"result": reply.result}


def _json_block(message: Json) -> str:
    return block(json.dumps(message, indent=2, ensure_ascii=False), "json")
