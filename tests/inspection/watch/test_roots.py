"""The watch finds a server's code from its command, also behind a program that only starts another."""

import shlex
from pathlib import Path

import pytest

from inspector.inspection.watch.roots import own_code
from inspector.model.settings.target import ServerTarget
from tests.support import write_tree

FILES = (
    "app/package.json app/dist/server.js app/dist/package.json app/src/x.ts app/pkg/__main__.py app/run"
    " app/node_modules/other/package.json app/node_modules/other/cli.js app/.venv/bin/mine"
    " package.json loose.py plain/a.py"
)


@pytest.mark.parametrize(
    ("folder", "command", "expected"),
    [
        ("app", "node dist/server.js", "app"),
        ("", "node --import tsx app/src/x.ts", "app"),
        ("app", "node .", "app"),
        ("app", "node dist/server", "app"),
        ("app", "python3 -u -m pkg.main", "app"),
        ("app/src", "npm start", "app"),
        ("", "uv --directory app run mine", "app"),
        ("", "dotnet run --project=app", "app"),
        ("app", "uvicorn pkg.main:app --port 8000", "app"),
        ("plain", "python -m uvicorn a:app", "plain"),
        ("", "fastmcp run plain/a.py --transport http", "plain"),
        ("app", "npx -y tsx src/x.ts", "app"),
        ("app", "pnpm exec tsx src/x.ts", "app"),
        ("app", "uvx --from . mine", "app"),
        ("", "app/run", "app"),
        ("", "app/.venv/bin/mine", "app"),
        ("", "sh -c 'cd app && A=1 exec npm start'", "app"),
        ("", "python plain/a.py", "plain"),
        ("", "python loose.py", "loose.py"),
        ("", "npm start", ""),
        ("app", "npx -y @other/server .", ""),
        ("app", "pnpm dlx other", ""),
        ("app", "uv tool run other", ""),
        ("app", "deno run -A npm:other", ""),
        ("app", "python -m other", ""),
        ("app", "node node_modules/other/cli.js", ""),
        ("app", "docker run -i other", ""),
        ("app", "not-on-our-path serve", ""),
    ],
)
def test_the_code_of_a_command(folder, command, expected, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    write_tree(tmp_path, dict.fromkeys(FILES.split(), b""))
    places = own_code(ServerTarget("a", command=tuple(shlex.split(command)), cwd=tmp_path / folder))
    outermost = [place for place in places if set(place.parents).isdisjoint(places)]
    assert outermost == [tmp_path / name for name in expected.split()]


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
