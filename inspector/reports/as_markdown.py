"""For a pull request comment or a job summary, and one finding as a bug report."""

import json
from itertools import pairwise

from inspector.checks.rules import RULES
from inspector.model.findings import Finding
from inspector.model.masking import Masker
from inspector.model.replies import Reply
from inspector.model.results import Result, SkillResult, SkillStatus
from inspector.model.text import count, one_line, shorten
from inspector.model.values import ABSENT, Json, show_value
from inspector.reports.document import describe_finding, describe_target
from inspector.reports.excerpts import excerpt_of
from inspector.reports.markdown_text import block, code, plain
from inspector.reports.types import (
    CauseRow,
    ChangeRow,
    ComparisonDocument,
    Document,
    FindingRow,
    ProblemRow,
    SkillChangeRow,
    SkillRow,
    TargetRow,
    VerificationDocument,
)
from inspector.reports.unified import unified_text
from inspector.reports.views import findings_of, with_renames_joined
from inspector.reports.wording import (
    callouts,
    cause_label,
    facts,
    host_details,
    omissions,
    problem_kind,
    size_change,
)

MOST_CHARACTERS = 60_000

_PLACES_SHOWN = 15
_OMISSIONS_SHOWN = 10
_EVIDENCE_SHOWN = 6000  # characters, for all the places of a problem
_SIGNS = {"Passed": "✅", "Same": "✅", "Listed": "📋", "Failed": "❌", "Different": "🔶", "Incomplete": "⚠️"}


def render(document: Document) -> str:
    if document["report"] == "comparison":
        return _comparison(document)
    return _verification(document)


def _facts(server: TargetRow, version: str) -> str:
    return "\n".join(f"- {name}: {code(value)}" for name, value in facts(server, version))


def _size(part: str) -> int:
    """As GitHub counts characters, with the blank line that follows."""
    return len(part.encode("utf-16-le")) // 2 + 2


def _within_limit(head: list[str], sections: dict[str, list[str]], foot: list[str]) -> str:
    """The page, with as much of each section as fits. A section's key is the noun for its parts."""
    room = MOST_CHARACTERS - 500 - sum(map(_size, head + foot))
    body = []
    cut = []
    for noun, parts in sections.items():
        for index, part in enumerate(parts):
            if _size(part) > room:
                cut.append(count(len(parts) - index, noun))
                break
            room -= _size(part)
            body.append(part)
    if cut:
        body.append(
            f"**Cut to fit {MOST_CHARACTERS:,} characters:** {', '.join(cut)}."
            " The HTML and JSON reports are whole."
        )
    return _joined([*head, *body, *foot]) + "\n"


def _joined(parts: list[str]) -> str:
    """Items of one list stand together; all else is a paragraph."""
    lines = [parts[0]]
    for before, part in pairwise(parts):
        last_line = before.rpartition("\n")[2]
        if not (last_line.startswith("- ") and part.startswith("- ")):
            lines.append("")
        lines.append(part)
    return "\n".join(lines)


def _head(document: Document, name: str) -> list[str]:
    verdict = document["verdict_text"]
    return [f"## {_SIGNS[verdict]} {verdict}: {name}", document["headline"]]


def _foot(document: Document, left_out: list[str]) -> list[str]:
    parts = []
    if left_out:
        parts.append("### Not checked")
        parts += [f"- {plain(shorten(one_line(sentence), 1000))}" for sentence in left_out[:_OMISSIONS_SHOWN]]
    if len(left_out) > _OMISSIONS_SHOWN:
        parts.append(_and_more(len(left_out) - _OMISSIONS_SHOWN))
    return [*parts, f"_{document['notice']}_"]


def _and_more(number: int) -> str:
    return f"- … and {number:,} more; the JSON and HTML reports list them"


def _titled(title: str, parts: list[str]) -> list[str]:
    """The title is joined to the first part, so that a cut never leaves it alone."""
    if not parts:
        return []
    return [f"### {title}\n\n{parts[0]}", *parts[1:]]


def _verification(document: VerificationDocument) -> str:
    server = document["server"]
    problems = [_problem(problem, findings_of(document, problem)) for problem in document["problems"]]
    skills = sorted(document["skills"], key=_is_verified)
    sections = {
        "problem": _titled("What to fix", problems),
        "host": _titled("Hosts", _hosts(document)),
        "skill": _titled("Skills", [_skill(skill) for skill in skills]),
    }
    head = [*_head(document, code(server["name"])), _facts(server, document["inspector_version"])]
    return _within_limit(head, sections, _foot(document, omissions(document)))


def _is_verified(skill: SkillRow) -> bool:
    return skill["status"] == SkillStatus.VERIFIED


def _hosts(document: VerificationDocument) -> list[str]:
    lines = [f"- {host['title']}: {plain(host['summary'])} ({host['basis']})" for host in document["hosts"]]
    return lines + [f"- {plain(detail)}" for detail in host_details(document)]


def _skill(skill: SkillRow) -> str:
    return f"- {code(skill['label'])}: {skill['status']}, {count(len(skill['files']), 'file')}"


def _explanation(cause: CauseRow | None, fix: str) -> list[str]:
    parts = []
    if cause:
        parts.append(
            f"**{cause_label(cause['proven'])}:** {plain(cause['summary'])}. {plain(cause['proof'])}"
        )
    return [*parts, f"**Fix:** {plain(fix)}"]


def _place(finding: FindingRow) -> str:
    return f"{code(finding['where'])}: {plain(finding['message'])}"


def _problem(problem: ProblemRow, findings: list[FindingRow]) -> str:
    kind = problem_kind(problem).capitalize()
    parts = [
        f"#### {kind}: {plain(problem['title'])} ([{problem['rule']}]({problem['spec']}))",
        *_explanation(problem["cause"], problem["fix"]),
    ]
    shown = findings[:_PLACES_SHOWN]
    for finding in shown:
        parts.append(f"- {_place(finding)}")
        if finding["evidence"]:
            parts.append(block(shorten(finding["evidence"], _EVIDENCE_SHOWN // len(shown))))
        if finding is shown[0] and problem["excerpt"]:
            parts.append(block(unified_text(problem["excerpt"]), "diff"))
    if len(findings) > _PLACES_SHOWN:
        parts.append(_and_more(len(findings) - _PLACES_SHOWN))
    return _joined(parts)


def _comparison(document: ComparisonDocument) -> str:
    version = document["inspector_version"]
    head = _head(document, f"{code(document['old']['name'])} → {code(document['new']['name'])}")
    head += ["**Old**", _facts(document["old"], version), "**New**", _facts(document["new"], version)]
    head += [f"> ⚠️ {plain(warning)}" for warning in document["warnings"]]
    findings = document["findings"]
    sections = {
        "changed skill": [_skill_change(skill) for skill in with_renames_joined(document["skills"])],
        "new finding": _titled("New findings", [_finding(finding) for finding in findings["new"]]),
        "fixed finding": _titled("Fixed findings", [_finding(finding) for finding in findings["fixed"]]),
    }
    return _within_limit(head, sections, _foot(document, document["not_checked"]))


def _finding(finding: FindingRow) -> str:
    return f"- {problem_kind(finding)} `{finding['rule']}` in {_place(finding)}"


def _change(row: ChangeRow, name: str) -> str:
    text = f"{code(name)} {row['change']}"
    if "renamed_from" in row:
        text += f" from {code(row['renamed_from'])}"
    return f"{text} {size_change(row['size_change'])}".rstrip()


def _skill_change(skill: SkillChangeRow) -> str:
    parts = [f"### {_change(skill, skill['label'])}"]
    parts += [f"**{plain(sentence)}**" for sentence in callouts(skill)]
    fields = skill["frontmatter"]
    for field in fields[:_PLACES_SHOWN]:
        old = code(show_value(field.get("old", ABSENT), 300))
        new = code(show_value(field.get("new", ABSENT), 300))
        parts.append(f"- {code(field['path'])}: {old} → {new}")
    files = with_renames_joined(skill["files"])
    for file in files[:_PLACES_SHOWN]:
        parts.append(f"- {_change(file, file['path'])}")
        if file["excerpt"]:
            parts.append(block(shorten(unified_text(file["excerpt"]), 2000), "diff"))
    not_shown = len(fields[_PLACES_SHOWN:]) + len(files[_PLACES_SHOWN:])
    if not_shown:
        parts.append(f"- … and {count(not_shown, 'more change')}")
    return _joined(parts)


def bug_report(result: Result, finding: Finding) -> str:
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
        parts.append(block(unified_text(excerpt), "diff"))
    if finding.reply and capture.handshake:
        request = {"method": finding.reply.method, "params": dict(finding.reply.params)}
        response = _response(finding.reply, result.by_key.get(finding.skill or ""))
        parts += ["### Request", _json_block(request), "### Response", _json_block(response)]
    parts += ["### Checked with", _facts(describe_target(capture), capture.inspector_version)]
    return "\n\n".join(parts) + "\n"


def _response(reply: Reply, skill: SkillResult | None) -> Json:
    """Of a page of the listing, only the entry that the finding is about."""
    failure = reply.failure
    if failure:
        return {"error": {"code": failure.code, "message": failure.message, "data": failure.data}}
    if skill and reply.method == "skills/list":
        return {"result": reply.result | {"skills": [skill.skill.entry.raw]}}
    return {"result": reply.result}


def _json_block(message: Json) -> str:
    return block(json.dumps(message, indent=2, ensure_ascii=False), "json")
