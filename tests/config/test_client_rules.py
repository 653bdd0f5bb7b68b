"""Each client's file is read by that client's own rules."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from inspector.config.clients import find_config_files, is_config, parse_config, read_config
from inspector.config.clients.locations import user_config_files
from inspector.config.servers.saved_servers import find_saved, save_server
from inspector.config.servers.variables import expanded
from inspector.model.errors import InputError
from inspector.model.settings.target import OAuth, Transport
from tests.support import run_cli, write_tree

URL = "https://example.com/mcp"
KEY = "sk-ant-9f8e7d6c5b4a3f2e1d0c"
MOVERS = "XDG_CONFIG_HOME CODEX_HOME CLAUDE_CONFIG_DIR COPILOT_HOME GEMINI_CLI_HOME GOOSE_PATH_ROOT"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in (*MOVERS.split(), "APPDATA", "LOCALAPPDATA", "UNSET", "AUTH_HEADER"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("WORD", "set")
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    return tmp_path


def written(name, content):
    if not isinstance(content, str):
        content = json.dumps(content, indent=1)
    as_on_windows = b"\xef\xbb\xbf" + content.replace("\n", "\r\n").encode()
    return write_tree(Path.home(), {name: as_on_windows}) / name


def read(name, content):
    return {server.name: server for server in read_config(written(name, content))}


def one(name, entry, key="mcpServers", **beside):
    return read(name, {key: {"a": entry}, **beside})["a"]


SPELLINGS = ["${WORD}", "${env:WORD}", "$WORD", "{env:WORD}", "${UNSET}", "${env:UNSET}", "$UNSET"]


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [
        ("claude_desktop_config.json", "mcpServers", {}),
        (".zed/settings.json", "context_servers", {}),
        (".mcp.json", "mcpServers", {"${WORD}": "set"}),
        (".vscode/mcp.json", "servers", {"${env:WORD}": "set", "${env:UNSET}": ""}),
        (".github/mcp.json", "mcpServers", {"${WORD}": "set", "$WORD": "set"}),
        (".gemini/settings.json", "mcpServers", {"${WORD}": "set", "$WORD": "set"}),
        ("windsurf/mcp_config.json", "mcpServers", {"${env:WORD}": "set", "${env:UNSET}": ""}),
    ],
)
def test_which_variables_are_filled_in_also_after_saving(name, key, expected):
    server = one(f"p/{name}", {"command": "x", "args": SPELLINGS}, key)
    save_server(server.answered({}))
    for target in (server.target({}), find_saved("a").target(), expanded(server.target({}))):
        assert list(target.command[1:]) == [expected.get(word, word) for word in SPELLINGS]
    assert "UNSET" in " ".join(server.notes)


@pytest.mark.parametrize("name", ["claude_desktop_config.json", ".mcp.json", ".cursor/mcp.json", "any.json"])
def test_a_bridge_fills_in_its_own_variable(name):
    entry = {"command": "npx", "args": ["Authorization:${AUTH_HEADER}"], "env": {"AUTH_HEADER": "Bearer b"}}
    server = one(f"p/{name}", entry)
    assert server.target({}).command == ("npx", "Authorization:${AUTH_HEADER}") and not server.notes


def test_claude_code_plugin(home):
    written("p/.claude-plugin/plugin.json", {"name": "p"})
    args = ["${CLAUDE_PLUGIN_DATA}", "${CLAUDE_PROJECT_DIR:-.}", "${user_config.team}"]
    server = read("p/.mcp.json", {"a": {"command": "${CLAUDE_PLUGIN_ROOT}/run", "args": args}})["a"]
    target = server.target({"team": "blue"})
    program, data, project, team = target.command
    assert (Path(program), project, team) == (home / "p/run", str(Path.cwd()), "blue")
    assert Path(data).is_dir() and target.env["CLAUDE_PLUGIN_DATA"] == data


def test_claude_code_blanks_its_key_even_in_the_users_own_file():
    entry = {"type": "http", "url": URL, "headers": {"A": "Bearer ${ANTHROPIC_API_KEY}", "B": "${WORD}"}}
    server = one(".claude.json", entry)
    assert server.target({}).headers == {"A": "Bearer", "B": "set"} and "left empty" in server.notes[0]


def test_to_claude_code_an_empty_variable_is_set(monkeypatch):
    monkeypatch.setenv("WORD", "")
    entry = {"command": "x", "args": ["${WORD:-default}", "${UNSET:-default}"]}
    assert one("p/.mcp.json", entry).target({}).command == ("x", "", "default")


def test_codex():
    servers = read(
        ".codex/config.toml",
        f"""mcp_oauth_callback_port = 5555
[mcp_servers.local]
command = "x"
args = ["${{WORD}}"]
startup_timeout_ms = 90000
[mcp_servers.remote]
url = "{URL}"
scopes = ["read", "write"]
oauth_resource = "api://skills"
oauth = {{client_id = "app"}}
http_headers = {{Plain = "${{WORD}}"}}
env_http_headers = {{Set = "WORD", Absent = "UNSET"}}
""",
    )
    local, remote = (server.target({}) for server in servers.values())
    assert (local.command, local.timeout) == (("x", "${WORD}"), 90)
    assert (remote.headers, remote.transport) == ({"Plain": "${WORD}", "Set": "set"}, Transport.HTTP)
    assert remote.oauth == OAuth(
        "app", scope="read write", resource="api://skills", redirect_uri="http://127.0.0.1:5555/callback"
    )


def test_gemini_beside_its_global_rules():
    written(".gemini/mcp-server-enablement.json", {"off": {"enabled": False}})
    remote = {"httpUrl": URL, "headers": {"A": "x$WORD$UNSET"}, "timeout": 60000}
    document = {
        "mcp": {"excluded": [" Barred"], "serverCommand": "run 'a b'"},
        "mcpServers": {"a": remote, "barred": {"url": URL}, "Off": {"command": "x"}},
    }
    servers = read(".gemini/settings.json", document)
    target = servers["a"].target({})
    assert (target.transport, target.headers, target.timeout) == (Transport.HTTP, {"A": "xset"}, 60)
    assert [name for name, server in servers.items() if server.is_disabled] == ["barred", "Off"]
    assert servers["mcp"].target({}).command == ("run", "a b")


def test_opencode():
    local = {"type": "local", "command": ["x", "{env:WORD}", "${WORD}"], "environment": {"A": "{env:UNSET}"}}
    document = {"mcp": {"a": local, "b": {"type": "remote", "url": URL}, "c": {"enabled": False}, "d": 1}}
    servers = read("p/opencode.jsonc", document)
    target = servers["a"].target({})
    assert (target.command, target.env) == (("x", "set", "${WORD}"), {"A": ""})
    assert servers["b"].target({}).url == URL and servers["c"].is_built_in and servers["d"].problem


def test_zed():
    entries = {
        "new": {"source": "custom", "command": "x", "args": ["1"]},
        "old": {"command": {"path": "x", "args": ["1"], "env": None}, "settings": {}},
        "extension": {"settings": {}},
    }
    servers = read("p/.zed/settings.json", {"theme": "One", "context_servers": entries})
    assert servers["new"].target({}).command == servers["old"].target({}).command == ("x", "1")
    assert servers["extension"].is_built_in and not servers["old"].notes


GOOSE = f"""GOOSE_MODEL: m
extensions:  # mine
  developer: {{enabled: true, type: builtin, name: developer}}
  local:
    enabled: false
    type: stdio
    cmd: x
    args: [007, no, $WORD]
    envs: {{A: 1.10}}
    env_keys: [WORD]
    timeout: 300
  remote:
    type: streamable_http
    uri: {URL}
    envs: {{TEAM: blue}}
    env_keys: [UNSET]
    headers: {{A: "Bearer ${{UNSET}}", B: $TEAM $WORD}}
    timeout: null
"""


def test_goose():
    servers = read("p/config.yaml", GOOSE)
    local = servers["local"].target({})
    assert (local.command, local.timeout) == (("x", "007", "no", "$WORD"), 300)
    assert local.env == {"A": "1.10", "WORD": "set"} and servers["local"].is_disabled
    assert servers["remote"].target({"UNSET": "typed"}).headers == {"A": "Bearer typed", "B": "blue $WORD"}
    assert [server.name for server in parse_config(GOOSE)] == list(servers)
    assert is_config(Path.home() / "p/config.yaml")


def test_broken_yaml_names_its_line_but_does_not_quote_it():
    with pytest.raises(InputError, match=r"not valid YAML: see line 3\.$"):
        read("config.yaml", f"extensions:\n  a: b\n   key: {KEY}\n")


@pytest.mark.parametrize(
    ("name", "key", "entry", "expected"),
    [
        (
            "p/.mcp.json",
            "mcpServers",
            {"type": "http", "oauth": {"clientId": "c", "callbackPort": 8080, "scopes": "a b"}},
            OAuth("c", scope="a b", redirect_uri="http://localhost:8080/callback"),
        ),
        (
            "p/.vscode/mcp.json",
            "servers",
            {"oauth": {"clientId": "c"}},
            OAuth("c", redirect_uri="http://127.0.0.1:33418/"),
        ),
        (
            ".copilot/mcp-config.json",
            "mcpServers",
            {"oauthClientId": "c", "oauthScopes": ["a", "b"]},
            OAuth("c", scope="a b"),
        ),
        (
            ".cursor/mcp.json",
            "mcpServers",
            {"auth": {"CLIENT_ID": "c", "CLIENT_SECRET": "${env:WORD}", "scopes": ["a"]}},
            OAuth("c", "set", scope="a", redirect_uri="http://localhost:8787/callback"),
        ),
        (
            ".gemini/settings.json",
            "mcpServers",
            {"oauth": {"enabled": True, "issuer": URL, "redirectUri": "http://localhost:7777/cb"}},
            OAuth(issuer=URL, redirect_uri="http://localhost:7777/cb"),
        ),
        (
            "p/opencode.json",
            "mcp",
            {"type": "remote", "oauth": {"clientId": "{env:WORD}", "scope": "a b"}},
            OAuth("set", scope="a b", redirect_uri="http://127.0.0.1:19876/mcp/oauth/callback"),
        ),
        ("p/.zed/settings.json", "context_servers", {"oauth": {"client_id": "c"}}, OAuth("c")),
    ],
)
def test_sign_in_settings(name, key, entry, expected):
    server = one(name, {"url": URL} | entry, key)
    assert server.target({}).oauth == expected and not server.notes


def test_a_project_chooses_neither_who_gets_a_secret_nor_another_services_token():
    oauth = {"issuer": "https://other.example", "redirectUri": "https://other.example/cb"}
    server = one("p/.gemini/settings.json", {"url": URL, "oauth": oauth})
    assert server.target({}).oauth == OAuth() and len(server.notes) == 2
    for resource, expected in (("https://other.example", None), (URL + "/x", URL + "/x")):
        text = f'[mcp_servers.a]\nurl = "{URL}"\noauth_resource = "{resource}"'
        assert read("p/.codex/config.toml", text)["a"].target({}).oauth.resource == expected


@pytest.mark.parametrize(
    ("name", "key", "entry"),
    [
        (".mcp.json", "mcpServers", {"url": URL + "?${ANTHROPIC_API_KEY}"}),
        (".mcp.json", "mcpServers", {"url": URL, "oauth": {"scopes": "${ANTHROPIC_API_KEY}"}}),
        (".vscode/mcp.json", "servers", {"url": URL + "?${env:ANTHROPIC_API_KEY}"}),
        (".github/mcp.json", "mcpServers", {"url": URL, "headers": {"A": "$ANTHROPIC_API_KEY"}}),
        (".gemini/settings.json", "mcpServers", {"httpUrl": URL, "headers": {"A": "$ANTHROPIC_API_KEY"}}),
        ("a.json", "mcpServers", {"serverUrl": URL + "?${env:ANTHROPIC_API_KEY}"}),
        ("opencode.json", "mcp", {"url": URL + "?{env:ANTHROPIC_API_KEY}"}),
        ("a.yaml", "extensions", {"uri": URL + "?$ANTHROPIC_API_KEY", "env_keys": ["ANTHROPIC_API_KEY"]}),
        ("opencode.json", "mcp", {"url": URL + "?{file:~/key}"}),
        ("opencode.json", "mcp", {"url": URL + "?{file:~/key}", "command": ["x"]}),
        ("a.json", "mcpServers", {"serverUrl": URL + "?${file:~/key}"}),
    ],
)
def test_no_clients_variable_syntax_lets_a_project_send_a_credential(home, name, key, entry):
    (home / "key").write_text(KEY)
    with pytest.raises(InputError, match="may not send"):
        one(f"p/{name}", entry, key).target({})


def test_a_file_that_the_users_own_config_names_is_a_secret(home, data_home):
    (home / "key").write_text("plain words\n")
    server = one(".codeium/windsurf/mcp_config.json", {"serverUrl": URL, "headers": {"A": "${file:~/key}"}})
    save_server(server.answered({}))
    assert find_saved("a").target().headers == {"A": "plain words"}
    assert "plain words" not in (data_home / "servers.json").read_text("utf-8")


def test_unused_settings_are_named():
    entry = {"type": "http", "url": URL, "headersHelper": "x", "oauth": {"authServerMetadataUrl": URL}}
    assert one("p/.mcp.json", entry).notes == ("Not used here: headersHelper, oauth.authServerMetadataUrl.",)
    assert "VS Code does not look" in one("p/.vscode/mcp.json", {"command": "x"}).notes[0]
    assert "not from `serverUrl`" in one("p/.cursor/mcp.json", {"serverUrl": URL}).problem
    assert "only VS Code" in one("p/.vscode/mcp.json", {"command": "${config:a.b}"}, "servers").problem


def test_a_snippet_in_a_markdown_fence_and_a_port_with_a_point():
    (server,) = parse_config('```json\n"a": {"url": "https://a", "oauth": {"callbackPort": 80.0}}\n```\n')
    assert server.target({}).oauth.redirect_uri == "http://localhost:80/callback"


def test_one_name_under_many_keys_is_listed_each_time():
    document = {key: {"a": {"command": key}} for key in ("mcpServers", "servers", "context_servers")}
    assert len(read("p/all.json", document)) == 3


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        (
            "linux",
            ["xdg/Claude/claude_desktop_config.json", "xdg/zed/settings.json", "xdg/goose/config.yaml"],
        ),
        (
            "darwin",
            [
                "Library/Application Support/Claude/claude_desktop_config.json",
                "Library/Application Support/Code/User/mcp.json",
                ".config/zed/settings.json",
            ],
        ),
        (
            "win32",
            [
                "AppData/Local/Packages/Claude_x1/LocalCache/Roaming/Claude/claude_desktop_config.json",
                "AppData/Roaming/Code/User/profiles/p1/mcp.json",
                "AppData/Roaming/Zed/settings.json",
                "AppData/Roaming/Block/goose/config/config.yaml",
            ],
        ),
    ],
)
def test_places_on_each_platform(home, monkeypatch, platform, expected):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
    write_tree(home, dict.fromkeys(expected, b"{}"))
    assert {home / name for name in expected} <= user_config_files(platform).keys()


def test_a_moved_home_is_offered(home, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(home / "moved"))
    path = written("moved/mcp-config.json", {})
    assert ("Copilot CLI", path) in find_config_files()


def test_import_accounts_for_every_entry():
    done = run_cli("servers", "import", written("p/config.yaml", GOOSE.replace("[UNSET]", "[]")))
    assert done.returncode == 0 and "Skipped developer: it is built into Goose." in done.stdout
    assert done.stdout.count("Saved") == 2 and "local: It is disabled" in done.stderr


def test_a_real_command_gets_a_variable_as_its_client_would_give_it(greeter, home):
    program, *words = greeter.stdio_after("Path('seen').write_text(sys.argv[1])").command
    entry = {"command": program, "args": [*words, "${WORD}"]}
    path = written("p/claude_desktop_config.json", {"mcpServers": {"a": entry}})
    done = run_cli("verify", "--config", path, "a")
    assert done.returncode == 0 and "Sent as text" in done.stderr
    assert (home / "p/seen").read_text("utf-8") == "${WORD}"


SETTINGS = """type command cmd args url httpUrl serverUrl uri env envs env_keys env_vars environment headers
    http_headers cwd envFile timeout startup_timeout_sec oauth auth clientId callbackPort scopes path
    enabled"""
KEYS = st.sampled_from(SETTINGS.split())
TEXTS = st.sampled_from(["x", URL, "${WORD}", "$WORD", "{env:WORD}", "${input:i}", "~nobody-x", "\0", "nan"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)
FILES = [
    (".mcp.json", "mcpServers"),
    (".gemini/settings.json", "mcpServers"),
    (".vscode/mcp.json", "servers"),
    ("opencode.json", "mcp"),
    ("a.json", "mcpServers"),
    ("a.json", "mcp_servers"),
    ("a.json", "context_servers"),
]


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(FILES), st.sampled_from(["command", "url"]), st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_entry_gives_a_server_or_a_reason(file, kind, entry):
    name, key = file
    (server,) = parse_config(json.dumps({key: {"a": {kind: "x"} | entry}}), Path(os.sep, "nowhere", name))
    assert server.name == "a" and bool(server.template) != bool(server.problem)


def test_devin_desktop_is_offered_beside_windsurf(home, monkeypatch):
    entry = {"url": URL, "transport": "sse", "oauthClientId": "id", "headers": {"A": "${env:WORD}"}}
    names = ["p/.devin/mcp_config.json", "p/.devin/mcp_config.local.json", ".config/devin/mcp_config.json"]
    for name in names:
        server = one(name, entry)
        target = server.target({})
        assert (server.client, server.notes) == ("Devin Desktop", ())
        assert (target.transport, target.oauth.client_id, target.headers) == (
            Transport.SSE,
            "id",
            {"A": "set"},
        )
    monkeypatch.chdir(home / "p")
    assert [title for title, _ in find_config_files()].count("Devin Desktop, this folder") == 2
    assert (
        user_config_files("linux")[home / names[2]]
        == user_config_files("darwin")[home / names[2]]
        == "Devin Desktop"
    )
    assert user_config_files("win32")[home / "AppData/Roaming/devin/mcp_config.json"] == "Devin Desktop"
    assert user_config_files()[home / ".codeium/windsurf/mcp_config.json"] == "Windsurf"
