"""What `init` writes, and how a project's server takes variables."""

import json
import os
import sys

import pytest

from inspector.config.project.file import FILE_NAME, RunSettings
from inspector.inspection.projects import open_project, server_of, setup_for
from inspector.model.errors import InputError
from inspector.model.settings.target import OAuth, ServerTarget
from tests.platforms import windows_only
from tests.support import run_cli, write_tree

URL = "http://127.0.0.1:9/mcp"


def project(folder, text):
    (folder / FILE_NAME).write_text(text)
    return open_project(folder / FILE_NAME)


def written(folder, *words, **options):
    ran = run_cli("init", *words, cwd=folder, **options)
    assert ran.returncode == 0, ran.stderr
    return (folder / FILE_NAME).read_text("utf-8")


@pytest.mark.parametrize(
    "words",
    [
        ("--header", "X-Auth: swordfish", URL),
        (f"{URL}?auth=swordfish",),
        ("--env", "DB_KEY=swordfish", "--", "node", "server.js"),
        ("--", "node", "server.js", "--auth", "swordfish"),
    ],
)
def test_init_writes_nothing_that_a_report_would_mask(tmp_path, words):
    assert "swordfish" not in written(tmp_path, *words)


def test_init_does_not_write_what_a_variable_of_a_config_held(tmp_path):
    config = {"mcpServers": {"db": {"command": "node", "args": ["db.js", "${DB_PASSWORD}"]}}}
    (tmp_path / "mcp.json").write_text(json.dumps(config))
    text = written(tmp_path, "--config", "mcp.json", "db", env=os.environ | {"DB_PASSWORD": "swordfish"})
    assert "swordfish" not in text


def test_a_short_password_is_replaced_only_where_it_is_one(tmp_path):
    text = written(tmp_path, "--env", "PGPASSWORD=pg", "--", "node", "pg-server.js")
    assert '"pg-server.js"' in text and '"${PGPASSWORD}"' in text


def test_a_folder_that_is_named_as_the_password_stays_the_folder(tmp_path):
    (tmp_path / "postgres").mkdir()
    assert "cwd" not in written(tmp_path / "postgres", "--env", "PGPASSWORD=postgres", "--", "node", "s.js")


def test_init_keeps_plain_settings_as_they_are(tmp_path):
    text = written(tmp_path, "--env", "MODE=test", "--env", "PORT=3000", "--", "node", "dist/server.js")
    assert '"test"' in text and '"3000"' in text and '"dist/server.js"' in text


def test_a_command_runs_where_it_was_typed_if_the_file_lies_elsewhere(tmp_path):
    (tmp_path / "server").mkdir()
    run_cli("init", "--project", f"../{FILE_NAME}", "--", sys.executable, "s.py", cwd=tmp_path / "server")
    assert open_project(tmp_path / FILE_NAME).servers["local"].template.cwd == tmp_path / "server"


def test_init_writes_portable_paths_that_match_the_typed_command(tmp_path):
    write_tree(tmp_path, {"data/skills/a.txt": b""})
    command = ("node", f"dist{os.sep}server.js", f"data{os.sep}skills", r"CORP\me", r".+\.js")
    written(tmp_path, "--baseline", "b.json", "--", *command)
    opened = open_project(tmp_path / FILE_NAME)
    assert opened.servers["local"].template.command == ("node", "dist/server.js", "data/skills", *command[3:])
    typed = ServerTarget("", command=command, cwd=tmp_path)
    assert setup_for(typed, opened, RunSettings(), frozenset()).policy.baseline


@windows_only("it is about cmd")
def test_init_keeps_backslashes_for_cmd(tmp_path):
    write_tree(tmp_path, {"bin/run.cmd": b""})
    written(tmp_path, "--", "cmd", "/c", r"bin\run.cmd")
    assert open_project(tmp_path / FILE_NAME).servers["local"].template.command[-1] == r"bin\run.cmd"


def test_variables_are_filled_in_to_paths_the_build_and_the_sign_in(tmp_path, monkeypatch):
    values = {"OUT": str(tmp_path / "out"), "SUB": "lib", "STAGE": "dev", "PORT": "8123"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    opened = project(
        tmp_path,
        f"""[servers.a]
        url = "{URL}"
        build = "make ${{STAGE}}"
        cwd = "${{OUT}}"
        ca_file = "${{OUT}}/ca.pem"
        watch = ["${{SUB}}/x", "src/${{STAGE}}"]
        [servers.a.oauth]
        redirect_uri = "http://localhost:${{PORT}}/cb"
        client_metadata_url = "https://${{STAGE}}.example.com/client.json"
        resource = "https://${{STAGE}}.example.com/mcp"
        scope = ["read", "${{STAGE}}"]
        """,
    )
    server = server_of(opened.servers["a"].template)
    assert (server.cwd, server.ca_file) == (tmp_path / "out", tmp_path / "out" / "ca.pem")
    assert (server.build, server.watched) == (("make", "dev"), (tmp_path / "lib/x", tmp_path / "src/dev"))
    assert server.oauth == OAuth(
        scope="read dev",
        redirect_uri="http://localhost:8123/cb",
        client_metadata_url="https://dev.example.com/client.json",
        resource="https://dev.example.com/mcp",
    )


def test_a_typed_server_is_the_projects_though_the_file_has_a_variable_in_its_address(tmp_path, monkeypatch):
    monkeypatch.setenv("PORT", "9")
    opened = project(tmp_path, 'baseline = "b.json"\n[servers.a]\nurl = "http://127.0.0.1:${PORT}/mcp"\n')
    assert setup_for(ServerTarget("", url=URL), opened, RunSettings(), frozenset()).policy.baseline


@pytest.mark.parametrize("key", ["source", "baseline"])
def test_a_variable_where_none_is_filled_in_is_named(tmp_path, key):
    with pytest.raises(InputError, match=f"`{key}` cannot contain a variable"):
        project(tmp_path, f'{key} = "${{HERE}}/x"\n')


@pytest.mark.parametrize("name", ["./skills", "skills/", "~", "old.skillsnap"])
def test_a_server_cannot_pose_as_a_path_that_is_not_there(tmp_path, name):
    (tmp_path / FILE_NAME).write_text(f'[servers."{name}"]\ncommand = "touch ran"\n')
    assert run_cli("verify", name, cwd=tmp_path).returncode == 2
    assert not (tmp_path / "ran").exists()
