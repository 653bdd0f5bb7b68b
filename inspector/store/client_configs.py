"""The servers that other MCP clients know. Their files are only read, and nothing in them is started."""

import contextlib
import hashlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import platformdirs
import pyjson5
from dotenv import dotenv_values

from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.target import DEFAULT_TIMEOUT, OAuth, ServerTarget, Transport
from inspector.model.values import Json, items, member, string
from inspector.store import variables
from inspector.store.files import data_path

_TRANSPORTS = {
    "stdio": Transport.STDIO,
    "sse": Transport.SSE,
    # VS Code and Cursor fall back to SSE under these names too.
    **dict.fromkeys(("", "http", "streamable-http", "streamablehttp", "streamable_http"), Transport.AUTO),
}
_TOML_TABLE = re.compile(r"^\s*(\[\s*)?mcp_servers\s*[.\]=]", re.MULTILINE)


@dataclass(frozen=True)
class Prompt:
    """One of VS Code's `inputs`."""

    id: str
    description: str
    is_secret: bool
    default: str | None


@dataclass(frozen=True)
class ConfiguredServer:
    """Either `template`, whose environment variables are not yet filled in, or `problem` is set."""

    name: str
    template: ServerTarget | None = None
    problem: str | None = None
    prompts: tuple[Prompt, ...] = ()
    folders: tuple[Path, ...] = field(default=())  # to be made before it starts

    def answered(self, answers: Mapping[str, str]) -> ServerTarget:
        if self.template is None:
            raise InputError(f"The server {self.name} cannot be used: {self.problem}.")
        for folder in self.folders:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        defaults = {prompt.id: prompt.default for prompt in self.prompts if prompt.default is not None}
        values = {**defaults, **answers}
        target = variables.with_values(
            self.template, {f"input:{name}": value for name, value in values.items()}
        )
        variables.refuse_withheld(target)
        secrets = (values.get(prompt.id) for prompt in self.prompts if prompt.is_secret)
        return replace(target, known_secrets=tuple(filter(None, secrets)))

    def target(self, answers: Mapping[str, str]) -> ServerTarget:
        return variables.expanded(self.answered(answers))


def usual_places() -> list[tuple[str, Path]]:
    """The config files that exist for this user and in the current folder, each with its client."""
    here = Path.cwd()
    places = [
        ("Claude Code, this folder", here / ".mcp.json"),
        ("VS Code, this folder", here / ".vscode" / "mcp.json"),
        ("Cursor, this folder", here / ".cursor" / "mcp.json"),
        ("Codex, this folder", here / ".codex" / "config.toml"),
        ("Agent Plugin, this folder", here / "mcp.json"),
        *_own_places(),
    ]
    return [
        (client, path) for path, client in {path: client for client, path in places if path.is_file()}.items()
    ]


def _own_places() -> list[tuple[str, Path]]:
    home = Path.home()
    settings = Path(platformdirs.user_config_dir(roaming=True))
    return [
        ("Claude Desktop", settings / "Claude" / "claude_desktop_config.json"),
        ("Claude Code", Path(os.environ.get("CLAUDE_CONFIG_DIR") or home) / ".claude.json"),
        ("VS Code", settings / "Code" / "User" / "mcp.json"),
        ("Cursor", home / ".cursor" / "mcp.json"),
        ("Codex", Path(os.environ.get("CODEX_HOME") or home / ".codex") / "config.toml"),
    ]


def _is_users_own(path: Path | None) -> bool:
    """Only a client's own file for this user is. Projects are cloned into the home folder too."""
    return path is not None and any(path.resolve() == place.resolve() for _, place in _own_places())


def is_config(path: Path) -> bool:
    """As against a snapshot or a saved listing, for a file that was dropped on the window."""
    if not path.is_file() or path.suffix not in (".json", ".jsonc", ".toml"):
        return False
    with contextlib.suppress(InputError):
        return bool(read_config(path))
    return path.suffix != ".json" or "mcp" in path.name or "config" in path.name


def read_config(path: Path) -> list[ConfiguredServer]:
    try:
        if path.stat().st_size > limits.MESSAGE_BYTES:
            raise InputError(f"{path} is too large to be a config file.")
        return parse_config(path.read_text("utf-8-sig"), path.absolute())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8, which its client needs too.") from error


def parse_config(text: str, path: Path | None = None) -> list[ConfiguredServer]:
    """`path` is `None` for a pasted snippet."""
    origin = str(path or "The text")
    document = _parse(text, origin, is_toml=_is_toml(text, path))
    document = member(document, "mcp") or document  # VS Code's settings.json
    declared = {row["id"]: row for row in items(document, "inputs") if string(row, "id")}
    servers: dict[str, ConfiguredServer] = {}
    for name, raw, workspace in _rows(document, path):
        if name in servers:
            name = f"{name} ({workspace})"
        try:
            servers[name] = _server(name, raw, workspace, path, declared)
        except (ValueError, RuntimeError) as error:  # the latter for the home of an unknown user
            servers[name] = ConfiguredServer(name, problem=str(error))
    if not servers:
        raise InputError(f"{origin} names no server under `mcpServers`, `servers` or `mcp_servers`.")
    return list(servers.values())


def _is_toml(text: str, path: Path | None) -> bool:
    if path:
        return path.suffix.lower() == ".toml"
    return bool(_TOML_TABLE.search(text))


def _parse(text: str, origin: str, *, is_toml: bool) -> Json:
    try:
        if is_toml:
            return tomllib.loads(text)
        # A snippet is often copied without its outer braces.
        if text.lstrip().startswith('"'):
            return pyjson5.decode("{" + text + "\n}", maxdepth=64)
        return pyjson5.decode(text, maxdepth=64)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{origin} is not valid TOML: {error}.") from error
    except pyjson5.Json5Exception as error:
        near = re.search(r"near (\d+)", str(error.args[0]))
        if near is None:
            raise InputError(f"{origin} is not valid JSON.") from None
        line = text.count("\n", 0, max(0, int(near[1]) - 1)) + 1
        raise InputError(f"{origin} is not valid JSON: see line {line}.") from None


def _rows(document: Json, path: Path | None) -> Iterator[tuple[str, Json, Path]]:
    workspace = path.parent if path else Path.cwd()
    if workspace.name in (".vscode", ".cursor", ".codex"):
        workspace = workspace.parent
    if path and (workspace == Path.home() or path.is_relative_to(platformdirs.user_config_dir(roaming=True))):
        workspace = Path.cwd()  # a user's own file serves whichever project is open

    # Claude Code keeps each project's own servers in the user's file; those of this folder come first.
    projects = member(document, "projects")
    tables = []
    if isinstance(projects, dict):
        tables = [(member(row, "mcpServers"), Path(key)) for key, row in projects.items()]
    tables += [(member(document, key), workspace) for key in ("mcpServers", "servers", "mcp_servers")]
    tables.sort(key=lambda table: table[1] not in (Path.cwd(), workspace))
    if not any(table for table, _ in tables):
        bare = {}
        if _is_server(document):
            bare = {"server": document}
        elif isinstance(document, dict):
            bare = document
        tables = [({name: raw for name, raw in bare.items() if _is_server(raw)}, workspace)]
    for table, folder in tables:
        if isinstance(table, dict):
            yield from ((name, raw, folder) for name, raw in table.items())


def _is_server(raw: Json) -> bool:
    return bool(string(raw, "command") or string(raw, "url"))


def _text(value: Json, what: str) -> str:
    if isinstance(value, dict | list):
        raise ValueError(f"{what} must be text")
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _pairs(raw: Json, key: str) -> dict[str, str]:
    pairs = raw.get(key) or {}
    if not isinstance(pairs, dict):
        raise ValueError(f"`{key}` must be a map")
    return {
        name.strip(): _text(value, f"`{key}.{name}`") for name, value in pairs.items() if value is not None
    }


def _server(name: str, raw: Json, workspace: Path, path: Path | None, declared: Json) -> ConfiguredServer:
    if not _is_server(raw):
        raise ValueError("it has neither `command` nor `url`")
    transport = _TRANSPORTS.get(str(raw.get("type") or "").strip().lower())
    if transport is None:
        raise ValueError(f"the transport {raw['type']} is not supported")
    is_plugin = path is not None and (path.parent / "plugin.json").is_file()
    known = {
        "workspaceFolder": str(workspace),
        "workspaceFolderBasename": workspace.name,
        "userHome": str(Path.home()),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
    }
    plugin = {}
    if is_plugin:
        data = data_path() / "plugins" / hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]
        known = plugin = {"PLUGIN_ROOT": str(workspace.resolve()), "PLUGIN_DATA": str(data)}

    if string(raw, "url") and transport is not Transport.STDIO:
        target = variables.with_values(_remote(name, raw, transport), known)
    else:
        target = _local(name, raw, workspace, known)
        target = replace(target, env={**target.env, **plugin})
    seconds = raw.get("startup_timeout_sec", 0)
    if type(seconds) not in (int, float):
        raise ValueError("`startup_timeout_sec` must be a number")
    target = replace(target, timeout=max(DEFAULT_TIMEOUT, seconds))

    prompts = tuple(
        Prompt(
            key, string(row, "description") or key, member(row, "password") is True, string(row, "default")
        )
        for key in variables.inputs_of(target)
        for row in [declared.get(key)]
    )
    folders: tuple[Path, ...] = ()
    if plugin and target.command:
        folders = (Path(plugin["PLUGIN_DATA"]),)
    target = replace(target, is_literal=is_plugin, is_from_project=not _is_users_own(path))
    return ConfiguredServer(name, target, None, prompts, folders)


def _remote(name: str, raw: Json, transport: Transport) -> ServerTarget:
    headers = _pairs(raw, "headers") | _pairs(raw, "http_headers")
    headers |= {header: f"${{{variable}}}" for header, variable in _pairs(raw, "env_http_headers").items()}
    variable = string(raw, "bearer_token_env_var")
    if variable:
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    oauth = OAuth(
        client_id=string(raw, "oauth", "clientId")
        or string(raw, "oauth", "client_id")
        or string(raw, "auth", "CLIENT_ID"),
        client_secret=string(raw, "auth", "CLIENT_SECRET"),
    )
    return ServerTarget(name, url=raw["url"].strip(), transport=transport, headers=headers, oauth=oauth)


def _passed_env(raw: Json, env: Mapping[str, str]) -> tuple[str, ...]:
    """Codex's `env_vars`. It skips a variable that is not set, and `env` outranks them."""
    if not isinstance(raw.get("env_vars") or [], list):
        raise ValueError("`env_vars` must be a list")
    names = [string(row, "name") or _text(row, "each of `env_vars`") for row in items(raw, "env_vars")]
    return tuple(f"{name}?" for name in map(str.strip, names) if name not in env)


def _local(name: str, raw: Json, workspace: Path, known: Mapping[str, str]) -> ServerTarget:
    if not string(raw, "command") or not isinstance(raw.get("args") or [], list):
        raise ValueError("`command` must be text, and `args` a list")
    command = (raw["command"].strip(), *(_text(word, "each of `args`") for word in items(raw, "args")))
    given = ServerTarget(name, command=command, env=_pairs(raw, "env"), cwd=Path(string(raw, "cwd") or "."))
    target = variables.with_values(given, known)
    env_file = string(raw, "envFile")
    if env_file:
        file = workspace / variables.VARIABLE.sub(lambda found: known.get(found[2], found[0]), env_file)
        try:
            with file.expanduser().open(encoding="utf-8-sig") as stream:
                values = {
                    key: value for key, value in dotenv_values(stream=stream).items() if value is not None
                }
        except OSError as error:
            raise ValueError(f"its envFile {file} cannot be read: {error.strerror}") from error
        target = replace(target, env={**values, **target.env})
    target = replace(target, passed_env=_passed_env(raw, target.env))
    cwd = target.cwd or Path()
    if not str(cwd).startswith("${"):
        cwd = workspace / cwd.expanduser()
    return replace(target, cwd=cwd)
