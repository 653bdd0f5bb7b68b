"""Asks a server for change notifications. They set the connection's `changed` event."""

import asyncio
from collections.abc import Sequence

from inspector.model.evidence.replies import FailureKind
from inspector.model.values import Json, member
from inspector.sources.wire.json_rpc import JsonRpc

_LONGEST_PAUSE = 30.0
_MAX_FILES = 1000
_MAX_FILES_CHARACTERS = 64_000  # Express refuses a body over 100 kB
_MAX_LEGACY_FILES = 100  # each takes a request


async def listen_for_list_changes(rpc: JsonRpc) -> None:
    if rpc.terms.is_modern:
        await _listen(rpc, {"resourcesListChanged": True})
    elif await rpc.transport.listen(rpc.terms.headers()):
        rpc.changed.set()  # the server has lost our session, as after a restart


async def subscribe_to_files(rpc: JsonRpc, capabilities: Json, uris: Sequence[str]) -> None:
    """Subscribe to as many of the first `uris` as the limits allow, if the server offers that."""
    if member(member(capabilities, "resources"), "subscribe") is not True:
        return
    if rpc.terms.is_modern:
        # A stream of its own, so that a server that refuses it still reports list changes.
        if wanted := _that_fit(uris):
            await _listen(rpc, {"resourceSubscriptions": wanted})
        return
    for uri in uris[:_MAX_LEGACY_FILES]:
        if (await rpc.ask("resources/subscribe", {"uri": uri}, rpc.terms)).failure:
            return


def _that_fit(uris: Sequence[str]) -> list[str]:
    wanted = []
    room = _MAX_FILES_CHARACTERS
    for uri in uris[:_MAX_FILES]:
        if len(uri) <= room:
            wanted.append(uri)
            room -= len(uri)
    return wanted


async def _listen(rpc: JsonRpc, notifications: Json) -> None:
    pause = 1.0
    while not rpc.ended.is_set():
        params = {"notifications": notifications}
        call = await rpc.ask("subscriptions/listen", params, rpc.terms, has_time_limit=False)
        if call.failure and (call.failure.answered or call.failure.kind is FailureKind.UNAUTHORIZED):
            return
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
