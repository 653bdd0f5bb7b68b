"""A server is found as its system would find it, and ends with all that it started."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.model.command_lines import join_command, split_command
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import ServerTarget
from inspector.system import native
from tests.platforms import IS_WINDOWS, windows_only
from tests.servers.scripted import RELAY, skill_md
from tests.support import cause, finding, is_alive, run_cli, verify, wait_for, write_tree

MISBEHAVING = (sys.executable, str(Path(__file__).parents[1] / "servers" / "misbehaving.py"))


def program(path, *command):
    """What npm puts in `.bin`: a script for sh and, on Windows, a batch file beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\nexec {join_command(command, windows=False)}\n")
    path.chmod(0o700)
    if IS_WINDOWS:
        path.with_suffix(".cmd").write_text(f"@{join_command(command)}\n")


def pids_in(file):
    return wait_for(lambda: file.exists() and file.read_text().split(), 100)


def test_the_children_of_a_server_behind_a_wrapper_end_when_it_crashes(tmp_path):
    program(tmp_path / "serve", *MISBEHAVING, "crash", str(tmp_path / "pids"))
    result = verify(ServerTarget("a", command=(str(tmp_path / "serve"),)))
    assert result.verdict == "incomplete"
    wait_for(lambda: not any(map(is_alive, pids_in(tmp_path / "pids"))))


def test_a_server_and_its_children_end_when_we_are_killed(tmp_path):
    words = ("verify", "--timeout=100", "--", *MISBEHAVING, "hang", tmp_path / "pids")
    with subprocess.Popen([sys.executable, "-m", "inspector", *words]) as inspector:
        pids = pids_in(tmp_path / "pids")
        assert all(map(is_alive, pids))
        inspector.kill()
    wait_for(lambda: not any(map(is_alive, pids)))


def test_a_server_may_clean_up_after_its_stdin_is_closed(greeter, tmp_path, monkeypatch):
    monkeypatch.setattr(native, "EXIT_GRACE_SECONDS", 60)
    script = (
        f"import subprocess, time; subprocess.run({greeter.stdio().command!r})\n"
        "time.sleep(0.5); open('tidy', 'w')"
    )
    target = ServerTarget("a", command=(sys.executable, "-c", script), cwd=tmp_path, looks_again=False)
    assert verify(target).verdict == "passed" and (tmp_path / "tidy").exists()


@pytest.mark.parametrize("how", ["by its path", "on the PATH", "on a relative PATH"])
def test_a_program_of_npm_is_found(greeter, tmp_path, how):
    folder = Path("node_modules", ".bin")
    program(tmp_path / folder / "serve", *greeter.stdio().command)
    variable = "PATH"
    if IS_WINDOWS:
        variable = "Path"
    target = ServerTarget("a", command=("serve",), cwd=tmp_path, looks_again=False)
    targets = {
        "by its path": replace(target, command=(str(folder / "serve"),)),
        "on the PATH": replace(target, env={variable: str(tmp_path / folder)}),
        "on a relative PATH": replace(target, env={variable: str(folder)}),
    }
    assert verify(targets[how]).verdict == "passed"


def test_a_file_in_the_working_folder_does_not_replace_a_program(greeter, tmp_path, monkeypatch):
    program(tmp_path / "bin" / "serve", *greeter.stdio().command)
    program(tmp_path / "serve", sys.executable, "-c", "exit(7)")
    monkeypatch.chdir(tmp_path)
    target = ServerTarget("a", command=("serve",), env={"PATH": str(tmp_path / "bin")}, looks_again=False)
    assert verify(target).verdict == "passed"
    assert native.program_named("serve", {"PATH": os.pathsep.join([".", ""])}) is None


def test_a_script_that_cannot_run_gets_the_advice_of_this_system(tmp_path):
    (tmp_path / "server.py").write_text("print()")
    failed = finding(verify(ServerTarget("a", command=(str(tmp_path / "server.py"),))), "connection-failed")
    assert "could not be started" in failed.message and "%1" not in failed.message
    assert (".exe" in repr(failed)) is IS_WINDOWS and "interpreter" in repr(failed)


def test_a_wrapper_whose_program_is_missing(tmp_path):
    program(tmp_path / "serve", "no-such-runtime", "server.js")
    result = verify(ServerTarget("a", command=(str(tmp_path / "serve"),)))
    assert cause(result, "connection-failed") == ("program-missing", False)


@windows_only("its exit codes are wide")
def test_a_crash_is_shown_by_the_code_that_windows_documents():
    result = verify(ServerTarget("a", command=(sys.executable, "-c", "import os; os._exit(-0x3FFFFFFB)")))
    assert "code 0xC0000005" in finding(result, "connection-failed").message


def test_the_home_folder_in_options_and_in_a_command(greeter, tmp_path):
    write_tree(tmp_path, {"skills/greet/SKILL.md": skill_md("greet"), "server.py": RELAY.read_bytes()})
    (tmp_path / "skills/greet/notes.md").write_bytes(b"one\ntwo\n")
    script = tmp_path / "server.py"
    if IS_WINDOWS:  # elsewhere the shell has done it, or the user has quoted it
        script = "~\\server.py"
    command = (sys.executable, script, greeter.stdio().command[-1])
    environment = os.environ | {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    options = (f"--source=~{os.sep}skills", "--cwd", "~", "-o", "~/r.json")
    done = run_cli("verify", *options, "--", *command, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((tmp_path / "r.json").read_bytes())["verdict"] == "passed"


def test_errors_are_utf_8_whatever_the_code_page():
    done = run_cli("verify", "é日本", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 2 and "é日本" in done.stderr


def test_a_command_is_shown_so_that_it_can_be_typed_again():
    command = ("C:\\Program Files\\node.exe", "it's", 'say "hi"', "a\\b")
    assert tuple(split_command(masked_address(ServerTarget("a", command=command)))) == command


@windows_only("elsewhere the shell decides")
def test_a_program_with_another_home_keeps_its_tildes():
    assert split_command("wsl.exe --cd ~ node ~/s.js")[2:] == ["~", "node", "~/s.js"]
    assert split_command("node ~/s.js")[1] == f"{Path.home()}/s.js"
