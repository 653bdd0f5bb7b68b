"""Parses a config file or a pasted snippet. Each entry becomes a server, or a reason why it is unusable."""

import contextlib
import re
from dataclasses import replace
from pathlib import Path

from inspector.config import parse_file
from inspector.config.clients import locations, oauth
from inspector.config.clients.entry import BuiltIn, ConfigEntry, ConfigFile, Unusable
from inspector.config.clients.imported_server import ClientApp, ConfiguredServer
from inspector.config.clients.parsers import PARSERS
from inspector.config.clients.server_tables import entries_of
from inspector.config.servers import variables
from inspector.model.command_lines import expand_home
from inspector.model.errors import InputError
from inspector.model.settings.target import ServerTarget
from inspector.model.values import Json, member

_YAML_SUFFIXES = (".yaml", ".yml")
_TOML_TABLE = re.compile(r"^[ \t]*(\[[ \t]*)?mcp_servers[ \t]*[.\]=]", re.MULTILINE)
_FENCED = re.compile(r"```\w*(.*)```", re.DOTALL)
_YAML_TABLE = re.compile(r"^extensions:[ \t\r]*(#.*)?$", re.MULTILINE)


def is_config(path: Path) -> bool:
    """Return whether a file dropped on the window is a config, and not a snapshot or a saved listing."""
    suffix = path.suffix.lower()
    if not path.is_file() or suffix not in (".json", ".jsonc", ".toml", ".code-workspace", *_YAML_SUFFIXES):
        return False
    with contextlib.suppress(InputError):
        return bool(read_config(path))
    if suffix != ".json" or locations.client_by_name(path) not in (ClientApp.ANY, ClientApp.PLUGIN):
        return True
    return "mcp" in path.name or "config" in path.name


def read_config(path: Path) -> list[ConfiguredServer]:
    return parse_config(parse_file.read_text(path), path.absolute())


def parse_config(text: str, path: Path | None = None) -> list[ConfiguredServer]:
    """Return the servers in a config. `path` is `None` for a pasted snippet. Raises `InputError`."""
    origin = str(path or "The text")
    servers: dict[str, ConfiguredServer] = {}
    for entry in entries_of(_config_file(_parse(text, origin, path), path)):
        name = entry.name
        if name in servers:
            name = f"{name} ({entry.workspace})"
        if name in servers:
            name = f"{entry.name} ({len(servers) + 1})"
        servers[name] = _server(entry, name)
    if not servers:
        raise InputError(
            f"{origin} has no server under `mcpServers`, `servers`, `mcp_servers`, `mcp`,"
            " `context_servers` or `extensions`."
        )
    return list(servers.values())


def _parse(text: str, origin: str, path: Path | None) -> Json:
    fenced = _FENCED.fullmatch(text.strip())
    if fenced:  # as it is copied from a README
        text = fenced[1]
    if not text.strip():
        return {}
    if path:
        is_toml = path.suffix.lower() == ".toml"
        is_yaml = path.suffix.lower() in _YAML_SUFFIXES
    else:
        is_toml = bool(_TOML_TABLE.search(text))
        is_yaml = bool(_YAML_TABLE.search(text))
    if is_toml:
        return parse_file.parse_toml(text, origin)
    if is_yaml:
        return parse_file.parse_yaml(text, origin)
    if text.lstrip().startswith('"'):  # a snippet is often copied without its outer braces
        text = "{" + text + "\n}"
    return parse_file.parse_json(text, origin)


def _config_file(document: Json, path: Path | None) -> ConfigFile:
    if path is None:
        return ConfigFile(document, None, ClientApp.ANY, False, Path.cwd())
    owner = locations.client_of_user_file(path)
    if owner:  # a user-level file applies to whichever project is open
        return ConfigFile(document, path, owner, True, Path.cwd())
    return ConfigFile(document, path, locations.client_by_name(path), False, locations.project_of(path))


def _server(entry: ConfigEntry, name: str) -> ConfiguredServer:
    try:
        template = replace(_template(entry), name=name)
    except (Unusable, ValueError, OSError) as error:
        is_built_in = isinstance(error, BuiltIn)
        return ConfiguredServer(name, problem=str(error), client=entry.client, is_built_in=is_built_in)
    if entry.is_disabled:
        entry.notes.insert(0, "It is disabled in its client.")
    unused = entry.unused_settings()
    if unused:
        entry.notes.append(f"Not used here: {', '.join(unused)}.")
    return ConfiguredServer(
        name,
        template,
        prompts=tuple(entry.prompts[key] for key in variables.inputs_of(template)),
        folders=tuple(entry.folders) if template.command else (),
        client=entry.client,
        is_disabled=entry.is_disabled,
        notes=tuple(dict.fromkeys(entry.notes)),
    )


def _template(entry: ConfigEntry) -> ServerTarget:
    if isinstance(entry.raw, Unusable):  # a file of servers that could not be read
        raise entry.raw
    if not isinstance(entry.raw, dict):
        raise Unusable("it is not a map of settings")
    entry.is_disabled = entry.text("enabled") == "false"
    entry.is_disabled |= entry.text("disabled") == "true"
    target = PARSERS[entry.client](entry)
    cwd = target.cwd
    if cwd and not str(cwd).startswith("${"):
        cwd = entry.workspace / expand_home(str(cwd))
    target = replace(
        target,
        cwd=cwd,
        headers={name: value.strip() for name, value in target.headers.items()},
        oauth=oauth.without_unsafe_settings(entry, target),
        known_secrets=tuple(entry.secrets),
        is_from_project=not entry.file.is_users_own,
    )
    return replace(target, text_variables=_text_variables(entry, target))


def _text_variables(entry: ConfigEntry, target: ServerTarget) -> tuple[str, ...]:
    """Return the `${…}` variables that the entry's client does not expand, and add a note about them."""
    keys = [key for key in variables.keys_in(target) if key not in entry.live_variables]
    # A variable that the entry's own `env` sets is meant for the command to expand.
    unexpected = [f"${{{key}}}" for key in keys if member(entry.raw, "env", key) is None]
    if unexpected:
        entry.notes.append(f"Sent as text, since its client does not expand it: {', '.join(unexpected)}.")
    return tuple(keys)
