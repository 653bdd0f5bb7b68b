import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.config.servers import keyring_store
from inspector.config.servers.saved_servers import find_saved, remove_server, save_server, saved_servers
from inspector.model.errors import InputError
from inspector.model.settings.target import Era, OAuth, ServerTarget, Transport
from inspector.store.history import History
from tests.support import arguments, run_cli, verify

SECRET = "tok-9f8e7d6c5b4a"


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "https://example.com/mcp", "headers": {"Authorization": f"Bearer {SECRET}"}},
        {"url": f"https://example.com/mcp?key={SECRET}"},
        {"url": "https://example.com/mcp", "oauth": OAuth("id", SECRET)},
        {"url": "https://example.com/mcp", "headers": {"X-Key": f"${{KEY:-{SECRET}}}"}},
        {"command": ("server", "--token", SECRET)},
        {"command": ("server",), "env": {"API_KEY": SECRET}},
    ],
)
def test_secret_goes_to_the_keyring_and_not_to_the_file(settings, system_keyring, data_home):
    saved, is_persistent = save_server(ServerTarget("a", **settings))
    assert is_persistent and find_saved("a").editable() == saved
    assert SECRET not in (data_home / "servers.json").read_text("utf-8")
    remove_server(find_saved("a"))
    assert not system_keyring and not saved_servers()


def test_without_a_keyring_the_secret_lasts_for_this_process_only(data_home):
    saved, is_persistent = save_server(ServerTarget("a", command=("server",), env={"API_KEY": SECRET}))
    assert not is_persistent and find_saved("a").target() == saved
    assert SECRET not in (data_home / "servers.json").read_text("utf-8")
    keyring_store._in_memory.clear()
    with pytest.raises(InputError, match="Enter them again"):
        find_saved("a").target()


def test_variable_needs_no_keyring_and_is_named_if_missing(monkeypatch):
    assert save_server(
        ServerTarget("a", url="https://example.com/mcp?key=${K}", headers={"Authorization": "Bearer ${K}"})
    )[1]
    with pytest.raises(InputError, match="variable K"):
        find_saved("a").target()
    monkeypatch.setenv("K", SECRET)
    assert find_saved("a").target().headers == {"Authorization": f"Bearer {SECRET}"}


def test_editing_keeps_the_history_and_removing_removes_it(greeter):
    saved, _ = save_server(greeter.stdio())
    History(saved.saved_id).add(verify(saved).capture, "")
    save_server(replace(saved, name="renamed"))
    with pytest.raises(InputError, match="already"):
        save_server(replace(saved, name="renamed", saved_id=None))
    assert [each.public.name for each in saved_servers()] == ["renamed"] and History(saved.saved_id).past()
    remove_server(find_saved("renamed"))
    assert not History(saved.saved_id).past()


def test_two_running_copies_lose_no_edit():
    script = (
        "import sys; from inspector.config.servers.saved_servers import *\n"
        "for n in range(15): save_server(ServerTarget(f'{sys.argv[1]}{n}', command=('x',)))"
    )
    copies = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abc"]
    assert [copy.wait() for copy in copies] == [0, 0, 0] and len(saved_servers()) == 45


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"format_version": 1, "servers": [{}]}', '{"format_version": 2, "servers": []}']
)
def test_damaged_file_is_reported_and_never_overwritten(data_home, text):
    (data_home / "servers.json").write_text(text)
    with pytest.raises(InputError, match=r"servers\.json"):
        save_server(ServerTarget("a", command=("x",)))
    assert (data_home / "servers.json").read_text("utf-8") == text


def test_first_format_version_opens(data_home):
    shutil.copy(Path(__file__).parents[1] / "data" / "servers-v1.json", data_home / "servers.json")
    remote, local = (saved.editable() for saved in saved_servers())
    assert (remote.url, remote.transport, remote.era, remote.oauth.client_id) == (
        "https://example.com/sse",
        Transport.SSE,
        Era.LEGACY,
        "app",
    )
    assert (local.command, local.env, local.source) == (
        ("node", "server.js"),
        {"MODE": "dev"},
        Path("/srv/skills"),
    )


def test_works_by_name_in_the_terminal(greeter):
    assert run_cli("servers", "add", "staging", *arguments(greeter.stdio())).returncode == 0
    assert not greeter.requests
    assert run_cli("verify", "staging").returncode == 0 and "staging" in run_cli("servers").stdout
    assert (
        run_cli("servers", "remove", "staging").returncode == 0
        and run_cli("verify", "staging").returncode == 2
    )


@pytest.mark.parametrize(
    "settings",
    [
        {
            "command": ("server", "--no-auth", "./skills"),
            "env": {"DATA": "${HOME}/data", "LOG": "${LOG:-info}"},
        },
        {"command": ("bridge", "--header", "Authorization: Bearer ${T}", "--token", "${T}")},
        {
            "url": "https://${USER}:${T}@example.com",
            "headers": {"Authorization": "token ${T}", "X-Region": "us-east-1"},
        },
    ],
)
def test_server_without_a_secret_needs_no_keyring(settings):
    saved, _ = save_server(ServerTarget("a", **settings))
    assert (find_saved("a").public, find_saved("a").has_secrets) == (saved, False)
