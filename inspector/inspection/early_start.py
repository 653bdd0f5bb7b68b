"""Starts a stdio server before the rest of the engine is imported, so that both load at the same time."""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncIterator

from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.client import Client
from inspector.sources.wire.identity import own_identity
from inspector.sources.wire.monitor import Monitor

_SPAWN_SECONDS = 0.01  # an import on another thread would slow each step of the start


def can_start_early(target: ServerTarget) -> bool:
    # Not a URL: its transport imports modules as it connects, and two threads that import can deadlock.
    return bool(target.command) and not (target.build or target.wait)


@contextlib.asynccontextmanager
async def started_early(target: ServerTarget, monitor: Monitor) -> AsyncIterator[Client]:
    """Begin to connect, import the engine meanwhile, and yield the client for a `Session`."""
    client = Client(target, monitor, Secrets.of(target), own_identity(target))
    try:
        client.open_early()
        await asyncio.sleep(_SPAWN_SECONDS)
        # The event loop keeps running, so the server's time to start is still measured exactly.
        for module in ("inspector.inspection.session", "inspector.reports.document"):
            await asyncio.to_thread(importlib.import_module, module)
        yield client
    finally:
        await client.close()
