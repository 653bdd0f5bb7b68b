"""Builds each client's config entry for running a server through the relay. No secret is included."""

import json
import os
import re
import sys
import sysconfig
from pathlib import Path

from inspector.model.frozen import frozen
from inspector.model.secrets.detect import MASK, masked_address, masked_command, without_known
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.secrets.patterns import may_be_credential
from inspector.model.settings.target import ServerTarget
from inspector.model.values import Json
from inspector.sources.targets import name_of_command
from inspector.sources.wire.process.environment import server_environment
from inspector.store.recordings import default_path
from inspector.system import native

_PROGRAM = "skills-inspector"


@frozen
class SnippetFormat:
    """Where one client's config file is, and how a server's entry is written in it."""

    title: str
    place: str
    key: str = "mcpServers"
    has_type_key: bool = False
    language: str = "json"
    url_key: str | None = "url"  # `None` if the file can only start commands


CLIENTS = (
    SnippetFormat("VS Code", ".vscode/mcp.json in the workspace", key="servers", has_type_key=True),
    SnippetFormat(
        "Claude Desktop", "claude_desktop_config.json (Settings, Developer, Edit Config)", url_key=None
    ),
    SnippetFormat("Claude Code", ".mcp.json in the project", has_type_key=True),
    SnippetFormat("Cursor", "~/.cursor/mcp.json, or .cursor/mcp.json in the project", has_type_key=True),
    SnippetFormat("Codex", "~/.codex/config.toml", key="mcp_servers", language="toml"),
    SnippetFormat("Gemini CLI", "~/.gemini/settings.json", url_key="httpUrl"),
)


def own_command() -> list[str]:
    """Return the command that runs this program, as a full path, since a desktop host has a short PATH."""
    if getattr(sys, "frozen", False):
        folder = str(Path(sys.executable).parent)  # use the console executable: the GUI one has no stdio
    else:
        folder = sysconfig.get_path("scripts")
    for name in (f"{_PROGRAM}.exe", _PROGRAM):
        if Path(folder, name).is_file():
            return [str(Path(folder, name))]
    return [sys.executable, "-P", "-m", "inspector"]


def server_words(target: ServerTarget) -> list[str]:
    """Return the server's command, masked. Paths are made absolute, since a host may run it anywhere."""
    secrets = Secrets.of(target)
    program, *arguments = masked_command(
        [secrets.mask(without_known(word, target)) for word in target.command]
    )
    folder = (target.cwd or Path()).absolute()
    if Path(program).name == program:
        program = native.program_named(program, server_environment(target), folder) or program
    return [_absolute_path(word, folder) for word in (program, *arguments)]


def _absolute_path(word: str, folder: Path) -> str:
    """Make a path absolute. Leave a bare word such as `skills`, which may be a module or a subcommand."""
    looks_like_path = re.search(r"[./\\]", word) is not None
    if looks_like_path and os.path.exists(folder / word):  # noqa: PTH110 - it never raises
        return str(folder / word)
    return word


def server_variables(target: ServerTarget) -> dict[str, str]:
    """Return the server's environment variables, with credentials masked."""
    variables = {name.removesuffix("?"): MASK for name in target.passed_env}
    for name, value in target.env.items():
        variables[name] = without_known(value, target)
        if may_be_credential(name, value):
            variables[name] = MASK
    return variables


def recording_path(target: ServerTarget) -> Path:
    if target.url:
        return default_path(target.name, [masked_address(target)]).absolute()
    words = server_words(target)
    return default_path(name_of_command(words), words).absolute()


def snippet(client: SnippetFormat, target: ServerTarget) -> str:
    program, *arguments = own_command()
    arguments += ["relay", "--record", str(recording_path(target)), "--", *server_words(target)]
    entry: dict[str, Json] = {"command": program, "args": arguments}
    if client.has_type_key:
        entry = {"type": "stdio", **entry}
    variables = server_variables(target)
    if variables:
        entry["env"] = variables
    return _config(client, target, entry)


def url_snippet(client: SnippetFormat, target: ServerTarget, url: str) -> str:
    """Return the entry for an HTTP server whose relay listens at `url`. The relay adds its credentials."""
    if client.url_key is None:
        return _config(client, target, {"command": "npx", "args": ["-y", "mcp-remote", url]})
    if client.has_type_key:
        return _config(client, target, {"type": "http", client.url_key: url})
    return _config(client, target, {client.url_key: url})


def _config(client: SnippetFormat, target: ServerTarget, entry: dict[str, Json]) -> str:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", target.name).strip("-") or "server"
    if client.language == "toml":
        import tomlkit  # slow to import, and the window loads this module at its start

        if "args" in entry:
            entry["args"] = tomlkit.item(list(entry["args"])).multiline(True)
        return tomlkit.dumps({client.key: {name: entry}}).rstrip()
    return json.dumps({client.key: {name: entry}}, indent=2, ensure_ascii=False)
