"""Moves or removes all that is stored about a server, when the user saves or removes it."""

import asyncio
import contextlib

from inspector.config.servers.saved_servers import SavedServer, remove_server
from inspector.model.errors import InputError
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.client import sign_out
from inspector.sources.wire.http.oauth.token_location import move_sign_in
from inspector.store.history import History, is_same_connection, server_key
from inspector.store.marks import MarkStore

SECRETS_MAY_REMAIN = (
    "No system keyring is available here. If its secrets were saved in one, they are still there,"
    " under `skills-inspector`."
)


def hand_over(typed: ServerTarget, saved: ServerTarget) -> None:
    """Give a newly saved server the sign-in, history and marks that it had as a typed one."""
    if (saved.url, saved.oauth) == (typed.url, typed.oauth):
        move_sign_in(typed, saved)
    History(server_key(typed)).move_to(server_key(saved))
    with contextlib.suppress(InputError):  # the window reports a damaged file
        MarkStore().move(server_key(typed), server_key(saved))
    if not is_same_connection(typed, saved):
        with contextlib.suppress(InputError):
            History(server_key(saved)).forget_results()


async def forget_server(saved: SavedServer) -> bool:
    """Remove the server, and return whether its secrets are known to be deleted."""
    await sign_out(await asyncio.to_thread(saved.editable))
    return await asyncio.to_thread(remove_server, saved)
