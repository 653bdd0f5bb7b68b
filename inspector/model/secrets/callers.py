"""Tells which targets are the same server, and which are the same caller."""

from collections.abc import Hashable
from urllib.parse import parse_qsl, urlsplit

from inspector.model.secrets.detect import credentials_of
from inspector.model.secrets.patterns import is_credential, is_secret_name
from inspector.model.settings.target import ServerTarget

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_ORDINARY_HEADERS = ("accept", "user-agent")


def endpoint_of(target: ServerTarget) -> Hashable:
    """Return a key for a URL without its credentials. Another path or parameter means another server."""
    url = urlsplit(target.url or "")
    host = url.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS.get(url.scheme, ""))
    secrets = credentials_of(target, is_credential)
    query = [pair for pair in parse_qsl(url.query) if not is_secret_name(pair[0]) and pair[1] not in secrets]
    return url.scheme, host, url.path or "/", tuple(sorted(query))


def caller_of(target: ServerTarget) -> Hashable:
    """Return a key for the settings that tell a server who is calling."""
    headers = {name.lower(): value for name, value in target.headers.items()}
    identifying = frozenset(pair for pair in headers.items() if not pair[0].startswith(_ORDINARY_HEADERS))
    return target.url, identifying, target.oauth, target.client_cert


def has_credentials(target: ServerTarget) -> bool:
    """Return whether the settings send a credential to a URL. A proxy's or a command's does not count."""
    sent = ServerTarget("", url=target.url, headers=target.headers)
    return bool(target.url and (target.client_cert or credentials_of(sent, is_credential)))
