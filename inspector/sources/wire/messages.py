"""Encodes and decodes JSON-RPC messages, and finds what is wrong with a response."""

import codecs
import hashlib
import json
import re
from collections.abc import Mapping

import msgspec

from inspector.content import strict_json
from inspector.model import limits
from inspector.model.evidence.capture import StrayKind
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.text import shorten
from inspector.model.values import Json, member, show_value, string
from inspector.sources.wire import throttling

LIST_CHANGED = "notifications/resources/list_changed"
CHANGE_NOTICES = (LIST_CHANGED, "notifications/resources/updated")
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
STRAY = Failure(FailureKind.MALFORMED, "This is not a response to any request.")
_ID = re.compile(rb'"id"\s*:\s*"?(\d{1,12})\b')
# An id at either end of a message, where it cannot be part of the result
_FIRST_ID = re.compile(rb'\{\s*(?:"jsonrpc":\s*"2.0",\s*)?"id":\s*([1-9]\d{0,11}),')
_LAST_ID = re.compile(rb',\s*"id":\s*([1-9]\d{0,11})(?:,\s*"jsonrpc":\s*"2.0")?\s*\}\s*\Z')
_LARGE = 64 * limits.KIB
_ENCODER = json.JSONEncoder(separators=(",", ":"))


def encode(fields: Json) -> bytes:
    """Encode a message as ASCII. msgspec is several times faster, but it cannot escape other characters."""
    message = {"jsonrpc": "2.0", **fields}
    try:
        raw = msgspec.json.encode(message)
        if raw.isascii():
            return raw
    except UnicodeEncodeError:  # a lone surrogate
        pass
    return _ENCODER.encode(message).encode()


def encode_meta(meta: Mapping[str, Json]) -> bytes:
    """Return `_meta` as a member of an object, for `encode_request`."""
    if not meta:
        return b""
    return b'"_meta":' + _ENCODER.encode(dict(meta)).encode()


def encode_request(number: int, method: str, params: Json, meta: bytes) -> bytes:
    """Encode a request. Its `_meta` is encoded beforehand, since it is long and rarely changes."""
    request = encode({"id": number, "method": method, "params": params})
    comma = b"," if params and meta else b""
    return b"".join((request.removesuffix(b"}}"), comma, meta, b"}}"))


def decode(raw: bytes, known: dict[bytes, Json] | None = None) -> Json:
    """Parse a message, ignoring a byte order mark. Raises `ValueError`.

    `known` remembers a few large messages, so that one that differs only in its id is not parsed again.
    """
    if known is None or len(raw) < _LARGE:
        return strict_json.load(raw.decode().removeprefix("\ufeff"))
    found = _LAST_ID.search(raw, len(raw) - 100) or _FIRST_ID.match(raw)
    if found is None:
        return decode(raw)
    key = hashlib.sha256(raw[: found.start(1)] + raw[found.end(1) :]).digest()
    message = known.get(key) or decode(raw)
    if len(known) < limits.SAMPLE_PAGES:
        known[key] = message
    return {**message, "id": int(found[1])}


def number_of(identifier: Json) -> int:
    """Return a response's id as our request number, or 0. Like the official SDKs, accept a numeric string."""
    if type(identifier) is int:
        return identifier
    if isinstance(identifier, str) and identifier.isascii() and identifier.isdigit() and len(identifier) < 13:
        return int(identifier)
    return 0


def number_in_unparsable(raw: bytes) -> int:
    """Return the request id near either end of a response that is not valid JSON, or 0."""
    ends = raw[:200] + raw[-200:]
    found = _ID.search(ends)
    if found and raw.startswith(b"{") and b'"jsonrpc"' in ends:
        return int(found[1])
    return 0


def error_in(message: Json) -> Failure | None:
    """Return the message's JSON-RPC error, if it is well formed."""
    error = member(message, "error")
    text = string(error, "message")
    if type(member(error, "code")) is int and text is not None:
        failure = Failure(FailureKind.ERROR, shorten(text, 2000), error["code"], error.get("data"))
        return throttling.recognize(failure)
    return None


def has_result(message: Json) -> bool:
    return member(message, "jsonrpc") == "2.0" and "result" in message and message.get("error") is None


def flaw_in(message: Json, raw: bytes) -> StrayKind | None:
    """Return the flaw, if any, that makes some hosts reject a result that we accept."""
    if raw.startswith(codecs.BOM_UTF8):
        return StrayKind.BOM
    if len(message) == len(("jsonrpc", "id", "result")):
        return None
    if "error" in message:
        return StrayKind.NULL_ERROR
    return StrayKind.FURTHER_MEMBER


def failure_in(message: Json) -> Failure:
    """Return why a response is not the requested result."""
    if member(message, "jsonrpc") != "2.0":
        problem = 'is not an object with "jsonrpc": "2.0"'
    elif ("result" in message) == ("error" in message):
        problem = "must have either a result or an error"
    elif "error" in message:
        failure = error_in(message)
        if failure:
            return failure
        problem = f"has an error without an integer code and a message: {show_value(message['error'])}"
    else:
        problem = "does not have the id of the request"
    return Failure(FailureKind.MALFORMED, f"The reply {problem}.")


def failure_to_parse(error: ValueError, evidence: str) -> Failure:
    if isinstance(error, strict_json.JsonTooDeep):
        return Failure(FailureKind.LIMIT, f"The reply was refused: {error}.")
    if isinstance(error, UnicodeDecodeError):
        problem = f"The reply is not UTF-8: byte 0x{error.object[error.start]:02X} at offset {error.start:,}."
    else:
        problem = f"The reply is not JSON: {error}."
    return Failure(FailureKind.MALFORMED, problem, evidence=evidence)
