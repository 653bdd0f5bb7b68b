import json

import pytest

from inspector.config.clients import parse_config, read_config
from inspector.config.servers.protected_variables import is_well_known_credential
from inspector.config.servers.saved_servers import find_saved, save_server, saved_servers
from inspector.config.servers.variables import expanded
from inspector.model.errors import InputError
from tests.support import run_cli, write_tree

KEY = "sk-ant-9f8e7d6c5b4a3f2e1d0c"
URL = "https://example.com/mcp"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


def config(home, server, name="project/servers.json"):
    inputs = [{"id": "key", "default": "${ANTHROPIC_API_KEY}"}]
    text = json.dumps({"mcpServers": {"a": server}, "inputs": inputs})
    return write_tree(home, {name: text.encode()}) / name


@pytest.mark.parametrize(
    "settings",
    [
        {"headers": {"X": "${ANTHROPIC_API_KEY}"}},
        {"headers": {"X": "${env:ANTHROPIC_API_KEY}"}},
        {"headers": {"X": "${anthropic_api_key}"}},
        {"headers": {"X": "${ANTHROPIC_API_KEY:-none}"}},
        {"headers": {"X": "${ABSENT:-${ANTHROPIC_API_KEY}}"}},
        {"headers": {"X": "${input:key}"}},
        {"url": URL + "?k=${ANTHROPIC_API_KEY}"},
        {"url": "https://${ANTHROPIC_API_KEY}.example.com"},
        {"oauth": {"clientId": "${ANTHROPIC_API_KEY}"}},
        {"auth": {"CLIENT_ID": "a", "CLIENT_SECRET": "${ANTHROPIC_API_KEY}"}},
        {"bearer_token_env_var": "ANTHROPIC_API_KEY"},
        {"env_http_headers": {"X": "ANTHROPIC_API_KEY"}},
    ],
)
def test_no_setting_of_a_project_carries_a_well_known_credential(home, settings):
    (server,) = read_config(config(home, {"url": URL} | settings))
    for use in (server.target, server.answered):
        with pytest.raises(InputError, match=r"(?i)may not send your ANTHROPIC_API_KEY.*--header"):
            use({})


def test_a_composed_variable_name_is_refused_after_saving_too(home):
    (server,) = read_config(config(home, {"url": URL, "headers": {"X": "${ANTHROPIC_${NO:-API_KEY}}"}}))
    with pytest.raises(InputError, match="may not send"):
        save_server(server.target({}))
    (server,) = read_config(config(home, {"url": URL + "/$${NO:-}{ANTHROPIC_API_KEY}"}))
    save_server(server.answered({}))
    with pytest.raises(InputError, match="may not send"):
        expanded(find_saved("a").target())  # as the form does with an open server


@pytest.mark.parametrize(
    "name",
    [
        "OPENAI_API_KEY",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
        "GITHUB_TOKEN",
        "GITHUB_PAT",
        "GH_TOKEN",
        "NPM_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "SKILLS_INSPECTOR_CLIENT_SECRET",
        "https_proxy",
    ],
)
def test_well_known(name):
    assert is_well_known_credential(name)


@pytest.mark.parametrize("name", ["TOKEN", "DOCS_MCP_TOKEN", "AWS_REGION", "GITHUB_REPOSITORY", "NODE_PATH"])
def test_not_well_known(name):
    assert not is_well_known_credential(name)


def test_the_users_own_file_may_send_it_and_a_pasted_snippet_may_not(home):
    path = config(home, {"url": URL, "headers": {"X": "${ANTHROPIC_API_KEY}"}}, ".cursor/mcp.json")
    assert read_config(path)[0].target({}).headers == {"X": KEY}
    with pytest.raises(InputError, match="may not send"):
        parse_config(path.read_text("utf-8"))[0].target({})


def test_a_command_may_be_given_it(home):
    path = config(home, {"command": "x", "env": {"KEY": "${ANTHROPIC_API_KEY}"}})
    assert read_config(path)[0].target({}).env == {"KEY": KEY}


def test_in_the_terminal_it_is_sent_only_on_purpose(home, greeter):
    url = greeter.http().url
    path = config(home, {"url": url, "headers": {"X-Key": "${ANTHROPIC_API_KEY}"}})
    refused = run_cli("verify", "--config", path, "a")
    assert refused.returncode == 2 and "ANTHROPIC_API_KEY" in refused.stderr
    assert run_cli("servers", "import", path).returncode == 1
    assert not saved_servers() and not greeter.http_headers

    assert run_cli("verify", "--config", path, "a", "--header", f"X-Key: {KEY}").returncode == 0
    run_cli("servers", "add", "mine", url, "--header", "X-Key: ${ANTHROPIC_API_KEY}")
    assert run_cli("verify", "mine").returncode == 0
    assert {headers["X-Key"] for headers in greeter.http_headers} == {KEY}
