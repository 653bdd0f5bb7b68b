"""The watch finds a server's code behind the programs that only start another."""

from pathlib import Path

import pytest

from inspector.inspection.own_code import own_code
from inspector.model.target import ServerTarget
from tests.support import write_tree


def places(folder, *command):
    return own_code(ServerTarget("a", command=command, cwd=folder))


@pytest.mark.parametrize(
    "command",
    [
        ("cmd", "/c", "npm", "--prefix", "app", "start"),
        ("cmd.exe", "/d", "/s", "/c", "cd app && npm start"),
        ("cmd", "/c", "node app\\server.js"),
        ("env", "A=1", "npm", "--prefix", "app", "start"),
    ],
)
def test_the_project_of_the_wrapped_command_is_watched(tmp_path, command):
    write_tree(tmp_path, {"app/package.json": b"{}", "app/server.js": b""})
    assert (tmp_path / "app").resolve() in places(tmp_path, *command)


def test_a_fetched_package_is_not_the_project(tmp_path):
    write_tree(tmp_path, {"package.json": b"{}"})
    assert places(tmp_path, "cmd", "/c", "npx", "-y", "their-server") == []


def test_a_desktop_in_onedrive_is_no_project(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    write_tree(tmp_path, {"OneDrive/Desktop/server.py": b""})
    script = (tmp_path / "OneDrive/Desktop/server.py").resolve()
    assert places(tmp_path, "python", str(script)) == [script]
