"""However a connection ends, it is on disk, and only a server that stopped by itself is blamed."""

import os
import signal
import subprocess
import sys

import pytest

from inspector.model.settings.target import PathTarget
from tests.platforms import posix_only
from tests.relay.host import Host, lines_of, script
from tests.servers.scripted import SILENCE, RpcError
from tests.support import rules, verify


@pytest.fixture
def file(tmp_path):
    return tmp_path / "host.skillsrec"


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


def test_a_slow_recorder_keeps_the_connection(file):
    assert relay_whose_recorder_first("while time.monotonic() < until: pass", file) == 5
    assert lines_of(file)[-1]["event"] == "end"


def test_a_stuck_recorder_does_not_hold_up_the_exit(file):
    assert relay_whose_recorder_first("threading.Event().wait()", file) == 5


def events(file):
    return [line["event"] for line in lines_of(file)]


def test_each_reply_is_on_disk_before_the_host_can_kill_the_relay(greeter, file):
    greeter.answer("tools/list", lambda _: RpcError(-32601))
    with Host(greeter.stdio().command, file) as host:
        host.open()
        assert events(file) == ["start", "request", "response"]
        host.ask("tools/list")
        host.process.kill()
    assert "-32601" in lines_of(file)[-1]["body"]


def test_a_request_is_on_disk_before_the_server_gets_it(greeter, file):
    with Host(greeter.stdio().command, file) as host:
        greeter.answer("server/discover", lambda _: host.process.kill() or SILENCE)
        assert host.open() == b""
    assert events(file) == ["start", "request"]


def test_a_crash_is_on_disk_before_the_host_sees_it(file):
    with Host(script("import sys; sys.stdin.readline(); sys.exit(3)"), file) as host:
        assert host.open() == b""
        host.process.kill()
    assert lines_of(file)[-1]["status"] == 3


ON_SIGTERM = ["signal.SIG_DFL", "lambda *_: os._exit(0)", "lambda *_: os._exit(143)"]


@posix_only("signals")
@pytest.mark.parametrize(
    ("sent_to", "handler"),
    [(to, each) for to in ("relay", "group") for each in ON_SIGTERM]
    + [("server", ON_SIGTERM[0]), ("server", ON_SIGTERM[2])],
)
def test_sigterm_is_a_normal_end(file, sent_to, handler):
    code = f"import os, signal; signal.signal(15, {handler}); print(os.getpid(), flush=True); signal.pause()"
    with Host(script(code), file, start_new_session=True) as host:
        ids = {"server": int(host.process.stdout.readline()), "relay": host.process.pid}
        os.kill((ids | {"group": -host.process.pid})[sent_to], signal.SIGTERM)
        host.process.wait()
    result = verify(PathTarget("a", file))
    assert not result.timelines[0].causes and "connection-failed" not in rules(result)


@posix_only("signals")
def test_sigterm_after_the_server_hung_up_is_not(file):
    with Host(script("import os, signal; input(); os.close(1); signal.pause()"), file) as host:
        assert host.open() == b""
        host.process.terminate()
        host.process.wait()
    (timeline,) = verify(PathTarget("a", file)).timelines
    assert "closed its stdout" in timeline.causes[0].summary
