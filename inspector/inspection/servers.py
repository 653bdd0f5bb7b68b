"""Removes a saved server, with its sign-in and its secrets."""

import asyncio

from inspector.config.servers.saved_servers import SavedServer, remove_server
from inspector.sources.wire.client import sign_out

SECRETS_MAY_REMAIN = (
    "No system keyring is available here. If its secrets were saved in one, they are still there,"
    " under `skills-inspector`."
)


async def forget_server(saved: SavedServer) -> bool:
    """Remove the server, and return whether its secrets are known to be deleted."""
    await sign_out(await asyncio.to_thread(saved.editable))
    return await asyncio.to_thread(remove_server, saved)
