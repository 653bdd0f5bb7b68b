"""Describes the baseline and the project file in a report."""

import os
from collections.abc import Iterable
from pathlib import Path

from inspector.checks.apply_policy import changed_since_baseline, covers, is_new
from inspector.model.results.baseline import FindingId, Ignore
from inspector.model.results.result import Result
from inspector.model.text import count, some_of
from inspector.reports.types import FixedRow, IgnoreRow, PolicyRows


def describe_policy(result: Result) -> PolicyRows:
    document: PolicyRows = {}
    policy = result.policy
    if policy.project_file:
        ignores = [_ignore(ignore, result) for ignore in policy.ignores]
        document["project"] = {"file": _portable_path(policy.project_file), "ignores": ignores}
    if policy.baseline:
        changed = changed_since_baseline(result)
        document["baseline"] = {
            "file": _portable_path(policy.baseline.path),
            "known": len([finding for finding in result.findings if finding.is_known]),
            "new": len(list(filter(is_new, result.findings))),
            "fixed": _rows(result.fixed),
            "changed": _rows(known for known in changed if known.difference),
            "outdated": _rows(known for known in changed if not known.difference),
        }
    return document


def _rows(findings: Iterable[FindingId]) -> list[FixedRow]:
    return [
        {"rule": known.rule, "skill": known.skill, "file": known.file, "about": known.about}
        for known in dict.fromkeys(known.place for known in findings)
    ]


def _portable_path(path: Path) -> str:
    """Make a path relative if it is above or below the working directory, so that reports are portable."""
    here = Path.cwd()
    path = path.resolve()
    if path.is_relative_to(here) or here.is_relative_to(path.parent):
        return Path(os.path.relpath(path, here)).as_posix()
    return str(path)


def _ignore(ignore: Ignore, result: Result) -> IgnoreRow:
    covered = [
        each
        for each in result.ignored
        if covers(ignore, each, result.by_key.get(each.skill or ""), result.policy)
    ]
    return {
        "rule": ignore.rule,
        "skill": ignore.skill,
        "path": ignore.path,
        "reason": ignore.reason,
        "count": len(covered),
    }


def policy_details(document: PolicyRows) -> list[tuple[str, str]]:
    return file_details(document) + unaccepted_details(document, "with --update-baseline")


def file_details(document: PolicyRows) -> list[tuple[str, str]]:
    details = []
    if "project" in document:
        details.append(("Project file", document["project"]["file"]))
    if "baseline" in document:
        baseline = document["baseline"]
        counts = f"{baseline['new']:,} new, {baseline['known']:,} known, {len(baseline['fixed']):,} fixed"
        details.append(("Baseline", f"{baseline['file']}: {counts}"))
    return details


def unaccepted_details(document: PolicyRows, how_to_update: str) -> list[tuple[str, str]]:
    """Return labels and texts that explain why a mismatch counts as new although the baseline lists it."""
    if "baseline" not in document:
        return []
    changed = some_of([_line(row) for row in document["baseline"]["changed"]], 3)
    outdated = some_of([_line(row) for row in document["baseline"]["outdated"]], 3)
    details = []
    if changed:
        details.append(("Changed", f"{changed}: not the difference that was accepted"))
    if outdated:
        advice = "format 1 does not say which difference was accepted. Review, then update the baseline"
        details.append(("Accept again", f"{outdated}: {advice} {how_to_update}"))
    return details


def fixed_lines(document: PolicyRows) -> list[str]:
    if "baseline" not in document:
        return []
    return [_line(row) for row in document["baseline"]["fixed"]]


def _line(row: FixedRow) -> str:
    where = "/".join(filter(None, (row["skill"], row["file"]))) or "the server"
    if row["about"]:
        return f"{row['rule']} in {where} ({row['about']})"
    return f"{row['rule']} in {where}"


def ignore_sentences(document: PolicyRows) -> list[str]:
    if "project" not in document:
        return []
    sentences = []
    for row in document["project"]["ignores"]:
        scope = Ignore(row["reason"], row["rule"], row["skill"], row["path"]).scope
        sentences.append(f"The project ignores {scope} ({count(row['count'], 'finding')}): {row['reason']}")
    return sentences
