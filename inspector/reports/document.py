"""A verification as plain data: the JSON report, and all that the other formats are drawn from."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from inspector.checks.context import Catalog
from inspector.checks.judge import verdict_of
from inspector.checks.rules import RULES
from inspector.diff import text as text_diff
from inspector.model.capture import Capture, Depth, Kind
from inspector.model.credentials import MASK
from inspector.model.findings import Finding, Severity, by_cause
from inspector.model.masking import masked_result
from inspector.model.omissions import folder_path
from inspector.model.results import (
    FileResult,
    FileStatus,
    HostResult,
    Result,
    SkillResult,
    SkillStatus,
    Stamp,
)
from inspector.model.uris import SKILL_FILE
from inspector.model.values import ABSENT, Json, show_path, string
from inspector.reports.wording import NOTICE, headline, verdict_word

FORMAT_VERSION = 1

_EXCERPT_ROWS = 5
_EXCERPTS = 100
_EXCERPT_WIDTH = 200


def verification(result: Result) -> Json:
    result = masked_result(result)
    capture = result.capture
    is_listing = capture.depth is Depth.LISTING
    order = {finding: place for place, finding in enumerate(_in_stable_order(result.findings))}
    files = _SourceFiles(result)
    groups = by_cause(order)
    return {
        "format_version": FORMAT_VERSION,
        "report": "listing" if is_listing else "verification",
        "verdict": str(result.verdict),
        "verdict_text": verdict_word(result),
        "headline": headline(result),
        "notice": NOTICE,
        "inspector_version": capture.inspector_version,
        "server": describe_target(capture),
        "options": {
            "strict": result.policy.strict,
            "hosts": list(result.policy.hosts),
            "skills": list(capture.only),
        },
        "summary": {
            "skills": {str(status): result.skill_counts[status] for status in SkillStatus},
            "files": {str(status): result.file_counts[status] for status in FileStatus},
            "findings": {str(severity): result.severity_counts[severity] for severity in Severity},
        },
        "not_checked": list(result.not_checked),
        "ignored": [
            {"rule": rule, "count": number}
            for rule, number in sorted(
                (dict.fromkeys(result.policy.ignore, 0) | Counter(f.rule for f in result.ignored)).items()
            )
        ],
        "problems": [
            _problem(result, group, order, number < _EXCERPTS) for number, group in enumerate(groups)
        ],
        "findings": [describe_finding(result, finding) | files.place_of(finding) for finding in order],
        "hosts": [_host(host, result) for host in result.hosts],
        "skills": [_skill(skill) for skill in sorted(result.skills, key=lambda skill: skill.key)],
    }


def narrowed(result: Result, key: str) -> Result:
    """The report of one skill, with the faults of its server."""

    def kept(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(finding for finding in findings if finding.skill in (None, key))

    capture = replace(result.capture, only=(key,))
    findings, ignored = kept(result.findings), kept(result.ignored)
    return replace(
        result,
        capture=capture,
        verdict=verdict_of(capture, findings, ignored, result.policy),
        skills=(result.by_key[key],),
        findings=findings,
        ignored=ignored,
        not_checked=("This report covers one skill of the server.", *result.not_checked),
    )


def _in_stable_order(findings: tuple[Finding, ...]) -> list[Finding]:
    return sorted(
        findings, key=lambda finding: (finding.severity.rank, not finding.incomplete, finding.skill or "")
    )


def describe_target(capture: Capture) -> Json:
    origin, handshake = capture.origin, capture.handshake
    info = handshake.server_info if handshake else None
    # A listing is meant to be committed as a baseline, so it holds no time.
    times = {
        "checked_at": capture.started.isoformat(timespec="seconds"),
        "seconds": round(capture.seconds, 2),
    }
    return {
        "name": origin.name,
        "kind": str(origin.kind),
        "address": origin.address,
        "transport": origin.transport and str(origin.transport),
        "protocol": handshake.revision if handshake else None,
        "era": str(handshake.era) if handshake else None,
        "software": " ".join(filter(None, (string(info, "name"), string(info, "version")))) or None,
        "declaration": handshake.declaration if handshake else None,
        "headers": dict.fromkeys(origin.header_names, MASK),
        "env": dict.fromkeys(origin.env_names, MASK),
        "listed_whole": capture.listed_whole,
        "reopened_from": capture.reopened_from,
        **({} if capture.depth is Depth.LISTING else times),
    }


def describe_finding(result: Result, finding: Finding) -> Json:
    skill, cause = result.by_key.get(finding.skill or ""), finding.cause
    path = skill.skill.entry.path_of(finding.file) if skill and finding.file else None
    where = "/".join(filter(None, (skill.label if skill else None, path))) or result.capture.origin.name
    return {
        "rule": finding.rule,
        "severity": str(finding.severity),
        "skill": finding.skill,
        "file": finding.file,
        "line": finding.line,
        "where": where + (f":{finding.line}" if finding.line else ""),
        "message": finding.message,
        "fix": finding.fix,
        "cause": cause
        and {"name": cause.name, "summary": cause.summary, "proven": cause.proven, "proof": cause.proof},
        "count": finding.count,
        "evidence": finding.evidence,
        "method": finding.reply.method if finding.reply and not skill else None,
        "incomplete": finding.incomplete,
    }


def _problem(result: Result, group: list[Finding], order: dict[Finding, int], with_excerpt: bool) -> Json:
    first, rule = group[0], RULES[group[0].rule]
    described = describe_finding(result, first)
    return {
        **{key: described[key] for key in ("rule", "severity", "incomplete", "cause", "fix")},
        "title": rule.title,
        "reason": rule.reason,
        "spec": rule.spec,
        "findings": [order[finding] for finding in group],
        "excerpt": excerpt_of(result, first) if with_excerpt else None,
    }


def excerpt_of(result: Result, finding: Finding) -> Json:
    skill = result.by_key.get(finding.skill or "")
    file = skill.file(finding.file) if skill else None
    if file is None or file.served is None:
        return None
    label, other = (
        ("disk", file.disk.stamp)
        if finding.rule == "source-differs" and file.disk
        else ("listed", file.listed)
    )
    if (
        other is None
        or other.digest == file.served.digest
        or finding.rule not in ("digest-mismatch", "source-differs")
    ):
        return None
    blobs = result.capture.blobs
    old = file.content(other, blobs)
    new = file.content(file.served, blobs)
    if old is None or new is None:
        return None
    return {
        "old": label,
        "new": "served",
        **excerpt(old, new, _EXCERPT_ROWS, context=1),
    }


def excerpt(old: bytes | None, new: bytes | None, most_rows: int, context: int) -> Json:
    """The first rows of a diff; each side is a list of `[text, changed, is_symbol]`."""
    diff = text_diff.compare_content(old, new)
    # A few lines of hex show where binary files part, and more would tell nothing.
    shown = text_diff.folded(diff.rows, 1 if diff.is_hex else context)
    most_rows = min(most_rows, _EXCERPT_ROWS) if diff.is_hex else most_rows
    while shown and isinstance(shown[-1], text_diff.Fold):
        shown.pop()
    if shown and isinstance(shown[0], text_diff.Fold):
        shown.pop(0)

    def row(index: int | text_diff.Fold) -> Json:
        if isinstance(index, text_diff.Fold):
            return {"skipped": index.end - index.start}
        pair = diff.rows[index]
        sides = zip((pair.old, pair.new), text_diff.pieces(pair, is_hex=diff.is_hex), strict=True)
        left, right = (line and {"line": line.label, "pieces": _near_change(drawn)} for line, drawn in sides)
        return {"changed": pair.changed, "old": left, "new": right}

    more = sum(isinstance(index, int) and diff.rows[index].changed for index in shown[most_rows:])
    return {
        "summary": diff.summary,
        "rows": [row(index) for index in shown[:most_rows]],
        "more_changed_rows": more,
    }


def _near_change(pieces: list[text_diff.Piece]) -> list[list[Json]]:
    """Shortens a long line around what changed in it."""
    kept: list[list[Json]] = []
    room = 3 * _EXCERPT_WIDTH
    for place, (text, changed, is_symbol) in enumerate(pieces):
        if len(text) > _EXCERPT_WIDTH:
            leads_to_change = not changed and place + 1 < len(pieces)
            text = "…" + text[-_EXCERPT_WIDTH // 4 :] if leads_to_change else text[:_EXCERPT_WIDTH] + "…"
        kept.append([text, changed, is_symbol])
        if (room := room - len(text)) < 0:
            return [*kept, ["…", False, True]]
    return kept


def stamp(value: Stamp | None) -> Json:
    return {"digest": value.digest if value else None, "size": value.size if value else None}


def _file(file: FileResult) -> Json:
    described = {
        "uri": file.uri,
        "path": file.path,
        "status": str(file.status),
        "listed": stamp(file.listed),
        "served": stamp(file.served),
    }
    if file.disk:
        odd = file.disk.odd and str(file.disk.odd)
        described["disk"] = {**stamp(file.disk.stamp), "path": file.disk.path, "odd_one_out": odd}
    return described


def sides(**values: Json) -> Json:
    """A side that is absent has no key."""
    return {name: value for name, value in values.items() if value is not ABSENT}


def _skill(result: SkillResult) -> Json:
    entry = result.skill.entry
    return {
        "uri": entry.uri,
        "key": result.key,
        "name": entry.name,
        "label": result.label,
        "status": str(result.status),
        "found": str(result.skill.found),
        "entry": entry.raw,
        "files": [
            _file(file)
            for file in sorted(result.files, key=lambda file: (file.path != SKILL_FILE, file.path))
        ],
        "frontmatter_drift": [
            {
                "path": show_path(field.path),
                "line": field.line,
                **sides(listed=field.listed, served=field.served),
            }
            for field in result.drift
        ],
    }


def _host(host: HostResult, result: Result) -> Json:
    return {
        "name": host.name,
        "title": host.title,
        "source": host.source,
        "date": host.date,
        "summary": host.summary(result.by_key),
        "server_refusals": list(host.server_refusals),
        "refused": [
            {"skill": key, "reasons": list(reasons)}
            for key, reasons in sorted(host.refusals.items())
            if key in result.by_key
        ],
    }


class _SourceFiles:
    """Where a finding's file is in the repository, when a folder is known."""

    def __init__(self, result: Result) -> None:
        capture = result.capture
        self._result = result
        self._folder = capture if capture.origin.kind is Kind.FOLDER else capture.source
        self._twins = (
            Catalog(capture).on_disk if capture.source else {skill.key: skill for skill in capture.skills}
        )
        if self._folder:
            top = Path(os.path.realpath(self._folder.origin.address))
            repository = next((up for up in (top, *top.parents) if (up / ".git").exists()), Path.cwd())
            self._prefix = top.relative_to(repository) if top.is_relative_to(repository) else Path()

    def place_of(self, finding: Finding) -> Json:
        twin, skill = self._twins.get(finding.skill or ""), self._result.by_key.get(finding.skill or "")
        if self._folder is None or twin is None or skill is None:
            return {"source_path": None}
        path = skill.skill.entry.path_of(finding.file) if finding.file else SKILL_FILE
        if twin.entry.row_for(f"{twin.entry.root}/{quote(path, errors='replace')}") is None:
            path = SKILL_FILE
        return {"source_path": (self._prefix / folder_path(twin) / path).as_posix()}
