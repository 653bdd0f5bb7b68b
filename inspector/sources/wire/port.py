"""Checks whether anything listens at a URL's host and port, without connecting to it as an MCP client."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator
from urllib.parse import quote, urlsplit

from inspector.model.announcements import is_loopback

_CONNECT_SECONDS = 0.5  # Windows takes 2 s to report a refusal
_POLL_SECONDS = 0.05
_LONGEST_POLL_SECONDS = 0.5
_HOLD_SECONDS = 1.5  # shorter than the time for which servers keep an idle connection
_NOT_READY = (b"502", b"503", b"504")


class Port:
    """The host and port of a URL."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._host = self._url.hostname or ""
        self.number = self._url.port or (443 if self._url.scheme == "https" else 80)
        self.is_local = is_loopback(self._host)

    def __str__(self) -> str:
        return _address(self._host, self.number)

    def is_same(self, other: "Port") -> bool:
        """Return whether both may be one server's. It can listen on several loopback addresses."""
        return self.number == other.number and (
            self._host == other._host or (self.is_local and other.is_local)
        )

    async def listener(self) -> str | None:
        """Return the address that accepts connections, if any. `localhost` is both 127.0.0.1 and ::1."""
        connection = await self._connect()
        if connection is None:
            return None
        with connection, contextlib.suppress(OSError):
            return _address(connection.getpeername()[0], self.number)
        return str(self)

    async def wait_until(self, *, is_open: bool, seconds: float | None = None) -> bool:
        """Wait until the port is open, or closed. Return whether that happened in time."""
        pauses = _pauses()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while bool(await self.listener()) != is_open:
                    await asyncio.sleep(next(pauses))
                return True
        return False

    async def wait_until_ready(self) -> None:
        """Wait for a server behind the port. Docker and proxies accept connections before there is one."""
        pauses = _pauses()
        while not await self._is_ready():
            await asyncio.sleep(next(pauses))

    async def wait_until_dropped(self) -> bool:
        """Wait until the server goes away, however briefly. Return false if it keeps no connection open.

        An idle connection is always open, and ends with the server's process. It is replaced often, so that
        neither an idle timeout ends it, nor does it block a server that handles one connection at a time.
        """
        first_dropped = None  # only the next connection shows what that meant
        connection = await self._connect()
        while connection:
            with connection:
                is_dropped = await _ends_within(connection, _HOLD_SECONDS)
                if first_dropped is None:
                    first_dropped = is_dropped
                elif first_dropped or is_dropped:
                    return first_dropped != is_dropped
                following = await self._connect()
            connection = following
        return True

    async def _is_ready(self) -> bool:
        connection = await self._connect()
        if connection is None:
            return False
        loop = asyncio.get_running_loop()
        with connection, contextlib.suppress(OSError):
            if self._url.scheme == "https":
                return True
            # This has no credentials, and neither opens a stream nor changes anything.
            path = quote(self._url.path or "/", safe="/%", errors="replace")
            request = f"OPTIONS {path} HTTP/1.1\r\nHost: {self}\r\nConnection: close\r\n\r\n"
            await loop.sock_sendall(connection, request.encode(errors="replace"))
            reply = await loop.sock_recv(connection, 4096)
            return bool(reply) and reply[9:12] not in _NOT_READY
        return False

    async def _connect(self) -> socket.socket | None:
        # On a thread, where a busy event loop cannot make an open port time out.
        connecting = asyncio.get_running_loop().run_in_executor(None, self._connect_blocking)
        try:
            return await asyncio.shield(connecting)
        except asyncio.CancelledError:
            connecting.add_done_callback(_close_result)
            raise

    def _connect_blocking(self) -> socket.socket | None:
        is_localhost = self._host.rpartition(".")[2] == "localhost"
        for host in ("127.0.0.1", "::1") if is_localhost else (self._host,):
            with contextlib.suppress(OSError, UnicodeError):
                connection = socket.create_connection((host, self.number), _CONNECT_SECONDS)
                # With no listener, a socket that happens to get this very port connects to itself.
                if connection.getsockname()[1] != self.number:
                    connection.setblocking(False)
                    return connection
                connection.close()
        return None


def _close_result(connecting: asyncio.Future[socket.socket | None]) -> None:
    if connection := connecting.result():
        connection.close()


async def _ends_within(connection: socket.socket, seconds: float) -> bool:
    try:
        async with asyncio.timeout(seconds):
            await asyncio.get_running_loop().sock_recv(connection, 1)
    except OSError as error:
        return not isinstance(error, TimeoutError)
    return True


def _pauses() -> Iterator[float]:
    pause = _POLL_SECONDS
    while True:
        yield pause
        pause = min(1.05 * pause, _LONGEST_POLL_SECONDS)


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
