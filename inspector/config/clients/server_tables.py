"""Finds the entries of a config under each client's key, and decides which client's rules apply."""

from collections.abc import Iterator
from pathlib import Path

from inspector.config.clients import plugins
from inspector.config.clients.entry import ConfigEntry, ConfigFile
from inspector.config.clients.imported_server import ClientApp
from inspector.model.values import Json, items, member, string

# The client that a top-level key implies.
_CLIENT_BY_TABLE_KEY = {"mcp_servers": ClientApp.CODEX, "context_servers": ClientApp.ZED}
# Where a client looks for servers, if not under `mcpServers`.
_KEY_OF = {
    ClientApp.VS_CODE: "servers",
    ClientApp.CODEX: "mcp_servers",
    ClientApp.ZED: "context_servers",
    ClientApp.GOOSE: "extensions",
    ClientApp.OPENCODE: "mcp",
}
# VS Code's settings, a workspace file, and a dev container.
_VS_CODE_SECTIONS = (("mcp",), ("settings", "mcp"), ("customizations", "vscode", "mcp"))
_CLIENT_BY_ENTRY_KEY = {
    "httpUrl": ClientApp.GEMINI,
    "serverUrl": ClientApp.WINDSURF,
    "cmd": ClientApp.GOOSE,
    "uri": ClientApp.GOOSE,
    "oauthClientId": ClientApp.COPILOT,
    "bearer_token_env_var": ClientApp.CODEX,
    "env_http_headers": ClientApp.CODEX,
    "http_headers": ClientApp.CODEX,
    "env_vars": ClientApp.CODEX,
}


def entries_of(file: ConfigFile) -> list[ConfigEntry]:
    """Return a file's entries, starting with the entries that apply in the current folder."""
    if file.path and file.path.match(plugins.CLAUDE_MANIFEST):
        root = file.path.parent.parent
        servers = plugins.claude_servers(member(file.document, "mcpServers"), root)
        return [ConfigEntry(name, raw, file, ClientApp.CLAUDE_CODE, root) for name, raw in servers.items()]
    entries = [*_project_entries(file), *_top_level_entries(file), *_section_entries(file)]
    if not entries:
        entries = list(_bare_entries(file))
    here = (Path.cwd(), file.workspace)
    return sorted(entries, key=lambda entry: entry.workspace not in here)


def _rows(table: Json) -> dict[str, Json]:
    if not isinstance(table, dict):
        return {}
    return {str(name): raw for name, raw in table.items()}


def _is_server(raw: Json) -> bool:
    if isinstance(member(raw, "command"), list):
        return True
    return any(string(raw, key) for key in ("command", "url", "httpUrl", "serverUrl", "cmd", "uri"))


def _client_by_shape(raw: Json) -> ClientApp:
    if isinstance(member(raw, "command"), list) or string(raw, "type") == "remote":
        return ClientApp.OPENCODE
    if string(raw, "type") == "local":
        return ClientApp.COPILOT
    for key, client in _CLIENT_BY_ENTRY_KEY.items():
        if member(raw, key):
            return client
    return ClientApp.ANY


def _entries(
    file: ConfigFile, parent: Json, key: str, client: ClientApp = ClientApp.ANY
) -> Iterator[ConfigEntry]:
    """Yield the entries under a key. `client` is the client that uses this key."""
    table = member(parent, key)
    if table and not isinstance(table, dict):
        yield ConfigEntry(key, table, file, file.client, file.workspace)
    is_misplaced = file.client is not ClientApp.ANY and key != _KEY_OF.get(file.client, "mcpServers")
    if file.client is not ClientApp.ANY and not is_misplaced:
        client = file.client
    inputs = {row["id"]: row for row in items(parent, "inputs") if string(row, "id")}
    for name, raw in _rows(table).items():
        entry = ConfigEntry(name, raw, file, client, file.workspace, inputs)
        if client is ClientApp.ANY:
            entry.client = _client_by_shape(raw)
        if is_misplaced and entry.client is not file.client:
            entry.notes.append(f"{file.client} does not look for servers under `{key}`.")
        yield entry


def _project_entries(file: ConfigFile) -> Iterator[ConfigEntry]:
    """Yield the servers that Claude Code stores for each project in the user's file."""
    for folder, project in _rows(member(file.document, "projects")).items():
        for entry in _entries(file, project, "mcpServers", ClientApp.CLAUDE_CODE):
            entry.workspace = Path(folder)
            yield entry


def _top_level_entries(file: ConfigFile) -> Iterator[ConfigEntry]:
    for key in ("mcpServers", "servers", *_CLIENT_BY_TABLE_KEY):
        yield from _entries(file, file.document, key, _CLIENT_BY_TABLE_KEY.get(key, ClientApp.ANY))
    # Other programs have `extensions` too.
    extensions = _rows(member(file.document, "extensions")).values()
    if any(string(raw, "type") or _is_server(raw) for raw in extensions):
        yield from _entries(file, file.document, "extensions", ClientApp.GOOSE)


def _section_entries(file: ConfigFile) -> Iterator[ConfigEntry]:
    """Yield the entries under `mcp`, which OpenCode, VS Code and Gemini CLI each use differently."""
    for keys in _VS_CODE_SECTIONS:
        section = member(file.document, *keys)
        if not _is_server(member(section, "servers")):
            yield from _entries(file, section, "servers")
    for entry in _entries(file, file.document, "mcp", ClientApp.OPENCODE):
        is_listed_above = entry.name == "servers" and not _is_server(entry.raw)
        if not is_listed_above and (file.client is ClientApp.OPENCODE or _is_server(entry.raw)):
            yield entry
    line = string(file.document, "mcp", "serverCommand")
    if line:
        yield ConfigEntry("mcp", {"serverCommand": line}, file, ClientApp.GEMINI, file.workspace)


def _bare_entries(file: ConfigFile) -> Iterator[ConfigEntry]:
    """Yield servers with no key around them, as in a snippet or a Claude Code plugin's file."""
    rows = _rows(file.document)
    if _is_server(file.document):
        rows = {"server": file.document}
    if not any(map(_is_server, rows.values())):
        return
    for name, raw in rows.items():
        client = file.client
        if client is ClientApp.ANY:
            client = _client_by_shape(raw)
        if isinstance(raw, dict) and raw:
            yield ConfigEntry(name, raw, file, client, file.workspace)
