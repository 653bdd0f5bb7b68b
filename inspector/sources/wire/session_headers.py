"""The protocol version and session from the handshake, and the HTTP headers that repeat them."""

import base64
from collections.abc import Mapping

from inspector.model.evidence.capture import MODERN_REVISION
from inspector.model.frozen import frozen
from inspector.model.secrets.detect import utf8
from inspector.model.values import Json, string

_NAMED_BY = {"resources/read": "uri", "prompts/get": "name"}


@frozen(eq=False)
class Terms:
    """The protocol version and session id from the handshake. Each new session gets a new object."""

    revision: str | None = None  # `None` until `initialize` has been answered
    session_id: str | None = None

    @property
    def is_modern(self) -> bool:
        return self.revision == MODERN_REVISION

    def headers(self) -> dict[str, str]:
        headers = {}
        if self.revision:
            headers["mcp-protocol-version"] = self.revision
        if self.session_id:
            headers["mcp-session-id"] = self.session_id
        return headers

    def headers_for(self, method: str, params: Mapping[str, Json]) -> dict[str, str]:
        headers = self.headers()
        if self.is_modern:
            headers["mcp-method"] = method
            if method in _NAMED_BY and (name := string(params, _NAMED_BY[method])) is not None:
                headers["mcp-name"] = _header_value(name)
        return headers


MODERN = Terms(MODERN_REVISION)


def _header_value(text: str) -> str:
    """Wrap a value in base64 if it is not safe in a header, or if it already looks wrapped."""
    looks_wrapped = text.startswith("=?base64?") and text.endswith("?=")
    if text.isascii() and text.isprintable() and text == text.strip() and not looks_wrapped:
        return text
    return f"=?base64?{base64.b64encode(utf8(text)).decode()}?="
