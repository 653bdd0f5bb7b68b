"""`verify` starts a stdio server before it imports the checks."""

import json
import subprocess
import sys

import pytest

from tests.platforms import posix_only
from tests.support import is_alive

# Runs the command line, but lets no check load until the server has written its process id.
HELD_BACK = """
import os, sys, time
from pathlib import Path

def hold_back(event, arguments):
    if event == "import" and arguments[0] == "inspector.checks":
        deadline = time.monotonic() + 30
        while not (Path("pid").exists() and Path("pid").read_text()):
            assert time.monotonic() < deadline, "the server was not started first"
            time.sleep(0.01)
        {then}

sys.addaudithook(hold_back)
from inspector.cli.main import main
main()
"""
NOTE_PID = "import os; open('pid', 'ab', 0).write(b'%d ' % os.getpid())"


@pytest.fixture
def verify(greeter, tmp_path):
    def run(*words, then="pass", server=NOTE_PID):
        command = greeter.stdio_after(server).command
        program = [sys.executable, "-c", HELD_BACK.format(then=then)]
        return subprocess.run(
            [*program, "verify", *words, "--", *command], cwd=tmp_path, capture_output=True, check=False
        )

    return run


def test_the_run_uses_that_one_start_and_traces_all_of_it(verify, tmp_path):
    (tmp_path / "skills-inspector.toml").write_text("strict = false", "utf-8")
    assert verify("--no-second-look", "--trace", "trace.jsonl").returncode == 0
    (pid,) = (tmp_path / "pid").read_text("utf-8").split()
    assert not is_alive(pid)
    exchanges = [json.loads(line) for line in (tmp_path / "trace.jsonl").read_bytes().splitlines()]
    assert exchanges[0]["method"] == "server/discover"
    assert all(each["run"] == exchanges[0]["run"] for each in exchanges)
    assert exchanges[0]["run"]["title"] == "Verify"


def test_a_slow_start_counts_in_full_although_the_imports_hide_it(verify):
    slow = f"{NOTE_PID}; time.sleep(3.1)"
    process = verify("--no-second-look", "--format", "json", then="time.sleep(2)", server=slow)
    assert b"it waits only 3 s" in process.stdout


def test_slow_imports_do_not_count_as_a_slow_server(verify):
    process = verify("--no-second-look", "--format", "json", then="time.sleep(10.5)")
    assert process.returncode == 0 and b"it waits only 10 s" not in process.stdout


@posix_only("a process cannot send Ctrl+C to itself alone")
@pytest.mark.parametrize("server", [NOTE_PID, f"{NOTE_PID}; time.sleep(100)"], ids=["answers", "hangs"])
def test_ctrl_c_during_the_imports_stops_the_run_and_the_server(verify, tmp_path, server):
    process = verify(then="os.kill(os.getpid(), 2); time.sleep(0.3)", server=server)
    assert process.returncode == 3 and b"The run was stopped" in process.stdout
    (pid,) = (tmp_path / "pid").read_text("utf-8").split()
    assert not is_alive(pid)
