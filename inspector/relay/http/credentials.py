"""Collects the credentials that pass through the HTTP relay, so that the recording can mask their echoes."""

import base64
import contextlib
from collections.abc import Iterable, Iterator, Mapping

from aiohttp import web

from inspector.model.secrets.detect import split_url
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.secrets.patterns import is_credential, is_secret_name

SESSION_HEADER = "mcp-session-id"
_REMEMBERED = 200
# These may look random, but describe the message. `Mcp-Name` is the URI of a file, for example.
_DESCRIBING = ("mcp-", "content-", "accept", "sec-", "user-agent", "last-event-id", "trace", "baggage")
_AUTHORIZATIONS = ("authorization", "proxy-authorization")


def of_request(request: web.BaseRequest) -> list[str]:
    """Return all credentials in a request, including values that only look like one."""
    found = [*of_caller(request), *session_credentials(request.headers)]
    for name, value in request.headers.items():
        if not name.lower().startswith(("host", *_DESCRIBING)) and is_credential(name, value):
            found.append(value.split(" ", 1)[-1])
    return found


def of_caller(request: web.BaseRequest) -> Iterator[str]:
    """Yield the credentials that say who sends a request. They are the same in each of its requests."""
    if query := request.rel_url.raw_query_string:
        yield from split_url(f"http://relay/?{query}")[1]
    for name, value in request.headers.items():
        name = name.lower()
        if name in _AUTHORIZATIONS:
            scheme, _, token = value.partition(" ")
            yield token or value
            if scheme.lower() == "basic":
                with contextlib.suppress(ValueError):
                    user, _, password = base64.b64decode(token).decode().partition(":")
                    yield password or user
        elif name != "cookie" and not name.startswith(_DESCRIBING) and is_secret_name(name):
            yield value.split(" ", 1)[-1]


def session_credentials(headers: Mapping[str, str]) -> Iterator[str]:
    """Yield the cookies and the session id in the headers of a request or a response."""
    for name, value in headers.items():
        name = name.lower()
        if name == SESSION_HEADER:
            yield value
        elif name in ("cookie", "set-cookie"):
            cookies = value.split(";")
            if name == "set-cookie":
                del cookies[1:]  # its attributes
            yield from (cookie.split("=", 1)[-1].strip(' "') for cookie in cookies)


class RecentSecrets:
    """The relay's own credentials, and those that it saw last. Each one makes masking slower."""

    def __init__(self, own: Secrets) -> None:
        self._own = own
        self._recent: dict[str, None] = {}  # the most recently used is last
        self._secrets = Secrets()

    def with_values(self, values: Iterable[str]) -> Secrets:
        for value in values:
            self._recent.pop(value, None)
            self._recent[value] = None
        if len(self._recent) > 2 * _REMEMBERED:
            self._recent = dict.fromkeys(list(self._recent)[-_REMEMBERED:])
            self._secrets = Secrets()
        self._secrets.add(*self._own, *self._recent)
        return self._secrets
