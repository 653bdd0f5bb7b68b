"""Decides what is kept of a connection, and masks it.

Only the opening, listings and the files of skills keep their bodies. Once the host has asked for anything
that may be private, the server's log may repeat it at any time, so of that only the amount is kept.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.model import limits
from inspector.model.command_lines import expand_home
from inspector.model.evidence.recording import OPENINGS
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
from inspector.relay.events import Chunk, Ended, Happening, Signalled
from inspector.relay.journal import Journal
from inspector.relay.skill_files import SkillResources
from inspector.sources.targets import name_of_command
from inspector.store import recordings

_WITH_BODIES = ("skills/", "resources/")
# These carry nothing of a conversation.
_IMPERSONAL = {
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
_MOST_WAITING = 10_000
_MOST_STRAYS = 1000
_TOO_LONG = f"it is over the limit of {show_size(limits.RECORDED_MESSAGE_BYTES)} for a recorded message"
_NOT_OF_A_SKILL = "it is not a file of a listed skill, and may be private"
_NO_ROOM = f"the connection had reached the limit of {show_size(limits.RECORDED_BODIES_BYTES)} for bodies"


class _StreamLine(NamedTuple):
    content: bytes  # of a line that is too long, only its start and its end
    size: int

    @property
    def is_whole(self) -> bool:
        return len(self.content) == self.size


class _Lines:
    """Puts the lines of one stream together, in bounded memory."""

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


class _Asked(NamedTuple):
    line: int
    keeps_body: bool
    method: str
    uri: str


class Transcript:
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], file: str | None, began: float
    ) -> None:
        self._secrets = Secrets([*credentials_in_environment(environment), *credentials_in_command(command)])
        shown = masked_command([self._secrets.mask(word) for word in command])
        name = name_of_command(shown)
        path = recordings.default_path(name, shown)
        if file is not None:
            path = Path(expand_home(file))  # no shell stands between a host and us
        self._journal = Journal(path, began, {"name": name, "command": shown})
        self._lines = {"host": _Lines(), "server": _Lines(), "log": _Lines()}
        self._asked: dict[str, _Asked] = {}  # by id
        self._skill_files = SkillResources()
        self._is_private = False
        self._is_server_gone = False
        self._has_ended = False
        self._strays = 0
        self._log_bytes = 0
        self._withheld_lines = 0
        self._at = began

    @property
    def is_over(self) -> bool:
        return self._has_ended or self._journal.is_cut

    def add(self, happening: Happening) -> None:
        self._at = happening.at
        if isinstance(happening, Chunk):
            self._add_chunk(happening)
        elif isinstance(happening, Signalled):
            self._note_from_host("signal", name=happening.name)
        elif isinstance(happening, Ended):
            self._add_line("log", self._lines["log"].take())
            self._note_withheld_lines()
            self._note("end", status=happening.status, problem=self._secrets.mask(happening.problem) or None)
            self._has_ended = True
        else:
            self._journal.cut(self._at, "messages came faster than they could be recorded")

    def flush(self) -> None:
        self._note_withheld_lines()
        self._journal.flush()

    def _note(self, event: str, **fields: Json) -> int:
        return self._journal.add(event, self._at, **fields)

    def _note_from_host(self, event: str, **fields: Json) -> None:
        """A host that tidies up after a crash has not asked for the end."""
        if not self._is_server_gone:
            self._note(event, **fields)

    def _add_chunk(self, chunk: Chunk) -> None:
        lines = self._lines[chunk.stream]
        for line in lines.add(chunk.content):
            self._add_line(chunk.stream, line)
        if chunk.content:
            return
        if chunk.stream == "host":
            self._note_from_host("closed")
        elif chunk.stream == "server":
            self._is_server_gone = True
            self._add_stray(lines.take(), "not-a-message")  # no host reads a line that never ends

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
            self._is_private = True  # such as the user's answer to a question of the server's
            self._note("notice", sender="host", method="(response)", size=line.size)
            return
        keeps_body = method in OPENINGS or method.startswith(_WITH_BODIES)
        if not keeps_body and method not in _IMPERSONAL:
            self._is_private = True
        uri = string(member(message, "params"), "uri") or ""
        # A host that guesses at a path in a skill has shown the server nothing private.
        if method == "resources/read" and uri not in self._skill_files and not uri.startswith("skill://"):
            self._is_private = True
        name = self._name(method)
        if "id" not in message:
            cancelled = self._asked.get(_key(member(message, "params", "requestId")))
            self._note("notice", sender="host", method=name, size=line.size, to=cancelled and cancelled.line)
            return
        if member(message, "params", "inputResponses") is not None:
            self._is_private = True
            message["params"]["inputResponses"] = MASK
            content = json.dumps(message).encode()
            line = _StreamLine(content, len(content))
        body = self._body(line) if keeps_body else {}
        number = self._note("request", method=name, size=line.size, **body)
        key = _key(message["id"])
        if key in self._asked:
            keeps_body = False  # the answer may be to the other request with this id
        self._asked[key] = _Asked(number, keeps_body, method, uri)
        if len(self._asked) > _MOST_WAITING:
            del self._asked[next(iter(self._asked))]

    def _from_server(self, line: _StreamLine) -> None:
        message = _parsed(line)
        method = string(message, "method")
        if method is not None:
            uri = self._skill_uri_in(message)
            self._note("notice", sender="server", method=self._name(method), size=line.size, uri=uri)
            return
        is_response = isinstance(message, dict) and ("jsonrpc" in message or "result" in message)
        asked = None
        if is_response:
            asked = self._asked.pop(_key(message.get("id")), None)
        elif message is None:
            asked = self._asked_in_unparsable(line)
        if asked is None:
            self._add_stray(line, "unknown-id" if is_response else "not-a-message")
        elif asked.keeps_body:
            self._note("response", to=asked.line, size=line.size, **self._response_body(line, message, asked))
        else:
            code = member(message, "error", "code")
            self._note("response", to=asked.line, size=line.size, code=code if type(code) is int else None)

    def _skill_uri_in(self, notification: Json) -> str | None:
        """Return the URI that a notification names, if it is of a skill. Any other may be private."""
        uri = string(notification, "params", "uri") or ""
        if uri in self._skill_files or uri.startswith("skill://"):
            return self._secrets.masked_start(uri, _URI_CHARACTERS)
        return None

    def _asked_in_unparsable(self, line: _StreamLine) -> _Asked | None:
        ends = line.content[:200] + line.content[-200:]
        if not line.content.startswith(b"{") or b'"jsonrpc"' not in ends:
            return None
        for found in _ID.findall(ends):
            asked = self._asked.pop(found.decode().strip('"'), None)
            if asked and self._is_private and line.is_whole:
                return asked._replace(keeps_body=False)  # it may have run into another message
            if asked:
                return asked
        return None

    def _response_body(self, line: _StreamLine, message: Json, asked: _Asked) -> dict[str, Json]:
        result = member(message, "result")
        if asked.method.startswith("skills/"):
            self._skill_files.add_entries(result)
        error = member(message, "error")
        is_error = error is not None and result is None
        if asked.method == "resources/read" and not is_error and asked.uri not in self._skill_files:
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
        if not line.content.strip() or self._strays >= _MOST_STRAYS:
            return
        self._strays += 1
        self._note("stray", kind=kind, size=line.size, text=None if self._is_private else self._text(line))

    def _add_log(self, line: _StreamLine) -> None:
        if self._is_private or self._log_bytes > limits.RECORDED_LOG_BYTES:
            self._withheld_lines += 1
            return
        text = self._text(line)
        self._log_bytes += len(text) + 100  # with the rest of its line
        self._note("log", text=text)

    def _note_withheld_lines(self) -> None:
        if not self._withheld_lines:
            return
        reason = f"past the limit of {show_size(limits.RECORDED_LOG_BYTES)}"
        if self._is_private:
            reason = "after a tool call or the like, the log may hold private data"
        self._note("log", lines=self._withheld_lines, withheld=reason)
        self._withheld_lines = 0

    def _text(self, line: _StreamLine) -> str:
        text = log_line(line.content, self._secrets)
        if line.size > LOG_LINE_BYTES:
            return f"{text} (cut from {show_size(line.size)})"
        return text

    def _name(self, method: str) -> str:
        return self._secrets.masked_start(method, _NAME_CHARACTERS)


def _parsed(line: _StreamLine) -> Json:
    """As leniently as any host, since it only has to find the id. `None` if it is not JSON."""
    if not line.is_whole:
        return None
    try:
        return json.loads(line.content.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None


def _key(identifier: Json) -> str:
    """The official SDKs take a number that is echoed as a string."""
    return str(identifier)[:200]
