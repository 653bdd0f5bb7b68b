"""Restores the credentials in a request that the user edited while they were masked."""

from collections.abc import Iterable, Mapping

from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.secrets.patterns import may_be_credential
from inspector.model.text import shorten
from inspector.model.values import Json

_NEVER_SECRET = ("accept", "content-type", "mcp-method", "mcp-name", "mcp-protocol-version")


class HeaderKeeper:
    """Remembers typed header values, so that the screen can show a numbered mask for each."""

    def __init__(self, configured: Mapping[str, str]) -> None:
        self._configured = {name.lower(): value for name, value in configured.items()}
        self._typed: list[str] = []

    def filled(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Replace each mask with its value. Raise `InputError` for an unknown mask."""
        typed = {self._mask_of(value): value for value in self._typed}
        filled = {}
        for name, value in headers.items():
            if value == MASK and name.lower() in self._configured:
                value = self._configured[name.lower()]
            elif value in typed:
                value = typed[value]
            elif MASK in value:
                raise InputError(f"The header {shorten(name, 80)} has no saved value. Type it in full.")
            filled[name] = value
        return filled

    def masked(self, headers: Mapping[str, str]) -> dict[str, str]:
        masked = {}
        for name, value in headers.items():
            if value == self._configured.get(name.lower()):
                value = MASK
            elif value and may_be_credential(name, value) and name.lower() not in _NEVER_SECRET:
                if value not in self._typed:
                    self._typed.append(value)
                value = self._mask_of(value)
            masked[name] = value
        return masked

    def _mask_of(self, value: str) -> str:
        return f"{MASK} ({self._typed.index(value) + 1})"


def is_protocol_header(header: str) -> bool:
    """Return whether the protocol defines a header. Others, like `MCP-API-Key`, also go in the handshake."""
    name = header.lower()
    return name in (*_NEVER_SECRET, "mcp-session-id") or name.startswith("mcp-param-")


class ParameterFiller:
    """Restores masked parameters from `seen`: the texts that the server sent, such as URIs and cursors."""

    def __init__(self, seen: Iterable[str], secrets: Secrets) -> None:
        self._originals: dict[str, set[str]] = {}
        for text in seen:
            masked = secrets.mask(text)
            if masked != text:
                self._originals.setdefault(masked, set()).add(text)

    def filled(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {key: self.filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.filled(item) for item in value]
        if isinstance(value, str) and MASK in value and self._originals:
            return self._text(value)
        return value

    def _text(self, text: str) -> str:
        """Unmask one string. If it was edited, take the secret from a `seen` text with the same prefix."""
        candidates = self._originals.get(text, set())
        if not candidates and text.count(MASK) == 1:
            before, _, after = text.partition(MASK)
            candidates = {before + hidden + after for hidden in self._hidden_after(before)}
        if len(candidates) != 1:
            raise InputError(f"Cannot tell which credential {MASK} hides in {shorten(text, 120)}.")
        return next(iter(candidates))

    def _hidden_after(self, start: str) -> Iterable[str]:
        for masked, originals in self._originals.items():
            before, _, after = masked.partition(MASK)
            if before == start and MASK not in after:
                for original in originals:
                    yield original.removeprefix(before).removesuffix(after)
