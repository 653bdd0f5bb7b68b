"""Checks what another kind of client sees: the handshake, and the first pages of the listing."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from inspector.model import limits
from inspector.model.evidence.capture import DRAFT_INDEX, MODERN_REVISION, Caller, ClientView, Handshake
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.settings.target import Era
from inspector.model.values import Json, string
from inspector.sources.wire.client import Client
from inspector.sources.wire.identity import DEFAULT_IDENTITY, Identity


def identity_for(caller: Caller) -> Identity:
    capabilities = DEFAULT_IDENTITY.capabilities if caller.declares_extension else {}
    return Identity(caller.era, caller.name, capabilities=capabilities)


async def view_on_own_connection(client: Client, caller: Caller, timeout: float | None) -> ClientView:
    """Connect `client`, which identifies as `caller`, and list skills. `timeout` limits the handshake."""
    async with asyncio.TaskGroup() as group:
        connecting = group.create_task(client.open())
        if timeout is not None:
            await client.pacing.wait_for(connecting, timeout)
            connecting.cancel()
    if connecting.cancelled():
        return ClientView(caller, Failure(FailureKind.TIMEOUT, f"No response within {timeout:.0f} s."))
    failure = connecting.result()
    if failure:
        return ClientView(caller, failure)
    index = await _ask(client, "resources/read", {"uri": DRAFT_INDEX}) if caller.reads_index else None
    return ClientView(caller, None, client.handshake, await _first_pages(client, {}), index)


async def view_on_same_connection(client: Client, caller: Caller) -> ClientView:
    """List skills as `caller` on an open connection. In the modern era, each request names its client."""
    params = {"_meta": identity_for(caller).modern_meta}
    discovered = await _ask(client, "server/discover", params)
    if discovered.failure:
        return ClientView(caller, discovered.failure)
    handshake = Handshake(Era.MODERN, MODERN_REVISION, discovered)
    return ClientView(caller, None, handshake, await _first_pages(client, params))


async def _first_pages(client: Client, params: Mapping[str, Json]) -> tuple[Reply, ...]:
    pages = [await _ask(client, "skills/list", params)]
    while len(pages) < limits.CLIENT_CHECK_PAGES:
        cursor = string(pages[-1].result, "nextCursor")
        if cursor is None:
            break
        pages.append(await _ask(client, "skills/list", {**params, "cursor": cursor}))
    return tuple(pages)


async def _ask(client: Client, method: str, params: Mapping[str, Json]) -> Reply:
    """Send a request. Retry once on a server error, so that a passing fault is not blamed on the client."""
    reply = await client.request(method, params)
    if reply.failure and reply.failure.is_server_error:
        reply = await client.request(method, params)
    return replace(reply, params={name: value for name, value in reply.params.items() if name != "_meta"})
