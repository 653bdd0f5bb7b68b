"""Finds and parses the project file, `skills-inspector.toml`. Reading it runs nothing."""

import os
import re
import stat
from collections.abc import Mapping
from dataclasses import field, replace
from pathlib import Path

from inspector.config.parse_file import check_format_version, parse_toml, read_text
from inspector.config.project.secrets import refuse_secrets
from inspector.config.project.tables import TomlTable
from inspector.model.errors import InputError
from inspector.model.frozen import frozen
from inspector.model.results.baseline import Ignore
from inspector.model.settings.declare import AppliesTo
from inspector.model.settings.target import (
    COMMAND_SETTINGS,
    DEMO,
    NEXT_DEMO,
    SETTINGS,
    ServerTarget,
    with_settings,
)

FILE_NAME = "skills-inspector.toml"
FORMAT_VERSION = 1

_RUN_KEYS = ("source", "hosts", "baseline", "strict")
_TOP_KEYS = ("format_version", *_RUN_KEYS, "servers", "ignore")
_OAUTH_KEYS = [setting.key for setting in SETTINGS if setting.key and setting.is_oauth]
_CONNECTION_KEYS = {
    setting.key: setting.applies_to for setting in SETTINGS if setting.key and not setting.is_oauth
} | {"oauth": AppliesTo.URL}
_SERVER_KEYS = (*_CONNECTION_KEYS, "skills")


@frozen
class RunSettings:
    """What to check and what fails, for a project or one of its servers. `None` means not set."""

    source: Path | None = None
    hosts: tuple[str, ...] | None = None
    baseline: Path | None = None
    strict: bool | None = None

    def over(self, other: "RunSettings") -> "RunSettings":
        """Return these settings, with each unset value taken from `other`."""
        own = {name: getattr(self, name) for name in _RUN_KEYS}
        return replace(other, **{name: value for name, value in own.items() if value is not None})


@frozen
class ProjectServer:
    template: ServerTarget  # its variables are not expanded
    settings: RunSettings
    skills: tuple[str, ...] | None = None  # globs for the skills that it should have


@frozen
class Project:
    path: Path
    settings: RunSettings = RunSettings()
    servers: Mapping[str, ProjectServer] = field(default_factory=dict)
    ignores: tuple[Ignore, ...] = ()

    def check_server_name(self, name: str) -> None:
        """Raise `InputError` if a server's name is ambiguous: `skills`, or a source folder's name."""
        settings = (self.settings, *(server.settings for server in self.servers.values()))
        if name in ("skills", *(each.source.name for each in settings if each.source)):
            raise InputError(
                f"{name} is the name of a folder of skills, so it cannot name a server in {self.path}."
                " If you meant the folder, it was not found here. If you meant the server, rename it."
            )


def find_project_file(start: Path) -> Path | None:
    """Find the nearest project file up to the repository's top, skipping shared folders such as /tmp."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if os.path.isfile(folder / FILE_NAME) and not _is_shared(folder):  # noqa: PTH113 - `Path` can raise
            return folder / FILE_NAME
        if os.path.exists(folder / ".git"):  # noqa: PTH110
            return None
    return None


def _is_shared(folder: Path) -> bool:
    """Return whether anyone can create files in the folder, as in /tmp."""
    mode = folder.stat().st_mode
    return bool(mode & stat.S_ISVTX and mode & stat.S_IWOTH)


def read_project(path: Path) -> Project:
    """Read a project file. Raises `InputError`, which names the invalid key."""
    return parse_project(read_text(path), path.resolve())


def parse_project(text: str, path: Path) -> Project:
    document = parse_toml(text, path)
    check_format_version(document, FORMAT_VERSION, path)
    top = TomlTable(document, path, "", _TOP_KEYS, server_keys=_SERVER_KEYS)
    servers = {}
    for name, table in top.named_tables("servers", (*_SERVER_KEYS, *_RUN_KEYS)).items():
        servers[name] = ProjectServer(_server(name, table, path), _settings(table), table.texts("skills"))
    ignores = map(_ignore, top.tables("ignore", ("rule", "skill", "path", "reason")))
    return Project(path, _settings(top), servers, tuple(ignores))


def _settings(table: TomlTable) -> RunSettings:
    for key in ("source", "baseline"):
        if "${" in (table.text(key) or ""):
            raise table.error(key, "cannot contain a variable", f"Use --{key} for another path.")
    baseline = table.path("baseline")
    # --update-baseline writes there, and the project may be a stranger's.
    if baseline and not baseline.resolve().is_relative_to(table.folder):
        raise table.error("baseline", "must be inside the project's folder")
    return RunSettings(table.path("source"), table.texts("hosts"), baseline, table.switch("strict"))


def _server(name: str, table: TomlTable, path: Path) -> ServerTarget:
    if name in (DEMO, NEXT_DEMO):
        raise table.error("", "has the name of a built-in server")
    # With a name like a path, a user who means that path could run this server's command.
    if re.search(r"[/\\]|^[.~]|\.(json|md|skillsnap|skillsrec)$", name):
        raise table.error("", "has a name that looks like a path")
    if table.has("url") == table.has("command"):
        raise table.error("", "needs either `command` or `url`")
    runs_program = any(table.has(setting.name) for setting in COMMAND_SETTINGS)
    for key in filter(table.has, _CONNECTION_KEYS):
        if _CONNECTION_KEYS[key] is AppliesTo.URL and not table.has("url"):
            raise table.error(key, "applies only to a server with `url`")
        if _CONNECTION_KEYS[key] is AppliesTo.PROCESS and key != "cwd" and not runs_program:
            raise table.error(key, "applies only to a server with `command`, `start` or `build`")

    oauth = table.table("oauth", _OAUTH_KEYS)
    values = {}
    for setting in SETTINGS:
        owner = oauth if setting.is_oauth else table
        key = setting.key or ""
        if owner.has(key) and (value := owner.setting(key, setting)) is not None:
            values[setting] = value
    target = ServerTarget(name, cwd=path.parent, is_from_project=True, project_file=path)
    target = with_settings(target, values)
    refuse_secrets(target, table)
    return target


def _ignore(table: TomlTable) -> Ignore:
    reason = table.text("reason")
    if not reason:
        raise table.error("", "needs a `reason`, so that others can tell whether it still applies")
    path = table.text("path")
    ignore = Ignore(reason, table.text("rule"), table.text("skill"), path and path.replace("\\", "/"))
    if not (ignore.rule or ignore.skill or ignore.path):
        raise table.error("", "needs a `rule`, a `skill` or a `path`")
    return ignore
