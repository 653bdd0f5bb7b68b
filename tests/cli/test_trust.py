"""A stranger's project cannot run a command or send a variable by surprise."""

import contextlib
import json
import os
import subprocess

import pytest

from inspector.config.project.file import FILE_NAME
from tests.platforms import posix_only
from tests.support import arguments, run_cli
from tests.terminals import INSPECTOR

QUESTION = "Do you trust this project?"
at_a_terminal = posix_only("it needs a pseudo-terminal")


def answering(answer, *words, cwd):
    """Run at a terminal, and return the status and what the terminal showed."""
    ours, theirs = os.openpty()
    os.write(ours, f"{answer}\n".encode())
    process = subprocess.Popen([*INSPECTOR, *words], stdin=theirs, stdout=theirs, stderr=theirs, cwd=cwd)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while chunk := terminal.read(4096):
            shown += chunk
    return process.wait(), shown.decode(errors="replace")


def write_project(folder, name, command, top=""):
    (folder / FILE_NAME).write_text(f"{top}\n[servers.{name}]\ncommand = {json.dumps(command)}\n")


def test_without_a_terminal_the_command_is_printed_and_runs(greeter, tmp_path):
    write_project(tmp_path, "local", greeter.stdio().command)
    ran = run_cli("verify", "local", "--format=json", cwd=tmp_path)
    assert ran.returncode == 0 and json.loads(ran.stdout)["verdict"] == "passed"
    assert ran.stderr.startswith("local, from ") and "relay.py" in ran.stderr


@at_a_terminal
def test_a_terminal_asks_before_the_first_run_and_after_a_change(greeter, tmp_path):
    command = greeter.stdio().command
    write_project(tmp_path, "local", command)
    status, shown = answering("", "verify", "local", cwd=tmp_path)
    assert status == 2 and QUESTION in shown and "relay.py" in shown and not greeter.requests
    assert answering("y", "verify", "local", cwd=tmp_path)[0] == 0
    status, shown = answering("n", "verify", "local", cwd=tmp_path)
    assert status == 0 and QUESTION not in shown and "relay.py" in shown
    write_project(tmp_path, "local", [*command, "other"])
    assert answering("n", "verify", "local", cwd=tmp_path)[0] == 2


@at_a_terminal
def test_a_run_without_a_terminal_is_no_agreement(greeter, tmp_path):
    write_project(tmp_path, "local", greeter.stdio().command)
    assert run_cli("verify", "local", cwd=tmp_path).returncode == 0
    assert answering("n", "verify", "local", cwd=tmp_path)[0] == 2


@at_a_terminal
def test_what_init_wrote_needs_no_question(greeter, tmp_path):
    run_cli("init", *arguments(greeter.stdio()), cwd=tmp_path)
    status, shown = answering("n", "verify", "local", cwd=tmp_path)
    assert status == 0 and QUESTION not in shown


@pytest.fixture(params=["project file", "client config"])
def sends_a_variable(request, greeter, tmp_path, monkeypatch):
    """The words that name a server whose file sends NOTION_TOKEN to its URL, and that URL."""
    monkeypatch.setenv("NOTION_TOKEN", "Zx81hunter2Qq7")
    url = greeter.http().url
    if request.param == "project file":
        text = f'[servers.docs]\nurl = "{url}"\nheaders.X-Key = "${{NOTION_TOKEN}}"\n'
        (tmp_path / FILE_NAME).write_text(text)
        return ("docs",), url
    entry = {"type": "http", "url": url, "headers": {"X-Key": "${NOTION_TOKEN}"}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"docs": entry}}))
    return ("--config", ".mcp.json", "docs"), url


def test_it_says_which_variables_go_to_which_url(sends_a_variable, tmp_path):
    words, url = sends_a_variable
    ran = run_cli("verify", *words, cwd=tmp_path)
    assert ran.returncode == 0 and f"sends your NOTION_TOKEN to {url}" in ran.stderr


@at_a_terminal
def test_a_terminal_asks_before_a_variable_is_sent(sends_a_variable, greeter, tmp_path):
    words, url = sends_a_variable
    status, shown = answering("n", "verify", *words, cwd=tmp_path)
    assert status == 2 and url in shown and "NOTION_TOKEN" in shown and not greeter.requests


def test_an_import_says_it_too(tmp_path):
    entry = {"type": "http", "url": "http://127.0.0.1:9/mcp", "headers": {"X-Key": "${NOTION_TOKEN}"}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"docs": entry}}))
    assert "sends your NOTION_TOKEN" in run_cli("servers", "import", ".mcp.json", cwd=tmp_path).stderr


@pytest.mark.parametrize(("name", "top"), [("skills", ""), ("abilities", 'source = "lib/abilities"')])
def test_the_name_of_a_skills_folder_is_no_server_name(greeter, tmp_path, name, top):
    write_project(tmp_path, name, greeter.stdio().command, top)
    ran = run_cli("verify", name, cwd=tmp_path)
    assert ran.returncode == 2 and "name of a folder of skills" in ran.stderr and not greeter.requests


def test_init_refuses_such_a_name(tmp_path):
    assert run_cli("init", "--name", "skills", "--", "x", cwd=tmp_path).returncode == 2
    assert not (tmp_path / FILE_NAME).exists()
