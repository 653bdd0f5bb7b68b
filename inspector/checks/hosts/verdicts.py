"""A host's verdict, from its losses: how much it loses, and why."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.checks.hosts.budgets.catalog import model_catalog
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.profile import Profile
from inspector.checks.replicas.failures import failures_of
from inspector.model.evidence.capture import Capture, Found, Kind, Skill
from inspector.model.results.model_catalog import ModelCatalog
from inspector.model.results.result import Extent, HostResult, Loss, SkillResult, SkillStatus
from inspector.model.text import count

_MOST_REASONS = 10


def undecided_skills(skills: Sequence[SkillResult], capture: Capture) -> frozenset[str]:
    """Return the keys of skills that were not read in full, or not reliably, so a host may not load them."""
    is_unreliable = failures_of(capture).is_lasting
    return frozenset(skill.key for skill in skills if is_unreliable or _is_undecided(skill))


def _is_undecided(skill: SkillResult) -> bool:
    if skill.varies:
        return True
    if skill.status is SkillStatus.VERIFIED:
        return False
    return skill.status is SkillStatus.UNCHECKED or any(file.served is None for file in skill.files)


def host_verdict(
    host: Host, losses: Sequence[Loss], capture: Capture, undecided: frozenset[str]
) -> HostResult:
    refusals: dict[str, list[str]] = {}
    lost_whole = set()
    all_losses = tuple(losses)
    fixes = {loss.reason: loss.fix.text for loss in losses}
    doubtful = [loss for loss in losses if not loss.is_certain]
    losses = [loss for loss in losses if loss.is_certain]
    for loss in losses:
        if loss.skill is not None and loss.extent is not Extent.EVERY_SKILL:
            refusals.setdefault(loss.skill, []).append(loss.reason)
            if loss.extent is Extent.SKILL:
                lost_whole.add(loss.skill)

    server_refusals = _server_refusals(host, losses, capture, fixes)
    unlisted = capture.unlisted
    lost_listed = lost_whole - unlisted
    # If every listed skill is lost for the same reason, report it once, for the server.
    if not server_refusals and len(lost_listed) == len(capture.skills) - len(unlisted) > 1:
        first_reasons = {refusals[key][0] for key in lost_listed}
        if len(first_reasons) == 1:
            server_refusals = list(first_reasons)
            refusals = {}
    doubts: dict[str, list[str]] = {}
    for loss in doubtful:
        if loss.skill is not None and loss.extent is not Extent.EVERY_SKILL and loss.skill not in refusals:
            doubts.setdefault(loss.skill, []).append(loss.reason)
    server_doubts = _server_refusals(host, doubtful, capture, fixes)
    if server_refusals:
        doubts, server_doubts = {}, []
    if host.needs_tools and _never_listed_tools(capture):
        undecided = frozenset(skill.key for skill in capture.skills)
    return HostResult(
        name=host.name,
        title=host.title,
        source=host.source,
        date=host.date,
        is_tested=host.is_tested,
        version=host.version,
        server_refusals=_capped(server_refusals),
        refusals={key: _capped(reasons) for key, reasons in refusals.items()},
        in_part=frozenset(refusals.keys() - lost_whole),
        risks=tuple(loss.reason for loss in losses if loss.extent is Extent.PERHAPS),
        server_doubts=_capped(server_doubts),
        doubts={key: _capped(reasons) for key, reasons in doubts.items()},
        fixes=fixes,
        is_for_folder=capture.origin.kind is Kind.FOLDER,
        losses=all_losses,
        undecided=undecided,
        unlisted=unlisted,
        catalog=_catalog(host, losses, capture),
    )


def _never_listed_tools(capture: Capture) -> bool:
    """Return whether a server was not asked for its tools, as in some recordings and older snapshots."""
    return capture.origin.kind is Kind.SERVER and not capture.tool_pages and not capture.undeclared_tools


def _catalog(host: Host, losses: Sequence[Loss], capture: Capture) -> ModelCatalog | None:
    # Any skill that the run did not see could take the place of one that it saw.
    if host.limits.catalog is None or capture.only or not capture.listed_whole:
        return None
    return model_catalog(host.limits.catalog, _skills_kept(host, losses, capture), capture.origin.kind)


def _skills_kept(host: Host, losses: Sequence[Loss], capture: Capture) -> Iterator[Skill]:
    """Yield the skills that the host keeps from the listing. One that fails to load still takes room."""
    if any(loss.extent is Extent.EVERY_SKILL for loss in losses):
        return
    lost = {loss.skill for loss in losses if loss.extent is Extent.SKILL}
    valid = []
    for skill in capture.skills:
        is_listed = skill.found in (Found.LISTED, Found.DRAFT) and skill.entry.frontmatter is not None
        if is_listed and (skill.key not in lost or _accepts_entry(host, skill)):
            valid.append(skill)
    # It drops entries that contradict each other. A capture has only one of several equal entries.
    copies = Counter(skill.entry.uri for skill in valid)
    yield from (skill for skill in valid if copies[skill.entry.uri] == 1)


def _accepts_entry(host: Host, skill: Skill) -> bool:
    limits = host.limits
    rows = skill.entry.rows
    if limits.files is not None and len(rows) > limits.files:
        return False
    if limits.skill_bytes is not None and sum(row.size or 0 for row in rows) > limits.skill_bytes:
        return False
    return host.entry_loss(skill) is None


def _server_refusals(
    host: Profile, losses: Sequence[Loss], capture: Capture, fixes: dict[str, str]
) -> list[str]:
    """Return why the host loses every skill, and add to `fixes`. Skills with one problem share a reason."""
    reasons = []
    culprits: dict[str, list[str]] = {}
    for loss in losses:
        if loss.extent is Extent.EVERY_SKILL and loss.skill is None:
            reasons.append(loss.reason)
        elif loss.extent is Extent.EVERY_SKILL and loss.skill is not None:
            culprits.setdefault(loss.reason, []).append(loss.skill)
    if not culprits:
        return reasons
    names = {skill.key: skill.entry.name or skill.key for skill in capture.skills}
    whole = "import" if host.all_or_nothing else "listing"
    for reason, keys in culprits.items():
        who = names[keys[0]]
        if len(keys) > 1:
            who += f" and {count(len(keys) - 1, 'other skill')}"
        reasons.append(f"it rejects the whole {whole} because of {who}: {reason}")
        fixes[reasons[-1]] = fixes[reason]
    return reasons


def _capped(reasons: Sequence[str]) -> tuple[str, ...]:
    if len(reasons) <= _MOST_REASONS:
        return tuple(reasons)
    return (*reasons[:_MOST_REASONS], f"and {len(reasons) - _MOST_REASONS:,} more")
