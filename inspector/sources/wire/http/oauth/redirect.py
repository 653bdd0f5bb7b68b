"""Browser sign-in with a redirect URI that the user chose.

The SDK's listener binds only the address that `localhost` resolves to, often just IPv4. A browser tries
IPv6 first, where another program could intercept the code.
"""

import asyncio
import errno
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

from aiohttp import web
from mcp.client import oauth

_SECONDS_TO_SIGN_IN = 300
_NO_SUCH_FAMILY = (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)


class CannotListen(oauth.OAuthError):
    """The redirect URI's port cannot be opened."""


def _listen(host: str, port: int, stack: AsyncExitStack) -> list[socket.socket]:
    families = {"127.0.0.1": socket.AF_INET, "::1": socket.AF_INET6}
    if host != "localhost":
        families = {host: families[host]}
    listeners = []
    for address, family in families.items():
        try:
            listeners.append(stack.enter_context(socket.create_server((address, port), family=family)))
        except OSError as error:
            if listeners and error.errno in _NO_SUCH_FAMILY:
                continue
            if error.errno == errno.EADDRINUSE:
                raise CannotListen(f"Port {port} of the redirect URI is in use on {address}") from error
            cause = os.strerror(error.errno or 0)
            raise CannotListen(f"Port {port} of the redirect URI cannot be opened: {cause}") from error
    return listeners


async def authorize(
    auth: oauth.UserAuth,
    challenge: oauth.Challenge | None,
    redirect_uri: str,
    open_browser: Callable[[str], object],
) -> None:
    """Open the browser, wait for it to return to `redirect_uri`, and finish the sign-in."""
    parts = urlsplit(redirect_uri)
    origin = f"http://{parts.netloc}"
    session_id = secrets.token_hex(16)
    # The browser opens a local address, so that no URL from the server reaches a command line.
    start_path = f"/{secrets.token_hex(16)}"
    callbacks: asyncio.Queue[str] = asyncio.Queue()

    async def answer(incoming: web.BaseRequest) -> web.Response:
        if incoming.path == start_path:
            return web.Response(status=302, headers={"Location": request.url})
        if incoming.query.get("state") != request.state:
            return web.Response(status=404)
        callbacks.put_nowait(origin + incoming.raw_path)
        return web.Response(text="You can close this tab and return to Skills Inspector.")

    async with AsyncExitStack() as stack:
        listeners = _listen(parts.hostname or "", parts.port or 0, stack)
        request = await auth.start_authorization(challenge, session_id=session_id, redirect_uri=redirect_uri)
        runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        for listener in listeners:
            await web.SockSite(runner, listener).start()
        open_browser(origin + start_path)
        try:
            callback = await asyncio.wait_for(callbacks.get(), _SECONDS_TO_SIGN_IN)
        except TimeoutError:
            raise oauth.AuthorizationFailedError(
                f"the browser did not return to {redirect_uri} within 5 minutes", reason="expired"
            ) from None
    await auth.finish_authorization(callback, session_id=session_id)
