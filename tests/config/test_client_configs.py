import json
from pathlib import Path

import pytest

from inspector.config.clients import find_config_files, parse_config, read_config
from inspector.config.servers.saved_servers import find_saved, save_server
from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import Transport
from tests.support import run_cli, write_tree


@pytest.fixture(params=["clean", "bom-crlf"])
def config(request, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "from-env")

    def read(name, text):
        content = (
            text.encode()
            if request.param == "clean"
            else b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
        )
        return {server.name: server for server in read_config(write_tree(tmp_path, {name: content}) / name)}

    return read


def test_claude_desktop(config):
    target = config(
        "claude_desktop_config.json",
        '{"mcpServers": {"a": {"command": "npx", "args": ["-y", "x", 3],\n"env": {"N": 1}}}}',
    )["a"].target({})
    assert (target.command, target.env) == (("npx", "-y", "x", "3"), {"N": "1"})


def test_claude_code_project_file(config):
    text = (
        '{"mcpServers": {"a": {"type": "sse", "url": "${BASE:-https://example.com}/sse",'
        ' "headers": {"K": "${TOKEN}"}}}}'
    )
    target = config(".mcp.json", text)["a"].target({})
    assert (target.url, target.transport, target.headers) == (
        "https://example.com/sse",
        Transport.SSE,
        {"K": "from-env"},
    )


def test_claude_code_user_file_prefers_this_project(config):
    projects = {
        "/elsewhere": {"mcpServers": {"a": {"command": "other"}}},
        str(Path.cwd()): {"mcpServers": {"a": {"command": "mine"}}},
    }
    servers = config(
        ".claude.json", json.dumps({"mcpServers": {"b": {"command": "user"}}, "projects": projects})
    )
    assert {name: server.target({}).command[0] for name, server in servers.items()} == {
        "a": "mine",
        "b": "user",
        f"a ({Path('/elsewhere')})": "other",
    }


def test_cursor(config, tmp_path):
    write_tree(tmp_path, {".env": b"\xef\xbb\xbf# note\r\nA='one two'\r\n"})
    text = (
        '{"mcpServers": {"a": {"command": "python", "args": ["${workspaceFolder}/s.py"],'
        ' "env": {"T": "${env:TOKEN}"}, "envFile": ".env"}}}'
    )
    target = config(".cursor/mcp.json", text)["a"].target({})
    assert (target.command[1], target.env, target.cwd) == (
        f"{tmp_path}/s.py",
        {"A": "one two", "T": "from-env"},
        tmp_path,
    )


def test_vs_code_with_comments_and_inputs(config):
    text = """{ // mine
      "inputs": [{"type": "promptString", "id": "key",
                  "description": "API key", "password": true},],
      /* servers */ "servers": {"a": {"type": "http", "url": "https://example.com",
                                      "headers": {"K": "${input:key}"},},},
    }"""
    server = config(".vscode/mcp.json", text)["a"]
    assert [(prompt.description, prompt.is_secret) for prompt in server.prompts] == [("API key", True)]
    assert server.target({"key": "typed"}).headers == {"K": "typed"}
    with pytest.raises(InputError, match="input key"):
        server.target({})


def test_codex(config):
    text = """model = "x"
[mcp_servers.local]
command = "uvx"  # comment
startup_timeout_sec = 90
[mcp_servers.local.env]
A = "b"
[mcp_servers.remote]
url = "https://example.com/mcp"
bearer_token_env_var = "TOKEN"
http_headers = {X = "y"}
env_http_headers = {Z = "TOKEN"}
"""
    local, remote = (server.target({}) for server in config(".codex/config.toml", text).values())
    assert (local.env, local.timeout) == ({"A": "b"}, 90)
    assert remote.headers == {"X": "y", "Z": "from-env", "Authorization": "Bearer from-env"}


def test_agent_plugin_expands_only_its_own_variables(config, tmp_path):
    write_tree(tmp_path, {"plugin.json": b"{}"})
    text = (
        '{"mcpServers": {"a": {"type": "stdio", "command": "./bin/s", "args":'
        ' ["${PLUGIN_ROOT}/x", "${TOKEN}"], "cwd": "${PLUGIN_DATA}"}}}'
    )
    target = config("mcp.json", text)["a"].target({})
    assert target.command[1:] == (f"{tmp_path}/x", "${TOKEN}")
    assert target.cwd.is_dir() and target.env == {
        "PLUGIN_ROOT": str(tmp_path),
        "PLUGIN_DATA": str(target.cwd),
    }


def test_one_bad_server_does_not_hide_the_rest(config):
    text = (
        '{"mcpServers": {"a": 3, "b": {"url": "x", "type": "ws"}, "c": {"command":'
        ' "x", "args": "y"}, "d": {"command": "${NOPE}"}}}'
    )
    servers = config("a.json", text)
    assert [bool(server.problem) for server in servers.values()] == [True, True, True, False]
    with pytest.raises(InputError, match="variable NOPE"):
        servers["d"].target({})


@pytest.mark.parametrize(
    "text",
    [
        '"a": {"command": "x"},',
        '{"a": {"command": "x"}}',
        '{"command": "x"}',
        '[mcp_servers.a]\ncommand = "x"',
        '{"mcp": {"servers": {"a": {"command": "x"}}}}',
    ],
)
def test_pasted_snippet(text):
    assert [server.target({}).command for server in parse_config(text)] == [("x",)]


def test_syntax_error_names_its_line():
    with pytest.raises(InputError, match="line 3"):
        parse_config('{\n"mcpServers": {\n"a" 1}}')


def test_config_files_are_found(tmp_path, monkeypatch):
    write_tree(tmp_path, {".cursor/mcp.json": b"{}", "work/.mcp.json": b"{}"})
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path / "work")
    assert [client for client, _ in find_config_files()] == ["Claude Code, this folder", "Cursor"]


def test_importing_starts_nothing_and_config_runs_only_the_named_server(greeter, tmp_path):
    program, *words = greeter.stdio().command
    servers = {
        "good": {"command": program, "args": words},
        "other": {"command": "touch", "args": [str(tmp_path / "ran")]},
    }
    (path := tmp_path / "mcp.json").write_text(before := json.dumps({"mcpServers": servers}))
    assert run_cli("servers", "import", path).returncode == 0 and not greeter.requests
    assert run_cli("verify", "--config", path, "good").returncode == 0
    assert not (tmp_path / "ran").exists() and path.read_text("utf-8") == before


def test_what_a_prompt_or_a_secret_variable_fills_in_is_a_secret(monkeypatch, data_home):
    monkeypatch.setenv("MY_TOKEN", "from-the-shell")
    (server,) = parse_config(
        '{"servers": {"a": {"command": "x", "args": ["${input:k}", "${MY_TOKEN}"]}},'
        ' "inputs": [{"id": "k", "password": true}]}'
    )
    assert masked_address(server.target({"k": "typed"})) == "x *** ***"
    save_server(server.answered({"k": "typed"}))
    assert "typed" not in (data_home / "servers.json").read_text("utf-8")


def test_imported_plugin_still_gets_no_variable(config, tmp_path):
    write_tree(tmp_path, {"plugin.json": b"{}"})
    server = config(
        "mcp.json", '{"mcpServers": {"a": {"url": "https://example.com", "headers": {"A": "${TOKEN}"}}}}'
    )["a"]
    save_server(server.answered({}))
    assert find_saved("a").target().headers == {"A": "${TOKEN}"}
