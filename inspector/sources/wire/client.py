"""An open connection that any task can use and close."""

import asyncio
import contextlib
import importlib
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from typing import Any

import anyio

from inspector.model.capture import Handshake, Stray
from inspector.model.replies import Failure, FailureKind, Reply
from inspector.model.secrets import Secrets
from inspector.model.target import Era, ServerTarget, Transport
from inspector.model.values import Json
from inspector.sources.wire import process
from inspector.sources.wire.connection import Connection
from inspector.sources.wire.ledger import Ledger
from inspector.sources.wire.monitor import ConnectionFailed, Monitor
from inspector.sources.wire.negotiation import negotiate
from inspector.sources.wire.stdio import StdioCarrier

_SUGGESTS_OLD_TRANSPORT = (400, 404, 405)


class Client:
    """The SDK's transports must end in the task that began them, so a task of its own holds them."""

    handshake: Handshake

    def __init__(self, target: ServerTarget, monitor: Monitor, secrets: Secrets) -> None:
        self.target = target
        self.ledger = Ledger(monitor, secrets)
        self.transport = Transport.STDIO if target.command else target.transport
        if self.transport is Transport.AUTO:
            self.transport = Transport.HTTP
        self._process: process.ServerProcess | None = None
        self._scope = anyio.CancelScope()
        self._holder: asyncio.Task[None] | None = None

    @property
    def failure(self) -> Failure | None:
        """Why the connection ended."""
        return self.ledger.failure

    @property
    def strays(self) -> tuple[Stray, ...]:
        return self.ledger.strays

    @property
    def signed_in(self) -> bool:
        return self.ledger.signed_in

    def end(self, failure: Failure) -> None:
        self.ledger.end(failure)

    async def open(self) -> Failure | None:
        opened: asyncio.Future[Failure | None] = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(opened))
        either: list[asyncio.Future[Any]] = [opened, self._holder]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not opened.done():
            self._holder.result()
            return Failure(FailureKind.STOPPED, "The connection was closed.")
        return opened.result()

    async def request(self, method: str, params: Mapping[str, Json]) -> Reply:
        return await self._connection.request(method, params)

    async def wait_for_change(self) -> None:
        """Until the server gives notice of a change, or the connection ends."""
        listening = asyncio.create_task(self._connection.listen())
        try:
            await self.ledger.changed.wait()
        finally:
            listening.cancel()

    def last_stderr(self) -> str:
        return self._process.last_stderr(50) if self._process else ""

    async def close(self) -> None:
        self._scope.cancel()
        if self._holder:
            with anyio.CancelScope(shield=True):
                await asyncio.wait([self._holder])

    async def _hold(self, opened: asyncio.Future[Failure | None]) -> None:
        with self._scope:
            outcome = await self._attempt(self.target.era, opened)
            if isinstance(outcome, Era):
                outcome = await self._attempt(outcome, opened)
            assert isinstance(outcome, Failure)
            may_be_old = self.target.url and self.target.transport is Transport.AUTO
            if may_be_old and outcome.http_status in _SUGGESTS_OLD_TRANSPORT and not opened.done():
                self.transport = Transport.SSE
                second = await self._attempt(self.target.era, opened)
                self.transport = Transport.HTTP
                if isinstance(second, Failure) and second.kind is FailureKind.UNAUTHORIZED:
                    outcome = second
            self.ledger.end(outcome)
            if not opened.done():
                opened.set_result(replace(outcome, evidence=outcome.evidence or self.last_stderr()))

    async def _attempt(self, era: Era, opened: asyncio.Future[Failure | None]) -> Failure | Era:
        """Returns only if the connection could not be opened, or broke."""
        self.ledger = Ledger(self.ledger.monitor, self.ledger.secrets)
        if self.transport is Transport.SSE and era is Era.AUTO:
            era = Era.LEGACY
        try:
            async with self._connected() as self._connection:
                asked = time.monotonic()
                outcome = await negotiate(self._connection, era)
                if isinstance(outcome, Handshake):
                    self.handshake = replace(
                        outcome,
                        startup_seconds=time.monotonic() - asked,
                        era_was_chosen=self.target.era is not Era.AUTO,
                    )
                    opened.set_result(None)
                    await anyio.sleep_forever()
        except ConnectionFailed as error:
            return error.failure
        except Exception as error:
            return self.ledger.failure or Failure(FailureKind.CLOSED, f"The connection broke: {error!r}")
        assert not isinstance(outcome, Handshake)
        return outcome

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[Connection]:
        target, ledger = self.target, self.ledger
        if target.url:
            await _load_sdk()
            from inspector.sources.wire.dispatching import http_carrier

            async with http_carrier(target, ledger, legacy_sse=self.transport is Transport.SSE) as carrier:
                yield Connection(carrier, target, ledger)
        else:
            async with process.running(target, ledger) as self._process:
                yield Connection(StdioCarrier(self._process, ledger), target, ledger)


async def _load_sdk() -> None:
    """It takes most of a second, so it is done on a thread, where it does not hold up Stop."""
    await asyncio.to_thread(importlib.import_module, f"{__package__}.dispatching")


async def sign_out(target: ServerTarget) -> bool:
    """Gives whether there was a sign-in to end."""
    if not target.url:
        return False
    await _load_sdk()
    from inspector.sources.wire import http, sign_in

    return await sign_in.SignIn(
        target, Ledger(Monitor(), Secrets()), lambda: http.client_factory(target)()
    ).sign_out()
