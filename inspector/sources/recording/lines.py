"""One line of a recording. The file may be truncated, damaged or forged, so each field's type is checked."""

import dataclasses
import json
from dataclasses import field

from inspector.model.frozen import frozen
from inspector.model.values import Json, show_value
from inspector.store.recordings import FORMAT_VERSION, VERSION_KEY

_LATEST_TIME = 10_000_000_000  # a Unix time that every system can still display


class OtherVersion(Exception):
    """A line has an unsupported format version. The error's message is that version."""


@frozen(slots=True)
class RecordingLine:
    """A parsed line. A missing text field is empty."""

    connection: str
    n: int
    at: float
    event: str
    name: str = ""
    command: list[Json] = field(default_factory=list)
    url: str = ""  # of an HTTP server, which has no command
    older: str = ""
    sender: str = ""
    method: str = ""
    uri: str = ""  # of the resource that a notification says was updated
    to: int = 0  # the `n` of the request that it answers or cancels
    size: int = 0
    body: str = ""
    masked: bool = False
    withheld: str = ""
    code: int | None = None
    kind: str = ""
    text: str = ""
    lines: int = 0
    reason: str = ""
    status: int | None = None  # the server's exit status in an `end` line, and otherwise an HTTP status
    headers: dict[str, Json] = field(default_factory=dict)  # of a response with an error status
    failure: dict[str, Json] = field(default_factory=dict)  # why an HTTP request got no message
    problem: str = ""

    @property
    def content(self) -> bytes:
        """The message exactly as it was sent, unless it is `masked`."""
        return self.body.encode(errors="surrogateescape")


_TYPES: dict[str, Json] = {each.name: each.type for each in dataclasses.fields(RecordingLine)}
_TYPES |= {"at": int | float, "command": list, "headers": dict, "failure": dict}


def parse_line(raw: bytes) -> RecordingLine | None:
    """Parse a line, or return `None` if it is damaged. Raises `OtherVersion`."""
    try:
        fields = json.loads(raw)
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict):
        return None
    if fields.get(VERSION_KEY, FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
        raise OtherVersion(show_value(fields[VERSION_KEY], 20))
    known = {name: value for name, value in fields.items() if name in _TYPES}
    if not all(isinstance(value, _TYPES[name]) for name, value in known.items()):
        return None
    try:
        line = RecordingLine(**known)
        _ = line.content
    except (TypeError, UnicodeEncodeError):
        return None
    if not 100_000 < line.at < _LATEST_TIME:
        return None
    return line
