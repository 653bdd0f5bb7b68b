"""Closed pipes and signals."""

import json
import os
import signal
import subprocess

import pytest

from tests.platforms import posix_only
from tests.servers.scripted import SILENCE, python
from tests.support import is_alive, wait_for
from tests.terminals import INSPECTOR, press_ctrl_c, start


def run_unread(words, folder, *, errors_too=False):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        errors = pipe if errors_too else subprocess.PIPE
        return subprocess.run([*INSPECTOR, *words], stdout=pipe, stderr=errors, cwd=folder, check=False)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("verify demo-next", 0),
        ("verify demo-next --watch", 0),
        ("verify -- no-such-command", 3),
        ("list demo --format json", 0),
        ("diff demo-next demo-next", 0),
        ("rules", 0),
        ("servers", 0),
        ("--help", 0),
    ],
)
def test_closed_pipe_keeps_the_exit_status(words, status, tmp_path):
    done = run_unread(words.split(), tmp_path)
    assert done.returncode == status
    assert b"Traceback" not in done.stderr and b"pipe" not in done.stderr.lower()


def test_files_are_written_though_both_pipes_are_closed(greeter, tmp_path):
    url = greeter.http().url
    outputs = ["-o", "-", "-o", "a.json", "--save", "a.skillsnap", "--trace", "a.jsonl"]
    assert run_unread(["verify", url, *outputs], tmp_path, errors_too=True).returncode == 0
    assert run_unread(["pull", url, "--into", "copies"], tmp_path, errors_too=True).returncode == 0
    assert run_unread(["verify", "no-such-name"], tmp_path, errors_too=True).returncode == 2
    assert sorted(os.listdir(tmp_path)) == ["a.json", "a.jsonl", "a.skillsnap", "copies"]  # noqa: PTH208
    assert (tmp_path / "copies/greet/notes.md").read_bytes() == greeter.files["greet/notes.md"]


@posix_only("a shell closes the descriptor")
def test_output_that_was_never_open(greeter):
    command = ["sh", "-c", 'exec "$@" >&-', "sh", *INSPECTOR, "verify", greeter.http().url]
    done = subprocess.run(command, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


@posix_only("it needs a pseudo-terminal and SIGHUP")
def test_report_is_written_after_the_terminal_has_closed(greeter, tmp_path):
    greeter.answer("resources/read", lambda _: SILENCE)
    ours, theirs = os.openpty()
    command = [*INSPECTOR, "verify", greeter.http().url, "-o", "-", "-o", tmp_path / "a.json"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        wait_for(lambda: greeter.asked("resources/read"))
        os.close(ours)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 3
    assert json.loads((tmp_path / "a.json").read_text("utf-8"))["verdict"] == "incomplete"


def by_signal(name):
    def send(process):
        process.send_signal(getattr(signal, name))

    return pytest.param(send, id=name, marks=posix_only(f"there is no {name} to catch"))


@pytest.mark.parametrize("end", [press_ctrl_c, by_signal("SIGTERM"), by_signal("SIGQUIT")])
def test_signal_stops_a_child_that_ignores_its_input(end, tmp_path):
    record = tmp_path / "pid"
    child = python("Path(sys.argv[1]).write_text(str(os.getpid())); time.sleep(100)", record)
    with start([*INSPECTOR, "verify", "--", *child], stdout=subprocess.PIPE) as process:
        pid = int(wait_for(lambda: record.exists() and record.read_bytes()))
        end(process)
        output, _ = process.communicate()
    assert process.returncode == 3 and b"INCOMPLETE" in output and not is_alive(pid)
