"""An open target: verify it, read from it on demand, stop, close."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from inspector.checks.context import Catalog
from inspector.checks.judge import conclude, judge_skill
from inspector.inspection.run import Run, Selection, Update
from inspector.model.blobs import Blobs
from inspector.model.capture import Capture, Depth, Found, Kind, Origin, Skill
from inspector.model.credentials import credentials_of, identity_of, masked_address
from inspector.model.errors import InputError
from inspector.model.replies import Failure, FailureKind
from inspector.model.results import Policy, Result, SkillResult
from inspector.model.secrets import Secrets
from inspector.model.target import PathTarget, ServerTarget, Target
from inspector.sources.folder import open_folder
from inspector.sources.paths import open_path
from inspector.sources.server import ServerSource
from inspector.sources.wire.client import Client
from inspector.sources.wire.monitor import Monitor
from inspector.store.blobs import TemporaryBlobs
from inspector.store.history import History

_STOPPED = Failure(FailureKind.STOPPED, "The run was stopped before it had checked everything.")


class _StoppedError(Exception):
    """Ends work on a thread, which cannot be cancelled."""


class Inspection:
    """Lives on one event loop. Its operations take turns; `stop` ends the run that is under way."""

    def __init__(
        self,
        target: Target,
        policy: Policy,
        monitor: Monitor | None = None,
        on_update: Callable[[Update], None] = lambda _: None,
        *,
        history: History | None = None,
        shows_listing: bool = False,
    ) -> None:
        self.target = target
        self.policy = policy
        self.monitor = monitor or Monitor()
        self.history = history
        self.source_folder: Path | None = target.source if isinstance(target, ServerTarget) else None
        self.result: Result | None = None
        self.client: Client | None = None
        self._on_update = on_update
        self._shows_listing = shows_listing
        self._judged: dict[str, SkillResult] = {}
        self._last_listed: Capture | None = None
        self._turn = asyncio.Lock()
        self._work: asyncio.Task[None] | None = None
        self._is_stopped = False

    async def run(self, depth: Depth, only: tuple[str, ...] = (), again: Selection | None = None) -> Result:
        """Always on a new connection: a stdio server is restarted, so that it runs the edited code.

        Raises `InputError` only for a path that cannot be opened.
        """
        async with self._turn:
            started = time.monotonic()
            self._is_stopped = False
            try:
                if isinstance(self.target, PathTarget):
                    catalog, judged = await asyncio.to_thread(self._judge_path, self.target, depth, only)
                else:
                    catalog, judged = await self._run_server(self.target, depth, only, again)
            except _StoppedError:
                kind = Kind.FOLDER if isinstance(self.target, PathTarget) else Kind.SERVER
                origin = Origin(kind, self.target.name, self.target.name)
                catalog, judged = Catalog(Capture(origin, TemporaryBlobs(), depth, failure=_STOPPED)), []
            self._judged = {result.key: result for result in judged}
            capture = catalog.capture
            if not capture.reopened_from:
                capture = replace(capture, seconds=time.monotonic() - started)
            return await self._conclude(capture)

    def stop(self) -> None:
        self._is_stopped = True
        if self._work and not self._work.cancelling():
            self._work.cancel()

    async def reweigh(self, policy: Policy) -> Result | None:
        async with self._turn:
            self.policy = policy
            return self.result and await self._conclude(self.result.capture)

    async def fetch(self, selection: Selection) -> Result | None:
        """Read one file that has not been read. For a dynamic skill, first find its files."""
        async with self._turn:
            judged = self._judged.get(selection.key)
            if judged is None or self.result is None or not isinstance(self.target, ServerTarget):
                return self.result
            skill, capture = judged.skill, self.result.capture
            uri = selection.file or skill.skill_file_uri
            if uri is None or uri in skill.reads:
                return self.result
            reader = (await self.source(capture)).reader
            if skill.entry.dynamic and not skill.directories:
                skill = await reader.walk(skill)
            gathered: list[Skill] = []
            await reader.gather(skill, gathered.append, lambda: None, uri)
            return await self._with_skills(capture, gathered)

    async def open_skill(self, uri: str) -> Result | None:
        """Add a skill that the listing may lack, and verify it. Raises `InputError` if there is none."""
        async with self._turn:
            if self.result is None or not isinstance(self.target, ServerTarget):
                raise InputError("Only a live server can be asked for a skill.")
            capture = self.result.capture
            source = await self.source(capture)
            found = await source.look_up([uri], Found.REQUESTED)
            if not found:
                failure = source.fill(capture).lookups[0].reply.failure
                raise InputError(f"skills/get for {uri} gave {failure or 'no entry for it'}")
            gathered: list[Skill] = []
            await source.reader.gather(found[0], gathered.append, lambda: None)
            return await self._with_skills(capture, gathered)

    async def source(self, capture: Capture) -> ServerSource:
        """For further requests. Connects again if the connection has ended."""
        assert isinstance(self.target, ServerTarget)
        if self.client is None or self.client.failure:
            await self._disconnect()
            self.client = Client(self.target, self.monitor, capture.secrets)
            if failure := await self.client.open():
                raise InputError(capture.secrets.mask(failure.message))
        return ServerSource(self.client, capture.blobs)

    async def close(self) -> None:
        self.stop()
        await self._disconnect()

    async def _disconnect(self) -> None:
        client, self.client = self.client, None
        if client:
            await client.close()

    async def _with_skills(self, capture: Capture, skills: list[Skill]) -> Result:
        merged = {skill.key: skill for skill in (*capture.skills, *skills)}
        only = capture.only and tuple(dict.fromkeys([*capture.only, *(skill.key for skill in skills)]))
        capture = replace(capture, skills=tuple(merged.values()), only=only)
        for skill in skills:
            self._judged[skill.key] = await asyncio.to_thread(judge_skill, skill, Catalog(capture))
        return await self._conclude(capture)

    async def _conclude(self, capture: Capture) -> Result:
        self.result = await asyncio.to_thread(
            conclude, Catalog(capture), list(self._judged.values()), self.policy
        )
        if capture.listed_whole:
            self._last_listed = capture
        return self.result

    def _judge_path(
        self, target: PathTarget, depth: Depth, only: tuple[str, ...]
    ) -> tuple[Catalog, list[SkillResult]]:
        capture = open_path(target, depth, only, self._checkpoint)
        if self.source_folder:
            capture = replace(capture, source=self._read_source(capture.blobs))
        catalog, judged = Catalog(capture), []
        for skill in capture.selected_skills():
            self._checkpoint()
            judged.append(judge_skill(skill, catalog))
        return catalog, judged

    def _checkpoint(self) -> None:
        if self._is_stopped:
            raise _StoppedError

    def _read_source(self, blobs: Blobs) -> Capture | None:
        folder = self.source_folder
        if folder and not folder.is_dir():
            raise InputError(f"The source folder {folder} is not there. Choose another, or go without one.")
        return open_folder(folder, folder.name, Depth.FULL, blobs, self._checkpoint) if folder else None

    async def _run_server(
        self, target: ServerTarget, depth: Depth, only: tuple[str, ...], again: Selection | None
    ) -> tuple[Catalog, list[SkillResult]]:
        previous = self._last_listed
        if previous and again:
            blobs, secrets = previous.blobs, previous.secrets
            carried_from = previous.carried_from or previous.started
        else:
            blobs, secrets, carried_from = TemporaryBlobs(), Secrets.of(target), None
        origin = Origin(
            Kind.SERVER,
            secrets.mask(target.name),
            secrets.mask(masked_address(target)),
            header_names=tuple(target.headers),
            env_names=tuple(target.env),
        )
        source = await asyncio.to_thread(self._read_source, blobs)
        self._checkpoint()
        begun = Capture(origin, blobs, depth, only, secrets=secrets, source=source, carried_from=carried_from)
        run = Run(begun, previous, self._on_update, shows_listing=self._shows_listing)
        run.report()
        client = Client(target, self.monitor, secrets)
        failure: Failure | None = None

        async def work() -> None:
            nonlocal failure
            await self._disconnect()
            self.client = client
            if not (failure := await client.open()):
                await run.gather(ServerSource(client, blobs), again)

        with secrets.in_force():
            self._work = asyncio.create_task(work())
        try:
            await asyncio.wait([self._work])
        finally:
            self.stop()
        capture = run.capture()
        if self._work.cancelled():
            failure = _STOPPED
            await self._disconnect()
        else:
            self._work.result()

        identity = identity_of(
            [*credentials_of(target), *[target.saved_id or target.name] * client.signed_in]
        )
        origin = replace(origin, transport=client.transport, identity=identity)
        capture = replace(
            capture, origin=origin, failure=failure or capture.failure, stderr=client.last_stderr()
        )
        return await asyncio.to_thread(run.finish, capture, self.history)


async def inspect_once(
    target: Target,
    depth: Depth,
    policy: Policy,
    *,
    only: tuple[str, ...] = (),
    monitor: Monitor | None = None,
) -> Result:
    inspection = Inspection(target, policy, monitor)
    try:
        return await inspection.run(depth, only)
    finally:
        await inspection.close()
