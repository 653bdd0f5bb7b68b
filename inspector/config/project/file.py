"""The project file, `skills-inspector.toml`: where it is, and what it says. Reading it runs nothing."""

import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from inspector.config.parse_file import parse_toml, read_text
from inspector.config.project.secrets import refuse_secrets
from inspector.config.project.tables import TomlTable
from inspector.model.errors import InputError
from inspector.model.results.baseline import Ignore
from inspector.model.target import DEMO, NEXT_DEMO, Era, OAuth, ServerTarget, Transport

FILE_NAME = "skills-inspector.toml"
FORMAT_VERSION = 1

_SETTINGS = ("source", "hosts", "baseline", "strict")
_OF_THE_FILE = ("format_version", *_SETTINGS, "servers", "ignore")
_OF_A_COMMAND = ("command", "env", "pass_env", "inherit_env")
_OF_A_URL = ("url", "headers", "transport", "ca_file", "proxy", "oauth")
_OF_ANY_SERVER = ("cwd", "build", "watch", "protocol", "client_name", "second_look", "timeout", "concurrency")
_OF_OAUTH = tuple(each.name for each in fields(OAuth))


@dataclass(frozen=True)
class Settings:
    """`None` leaves it open."""

    source: Path | None = None
    hosts: tuple[str, ...] | None = None
    baseline: Path | None = None
    strict: bool | None = None

    def over(self, other: "Settings") -> "Settings":
        own = {name: getattr(self, name) for name in _SETTINGS}
        return replace(other, **{name: value for name, value in own.items() if value is not None})


@dataclass(frozen=True)
class ProjectServer:
    template: ServerTarget  # with its variables, and not their values
    settings: Settings


@dataclass(frozen=True)
class Project:
    path: Path
    settings: Settings = Settings()
    servers: Mapping[str, ProjectServer] = field(default_factory=dict)
    ignores: tuple[Ignore, ...] = ()

    def check_server_name(self, name: str) -> None:
        """Raise `InputError` for a name that the user would type to mean a folder of skills."""
        settings = (self.settings, *(server.settings for server in self.servers.values()))
        if name in ("skills", *(each.source.name for each in settings if each.source)):
            raise InputError(
                f"{name} is the name of a folder of skills, so it never stands for a server of {self.path}."
                " If you meant the folder, it is not here. If you meant the server, give it another name."
            )


def find_project_file(start: Path) -> Path | None:
    """Upward, as far as the top of a repository. One that anybody could have put there does not count."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if os.path.isfile(folder / FILE_NAME) and not _is_shared(folder):  # noqa: PTH113 - it never raises
            return folder / FILE_NAME
        if os.path.exists(folder / ".git"):  # noqa: PTH110
            return None
    return None


def _is_shared(folder: Path) -> bool:
    """As /tmp is."""
    mode = folder.stat().st_mode
    return bool(mode & stat.S_ISVTX and mode & stat.S_IWOTH)


def read_project(path: Path) -> Project:
    """Raises `InputError`, which names the key."""
    return parse_project(read_text(path), path.resolve())


def parse_project(text: str, path: Path) -> Project:
    document = parse_toml(text, path)
    version = document.get("format_version", FORMAT_VERSION)
    if type(version) is int and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this Skills Inspector reads up to {FORMAT_VERSION}."
        )
    top = TomlTable(document, path, "", _OF_THE_FILE, elsewhere=_where_it_belongs)
    servers = {}
    keys = (*_OF_A_COMMAND, *_OF_A_URL, *_OF_ANY_SERVER, *_SETTINGS)
    for name, table in top.named_tables("servers", keys).items():
        servers[name] = ProjectServer(_server(name, table, path), _settings(table))
    ignores = map(_ignore, top.tables("ignore", ("rule", "skill", "path", "reason")))
    return Project(path, _settings(top), servers, tuple(ignores))


def _where_it_belongs(key: str) -> str | None:
    if key in (*_OF_A_COMMAND, *_OF_A_URL, *_OF_ANY_SERVER):
        return "It belongs under [servers.NAME]."
    return None


def _settings(table: TomlTable) -> Settings:
    for key in ("source", "baseline"):
        if "${" in (table.text(key) or ""):
            raise table.error(key, "takes no variable", f"For another place, give --{key}.")
    baseline = table.path("baseline")
    # --update-baseline writes there, and the project may be a stranger's.
    if baseline and not baseline.resolve().is_relative_to(table.folder):
        raise table.error("baseline", "must lie in the project's folder")
    return Settings(table.path("source"), table.texts("hosts"), baseline, table.switch("strict"))


def _server(name: str, table: TomlTable, path: Path) -> ServerTarget:
    if name in (DEMO, NEXT_DEMO):
        raise table.error("", "has the name of a server that is built in")
    # Such a name would run its command for someone who meant a path that is not there.
    if re.search(r"[/\\]|^[.~]|\.(json|md|skillsnap|skillsrec)$", name):
        raise table.error("", "has a name that reads as a path")
    if table.has("url") == table.has("command"):
        raise table.error("", "needs either `command` or `url`")
    for key in filter(table.has, (*_OF_A_URL, *_OF_A_COMMAND)):
        if key in _OF_A_URL and not table.has("url"):
            raise table.error(key, "applies only to a server with `url`")
        if key in _OF_A_COMMAND and not table.has("command"):
            raise table.error(key, "applies only to a server with `command`")

    plain = ServerTarget(name)
    target = ServerTarget(
        name,
        url=table.text("url"),
        command=table.words("command"),
        transport=table.choice("transport", Transport) or plain.transport,
        headers=table.pairs("headers"),
        env=table.pairs("env"),
        passed_env=table.texts("pass_env") or (),
        inherit_env=bool(table.switch("inherit_env")),
        cwd=table.path("cwd") or path.parent,
        era=table.choice("protocol", Era) or plain.era,
        client_name=table.text("client_name"),
        looks_again=table.switch("second_look") is not False,
        timeout=table.number("timeout", 86_400) or plain.timeout,
        concurrency=max(1, int(table.number("concurrency", 256) or plain.concurrency)),
        build=table.words("build"),
        watched=table.paths("watch"),
        ca_file=table.path("ca_file"),
        proxy=table.text("proxy"),
        oauth=_oauth(table.table("oauth", _OF_OAUTH)),
        is_from_project=True,
        project_file=path,
    )
    refuse_secrets(target, table)
    return target


def _oauth(table: TomlTable) -> OAuth:
    return OAuth(
        client_id=table.text("client_id"),
        client_secret=table.text("client_secret"),
        issuer=table.text("issuer"),
        scope=" ".join(table.texts("scope") or ()) or None,
        client_credentials=bool(table.switch("client_credentials")),
        redirect_uri=table.text("redirect_uri"),
        client_metadata_url=table.text("client_metadata_url"),
        resource=table.text("resource"),
    )


def _ignore(table: TomlTable) -> Ignore:
    reason = table.text("reason")
    if not reason:
        raise table.error("", "needs a `reason`, so that the next reader knows whether it still holds")
    path = table.text("path")
    ignore = Ignore(reason, table.text("rule"), table.text("skill"), path and path.replace("\\", "/"))
    if not (ignore.rule or ignore.skill or ignore.path):
        raise table.error("", "needs a `rule`, a `skill` or a `path`")
    return ignore
