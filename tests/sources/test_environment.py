import json
import os
import sys
from dataclasses import replace

import pytest
from mcp.client.stdio import get_default_environment

from inspector.config.clients import parse_config
from inspector.model.errors import InputError
from inspector.model.settings.target import ServerTarget, demo_target
from inspector.sources.targets import with_env
from inspector.sources.wire.process.environment import server_environment
from tests.support import arguments, finding, run_cli, verify

SECRET = "tok-9f8e7d6c5b4a"


@pytest.fixture(autouse=True)
def caller(monkeypatch):
    monkeypatch.setenv("WIDGET", SECRET)
    monkeypatch.setenv("OTHER", "other")
    monkeypatch.setenv("SKILLS_INSPECTOR_CLIENT_SECRET", "our-own-secret-1")
    monkeypatch.delenv("ABSENT", raising=False)


@pytest.fixture
def recorder(tmp_path):
    """Return a command that saves its environment, echoes WIDGET and exits, and a reader for that."""
    script = tmp_path / "record.py"
    script.write_text(
        "import json, os, sys\n"
        "json.dump(dict(os.environ), open(sys.argv[0] + '.json', 'w'))\n"
        "sys.exit('cannot use ' + os.environ.get('WIDGET', 'nothing'))\n"
    )
    return ("--", sys.executable, script), lambda: json.loads((tmp_path / "record.py.json").read_text())


def test_by_default_a_server_gets_what_the_sdk_gives_and_harmless_settings(recorder, monkeypatch):
    command, seen = recorder
    harmless = {"TZ": "UTC", "NO_PROXY": "example.com", "NODE_EXTRA_CA_CERTS": "ca.pem"}
    done = run_cli("verify", "--env", "MODE=dev", *command, env=os.environ | harmless)
    assert seen().items() >= (harmless | {"MODE": "dev"}).items()
    assert seen().keys() >= get_default_environment().keys()
    assert not seen().keys() & {"WIDGET", "OTHER", "SKILLS_INSPECTOR_CLIENT_SECRET"}
    assert done.returncode == 3 and "--inherit-env" in done.stdout


def test_a_named_variable_is_passed_and_masked(recorder):
    command, seen = recorder
    done = run_cli("verify", "--env", "WIDGET", *command)
    assert seen()["WIDGET"] == SECRET and "OTHER" not in seen()
    assert "cannot use ***" in done.stdout and SECRET not in done.stdout + done.stderr


def test_inheriting_passes_all_but_our_own(recorder):
    command, seen = recorder
    done = run_cli("verify", "--inherit-env", *command)
    assert seen()["OTHER"] == "other" and "SKILLS_INSPECTOR_CLIENT_SECRET" not in seen()
    assert "--inherit-env" not in done.stdout


def test_a_variable_that_is_not_set_is_named_and_a_token_in_its_place_is_not(recorder):
    done = run_cli("verify", "--env", "ABSENT", *recorder[0])
    assert done.returncode == 2 and "ABSENT" in done.stderr and "not set" in done.stderr
    done = run_cli("verify", "--env", "ghp_" + "a1" * 18, *recorder[0])
    assert done.returncode == 2 and "a1a1" not in done.stderr


def test_a_saved_server_keeps_the_name_and_reads_the_value_at_each_use(recorder, data_home, monkeypatch):
    command, seen = recorder
    added = run_cli("servers", "add", "a", "--env", "WIDGET", "--env", "OTHER", *command)
    assert (added.returncode, added.stderr) == (0, "")
    (row,) = json.loads((data_home / "servers.json").read_text())["servers"]
    assert (row["server"]["env"], row["has_secrets"]) == ({}, False)
    monkeypatch.setenv("WIDGET", "renewed")
    run_cli("verify", "a")
    assert seen()["WIDGET"] == "renewed"
    monkeypatch.delenv("WIDGET")
    assert "WIDGET" in run_cli("verify", "a").stderr


def test_codex_passes_the_variables_that_are_set():
    (server,) = parse_config(
        '[mcp_servers.a]\ncommand = "x"\nenv = {OTHER = "own"}\n'
        'env_vars = ["ABSENT", "OTHER", {name = "WIDGET", source = "local"}]'
    )
    assert server.target({}).env == {"OTHER": "own", "WIDGET": SECRET}


def test_the_last_mention_of_a_variable_counts():
    target = with_env(ServerTarget("a", env={"A": "1"}), [" A ", "", "B", "B=2 "])
    assert (target.env, target.passed_env) == ({"B": "2 "}, ("A",))
    with pytest.raises(InputError, match="NAME=value"):
        with_env(target, ["two words"])


def test_names_are_case_insensitive_on_windows(monkeypatch):
    monkeypatch.setenv("SystemRoot", "C:\\Windows")
    environment = server_environment(ServerTarget("a", env={"Path": "mine"}), windows=True)
    assert [value for name, value in environment.items() if name.upper() == "PATH"] == ["mine"]
    assert environment["SYSTEMROOT"] == "C:\\Windows" and "WIDGET" not in environment


@pytest.mark.parametrize("frozen", [False, True])
def test_the_demo_gets_what_we_needed_to_start(monkeypatch, frozen):
    monkeypatch.setattr(sys, "frozen", frozen, raising=False)
    needed = {"PYTHONPATH": "somewhere", "_PYI_ARCHIVE_FILE": "bundle"}
    for name, value in needed.items():
        monkeypatch.setenv(name, value)
    assert server_environment(demo_target()).items() >= needed.items()
    assert not server_environment(replace(demo_target(), command=("node",))).keys() & needed.keys()


def test_a_server_that_has_answered_gets_no_advice_about_variables():
    script = (
        "import json\n"
        "print(json.dumps({'jsonrpc': '2.0', 'id': json.loads(input())['id'], 'error': {'code': -1}}))"
    )
    failed = finding(verify(ServerTarget("a", command=(sys.executable, "-c", script))), "connection-failed")
    assert "exited" in failed.message and "--inherit-env" not in repr(failed)


def test_inheriting_is_refused_for_two_live_targets_and_for_a_url(greeter):
    for words in (("diff", "demo", *arguments(greeter.stdio())), ("verify", greeter.http().url)):
        done = run_cli(words[0], "--inherit-env", *words[1:])
        assert done.returncode == 2 and "--inherit-env does not apply" in done.stderr
