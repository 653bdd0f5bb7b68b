"""Builds a verification as plain data. This is the JSON report, and the input of every other format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from inspector.checks.hosts.findings import unexplained_losses
from inspector.checks.judge import verdict_of
from inspector.checks.rules import RULES
from inspector.checks.site_wording import in_site_words
from inspector.model.evidence import client_views
from inspector.model.evidence.capture import Capture, ClientView, Depth, Kind
from inspector.model.masker import masked_result
from inspector.model.results.findings import Cause, Finding, Severity, by_cause
from inspector.model.results.result import (
    Extent,
    FieldDrift,
    FileResult,
    FileStatus,
    HostResult,
    Result,
    SkillResult,
    SkillStatus,
    Stamp,
    is_complete,
)
from inspector.model.results.timeline import ConnectionTimeline
from inspector.model.secrets.detect import MASK
from inspector.model.settings.target import Era
from inspector.model.uris import SKILL_FILE
from inspector.model.values import ABSENT, same, show_path, string
from inspector.reports.baseline import describe_policy
from inspector.reports.catalogs import catalog_row
from inspector.reports.cost import add_costs
from inspector.reports.diffs.excerpts import excerpt_of
from inspector.reports.git_rows import describe_commit, describe_git
from inspector.reports.replicas import describe_samples
from inspector.reports.review_views import describe_review
from inspector.reports.source_paths import SourcePaths
from inspector.reports.types import (
    FORMAT_VERSION,
    CauseRow,
    ConnectionRow,
    DriftRow,
    FileRow,
    FindingRow,
    HostRow,
    IgnoredRow,
    LossRow,
    OtherClientRow,
    ProblemRow,
    RefusalRow,
    SkillRow,
    StampRow,
    TargetRow,
    VerificationDocument,
)
from inspector.reports.wording import NOTICE, SAME_SKILLS, headline, verdict_word

_MAX_EXCERPTS = 100


def verification(result: Result, *, reads_files: bool = True) -> VerificationDocument:
    """Build the report of a result. `reads_files` adds reviews and token costs, for JSON and HTML."""
    secrets = result.capture.secrets
    result = masked_result(result)
    capture = result.capture
    findings = sorted(result.findings, key=lambda finding: (finding.rank(), finding.skill or ""))
    skills = sorted(result.skills, key=attrgetter("key"))
    document: VerificationDocument = {
        "format_version": FORMAT_VERSION,
        "report": "listing" if capture.depth is Depth.LISTING else "verification",
        "verdict": result.verdict,
        "complete": is_complete(capture, (*result.findings, *result.ignored)),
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
            "skills": {status: result.skill_counts[status] for status in SkillStatus},
            "files": {status: result.file_counts[status] for status in FileStatus},
            "findings": {severity: result.severity_counts[severity] for severity in Severity},
        },
        "not_checked": list(result.not_checked),
        "ignored": _ignored(result),
        "problems": _problems(result, findings),
        "findings": describe_findings(result, findings),
        "hosts": describe_hosts(result),
        "unexplained_losses": _losses(result),
        "skills": [_skill(skill, result.unlisted) for skill in skills],
    }
    policy = describe_policy(result)
    if "project" in policy:
        document["project"] = policy["project"]
    if "baseline" in policy:
        document["baseline"] = policy["baseline"]
        for finding, finding_row in zip(findings, document["findings"], strict=True):
            finding_row["known"] = finding.is_known
    if capture.visit:
        document["connections"] = [_connection(timeline) for timeline in result.timelines]
    if reads_files:
        from inspector.review.skills import Reviewer  # its patterns are slow to compile

        add_costs(document, result)
        reviewer = Reviewer(capture, secrets, is_masked=True)
        for skill, row in zip(skills, document["skills"], strict=True):
            row["review"] = describe_review(reviewer.review(skill))
    return document


def narrowed(result: Result, key: str) -> Result:
    """Return the result for one skill, including the findings about its server."""
    capture = replace(result.capture, only=(key,))
    findings = tuple(finding for finding in result.separate_findings if finding.skill in (None, key))
    ignored = tuple(finding for finding in result.ignored if finding.skill in (None, key))
    return replace(
        result,
        capture=capture,
        verdict=verdict_of(capture, findings, ignored, result.policy),
        skills=(result.by_key[key],),
        findings=findings,
        separate_findings=findings,
        ignored=ignored,
        not_checked=("This report covers one skill of the server.", *result.not_checked),
    )


def describe_target(capture: Capture) -> TargetRow:
    origin = capture.origin
    target: TargetRow = {
        "name": origin.name,
        "kind": origin.kind,
        "address": origin.address,
        "transport": origin.transport,
        "protocol": None,
        "era": None,
        "software": None,
        "declaration": None,
        "headers": dict.fromkeys(origin.header_names, MASK),
        "env": dict.fromkeys(origin.env_names, MASK),
        "listed_whole": capture.listed_whole,
        "reopened_from": capture.reopened_from,
        "client_name": origin.client_name,
        "looks": [_other_client(view, capture) for view in capture.looks],
    }
    handshake = capture.handshake
    if handshake:
        software = (string(handshake.server_info, "name"), string(handshake.server_info, "version"))
        target["protocol"] = handshake.revision
        target["era"] = handshake.era
        target["software"] = " ".join(filter(None, software)) or None
        target["declaration"] = handshake.declaration
    if capture.sampling:
        target["samples"] = describe_samples(capture)
    if origin.archive:
        target["archive"] = origin.archive
    if origin.commit:
        target["commit"] = describe_commit(origin.commit)
    if capture.source:
        target["source_folder"] = capture.source.origin.address
    if capture.git:
        target["git"] = describe_git(capture.git)
    # A listing is meant to be committed, so it has no times.
    if capture.depth is not Depth.LISTING:
        target["checked_at"] = capture.started.isoformat(timespec="seconds")
        target["seconds"] = round(capture.seconds, 2)
    # A listing mentions a wait only if that gave up.
    if (waited := capture.waited) and (capture.depth is not Depth.LISTING or waited.still_awaited):
        target["waited"] = {
            "seconds": round(waited.seconds, 1),
            "attempts": waited.attempts,
            "still_awaited": waited.still_awaited,
        }
    return target


def _other_client(view: ClientView, capture: Capture) -> OtherClientRow:
    client = client_views.describe(view)
    is_other_era = capture.handshake and view.caller.era not in (Era.AUTO, capture.handshake.era)
    if view.failure and is_other_era and not client_views.unanswered_failure(capture, view):
        return {"client": client, "offered": "protocol version not supported"}
    if view.handshake and _is_the_same(client_views.Offer.of(view.handshake, view.pages), capture):
        return {"client": f"{client}, on protocol {view.handshake.revision}", "offered": SAME_SKILLS}
    return {"client": client, "offered": client_views.describe_offer(view)}


def _is_the_same(offer: client_views.Offer, capture: Capture) -> bool:
    """Return whether the offer is the whole listing, with this run's declaration and entries."""
    if not offer.has_skills or not offer.is_complete:
        return False
    own = client_views.Offer.of(capture.handshake, capture.pages)
    return own.is_complete and same(offer.declaration, own.declaration) and same(offer.entries, own.entries)


def describe_finding(result: Result, finding: Finding) -> FindingRow:
    skill = result.by_key.get(finding.skill or "")
    method = None
    if finding.reply and not skill:
        method = finding.reply.method
    where = _path_of(finding, skill) or result.capture.origin.name
    if finding.line:
        where += f":{finding.line}"
    row: FindingRow = {
        "rule": finding.rule,
        "severity": finding.severity,
        "skill": finding.skill,
        "file": finding.file,
        "line": finding.line,
        "where": where,
        "message": finding.message,
        "fix": finding.fix,
        "cause": _cause(finding.cause) if finding.cause else None,
        "count": finding.count,
        "evidence": finding.evidence,
        "method": method,
        "incomplete": finding.incomplete,
    }
    if finding.consequences:
        row["consequences"] = [
            {"rule": each.rule, "skill": each.skill, "file": each.file, "message": each.message}
            for each in finding.consequences
        ]
    return row


def describe_stamp(stamp: Stamp | None) -> StampRow:
    if stamp is None:
        return {"digest": None, "size": None}
    return {"digest": stamp.digest, "size": stamp.size}


def _path_of(finding: Finding, skill: SkillResult | None) -> str:
    if skill is None:
        return ""
    parts = [skill.label]
    if finding.file:
        parts.append(skill.skill.entry.path_of(finding.file))
    return "/".join(filter(None, parts))


def _cause(cause: Cause) -> CauseRow:
    row: CauseRow = {
        "name": cause.name,
        "summary": cause.summary,
        "proven": cause.proven,
        "proof": cause.proof,
    }
    if cause.commit:
        row["commit"] = cause.commit
    return row


def _ignored(result: Result) -> list[IgnoredRow]:
    counts = Counter(finding.rule for finding in result.ignored)
    return [{"rule": rule, "count": counts[rule]} for rule in sorted(result.policy.ignore)]


def describe_findings(result: Result, findings: Sequence[Finding]) -> list[FindingRow]:
    """Describe findings, each with its file's path in the repository."""
    if not findings:
        return []
    paths = SourcePaths(result)
    rows = []
    for finding in findings:
        row = describe_finding(result, finding) | {"source_path": paths.path_of(finding)}
        for consequence, described in zip(finding.consequences, row.get("consequences", ()), strict=True):
            described["source_path"] = paths.path_of(consequence)
        rows.append(row)
    return rows


def _problems(result: Result, findings: list[Finding]) -> list[ProblemRow]:
    indexes = {finding: index for index, finding in enumerate(findings)}
    problems: list[ProblemRow] = []
    excerpts = 0
    is_site = result.capture.origin.kind is Kind.SITE
    for group in by_cause(findings):
        first = group[0]
        rule = RULES[first.rule]
        excerpt = excerpt_of(result, first, cut_after=_MAX_EXCERPTS if excerpts >= _MAX_EXCERPTS else None)
        if excerpt:
            excerpts += 1
        problems.append(
            {
                "rule": first.rule,
                "severity": first.severity,
                "incomplete": first.incomplete,
                "cause": _cause(first.cause) if first.cause else None,
                "fix": first.fix,
                "title": in_site_words(rule.title) if is_site else rule.title,
                "reason": in_site_words(rule.reason) if is_site else rule.reason,
                "spec": rule.spec,
                "findings": [indexes[finding] for finding in group],
                "excerpt": excerpt,
            }
        )
        if result.policy.baseline:
            problems[-1]["known"] = first.is_known
    return problems


def _skill(result: SkillResult, unlisted: frozenset[str]) -> SkillRow:
    entry = result.skill.entry
    files = sorted(result.files, key=lambda file: (file.path != SKILL_FILE, file.path))
    return {
        "uri": entry.uri,
        "key": result.key,
        "name": entry.name,
        "label": result.label,
        "status": result.status,
        "found": result.skill.found,
        "unlisted": result.key in unlisted,
        "entry": entry.raw,
        "files": [_file(file) for file in files],
        "frontmatter_drift": [_drift(field) for field in result.drift],
    }


def _file(file: FileResult) -> FileRow:
    row: FileRow = {
        "uri": file.uri,
        "path": file.path,
        "status": file.status,
        "listed": describe_stamp(file.listed),
        "served": describe_stamp(file.served),
    }
    if file.disk:
        row["disk"] = {
            **describe_stamp(file.disk.stamp),
            "path": file.disk.path,
            "odd_one_out": file.disk.odd,
        }
    return row


def _drift(field: FieldDrift) -> DriftRow:
    row: DriftRow = {"path": show_path(field.path), "line": field.line}
    if field.listed is not ABSENT:
        row["listed"] = field.listed
    if field.served is not ABSENT:
        row["served"] = field.served
    return row


def describe_hosts(result: Result) -> list[HostRow]:
    return [_host(host, result) for host in result.hosts]


def _host(host: HostResult, result: Result) -> HostRow:
    return {
        "name": host.name,
        "title": host.title,
        "source": host.source,
        "date": host.date,
        "version": host.version,
        "tested": host.is_tested,
        "basis": host.basis,
        "summary": host.summary(result.by_key),
        "server_refusals": list(host.server_refusals),
        "risks": [*host.server_doubts, *host.risks],
        "refused": [_refusal(host, key) for key in sorted(host.refusals) if key in result.by_key],
        "at_risk": [
            {"skill": key, "reasons": list(host.doubts[key])}
            for key in sorted(host.doubts)
            if key in result.by_key
        ],
        "catalog": catalog_row(host.catalog) if host.catalog else None,
    }


def _losses(result: Result) -> list[LossRow]:
    """Describe the unexplained losses. Hosts that lose the same skills for one reason share a row."""
    by_host: dict[object, LossRow] = {}
    for loss in unexplained_losses(result):
        row: LossRow = {
            "hosts": [loss.host],
            "skills": [],
            "loses": "skill"
            if loss.extent is Extent.SKILL
            else "files"
            if loss.extent is Extent.FILE
            else "all",
            "certain": loss.is_certain and loss.extent is not Extent.PERHAPS,
            "reason": loss.reason,
            "fix": loss.fix.text,
        }
        if loss.skill and row["loses"] == "all":
            culprit = result.by_key.get(loss.skill)
            row["reason"] = f"in {culprit.label if culprit else loss.skill}, {loss.reason}"
        row = by_host.setdefault((loss.host, row["loses"], row["certain"], row["reason"]), row)
        if loss.skill and row["loses"] != "all" and loss.skill not in row["skills"][-1:]:
            row["skills"].append(loss.skill)
    rows: dict[object, LossRow] = {}
    for row in by_host.values():
        alike = rows.setdefault((row["loses"], row["certain"], row["reason"], *row["skills"]), row)
        if alike is not row:
            alike["hosts"] += row["hosts"]
    return list(rows.values())


def _refusal(host: HostResult, key: str) -> RefusalRow:
    is_partial = key in host.in_part
    return {"skill": key, "loses": "files" if is_partial else "skill", "reasons": list(host.refusals[key])}


def _connection(timeline: ConnectionTimeline) -> ConnectionRow:
    seen = timeline.connection
    return {
        "number": seen.number,
        "judged": timeline.is_judged,
        "started": timeline.started.isoformat(timespec="seconds"),
        "host": seen.host,
        "client_name": seen.client_name,
        "client_version": seen.client_version,
        "era": seen.era,
        "protocol": seen.revision,
        "capabilities": seen.capabilities,
        "declared": timeline.declared,
        "asked_for_skills": seen.asked_for_skills,
        "reach": timeline.reach,
        "mark": timeline.mark,
        "summary": timeline.summary,
        "steps": [
            {"seconds": round(step.seconds, 3), "mark": step.mark, "asked": step.asked, "got": step.got}
            for step in timeline.steps
        ],
        "pages": timeline.pages,
        "files": list(timeline.files),
        "stopped": timeline.stopped,
        "causes": [{**_cause(cause), "fix": cause.fix} for cause in timeline.causes],
        "remark": timeline.remark,
    }
