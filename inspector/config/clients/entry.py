"""One server's settings as they stand in a config, and what is learnt while they are read."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from inspector.config.clients.imported_server import ClientApp, Prompt
from inspector.model.target import DEFAULT_TIMEOUT
from inspector.model.values import Json, member

_LONGEST_TIMEOUT = 86_400
_SURROGATE = re.compile("[\ud800-\udfff]")
# These describe a server or govern its tools, and have no bearing on a connection.
_BESIDE_THE_POINT = """
    alwaysAllow alwaysLoad approval_mode autoApprove available_tools bundled default_tools_approval_mode
    deferTools description dev disabledTools disabled_tools display_name enabled_tools excludeTools
    filterMapping gallery includeTools name oauthPublicClient required source supports_parallel_tool_calls
    timeout tool_timeout_sec tools trust version
"""
_IGNORED = frozenset(_BESIDE_THE_POINT.split())


class Unusable(Exception):
    """Why an entry gives no server. It names settings, but never their values."""


class BuiltIn(Unusable):
    """The entry is a part of its client, and has nothing to connect to."""


@dataclass(frozen=True)
class ConfigFile:
    document: Json
    path: Path | None  # `None` for a pasted snippet
    client: ClientApp
    is_users_own: bool
    workspace: Path


@dataclass
class ConfigEntry:
    """Its getters raise `Unusable` for a value of the wrong kind."""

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
    live_variables: set[str] = field(default_factory=set)  # those that its client fills in
    _asked: set[tuple[str, ...]] = field(default_factory=set)

    def value(self, *keys: str) -> Json:
        self._asked.add(keys)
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
        """Clients write scopes as a list, or as one text with spaces."""
        if isinstance(self.value(*keys), str):
            return self.text(*keys)
        return " ".join(self.words(*keys)) or None

    def timeout(self, key: str, *, per_second: int = 1) -> float:
        """In seconds. A config may only lengthen ours, which also covers reading the skills."""
        try:
            seconds = float(self.text(key) or 0) / per_second
        except ValueError:
            seconds = math.nan
        if math.isnan(seconds):
            raise Unusable(f"`{key}` must be a number")
        return min(max(DEFAULT_TIMEOUT, seconds), _LONGEST_TIMEOUT)

    def unused_settings(self) -> list[str]:
        """Those that nothing asked for, and that might have changed the connection."""
        groups = {keys[0] for keys in self._asked if len(keys) > 1}
        unused = []
        for key, value in self.raw.items():
            if (key,) in self._asked or key in _IGNORED or value in (None, "", [], {}):
                continue
            if key in groups and isinstance(value, dict):
                unused += [f"{key}.{inner}" for inner in value if (key, inner) not in self._asked]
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
        raise Unusable(f"{what} holds a NUL character")
    if _SURROGATE.search(str(value)):
        raise Unusable(f"{what} holds half of a surrogate pair, which is no character")
    return str(value)
