"""Reads the tables of the project file. Each error names the file and the key."""

import difflib
import os
import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from pathlib import Path
from typing import assert_never

from inspector.model.command_lines import expand_home, split_command
from inspector.model.errors import InputError, check_locale
from inspector.model.settings.declare import MAX_SECONDS, Setting, ValueKind
from inspector.model.text import shorten
from inspector.model.values import Json

# Other tools' names for our keys, used for suggestions.
_OTHER_NAMES = {
    "args": "command",
    "environment": "env",
    "era": "protocol",
    "exclude": "ignore",
    "file": "path",
    "mcpservers": "servers",
    "mcp_servers": "servers",
    "version": "format_version",
    "why": "reason",
}
_QUOTED_OR_ESCAPED = re.compile(r"""'[^']*'|"(\\.|[^"\\])*"|\\(?P<before_name>[\w.@])|\\.""", re.DOTALL)


def _keep_separator(found: re.Match[str]) -> str:
    """Escape a backslash before a name, so that POSIX splitting keeps `dist\\server.js` as a path."""
    if found["before_name"]:
        return "\\" + found[0]
    return found[0]


class TomlTable:
    """A table with typed getters, which raise `InputError` for a value of the wrong type."""

    def __init__(
        self, values: Json, file: Path, place: str, keys: Sequence[str], server_keys: Collection[str] = ()
    ) -> None:
        """Raise `InputError` for a key that is not in `keys`. For `server_keys`, say where they belong."""
        self.folder = file.parent
        self._file = file
        self._place = place
        if not isinstance(values, dict):
            raise self.error("", "must be a table")
        self._values: dict[str, Json] = values
        for key in values:
            if key not in keys:
                hint = "It belongs under [servers.NAME]." if key in server_keys else _suggestion(key, keys)
                raise self.error(key, "is not a known key", hint)

    def error(self, key: str, problem: str, hint: str = "") -> InputError:
        return InputError(f"In {self._file}, `{shorten(self._dotted(key), 120)}` {problem}. {hint}".strip())

    def has(self, key: str) -> bool:
        return key in self._values

    def text(self, key: str) -> str | None:
        value = self._values.get(key, "")
        if not isinstance(value, str):
            raise self.error(key, "must be a string in quotes")
        return value.strip() or None

    def switch(self, key: str) -> bool | None:
        value = self._values.get(key)
        if value is not None and not isinstance(value, bool):
            raise self.error(key, "must be true or false, without quotes")
        return value

    def texts(self, key: str) -> tuple[str, ...] | None:
        """Return a list of strings. A single string counts as a list with one item."""
        if not self.has(key):
            return None
        return tuple(each.strip() for each in self._list(key) if each.strip())

    def path(self, key: str) -> Path | None:
        value = self.text(key)
        return self._resolved(key, value) if value else None

    def setting(self, key: str, setting: Setting) -> object:
        """Return the value of a connection setting that the table has. Blank text is `None`."""
        value = self._values[key]
        match setting.kind:
            case ValueKind.SWITCH:
                return self.switch(key)
            case ValueKind.CHOICE:
                return self._choice(key, type(setting.default))
            case ValueKind.SECONDS:
                if type(value) not in (int, float) or not (
                    0 < value <= MAX_SECONDS or value == setting.default
                ):
                    lowest = "above 0 and up" if setting.default else "of seconds from 0"
                    raise self.error(key, f"must be a number {lowest} to {MAX_SECONDS:,}")
                return float(value)
            case ValueKind.COUNT:
                least, most = setting.limits
                if type(value) not in (int, float) or not least - 1 < value <= most:
                    raise self.error(key, f"must be a number from {least} to {most:,}")
                return max(least, int(value))
            case ValueKind.TEXT | ValueKind.SECRET | ValueKind.URL:
                return self.text(key)
            case ValueKind.WORDS:
                return " ".join(self.texts(key) or ()) or None
            case ValueKind.NAMES:
                return self.texts(key)
            case ValueKind.FILE | ValueKind.FOLDER:
                return self.path(key)
            case ValueKind.PATHS:
                return tuple(self._resolved(key, path) for path in self.texts(key) or ())
            case ValueKind.COMMAND:
                if isinstance(value, str):  # one line instead of a list
                    return tuple(split_command(_QUOTED_OR_ESCAPED.sub(_keep_separator, value), windows=False))
                return tuple(self._list(key))
            case ValueKind.HEADERS | ValueKind.ENVIRONMENT:
                return self._pairs(key)
        assert_never(setting.kind)

    def table(self, key: str, keys: Sequence[str]) -> "TomlTable":
        return TomlTable(self._values.get(key, {}), self._file, self._dotted(key), keys)

    def tables(self, key: str, keys: Sequence[str]) -> list["TomlTable"]:
        values = self._values.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
            raise self.error(key, f"must be a list of tables: begin each with [[{key}]]")
        return [
            TomlTable(value, self._file, f"{key}[{number}]", keys) for number, value in enumerate(values, 1)
        ]

    def named_tables(self, key: str, keys: Sequence[str]) -> dict[str, "TomlTable"]:
        values = self._values.get(key, {})
        if not isinstance(values, dict) or not all(isinstance(value, dict) for value in values.values()):
            raise self.error(key, f"must contain named tables: begin each with [{key}.NAME]")
        return {
            name.strip(): TomlTable(value, self._file, f"{key}.{name}", keys)
            for name, value in values.items()
        }

    def _choice(self, key: str, kind: type[StrEnum]) -> StrEnum | None:
        value = self.text(key)
        if value and value not in list(kind):
            raise self.error(key, f"must be one of {', '.join(kind)}")
        return kind(value) if value else None

    def _pairs(self, key: str) -> dict[str, str]:
        values = self._values[key]
        if not isinstance(values, dict):
            raise self.error(key, 'must be a table, such as { NAME = "value" }')
        for name, value in values.items():
            if not isinstance(value, str):
                raise self.error(f"{key}.{name}", "must be a string in quotes")
        return {name.strip(): value.strip() for name, value in values.items()}

    def _list(self, key: str) -> list[str]:
        value = self._values[key]
        if isinstance(value, str):
            return [value]
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise self.error(key, 'must be a list of strings, such as ["a", "b"]')
        return value

    def _resolved(self, key: str, path: str) -> Path:
        """Resolve a path, with either slash, from the file's folder. If it has a variable, do so later."""
        if "\0" in path:
            raise self.error(key, "contains a NUL character")
        check_locale(path, f"In {self._file}, `{self._dotted(key)}`")
        expanded = expand_home(path.replace("\\", "/"))
        if "${" in expanded:
            return Path(expanded)
        return Path(os.path.normpath(self.folder / expanded))

    def _dotted(self, key: str) -> str:
        return ".".join(filter(None, (self._place, key)))


def _suggestion(key: str, keys: Sequence[str]) -> str:
    plain = key.strip().lower().replace("-", "_")
    close = difflib.get_close_matches(_OTHER_NAMES.get(plain, plain), keys, 1)
    if close:
        return f"Did you mean `{close[0]}`?"
    return f"Valid keys: {', '.join(keys)}."
