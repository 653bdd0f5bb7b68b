"""What the relay does differently on Windows."""

import json
import os
import subprocess
import sys

from tests.platforms import windows_only
from tests.relay.host import lines_of, relayed, script

pytestmark = windows_only("it is about that")


def test_bytes_and_a_wide_exit_code(tmp_path):
    code = (
        "import os, sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.stdout.flush(); os._exit(-2)"
    )
    content = b"a\r\nb\n\x1a\xff" * 50_000
    done = subprocess.run(
        relayed(script(code), tmp_path / "a"), input=content, capture_output=True, check=False
    )
    assert (done.returncode, done.stdout == content, done.stderr) == (0xFFFFFFFE, True, b"")


def test_a_batch_file_is_found_and_gets_its_arguments(tmp_path):
    (tmp_path / "show.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    (tmp_path / "serve").write_text("#!/bin/sh\n")
    (tmp_path / "serve.cmd").write_text(f'@"{sys.executable}" "{tmp_path / "show.py"}" %*\n')
    environment = os.environ | {"PATH": f"{tmp_path};{os.environ['PATH']}"}
    words = ["a b", "x&y"]
    command = relayed(["serve", *words], tmp_path / "a")
    done = subprocess.run(command, input=b"", capture_output=True, check=True, env=environment)
    assert json.loads(done.stdout) == words


def test_a_kill_leaves_no_server(tmp_path):
    import _winapi

    code = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
    command = relayed(script(code), tmp_path / "a")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        server = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(process.stdout.readline()))
        process.kill()
    assert _winapi.WaitForSingleObject(server, 10_000) == _winapi.WAIT_OBJECT_0


def test_concurrent_relays_each_record_their_connection(tmp_path):
    command = relayed(script("import sys; sys.stdin.read()"), tmp_path / "é日本")
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(3)]
    for _ in range(200):
        for process in processes:
            process.stdin.write(b'{"method":"ping"}\n')
            process.stdin.flush()
    for process in processes:
        process.communicate()
    events = [line["event"] for line in lines_of(tmp_path / "é日本")]
    assert (events.count("notice"), events.count("end")) == (600, 3)
