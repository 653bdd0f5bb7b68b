"""An incomplete run never overwrites a listing or a snapshot."""

import json
from pathlib import Path

import pytest

from inspector.store.snapshots import open_snapshot
from tests.servers.scripted import SILENCE, RpcError, skill_md
from tests.support import arguments, gated, run_cli, wait_for, write_tree
from tests.terminals import running

DATA = Path(__file__).parents[1] / "data"
NOTES = "greet/notes.md"


def lists_nothing(server):
    server.hidden = {"greet"}


def refuses_to_list(server):
    server.answer("skills/list", lambda _: RpcError(-32603))


def breaks_off_after_a_faulty_page(server):
    server.files["other/SKILL.md"] = skill_md("other")
    server.page_size = 1
    server.edit_entries(lambda entry: entry.pop("frontmatter"))
    server.answer("skills/list", lambda params: SILENCE if "cursor" in params else None)


def fails_and_then_hangs(server):
    server.served["greet/SKILL.md"] = skill_md("greet", "other text")
    server.answer("resources/read", lambda params: SILENCE if params["uri"].endswith(NOTES) else None)


def test_listing_is_kept_when_the_server_does_not_start(tmp_path):
    baseline = tmp_path / "skills.json"
    baseline.write_bytes((DATA / "listing-v1.json").read_bytes())
    report = tmp_path / "report.md"
    report.write_text("an earlier report")
    done = run_cli("list", "-o", baseline, "-o", report, "--", "no-such-command")
    assert done.returncode == 3 and f"{baseline} is left as it was" in done.stderr
    assert baseline.read_bytes() == (DATA / "listing-v1.json").read_bytes()
    assert json.loads((tmp_path / "skills.incomplete.json").read_text("utf-8"))["verdict"] == "incomplete"
    assert "skills.incomplete.json" in done.stderr and "connection-failed" in report.read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "spoil", "status"),
    [
        ("list", lists_nothing, 3),
        ("list --ignore nothing-listed", lists_nothing, 3),
        ("list", refuses_to_list, 1),
        ("list", breaks_off_after_a_faulty_page, 1),
        ("verify", lists_nothing, 3),
        ("verify", fails_and_then_hangs, 1),
        ("verify --ignore no-answer", fails_and_then_hangs, 1),
    ],
)
def test_incomplete_run_goes_beside_the_old_files(command, spoil, status, greeter, tmp_path):
    words = [*command.split(), greeter.http().url, "-o", "a.json", "--save", "a.skillsnap"]
    write_tree(tmp_path, {"a.json": b"old", "a.skillsnap": b"old"})
    spoil(greeter)
    if spoil in (breaks_off_after_a_faulty_page, fails_and_then_hangs):
        done = greeter.until_silence(lambda timeout: run_cli(*words, "--timeout", timeout, cwd=tmp_path))
    else:
        done = run_cli(*words, cwd=tmp_path)
    assert done.returncode == status
    assert (tmp_path / "a.skillsnap").read_bytes() == b"old"
    assert open_snapshot(tmp_path / "a.incomplete.skillsnap").handshake
    is_listing = command.startswith("list")
    assert ((tmp_path / "a.json").read_bytes() == b"old") == is_listing
    assert (tmp_path / "a.incomplete.json").exists() == is_listing


def test_snapshot_is_kept_when_the_server_exits_during_the_run(greeter, tmp_path):
    path = tmp_path / "a.skillsnap"
    path.write_bytes(b"old")
    down = tmp_path / "down"
    greeter.answer("skills/list", lambda _: down.touch() or SILENCE)
    dies = f"""import threading
def die():
    while not Path({str(down)!r}).exists():
        time.sleep(0.02)
    os._exit(1)
threading.Thread(target=die).start()"""
    done = run_cli("verify", "--save", path, *arguments(greeter.stdio_after(dies)))
    assert done.returncode == 3 and path.read_bytes() == b"old"
    partial = open_snapshot(tmp_path / "a.incomplete.skillsnap")
    assert partial.failure and partial.handshake


def test_complete_run_replaces_the_files_even_if_it_fails(greeter, tmp_path):
    write_tree(tmp_path, {"a.json": b"old", "a.skillsnap": b"old"})
    greeter.edit_entries(lambda entry: entry.pop("frontmatter"))
    done = run_cli("list", greeter.http().url, "-o", "a.json", "--save", "a.skillsnap", cwd=tmp_path)
    assert done.returncode == 1 and not list(tmp_path.glob("*incomplete*"))
    assert json.loads((tmp_path / "a.json").read_text("utf-8"))["verdict"] == "failed"
    assert open_snapshot(tmp_path / "a.skillsnap").skills


def test_incomplete_run_is_written_where_nothing_can_be_lost(tmp_path):
    (tmp_path / "a.json").touch()
    run_cli("list", "-o", "a.json", "--save", "a.skillsnap", "--", "no-such-command", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "a.skillsnap"]
    assert json.loads((tmp_path / "a.json").read_text("utf-8"))["verdict"] == "incomplete"


def test_watch_keeps_its_snapshot_through_an_outage(greeter, tmp_path):
    source = write_tree(tmp_path / "source", greeter.files)
    path, log, down = source / "a.skillsnap", tmp_path / "log", tmp_path / "down"
    greeter.served[NOTES] = b"other"
    words = ["verify", "--watch", "--source", source, "--save", path, *arguments(gated(greeter, down))]
    with running(log, *words) as terminal:
        terminal.wait_for("Watching")
        wait_for(lambda: greeter.requests[-1][0] == "subscriptions/listen")
        good = path.read_bytes()
        down.touch()
        greeter.notify("notifications/resources/list_changed")
        terminal.wait_for("Trying again")
        assert path.read_bytes() == good and open_snapshot(source / "a.incomplete.skillsnap").failure
        greeter.served.clear()
        down.unlink()
        terminal.wait_for("PASSED")
    assert path.read_bytes() != good
    assert terminal.process.returncode == 0 and "A file was saved" not in terminal.text


def test_listing_of_version_1_is_still_a_baseline(greeter):
    url = greeter.http().url
    assert run_cli("diff", DATA / "listing-v1.json", url).returncode == 0
    greeter.files[NOTES] = b"edited"
    done = run_cli("diff", DATA / "listing-v1.json", url)
    assert done.returncode == 1 and "notes.md" in done.stdout


def test_snapshot_is_kept_when_the_server_breaks_down_on_its_reads(greeter, tmp_path):
    path = tmp_path / "a.skillsnap"
    run_cli("verify", "--save", path, greeter.http().url)
    good = path.read_bytes()
    greeter.answer("resources/read", lambda _: RpcError(-32603))
    assert run_cli("verify", "--save", path, greeter.http().url).returncode == 1
    assert path.read_bytes() == good and (tmp_path / "a.incomplete.skillsnap").exists()
