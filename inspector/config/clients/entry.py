"""One server's entry in a client's config, and the notes collected while parsing it."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from inspector.config.clients.imported_server import ClientApp, Prompt
from inspector.model.frozen import frozen
from inspector.model.settings.declare import MAX_SECONDS
from inspector.model.settings.target import DEFAULT_TIMEOUT
from inspector.model.values import Json, member

_SURROGATE = re.compile("[\ud800-\udfff]")
# These keys describe a server or control its tools, and do not affect the connection.
_IGNORED_KEYS = """
    alwaysAllow alwaysLoad approval_mode autoApprove available_tools bundled default_tools_approval_mode
    deferTools description dev disabledTools disabled_tools display_name enabled_tools excludeTools
    filterMapping gallery includeTools name oauthPublicClient required source supports_parallel_tool_calls
    timeout tool_timeout_sec tools trust version
"""
_IGNORED = frozenset(_IGNORED_KEYS.split())


class Unusable(Exception):
    """Why an entry cannot be used. The message names settings, but never their values."""


class BuiltIn(Unusable):
    """The entry is built into its client, so there is nothing to connect to."""


@frozen
class ConfigFile:
    document: Json
    path: Path | None  # `None` for a pasted snippet
    client: ClientApp
    is_users_own: bool
    workspace: Path


@dataclass
class ConfigEntry:
    """A server's entry. Its getters raise `Unusable` for a value of the wrong type."""

    name: str
    raw: Json
    file: ConfigFile
    client: ClientApp
    workspace: Path
    inputs: dict[str, Json] = field(default_factory=dict)  # as VS Code declares them, by id
    is_disabled: bool = False
    notes: list[str] = field(default_factory=list)
    prompts: dict[str, Prompt] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    live_variables: set[str] = field(default_factory=set)  # the variables that the client expands
    _read_keys: set[tuple[str, ...]] = field(default_factory=set)

    def value(self, *keys: str) -> Json:
        self._read_keys.add(keys)
        return member(self.raw, *keys)

    def text(self, *keys: str) -> str | None:
        value = self.value(*keys)
        if value is None:
            return None
        return as_text(value, _quoted(keys)).strip() or None

    def words(self, *keys: str) -> tuple[str, ...]:
        words = self.value(*keys) or []
        if not isinstance(words, list):
            raise Unusable(f"{_quoted(keys)} must be a list")
        return tuple(as_text(word, f"each of {_quoted(keys)}") for word in words)

    def pairs(self, *keys: str) -> dict[str, str]:
        pairs = self.value(*keys) or {}
        if not isinstance(pairs, dict):
            raise Unusable(f"{_quoted(keys)} must be a map")
        return {
            str(name).strip(): as_text(value, _quoted((*keys, str(name))))
            for name, value in pairs.items()
            if value is not None
        }

    def scope(self, *keys: str) -> str | None:
        """Return OAuth scopes, which clients write as a list or as one string with spaces."""
        if isinstance(self.value(*keys), str):
            return self.text(*keys)
        return " ".join(self.words(*keys)) or None

    def timeout(self, key: str, *, per_second: int = 1) -> float:
        """Return a timeout in seconds. It is at least our default, since we also read skills within it."""
        try:
            seconds = float(self.text(key) or 0) / per_second
        except ValueError:
            seconds = math.nan
        if math.isnan(seconds):
            raise Unusable(f"`{key}` must be a number")
        return min(max(DEFAULT_TIMEOUT, seconds), MAX_SECONDS)

    def unused_settings(self) -> list[str]:
        """Return the keys that were never read, and that might have affected the connection."""
        groups = {keys[0] for keys in self._read_keys if len(keys) > 1}
        unused = []
        for key, value in self.raw.items():
            if (key,) in self._read_keys or key in _IGNORED or value in (None, "", [], {}):
                continue
            if key in groups and isinstance(value, dict):
                unused += [f"{key}.{inner}" for inner in value if (key, inner) not in self._read_keys]
            else:
                unused.append(str(key))
        return unused


def _quoted(keys: tuple[str, ...]) -> str:
    return f"`{'.'.join(keys)}`"


def as_text(value: Json, what: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # as JavaScript prints it
    if not isinstance(value, str | int | float):
        raise Unusable(f"{what} must be text")
    if "\0" in str(value):
        raise Unusable(f"{what} contains a NUL character")
    if _SURROGATE.search(str(value)):
        raise Unusable(f"{what} contains an unpaired surrogate")
    return str(value)
