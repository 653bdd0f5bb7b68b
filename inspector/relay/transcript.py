"""Decides which parts of a connection are recorded, and masks them.

Bodies are recorded only for the handshake, listings and skill files. Once the host has sent anything that
may be private, the server's log may repeat it, so from then on only the number of log lines is recorded.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.model import limits
from inspector.model.command_lines import expand_home
from inspector.model.evidence.recording import HANDSHAKE_METHODS
from inspector.model.evidence.traffic import LOG_LINE_BYTES, log_line
from inspector.model.secrets.detect import (
    MASK,
    credentials_in_command,
    credentials_in_environment,
    masked_command,
)
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.text import show_size
from inspector.model.values import Json, member, string
from inspector.relay.events import Chunk, Ended, RelayEvent, Signalled
from inspector.relay.journal import Journal
from inspector.relay.skill_files import SkillResources
from inspector.sources.targets import name_of_command
from inspector.store import recordings

_WITH_BODIES = ("skills/", "resources/")
# These methods contain nothing from the user's conversation.
_NOT_PRIVATE = {
    "ping",
    "tools/list",
    "prompts/list",
    "logging/setLevel",
    "subscriptions/listen",
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/roots/list_changed",
}
_ID = re.compile(rb'"id"\s*:\s*(-?\d{1,18}|"[\w-]{1,100}")')
_NAME_CHARACTERS = 100
_URI_CHARACTERS = 2000
_MAX_PENDING = 10_000
_MAX_STRAYS = 1000
_TOO_LONG = f"it is over the limit of {show_size(limits.RECORDED_MESSAGE_BYTES)} for a recorded message"
_NOT_OF_A_SKILL = "it is not a file of a listed skill, and may be private"
_NO_ROOM = f"the connection had reached the limit of {show_size(limits.RECORDED_BODIES_BYTES)} for bodies"


class _StreamLine(NamedTuple):
    content: bytes  # only the start and the end of a line that is too long
    size: int

    @property
    def is_whole(self) -> bool:
        return len(self.content) == self.size


class _Lines:
    """Splits one stream into lines, in bounded memory."""

    def __init__(self) -> None:
        self._content = bytearray()
        self._size = 0

    def add(self, chunk: bytes) -> list[_StreamLine]:
        *ended, rest = chunk.split(b"\n")
        lines = []
        for part in ended:
            self._extend(part)
            lines.append(self.take())
        self._extend(rest)
        return lines

    def take(self) -> _StreamLine:
        line = _StreamLine(bytes(self._content), self._size)
        self._content.clear()
        self._size = 0
        return line

    def _extend(self, part: bytes) -> None:
        self._content += part
        self._size += len(part)
        if self._size > limits.RECORDED_MESSAGE_BYTES:
            del self._content[limits.MIB : -limits.KIB]


class _PendingRequest(NamedTuple):
    line: int
    keeps_body: bool
    method: str
    uri: str


class Transcript:
    """Turns the events of one connection into the lines of a recording."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], file: str | None, began: float
    ) -> None:
        self._secrets = Secrets([*credentials_in_environment(environment), *credentials_in_command(command)])
        shown = masked_command([self._secrets.mask(word) for word in command])
        name = name_of_command(shown)
        path = recordings.default_path(name, shown)
        if file is not None:
            path = Path(expand_home(file))  # a host starts us without a shell
        self._journal = Journal(path, began, {"name": name, "command": shown})
        self._lines = {"host": _Lines(), "server": _Lines(), "log": _Lines()}
        self._pending: dict[str, _PendingRequest] = {}  # by id
        self._skill_files = SkillResources()
        self._is_private = False
        self._is_server_gone = False
        self._has_ended = False
        self._strays = 0
        self._log_bytes = 0
        self._unrecorded_lines = 0
        self._at = began

    @property
    def is_over(self) -> bool:
        return self._has_ended or self._journal.is_cut

    def add(self, event: RelayEvent) -> None:
        self._at = event.at
        if isinstance(event, Chunk):
            self._add_chunk(event)
        elif isinstance(event, Signalled):
            self._write_host_event("signal", name=event.name)
        elif isinstance(event, Ended):
            self._end_output()
            self._add_line("log", self._lines["log"].take())
            self._write_unrecorded_count()
            self._write("end", status=event.status, problem=self._secrets.mask(event.problem) or None)
            self._has_ended = True
        else:
            self._journal.cut(self._at, "messages came faster than they could be recorded")

    def flush(self) -> None:
        self._write_unrecorded_count()
        self._journal.flush()

    def _write(self, event: str, **fields: Json) -> int:
        return self._journal.add(event, self._at, **fields)

    def _write_host_event(self, event: str, **fields: Json) -> None:
        """Record an action of the host, unless the server is gone and the host is only cleaning up."""
        if not self._is_server_gone:
            self._write(event, **fields)

    def _add_chunk(self, chunk: Chunk) -> None:
        lines = self._lines[chunk.stream]
        for line in lines.add(chunk.content):
            self._add_line(chunk.stream, line)
        if chunk.content:
            return
        if chunk.stream == "host":
            self._write_host_event("closed")
        elif chunk.stream == "server":
            self._write("closed", sender="server")
            self._is_server_gone = True
            self._end_output()

    def _end_output(self) -> None:
        self._add_stray(self._lines["server"].take(), "not-a-message")  # hosts ignore an unfinished line

    def _add_line(self, stream: str, line: _StreamLine) -> None:
        if not line.content.strip():
            return
        if stream == "log":
            self._add_log(line)
        elif stream == "host":
            self._from_host(line)
        else:
            self._from_server(line)

    def _from_host(self, line: _StreamLine) -> None:
        message = _parsed(line)
        method = string(message, "method")
        if method is None:
            self._is_private = True  # such as the user's answer to a question from the server
            self._write("notice", sender="host", method="(response)", size=line.size)
            return
        keeps_body = method in HANDSHAKE_METHODS or method.startswith(_WITH_BODIES)
        if not keeps_body and method not in _NOT_PRIVATE:
            self._is_private = True
        uri = string(member(message, "params"), "uri") or ""
        # Reading an unlisted skill:// URI is only a guess at a skill's file, so it reveals nothing private.
        if method == "resources/read" and uri not in self._skill_files and not uri.startswith("skill://"):
            self._is_private = True
        name = self._secrets.masked_start(method, _NAME_CHARACTERS)
        if "id" not in message:
            cancelled = self._pending.get(_id_key(member(message, "params", "requestId")))
            self._write("notice", sender="host", method=name, size=line.size, to=cancelled and cancelled.line)
            return
        if member(message, "params", "inputResponses") is not None:
            self._is_private = True
            message["params"]["inputResponses"] = MASK
            content = json.dumps(message).encode()
            line = _StreamLine(content, len(content))
        body = self._body(line) if keeps_body else {}
        number = self._write("request", method=name, size=line.size, **body)
        key = _id_key(message["id"])
        if key in self._pending:
            keeps_body = False  # the answer may be to the other request with this id
        self._pending[key] = _PendingRequest(number, keeps_body, method, uri)
        if len(self._pending) > _MAX_PENDING:
            del self._pending[next(iter(self._pending))]

    def _from_server(self, line: _StreamLine) -> None:
        message = _parsed(line)
        method = string(message, "method")
        if method is not None:
            name = self._secrets.masked_start(method, _NAME_CHARACTERS)
            uri = self._skill_uri_in(message)
            self._write("notice", sender="server", method=name, size=line.size, uri=uri)
            return
        is_response = isinstance(message, dict) and ("jsonrpc" in message or "result" in message)
        request = None
        if is_response:
            request = self._pending.pop(_id_key(message.get("id")), None)
        elif message is None:
            request = self._request_in_unparsable(line)
        if request is None:
            self._add_stray(line, "unknown-id" if is_response else "not-a-message")
        elif request.keeps_body:
            body = self._response_body(line, message, request)
            self._write("response", to=request.line, size=line.size, **body)
        else:
            code = member(message, "error", "code")
            self._write("response", to=request.line, size=line.size, code=code if type(code) is int else None)

    def _skill_uri_in(self, notification: Json) -> str | None:
        """Return the URI in a notification if it belongs to a skill. Any other URI may be private."""
        uri = string(notification, "params", "uri") or ""
        if uri in self._skill_files or uri.startswith("skill://"):
            return self._secrets.masked_start(uri, _URI_CHARACTERS)
        return None

    def _request_in_unparsable(self, line: _StreamLine) -> _PendingRequest | None:
        """Return the request whose id appears near either end of a line that is not valid JSON."""
        ends = line.content[:200] + line.content[-200:]
        if not line.content.startswith(b"{") or b'"jsonrpc"' not in ends:
            return None
        for found in _ID.findall(ends):
            request = self._pending.pop(found.decode().strip('"'), None)
            if request and self._is_private and line.is_whole:
                return request._replace(keeps_body=False)  # a private message may be joined to it
            if request:
                return request
        return None

    def _response_body(self, line: _StreamLine, message: Json, request: _PendingRequest) -> dict[str, Json]:
        result = member(message, "result")
        if request.method.startswith("skills/"):
            self._skill_files.add_entries(result)
        error = member(message, "error")
        is_error = error is not None and result is None
        if request.method == "resources/read" and not is_error and request.uri not in self._skill_files:
            return {"withheld": _NOT_OF_A_SKILL}
        masked = self._secrets.mask_log_json(error)
        if masked == error:
            return self._body(line)
        content = json.dumps(message | {"error": masked}).encode()
        return self._body(_StreamLine(content, len(content))) | {"masked": True}

    def _body(self, line: _StreamLine) -> dict[str, Json]:
        if not line.is_whole:
            return {"withheld": _TOO_LONG}
        if self._journal.written + line.size > limits.RECORDED_BODIES_BYTES:
            return {"withheld": _NO_ROOM}
        masked = self._secrets.mask_bytes(line.content)
        body: dict[str, Json] = {"body": masked.decode(errors="surrogateescape")}
        if masked != line.content:
            body["masked"] = True
        return body

    def _add_stray(self, line: _StreamLine, kind: str) -> None:
        if not line.content.strip() or self._strays >= _MAX_STRAYS:
            return
        self._strays += 1
        self._write("stray", kind=kind, size=line.size, text=None if self._is_private else self._text(line))

    def _add_log(self, line: _StreamLine) -> None:
        if self._is_private or self._log_bytes > limits.RECORDED_LOG_BYTES:
            self._unrecorded_lines += 1
            return
        text = self._text(line)
        self._log_bytes += len(text) + 100  # plus the other fields of the recorded line
        self._write("log", text=text)

    def _write_unrecorded_count(self) -> None:
        if not self._unrecorded_lines:
            return
        reason = f"over the limit of {show_size(limits.RECORDED_LOG_BYTES)}"
        if self._is_private:
            reason = "after a tool call or similar request, the log may contain private data"
        self._write("log", lines=self._unrecorded_lines, withheld=reason)
        self._unrecorded_lines = 0

    def _text(self, line: _StreamLine) -> str:
        text = log_line(line.content, self._secrets)
        if line.size > LOG_LINE_BYTES:
            return f"{text} (cut from {show_size(line.size)})"
        return text


def _parsed(line: _StreamLine) -> Json:
    """Parse a line as leniently as any host, since only its id is needed. Return `None` if it is not JSON."""
    if not line.is_whole:
        return None
    try:
        return json.loads(line.content.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None


def _id_key(identifier: Json) -> str:
    """Return an id as a string, since the official SDKs accept a number that is echoed as a string."""
    return str(identifier)[:200]
