"""Applies a policy to findings: which are ignored, which are known from the baseline, and which are fixed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from inspector.checks.hosts.findings import HOST_REFUSES
from inspector.checks.rules import other_clients, rules_in, source_folder
from inspector.model import uris
from inspector.model.allowances import Ignore, Known
from inspector.model.capture import Capture, Depth
from inspector.model.findings import Finding, Severity
from inspector.model.results import Policy, Result, SkillResult


def is_ignored(finding: Finding, skill: SkillResult | None, policy: Policy) -> bool:
    return finding.rule in policy.ignore or any(covers(each, finding, skill) for each in policy.ignores)


def covers(ignore: Ignore, finding: Finding, skill: SkillResult | None) -> bool:
    if ignore.rule not in (None, finding.rule):
        return False
    if skill is None:
        return ignore.skill is None and ignore.path is None
    if ignore.skill and not _fits(ignore.skill, (skill.label, skill.skill.entry.name or "", skill.key)):
        return False
    if ignore.path is None:
        return True
    path = _path_of(finding, skill)
    return bool(path) and _fits(ignore.path, (path, f"{skill.label}/{path}"))


def _fits(glob: str, names: Iterable[str]) -> bool:
    """A folder stands for all that is below it."""
    glob = uris.composed(glob.removeprefix("./").rstrip("/"))
    return any(name == glob or fnmatchcase(name, glob) or fnmatchcase(name, f"{glob}/*") for name in names)


def _path_of(finding: Finding, skill: SkillResult) -> str:
    if finding.file is None:
        return ""
    return uris.composed(skill.skill.entry.path_of(finding.file))


def _identity(finding: Finding, skill: SkillResult | None, capture: Capture) -> Known:
    mask = capture.secrets.mask
    if skill:
        return Known(mask(skill.label), mask(_path_of(finding, skill)), finding.rule, mask(finding.about))
    about = finding.about
    if finding.reply and not about.startswith(finding.reply.method):
        about = f"{finding.reply.method} {about}".strip()
    return Known("", "", finding.rule, mask(about))


def _weight(finding: Finding) -> int:
    """A fault of the whole server shows in every reply, so it is not one more with each new file."""
    if finding.skill is None:
        return 1
    return finding.count


def _can_be_known(finding: Finding) -> bool:
    """A note fails no run, and a gap is never allowed."""
    return finding.severity is not Severity.NOTE and not finding.incomplete


def is_new(finding: Finding) -> bool:
    return _can_be_known(finding) and not finding.is_known


def with_known_marked(
    findings: Sequence[Finding], skill: SkillResult | None, capture: Capture, policy: Policy
) -> Sequence[Finding]:
    """Of one skill, or of the server. Of findings that are alike, those past the baseline's count are new."""
    if policy.baseline is None:
        return findings
    seen: Counter[Known] = Counter()
    marked = []
    for finding in findings:
        if _can_be_known(finding):
            identity = _identity(finding, skill, capture)
            seen[identity] += _weight(finding)
            finding = replace(finding, is_known=seen[identity] <= policy.baseline.counts.get(identity, 0))
        marked.append(finding)
    return marked


def _counted(findings: Iterable[Finding], result: Result) -> Counter[Known]:
    counts: Counter[Known] = Counter()
    for finding in filter(_can_be_known, findings):
        skill = result.by_key.get(finding.skill or "")
        counts[_identity(finding, skill, result.capture)] += _weight(finding)
    return counts


def fixed_since_baseline(result: Result) -> Iterator[Known]:
    """Only a run that saw everything can tell."""
    capture = result.capture
    findings = (*result.findings, *result.ignored)
    if result.policy.baseline is None or capture.depth is not Depth.FULL or capture.visit:
        return
    if any(finding.incomplete for finding in findings) or not (capture.listed_whole or capture.only):
        return
    found = _counted(findings, result)
    unasked = _rules_not_asked(result)
    selected = {capture.secrets.mask(skill.label) for skill in result.skills}
    for known, number in sorted(result.policy.baseline.counts.items()):
        is_looked_at = known.rule not in unasked and (not capture.only or known.skill in selected)
        if is_looked_at and found[known] < number:
            yield known


def next_baseline(result: Result) -> Counter[Known]:
    """The findings of a whole run, with those of the old baseline that this run did not look for."""
    counts = _counted(result.findings, result)
    if result.policy.baseline:
        unasked = _rules_not_asked(result)
        for known, number in result.policy.baseline.counts.items():
            if known.rule in unasked:
                counts[known] = number
    return counts


def _rules_not_asked(result: Result) -> set[str]:
    names = set()
    if result.capture.source is None:
        names.add(source_folder.SOURCE_DIFFERS.name)
    if not result.capture.looks:
        names.update(rule.name for rule in rules_in(other_clients))
    if not result.policy.hosts:
        names.add(HOST_REFUSES.name)
    return names
