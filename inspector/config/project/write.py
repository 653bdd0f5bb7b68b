"""Writes a project file, or adds a server to one, keeping its comments and order."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from inspector.config.project.file import FORMAT_VERSION, RunSettings
from inspector.config.servers.variables import without_passed_values
from inspector.model.errors import InputError
from inspector.model.settings.declare import Setting, ValueKind
from inspector.model.settings.target import SETTINGS, ServerTarget

_HEAD = "Shared by the window, the terminal and CI. Options override it. Write secrets as ${VARIABLE}."
_REASON = "Given with --ignore when this file was created."
_SCRIPT = re.compile(r"[\w.@-]+(\\[\w.@-]+)*\\[\w.@-]*\w\.([cm]?[jt]s|py|jar|dll)")


def new_project(folder: Path, settings: RunSettings, ignored_rules: Collection[str]) -> str:
    document = tomlkit.document()
    document.add(tomlkit.comment(_HEAD))
    document.update({"format_version": FORMAT_VERSION, **_settings(settings, folder)})
    if ignored_rules:
        document["ignore"] = [{"rule": rule, "reason": _REASON} for rule in sorted(ignored_rules)]
    return tomlkit.dumps(document)


def with_server(text: str, folder: Path, target: ServerTarget, settings: RunSettings) -> str:
    """Append a server to a project file's text. `target` has no secrets; `settings` apply only to it."""
    if isinstance(tomlkit.parse(text).get("servers"), InlineTable):
        raise InputError("No server can be added to `servers = { … }`. Begin each with [servers.NAME].")
    table = tomlkit.table()
    for key, value in {**_server(target, folder), **_settings(settings, folder)}.items():
        if isinstance(value, dict):
            pairs = tomlkit.inline_table()
            pairs.update(value)
            table[key] = pairs
        else:
            table[key] = value
    # Inserted anywhere else, the table could capture top-level keys that follow it.
    return f"{text.rstrip()}\n\n{tomlkit.dumps({'servers': {target.name: table}})}".lstrip()


def _settings(settings: RunSettings, folder: Path) -> dict[str, Any]:
    values = {
        "source": _relative(settings.source, folder),
        "hosts": settings.hosts and list(settings.hosts),
        "baseline": _relative(settings.baseline, folder),
        "strict": settings.strict,
    }
    return {key: value for key, value in values.items() if value is not None}


def _server(target: ServerTarget, folder: Path) -> dict[str, Any]:
    """Return a server's TOML table, without the settings that have their default value."""
    target = without_passed_values(target)
    defaults = ServerTarget("", cwd=folder)
    table: dict[str, Any] = {}
    for setting in SETTINGS:
        value = _toml_value(setting, target, folder)
        if setting.key and value not in (None, _toml_value(setting, defaults, folder)):
            owner = table.setdefault("oauth", {}) if setting.is_oauth else table
            owner[setting.key] = value
    return table


def _toml_value(setting: Setting, target: ServerTarget, folder: Path) -> Any:
    value = setting.value_in(target)
    match setting.kind:
        case ValueKind.CHOICE:
            return str(value)
        case ValueKind.FILE | ValueKind.FOLDER:
            return _relative(value, folder)
        case ValueKind.PATHS:
            return [_relative(path, folder) for path in value]
        case ValueKind.COMMAND:
            return _portable_command(value, target, folder)
        case ValueKind.ENVIRONMENT:
            return {name: _portable(text, target, folder) for name, text in value.items()}
    return value


def _portable_command(words: Sequence[str], target: ServerTarget, folder: Path) -> list[str]:
    if words and Path(words[0]).stem.lower() == "cmd":  # to cmd, a slash starts an option
        return list(words)
    return [_portable(word, target, folder) for word in words]


def _portable(word: str, target: ServerTarget, folder: Path) -> str:
    """Make a path inside the project relative to the working directory, so that it works on any machine."""
    if _is_relative_path(word, target.cwd or folder):
        return word.replace(os.sep, "/")
    if not Path(word).is_relative_to(folder) or not os.path.lexists(word):
        return word
    relative = Path(os.path.relpath(word, (target.cwd or folder).resolve())).as_posix()
    if relative == "." or relative.startswith(".."):
        return relative
    return f"./{relative}"


def _is_relative_path(word: str, cwd: Path) -> bool:
    """Return whether the word is an existing relative path, or a script that may not be built yet.

    Any other backslash may belong to a pattern or an account name.
    """
    if Path(word).anchor:
        return False
    return bool(_SCRIPT.fullmatch(word)) or os.path.lexists(cwd / word)


def _relative(path: Path | None, folder: Path) -> str | None:
    """Return the path relative to the project's folder, so that it works on other machines."""
    if path is None:
        return None
    if path.resolve().anchor != folder.anchor:
        return path.resolve().as_posix()
    return Path(os.path.relpath(path.resolve(), folder)).as_posix()
