"""Fetches verified copies as a host must: SKILL.md first, and nothing after the first failure."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path

from inspector.checks.context import Catalog
from inspector.checks.judge import judge_skill
from inspector.inspection.run.live_server import LiveServer
from inspector.model import uris
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Depth, Skill
from inspector.model.evidence.replies import Read
from inspector.model.frozen import frozen
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.result import Result, SkillResult, SkillStatus, Verdict
from inspector.model.settings.target import is_mcp_server
from inspector.store.copies.write import Copies


@frozen
class Pulled:
    key: str
    verdict: Verdict
    message: str  # where the copy is, or why there is none


class Puller:
    """Saves copies of a capture's skills in one folder."""

    def __init__(self, server: LiveServer, capture: Capture, folder: Path) -> None:
        self._server = server
        self._is_live = is_mcp_server(server.target)
        # A host makes no directory reads and has no source folder, so their findings must not block a copy.
        self._catalog = Catalog(replace(capture, source=None, depth=Depth.LISTING))
        self._copies = Copies(folder, server.target, capture)
        self._written: dict[str, Path] = {}

    async def pull(self, skills: Sequence[Skill]) -> AsyncIterator[Pulled]:
        """Save each skill, and yield the outcome."""
        # Enclosing skills go first, since their copies contain the nested skills.
        for skill in sorted(skills, key=lambda skill: uris.segments(skill.entry.root or "")):
            try:
                yield await self._pull_one(skill)
            except InputError as error:
                client = self._server.client
                verdict = Verdict.INCOMPLETE if client and client.failure else Verdict.FAILED
                yield Pulled(skill.key, verdict, str(error))
            except OSError as error:
                yield Pulled(skill.key, Verdict.INCOMPLETE, f"It could not be written: {error.strerror}.")

    async def _pull_one(self, skill: Skill) -> Pulled:
        if skill.entry.dynamic:
            raise InputError("It is dynamic, so it cannot be verified.")
        root = uris.canonical(skill.entry.root or "")
        outer = next((up for up in uris.ancestors(root) if up in self._written), None)
        if self._is_live:
            skill = replace(skill, reads={}, rereads={}, directories=(), fresh=None)
        result = judge_skill(skill, self._catalog)
        if result.status is SkillStatus.FAILED:
            return _not_pulled(result)
        if outer is None:
            self._copies.folder_for(skill.entry)  # fail before reading anything
        if self._is_live and not self._catalog.capture.has_loose_skills:  # those have no digests
            result = await self._fetch(skill)
        if result.status is not SkillStatus.VERIFIED:
            return _not_pulled(result)
        if outer is not None:
            _check_contained(self._catalog.by_root[outer], skill)
            path = self._written[outer] / root.removeprefix(outer + "/")
        else:
            path = self._written[root] = await asyncio.to_thread(self._copies.write, skill.entry)
        return Pulled(skill.key, Verdict.PASSED, str(path))

    async def _fetch(self, skill: Skill) -> SkillResult:
        reader = (await self._server.source(self._catalog.capture)).reader
        reads: dict[str, Read] = {}
        for row in sorted(skill.entry.rows, key=lambda row: row.uri != skill.entry.uri):
            read = reads[row.uri] = await reader.read(row.uri, row.size)
            if (read.digest, read.size) != (row.digest, row.size):
                break
            if row.uri == skill.entry.uri:
                so_far = judge_skill(replace(skill, reads=dict(reads)), self._catalog)
                if so_far.status is SkillStatus.FAILED:
                    break
        return await asyncio.to_thread(judge_skill, replace(skill, reads=reads), self._catalog)


def gaps_of(result: Result) -> list[Finding]:
    """Return the findings that explain why a pull from this result may miss skills."""
    of_server = [finding for finding in (*result.findings, *result.ignored) if finding.skill is None]
    gaps = [finding for finding in of_server if finding.incomplete]
    if gaps or result.capture.listed_whole or result.capture.only:
        return gaps
    return of_server[:1]


def _check_contained(outer: Skill, inner: Skill) -> None:
    copied = {(uris.canonical(row.uri), row.digest) for row in outer.entry.rows}
    if not copied.issuperset((uris.canonical(row.uri), row.digest) for row in inner.entry.rows):
        raise InputError(f"The copy of {outer.key} is in the way, and has different files for this skill.")


def _not_pulled(result: SkillResult) -> Pulled:
    verdict = Verdict.FAILED if result.status is SkillStatus.FAILED else Verdict.INCOMPLETE
    reasons = [each for each in result.findings if each.severity is Severity.ERROR or each.incomplete]
    if not reasons:
        return Pulled(result.key, verdict, "Its files could not all be read and verified.")
    reason = reasons[0]
    message = f"{reason.cause.summary}." if reason.cause else reason.message
    if reason.file:
        message = f"{result.skill.entry.path_of(reason.file)}: {message}"
    return Pulled(result.key, verdict, message)
