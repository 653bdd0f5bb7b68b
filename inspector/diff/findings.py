"""Sorts the findings of a comparison into new, fixed and unchanged."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeAlias

from inspector.checks.rules import tenants
from inspector.diff.skills import is_unpaired
from inspector.model import uris
from inspector.model.evidence.capture import Depth, Kind
from inspector.model.results.comparison import Change, Comparison
from inspector.model.results.findings import Finding, unfolded
from inspector.model.results.result import Result

_Identity: TypeAlias = tuple[str | None, ...]
_Location: TypeAlias = tuple[str, str]  # a skill's key, and a path in it


def with_findings(comparison: Comparison, pairs: Mapping[str, str], *, is_narrowed: bool) -> Comparison:
    """Add the new, fixed and unchanged findings to a comparison. `pairs` maps old skill keys to new ones."""
    old = comparison.old
    new = comparison.new
    shown = {side.key for change in comparison.skills for side in (change.old, change.new) if side}
    # A finding in a skill that the other side never read is neither new nor fixed.
    old_unpaired = {change.old.key for change in comparison.skills if change.old and is_unpaired(change)}
    new_unpaired = {change.new.key for change in comparison.skills if change.new and is_unpaired(change)}

    def compared(result: Result, unpaired: set[str]) -> list[Finding]:
        findings = [finding for finding in unfolded(result.findings) if finding.skill not in unpaired]
        if is_narrowed:
            return [finding for finding in findings if finding.skill in shown]
        return findings

    new_paths = dict(_renamed_files(comparison))
    before = {finding: _identity(finding, old, pairs, new_paths) for finding in compared(old, old_unpaired)}
    after = {finding: _identity(finding, new, {}, {}) for finding in compared(new, new_unpaired)}
    added = _unmatched(after, before)
    # A finding is fixed only if the newer side checked for it.
    was_checked = new.capture.depth is Depth.FULL and not any(finding.incomplete for finding in new.findings)
    has_same_rules = new.capture.origin.kind in (old.capture.origin.kind, Kind.SERVER)
    fixed = []
    if was_checked and has_same_rules:
        fixed = [finding for finding in _unmatched(before, after) if _was_looked_for(finding, new)]
    are_new = set(added)
    return replace(
        comparison,
        new_findings=_without_consequences(added),
        unchanged_findings=_without_consequences([each for each in after if each not in are_new]),
        fixed_findings=_without_consequences(fixed),
    )


def _without_consequences(findings: list[Finding]) -> tuple[Finding, ...]:
    """Leave out the findings that are folded into another of these."""
    folded = {each for finding in findings for each in finding.consequences}
    return tuple(finding for finding in findings if finding not in folded)


def _was_looked_for(finding: Finding, result: Result) -> bool:
    subjects = [part.about for part in finding.parts] or [finding.about]
    return all(tenants.was_looked_for(finding.rule, about, result.capture) for about in subjects)


def _renamed_files(comparison: Comparison) -> Iterator[tuple[_Location, str]]:
    """Yield the old location and the new path of each renamed file."""
    for skill in comparison.skills:
        for file in skill.files:
            if file.change is Change.RENAMED and skill.old and file.old:
                yield (skill.old.key, file.old.path), file.file.path


def _identity(
    finding: Finding, result: Result, new_keys: Mapping[str, str], new_paths: Mapping[_Location, str]
) -> _Identity:
    """Return a key for matching a finding. It omits the line and message, which other edits can change."""
    skill = result.by_key.get(finding.skill or "")
    if skill is None:
        method = finding.reply.method if finding.reply else None
        return finding.rule, finding.skill, method, finding.about
    path = None
    if finding.file:
        path = skill.skill.entry.path_of(finding.file)
        path = uris.composed(new_paths.get((skill.key, path), path))
    return finding.rule, new_keys.get(skill.key, skill.key), path, finding.about


def _unmatched(own: Mapping[Finding, _Identity], others: Mapping[Finding, _Identity]) -> list[Finding]:
    """Return the findings that `others` does not have. Matching is one to one, so a repeat is not lost."""
    available = Counter(others.values())
    unmatched = []
    for finding, identity in own.items():
        if available[identity]:
            available[identity] -= 1
        else:
            unmatched.append(finding)
    return unmatched
