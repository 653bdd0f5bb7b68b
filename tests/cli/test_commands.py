import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.servers.scripted import skill_md
from tests.support import arguments, run_cli, wait_for, write_tree


def test_demo_has_each_of_its_faults():
    done = run_cli("verify", "demo", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["format_version"], report["verdict"], report["server"]["protocol"]) == (
        1,
        1,
        "failed",
        "2026-07-28",
    )
    assert [
        (each["rule"], each["file"], each["cause"] and each["cause"]["name"]) for each in report["findings"]
    ] == [
        ("digest-mismatch", "skill://device-triage/references/error-codes.md", "line-endings"),
        ("digest-mismatch", "skill://device-triage/references/power.md", "text-added"),
        ("file-unreadable", "skill://incident-review/templates/timeline.md", "file-missing"),
        ("digest-mismatch", "skill://release-notes/SKILL.md", "bom"),
        ("frontmatter-mismatch", "skill://shipping-forms/SKILL.md", "yaml-1.1"),
        ("dynamic-skill", None, None),
    ]


def test_text_has_cause_excerpt_and_fix():
    text = run_cli("verify", "demo").stdout
    assert all(
        words in text
        for words in ("Proven: The listing hashed CRLF", "# Error codes[CR][LF]", "Fix: ", "FAILED  14 of 20")
    )


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("verify demo-next", 0),
        ("verify demo-next --strict", 1),
        ("verify demo-next --strict --ignore dynamic-skill", 0),
        ("verify demo-next --host fast-agent", 1),
        ("verify demo --skill skill://meeting-notes/SKILL.md", 0),
        ("verify demo --skill skill://gone/SKILL.md", 3),
        ("verify demo --skill skill://gone/SKILL.md --skill skill://release-notes/SKILL.md", 1),
        ("verify --strict -- no-such-command", 3),
        ("list demo", 0),
        ("diff demo-next demo-next", 0),
        ("diff demo demo-next", 1),
        ("diff demo -- no-such-command", 3),
        ("rules digest-mismatch", 0),
        ("rules", 0),
        ("verify", 2),
        ("verify no-such-name", 2),
        ("verify demo -- x", 2),
        ("verify demo --ignore digest-mismach", 2),
        ("verify demo --header nonsense", 2),
        ("verify demo --timeout 0", 2),
        ("verify ftp://example.com", 2),
        ("diff demo demo-next --env A=b", 2),
    ],
)
def test_exit_status(words, status):
    done = run_cli(*words.split())
    assert done.returncode == status and "Traceback" not in done.stderr


def test_several_outputs_and_a_bad_path_before_the_run(greeter, tmp_path):
    url = greeter.http().url
    refused = run_cli("verify", url, "-o", tmp_path / "a.json", "-o", tmp_path / "missing" / "a.html")
    assert refused.returncode == 2 and "Cannot write" in refused.stderr and not greeter.requests
    assert (
        run_cli(
            "verify", url, "-o", tmp_path / "a.json", "-o", tmp_path / "a.xml", "--trace", tmp_path / "t"
        ).returncode
        == 0
    )
    assert (
        json.loads((tmp_path / "a.json").read_text())["verdict"] == "passed"
        and "<testsuites" in (tmp_path / "a.xml").read_text()
    )
    exchanges = [json.loads(line) for line in (tmp_path / "t").read_text().splitlines()]
    assert len(exchanges) == len(greeter.requests) and exchanges[0]["http"]["status"] == 200


def test_terminal_keeps_no_history_and_loads_no_qt(data_home):
    done = run_cli("verify", "demo", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert (
        "inspector.checks" in done.stderr and "PySide6" not in done.stderr and not list(data_home.iterdir())
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_open_without_a_display_names_verify():
    done = run_cli(
        "open",
        "demo",
        env={
            k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
        },
    )
    assert done.returncode == 3 and "no display" in done.stderr and "verify" in done.stderr


def test_progress_goes_to_a_terminal_on_stderr():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "inspector", "verify", "demo", "--format", "json"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=False
    )
    assert json.loads(done.stdout)["verdict"] == "failed" and b"Connecting" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


def test_watch_follows_a_notice_a_save_and_a_restart(greeter, tmp_path):
    source, log = write_tree(tmp_path / "source", greeter.files), tmp_path / "log"
    target = greeter.stdio()
    gate = ("sh", "-c", f'test ! -e {tmp_path}/down && exec "$@"', "sh", *target.command)
    command = [
        sys.executable,
        "-m",
        "inspector",
        "verify",
        "--watch",
        "--source",
        source,
        "--trace",
        source / "trace",
        "--",
        *gate,
    ]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            wait_for(lambda: "Watching" in log.read_text())
            greeter.files["greet/notes.md"] = b"one\nedited\n"
            greeter.notify("notifications/resources/list_changed")
            wait_for(lambda: "approve it again" in log.read_text())
            assert "source-differs" in log.read_text() and "+    2  edited" in log.read_text()
            # After a round the command is started anew, and a failure of that would set off the next one.
            wait_for(lambda: greeter.requests[-1][0] == "subscriptions/listen")
            (tmp_path / "down").touch()
            write_tree(source, greeter.files)
            wait_for(lambda: "INCOMPLETE" in log.read_text())
            (tmp_path / "down").unlink()
            wait_for(lambda: log.read_text().count("PASSED") == 2)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0 and log.read_text().count("A file was saved") == 1


def test_unlisted_skill_is_verified_by_its_uri(greeter):
    greeter.files["hidden/SKILL.md"], greeter.hidden = skill_md("hidden"), {"hidden"}
    report = json.loads(
        run_cli(
            "verify", "--skill", "skill://hidden/SKILL.md", "--format=json", *arguments(greeter.stdio())
        ).stdout
    )
    assert [(skill["name"], skill["status"]) for skill in report["skills"]] == [("hidden", "verified")]


def test_output_never_replaces_an_input(tmp_path):
    run_cli("list", "demo", "-o", baseline := tmp_path / "baseline.json")
    before = baseline.read_text()
    assert run_cli("diff", baseline, "demo-next", "-o", baseline).returncode == 2
    assert baseline.read_text() == before


def test_header_that_lost_its_quotes_is_not_echoed():
    done = run_cli("verify", "demo", "--header", "Authorization:", "Bearer", "tok-9f8e7d6c")
    assert done.returncode == 2 and "tok-9f8e" not in done.stderr
