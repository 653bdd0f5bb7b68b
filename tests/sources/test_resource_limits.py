"""The real command with its memory capped: a clear finding, never a pass, and nothing left behind."""

import itertools
import json
import os
import signal
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from tests.platforms import IS_WINDOWS, posix_only
from tests.servers.scripted import SILENCE, Http, Raw, skill_md
from tests.support import arguments, is_alive, run_cli, wait_for

MISBEHAVING = (sys.executable, Path(__file__).parents[1] / "servers" / "misbehaving.py")
MEMORY = 1024**3
TIMEOUT_THAT_IS_MET = 4  # the other requests must beat it, on a busy machine too
EVENTS = {"Content-Type": "text/event-stream"}


def capped(file_size=None):
    """Only Linux enforces a memory limit, and Windows has neither limit."""
    if IS_WINDOWS:
        return None
    import resource

    def cap():
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        if file_size:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    return cap


@pytest.fixture
def inspect(tmp_path):
    def run(*target, timeout=30, **limits):
        (scratch := tmp_path / "scratch").mkdir()
        done = run_cli(
            "verify",
            "--format",
            "json",
            "--timeout",
            timeout,
            *target,
            timeout=200,
            preexec_fn=capped(**limits),
            env=os.environ | {"TMPDIR": str(scratch)},
        )
        report = json.loads(done.stdout)
        assert (done.returncode, done.stderr) == ({"failed": 1, "incomplete": 3}[report["verdict"]], "")
        assert not list(scratch.iterdir())
        return report

    return run


def said(report):
    return " ".join(f"{each['rule']}: {each['message']} {each['evidence']}" for each in report["findings"])


def ended(pid_file):
    return wait_for(lambda: not any(map(is_alive, pid_file.read_text().split())))


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ("hang", "Timed out"),
        ("crash", "code 9. Fatal: out of cheese"),
        ("endless-line", "limit of 128"),
        ("stdout-flood", "stray-output"),
        ("stderr-flood", "Timed out"),
    ],
)
def test_process(inspect, tmp_path, mode, words):
    timeout = 60
    if mode in ("hang", "stdout-flood", "stderr-flood"):
        timeout = TIMEOUT_THAT_IS_MET
    report = inspect(
        "--concurrency",
        1,
        "--",
        *MISBEHAVING,
        mode,
        tmp_path / "pids",
        timeout=timeout,
    )
    assert words in said(report)
    assert [file["status"] for file in report["skills"][0]["files"]] == ["verified", "unchecked"]
    assert ended(tmp_path / "pids")


@posix_only("it sends signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_reports_what_it_has(tmp_path, number):
    command = [
        sys.executable,
        "-m",
        "inspector",
        "verify",
        "--format=json",
        "--concurrency=1",
        "--",
        *MISBEHAVING,
        "hang",
        tmp_path / "pids",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_for((tmp_path / "pids").exists)
        process.send_signal(number)
        output, errors = process.communicate(timeout=100)
    report = json.loads(output)
    assert (process.returncode, errors, report["summary"]["files"]["verified"]) == (3, "", 1)
    assert "stopped" in said(report) and ended(tmp_path / "pids")


def response(result):
    return Raw(b'{"jsonrpc":"2.0","id":{id},"result":' + result + b"}")


def contents(payload):
    return response(b'{"contents":[{"uri":"skill://greet/notes.md",' + payload + b"}]}")


def bomb():
    packer = zlib.compressobj(wbits=31)
    while True:
        yield packer.compress(bytes(4 << 20)) + packer.flush(zlib.Z_SYNC_FLUSH)


BAD_READS = {
    "silence": (SILENCE, "Timed out"),
    "wrong-id": (Raw(b'{"jsonrpc":"2.0","id":424242,"result":{}}'), "stray-response|id of the request"),
    "missing-id": (Raw(b'{"jsonrpc":"2.0","result":{}}'), "stray-response|id of the request"),
    "wrong-type": (response(b"[1]"), "no contents"),
    "no-version": (Raw(b'{"id":{id},"result":{}}'), "jsonrpc"),
    "bad-error": (Raw(b'{"jsonrpc":"2.0","id":{id},"error":"no"}'), "integer code"),
    "invalid-utf8": (contents(b'"text":"\xff"'), "not UTF-8"),
    "surrogate": (contents(rb'"text":"\ud800"'), "lone surrogate"),
    "bad-base64": (contents(b'"blob":"a*b"'), "not valid base64"),
    "nan": (response(b'{"a":NaN}'), "not a JSON number"),
    "deep": (response(b"[" * 100_000 + b"]" * 100_000), "limit of 128 levels"),
}


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("name", BAD_READS)
def test_bad_read(inspect, greeter, name, transport):
    answer, words = BAD_READS[name]
    greeter.answer("resources/read", lambda params: answer if "notes" in params["uri"] else None)
    timeout = 30
    if name == "silence" or (transport == "stdio" and name in ("wrong-id", "missing-id")):
        timeout = TIMEOUT_THAT_IS_MET
    report = inspect(*arguments(getattr(greeter, transport)()), timeout=timeout)
    assert any(option in said(report) for option in words.split("|")), said(report)
    first, second = (file["status"] for file in report["skills"][0]["files"])
    assert first == "verified" and second in ("unreadable", "unchecked")


@pytest.mark.parametrize(
    ("make", "timeout", "words"),
    [
        (lambda: Http(200, itertools.repeat(b" " * 65536, 20_000)), 40, "limit of 128"),
        (lambda: Http(200, itertools.islice(bomb(), 1000), {"Content-Encoding": "gzip"}), 40, "limit of 128"),
        (lambda: Http(200, itertools.repeat(b"data: " + b"x" * 65536, 20_000), EVENTS), 40, "limit of 128"),
        (
            lambda: Http(200, itertools.repeat(b": keep alive\n\n" * 100, 5_000_000), EVENTS),
            TIMEOUT_THAT_IS_MET,
            "Timed out",
        ),
        (lambda: Http(200, [b'data: {"jsonrpc":"2.0","id":1,"result":"\xff"}\n\n'], EVENTS), 40, "not UTF-8"),
    ],
    ids=["endless-body", "compressed", "endless-event", "endless-stream", "invalid-event"],
)
def test_bad_stream(inspect, greeter, make, timeout, words):
    greeter.answer("resources/read", lambda params: make() if "notes" in params["uri"] else None)
    assert words in said(inspect(greeter.http().url, timeout=timeout))


def test_repeated_id(inspect, greeter):
    greeter.answer("resources/list", lambda _: Raw(b"\n".join([response(b'{"resources":[]}').content] * 2)))
    assert "stray-response" in said(inspect("--concurrency", 1, *arguments(greeter.stdio())))


def test_endless_pages(inspect, greeter):
    numbers = itertools.count(1)
    greeter.edit("skills/list", lambda result, _: result.update(nextCursor=str(next(numbers))))
    report = inspect(*arguments(greeter.stdio()))
    assert "limit of 200 empty pages" in said(report) and report["skills"][0]["status"] == "verified"


@pytest.mark.parametrize(("width", "words"), [(1, "32 levels"), (3000, "20,000 files and folders")])
def test_endless_directories(inspect, greeter, width, words):
    def deeper(params):
        return {
            "resources": [
                {"uri": f"{params['uri']}/{n}", "name": str(n), "mimeType": "inode/directory"}
                for n in range(width)
            ]
        }

    greeter.answer("resources/directory/read", deeper)
    assert words in said(inspect(*arguments(greeter.stdio())))


def test_aliases_that_multiply(inspect, greeter):
    lines = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30))
    greeter.files["greet/SKILL.md"] = skill_md("greet", extra=lines)
    greeter.frontmatter["greet"] = {"name": "greet", "description": "d"}
    report = inspect(*arguments(greeter.stdio()))
    assert "100,000 values" in said(report) and report["skills"][0]["status"] == "unchecked"


@posix_only("it limits the size of files")
def test_full_disk(inspect, greeter):
    greeter.files["greet/notes.md"] = b"x" * 3_000_000
    assert "could not be saved" in said(inspect(*arguments(greeter.stdio()), file_size=50_000))


@posix_only("it limits the size of files")
@pytest.mark.parametrize("option", ["--output", "--save", "--trace"])
def test_full_disk_keeps_the_earlier_file(tmp_path, option):
    (path := tmp_path / "kept.json").write_text("earlier")
    done = run_cli("verify", "demo-next", option, path, preexec_fn=capped(file_size=12_000))
    assert done.returncode == 3 and f"Cannot write {path}" in done.stderr
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])
