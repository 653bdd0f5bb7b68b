"""After the server exits, the relay waits for a slow recorder, but not for a stuck one."""

import subprocess
import sys

from tests.relay.host import lines_of, script


def relay_whose_recorder_first(statement, file):
    program = (
        "import threading, time\n"
        "from inspector.relay import process, tap\n"
        "record = tap.Tap._record\n"
        "def late(self):\n"
        "    until = time.monotonic() + 3\n"
        f"    {statement}\n"
        "    record(self)\n"
        "tap.Tap._record = late\n"
        f"process.relay({script('raise SystemExit(5)')!r}, {str(file)!r})\n"
    )
    return subprocess.run([sys.executable, "-c", program], input=b"", check=False).returncode


def test_a_slow_recorder_keeps_the_connection(tmp_path):
    assert relay_whose_recorder_first("while time.monotonic() < until: pass", tmp_path / "a") == 5
    assert lines_of(tmp_path / "a")[-1]["event"] == "end"


def test_a_stuck_recorder_does_not_hold_up_the_exit(tmp_path):
    assert relay_whose_recorder_first("threading.Event().wait()", tmp_path / "a") == 5
