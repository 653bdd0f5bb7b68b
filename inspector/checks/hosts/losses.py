"""What each host would fail to load, for one skill and for the whole server."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.checks.context import SkillContext
from inspector.checks.hosts import HOSTS, fixes
from inspector.checks.hosts.connecting import connection_losses
from inspector.checks.hosts.evidence import Evidence, is_ordinary_entry
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.refusals import HostRefusal
from inspector.checks.schema import ENTRY
from inspector.model.evidence.capture import Capture, Found, Kind
from inspector.model.evidence.entry import Entry
from inspector.model.results.result import Extent, FileResult, Loss, SkillResult
from inspector.model.text import show_size


def losses_of_skill(context: SkillContext, files: Sequence[FileResult]) -> tuple[Loss, ...]:
    evidence = Evidence(context, files)
    return tuple(loss for host in HOSTS.values() for loss in host.skill_losses(evidence))


def losses_by_host(
    capture: Capture, skills: Sequence[SkillResult], named: Sequence[str]
) -> dict[str, list[Loss]]:
    """Return the losses of each host that is shown by default, or that the user named."""
    return {
        name: _losses(host, capture, skills)
        for name, host in HOSTS.items()
        if skills and (name in named or not host.only_on_request)
    }


def listing_losses(host: Host, capture: Capture) -> list[Loss]:
    return [host.loss(Extent.EVERY_SKILL, refusal) for refusal in host.listing_refusals(capture)]


def _losses(host: Host, capture: Capture, skills: Sequence[SkillResult]) -> list[Loss]:
    losses = list(connection_losses(host, capture))
    if capture.origin.kind is Kind.SERVER and not capture.draft:
        losses += listing_losses(host, capture)
    losses += [loss for skill in skills for loss in skill.losses if loss.host == host.name]
    if capture.only:
        losses += _from_unselected_skills(host, capture, skills)
    # An unlisted skill uses none of a host's limits, and cannot make it lose the listed ones.
    unlisted = capture.unlisted
    for position, loss in enumerate(losses):
        if loss.skill in unlisted and loss.extent is Extent.EVERY_SKILL:
            losses[position] = replace(loss, extent=Extent.SKILL)
    losses += _over_listing_limits(host, capture)
    lost = {loss.skill for loss in losses if loss.extent is Extent.SKILL and loss.is_certain}
    losses += _not_installable(host, capture, lost | unlisted)
    return losses


def _from_unselected_skills(host: Host, capture: Capture, skills: Sequence[SkillResult]) -> Iterator[Loss]:
    """Yield a loss for each skill that the run left out, but that makes the host reject the whole listing."""
    judged = {skill.key for skill in skills}
    for skill in capture.skills:
        if skill.key in judged or skill.entry.frontmatter is None:
            continue
        if ENTRY.faults(skill.entry.raw) or not is_ordinary_entry(skill.entry):
            loss = host.entry_loss(skill)
            if loss and loss.extent is Extent.EVERY_SKILL:
                yield loss


def _over_listing_limits(host: Host, capture: Capture) -> Iterator[Loss]:
    """Yield a loss for each skill after the last one that the host keeps."""
    limits = host.limits
    reason = None
    size = 0
    for position, skill in enumerate(skill for skill in capture.skills if skill.found is Found.LISTED):
        if not reason and position == limits.skills:
            reason = f"it accepts at most {limits.skills:,} skills"
        if not reason and limits.listing_bytes is not None:
            size += len(json.dumps(skill.entry.raw, separators=(",", ":")))
            if size > limits.listing_bytes:
                reason = f"it keeps only {show_size(limits.listing_bytes)} of a listing"
        if reason and host.all_or_nothing:
            yield host.loss(Extent.EVERY_SKILL, HostRefusal(reason, fixes.CATALOG_SIZE))
            return
        if reason:
            yield host.loss(Extent.SKILL, HostRefusal(reason, fixes.CATALOG_SIZE), skill.key)


def _not_installable(host: Host, capture: Capture, lost: set[str | None]) -> Iterator[Loss]:
    """Yield a loss for each skill whose name an earlier skill has, or that exceeds the total size limit."""
    most_bytes = host.limits.server_bytes
    if not host.needs_distinct_names and most_bytes is None:
        return
    by_name: dict[str | None, Entry] = {}
    used = 0
    for skill in capture.skills:
        if skill.key in lost:
            continue
        size = sum(row.size or 0 for row in skill.entry.rows)
        if host.needs_distinct_names and skill.entry.name in by_name:
            fix = fixes.SAME_NAME
            if skill.entry.is_copy_of(by_name[skill.entry.name]):
                fix = fixes.IDENTICAL_COPY
            refusal = HostRefusal("it loads only one skill with each name", fix)
            yield host.loss(Extent.SKILL, refusal, skill.key)
        elif most_bytes is not None and used + size > most_bytes:
            reason = f"it accepts at most {show_size(most_bytes)} from one server"
            yield host.loss(Extent.SKILL, HostRefusal(reason, fixes.CATALOG_SIZE), skill.key)
        else:
            by_name[skill.entry.name] = skill.entry
            used += size
