"""Takes a target's captures, and holds the connection to it in between."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from inspector.inspection.server_pass import ServerPass
from inspector.inspection.state import Progress, Selection
from inspector.inspection.turns import Checkpoint, on_thread
from inspector.model.blobs import Blobs
from inspector.model.capture import Capture, Depth, Found, Kind, Origin, Skill
from inspector.model.credentials import credentials_of, identity_of, masked_address
from inspector.model.errors import InputError
from inspector.model.replies import Failure, FailureKind
from inspector.model.results import SkillResult
from inspector.model.secrets import Secrets
from inspector.model.target import PathTarget, ServerTarget, Target
from inspector.sources.folder import open_folder
from inspector.sources.paths import open_path
from inspector.sources.server import ServerSource
from inspector.sources.wire.client import Client
from inspector.sources.wire.monitor import Monitor
from inspector.store.blobs import TemporaryBlobs

STOPPED = Failure(FailureKind.STOPPED, "The run was stopped before it had checked everything.")

_REPORT_SECONDS = 0.1

Report = Callable[[Progress, Capture, Sequence[SkillResult]], None]


class Gatherer:
    """It keeps no result and takes no turns: the session calls one of its methods at a time."""

    def __init__(self, target: Target, monitor: Monitor, only: tuple[str, ...]) -> None:
        self.target = target
        self.client: Client | None = None
        self.secrets = Secrets.of(target) if isinstance(target, ServerTarget) else Secrets()
        self._monitor = monitor
        self._only = only
        self._requested: list[str] = []  # skills that the user opened by URI
        self._so_far: Capture | None = None

    async def capture(
        self,
        depth: Depth,
        source_folder: Path | None,
        previous: Capture | None,
        again: Selection | None,
        report: Report,
        *,
        makes_previews: bool,
    ) -> Capture:
        """Always on a new connection: a stdio server is restarted, so that it runs the edited code.

        Raises `InputError` for a path that cannot be opened.
        """
        started = time.monotonic()
        self._so_far = begun = self._begin(depth, previous if again else None)
        try:
            if isinstance(self.target, PathTarget):
                self._so_far = await on_thread(partial(_open, self.target, depth, self._only, source_folder))
            else:
                if source_folder:
                    source = await on_thread(partial(_read_source, source_folder, begun.blobs))
                    begun = replace(begun, source=source)
                await self._pass_over_server(begun, previous, again, report, makes_previews)
        finally:
            if not self._so_far.reopened_from:
                self._so_far = replace(self._so_far, seconds=time.monotonic() - started)
        return self.take_so_far()

    def take_so_far(self) -> Capture:
        """What the last call of `capture` had gathered when it ended or was cancelled."""
        capture = self._so_far
        assert capture is not None
        self._so_far = None
        return capture

    async def with_file(self, capture: Capture, skill: Skill, uri: str) -> Skill:
        """The skill with one more file read. For a dynamic skill, first finds its files."""
        reader = (await self.source(capture)).reader
        if skill.entry.dynamic and not skill.directories:
            skill = await reader.walk(skill)
        gathered: list[Skill] = []
        await reader.gather(skill, gathered.append, _do_nothing, uri)
        return gathered[0]

    async def unlisted_skill(self, capture: Capture, uri: str) -> Skill:
        """Asks for a skill by its URI, and reads it. Raises `InputError` if there is none."""
        source = await self.source(capture)
        found = await source.look_up([uri], Found.REQUESTED)
        if not found:
            failure = source.fill(capture).lookups[0].reply.failure
            raise InputError(self.secrets.mask(f"skills/get for {uri} gave {failure or 'no entry for it'}"))
        gathered: list[Skill] = []
        await source.reader.gather(found[0], gathered.append, _do_nothing)
        self._requested.append(uri)
        return gathered[0]

    async def source(self, capture: Capture) -> ServerSource:
        """For further requests. Connects again if the connection has ended, or raises `InputError`."""
        client = self.client
        if client is None or client.failure:
            client = await self._new_client()
            try:
                failure = await client.open()
            except asyncio.CancelledError:
                await self.disconnect()
                raise
            if failure:
                raise InputError(self.secrets.mask(failure.message))
        return ServerSource(client, capture.blobs)

    async def disconnect(self) -> None:
        """If this is cancelled, the next call waits for the same server to end."""
        if self.client:
            self.client.end(STOPPED)
            await self.client.close()
            self.client = None

    async def _new_client(self) -> Client:
        if not isinstance(self.target, ServerTarget):
            raise InputError("Only a live server can be asked.")
        await self.disconnect()
        self.client = Client(self.target, self._monitor, self.secrets)
        return self.client

    def _begin(self, depth: Depth, carried: Capture | None) -> Capture:
        target = self.target
        if isinstance(target, PathTarget):
            return Capture(Origin(Kind.FOLDER, target.name, target.name), TemporaryBlobs(), depth)
        origin = Origin(
            Kind.SERVER,
            self.secrets.mask(target.name),
            self.secrets.mask(masked_address(target)),
            header_names=tuple(target.headers),
            env_names=tuple(target.env),
        )
        only = self._only and tuple(dict.fromkeys([*self._only, *self._requested]))
        if carried is None:
            return Capture(origin, TemporaryBlobs(), depth, only, secrets=self.secrets)
        carried_from = carried.carried_from or carried.started
        return Capture(origin, carried.blobs, depth, only, secrets=self.secrets, carried_from=carried_from)

    async def _pass_over_server(
        self,
        begun: Capture,
        previous: Capture | None,
        again: Selection | None,
        report: Report,
        makes_previews: bool,
    ) -> None:
        client = await self._new_client()
        capture = begun
        try:
            failure = await client.open()
            if failure:
                capture = replace(begun, failure=failure)
                return
            source = ServerSource(client, begun.blobs)
            server_pass = ServerPass(begun, source, previous, makes_previews=makes_previews)
            try:
                await _reporting(server_pass, server_pass.gather(self._requested, again), begun, report)
            finally:
                capture = server_pass.capture()
        finally:
            origin = replace(begun.origin, transport=client.transport, identity=_identity_of(client))
            self._so_far = replace(capture, origin=origin, stderr=client.last_stderr())


async def _reporting(server_pass: ServerPass, work: Awaitable[None], begun: Capture, report: Report) -> None:
    async def keep_reporting() -> None:
        while True:
            report(server_pass.progress, begun, server_pass.previews)
            await asyncio.sleep(_REPORT_SECONDS)

    async with asyncio.TaskGroup() as group:
        reporting = group.create_task(keep_reporting())
        await work
        reporting.cancel()
    report(server_pass.progress, begun, server_pass.previews)


def _identity_of(client: Client) -> str | None:
    target = client.target
    credentials = credentials_of(target)
    if client.signed_in:
        credentials.append(target.saved_id or target.name)
    return identity_of(credentials)


def _open(
    target: PathTarget,
    depth: Depth,
    only: tuple[str, ...],
    source_folder: Path | None,
    checkpoint: Checkpoint,
) -> Capture:
    capture = open_path(target, depth, only, checkpoint)
    if source_folder:
        return replace(capture, source=_read_source(source_folder, capture.blobs, checkpoint))
    return capture


def _read_source(folder: Path, blobs: Blobs, checkpoint: Checkpoint) -> Capture:
    if not folder.is_dir():
        raise InputError(f"The source folder {folder} is not there. Choose another, or go without one.")
    return open_folder(folder, folder.name, Depth.FULL, blobs, checkpoint)


def _do_nothing() -> None:
    pass
