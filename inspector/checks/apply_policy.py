"""Applies a policy to findings: which are ignored, which are known from the baseline, and which are fixed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from inspector.checks.hosts.findings import HOST_LOSES, HOST_REFUSES
from inspector.checks.replicas.versions import split_of
from inspector.checks.rules import other_clients, rules_in, source_folder, tenants
from inspector.checks.rules.replicas import INTERMITTENT_FAILURE, REPLICAS_DIFFER
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Depth
from inspector.model.results.baseline import Baseline, FindingId, Ignore
from inspector.model.results.findings import Finding, Part, Severity, unfolded
from inspector.model.results.matching import matches_glob
from inspector.model.results.result import Policy, Result, SkillResult, is_complete

_CLIENT_CHECK_RULES = frozenset(rule.name for rule in rules_in(other_clients))


def is_ignored(finding: Finding, skill: SkillResult | None, policy: Policy) -> bool:
    """Return whether the policy ignores a finding. If it has several parts, all must be ignored."""
    if finding.rule in policy.ignore:
        return True
    for part in _parts_of(finding):
        if not any(_covers_part(ignore, finding.rule, part, skill, policy) for ignore in policy.ignores):
            return False
    return True


def covers(ignore: Ignore, finding: Finding, skill: SkillResult | None, policy: Policy) -> bool:
    """Return whether an ignore setting matches any part of the finding."""
    return any(_covers_part(ignore, finding.rule, part, skill, policy) for part in _parts_of(finding))


def _covers_part(ignore: Ignore, rule: str, part: Part, skill: SkillResult | None, policy: Policy) -> bool:
    if ignore.rule not in (None, rule):
        return False
    if skill is None:
        return ignore.skill is None and ignore.path is None
    label = _label_of(skill, policy)
    if ignore.skill and not matches_glob(ignore.skill, (label, skill.skill.entry.name or "", skill.key)):
        return False
    if ignore.path is None:
        return True
    path = _path_of(part, skill)
    return bool(path) and matches_glob(ignore.path, (path, f"{label}/{path}"))


def _parts_of(finding: Finding) -> Sequence[Part]:
    return finding.parts or [Part(finding.file, finding.about, finding.difference)]


def _label_of(skill: SkillResult, policy: Policy) -> str:
    return skill.label.removeprefix(policy.source_prefix)


def _path_of(part: Part, skill: SkillResult) -> str:
    if part.file is None:
        return ""
    return uris.composed(skill.skill.entry.path_of(part.file))


def _identities(
    finding: Finding, skill: SkillResult | None, capture: Capture, policy: Policy
) -> list[FindingId]:
    """Return the baseline identity of each problem that the finding reports."""
    mask = partial(_as_stored, capture)
    if skill is None:
        # A server-wide problem shows in every reply, so it counts once however many files there are.
        return [
            FindingId("", "", finding.rule, mask(_with_method(part, finding)), part.difference)
            for part in _parts_of(finding)
        ]
    label = mask(_label_of(skill, policy))
    identities = [
        FindingId(label, mask(_path_of(part, skill)), finding.rule, mask(part.about), part.difference)
        for part in _parts_of(finding)
    ]
    if finding.parts:
        return identities
    return identities * finding.count


def _as_stored(capture: Capture, text: str) -> str:
    """Return the text as a saved baseline has it: secrets masked, and surrogate pairs joined."""
    return capture.secrets.mask(text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))


def _with_method(part: Part, finding: Finding) -> str:
    if finding.reply is None or part.about.startswith(finding.reply.method):
        return part.about
    return f"{finding.reply.method} {part.about}".strip()


def _can_be_known(finding: Finding) -> bool:
    """Return whether a baseline can accept the finding. Notes and incomplete checks are never accepted."""
    return finding.severity is not Severity.NOTE and not finding.incomplete


def is_new(finding: Finding) -> bool:
    return _can_be_known(finding) and not finding.is_known


def with_known_marked(
    findings: Sequence[Finding], skill: SkillResult | None, capture: Capture, policy: Policy
) -> Sequence[Finding]:
    """Mark the findings of one skill, or of the server, that the baseline accepts.

    Identical findings beyond the baseline's count are new.
    """
    if policy.baseline is None:
        return findings
    seen: Counter[FindingId] = Counter()
    marked = []
    for finding in findings:
        if _can_be_known(finding):
            identities = _identities(finding, skill, capture, policy)
            seen.update(identities)
            is_known = all(seen[each] <= policy.baseline.accepted[each] for each in identities)
            finding = replace(finding, is_known=is_known)
        marked.append(finding)
    return marked


def _counted(findings: Iterable[Finding], result: Result) -> Counter[FindingId]:
    counts: Counter[FindingId] = Counter()
    for finding in filter(_can_be_known, unfolded(findings)):
        skill = result.by_key.get(finding.skill or "")
        counts.update(_identities(finding, skill, result.capture, result.policy))
    return counts


def fixed_since_baseline(result: Result) -> Iterator[FindingId]:
    """Yield this target's baseline findings that are gone. An incomplete run yields nothing."""
    capture = result.capture
    findings = (*result.findings, *result.ignored)
    if result.policy.baseline is None or capture.depth is not Depth.FULL or capture.visit:
        return
    if not is_complete(capture, findings):
        return
    # A mismatch that has become another mismatch is not fixed.
    found = Counter(known.place for known in _counted(findings, result).elements())
    selected = {_as_stored(capture, _label_of(skill, result.policy)) for skill in result.skills}
    for known, number in sorted(result.policy.baseline.own.items()):
        is_selected = not capture.only or known.skill in selected
        if is_selected and found[known.place] < number and _was_looked_for(known, result):
            yield known


def changed_since_baseline(result: Result) -> list[FindingId]:
    """Return the baseline's mismatches whose file or field now has a different mismatch."""
    if result.policy.baseline is None:
        return []
    accepted = result.policy.baseline.accepted
    new = _counted(filter(is_new, result.findings), result)
    places = {known.place for known in new if known not in accepted}
    return sorted(known for known in accepted if known.place in places)


def next_baseline(result: Result, old: Baseline) -> Baseline:
    """Return the baseline updated from a complete run. Findings that the run did not check for stay."""
    counts = _counted(result.findings, result)
    shown = Counter(known.place for known in counts.elements())
    counts |= Counter({known: n for known, n in old.own.items() if not _was_looked_for(known, result)})
    by_target = {target: others for target, others in old.by_target.items() if not old.owns(target)}
    if "" in by_target:
        # Version 1 baselines name no target. Each item moves to the first target that has its finding.
        by_target[""] = {known: n for known, n in by_target[""].items() if shown[known] < n}
    return replace(old, by_target=by_target | {old.target: counts})


def _was_looked_for(known: FindingId, result: Result) -> bool:
    capture = result.capture
    if (split := split_of(capture)) and split.is_lasting:
        return known.rule == REPLICAS_DIFFER.name  # a fault that only some replicas have is not reported
    if known.rule == INTERMITTENT_FAILURE.name:
        return capture.sampling is not None
    if known.rule == source_folder.SOURCE_DIFFERS.name:
        return capture.source is not None
    if not tenants.was_looked_for(known.rule, known.about, capture):
        return False
    if known.rule in _CLIENT_CHECK_RULES:
        return any(not view.caller.is_host for view in capture.looks)
    # A host named with --host is reported by `host-refuses`, and any other host by `host-loses`.
    is_named = known.about.partition(" ")[0] in result.policy.hosts
    if known.rule == HOST_REFUSES.name:
        return is_named
    if known.rule == HOST_LOSES.name:
        return not is_named
    return True
