"""Removing a saved server, with all that is kept for it."""

import asyncio

from inspector.config.servers.saved_servers import SavedServer, remove_server
from inspector.sources.wire.client import sign_out

SECRETS_OUT_OF_REACH = (
    "No system keyring is available here. If its secrets were saved in one, they are still there,"
    " under `skills-inspector`."
)


async def forget_server(saved: SavedServer) -> bool:
    """Gives whether its secrets are surely gone."""
    await sign_out(await asyncio.to_thread(saved.editable))
    return await asyncio.to_thread(remove_server, saved)
