"""Reports the skills and files that hosts would not load."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from inspector.checks.hosts import HOSTS, fixes
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.model.results.findings import Finding, Part, Severity, unfolded
from inspector.model.results.result import Extent, Loss, Result, SkillResult

HOST_REFUSES = Rule(
    "host-refuses",
    Severity.ERROR,
    "Selected host would not load a skill or file",
    "Hosts have stricter rules than the extension. This is reported only for a host that you name.",
    "Change the skill to meet the host's requirements.",
    f"{SKILLS_SPEC}#limits",
    verdict_only=True,
)
HOST_LOSES = Rule(
    "host-loses",
    Severity.WARNING,
    "Some hosts would not load a skill or file",
    "It breaks no other rule, but users of a tested host do not get the skill or file, and rarely learn why."
    ' For a host that you name, it also reports what it "may" lose, where that is not confirmed.',
    "Fix the problem that the message describes.",
    f"{SKILLS_SPEC}#limits",
)

_WHAT_IS_LOST = {
    Extent.EVERY_SKILL: "load no skill",
    Extent.PERHAPS: "load no skill",
    Extent.SKILL: "not load the skill",
    Extent.FILE: "not load all of the skill",
}
# The fixes of losses that come from a host's own limits, so that no error of the server explains them.
_OF_HOST_LIMITS = {
    fix.text
    for fix in (
        fixes.CATALOG_SIZE,
        fixes.SKILL_SIZE,
        fixes.SKILL_NAME,
        fixes.SAME_NAME,
        fixes.IDENTICAL_COPY,
        fixes.DYNAMIC,
        fixes.ERA,
        fixes.STARTUP,
        fixes.NO_TOOLS,
    )
}


def host_findings(
    losses: Mapping[str, Sequence[Loss]],
    named: Sequence[str],
    skills: Sequence[SkillResult],
    of_server: Iterable[Finding],
) -> Iterator[Finding]:
    """Yield an error for each certain loss of a `--host` host, and a warning for other unreported losses."""
    by_key: dict[str | None, SkillResult] = {skill.key: skill for skill in skills}
    server_findings = [finding for finding in of_server if finding.skill is None]
    unreported: dict[tuple[object, ...], list[Loss]] = {}
    for name, host_losses in losses.items():
        for loss in host_losses:
            skill = by_key.get(loss.skill)
            is_left_out = loss.skill is not None and skill is None
            if loss.fix is fixes.STARTUP and HOSTS[name].is_tested:
                yield _finding(HOST_LOSES, [loss], None)  # never an error: the next start may be quicker
            if loss.extent is Extent.PERHAPS or (is_left_out and loss.extent is not Extent.EVERY_SKILL):
                continue
            own = (*skill.findings, *skill.ignored) if skill else ()
            if not loss.is_certain:
                # It is never an error, and only a host that the user named is worth a warning.
                is_reported = _has_error(own) or _has_warning_for(loss, own)
                if name in named and (loss.extent is Extent.EVERY_SKILL or not is_reported):
                    yield _finding(HOST_LOSES, [loss], skill)
            elif name in named:
                # The skill's own error says more, and already fails the run, unless it is in the baseline.
                is_reported = _has_error(own) and not _has_error(each for each in own if each.is_known)
                if loss.extent is Extent.EVERY_SKILL or not is_reported:
                    yield _finding(HOST_REFUSES, [loss], skill)
            elif HOSTS[name].is_tested and loss.fix is not fixes.IDENTICAL_COPY:  # users get the other copy
                findings = [*own, *server_findings]
                if not _has_error(findings) and not _has_warning_for(loss, findings):
                    unreported.setdefault((loss.skill, loss.extent, loss.reason), []).append(loss)
    for alike in unreported.values():
        loss = alike[0]
        of_skills = (finding for skill in skills for finding in (*skill.findings, *skill.ignored))
        if loss.skill is not None or not _has_warning_for(loss, of_skills):
            yield _finding(HOST_LOSES, alike, by_key.get(loss.skill))


def unexplained_losses(result: Result) -> Iterator[Loss]:
    """Yield the hosts' losses that no error or warning of the result explains."""
    findings = [each for each in unfolded(result.separate_findings) if each.severity is not Severity.NOTE]
    by_skill: dict[str | None, list[Finding]] = {}
    for finding in findings:
        by_skill.setdefault(finding.skill, []).append(finding)
    for host in result.hosts:
        for loss in host.losses:
            if loss.extent in (Extent.SKILL, Extent.FILE) and loss.skill not in result.by_key:
                continue  # the run was narrowed to other skills
            related = findings
            if loss.skill is not None:
                related = [*by_skill.get(loss.skill, ()), *by_skill.get(None, ())]
            if not any(_explains(finding, loss) for finding in related):
                yield loss


def _explains(finding: Finding, loss: Loss) -> bool:
    if finding.rule in (HOST_LOSES.name, HOST_REFUSES.name):
        return loss.reason in finding.message
    if finding.rule in loss.fix.rules:
        return True
    is_in_same_place = finding.skill in (None, loss.skill)
    return finding.severity is Severity.ERROR and is_in_same_place and loss.fix.text not in _OF_HOST_LIMITS


def _has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity is Severity.ERROR and not finding.incomplete for finding in findings)


def _has_warning_for(loss: Loss, findings: Iterable[Finding]) -> bool:
    return any(finding.rule in loss.fix.rules for finding in findings)


def _finding(rule: Rule, losses: Sequence[Loss], skill: SkillResult | None) -> Finding:
    loss = losses[0]
    hosts = " and ".join(HOSTS[each.host].title for each in losses)
    reason = loss.reason
    if loss.skill is not None and skill is None:
        reason = f"in {loss.skill}, {reason}"
    verb = "would" if loss.is_certain and loss.extent is not Extent.PERHAPS else "may"
    return rule.finding(
        f"{hosts} {verb} {_WHAT_IS_LOST[loss.extent]}: {reason}.",
        skill=skill.skill if skill else None,
        file=loss.file,
        fix=loss.fix.text,
        about=hosts,
        parts=[Part(each.file, f"{each.host} {each.extent}") for each in losses],
    )
