"""What is stored stays the same, and what a later release adds does no harm."""

import contextlib
import json
import shutil
import sqlite3
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.checks.judge import judge
from inspector.config.servers.saved_servers import save_server, saved_servers
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Reply
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.reports.document import verification
from inspector.store.snapshots import open_snapshot, save_snapshot
from tests.support import verify

DATA = Path(__file__).parents[1] / "data"
SAMPLE = DATA / "demo-v1.skillsnap"


def lines_of(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        (packed,) = database.execute("SELECT evidence FROM captures").fetchone()
    return [json.loads(line) for line in zlib.decompress(packed).splitlines()]


def sample_with(lines, folder):
    path = Path(shutil.copy(SAMPLE, folder))
    packed = zlib.compress("\n".join(map(json.dumps, lines)).encode())
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE captures SET evidence = ?", (packed,))
    return path


def report_of(path):
    return verification(judge(open_snapshot(path), Policy()))


def is_within(old, new):
    """Return whether `new` has all of `old`, and differs only by further fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def test_a_released_snapshot_is_saved_again_as_it_was(tmp_path):
    save_snapshot(open_snapshot(SAMPLE), tmp_path / "again.skillsnap")
    assert is_within(lines_of(SAMPLE), lines_of(tmp_path / "again.skillsnap"))


def test_a_snapshot_with_fields_of_a_later_release_opens(tmp_path):
    lines = lines_of(SAMPLE)
    for fields in (*lines, lines[-1]["origin"], lines[-1]["handshake"]):
        fields["added_later"] = {"any": ["thing"]}
    assert report_of(sample_with(lines, tmp_path)) == report_of(SAMPLE)


@pytest.mark.parametrize(
    "wrong",
    [{"stderr": 5}, {"only": "abc"}, {"depth": "deep"}, {"skills": ["a"]}, {"probes": []}, {"origin": None}],
)
def test_a_field_of_the_wrong_type_is_reported_as_damage(wrong, tmp_path):
    lines = lines_of(SAMPLE)
    lines[-1] |= wrong
    with pytest.raises(InputError, match="damaged"):
        open_snapshot(sample_with(lines, tmp_path))


@pytest.mark.parametrize("word", ["listed_in", "unknown-skill", "skills/list", "2026-07-28"])
def test_a_secret_equal_to_a_status_word_does_not_mask_the_status(word, greeter, tmp_path):
    capture = verify(greeter.stdio(env={"API_TOKEN": word})).capture
    assert word in capture.secrets
    save_snapshot(capture, tmp_path / "a.skillsnap")
    reopened = open_snapshot(tmp_path / "a.skillsnap")
    assert reopened.skills[0].listed_in.method == "skills/list"
    assert reopened.handshake.revision == "2026-07-28"
    assert reopened.probes.keys() == capture.probes.keys()


def test_a_long_page_and_a_lone_surrogate_round_trip(tmp_path):
    entries = [{"uri": f"skill://{number}\ud800/SKILL.md"} for number in range(1500)]
    page = Reply("skills/list", {}, {"skills": entries})
    skills = tuple(Skill(entry["uri"], Entry.of(entry), listed_in=page) for entry in entries)
    save_snapshot(replace(open_snapshot(SAMPLE), pages=(page,), skills=skills), tmp_path / "a.skillsnap")
    reopened = open_snapshot(tmp_path / "a.skillsnap")
    assert reopened.pages == (page,)
    assert [skill.entry for skill in reopened.skills] == [skill.entry for skill in skills]
    assert reopened.skills[-1].listed_in is reopened.pages[0]


@pytest.fixture
def released_servers():
    """With the paths that this system would have written."""
    released = json.loads((DATA / "servers-v1.json").read_text("utf-8"))
    for row in released["servers"]:
        server = row["server"]
        server |= {key: str(Path(server[key]).absolute()) for key in ("cwd", "source") if server[key]}
    return released


def test_released_servers_keep_each_stored_field_when_saved_again(data_home, released_servers):
    (data_home / "servers.json").write_text(json.dumps(released_servers))
    before = saved_servers()
    plain = [saved for saved in before if not saved.has_secrets]
    assert plain
    for saved in plain:
        save_server(saved.public)
    assert saved_servers() == before
    for old, new in zip(released_servers["servers"], saved_servers(), strict=True):
        assert old["server"].pop("oauth").items() <= new.row["server"]["oauth"].items()
        assert old["server"].items() <= new.row["server"].items()


def test_a_setting_of_a_later_release_opens_and_survives_an_edit(data_home, released_servers):
    later = released_servers["servers"][0]
    later["server"]["added_later"] = True
    later["server"]["oauth"]["added_later"] = "yes"
    (data_home / "servers.json").write_text(json.dumps(released_servers))
    save_server(ServerTarget("another", command=("x",)))
    assert saved_servers()[0].public.name == later["server"]["name"]
    assert json.loads((data_home / "servers.json").read_text("utf-8"))["servers"][0] == later


@pytest.mark.parametrize(
    ("setting", "value"),
    [("command", "node server.js"), ("env", {"PORT": 80}), ("inherit_env", "false"), ("saved_id", "../a")],
)
def test_a_setting_of_the_wrong_type_is_named(data_home, released_servers, setting, value):
    released_servers["servers"][0]["server"][setting] = value
    (data_home / "servers.json").write_text(json.dumps(released_servers))
    with pytest.raises(InputError, match=f"damaged.*{setting}"):
        saved_servers()
