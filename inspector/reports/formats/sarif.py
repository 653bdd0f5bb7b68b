"""The SARIF 2.1.0 report, which code scanning uses to show findings on a pull request."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias
from urllib.parse import quote

from inspector.checks.rules import RULES
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Concern
from inspector.model.text import printable
from inspector.reports.combined import named_reports
from inspector.reports.formats import sarif_limits
from inspector.reports.types import (
    ComparisonDocument,
    Document,
    FindingRow,
    SkillChangeRow,
    TargetRow,
    VerificationDocument,
)
from inspector.reports.views import field_text, file_text, review_points
from inspector.reports.wording import CONCERNS, callouts, cause_label, missing_tools, omissions, what_happened

_ADVICE = {
    Concern.NEW_PERMISSIONS: "A skill asks for another tool or hook. Check that it needs it.",
    Concern.NEW_COMMAND: "A skill has a new command that runs on loading, or that runs a download. Read it.",
    Concern.NEW_HIDDEN_TEXT: "A skill has new text that a model reads and a rendered page hides. Read it.",
    Concern.NEW_SCRIPT: "A skill has new code, which a host may run. Read it.",
    Concern.CHANGED_SCRIPT: "Code that a host may run was edited or renamed. Read the change.",
}

_Object: TypeAlias = dict[str, object]


@frozen
class _Alert:
    rule: str
    level: str
    sentences: list[str]
    location: _Object
    identity: list[str | None]  # stable from run to run while the problem remains
    related: Sequence[_Object] = ()
    is_known: bool | None = None  # whether the baseline has the finding; `None` without a baseline


def render(document: Document) -> str:
    if document["report"] == "comparison":
        rules = [*_change_rules(), *_finding_rules(document["findings"]["new"])]
        alerts = _change_alerts(document)
        is_complete = document["verdict"] != "incomplete"
        left_out = [*document["not_checked"], *document["warnings"]]
        about: _Object = {
            "old": document["old"],
            "new": document["new"],
            "oldRelease": document["old_release"],
            "newRelease": document["new_release"],
            "tools": document["tools"],
            # If fixed findings were results, code scanning would open an alert for each.
            "fixedFindings": document["findings"]["fixed"],
        }
    elif document["report"] == "combined":
        # One run for all targets: code scanning rejects two runs of one category, and more than 20 runs.
        reports = named_reports(document)
        rules = list(_finding_rules([finding for report in reports for finding in report["findings"]]))
        alerts = (alert for report in reports for alert in _named_alerts(report))
        is_complete = document["complete"]
        left_out = [f"{report['server']['name']}: {text}" for report in reports for text in omissions(report)]
        about = {"targets": document["targets"], "reports": list(map(_about, reports))}
    else:
        rules = list(_finding_rules(document["findings"]))
        alerts = (_finding_alert(finding, document["server"]) for finding in document["findings"])
        is_complete = document["complete"]
        left_out = omissions(document)
        about = _about(document)
    driver = {"name": "Skills Inspector", "version": document["inspector_version"], "rules": rules}
    invocation = {
        "executionSuccessful": is_complete,
        "toolExecutionNotifications": [{"level": "note", "message": _message(text)} for text in left_out],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": list(_results(alerts)),
        "properties": {"verdict": document["verdict"], "notice": document["notice"], **about},
    }
    return sarif_limits.render_within_limits(run)


def _about(report: VerificationDocument) -> _Object:
    return {key: report.get(key) for key in ("server", "hosts", "project", "baseline")}


def _named_alerts(report: VerificationDocument) -> Iterator[_Alert]:
    """Yield the alerts of one of several targets, with its name in their text and their identity."""
    name = report["server"]["name"]
    for finding in report["findings"]:
        alert = _finding_alert(finding, report["server"])
        yield replace(alert, sentences=[f"{name}:", *alert.sentences], identity=[name, *alert.identity])


def _message(text: str) -> _Object:
    # SARIF reads [text](target) in a message as a link.
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", printable(text))}


def _results(alerts: Iterator[_Alert]) -> Iterator[_Object]:
    seen: Counter[str] = Counter()
    for alert in alerts:
        identity = ascii(alert.identity)
        seen[identity] += 1
        fingerprint = hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest()[:32]
        result: _Object = {
            "ruleId": alert.rule,
            "level": alert.level,
            "message": _message(" ".join(alert.sentences)),
            "locations": [alert.location],
            "partialFingerprints": {"skillsInspector/v1": fingerprint},
        }
        if alert.is_known:
            result["baselineState"] = "unchanged"
        elif alert.is_known is not None:
            result["baselineState"] = "new"
        if alert.related:
            result["relatedLocations"] = alert.related
        yield result


def _location(name: str, source_path: str | None = None, line: int | None = None) -> _Object:
    """Return a SARIF location. Code scanning needs a path, so without `source_path` make one from `name`."""
    segments = name.split("://")[-1].split("/")
    path = source_path or "/".join(segment for segment in segments if segment not in ("", ".", ".."))
    physical = {
        "artifactLocation": {"uri": quote(path or "server", errors="replace")},
        "region": {"startLine": line or 1},
    }
    return {"physicalLocation": physical, "logicalLocations": [{"fullyQualifiedName": printable(name)}]}


def _finding_rules(findings: list[FindingRow]) -> Iterator[_Object]:
    for name in sorted({finding["rule"] for finding in findings}):
        rule = RULES[name]
        yield {
            "id": rule.name,
            "shortDescription": {"text": rule.title},
            "fullDescription": {"text": rule.reason},
            "help": {"text": f"{rule.reason} Fix: {rule.fix}"},
            "helpUri": rule.spec,
            "defaultConfiguration": {"level": rule.severity},
        }


def _finding_alert(finding: FindingRow, server: TargetRow) -> _Alert:
    sentences = [finding["message"]]
    if finding["evidence"]:
        sentences.append(f"\n{finding['evidence']}\n")
    cause = finding["cause"]
    if cause:
        sentences.append(f"{cause_label(cause['proven'])}: {cause['summary']}.")
    sentences.append(f"Fix: {finding['fix']}")
    name = finding["file"] or finding["skill"] or server["name"]
    location = _location(name, finding["source_path"], finding["line"])
    identity = [finding["rule"], finding["skill"], finding["file"], finding["method"]]
    others = [each for each in finding.get("consequences", ()) if each["rule"] == finding["rule"]]
    related = [
        _location(each["file"] or each["skill"] or name, each.get("source_path"))
        | {"id": number, "message": _message(each["message"])}
        for number, each in enumerate(others[: sarif_limits.MAX_LOCATIONS - 1])
    ]
    return _Alert(
        finding["rule"], finding["severity"], sentences, location, identity, related, finding.get("known")
    )


def _change_rules() -> Iterator[_Object]:
    for change in ("added", "removed", "changed"):
        yield {
            "id": f"skill-{change}",
            "shortDescription": {"text": f"A skill was {change}"},
            "help": {"text": "Any added, removed or changed file revokes a user's approval of the skill."},
        }
    yield {
        "id": "tool-removed",
        "shortDescription": {"text": "A skill names a removed or renamed tool"},
        "help": {"text": "The model will look for a tool that is gone. Update the skill, or keep the tool."},
    }
    for concern, advice in _ADVICE.items():
        yield {"id": concern, "shortDescription": {"text": CONCERNS[concern]}, "help": {"text": advice}}


def _change_alerts(document: ComparisonDocument) -> Iterator[_Alert]:
    for place, text in missing_tools(document):
        location = _location(place["uri"], line=place["line"])
        yield _Alert(
            "tool-removed",
            "warning",
            [text, f"{place['label']} still names it."],
            location,
            [place["uri"], text],
        )
    for point in review_points(document):
        sentence = f"{CONCERNS[point.concern]} in {point.skill['label']}: {point.subject}"
        identity: list[str | None] = [point.concern.value, point.uri, point.subject]
        yield _Alert(point.concern, "warning", [sentence], _location(point.uri), identity)
    yield from map(_skill_alert, document["skills"])
    for finding in document["findings"]["new"]:
        yield _finding_alert(finding, document["new"])


def _skill_alert(skill: SkillChangeRow) -> _Alert:
    change = skill["change"].value
    level = "note"
    if skill["approval_revoked"]:
        level = "warning"
    sentences = [f"{skill['label']} was {what_happened(skill)}.", *callouts(skill)]
    sentences += [f"{file['path']}: {what_happened(file)}." for file in skill["files"]]
    texts = [(skill["uri"], field_text(field)) for field in skill["frontmatter"]]
    texts += [(file["uri"], file_text(file)) for file in skill["files"]]
    related = [
        _location(uri) | {"id": number, "message": _message(text)}
        for number, (uri, text) in enumerate(texts)
        if text
    ]
    room = sarif_limits.MAX_LOCATIONS - 1
    if len(related) > room:
        sentences.append(
            f"The lines of {len(related) - room:,} more changes are left out, for GitHub's limit."
        )
        del related[room:]
    return _Alert(
        f"skill-{change}", level, sentences, _location(skill["uri"]), [skill["uri"], change], related
    )
