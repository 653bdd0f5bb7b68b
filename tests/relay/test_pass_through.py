"""The host and the server cannot tell that the relay is there."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from inspector.relay.process import host_environment
from inspector.relay.system import native
from inspector.sources.wire.process.environment import caller_environment
from tests.platforms import linux_only, posix_only
from tests.relay.host import Host, lines_of, relayed, script
from tests.support import is_alive, run_cli, wait_for

pytestmark = posix_only("it uses its programs and signals")

ECHO_TWICE = """
import os, sys
while chunk := os.read(0, 1 << 16):
    for stream in (sys.stdout, sys.stderr):
        stream.buffer.write(chunk)
        stream.buffer.flush()
sys.exit(7)
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "host.skillsrec"


def run(command, content=b"", **options):
    return subprocess.run(command, input=content, capture_output=True, check=False, timeout=60, **options)


def started(code, file):
    """The relay, once the server has printed its process id."""
    process = subprocess.Popen(relayed(script(code), file), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    return process, int(process.stdout.readline())


def test_every_byte_and_the_exit_status(file):
    content = b"\xff\xfe\r\n\0\n" + random.Random(1).randbytes(50_000) + b"x" * 30_000_000 + b"\nno newline"
    done = run(relayed(script(ECHO_TWICE), file), content)
    assert (done.returncode, done.stdout == content, done.stderr == content) == (7, True, True)
    assert file.stat().st_size < 200_000
    assert file.stat().st_mode & 0o777 == 0o600


@linux_only("macOS adds variables to every process")
@pytest.mark.parametrize("locale", [{}, {b"LC_CTYPE": b"C"}, {b"LC_CTYPE": b"C.UTF-8"}])
def test_the_whole_environment(file, locale):
    environment = {b"ODD": b"\xff=\n", b"EMPTY": b"", b"SKILLS_INSPECTOR_X": b"1", **locale}
    environment[b"PYTHONPATH"] = os.fsencode(os.getcwd())  # noqa: PTH109
    command = ["/usr/bin/env", "-0"]
    assert run(relayed(command, file), env=environment).stdout == run(command, env=environment).stdout


def test_the_locale_that_python_sets_is_removed():
    from inspector.relay.posix import without_coercion

    assert without_coercion({"LC_CTYPE": "UTF-8", "A": "1"}, is_utf8_mode=True) == {"A": "1"}
    assert without_coercion({"LC_CTYPE": "UTF-8"}, is_utf8_mode=False) == {"LC_CTYPE": "UTF-8"}


@linux_only("only there does the bundle set LD_LIBRARY_PATH")
@pytest.mark.parametrize("original", [None, "/mine"])
def test_what_the_bundle_adds_is_removed(monkeypatch, original):
    bundled = {"_PYI_ARCHIVE_FILE": "x", "A": "1", "LD_LIBRARY_PATH": "/bundle"}
    expected = {"A": "1"}
    if original:
        bundled["LD_LIBRARY_PATH_ORIG"] = expected["LD_LIBRARY_PATH"] = original
    with monkeypatch.context() as patch:
        patch.setattr(native, "environment_as_started", lambda: bundled)
        patch.setattr(os, "environ", bundled)
        assert host_environment() == caller_environment() == bundled
        patch.setattr(sys, "frozen", True, raising=False)
        assert host_environment() == expected
        assert caller_environment() == expected | {"_PYI_ARCHIVE_FILE": "x"}  # the demo server needs it


@linux_only("it reads /proc")
def test_ignored_and_blocked_signals_are_inherited(file):
    command = ["grep", "-E", "Sig(Ign|Blk)", "/proc/self/status"]
    assert run(["nohup", *relayed(command, file)]).stdout == run(["nohup", *command]).stdout != b""


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"])
def test_a_signal_reaches_the_server(file, name):
    code = f"import os, signal, time\nsignal.signal(signal.{name}, lambda *_: os._exit(42))\n"
    process, _ = started(code + "print(os.getpid(), flush=True); time.sleep(60)", file)
    with process:
        process.send_signal(getattr(signal, name))
        assert process.wait(30) == 42
    assert [line["name"] for line in lines_of(file) if line["event"] == "signal"] == [name]


@pytest.mark.parametrize("name", ["TERM", "KILL", "INT", "PIPE"])
def test_it_dies_by_the_signal_that_killed_the_server(file, name):
    assert run(relayed(["sh", "-c", f"kill -{name} $$"], file)).returncode == -getattr(signal, f"SIG{name}")


def test_a_kill_leaves_no_server(file):
    process, server = started("import os, time; print(os.getpid(), flush=True); time.sleep(60)", file)
    with process:
        process.kill()
    wait_for(lambda: not is_alive(server), 10)


def test_the_server_may_answer_after_the_end_of_its_input(file):
    assert run(relayed(["sh", "-c", "cat >/dev/null; sleep 0.5; echo late"], file)).stdout == b"late\n"


def test_a_closed_output_is_seen_while_the_server_runs(file):
    process, _ = started("import os; print(os.getpid(), flush=True); os.close(1); os.read(0, 1)", file)
    with process:
        assert process.stdout.read() == b""
        assert process.poll() is None


def test_a_host_that_stops_reading_breaks_the_servers_pipe(file):
    with subprocess.Popen(relayed(["yes"], file), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.wait(30) == -signal.SIGPIPE


def test_a_host_that_does_not_read_blocks_the_server_and_loses_nothing(file, tmp_path):
    done = tmp_path / "done"
    code = "import os, sys; print(os.getpid(), flush=True); sys.stdout.buffer.write(bytes(4_000_000))"
    process, _ = started(f"{code}; open({str(done)!r}, 'w')", file)
    with process:
        time.sleep(0.7)
        assert not done.exists()
        assert len(process.stdout.read()) == 4_000_000


def test_a_grandchild_with_the_pipes_does_not_hold_up_the_exit(file):
    command = relayed(["sh", "-c", "sleep 20 & echo $!; exit 3"], file)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        grandchild = int(process.stdout.readline())
        try:
            assert process.wait(10) == 3
        finally:
            os.kill(grandchild, signal.SIGKILL)


def test_a_missing_command_is_reported_on_stderr(file):
    done = run(relayed(["no-such-server"], file))
    assert (done.returncode, done.stdout) == (127, b"")
    assert b"no-such-server could not be started" in done.stderr
    assert lines_of(file)[-1]["status"] == 127


def test_a_file_that_cannot_be_recorded_to_disturbs_nothing(tmp_path):
    own = tmp_path / "server.py"
    own.write_text("print('mine')\n")
    os.mkfifo(tmp_path / "pipe")
    for path in (own, own / "below", tmp_path, tmp_path / "pipe"):
        done = run(relayed(["cat"], path), b"hello\n")
        assert (done.returncode, done.stdout) == (0, b"hello\n")
        assert done.stderr.count(b"\n") == 1 and b"recording stopped" in done.stderr
    assert own.read_text() == "print('mine')\n"


def test_a_full_disk_disturbs_nothing(file):
    content = b'{"jsonrpc":"2.0","id":1,"method":"skills/list"}\n' * 2000
    done = run(["sh", "-c", 'ulimit -f 4; exec "$@"', "sh", *relayed(["cat"], file)], content)
    assert (done.returncode, done.stdout == content) == (0, True)
    assert b"recording stopped" in done.stderr


def test_a_bug_in_recording_disturbs_nothing(file):
    code = (
        "import sys, inspector.relay.transcript as t, inspector.cli.main as m\n"
        "t.Transcript.add = lambda *_: {}['private']\n"
        f"sys.argv[1:] = ['relay', '--record', {str(file)!r}, '--', 'cat']; m.main()"
    )
    done = run([sys.executable, "-c", code], b"hello\n")
    assert (done.returncode, done.stdout) == (0, b"hello\n")
    assert b"internal error (KeyError)" in done.stderr and b"private" not in done.stderr


def test_it_loads_neither_qt_nor_the_command_line(file):
    imported = run([sys.executable, "-X", "importtime", *relayed(["true"], file)[1:]]).stderr
    assert b"inspector.relay.transcript" in imported
    assert not any(name in imported for name in (b"PySide6", b"click", b"asyncio"))


def test_concurrent_relays_each_record_their_connection(greeter, file):
    def host():
        with Host(greeter.stdio().command, file) as one:
            one.load(*["greet/notes.md"] * 40)

    threads = [threading.Thread(target=host) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    numbers = {}
    for line in lines_of(file):
        numbers.setdefault(line["connection"], []).append(line["n"])
    assert list(numbers.values()) == [list(range(1, 2 * 42 + 4))] * 4


def test_without_a_file_it_records_in_the_data_folder(data_home):
    for _ in range(2):
        run(relayed(["cat"]))
    (file,) = (data_home / "recordings").iterdir()
    assert file.name.startswith("cat-")
    assert [line["event"] for line in lines_of(file)].count("start") == 2
    assert file.parent.stat().st_mode & 0o777 == 0o700


def test_usage(file):
    assert run_cli("relay").returncode == run_cli("relay", "cat").returncode == 2
    assert run_cli("relay", "--").stdout == ""
    assert run_cli("relay", f"--record={file}", "--", "echo", "--help").stdout
    assert json.loads(file.read_text().splitlines()[0])["command"] == ["echo", "--help"]


def witness_of(relay):
    """The id of its only `cat`, which it replaces as it deals with each signal."""
    cats = []
    for child in psutil.Process(relay.pid).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if child.name() == "cat":
                cats.append(child.pid)
    if len(cats) == 1:
        return cats[0]
    return None


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGQUIT"])
def test_a_signal_reaches_the_server_once_also_through_the_group(file, name):
    """The wake-up pipe gets a byte for each signal, however soon the next one comes."""
    number = getattr(signal, name)
    code = (
        f"import os, signal\nsignal.signal({number:d}, lambda *_: None)\n"
        "os.set_blocking(1, False); signal.set_wakeup_fd(1)\n"
        "while os.read(0, 1): os.write(1, b'.')"
    )
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "start_new_session": True}
    with subprocess.Popen(relayed(script(code), file), **options) as process:
        process.stdin.write(b"?")
        assert process.stdout.read(1) == b"."
        for kill in (os.killpg, os.kill, os.killpg, os.killpg, os.kill):
            witness = wait_for(lambda: witness_of(process))
            kill(process.pid, number)
            assert process.stdout.read(1) == bytes([number])
            wait_for(lambda: witness_of(process) not in (None, witness))  # noqa: B023
            process.stdin.write(b"?")
            assert process.stdout.read(1) == b"."
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
