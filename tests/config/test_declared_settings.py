"""Every declared connection setting works in each place that is derived from its declaration."""

import os
import shlex
from dataclasses import fields, replace
from pathlib import Path

import pytest

from inspector.cli.program import run
from inspector.config import agreements
from inspector.config.agreements import agree, effects_of, has_agreed
from inspector.config.project.file import FILE_NAME
from inspector.config.servers import recent
from inspector.config.servers.masked import masked, shown_for_editing, unmasked
from inspector.config.servers.saved_servers import find_saved
from inspector.config.servers.variables import expanded, with_absolute_paths
from inspector.inspection.projects import open_project, server_of
from inspector.model.command_lines import expand_home
from inspector.model.evidence.traffic import Connection, Exchange
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.declare import AppliesTo, Risk, ValueKind
from inspector.model.settings.target import (
    OUR_CLIENT_NAME,
    SECRET_SETTINGS,
    SETTINGS,
    Era,
    OAuth,
    ServerTarget,
    with_settings,
)
from inspector.reports.copy_as import requests
from inspector.reports.copy_as.shells import PosixShell
from tests.platforms import posix_only

URL = "http://127.0.0.1:9/mcp"
SECRET = "Zx81hunter2Qq7"
# Settings whose value must have a certain form, or that work only together with others.
TEXTS = {"redirect_uri": "http://localhost:8080/cb", "client_metadata_url": "https://example.com/client.json"}
COMPANIONS = {"client_credentials": ["--client-id=app", "--client-secret=${APP_SECRET}"]}


def each(settings):
    return pytest.mark.parametrize("setting", list(settings), ids=lambda setting: setting.name)


each_option = each(setting for setting in SETTINGS if setting.option)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.pem").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("APP_SECRET", SECRET)
    return tmp_path


def example(setting):
    """Return an option that changes the setting, and the value that it should then have."""
    if setting.kind is ValueKind.SWITCH:
        return setting.option.replace(
            "--", "--no-"
        ) if setting.default else setting.option, not setting.default
    text = TEXTS.get(setting.name, "example")
    choice = next((each for each in setting.choices if each != setting.default), None)
    typed, value = {
        ValueKind.CHOICE: (choice, choice),
        ValueKind.SECONDS: ("7.5", 7.5),
        ValueKind.COUNT: (setting.limits[0], setting.limits[0]),
        ValueKind.TEXT: (text, text),
        ValueKind.WORDS: ("read write", "read write"),
        ValueKind.FILE: ("a.pem", Path.cwd() / "a.pem"),
        ValueKind.FOLDER: ("sub", Path.cwd() / "sub"),
        ValueKind.PATHS: ("sub", (Path.cwd() / "sub",)),
        ValueKind.SECRET: ("${APP_SECRET}", SECRET),
        ValueKind.URL: ("http://127.0.0.1:9", "http://127.0.0.1:9"),
        ValueKind.COMMAND: ("make all", ("make", "all")),
        ValueKind.HEADERS: ("X-Mode: test", {"X-Mode": "test"}),
        ValueKind.ENVIRONMENT: ("MODE=test", {"MODE": "test"}),
    }[setting.kind]
    return f"{setting.option}={typed}", value


def command_line(setting):
    address = [URL] if setting.applies_to is AppliesTo.URL else ["--", "server"]
    return [example(setting)[0], *COMPANIONS.get(setting.name, ()), *address]


def server_with(setting, value):
    if setting.applies_to is AppliesTo.URL:
        return with_settings(ServerTarget("a", url=URL), {setting: value})
    return with_settings(ServerTarget("a", command=("server",)), {setting: value})


def containing(setting, text):
    """Return a value of the setting's kind that contains the text, at the place of a secret."""
    return {
        ValueKind.FILE: Path(text),
        ValueKind.FOLDER: Path(text),
        ValueKind.PATHS: (Path("first"), Path(text)),
        ValueKind.URL: f"http://me:{text}@127.0.0.1:9",
        ValueKind.COMMAND: ("run", "--token", text),
        ValueKind.HEADERS: {"X-Api-Key": text},
        ValueKind.ENVIRONMENT: {"API_KEY": text},
    }.get(setting.kind, text)


def copied_as_send(server):
    connection = Connection(1, server.client_name or OUR_CLIENT_NAME, target=server)
    exchange = Exchange(1, 0, 0, "ping", None, '{"method": "ping"}', "", 0, connection=connection)
    return requests.send_command(replace(exchange, is_modern=server.era is Era.MODERN), PosixShell()).text


def test_each_field_is_a_setting_or_is_known_to_be_none():
    undeclared = {each.name for each in (*fields(ServerTarget), *fields(OAuth))} - {s.name for s in SETTINGS}
    about_its_origin = {"project_file", "is_from_project", "saved_id", "shown_as", "known_secrets"}
    about_variables = {"is_literal", "text_variables", "keeps_unset_variables"}
    assert undeclared == {"name", "oauth", *about_its_origin, *about_variables}


@each_option
def test_an_option_survives_init_and_the_project_file(setting, folder):
    assert run(["init", "--name=a", *command_line(setting)]) == 0
    server = server_of(open_project(folder / FILE_NAME).servers["a"].template)
    assert setting.value_in(server) == example(setting)[1] != setting.default


@each_option
def test_an_option_survives_saving_and_loading(setting):
    assert run(["servers", "add", "a", *command_line(setting)]) == 0
    assert setting.value_in(find_saved("a").target()) == example(setting)[1]


@each_option
def test_an_option_survives_copying_as_send(setting, monkeypatch):
    monkeypatch.setattr(requests, "_SETTINGS_LEFT_OUT", ("era", "client_name"))
    assert run(["servers", "add", "a", *command_line(setting)]) == 0
    text = copied_as_send(find_saved("a").target()).replace("${MCP_CLIENT_SECRET:?}", "${APP_SECRET}")
    words = shlex.split(text.replace("\\\n", "").replace("--method ping", ""), comments=True)
    assert run(["servers", "add", "b", *words[2:]]) == 0
    assert setting.value_in(find_saved("b").target()) == example(setting)[1]


def test_a_copied_command_leaves_out_the_settings_of_a_verification():
    settings = {"build": ("make",), "cwd": Path("sub"), "watched": (Path("sub"),), "concurrency": 2}
    server = ServerTarget("a", url=URL, looks_again=False, **settings)
    assert copied_as_send(server) == copied_as_send(ServerTarget("a", url=URL))


@each(SECRET_SETTINGS)
def test_a_copied_command_has_no_secret(setting, monkeypatch):
    monkeypatch.setattr(requests, "_SETTINGS_LEFT_OUT", ())
    text = copied_as_send(server_with(setting, containing(setting, SECRET)))
    assert SECRET not in text and "# Set MCP_" in text


def test_the_settings_without_an_option_survive_too(folder):
    words = ["--source=sub", "--env=APP_SECRET", "--", "server", "x"]
    assert run(["init", "--name=b", *words]) == run(["servers", "add", "a", *words]) == 0
    project = open_project(folder / FILE_NAME)
    saved = find_saved("a").target()
    for server in (saved, server_of(project.servers["b"].template)):
        assert (server.command, server.passed_env) == (("server", "x"), ("APP_SECRET",))
    assert saved.source == project.settings.source == folder / "sub"


@each(setting for setting in SETTINGS if setting.option and setting.kind is not ValueKind.SECRET)
def test_an_option_is_refused_where_it_does_not_apply(setting, capsys):
    wrong_target = {
        AppliesTo.URL: ["--", "server"],
        AppliesTo.COMMAND: [URL],
        AppliesTo.PROCESS: [URL],
    }.get(setting.applies_to, ["sub"])
    status = run(["init", example(setting)[0], *wrong_target])
    is_refused = f"{setting.option} does not apply" in capsys.readouterr().err
    assert (status, is_refused) == ((0, False) if setting.applies_to is AppliesTo.ANY else (2, True))


@each(setting for setting in SETTINGS if setting.option and setting.risk is Risk.HIGH)
def test_a_risky_option_is_refused_for_two_servers(setting, capsys):
    assert run(["diff", example(setting)[0], "demo", "demo-next"]) == 2
    assert f"{setting.option} does not apply to two live targets" in capsys.readouterr().err


def test_only_these_settings_are_trusted_more():
    assert {setting.name for setting in SETTINGS if setting.risk is Risk.LOW} == {"ca_file"}
    assert {setting.name for setting in SETTINGS if setting.risk is Risk.NONE} == {
        *(
            "source",
            "watched",
            "era",
            "transport",
            "client_name",
            "timeout",
            "wait",
            "concurrency",
            "samples",
            "looks_again",
        )
    }


@each_option
def test_the_question_about_a_projects_server_shows_what_has_a_risk(setting):
    effects = effects_of(server_with(setting, example(setting)[1]))
    assert (setting.label in dict(effects)) is (setting.risk is not Risk.NONE)
    assert SECRET not in str(effects)


@each_option
def test_an_agreement_covers_what_has_a_risk_whatever_its_label(setting, monkeypatch):
    server = server_with(setting, example(setting)[1])
    agree(with_settings(server, {setting: setting.value_in(ServerTarget(""))}))
    assert has_agreed(server) is (setting.risk is Risk.NONE)
    agree(server)
    monkeypatch.setattr(agreements, "SETTINGS", [replace(each, label="Reworded") for each in SETTINGS])
    assert has_agreed(server)


@each(setting for setting in SETTINGS if setting.takes_variables)
def test_a_variable_is_expanded_then_masked_and_restored(setting):
    template = server_with(setting, containing(setting, "${APP_SECRET}"))
    assert "${APP_SECRET}" in str(setting.value_in(masked(template)))
    server = expanded(template)
    assert setting.value_in(server) == containing(setting, SECRET)
    assert SECRET not in str(setting.value_in(masked(server)))
    assert unmasked(shown_for_editing(server), server) == server


@each(SECRET_SETTINGS)
def test_a_secret_is_masked_and_not_remembered(setting):
    server = server_with(setting, containing(setting, SECRET))
    assert SECRET in set(Secrets.of(server))
    assert SECRET not in repr(server) + str(setting.value_in(masked(server)))
    assert SECRET not in recent.encode([recent.TypedServer.of(server)])


def test_a_path_that_starts_with_a_variable_is_not_made_absolute(folder):
    server = ServerTarget("a", cwd=Path("${ROOT}/x"), watched=(Path("${ROOT}/y"), Path("z")))
    assert with_absolute_paths(server) == replace(server, watched=(Path("${ROOT}/y"), folder / "z"))


@pytest.mark.parametrize("word", ["~nobody-x/a", "~1.2", "a/~", "~\0", "~a\0/b", "~\ud800", "~.", ""])
def test_a_tilde_that_names_no_home_folder_stays(word):
    assert expand_home(word) == word


@posix_only("it needs a user whose name is known")
def test_a_tilde_is_a_home_folder():
    assert expand_home("~") == str(Path.home()) and expand_home("~/a") == f"{Path.home()}/a"
    assert expand_home("~root/a") == os.path.expanduser("~root/a") != "~root/a"  # noqa: PTH111
