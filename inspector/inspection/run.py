"""One pass over a live server. Each skill is judged as soon as its evidence is in."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from inspector.checks.context import Catalog
from inspector.checks.judge import judge_skill
from inspector.model import limits, uris
from inspector.model.capture import Capture, Depth, Found, Skill
from inspector.model.errors import InputError
from inspector.model.results import FileStatus, SkillResult
from inspector.model.text import show_time
from inspector.model.values import same
from inspector.sources.server import ServerSource
from inspector.store.history import History

_UPDATE_SECONDS = 0.1
_JUDGED_IN_PLACE_BYTES = 256 * limits.KIB


@dataclass(frozen=True)
class Progress:
    phase: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class Update:
    """`skills` are those judged since the last update; their bytes are in `capture.blobs`."""

    capture: Capture
    progress: Progress
    skills: tuple[SkillResult, ...] = ()


@dataclass(frozen=True)
class Selection:
    """One skill, or one file of it."""

    key: str
    file: str | None = None


class Run:
    def __init__(
        self,
        capture: Capture,
        previous: Capture | None,
        on_update: Callable[[Update], None],
        *,
        shows_listing: bool,
    ) -> None:
        self._capture = capture
        self._previous = previous
        self._before = {skill.key: skill for skill in previous.skills} if previous else {}
        self._on_update = on_update
        self._shows_listing = shows_listing
        self._source: ServerSource | None = None
        self._skills: dict[str, Skill] = {}
        self._judged: dict[str, SkillResult] = {}
        self._as_listed: dict[str, SkillResult] = {}
        self._unsent: list[SkillResult] = []
        self._phase, self._done, self._total = "Connecting", 0, 0

    def capture(self) -> Capture:
        capture = replace(self._capture, skills=tuple(self._skills.values()))
        return self._source.fill(capture) if self._source else capture

    def report(self) -> None:
        skills, self._unsent = tuple(self._unsent), []
        self._on_update(
            Update(self._capture, Progress(self._phase, self._done, max(self._done, self._total)), skills)
        )

    async def gather(self, source: ServerSource, again: Selection | None) -> None:
        """With `again`, the evidence on everything else is carried over where its entry is unchanged."""
        self._source, self._phase = source, "Listing"
        reporting = asyncio.create_task(self._keep_reporting())
        try:
            await source.list_skills(self._add)
            requested = [key for key, skill in self._before.items() if skill.found is Found.REQUESTED]
            self._add(await source.look_up([*self._capture.only, *requested], Found.REQUESTED))
            is_audit = self._capture.depth is Depth.FULL and not self._capture.only
            if is_audit:
                self._add(await source.look_up_mentioned())
            if self._capture.depth is Depth.FULL or again:
                await source.list_tools()
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._read(source, self._to_read(again)))
                    if is_audit:
                        group.create_task(source.probe())
        finally:
            reporting.cancel()

    async def _keep_reporting(self) -> None:
        while True:
            self.report()
            await asyncio.sleep(_UPDATE_SECONDS)

    def _add(self, skills: list[Skill]) -> None:
        self._skills.update((skill.key, skill) for skill in skills)
        if self._shows_listing:
            # The source folder is compared only once the whole listing is known.
            catalog = Catalog(replace(self._capture, skills=tuple(skills), source=None))
            judged = [judge_skill(skill, catalog) for skill in catalog.capture.selected_skills()]
            self._as_listed.update((result.key, result) for result in judged)
            self._unsent += judged

    def _is_unchanged(self, skill: Skill) -> bool:
        before = self._before.get(skill.key)
        return before is not None and same(before.entry.raw, skill.entry.raw)

    def _to_read(self, again: Selection | None) -> list[Selection]:
        skills = self.capture().selected_skills()
        if again is None:
            return [Selection(skill.key) for skill in sorted(skills, key=self._is_unchanged)]
        wanted = []
        for skill in skills:
            if not self._is_unchanged(skill):
                wanted += [Selection(skill.key)] * (
                    self._capture.depth is Depth.FULL or skill.key == again.key
                )
            elif skill.key == again.key and again.file is None:
                wanted.append(again)
            else:
                self._skills[skill.key] = replace(self._before[skill.key], listed_in=skill.listed_in)
                wanted += [again] * (skill.key == again.key)
        return wanted

    async def _read(self, source: ServerSource, wanted: list[Selection]) -> None:
        catalog = Catalog(self.capture())
        self._phase = "Verifying"
        self._total = sum(1 if one.file else len(self._skills[one.key].entry.rows) or 1 for one in wanted)
        queue = iter(wanted)

        def keep(skill: Skill) -> None:
            self._skills[skill.key] = skill

        def count_read() -> None:
            self._done += 1

        async def work() -> None:
            for selection in queue:
                if source.client.failure:
                    return
                await source.reader.gather(self._skills[selection.key], keep, count_read, selection.file)
                skill = self._skills[selection.key]
                # Long work on this thread would run down the clocks of the requests in flight.
                is_quick = (
                    not skill.rereads
                    and sum(r.size or 0 for r in skill.reads.values()) < _JUDGED_IN_PLACE_BYTES
                )
                result = (
                    judge_skill(skill, catalog)
                    if is_quick
                    else await asyncio.to_thread(judge_skill, skill, catalog)
                )
                self._judged[skill.key] = result
                self._as_listed.pop(skill.key, None)
                self._unsent.append(result)

        async with asyncio.TaskGroup() as group:
            for _ in range(min(len(wanted), source.client.target.concurrency)):
                group.create_task(work())

    def finish(self, capture: Capture, history: History | None) -> tuple[Catalog, list[SkillResult]]:
        """Judges what is left, and again what the whole capture may explain better."""
        self._phase = "Checking"
        self.report()
        capture = replace(capture, recovered=dict(self._recover(capture, history)))
        catalog = Catalog(capture)

        def final(skill: Skill) -> SkillResult:
            result = self._as_listed.get(skill.key)
            # An unread skill's first judgement stands, unless there is more to hold its entry against.
            has_nested = uris.canonical(skill.entry.root or "") in catalog.nested
            if result and result.skill is skill and not capture.source and not has_nested:
                return result
            result = self._judged.get(skill.key)
            is_settled = (
                result and not any(f.incomplete for f in result.findings) and not any(_unexplained(result))
            )
            return result if result and is_settled else judge_skill(skill, catalog)

        return catalog, [final(skill) for skill in capture.selected_skills()]

    def _recover(self, capture: Capture, history: History | None) -> Iterable[tuple[str, str]]:
        """Looks for the listed bytes of unexplained files in earlier captures."""
        for skill in capture.skills:
            judged, before = self._judged.get(skill.key), self._before.get(skill.key)
            for uri in _unexplained(judged) if judged else skill.rereads:
                digest = next((row.digest for row in skill.entry.rows if row.uri == uri), None) or ""
                if found := self._earlier(before, uri, digest, history):
                    with contextlib.suppress(OSError):
                        capture.blobs.put(found[0])
                        yield uri, found[1]

    def _earlier(
        self, before: Skill | None, uri: str, digest: str, history: History | None
    ) -> tuple[bytes, str] | None:
        def when(moment: datetime) -> str:
            return f"at {show_time(moment)}"

        previous = self._previous
        if previous and before and (content := previous.blobs.get(digest)) is not None:
            if uri in before.reads and before.reads[uri].digest == digest:
                return content, when(previous.started)
            row = before.entry.row_for(uri)
            if uri in previous.recovered and row and row.digest == digest:
                return content, previous.recovered[uri]
        with contextlib.suppress(InputError):  # a damaged history is reported when it is next written
            if found := history and history.find(uri, digest):
                return found[0], when(found[1])
        return None


def _unexplained(result: SkillResult) -> list[str]:
    mismatches = (file for file in result.files if file.status is FileStatus.MISMATCH)
    return [
        file.uri
        for file in mismatches
        if file.uri in result.skill.rereads and not (file.cause and file.cause.proven)
    ]
