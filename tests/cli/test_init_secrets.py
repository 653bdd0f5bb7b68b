"""`init` writes no secret, and never changes what a command does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.cli.program import run
from inspector.config.project.file import FILE_NAME
from inspector.config.project.secrets import with_variables
from inspector.config.servers.variables import map_texts, only_these
from inspector.inspection.projects import open_project
from inspector.model.settings.target import ServerTarget
from tests.secrets.test_inputs import ORDINARY
from tests.support import run_cli

KEY = "0123456789abcdef" * 2


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def template(*words):
        assert run(["init", *words]) == 0
        return open_project(tmp_path / FILE_NAME).servers["local"].template

    return template


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        (("-k", KEY), ("-k", "${MCP_SECRET}")),
        (("-pPASSWORD",), ("-p${MCP_PASSWORD}",)),
        (("-e", "DB_PW=swordfish"), ("-e", "DB_PW=${MCP_DB_PW}")),
        (("-e", "PGPASSWORD=postgres", "postgres"), ("-e", "PGPASSWORD=${MCP_PGPASSWORD}", "postgres")),
        (("postgres://postgres:postgres@h/postgres",), ("postgres://postgres:${MCP_PASSWORD}@h/postgres",)),
        (("--token", "abc123def", "abc123def"), ("--token", "${MCP_TOKEN}", "${MCP_TOKEN}")),
        (("-c", "NPM_TOKEN=abc npm run build"), ("-c", "NPM_TOKEN=${MCP_NPM_TOKEN} npm run build")),
        (("-c", 'export API_KEY="a b"; make'), ("-c", 'export API_KEY="${MCP_API_KEY}"; make')),
        (("-c", "export API_KEY=abc; make"), ("-c", "export API_KEY=${MCP_API_KEY}; make")),
        (("-c", "A=1 TOKEN=abc make && x"), ("-c", "A=1 TOKEN=${MCP_TOKEN} make && x")),
    ],
)
def test_only_the_secret_becomes_a_variable(init, typed, written):
    assert init("--", "x", *typed).command == ("x", *written)


def test_a_build_keeps_its_command(init):
    build = init("--build", 'sh -c "NPM_TOKEN=abc123 npm run build"', "--", "x").build
    assert build == ("sh", "-c", "NPM_TOKEN=${MCP_NPM_TOKEN} npm run build")


@pytest.mark.parametrize(
    "script",
    [
        "NPM_TOKEN=$MY_TOKEN npm run build",
        'x --token "$TOKEN" && y',
        "TOKEN=${TOKEN} make",
        "API_KEY=$(cat key.txt) make",
    ],
)
def test_a_reference_to_a_secret_stays(init, script):
    assert init("--", "sh", "-c", script).command[-1] == script


@pytest.mark.parametrize(
    "script", ["TOKEN=abc;make all", "for f in a b; do make ${f}; done", "make ${NAME%.md}"]
)
def test_a_script_that_would_change_is_refused(tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    assert run(["init", "--", "sh", "-c", script]) == 2
    assert not (tmp_path / FILE_NAME).exists()


@pytest.mark.parametrize("value", ORDINARY)
def test_ordinary_text_is_written_as_it_is(init, value):
    assert init("--env", f"SETTING={value}", "--", "x").env == {"SETTING": value}


def test_a_short_name_for_a_password_becomes_a_variable(init):
    assert init("--env", "DB_PW=swordfish", "--", "x").env == {"DB_PW": "${DB_PW}"}


def test_a_file_with_a_secret_that_is_only_guessed_still_opens(tmp_path):
    text = f'[servers.a]\ncommand = "x -k {KEY} -pPASSWORD"\nenv = {{ DB_PW = "swordfish" }}\n'
    (tmp_path / FILE_NAME).write_text(text)
    assert open_project(tmp_path / FILE_NAME).servers["a"].template.env == {"DB_PW": "swordfish"}


SECRET = "Zx81hunter2Qq7"
WORDS = st.sampled_from(["npm", "run", "build", "&&", "A=1", "-v", "./x", "--port 80"])
HOLDERS = st.sampled_from(
    ["TOKEN={}", "--token {}", "--api-key={}", "-p{}", "-k {}", "https://u:{}@h/x", "'password={}'"]
)


@given(st.lists(WORDS | HOLDERS, min_size=2, max_size=6), st.booleans())
def test_filling_in_the_secret_gives_the_typed_command_again(parts, is_script):
    line = " ".join(parts).replace("{}", SECRET)
    command = ("sh", "-c", line) if is_script else ("x", *line.replace("'", "").split())
    safe, names = with_variables(ServerTarget("a", command=command))
    assert SECRET not in str(safe.command)
    assert map_texts(safe, only_these(dict.fromkeys(names, SECRET))).command == command


def test_a_token_in_the_oauth_resource_is_not_written(tmp_path, data_home):
    token = "Zx81hunter2Qq7Lm3Pw9"
    words = ("http://127.0.0.1:9/mcp", "--oauth-resource", f"http://127.0.0.1:9/mcp?api_key={token}")
    assert run_cli("init", *words, cwd=tmp_path).returncode == 0
    run_cli("servers", "add", "docs", *words)
    written = (tmp_path / FILE_NAME).read_text() + (data_home / "servers.json").read_text()
    assert "api_key=${MCP_API_KEY}" in written and "api_key=***" in written and token not in written


def test_a_project_file_with_an_id_in_its_oauth_resource_opens(tmp_path):
    resource = "https://api.example.com/t/a1B2c3D4e5F6g7H8i9J0k1L2"
    text = f'[servers.a]\nurl = "https://api.example.com/mcp"\noauth.resource = "{resource}"\n'
    (tmp_path / FILE_NAME).write_text(text)
    assert open_project(tmp_path / FILE_NAME).servers["a"].template.oauth.resource == resource
