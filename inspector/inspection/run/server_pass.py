"""One pass over a live server, which collects its replies into a capture."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace

from inspector.checks.cache import JudgeCache
from inspector.checks.context import Catalog
from inspector.checks.judge import judge_skill
from inspector.checks.rules.declaration import offers_skills
from inspector.inspection.run.find_skills import find_skills
from inspector.inspection.run.loose_skills import find_loose_skills
from inspector.inspection.state import Progress, Selection
from inspector.model import limits
from inspector.model.evidence.capture import Capture, Depth, Found, Skill
from inspector.model.evidence.skill_names import is_name, skills_called, with_names_resolved
from inspector.model.results.missing import uris_to_request
from inspector.model.results.result import SkillResult
from inspector.model.values import same, string
from inspector.sources.listing import SkillIndex
from inspector.sources.server import ServerSource

_JUDGE_ON_THREAD_BYTES = 256 * limits.KIB
_JUDGED_DURING_RESTART = 2_000  # files; about as many as fit in the quickest restart


class ServerPass:
    """Lists and reads a server's skills. `capture()` returns what it has so far, even after a stop."""

    def __init__(
        self,
        initial: Capture,
        source: ServerSource,
        previous: Capture | None,
        cache: JudgeCache,
        *,
        makes_previews: bool,
        is_restarted: bool = False,
    ) -> None:
        """With `is_restarted`, the server starts again after the pass, which is time for `judge_rest`."""
        self.previews: list[SkillResult] = []  # each skill as it is listed, and again when it is read
        self._initial = initial
        self._source = source
        self._cache = cache
        self._before = {skill.key: skill for skill in previous.skills} if previous else {}
        self._makes_previews = makes_previews
        self._files_for_later = _JUDGED_DURING_RESTART if is_restarted and not makes_previews else 0
        self._unjudged: list[tuple[Skill, Catalog]] = []
        self._skills: dict[str, Skill] = {}
        self._judging = asyncio.Lock()  # more threads would be no faster, and each holds a skill's text
        self._phase = "Listing"
        self._files_read = 0
        self._files_wanted = 0

    @property
    def progress(self) -> Progress:
        return Progress(self._phase, self._files_read, max(self._files_read, self._files_wanted))

    def capture(self) -> Capture:
        return self._source.fill(replace(self._initial, skills=tuple(self._skills.values())))

    async def gather(
        self,
        requested: Sequence[str],
        again: Selection | None,
        beside_reads: Callable[[Capture], Coroutine[None, None, None]] | None,
    ) -> None:
        """Read the listed and the `requested` skills. With `again`, skip other skills that are unchanged.

        `beside_reads` gets the capture once it has the listing, and runs while the files are read.
        """
        source = self._source
        is_full = self._initial.depth is Depth.FULL
        checks_server = is_full and not self._initial.only
        await source.list_skills(self._add)
        await source.list_tools()
        if not offers_skills(self.capture()):
            await self._find_loose()
        self._resolve_names()
        typed = [*self._initial.only, *requested]
        self._add(await source.look_up([uri for uri in typed if not is_name(uri)], Found.REQUESTED))
        if checks_server:
            self._add(await source.look_up_mentioned())
        if self._initial.only:
            await self._find_requested()
        if not is_full and not again:
            await source.ask_as_hosts_do()
            await self._find_any()
            return
        async with asyncio.TaskGroup() as group:
            group.create_task(self._read(self._reuse_unchanged(again) if again else self._all_skills()))
            group.create_task(self._check_server(probes=checks_server))
            if beside_reads and not self._initial.has_loose_skills:
                group.create_task(beside_reads(self.capture()))
        if self._skills and self._initial.source and not self._initial.has_loose_skills:
            await source.ask_directly(uris_to_request(self.capture()))
        await self._find_any()

    def _resolve_names(self) -> None:
        only = with_names_resolved(self._initial.only, list(self._skills.values()))
        self._initial = replace(self._initial, only=only)

    async def _find_requested(self) -> None:
        """Search for the requested skills that are not listed, and add those that skills/get returns."""
        skills = list(self._skills.values())
        missing = [typed for typed in self._initial.only if not skills_called(typed, skills)]
        if not missing:
            return
        gets = (await self._find(missing)).direct_gets
        served = [reply.result["skill"] for reply in gets.values() if string(reply.result, "skill", "uri")]
        found = with_names_resolved(filter(is_name, missing), SkillIndex().add(served, Found.REQUESTED, None))
        self._add(await self._source.look_up([uri for uri in found if not is_name(uri)], Found.REQUESTED))
        self._resolve_names()

    async def _find_loose(self) -> None:
        capture = await self._find(())
        if capture.direct_reads and (found := await find_loose_skills(capture, self._source.reader)):
            skills = self._source.add_draft(*found)
            self._initial = replace(self._initial, draft=found[0])
            self._add(skills)

    async def _find_any(self) -> None:
        capture = self.capture()
        if not (self._skills or capture.only or capture.draft or capture.direct_reads):
            await self._find(())

    async def _find(self, typed: Sequence[str]) -> Capture:
        capture = self.capture()
        refusal = capture.pages[0].failure
        if not capture.failure and (refusal is None or refusal.answered):
            capture = await find_skills(self._source, capture, typed)
            self._initial = replace(self._initial, other_pages=capture.other_pages)
        return capture

    async def _check_server(self, *, probes: bool) -> None:
        if probes:
            await self._source.probe()
        await self._source.ask_as_hosts_do()

    def _add(self, skills: list[Skill]) -> None:
        self._skills.update((skill.key, skill) for skill in skills)
        if self._makes_previews:
            # The source folder can be compared only once the whole listing is known.
            catalog = Catalog(replace(self._initial, skills=tuple(skills), source=None))
            self.previews += [judge_skill(skill, catalog) for skill in catalog.capture.selected_skills()]

    def _is_unchanged(self, skill: Skill) -> bool:
        before = self._before.get(skill.key)
        return before is not None and same(before.entry.raw, skill.entry.raw)

    def _all_skills(self) -> list[Selection]:
        """Return all skills to read. Changed skills come first, since the user is waiting for them."""
        skills = sorted(self.capture().selected_skills(), key=self._is_unchanged)
        return [Selection(skill.key) for skill in skills]

    def _reuse_unchanged(self, again: Selection) -> list[Selection]:
        """Reuse the earlier evidence for unchanged skills, and return what is left to read."""
        wanted = []
        for skill in self.capture().selected_skills():
            is_selected = skill.key == again.key
            if not self._is_unchanged(skill):
                if is_selected or self._initial.depth is Depth.FULL:
                    wanted.append(Selection(skill.key))
                continue
            if not is_selected or again.file:
                self._skills[skill.key] = replace(self._before[skill.key], listed_in=skill.listed_in)
            if is_selected:
                wanted.append(again)
        return wanted

    async def _read(self, wanted: list[Selection]) -> None:
        client = self._source.client
        catalog = Catalog(self.capture(), self._cache)
        self._phase = "Verifying"
        self._files_wanted = sum(map(self._count_files, wanted))
        queue = iter(wanted)

        async def work() -> None:
            for selection in queue:
                if client.failure:
                    return
                skill = self._skills[selection.key]
                await self._source.reader.gather(skill, self._store, self._count_read, selection.file)
                if self._initial.source and not self._makes_previews:
                    continue  # a result that used the source folder is not cached
                if self._files_for_later and self._files_wanted - self._files_read < self._files_for_later:
                    self._unjudged.append((self._skills[selection.key], catalog))
                    continue
                # Judge it while the server works on the next ones. The cache keeps the result.
                judged = await self._judged(self._skills[selection.key], catalog)
                if self._makes_previews:
                    self.previews.append(judged)

        async with asyncio.TaskGroup() as group:
            for _ in range(min(len(wanted), client.target.concurrency)):
                group.create_task(work())

    async def judge_rest(self) -> None:
        """Judge the last skills that were read, and so fill the cache."""
        for skill, catalog in self._unjudged:
            await asyncio.sleep(0)
            await self._judged(skill, catalog)

    async def _judged(self, skill: Skill, catalog: Catalog) -> SkillResult:
        """Judge a skill, on a thread if it is large. Blocking the loop would time out other requests."""
        size = sum(read.size or 0 for read in skill.reads.values())
        if not skill.rereads and size < _JUDGE_ON_THREAD_BYTES:
            return judge_skill(skill, catalog)
        async with self._judging:
            return await asyncio.to_thread(judge_skill, skill, catalog)

    def _count_files(self, selection: Selection) -> int:
        if selection.file:
            return 1
        return max(1, len(self._skills[selection.key].entry.rows))

    def _store(self, skill: Skill) -> None:
        self._skills[skill.key] = skill

    def _count_read(self) -> None:
        self._files_read += 1
