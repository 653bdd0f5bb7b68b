"""Common first mistakes get an error that says what to do."""

import os

import pytest

from tests.platforms import linux_only
from tests.support import free_port, run_cli


@pytest.mark.parametrize(
    ("name", "command"), [("server.mjs", "node server.mjs"), ("main.py", "python main.py")]
)
def test_a_program_in_place_of_its_command(tmp_path, name, command):
    (tmp_path / name).write_text("import os\n")
    done = run_cli("verify", name, cwd=tmp_path)
    assert done.returncode == 2 and f"`{command}`" in done.stderr


def test_a_target_without_a_command():
    done = run_cli("https://example.com/mcp")
    assert done.returncode == 2 and "put `verify` or `open` before it" in done.stderr
    assert "before it" not in run_cli("verfy").stderr


def test_a_word_of_a_rules_name():
    assert "Did you mean digest-mismatch or digest-malformed?" in run_cli("rules", "digest").stderr


def test_no_commands_summary_is_cut():
    commands = run_cli("--help").stdout.partition("Commands:")[2]
    assert "relay" in commands and "..." not in commands


def test_digests_are_mentioned_only_if_there_are_skills(greeter):
    assert "Matching digests" in run_cli("verify", greeter.http().url).stdout
    refused = run_cli("verify", f"http://127.0.0.1:{free_port()}/mcp")
    assert refused.returncode == 3 and "digests" not in refused.stdout


@linux_only("X11's libraries")
def test_a_library_that_qt_cannot_load_is_named(tmp_path):
    (tmp_path / "libxcb-icccm.so.4").write_bytes(b"")
    env = os.environ | {"QT_QPA_PLATFORM": "xcb", "LD_LIBRARY_PATH": str(tmp_path)}
    done = run_cli("open", "demo", env=env)
    assert done.returncode == 3 and done.stderr.startswith("The window cannot start: ")
    # A machine with no X11 lacks an earlier one.
    assert "libxcb-icccm.so.4" in done.stderr or "cannot open shared object file" in done.stderr


def test_removing_a_server_when_none_is_saved_offers_no_choice():
    assert run_cli("servers", "remove", "a").stderr.endswith("There is no saved server named a.\n")


def test_a_long_name_of_a_saved_server_is_apart_from_its_address():
    run_cli("servers", "add", "a" * 30, "--", "node")
    assert run_cli("servers").stdout.split() == ["a" * 30, "node"]
