"""The findings that come of host verdicts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from inspector.checks.hosts.losses import Placed
from inspector.checks.hosts.profile import profiles
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.results.result import Extent, Loss, SkillResult

HOST_REFUSES = Rule(
    "host-refuses",
    Severity.ERROR,
    "A host that you named would not load this",
    "Hosts refuse more than the extension does. This is reported only with --host.",
    "Bring the skill within what the host takes.",
    f"{SKILLS_SPEC}#limits",
    verdict_only=True,
)
HOST_LOSES = Rule(
    "host-loses",
    Severity.WARNING,
    "A tested host loses something that breaks no other rule",
    "Its users do not get the skill or the file, and are seldom told why.",
    "Change what the message names.",
    f"{SKILLS_SPEC}#limits",
)

_WHAT_IS_LOST = {
    Extent.EVERY_SKILL: "load no skill",
    Extent.SKILL: "not load the skill",
    Extent.FILE: "not load all of the skill",
}


def host_findings(
    losses: Mapping[str, Sequence[Placed]],
    named: Sequence[str],
    skills: Sequence[SkillResult],
    of_server: Iterable[Finding],
) -> Iterator[Finding]:
    """An error for each loss in a host that was named, and a warning for one that nothing else tells of."""
    by_key = {skill.key: skill for skill in skills}
    server_findings = [finding for finding in of_server if finding.skill is None]
    untold: dict[tuple[object, ...], list[Placed]] = {}
    for name, placed in losses.items():
        for key, loss in placed:
            skill = by_key.get(key or "")
            is_left_out = key is not None and skill is None
            if loss.extent is Extent.PERHAPS or (is_left_out and loss.extent is not Extent.EVERY_SKILL):
                continue
            own = (*skill.findings, *skill.ignored) if skill else ()
            if name in named:
                # The skill's own error fails the run already, and says more. A known one fails no run.
                is_told = _has_error(own) and not _has_error(each for each in own if each.is_known)
                if loss.extent is Extent.EVERY_SKILL or not is_told:
                    yield _finding(HOST_REFUSES, [loss], skill, key)
            elif profiles()[name].is_tested and not _is_told(loss, [*own, *server_findings]):
                untold.setdefault((key, loss.extent, loss.reason), []).append((key, loss))
    for alike in untold.values():
        key = alike[0][0]
        if key is None and _is_told_of_a_skill(alike[0][1], skills):
            continue
        yield _finding(HOST_LOSES, [loss for _, loss in alike], by_key.get(key or ""), key)


def _has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity is Severity.ERROR and not finding.incomplete for finding in findings)


def _is_told(loss: Loss, findings: Sequence[Finding]) -> bool:
    return _has_error(findings) or any(finding.rule in loss.remedy.rules for finding in findings)


def _is_told_of_a_skill(loss: Loss, skills: Sequence[SkillResult]) -> bool:
    findings = (finding for skill in skills for finding in (*skill.findings, *skill.ignored))
    return any(finding.rule in loss.remedy.rules for finding in findings)


def _finding(rule: Rule, losses: Sequence[Loss], skill: SkillResult | None, key: str | None) -> Finding:
    loss = losses[0]
    hosts = " and ".join(profiles()[each.host].title for each in losses)
    reason = loss.reason
    if key is not None and skill is None:
        reason = f"in {key}, {reason}"
    return rule.finding(
        f"{hosts} would {_WHAT_IS_LOST[loss.extent]}: {reason}.",
        skill=skill.skill if skill else None,
        file=loss.file,
        fix=loss.remedy.fix,
        about=hosts,
        parts=[Part(each.file, f"{each.host} {each.extent}") for each in losses],
    )
