"""Builds, starts and stops a target's server, and keeps its connections open between operations."""

import asyncio
from collections.abc import Callable

from inspector.inspection.run.build import Build
from inspector.inspection.run.started_server import StartedServer
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import STOPPED, Failure
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget, Target, is_site
from inspector.sources.server import ServerSource
from inspector.sources.wire.client import Client
from inspector.sources.wire.identity import Identity, own_identity
from inspector.sources.wire.monitor import Monitor


class LiveServer:
    """The process and connections of one target. A folder or a file has none."""

    def __init__(self, target: Target, monitor: Monitor, early_client: Client | None = None) -> None:
        self.target = target
        self.monitor = monitor
        self.secrets = Secrets.of(target) if isinstance(target, ServerTarget) else Secrets()
        self.early_client = early_client  # the first run's, if it is already connecting
        if early_client:
            self.secrets = early_client.secrets
        self.client: Client | None = None
        self.second_client: Client | None = None  # for a client check, or for manual requests
        self.has_unheard_change = False  # since the last run began, a server notified and was then stopped
        self.started: StartedServer | None = None
        self._build = Build(target, monitor, self.secrets)
        if isinstance(target, ServerTarget) and target.start:
            self.started = StartedServer(target, monitor, self.secrets, self._end_connections)

    async def prepare(self, *, must_build: bool, show_phase: Callable[[str], None]) -> Failure | None:
        """Build and start the server as needed. Return the failure, if any."""
        await self.disconnect()  # on Windows, a running server locks its files
        self.has_unheard_change = False
        if self.started:
            return await self.started.use(restarts=must_build, show_phase=show_phase)
        return await self._build.run(must_build=must_build, show_phase=show_phase)

    async def prepare_for_request(self, target: ServerTarget) -> Failure | None:
        """Build for a manual request. A server with a start command stays as it is, if it is running."""
        if self.started:
            return await self.started.use()
        if target.build:
            return await self.prepare(must_build=True, show_phase=lambda _: None)
        return None

    async def keep_running(self) -> None:
        """Run the start command again if its server is gone. Raise `InputError` on failure."""
        if self.started and (failure := await self.started.use()):
            raise InputError(self.secrets.mask(failure.message))

    def _end_connections(self, failure: Failure) -> None:
        for client in filter(None, (self.client, self.second_client)):
            client.end(failure)

    async def source(self, capture: Capture) -> ServerSource:
        """Return the server for more requests, reconnecting if needed. Raise `InputError` on failure."""
        await self.keep_running()
        client = self.client
        if client is None or client.failure:
            client = await self.new_client()
            try:
                failure = await client.open()
            except asyncio.CancelledError:
                await self.disconnect()
                raise
            if failure:
                raise InputError(self.secrets.mask(failure.message))
        return ServerSource(client, capture.blobs)

    async def disconnect(self) -> None:
        """Close all connections. If cancelled, the next call resumes waiting for the server to exit."""
        await self.close_second_client()
        if self.client:
            self.client.end(STOPPED)
            await self.client.close()
            self.client = None

    async def stop_server(self) -> None:
        """Disconnect, and also stop the server of a start command."""
        try:
            await self.disconnect()
        finally:
            if self.started:
                await self.started.stop()

    async def share_server(self, starter: ServerTarget | None) -> None:
        """Use the server of another target's start command from now on, or with `None` no longer."""
        if self.started:
            await self.started.stop()
        self.started = None
        if starter:
            self.started = StartedServer(starter, self.monitor, self.secrets, self._end_connections)

    async def new_client(self) -> Client:
        if not isinstance(self.target, ServerTarget) or is_site(self.target):
            raise InputError("This needs a live server.")
        await self.disconnect()
        identity = own_identity(self.target)
        self.client = self.early_client or Client(self.target, self.monitor, self.secrets, identity)
        self.early_client = None
        return self.client

    async def new_second_client(self, monitor: Monitor, secrets: Secrets, identity: Identity) -> Client:
        """Return an unopened second connection, which shares the first one's rate limit."""
        assert isinstance(self.target, ServerTarget)
        pacing = self.client.pacing if self.client else None
        return await self.use_second_client(Client(self.target, monitor, secrets, identity, pacing))

    async def use_second_client(self, client: Client) -> Client:
        """Make `client` the second connection. A stdio server is stopped first, so only one copy runs."""
        await self.close_second_client()
        if client.target.command and self.client:
            self.has_unheard_change |= self.client.has_changed
            await self.client.wait_for_exit()
            await self.disconnect()
        self.second_client = client
        return client

    async def close_second_client(self) -> None:
        if self.second_client:
            await self.second_client.close()
            self.second_client = None
