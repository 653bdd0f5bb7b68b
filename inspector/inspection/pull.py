"""Verified copies, fetched as a host must: SKILL.md first, and nothing after the first failure."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from inspector.checks.context import Catalog
from inspector.checks.judge import judge_skill
from inspector.inspection.workflow import Inspection
from inspector.model import uris
from inspector.model.capture import Capture, Depth, Skill
from inspector.model.errors import InputError
from inspector.model.findings import Finding, Severity
from inspector.model.results import Result, SkillResult, SkillStatus, Verdict
from inspector.model.target import ServerTarget
from inspector.store.copies import Copies


@dataclass(frozen=True)
class Pulled:
    key: str
    verdict: Verdict
    message: str  # where the copy is, or why there is none


async def pull(
    inspection: Inspection, capture: Capture, skills: Sequence[Skill], folder: Path
) -> AsyncIterator[Pulled]:
    # A host reads no directory and knows no source folder, so neither may count against a copy.
    catalog = Catalog(replace(capture, source=None, depth=Depth.LISTING))
    copies = Copies(folder, inspection.target, capture)
    written: dict[str, Path] = {}
    # Enclosing skills go first, since their copies hold the nested ones.
    for skill in sorted(skills, key=lambda skill: uris.segments(skill.entry.root or "")):
        root = uris.canonical(skill.entry.root or "")
        outer = next((up for up in uris.ancestors(root) if up in written), None)
        try:
            if isinstance(inspection.target, ServerTarget):
                skill = replace(skill, reads={}, rereads={}, directories=(), fresh=None)
            result = judge_skill(skill, catalog)
            if skill.entry.dynamic:
                raise InputError("It is dynamic, so it cannot be verified.")
            if result.status is not SkillStatus.FAILED and outer is None:
                copies.place_for(skill.entry)
            if result.status is not SkillStatus.FAILED and isinstance(inspection.target, ServerTarget):
                result = await _fetch(inspection, catalog, skill)
            if result.status is not SkillStatus.VERIFIED:
                yield _refusal(result)
            elif outer is not None:
                _check_held(catalog.by_root[outer], skill)
                yield Pulled(skill.key, Verdict.PASSED, str(written[outer] / root.removeprefix(outer + "/")))
            else:
                written[root] = await asyncio.to_thread(copies.write, skill.entry)
                yield Pulled(skill.key, Verdict.PASSED, str(written[root]))
        except InputError as error:
            is_down = (
                isinstance(inspection.target, ServerTarget)
                and inspection.client
                and inspection.client.failure
            )
            yield Pulled(skill.key, Verdict.INCOMPLETE if is_down else Verdict.FAILED, str(error))
        except OSError as error:
            yield Pulled(skill.key, Verdict.INCOMPLETE, f"It could not be written: {error.strerror}.")


def gaps_of(result: Result) -> list[Finding]:
    """Why a pull of all that this run found may still lack skills."""
    of_server = [finding for finding in (*result.findings, *result.ignored) if finding.skill is None]
    gaps = [finding for finding in of_server if finding.incomplete]
    if gaps or result.capture.listed_whole or result.capture.only:
        return gaps
    return of_server[:1]


def _check_held(outer: Skill, inner: Skill) -> None:
    held = {(uris.canonical(row.uri), row.digest) for row in outer.entry.rows}
    if not held.issuperset((uris.canonical(row.uri), row.digest) for row in inner.entry.rows):
        raise InputError(f"The copy of {outer.key} is in the way, and holds other files for it.")


async def _fetch(inspection: Inspection, catalog: Catalog, skill: Skill) -> SkillResult:
    reader = (await inspection.source(catalog.capture)).reader
    reads = dict(skill.reads)
    skill = replace(skill, reads=reads)
    for row in sorted(skill.entry.rows, key=lambda row: row.uri != skill.entry.uri):
        read = reads[row.uri] = await reader.read(row.uri, row.size)
        if (read.digest, read.size) != (row.digest, row.size):
            break
        if row.uri == skill.entry.uri and judge_skill(skill, catalog).status is SkillStatus.FAILED:
            break
    return await asyncio.to_thread(judge_skill, skill, catalog)


def _refusal(result: SkillResult) -> Pulled:
    verdict = Verdict.FAILED if result.status is SkillStatus.FAILED else Verdict.INCOMPLETE
    reasons = (
        finding for finding in result.findings if finding.severity is Severity.ERROR or finding.incomplete
    )
    if (reason := next(reasons, None)) is None:
        return Pulled(result.key, verdict, "Its files could not all be read and verified.")
    place = f"{result.skill.entry.path_of(reason.file)}: " if reason.file else ""
    return Pulled(
        result.key, verdict, f"{place}{reason.cause.summary + '.' if reason.cause else reason.message}"
    )
