"""Shorthands for driving one client."""

import asyncio
import contextlib

from inspector.model.secrets.known_secrets import Secrets
from inspector.sources.wire.client import Client
from inspector.sources.wire.identity import DEFAULT_IDENTITY
from inspector.sources.wire.monitor import Monitor


@contextlib.asynccontextmanager
async def opened(target, identity=DEFAULT_IDENTITY, monitor=None):
    client = Client(target, monitor or Monitor(), Secrets.of(target), identity)
    try:
        assert await client.open() is None
        yield client
    finally:
        await client.close()


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 100))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)
