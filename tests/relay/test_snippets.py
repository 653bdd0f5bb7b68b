"""The entry for each client is valid in its config, and runs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.config.clients import parse_config
from inspector.model.settings.target import ServerTarget
from inspector.relay.snippets import CLIENTS, recording_path, snippet, url_snippet
from tests.relay.host import lines_of


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.title)
def test_it_runs_from_any_folder_with_no_path(client, tmp_path, monkeypatch):
    (tmp_path / "é notes.py").write_text("import sys; print(sys.argv[1], end='')")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    command = ("python", "é notes.py", 'say "hello"')
    target = ServerTarget("my server", command=command, cwd=tmp_path, env={"MODE": "fast"})
    (entry,) = parse_config(snippet(client, target), tmp_path / f"config.{client.language}")
    configured = entry.target({})
    assert Path(configured.command[0]).is_absolute() and configured.env == {"MODE": "fast"}
    environment = os.environ | {"PATH": "/nowhere"}
    done = subprocess.run(configured.command, input=b"", capture_output=True, check=True, env=environment)
    assert done.stdout == b'say "hello"'
    assert lines_of(recording_path(target))[-1]["event"] == "end"


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.title)
def test_it_contains_no_secret(client):
    command = ("server", "--token", "hunter2", "postgres://me:hunter3@db/x", "--plain=hunter4hunter4")
    target = ServerTarget("server", command=command, env={"API_KEY": "hunter4hunter4"})
    text = snippet(client, target)
    assert "hunter" not in text and "API_KEY" in text


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.title)
def test_the_entry_for_an_http_server_has_only_the_relays_url(client, tmp_path):
    url = "http://127.0.0.1:20000/mcp"
    target = ServerTarget("docs", url="https://example.com/mcp?key=hunter2", headers={"X-Key": "hunter3"})
    text = url_snippet(client, target, url)
    (entry,) = parse_config(text, tmp_path / f"config.{client.language}")
    configured = entry.target({})
    assert (configured.url or configured.command[-1]) == url and "hunter" not in text
