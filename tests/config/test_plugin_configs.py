"""The servers of Agent Plugins and of Claude Code plugins are found and started as their clients do it."""

import json
from pathlib import Path

import pytest

from inspector.config.clients import read_config
from tests.platforms import posix_only
from tests.support import run_cli, write_tree

MANIFEST = ".claude-plugin/plugin.json"


@pytest.fixture
def root(tmp_path):
    return tmp_path.resolve() / "plugin"


def servers(root, name, files):
    write_tree(root, {path: b"\xef\xbb\xbf" + json.dumps(value).encode() for path, value in files.items()})
    return {server.name: server for server in read_config(root / name)}


def agent_plugin(root, **entry):
    return servers(root, "mcp.json", {"plugin.json": {}, "mcp.json": {"mcpServers": {"a": entry}}})["a"]


@pytest.mark.parametrize("command", ["${PLUGIN_ROOT}/bin/server", "./${PLUGIN_DATA}"])
def test_a_variable_in_the_command_is_refused(root, command):
    assert "./bin/server" in agent_plugin(root, type="stdio", command=command).problem


def test_the_url_and_headers_are_not_expanded(root):
    url = "https://example.com/${PLUGIN_ROOT}"
    server = agent_plugin(root, type="streamable-http", url=url, headers={"A": "${PLUGIN_DATA}"})
    target = server.target({})
    assert (target.url, target.headers) == (url, {"A": "${PLUGIN_DATA}"})
    assert "Sent as text" in server.notes[0]


@pytest.mark.parametrize("cwd", ["./", "./data", "${PLUGIN_ROOT}/data", "${PLUGIN_DATA}"])
def test_a_relative_command_starts_from_the_root(root, cwd):
    server = agent_plugin(root, command="./bin/server", cwd=cwd, env={"A": "${PLUGIN_ROOT}"})
    target = server.target({})
    assert (Path(target.command[0]), target.env["A"], server.notes) == (root / "bin/server", str(root), ())


@posix_only("it runs a script by its #! line")
def test_a_bundled_server_with_a_cwd_is_verified(root, greeter):
    script = f"#!/bin/sh\ntest -f marker && exec {' '.join(map(repr, greeter.stdio().command))}\n"
    write_tree(root, {"bin/server": script.encode(), "data/marker": b""})
    (root / "bin/server").chmod(0o755)
    agent_plugin(root, type="stdio", command="./bin/server", cwd="./data")
    done = run_cli("verify", "--config", root / "mcp.json", "a")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "bin/server"},
        {"command": "./../server"},
        {"command": "node", "cwd": "data"},
        {"command": "node", "cwd": "${PLUGIN_DATA}/.."},
        {"command": "node", "env": {"PLUGIN_ROOT": "x"}},
    ],
)
def test_an_entry_that_clients_skip_gets_a_note(root, entry):
    assert agent_plugin(root, **entry).notes[0].startswith("A client skips this server")


@pytest.mark.parametrize("wrap", [lambda table: table, lambda table: {"mcpServers": table}])
def test_a_manifest_names_a_file_of_servers(root, wrap):
    table = {"a": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}}
    found = servers(
        root, MANIFEST, {MANIFEST: {"mcpServers": "./conf/mcp.json"}, "conf/mcp.json": wrap(table)}
    )
    assert list(found) == ["a"] and Path(found["a"].target({}).command[0]) == root / "run"


def test_a_later_server_replaces_an_earlier_one(root):
    files = {
        MANIFEST: {"mcpServers": ["./one.json", {"b": {"command": "inline"}}]},
        "one.json": {"a": {"command": "first"}, "b": {"command": "first"}},
    }
    found = servers(root, MANIFEST, files)
    assert [server.target({}).command for server in found.values()] == [("first",), ("inline",)]


@pytest.mark.parametrize(
    ("part", "problem"),
    [
        ("./gone.json", "no such file"),
        ("../outside.json", "inside the plugin"),
        ("./a\0.json", "inside the plugin"),
        ("./server.mcpb", "bundles"),
        ("./list.json", "not a map"),
        (7, "a map, a path"),
    ],
)
def test_a_bad_part_is_named_and_hides_no_other(root, part, problem):
    files = {
        MANIFEST: {"mcpServers": [part, {"b": {"command": "x"}}]},
        "../outside.json": {"a": {"command": "x"}},
        "list.json": [],
    }
    bad, good = servers(root, MANIFEST, files).values()
    assert problem in bad.problem and good.problem is None
