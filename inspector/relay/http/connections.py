"""Assigns each HTTP request to a connection of the recording, since HTTP itself has none.

A request with a session id belongs to that session. Otherwise a handshake starts a connection, and any other
request belongs to the latest connection of its host: the same client name, User-Agent and credentials. Other
credentials alone start a connection only with a listing, since a host may have refreshed its token.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inspector.model import limits
from inspector.model.evidence.recording import HANDSHAKE_METHODS
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.values import Json, string
from inspector.relay.http.credentials import SESSION_HEADER, RecentSecrets
from inspector.relay.http.transcript import HttpTranscript
from inspector.relay.http.writer import Writer

_FALLBACK_SECONDS = 60  # the longest gap between `server/discover` and a handshake that follows from it


class HostIdentity(NamedTuple):
    user_agent: str
    credentials: frozenset[str]
    client_name: str | None  # a request of the legacy era has none, except for `initialize`

    def matches(self, known: "HostIdentity") -> bool:
        return self.credentials == known.credentials and self.is_same_program(known)

    def is_same_program(self, known: "HostIdentity") -> bool:
        return self.user_agent == known.user_agent and self.client_name in (None, known.client_name)


@dataclass(eq=False)
class OpenConnection:
    host: HostIdentity
    transcript: HttpTranscript
    began: float
    session: str | None = None
    is_discovering: bool = True  # it has had no request but `server/discover`
    accepted_at: float | None = None  # when the server last accepted a POST
    requests: int = 0
    running: int = 0  # how many of its requests have not ended
    ending: str | None = None  # set once it takes no more requests


class OpenConnections:
    def __init__(self, path: Path, name: str, url: str, secrets: Secrets, writer: Writer) -> None:
        self._start_arguments = (path, name, url)
        self._secrets = RecentSecrets(secrets)  # used only on the recording thread
        self._writer = writer
        self._open: list[OpenConnection] = []

    def join(self, headers: Mapping[str, str], credentials: Iterable[str], message: Json) -> OpenConnection:
        """Return the connection of a request. Call `leave` when the request has ended."""
        method = string(message, "method")
        name = string(message, "params", "_meta", "io.modelcontextprotocol/clientInfo", "name")
        name = name or string(message, "params", "clientInfo", "name")
        host = HostIdentity(headers.get("user-agent", ""), frozenset(credentials), name)
        session = headers.get(SESSION_HEADER)
        connection = self._find(host, session, method) or self._start(host, session)
        connection.is_discovering &= method == "server/discover"
        connection.requests += 1
        connection.running += 1
        return connection

    def leave(self, connection: OpenConnection) -> None:
        connection.running -= 1
        self._close_if_over(connection)

    def _find(self, host: HostIdentity, session: str | None, method: str | None) -> OpenConnection | None:
        is_handshake = method in HANDSHAKE_METHODS
        candidates = [each for each in reversed(self._open) if each.ending is None]
        if session and not is_handshake:
            return next((each for each in candidates if each.session == session), None)
        latest = next((each for each in candidates if host.matches(each.host)), None)
        if latest is None and not is_handshake and method != "skills/list":
            return next((each for each in candidates if host.is_same_program(each.host)), None)
        if latest is None or not is_handshake:
            return latest
        if latest.is_discovering and time.time() - latest.began < _FALLBACK_SECONDS:
            return latest
        if latest.session is None:
            self.end(latest, "The host connected again")
        return None

    def _start(self, host: HostIdentity, session: str | None) -> OpenConnection:
        began = time.time()
        connection = OpenConnection(host, HttpTranscript(Secrets(), began), began, session)
        self._writer.add(connection.transcript, partial(connection.transcript.start, *self._start_arguments))
        if len(self._open) >= limits.RECORDED_CONNECTIONS:  # a host may never end its session
            idle = next((each for each in self._open if not each.running), None)
            if idle:
                self.end(idle, "It was the oldest of too many connections, so the relay stopped following it")
        self._open.append(connection)
        return connection

    def record(
        self, connection: OpenConnection, step: Callable[[], None], size: int = 0, secrets: Iterable[str] = ()
    ) -> None:
        """Queue a step of the connection's transcript. `secrets` are masked from now on."""
        at = time.time()

        def run() -> None:
            connection.transcript.prepare(at, self._secrets.with_values(secrets))
            step()

        self._writer.add(connection.transcript, run, size)

    def end(self, connection: OpenConnection, reason: str) -> None:
        """End a connection as soon as its requests have ended. `reason` is a sentence without a full stop."""
        connection.ending = connection.ending or reason
        self._close_if_over(connection)

    def end_all(self, reason: str) -> None:
        for connection in list(self._open):
            self.end(connection, reason)

    def _close_if_over(self, connection: OpenConnection) -> None:
        if connection.ending and not connection.running and connection in self._open:
            self._open.remove(connection)
            self.record(connection, partial(connection.transcript.end, connection.ending))
