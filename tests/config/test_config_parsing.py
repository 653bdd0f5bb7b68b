"""Configs that bring in other files, and text that a parser's library trips over."""

import json

import pytest

from inspector.config.clients import parse_config
from inspector.model.errors import InputError

TOKEN = "tok_8f3a9c2e71b64d05a1"


def with_env_file(folder, name):
    text = json.dumps({"servers": {"a": {"command": "run", "envFile": name}}})
    (server,) = parse_config(text, folder / ".vscode" / "mcp.json")
    return server


def test_an_env_file_is_taken_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    (tmp_path / ".env").write_text("A=${MY_TOKEN}\nB='pa${x}ss'\n")
    server = with_env_file(tmp_path, ".env")
    assert server.target({}).env == {"A": "${MY_TOKEN}", "B": "pa${x}ss"}
    assert TOKEN not in repr(server.template.env)


def test_a_variable_may_say_where_an_env_file_is(tmp_path, monkeypatch):
    monkeypatch.setenv("SETTINGS", str(tmp_path / "settings"))
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings" / ".env").write_text("A=1\n")
    assert with_env_file(tmp_path, "${env:SETTINGS}/.env").template.env == {"A": "1"}
    problem = with_env_file(tmp_path, "${env:MY_TOKEN}").problem
    assert problem == "its envFile cannot be read. Cannot read ${env:MY_TOKEN}: there is no such file"


def test_claude_code_spells_a_project_with_forward_slashes(tmp_path):
    project = {"mcpServers": {"a": {"command": "run"}}, "disabledMcpServers": ["a"]}
    (server,) = parse_config(json.dumps({"projects": {tmp_path.as_posix(): project}}))
    assert server.is_disabled


@pytest.mark.parametrize("value", ["!!bool x", "!!timestamp x", '!!int ""'])
def test_a_value_that_does_not_fit_its_tag_is_bad_input(value):
    with pytest.raises(InputError, match="is not valid YAML"):
        parse_config(f"extensions:\n  a: {value}")


def test_a_huge_number_is_bad_input():
    with pytest.raises(InputError, match="is not valid TOML"):
        parse_config("[mcp_servers.a]\ntimeout = " + "1" * 5000)
