"""All that each host loses: of one skill while it is judged, and then of the server as a whole."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from inspector.checks.context import SkillContext
from inspector.checks.hosts import fixes
from inspector.checks.hosts.connecting import connection_losses
from inspector.checks.hosts.evidence import Evidence
from inspector.checks.hosts.fast_agent import FastAgent
from inspector.checks.hosts.profile import profiles
from inspector.checks.hosts.python_sdk import PythonSdk
from inspector.checks.hosts.reader import HostFault, Reader
from inspector.checks.hosts.typescript_sdk import TypeScriptSdk
from inspector.model.evidence.capture import Capture, Found, Kind
from inspector.model.results.result import Extent, FileResult, Loss, SkillResult, unlisted_keys
from inspector.model.text import show_size

# A loss, and the key of the skill that causes it, if one does.
Placed: TypeAlias = tuple[str | None, Loss]

_MODELS: Mapping[str, type[Reader]] = {
    "fast-agent": FastAgent,
    "python-sdk": PythonSdk,
    "typescript-sdk": TypeScriptSdk,
}


@functools.cache
def readers() -> Mapping[str, Reader]:
    return {name: _MODELS.get(name, Reader)(profile) for name, profile in profiles().items()}


def losses_of_skill(context: SkillContext, files: Sequence[FileResult]) -> tuple[Loss, ...]:
    evidence = Evidence(context, files)
    return tuple(loss for reader in readers().values() for loss in reader.losses(evidence))


def losses_by_host(
    capture: Capture, skills: Sequence[SkillResult], named: Sequence[str]
) -> dict[str, list[Placed]]:
    """For each host that is shown by default or is named."""
    return {
        name: _losses(reader, capture, skills)
        for name, reader in readers().items()
        if skills and (name in named or not reader.profile.only_on_request)
    }


def _losses(reader: Reader, capture: Capture, skills: Sequence[SkillResult]) -> list[Placed]:
    found = list(connection_losses(reader, capture))
    if capture.origin.kind is Kind.SERVER and not capture.draft:
        found += [(None, reader.loss(Extent.EVERY_SKILL, fault)) for fault in reader.listing_faults(capture)]
    found += [
        (skill.key, loss) for skill in skills for loss in skill.losses if loss.host == reader.profile.name
    ]
    if capture.only:
        found += _caused_by_others(reader, capture, skills)
    # A skill that is not listed takes no room in a host, and cannot cost it the listed ones.
    unlisted = unlisted_keys(capture)
    for position, (key, loss) in enumerate(found):
        if key in unlisted and loss.extent is Extent.EVERY_SKILL:
            found[position] = key, replace(loss, extent=Extent.SKILL)
    found += _past_the_listing(reader, capture)
    lost = {key for key, loss in found if loss.extent is Extent.SKILL}
    found += _past_the_store(reader, capture, lost | unlisted)
    return found


def _caused_by_others(reader: Reader, capture: Capture, skills: Sequence[SkillResult]) -> Iterator[Placed]:
    """A skill that the run left out can still cost the whole listing."""
    judged = {skill.key for skill in skills}
    for skill in capture.skills:
        if skill.key not in judged and skill.entry.frontmatter is not None:
            loss = reader.entry_loss(skill)
            if loss and loss.extent is Extent.EVERY_SKILL:
                yield skill.key, loss


def _past_the_listing(reader: Reader, capture: Capture) -> Iterator[Placed]:
    """The skills after those that the host keeps."""
    host = reader.profile
    if host.skills is None:
        return
    fault = None
    size = 0
    listed = [skill for skill in capture.skills if skill.found is Found.LISTED]
    for position, skill in enumerate(listed):
        if not fault and position == host.skills:
            fault = HostFault(f"it takes only {host.skills:,} skills", fixes.CATALOG_SIZE)
        if not fault and host.listing_bytes is not None:
            size += len(json.dumps(skill.entry.raw, separators=(",", ":")))
            if size > host.listing_bytes:
                fault = HostFault(
                    f"it keeps only {show_size(host.listing_bytes)} of a listing", fixes.CATALOG_SIZE
                )
        if fault and host.all_or_nothing:
            yield None, reader.loss(Extent.EVERY_SKILL, fault)
            return
        if fault:
            yield skill.key, reader.loss(Extent.SKILL, fault)


def _past_the_store(reader: Reader, capture: Capture, lost: set[str | None]) -> Iterator[Placed]:
    """The skills that a host has no name or no room for, when it takes them in the order of the listing."""
    host = reader.profile
    if not host.distinct_names and host.server_bytes is None:
        return
    names = set()
    used = 0
    for skill in capture.skills:
        if skill.key in lost:
            continue
        size = sum(row.size or 0 for row in skill.entry.rows)
        if host.distinct_names and skill.entry.name in names:
            fault = HostFault("it takes only one skill of a name", fixes.SAME_NAME)
            yield skill.key, reader.loss(Extent.SKILL, fault)
        elif host.server_bytes is not None and used + size > host.server_bytes:
            fault = HostFault(
                f"it takes only {show_size(host.server_bytes)} from one server", fixes.CATALOG_SIZE
            )
            yield skill.key, reader.loss(Extent.SKILL, fault)
        else:
            names.add(skill.entry.name)
            used += size
