"""For a pull request comment or a job summary, and one finding as a bug report."""

import json
import re
from collections.abc import Iterable, Iterator

from inspector.checks.rules import RULES
from inspector.model.findings import Finding
from inspector.model.masking import Masker
from inspector.model.results import Result
from inspector.model.text import CODE_SPAN, count, one_line, printable, shorten
from inspector.model.values import ABSENT, Json, show_value
from inspector.reports.comparison import shown
from inspector.reports.document import describe_finding, describe_target, excerpt_of
from inspector.reports.unified import unified_text
from inspector.reports.wording import REVOKED, cause_label, facts, omissions, size_change

MOST_CHARACTERS = 60_000

_PLACES_SHOWN = 15
_SIGNS = {"passed": "✅", "same": "✅", "failed": "❌", "different": "🔶", "incomplete": "⚠️"}
# GitHub turns these into links, mentions and references even without any markup.
_SELF_LINKING = re.compile(r"\S*(?:://|www\.|@|#\d|\bGH-\d)\S*", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~!&$#]")


def _fence(text: str, shortest: int) -> str:
    """Longer than any run of backticks in the text."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """Never in a table, where a pipe would end the cell even inside code."""
    text = one_line(shorten(text, 600))
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or not text.strip() else f"`{text}`"


def plain(text: str) -> str:
    """Text that stays text. What stands between backticks is kept as code."""
    parts = []
    for index, part in enumerate(CODE_SPAN.split(one_line(shorten(text, 1500)))):
        if index % 2:
            parts.append(code(part))
            continue
        words = (
            code(word) if _SELF_LINKING.fullmatch(word) else _MARKUP.sub(r"\\\g<0>", word)
            for word in part.split(" ")
        )
        parts.append(" ".join(words))
    # Two code spans that touch would be read as one longer fence.
    return "".join(
        part + " " * (part.endswith("`") and after.startswith("`")) for part, after in _with_next(parts)
    )


def _with_next(parts: list[str]) -> Iterable[tuple[str, str]]:
    parts = [part for part in parts if part]
    return zip(parts, [*parts[1:], ""], strict=False)


def _block(text: str, language: str = "text") -> str:
    text = printable(shorten(text, 6000))
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _facts(server: Json, version: str) -> str:
    return "\n".join(f"- {name}: {code(value)}" for name, value in facts(server, version))


def _within_limit(head: list[str], sections: dict[str, list[str]], foot: list[str]) -> str:
    def size(text: str) -> int:
        return len(text.encode("utf-16-le")) // 2 + 2

    room = MOST_CHARACTERS - 500 - sum(map(size, head + foot))
    body, cut = [], []
    for noun, blocks in sections.items():
        for index, block in enumerate(blocks):
            if size(block) > room:
                cut.append(count(len(blocks) - index, noun))
                break
            room -= size(block)
            body.append(block)
    if cut:
        body.append(
            f"**Cut to fit {MOST_CHARACTERS:,} characters:** {', '.join(cut)}."
            " The HTML and JSON reports are whole."
        )
    # Items of one list stand together; all else is a paragraph.
    parts = [*head, *body, *foot]
    return "".join(
        part + ("\n" if part[:2] == after[:2] == "- " else "\n\n") for part, after in _with_next(parts)
    )[:-1]


def _head(document: Json, name: str) -> list[str]:
    sign = "📋" if document["verdict_text"] == "Listed" else _SIGNS[document["verdict"]]
    return [f"## {sign} {document['verdict_text']}: {name}", document["headline"]]


def _foot(document: Json, left_out: list[str]) -> list[str]:
    more = [f"- … and {len(left_out) - 10:,} more"] * (len(left_out) > 10)
    lines = [f"- {plain(shorten(sentence, 400))}" for sentence in left_out[:10]] + more
    return [*(["### Not checked", *lines] if lines else []), f"_{document['notice']}_"]


def _titled(title: str, blocks: Iterable[str]) -> list[str]:
    blocks = list(blocks)
    return [f"### {title}\n\n{blocks[0]}", *blocks[1:]] if blocks else []


def verification(document: Json) -> str:
    server = document["server"]
    problems = (
        _problem(problem, [document["findings"][n] for n in problem["findings"]])
        for problem in document["problems"]
    )
    skills = sorted(document["skills"], key=lambda skill: skill["status"] == "verified")
    sections = {
        "problem": _titled("What to fix", problems),
        "host": _titled(
            "Hosts",
            (
                f"- {h['title']}: {plain(h['summary'])} ({plain(h['source'])}, {h['date']})"
                for h in document["hosts"]
            ),
        ),
        "skill": _titled(
            "Skills",
            (f"- {code(s['label'])}: {s['status']}, {count(len(s['files']), 'file')}" for s in skills),
        ),
    }
    head = [*_head(document, code(server["name"])), _facts(server, document["inspector_version"])]
    return _within_limit(head, sections, _foot(document, omissions(document)))


def _explanation(cause: Json, fix: str) -> Iterator[str]:
    if cause:
        yield f"**{cause_label(cause['proven'])}:** {plain(cause['summary'])}. {plain(cause['proof'])}"
    yield f"**Fix:** {plain(fix)}"


def _problem(problem: Json, findings: list[Json]) -> str:
    kind = "Not checked" if problem["incomplete"] else problem["severity"].capitalize()
    places = [
        f"- {code(finding['where'])}: {plain(finding['message'])}" for finding in findings[:_PLACES_SHOWN]
    ]
    places += [f"- … and {len(findings) - _PLACES_SHOWN:,} more"] * (len(findings) > _PLACES_SHOWN)
    parts = [
        f"#### {kind}: {plain(problem['title'])} ([{problem['rule']}]({problem['spec']}))",
        *_explanation(problem["cause"], problem["fix"]),
        "\n".join(places),
        *([_block(findings[0]["evidence"])] if findings[0]["evidence"] else []),
        *([_block(unified_text(problem["excerpt"]), "diff")] if problem["excerpt"] else []),
    ]
    return "\n\n".join(parts)


def comparison(document: Json) -> str:
    head = _head(document, f"{code(document['old']['name'])} → {code(document['new']['name'])}")
    for side in ("old", "new"):
        head += [f"**{side.capitalize()}**", _facts(document[side], document["inspector_version"])]
    head += [f"> ⚠️ {plain(warning)}" for warning in document["warnings"]]
    sections = {"changed skill": [_skill_change(skill) for skill in shown(document["skills"])]}
    for state in ("new", "fixed"):
        lines = (
            f"- {f['severity']} `{f['rule']}` in {code(f['where'])}" for f in document["findings"][state]
        )
        sections[f"{state} finding"] = _titled(f"{state.capitalize()} findings", lines)
    return _within_limit(head, sections, _foot(document, document["not_checked"]))


def _change(row: Json, name: str) -> str:
    origin = f" from {code(row['renamed_from'])}" if "renamed_from" in row else ""
    return f"{code(name)} {row['change']}{origin} {size_change(row['size_change'])}".rstrip()


def _skill_change(skill: Json) -> str:
    parts = [f"### {_change(skill, skill['label'])}"]
    parts += [
        f"**{plain(sentence)}**" for sentence in [REVOKED] * skill["approval_revoked"] + skill["callouts"]
    ]
    for field in skill["frontmatter"][:_PLACES_SHOWN]:
        old, new = (code(show_value(field.get(side, ABSENT), 300)) for side in ("old", "new"))
        parts.append(f"- {code(field['path'])}: {old} → {new}")
    files = shown(skill["files"])
    for file in files[:_PLACES_SHOWN]:
        parts.append(f"- {_change(file, file['path'])}")
        if file["excerpt"] and file["excerpt"]["rows"]:
            parts.append(_block(shorten(unified_text(file["excerpt"]), 2000), "diff"))
    if more := max(0, len(files) - _PLACES_SHOWN) + max(0, len(skill["frontmatter"]) - _PLACES_SHOWN):
        parts.append(f"- … and {count(more, 'more change')}")
    return "\n\n".join(parts)


def bug_report(result: Result, finding: Finding) -> str:
    result, finding = Masker(result.capture.secrets).masked((result, finding))
    capture = result.capture
    rule = RULES[finding.rule]
    reply = finding.reply
    described = describe_finding(result, finding)
    parts = [
        f"## {plain(rule.title)}",
        f"{code(described['where'])}: {plain(described['message'])}",
        *_explanation(described["cause"], described["fix"]),
        f"**Why it matters:** {plain(rule.reason)} ([{rule.name}]({rule.spec}))",
        *([_block(described["evidence"])] if finding.evidence else []),
    ]
    if excerpt := excerpt_of(result, finding):
        parts.append(_block(unified_text(excerpt), "diff"))
    if reply and capture.handshake:
        failure, skill = reply.failure, result.by_key.get(finding.skill or "")
        response = {"result": reply.result}
        if failure:
            response = {"error": {"code": failure.code, "message": failure.message, "data": failure.data}}
        elif skill and reply.method == "skills/list":
            response = {"result": reply.result | {"skills": [skill.skill.entry.raw]}}
        for title, message in (
            ("Request", {"method": reply.method, "params": dict(reply.params)}),
            ("Response", response),
        ):
            text = json.dumps(message, indent=2, ensure_ascii=False)
            parts += [f"### {title}", _block(text, "json")]
    parts += [
        "### Checked with",
        _facts(describe_target(capture), capture.inspector_version),
    ]
    return "\n\n".join(parts) + "\n"
