import json
import os
import subprocess
import sys

import pytest

from inspector.checks.rules import RULES
from tests.platforms import linux_only, posix_only
from tests.servers.scripted import skill_md
from tests.support import arguments, gated, run_cli, wait_for, write_tree
from tests.terminals import running


def test_text_has_cause_excerpt_and_fix():
    text = run_cli("verify", "demo").stdout
    assert all(
        words in text
        for words in ("Proven: The listing hashed CRLF", "# Error codes[CR][LF]", "Fix: ", "FAILED  4 of 9")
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
        ("list demo -- x", 2),
        ("verify --all -- x", 2),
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
    outputs = ("-o", tmp_path / "a.json", "-o", tmp_path / "a.xml", "--trace", tmp_path / "t")
    assert run_cli("verify", url, "--samples", 0, *outputs).returncode == 0  # a trace omits equal samples
    assert json.loads((tmp_path / "a.json").read_text("utf-8"))["verdict"] == "passed" and "<testsuites" in (
        tmp_path / "a.xml"
    ).read_text("utf-8")
    exchanges = [json.loads(line) for line in (tmp_path / "t").read_text("utf-8").splitlines()]
    assert len(exchanges) == len(greeter.requests) and exchanges[0]["http"]["status"] == 200


def test_terminal_keeps_no_history_and_loads_no_qt(data_home):
    done = run_cli("verify", "demo", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert (
        "inspector.checks" in done.stderr and "PySide6" not in done.stderr and not list(data_home.iterdir())
    )
    assert "pathspec" not in done.stderr


@linux_only("no other system can be without a display")
def test_open_without_a_display_names_verify():
    done = run_cli(
        "open",
        "demo",
        env={
            k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
        },
    )
    assert done.returncode == 3 and "no display" in done.stderr and "verify" in done.stderr


@posix_only("it needs a pseudo-terminal")
def test_progress_goes_to_a_terminal_on_stderr():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "inspector", "verify", "demo", "--format", "json"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=False
    )
    assert json.loads(done.stdout)["verdict"] == "failed" and b"Connecting" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


def test_watch_follows_a_notice_a_save_and_a_restart(greeter, tmp_path):
    source = write_tree(tmp_path / "source", greeter.files)
    down = tmp_path / "down"
    words = ["--watch", "--source", source, "--trace", source / "trace", *arguments(gated(greeter, down))]
    with running(tmp_path / "log", "verify", *words) as terminal:
        terminal.wait_for("Watching")
        wait_for(lambda: greeter.requests[-1][0] == "subscriptions/listen")
        greeter.files["greet/notes.md"] = b"one\nedited\n"
        greeter.notify("notifications/resources/list_changed")
        for shown in ("approve it again", "source-differs", "+    2  edited"):
            terminal.wait_for(shown)
        # After a round the command is started anew, and a failure of that would set off the next one.
        wait_for(lambda: greeter.requests[-1][0] == "subscriptions/listen")
        down.touch()
        (source / "greet/notes.md").write_bytes(greeter.files["greet/notes.md"])
        terminal.wait_for("INCOMPLETE")
        down.unlink()
        terminal.wait_for("PASSED", times=2)
    assert terminal.process.returncode == 0 and terminal.text.count("A file was saved") == 1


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
    before = baseline.read_text("utf-8")
    assert run_cli("diff", baseline, "demo-next", "-o", baseline).returncode == 2
    assert baseline.read_text("utf-8") == before


def test_header_that_lost_its_quotes_is_not_echoed():
    done = run_cli("verify", "demo", "--header", "Authorization:", "Bearer", "tok-9f8e7d6c")
    assert done.returncode == 2 and "tok-9f8e" not in done.stderr


def test_the_list_of_rules_keeps_each_name_apart_from_its_kind():
    rows = [line for line in run_cli("rules").stdout.splitlines() if line.startswith("  ")]
    assert {row.split()[0] for row in rows} == set(RULES)
