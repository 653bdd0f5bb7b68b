"""Takes captures of a target, and adds to them on request."""

import asyncio
import contextlib
import importlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from inspector.checks.cache import JudgeCache
from inspector.inspection.queue import Checkpoint, on_thread
from inspector.inspection.run.live_server import LiveServer
from inspector.inspection.run.other_clients import caller_for_host, plan_client_checks
from inspector.inspection.run.project_files import missing_script
from inspector.inspection.run.sampling import SamplingPass
from inspector.inspection.run.server_pass import ServerPass
from inspector.inspection.state import Progress, Selection, outage_in
from inspector.model.errors import InputError
from inspector.model.evidence.capture import (
    Caller,
    Capture,
    ClientView,
    Depth,
    Found,
    Handshake,
    Kind,
    Origin,
    Skill,
)
from inspector.model.evidence.replies import Failure
from inspector.model.frozen import frozen
from inspector.model.results.result import Result, SkillResult
from inspector.model.results.sdk_trial import SdkTrial
from inspector.model.secrets.callers import has_credentials
from inspector.model.secrets.detect import credentials_of, identity_of, masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import (
    Era,
    GitTarget,
    PathTarget,
    ServerTarget,
    Transport,
    is_site,
)
from inspector.sources.cacheable import CacheableResult, CacheKey, request_results
from inspector.sources.client_view import identity_for, view_on_own_connection, view_on_same_connection
from inspector.sources.paths import narrowed, open_path, open_source
from inspector.sources.recording.reader import RecordingReader
from inspector.sources.server import ServerSource
from inspector.sources.wire.client import Client
from inspector.sources.wire.identity import own_identity
from inspector.sources.wire.transport import ConnectionFailed
from inspector.store.blobs import TemporaryBlobs

CHECKING_CLIENTS = "Checking other clients"
_REPORT_SECONDS = 0.1
_MIN_HANDSHAKE_SECONDS = 3.0

Report = Callable[[Progress, Capture, Sequence[SkillResult]], None]


@frozen
class CaptureOptions:
    depth: Depth
    source_folder: Path | None
    hosts: tuple[str, ...]  # the hosts to imitate in client checks
    previous: Capture | None
    again: Selection | None  # what to read again; if set, unchanged skills are copied from `previous`
    is_watched: bool
    makes_previews: bool
    must_build: bool  # the server's code may have changed since the last build
    defers_clients: bool  # leave the client checks that start a command again to `with_pending_clients`


class Capturer:
    """Captures one target. It keeps no result, and the session calls one method at a time."""

    def __init__(self, server: LiveServer, only: tuple[str, ...]) -> None:
        self.server = server
        self._only = only
        self.cache = JudgeCache()
        self._requested: list[str] = []  # skills that the user opened by URI
        self._so_far: Capture | None = None
        self._recording: RecordingReader | None = None
        if isinstance(server.target, PathTarget):
            self._recording = RecordingReader(server.target.path, server.monitor)

    async def capture(self, options: CaptureOptions, report: Report) -> Capture:
        """Take a capture on a new connection, so that a stdio server runs the edited code.

        Raise `InputError` for a path that cannot be opened.
        """
        started = time.monotonic()
        initial = self._so_far = self._empty_capture(
            options.depth, options.previous if options.again else None
        )
        try:
            if not isinstance(self.server.target, ServerTarget):
                read = partial(
                    _read_path,
                    self.server.target,
                    options.depth,
                    self._only,
                    options.source_folder,
                    self._recording,
                )
                self._so_far = await on_thread(read)
            else:
                is_ready = await self._prepare(initial, options, report)
                # A build may be what makes the folder.
                if options.source_folder and (is_ready or options.source_folder.exists()):
                    source = await on_thread(partial(open_source, options.source_folder, initial.blobs))
                    initial = replace(initial, source=source)
                    self._so_far = replace(self._so_far, source=source)
                if is_ready and is_site(self.server.target):
                    self._so_far = narrowed(await self._capture_site(self.server.target, initial), self._only)
                elif is_ready:
                    await self._capture_server(initial, options, report)
            if self.server.started:
                self._so_far = await self.server.started.with_outcome(self._so_far, initial)
            if isinstance(self.server.target, ServerTarget) and not self._so_far.handshake:
                script = await asyncio.to_thread(missing_script, self.server.target, self._so_far.stderr)
                self._so_far = replace(self._so_far, missing_script=script)
        finally:
            if not self._so_far.reopened_from:
                self._so_far = replace(self._so_far, seconds=time.monotonic() - started)
        return self.take_so_far()

    async def _prepare(self, initial: Capture, options: CaptureOptions, report: Report) -> bool:
        """Build and start as needed. Return false on a failure, since stale code or a stranger may answer."""

        def show_phase(phase: str) -> None:
            report(Progress(phase), initial, ())

        if failure := await self.server.prepare(must_build=options.must_build, show_phase=show_phase):
            self._so_far = replace(initial, failure=failure)
            return False
        show_phase("Connecting")
        return True

    def take_so_far(self) -> Capture:
        """Return what the last call of `capture` had collected when it ended or was cancelled."""
        capture = self._so_far
        assert capture is not None
        self._so_far = None
        return capture

    async def with_file(self, capture: Capture, skill: Skill, uri: str) -> Skill:
        """Return the skill with one more file read. A dynamic skill's files are listed first."""
        reader = (await self.server.source(capture)).reader
        if skill.entry.dynamic and not skill.directories:
            skill = await reader.walk(skill)
        gathered: list[Skill] = []
        await reader.gather(skill, gathered.append, lambda: None, uri)
        return gathered[0]

    async def unlisted_skill(self, capture: Capture, uri: str) -> Skill:
        """Get a skill by its URI, and read it. Raise `InputError` if there is none."""
        source = await self.server.source(capture)
        found = await source.look_up([uri], Found.REQUESTED)
        if not found:
            failure = source.fill(capture).lookups[0].reply.failure
            raise InputError(
                self.server.secrets.mask(f"skills/get for {uri} returned {failure or 'no entry for it'}")
            )
        gathered: list[Skill] = []
        await source.reader.gather(found[0], gathered.append, lambda: None)
        self._requested.append(uri)
        return gathered[0]

    async def with_pending_clients(self, capture: Capture) -> Capture:
        """Return the last run's capture with its remaining client checks."""
        assert self.server.client
        started = time.monotonic()
        views = {view.caller: view for view in capture.looks}
        await self._check_clients(self.server.client, [], capture.pending_clients, views)
        seconds = capture.seconds + time.monotonic() - started
        return replace(capture, looks=tuple(views.values()), pending_clients=(), seconds=seconds)

    async def with_host_views(self, result: Result) -> Capture:
        """Return the result's capture, with a new client check that imitates each host."""
        capture = result.capture
        assert capture.handshake is not None
        await self.server.keep_running()
        views = {view.caller: view for view in capture.looks}
        for host in result.hosts:
            caller = caller_for_host(host.name)
            views[caller] = await self._connect_as(caller, capture.handshake)
        return replace(capture, looks=tuple(views.values()))

    async def request_as_tenant(
        self, keys: Sequence[CacheKey], secrets: Secrets
    ) -> dict[CacheKey, CacheableResult] | Failure:
        """Send requests on a new connection with the target's own credentials, and mask `secrets` in it."""
        assert isinstance(self.server.target, ServerTarget)
        if self.server.started and (failure := await self.server.started.use()):
            return failure
        monitor = replace(self.server.monitor, open_browser=None, expects_refusals=True)
        client = await self.server.new_second_client(monitor, secrets, own_identity(self.server.target))
        try:
            return await request_results(client, keys)
        finally:
            await self.server.close_second_client()

    async def try_python_sdk(self, capture: Capture) -> SdkTrial:
        assert isinstance(self.server.target, ServerTarget)
        # The SDK takes a second to import, so import it on a thread to keep Stop responsive.
        await asyncio.to_thread(importlib.import_module, "inspector.sources.python_sdk")
        from inspector.sources.python_sdk import try_python_sdk

        await self.server.disconnect()
        await self.server.keep_running()
        return await try_python_sdk(self.server.target, capture.origin.transport, self.server.secrets)

    def _empty_capture(self, depth: Depth, reused: Capture | None) -> Capture:
        target = self.server.target
        if not isinstance(target, ServerTarget):
            return Capture(Origin(Kind.FOLDER, target.name, target.name), TemporaryBlobs(), depth)
        origin = Origin(
            Kind.SERVER,
            self.server.secrets.mask(target.name),
            self.server.secrets.mask(masked_address(target)),
            header_names=tuple(target.headers),
            env_names=tuple(target.env),
            client_name=target.client_name,
        )
        if is_site(target):  # each run reads all of it
            origin = replace(origin, kind=Kind.SITE, transport=Transport.HTTP, has_own_uris=False)
            return Capture(origin, TemporaryBlobs(), depth, secrets=self.server.secrets)
        only = self._only and tuple(dict.fromkeys([*self._only, *self._requested]))
        if reused is None:
            return Capture(origin, TemporaryBlobs(), depth, only, secrets=self.server.secrets)
        carried_from = reused.carried_from or reused.started
        return Capture(
            origin, reused.blobs, depth, only, secrets=self.server.secrets, carried_from=carried_from
        )

    async def _capture_site(self, target: ServerTarget, initial: Capture) -> Capture:
        from inspector.sources.sites.web import open_site  # only a site needs it

        return await open_site(target, self.server.monitor, initial)

    async def _capture_server(self, initial: Capture, options: CaptureOptions, report: Report) -> None:
        client = await self.server.new_client()
        capture = initial
        views: dict[Caller, ClientView] = {}
        stderr = None
        sampling = None
        try:
            failure = await client.open()
            if failure:
                capture = replace(initial, failure=failure)
                if failure.http_status:
                    from inspector.sources.sites.web import with_index_found

                    capture = await with_index_found(client.target, self.server.monitor, capture)
                return
            if options.is_watched:
                client.listen()  # a change during the run must not be missed
            same, own = plan_client_checks(client.target, client.handshake.era, initial, options.hosts)
            # A second session can break a stateful server, so only a stateless one is checked in parallel.
            is_stateless = bool(client.target.url) and client.handshake.era is Era.MODERN
            if client.target.url and client.target.samples and options.depth is Depth.FULL:
                is_quick = options.previous is not None and (options.is_watched or options.again is not None)
                sampling = SamplingPass(client, self.server.monitor, options.previous, is_quick=is_quick)
            source = ServerSource(client, initial.blobs)
            server_pass = ServerPass(
                initial,
                source,
                options.previous,
                self.cache,
                makes_previews=options.makes_previews,
                is_restarted=bool(own and client.target.command and not options.defers_clients),
            )
            try:
                async with asyncio.TaskGroup() as group:
                    overlap = sampling.overlap if sampling else None
                    gathering = group.create_task(server_pass.gather(self._requested, options.again, overlap))
                    if is_stateless:
                        group.create_task(self._check_clients(client, same, own, views))
                    while not gathering.done():
                        report(server_pass.progress, initial, server_pass.previews)
                        await asyncio.wait([gathering], timeout=_REPORT_SECONDS)
                    report(server_pass.progress, initial, server_pass.previews)
            finally:
                capture = server_pass.capture()
            stderr = client.last_stderr()
            if (
                options.defers_clients
                and client.target.command
                and not (capture.failure or outage_in(capture))
            ):
                capture = replace(capture, pending_clients=tuple(own))
                own = []
            if not is_stateless and (same or own) and not capture.failure:
                report(Progress(CHECKING_CLIENTS), initial, server_pass.previews)
                async with asyncio.TaskGroup() as group:
                    group.create_task(server_pass.judge_rest())
                    group.create_task(self._check_clients(client, same, own, views))
            if sampling and not capture.failure:
                report(Progress("Checking replicas"), initial, server_pass.previews)
                await sampling.finish(capture)
        finally:
            self._so_far = replace(
                capture,
                origin=replace(
                    initial.origin,
                    transport=client.transport,
                    identity=_identity_of(client),
                    has_credentials=client.signed_in or has_credentials(client.target),
                ),
                stderr=stderr or client.last_stderr(),
                looks=tuple(views.values()),
                sampling=sampling.sampling() if sampling else None,
            )

    async def _check_clients(
        self, client: Client, same: list[Caller], own: Sequence[Caller], views: dict[Caller, ClientView]
    ) -> None:
        """Run the client checks. Each goes into `views` at once, so that a stopped run keeps it."""
        for caller in same:
            views[caller] = await view_on_same_connection(client, caller)
        for caller in own:
            views[caller] = await self._connect_as(caller, client.handshake)
        all_failed = views and not any(view.handshake for view in views.values())
        if all_failed and client.handshake.era is Era.LEGACY:
            # Connect as ourselves, to tell a refused identity from a refusal of any second connection.
            control = Caller(client.identity.name, Era.LEGACY, declares_extension=True)
            views[control] = await self._connect_as(control, client.handshake)

    async def _connect_as(self, caller: Caller, known: Handshake) -> ClientView:
        timeout = None
        if caller.era not in (Era.AUTO, known.era):
            # A server may ignore a protocol that it does not support. Do not wait the full timeout for it.
            timeout = _MIN_HANDSHAKE_SECONDS + 3 * known.startup_seconds
        monitor = replace(self.server.monitor, open_browser=None)
        client = await self.server.new_second_client(monitor, self.server.secrets, identity_for(caller))
        try:
            view = await view_on_own_connection(client, caller, timeout)
            await client.wait_for_exit()
            return view
        finally:
            await self.server.close_second_client()


def _identity_of(client: Client) -> str | None:
    target = client.target
    credentials = credentials_of(target)
    if client.signed_in:
        credentials.append(target.saved_id or target.name)
    if target.client_cert:
        from inspector.sources.wire.http.client_certificate import ClientCertificate

        with contextlib.suppress(ConnectionFailed):  # the run reports it
            credentials.append(ClientCertificate(target).fingerprint)
    return identity_of(credentials)


def _read_path(
    target: PathTarget | GitTarget,
    depth: Depth,
    only: tuple[str, ...],
    source_folder: Path | None,
    recording: RecordingReader | None,
    checkpoint: Checkpoint,
) -> Capture:
    capture = open_path(target, depth, only, checkpoint, recording)
    if source_folder:
        return replace(capture, source=open_source(source_folder, capture.blobs, checkpoint))
    return capture
