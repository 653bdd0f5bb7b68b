"""Each client's config, damaged: an entry gives a server or a reason, and no syntax error has a secret."""

import pytest

from inspector.config.clients import parse_config
from inspector.config.servers import to_json
from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.sources.targets import checked
from tests.fuzz.damage import as_toml, damaged, damaged_text, written
from tests.fuzz.properties import SECRET, share_of

URL = "http://127.0.0.1:1/mcp"
COMMAND = {"command": "node", "args": ["${WORD}/a.js", "$WORD"], "env": {"API_TOKEN": SECRET}, "cwd": "~/a"}
HEADERS = {"Authorization": f"Bearer {SECRET}", "X-Team": "${env:WORD}"}
OAUTH = {"clientId": "a", "clientSecret": SECRET, "callbackPort": 8080, "scopes": ["read"]}
REMOTE = {"type": "http", "url": URL, "headers": HEADERS, "oauth": OAUTH}
SERVERS = {"mcpServers": {"a": COMMAND, "b": REMOTE}}
CODEX = {
    "mcp_oauth_callback_port": 8080,
    "mcp_servers": {
        "a": COMMAND | {"env_vars": ["WORD", {"name": "UNSET"}], "startup_timeout_sec": 40},
        "b": {"url": URL, "bearer_token_env_var": "WORD", "env_http_headers": {"X-Team": "WORD"}},
    },
}
GOOSE = {
    "extensions": {
        "a": {"type": "stdio", "cmd": "node", "args": ["a.js"], "env_keys": ["UNSET"], "timeout": 300},
        "b": {"type": "streamable_http", "uri": URL, "headers": {"A": "${KEY}"}, "envs": {"KEY": SECRET}},
    }
}
CONFIGS = {
    "claude_desktop_config.json": SERVERS,
    ".claude.json": {"projects": {"app": SERVERS | {"disabledMcpServers": ["a"]}}},
    ".mcp.json": {
        "mcpServers": {"a": COMMAND | {"args": ["${CLAUDE_PLUGIN_ROOT}", "${user_config.key}"]}, "b": REMOTE}
    },
    ".claude-plugin/plugin.json": {"mcpServers": ["./a.env", SERVERS["mcpServers"]]},
    "mcp.json": {"mcpServers": {"a": COMMAND | {"command": "./a", "cwd": "${PLUGIN_ROOT}/a"}, "b": REMOTE}},
    ".vscode/mcp.json": {
        "inputs": [{"id": "key", "description": "Key", "password": True, "options": ["a"], "default": "a"}],
        "servers": {"a": COMMAND | {"args": ["${input:key}", "${workspaceFolder}"], "envFile": "a.env"}},
    },
    ".cursor/mcp.json": {"mcpServers": {"b": REMOTE | {"auth": {"CLIENT_ID": "a", "CLIENT_SECRET": SECRET}}}},
    ".github/mcp.json": {"mcpServers": {"a": COMMAND | {"type": "local", "timeout": 40_000}, "b": REMOTE}},
    ".gemini/settings.json": SERVERS | {"mcp": {"allowed": ["a"], "serverCommand": "node 'a b.js'"}},
    "windsurf/mcp_config.json": {"mcpServers": {"b": {"serverUrl": URL, "headers": HEADERS}, "a": COMMAND}},
    "opencode.json": {
        "mcp": {
            "a": {"type": "local", "command": ["node", "{env:WORD}"], "environment": {"A": "{file:a.env}"}},
            "b": REMOTE | {"type": "remote"},
        }
    },
    ".zed/settings.json": {
        "context_servers": {"a": {"command": {"path": "node", "args": ["a"]}}, "b": REMOTE}
    },
    ".codex/config.toml": CODEX,
    "goose.yaml": GOOSE,
}
VARIABLES = ["${WORD}", "${UNSET:-a}", "${env:UNSET}", "${input:key}", "$UNSET", "{env:WORD}", "${ WORD }"]
SNIPPETS = [
    f"```json\n{written(SERVERS)}\n```",
    f'"a": {written(COMMAND)}, // the server\n',
    f'[mcp_servers.a]\ncommand = "node"\nargs = ["a.js"]\nenv = {{ API_TOKEN = "{SECRET}" }}\n',
    f"extensions:\n  a: &a\n    cmd: node\n    args: [a.js]\n    envs:\n      KEY: {SECRET}\n  b: *a\n",
]
SYNTAX = [
    *("*a", "&a ", "<<: *a\n", "? ", "- ", "\n  ", "/*", "//", "\\u", "\\U", "\\x", "0x", "1e999", "'''"),
    *(f"!!{tag} " for tag in ("int", "bool", "float", "timestamp", "binary", "set", "omap", "pairs")),
]


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("WORD", "set")
    monkeypatch.delenv("UNSET", raising=False)
    (tmp_path / "a.env").write_bytes(b"MODE=dev\n")
    (tmp_path / "plugin.json").write_bytes(b"{}")  # so that `mcp.json` is an Agent Plugin's


def gives_a_server(text, path=None):
    try:
        servers = parse_config(text, path)
    except InputError as error:
        assert SECRET not in str(error)
        return False
    assert len({server.name for server in servers}) == len(servers)
    usable = [server for server in servers if is_usable(server)]
    return bool(usable)


def is_usable(server):
    assert bool(server.template) != bool(server.problem)
    try:
        target = checked(server.target({prompt.id: "answer" for prompt in server.prompts}))
    except InputError:
        return False
    if target.env.get("API_TOKEN") == SECRET:
        assert SECRET not in Secrets.of(target).mask(f"It has {SECRET}.")
    assert masked_address(target)
    saved = to_json.decode(to_json.encode(target) | {"saved_id": "a"})
    assert (saved.url, saved.command, saved.env) == (target.url, target.command, target.env)
    return True


@pytest.mark.parametrize("name", CONFIGS)
def test_a_file(tmp_path, name):
    write = as_toml if name.endswith(".toml") else written
    texts = damaged(CONFIGS[name], write, VARIABLES)
    assert share_of(lambda text: gives_a_server(text, tmp_path / name), texts, 40) > 0.15


def test_a_pasted_snippet():
    assert share_of(gives_a_server, damaged_text(SNIPPETS, SYNTAX, 2), 300) > 0.15


@pytest.mark.parametrize("value", ["!!bool a", "!!timestamp a", "!!int ''"])
def test_a_value_that_does_not_fit_its_tag(value):
    with pytest.raises(InputError, match="not valid YAML"):
        parse_config(f"extensions:\n  a: {value}\n")


def test_half_a_character_in_the_name_of_a_variable():
    (server,) = parse_config('{"command": "node", "args": ["${A\ud800}"]}')
    assert "each of `args` contains an unpaired surrogate" in server.problem
