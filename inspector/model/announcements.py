"""Finds the lines of a log in which a server says where it listens."""

import contextlib
import ipaddress
import re
from urllib.parse import urlsplit

from inspector.model.command_lines import join_command
from inspector.model.frozen import frozen

_SEARCHED_CHARACTERS = 400
_VERB = re.compile(r"(?i)\b(running|listening|serving|started|starting|available|ready|endpoint|local)\b")
_NOT_ITS_OWN = re.compile(r"(?i)\b(connect\w*|upstream|remote|debugger|inspector|failed|error|in use)\b")
_ADDRESS = re.compile(
    r"(?i)(\b(on|at):?|:|->) +\W{0,2}?((?P<scheme>https?)://)?"
    r"(?P<host>localhost|\d+(\.\d+){3}|\[[\da-f:.]+\]|\*|):(?P<port>\d{1,5})\b"
)
_PORT = re.compile(r"(?i)\b(port(\(s\))?[ :=]+|listening on )(?P<port>\d{2,5})\b(?!\.\d)")
_ENDPOINT = re.compile(r"https?://[^\s/]+:(?P<port>\d{1,5})(?P<path>(/[\w-]+)*/(mcp|sse)/?)(?![\w/-])", re.A)
_HTTP_TRANSPORT = re.compile(r"(?i)streamable.?http|\bMCP.{0,20}\b(HTTP|SSE) server")
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "[::]": "localhost", "*": "localhost", "": "localhost"}


@frozen
class Announcement:
    line: str
    scheme: str
    host: str  # as in a URL; one that reaches the server, if it listens on every address
    port: int
    path: str | None  # of the MCP endpoint, if the log names it

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}{self.path or '/mcp'}"

    def advice(self, command: str) -> str:
        """Return how to verify the server at this address, given the masked command line that starts it."""
        line = join_command(["skills-inspector", "verify", self.url, "--start", command])
        return (
            f"Open {self.url} instead, with this command as the start command in its settings."
            f" In a terminal, with any other options as before: `{line}`."
        )


def announcements_in(log: str) -> list[Announcement]:
    """Return each address that a log announces. Those with an MCP endpoint come first, then the latest."""
    lines = [line[:_SEARCHED_CHARACTERS] for line in log.splitlines()]
    # FastMCP wraps its line, so the endpoint may be on a line of its own.
    paths = {int(found["port"]): found["path"] for line in lines for found in _ENDPOINT.finditer(line)}
    announcements = []
    for line in reversed(lines):
        if not _VERB.search(line) or _NOT_ITS_OWN.search(line):
            continue
        found = _ADDRESS.search(line) or _PORT.search(line)
        if found and 0 < (port := int(found["port"])) < 2**16:
            parts = found.groupdict("")
            host = parts.get("host", "").lower()
            scheme = parts.get("scheme", "").lower() or "http"
            with contextlib.suppress(ValueError):
                urlsplit(f"//{host}")  # raises if the brackets contain no IPv6 address
                announcements.append(
                    Announcement(line.strip(), scheme, _EVERY_ADDRESS.get(host, host), port, paths.get(port))
                )
    return sorted(announcements, key=lambda each: each.path is None)


def may_announce(line: str) -> bool:
    """Return whether a line is, or adds to, an announcement."""
    return bool(announcements_in(line) or _ENDPOINT.search(line[:_SEARCHED_CHARACTERS]))


def serves_only_http(log: str) -> bool:
    """Return whether a log says that MCP itself is served on a port, and never mentions stdio.

    A stdio server may open a port too, for metrics, a dashboard or a sign-in.
    """
    announcements = announcements_in(log)
    if not announcements or re.search(r"(?i)stdio|stdin|\b(proxy|bridg)", log):
        return False
    return bool(announcements[0].path or _HTTP_TRANSPORT.search(log))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
