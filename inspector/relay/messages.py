"""Decides which parts of a connection's messages are recorded, and masks them. Both relays use it.

Bodies are recorded only for the handshake, listings and skill files, and in outline for the lists of tools
and prompts. Once the host has sent anything that may be private, other text from the server may repeat it,
so from then on only its amount is recorded.
"""

import json
import re
from typing import NamedTuple, TypeAlias

from inspector.model import limits
from inspector.model.evidence.recording import HANDSHAKE_METHODS, OTHER_LISTS
from inspector.model.evidence.traffic import LOG_LINE_BYTES, log_line
from inspector.model.secrets.detect import MASK
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.text import show_size
from inspector.model.values import Json, member, string
from inspector.relay.journal import Journal
from inspector.relay.lines import StreamLine
from inspector.relay.skill_files import SkillResources

_WITH_BODIES = ("skills/", "resources/")
# These methods contain nothing from the user's conversation.
_NOT_PRIVATE = {
    "ping",
    *OTHER_LISTS,
    "logging/setLevel",
    "subscriptions/listen",
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/roots/list_changed",
}
_OUTLINE_KEYS = ("name", "type", "resultType", "cacheScope", "nextCursor")  # an outline keeps these strings
_OUTLINE_DEPTH = 20
_LEFT_OUT = "(not recorded)"
_ID = re.compile(rb'"id"\s*:\s*(-?\d{1,18}|"[\w-]{1,100}")')
_NAME_CHARACTERS = 100
_URI_CHARACTERS = 2000
_MAX_PENDING = 10_000
_MAX_STRAYS = 1000
_TOO_LONG = f"it is over the limit of {show_size(limits.RECORDED_MESSAGE_BYTES)} for a recorded message"
_NOT_OF_A_SKILL = "it is not a file of a listed skill, and may be private"
_NO_ROOM = f"the connection had reached the limit of {show_size(limits.RECORDED_BODIES_BYTES)} for bodies"

# The channel on which the response is expected, and the id. Stdio has one channel, HTTP one for each POST.
RequestKey: TypeAlias = tuple[int, str]


class PendingRequest(NamedTuple):
    line: int
    keeps_body: bool
    method: str
    uri: str


class MessageRecorder:
    """The part of a transcript that does not depend on the transport. A subclass opens the journal."""

    _journal: Journal

    def __init__(self, secrets: Secrets, began: float) -> None:
        self._secrets = secrets
        self._pending: dict[RequestKey, PendingRequest] = {}
        self._skill_files = SkillResources()
        self._is_private = False
        self._strays = 0
        self._at = began

    def _write(self, event: str, **fields: Json) -> int:
        return self._journal.add(event, self._at, **fields)

    def _from_host(self, line: StreamLine, channel: int = 0) -> RequestKey | None:
        """Record a message from the host. If it is a request, return its key in `_pending`."""
        message = line.parsed()
        method = string(message, "method")
        if method is None:
            self._is_private = True  # such as the user's answer to a question from the server
            self._write("notice", sender="host", method="(response)", size=line.size)
            return None
        keeps_body = method in HANDSHAKE_METHODS or method.startswith(_WITH_BODIES)
        if method in OTHER_LISTS:
            keeps_body = not self._is_private
        if not keeps_body and method not in _NOT_PRIVATE:
            self._is_private = True
        uri = string(member(message, "params"), "uri") or ""
        # Reading an unlisted skill:// URI is only a guess at a skill's file, so it reveals nothing private.
        if method == "resources/read" and uri not in self._skill_files and not uri.startswith("skill://"):
            self._is_private = True
        name = self._secrets.masked_start(method, _NAME_CHARACTERS)
        if "id" not in message:
            cancelled = self._latest_request(member(message, "params", "requestId"))
            self._write("notice", sender="host", method=name, size=line.size, to=cancelled and cancelled.line)
            return None
        if member(message, "params", "inputResponses") is not None:
            self._is_private = True
            message["params"]["inputResponses"] = MASK
            content = json.dumps(message).encode()
            line = StreamLine(content, len(content))
        body = self._body(line) if keeps_body else {}
        number = self._write("request", method=name, size=line.size, **body)
        key = (channel, id_key(message["id"]))
        if key in self._pending:
            keeps_body = False  # the answer may be to the other request with this id
        self._pending[key] = PendingRequest(number, keeps_body, method, uri)
        if len(self._pending) > _MAX_PENDING:
            del self._pending[next(iter(self._pending))]
        return key

    def _latest_request(self, identifier: Json) -> PendingRequest | None:
        if identifier is None:
            return None
        wanted = id_key(identifier)
        return next((each for key, each in reversed(self._pending.items()) if key[1] == wanted), None)

    def _from_server(self, line: StreamLine, channel: int = 0, **fields: Json) -> None:
        message = line.parsed()
        method = string(message, "method")
        if method is not None:
            name = self._secrets.masked_start(method, _NAME_CHARACTERS)
            uri = self._skill_uri_in(message)
            self._write("notice", sender="server", method=name, size=line.size, uri=uri)
            return
        is_response = isinstance(message, dict) and ("jsonrpc" in message or "result" in message)
        request = None
        if is_response:
            request = self._pending.pop((channel, id_key(message.get("id"))), None)
        elif message is None:
            request = self._request_in_unparsable(line, channel)
        if request is None:
            self._add_stray(line, "unknown-id" if is_response else "not-a-message")
        else:
            self._add_response(line, message, request, **fields)

    def _add_response(self, line: StreamLine, message: Json, request: PendingRequest, **fields: Json) -> None:
        code = member(message, "error", "code")
        if request.method in OTHER_LISTS and (self._is_private or not isinstance(message, dict)):
            request = request._replace(keeps_body=False)
        if request.keeps_body:
            fields |= self._response_body(line, message, request)
        elif type(code) is int:
            fields["code"] = code
        self._write("response", to=request.line, size=line.size, **fields)

    def _skill_uri_in(self, notification: Json) -> str | None:
        """Return the URI in a notification if it belongs to a skill. Any other URI may be private."""
        uri = string(notification, "params", "uri") or ""
        if uri in self._skill_files or uri.startswith("skill://"):
            return self._secrets.masked_start(uri, _URI_CHARACTERS)
        return None

    def _request_in_unparsable(self, line: StreamLine, channel: int) -> PendingRequest | None:
        """Return the request whose id appears near either end of a line that is not valid JSON."""
        ends = line.content[:200] + line.content[-200:]
        if not line.content.startswith(b"{") or b'"jsonrpc"' not in ends:
            return None
        for found in _ID.findall(ends):
            request = self._pending.pop((channel, found.decode().strip('"')), None)
            if request and self._is_private and line.is_whole:
                return request._replace(keeps_body=False)  # a private message may be joined to it
            if request:
                return request
        return None

    def _response_body(self, line: StreamLine, message: Json, request: PendingRequest) -> dict[str, Json]:
        result = member(message, "result")
        if request.method.startswith("skills/"):
            self._skill_files.add_entries(result)
        error = member(message, "error")
        is_error = error is not None and result is None
        if request.method == "resources/read" and not is_error and request.uri not in self._skill_files:
            return {"withheld": _NOT_OF_A_SKILL}
        if request.method in OTHER_LISTS and result is not None:
            message = message | {"result": _outline(result)}
            content = json.dumps(message).encode()
            line = StreamLine(content, len(content))
        masked = self._secrets.mask_log_json(error)
        if masked == error:
            return self._body(line)
        content = json.dumps(message | {"error": masked}).encode()
        return self._body(StreamLine(content, len(content))) | {"masked": True}

    def _body(self, line: StreamLine) -> dict[str, Json]:
        if not line.is_whole:
            return {"withheld": _TOO_LONG}
        if self._journal.written + line.size > limits.RECORDED_BODIES_BYTES:
            return {"withheld": _NO_ROOM}
        masked = self._secrets.mask_bytes(line.content)
        body: dict[str, Json] = {"body": masked.decode(errors="surrogateescape")}
        if masked != line.content:
            body["masked"] = True
        return body

    def _add_stray(self, line: StreamLine, kind: str) -> None:
        if not line.content.strip() or self._strays >= _MAX_STRAYS:
            return
        self._strays += 1
        self._write("stray", kind=kind, size=line.size, text=None if self._is_private else self._text(line))

    def _text(self, line: StreamLine) -> str:
        text = log_line(line.content, self._secrets)
        if line.size > LOG_LINE_BYTES:
            return f"{text} (cut from {show_size(line.size)})"
        return text


def _outline(value: Json, key: str = "", depth: int = 0) -> Json:
    """Return the value without its free text, which leaves enough to tell if a host accepts it."""
    if depth > _OUTLINE_DEPTH or (isinstance(value, str) and key not in _OUTLINE_KEYS):
        return _LEFT_OUT
    if isinstance(value, dict):
        return {name: _outline(each, name, depth + 1) for name, each in value.items()}
    if isinstance(value, list):
        return [_outline(each, key, depth + 1) for each in value]
    return value


def id_key(identifier: Json) -> str:
    """Return an id as a string, since the official SDKs accept a number that is echoed as a string."""
    return str(identifier)[:200]
