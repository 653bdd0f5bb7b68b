import asyncio
import json
from dataclasses import replace
from pathlib import Path

import keyring
import pytest
from keyring.backends import fail, null
from keyring.errors import KeyringLocked, PasswordDeleteError

from inspector.cli.program import run
from inspector.config.servers import keyring_store
from inspector.config.servers.saved_servers import find_saved, remove_server, save_server, saved_servers
from inspector.model.errors import InputError
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.client import sign_out
from tests.sources.test_sign_in import guarded, with_browser  # noqa: F401 - a fixture
from tests.support import finding, verify

SERVER = ServerTarget("a", command=("server",), env={"API_KEY": "tok-9f8e7d6c5b4a"})
EVERYTHING = ("get_password", "set_password", "delete_password")


def make_fail(patch, error, methods=EVERYTHING):
    def refuse(*_):
        raise error

    for method in methods:
        patch.setattr(keyring.get_keyring(), method, refuse)


@pytest.mark.parametrize(
    "words",
    [
        ("servers", "remove", "a"),
        ("verify", "a"),
        ("servers", "add", "b", "--env", "API_KEY=tok-1a2b3c4d5e", "--", "server"),
    ],
)
@pytest.mark.parametrize(
    ("error", "said"), [(KeyringLocked("no"), "is locked"), (RuntimeError("bus gone"), "failed: bus gone")]
)
def test_a_keyring_that_refuses_is_named_and_nothing_changes(
    system_keyring, monkeypatch, capsys, words, error, said
):
    save_server(SERVER)
    before = saved_servers()
    make_fail(monkeypatch, error)
    assert run(words) == 2 and said in capsys.readouterr().err
    assert saved_servers() == before


def test_a_server_stays_until_its_secret_is_gone(system_keyring, monkeypatch):
    saved, _ = save_server(SERVER)
    make_fail(monkeypatch, PasswordDeleteError("denied"), ["delete_password"])
    with pytest.raises(InputError, match="denied"):
        remove_server(find_saved("a"))
    with pytest.raises(InputError, match="denied"):
        save_server(replace(saved, env={}))
    assert find_saved("a").target() == saved


def test_removing_with_no_keyring_in_reach_says_what_may_be_left(system_keyring, monkeypatch, capsys):
    save_server(SERVER)
    monkeypatch.setattr("keyring.core._keyring_backend", fail.Keyring())
    assert run(("servers", "remove", "a")) == 0 and "still there" in capsys.readouterr().err


def test_a_keyring_that_is_switched_off_counts_as_none(monkeypatch):
    monkeypatch.setattr("keyring.core._keyring_backend", null.Keyring())
    saved, is_persistent = save_server(SERVER)
    assert not is_persistent and find_saved("a").target() == saved


def test_a_sign_in_survives_a_locked_keyring(guarded, system_keyring):  # noqa: F811
    with_browser(guarded)
    before = dict(system_keyring)
    with pytest.MonkeyPatch.context() as patch:
        # The user dismisses the first prompt to unlock it, and would accept the second.
        make_fail(patch, KeyringLocked("no"), ["get_password"])
        assert "is locked" in repr(finding(verify(guarded), "connection-failed"))
        with pytest.raises(InputError, match="is locked"):
            asyncio.run(sign_out(guarded))
        told = []
        assert with_browser(replace(guarded, name="new"), told)[0].verdict == "passed"
        assert "is locked" in told[0]
    assert system_keyring == before and verify(guarded).verdict == "passed"


@pytest.fixture
def windows_keyring(system_keyring, monkeypatch):
    def set_password(service, name, secret):
        if len(secret.encode("utf-16-le")) > 2560:
            raise OSError(1783, "The stub received bad data")
        system_keyring[name] = secret

    monkeypatch.setattr(keyring.get_keyring(), "set_password", set_password)
    return system_keyring


def test_long_tokens_are_kept_whole_and_leave_nothing_behind(windows_keyring):
    saved, _ = save_server(SERVER)
    for token in ("t0k" * 300, "é1" * 2000, "t0k" * 300, "tok-9f8e7d6c5b4a", "t0k" * 300):
        saved, is_persistent = save_server(replace(saved, env={"API_KEY": token}))
        assert is_persistent and find_saved("a").target().env == {"API_KEY": token}
    remove_server(find_saved("a"))
    assert not windows_keyring


def test_a_write_that_fails_half_way_keeps_the_old_secret(system_keyring, monkeypatch):
    keyring_store.save("name", "a" * 3000)
    before = dict(system_keyring)

    def set_password(service, name, secret):
        if len(system_keyring) > len(before):
            raise OSError("full")
        system_keyring[name] = secret

    monkeypatch.setattr(keyring.get_keyring(), "set_password", set_password)
    with pytest.raises(InputError, match="full"):
        keyring_store.save("name", "b" * 3000)
    assert system_keyring == before and keyring_store.load("name") == "a" * 3000


@pytest.mark.parametrize("sample", ["servers-with-keyring-v1.json", "servers-with-keyring-parts-v1.json"])
def test_stored_entries_open_whole(sample, system_keyring, data_home):
    stored = json.loads((Path(__file__).parents[1] / "data" / sample).read_text("utf-8"))
    (data_home / "servers.json").write_text(json.dumps(stored["servers.json"]))
    system_keyring.update(stored["keyring"])
    assert find_saved("remote").target().headers == {"Authorization": "Bearer " + "t0k3n" * 180}
    assert find_saved("local").target().env == SERVER.env
