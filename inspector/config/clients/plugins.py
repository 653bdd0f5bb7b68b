"""Rules for plugins: the files that a manifest names, and paths relative to a plugin's root."""

import os
from dataclasses import replace
from pathlib import Path

from inspector.config import parse_file
from inspector.config.clients import variable_syntax
from inspector.config.clients.entry import ConfigEntry, Unusable
from inspector.config.servers.variables import only_these
from inspector.model.errors import InputError
from inspector.model.settings.target import ServerTarget
from inspector.model.values import Json, member

CLAUDE_MANIFEST = ".claude-plugin/plugin.json"

_CWD_STARTS = (".", "${PLUGIN_ROOT}", "${PLUGIN_DATA}")
_SKIPPED = "A client skips this server"


def claude_servers(declared: Json, root: Path) -> dict[str, Json]:
    """Merge a Claude Code manifest's `mcpServers`: a map, a path, or a list of either.

    A later server replaces an earlier server of the same name. A path that cannot be read maps to `Unusable`.
    """
    servers: dict[str, Json] = {}
    for part in declared if isinstance(declared, list) else [declared]:
        if isinstance(part, dict):
            servers |= part
        elif isinstance(part, str):
            try:
                servers |= _servers_in_file(part, root)
            except Unusable as error:
                servers[part] = error
        elif part is not None:
            servers["mcpServers"] = Unusable("it must be a map, a path, or a list of those")
    return servers


def _servers_in_file(name: str, root: Path) -> dict[str, Json]:
    if name.endswith((".mcpb", ".dxt")):
        raise Unusable("MCP bundles are not opened")
    if not name.isprintable() or not _is_inside(root / name, root):
        raise Unusable("it is not a path inside the plugin")
    try:
        document = parse_file.parse_json(parse_file.read_text(root / name), root / name)
    except InputError as error:
        raise Unusable(f"its file cannot be used. {str(error).removesuffix('.')}") from error
    servers = member(document, "mcpServers")
    if servers is None:  # the wrapper is optional
        servers = document
    if not isinstance(servers, dict):
        raise Unusable("its file is not a map of servers")
    return servers


def agent_plugin_command(entry: ConfigEntry, target: ServerTarget) -> ServerTarget:
    """Resolve a stdio server by Agent Plugins 1.0, which expands only `args`, `env` and `cwd`."""
    root = entry.workspace.resolve()
    known = {"PLUGIN_ROOT": str(root), "PLUGIN_DATA": variable_syntax.plugin_data(entry)}
    expand = only_these(known)
    program, *arguments = target.command
    if expand(program) != program:
        raise Unusable(
            "clients do not expand variables in a plugin's `command`."
            " Write a path from the plugin's root, such as ./bin/server"
        )
    if program.startswith("./"):
        program = str(root / program)
        if not _is_inside(Path(program), root):
            entry.notes.append(f"{_SKIPPED}: its `command` is outside the plugin.")
    elif "/" in program or "\\" in program:
        entry.notes.append(f"{_SKIPPED}: its `command` must be a bare name or start with ./")
    if not known.keys().isdisjoint(target.env):
        entry.notes.append(f"{_SKIPPED}: its `env` may not set PLUGIN_ROOT or PLUGIN_DATA.")

    written = entry.text("cwd") or "./"
    cwd = root / expand(written)
    start = written.partition("/")[0]
    if start not in _CWD_STARTS or written == ".":
        entry.notes.append(f"{_SKIPPED}: its `cwd` must start with ./, ${{PLUGIN_ROOT}} or ${{PLUGIN_DATA}}.")
    elif not _is_inside(cwd, root / expand(start)):
        entry.notes.append(f"{_SKIPPED}: its `cwd` is outside the plugin.")
    env = {name: expand(value) for name, value in target.env.items()}
    return replace(target, command=(program, *map(expand, arguments)), env=env | known, cwd=cwd)


def _is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
