from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.config.project.file import FILE_NAME, RunSettings, find_project_file, parse_project
from inspector.config.project.secrets import with_variables
from inspector.config.project.write import with_server
from inspector.config.servers.variables import expanded
from inspector.inspection.projects import open_project
from inspector.model.errors import InputError
from inspector.model.settings.target import OAuth, ServerTarget
from tests.platforms import posix_only

SAMPLE = Path(__file__).parents[1] / "data" / "project-v1.toml"
TOKEN = "tok_8f3a9c2e71b64d05a1"


def test_the_sample_opens_whole():
    project = open_project(SAMPLE)
    here = SAMPLE.parent
    assert project.settings == RunSettings(
        here / "skills", ("claude-code",), here / "skills-baseline.json", True
    )
    local = project.servers["local"].template
    assert (local.command, local.build) == (("node", "dist/server.js"), ("npm", "run", "build"))
    assert (local.cwd, local.watched, local.env["LOG_LEVEL"]) == (here, (here / "templates",), "debug")
    staging = project.servers["staging"]
    assert (staging.template.timeout, staging.settings.baseline) == (60, here / "staging-baseline.json")
    assert project.ignores[0].scope == "broken-link in examples of pdf"


def test_a_file_as_an_editor_on_windows_saves_it(tmp_path):
    clean = tmp_path / FILE_NAME
    clean.write_text(SAMPLE.read_text("utf-8"))
    expected = open_project(clean)
    typed = (
        SAMPLE.read_text("utf-8").replace('"skills"', "' .\\skills\\ '  # ours").replace('"pdf"', '" pdf "')
    )
    clean.write_bytes(b"\xef\xbb\xbf" + typed.replace("\n", " \r\n").encode())
    assert open_project(clean) == expected


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r".venv\Scripts\python ..\server.py", [r".venv\Scripts\python", r"..\server.py"]),
        (r'"C:\Program Files\node" my\ server.js \"', [r"C:\Program Files\node", "my server.js", '"']),
        (r"x a\\b", ["x", r"a\b"]),
    ],
)
def test_a_command_on_one_line_keeps_the_backslashes_of_its_paths(tmp_path, line, words):
    project = parse_project(f"[servers.a]\ncommand = '''{line}'''", tmp_path / FILE_NAME)
    assert list(project.servers["a"].template.command) == words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("strcit = true", "`strcit` is not a known key. Did you mean `strict`?"),
        ("host = []", "Did you mean `hosts`?"),
        ('command = "x"', "It belongs under [servers.NAME]."),
        (
            '[servers.a]\ncommand = "x"\nclient-name = "y"',
            "`servers.a.client-name` is not a known key. Did you mean `client_name`?",
        ),
        ('[servers.a]\ncommand = "x"\nargs = []', "Did you mean `command`?"),
        ('strict = "yes"', "`strict` must be true or false"),
        ("[servers.a]", "needs either `command` or `url`"),
        ('[servers.a]\nurl = "http://h"\nenv = {}', "applies only to a server with `command`"),
        ('[servers.a]\ncommand = "a && b"', "runs without a shell"),
        ('[servers.demo]\ncommand = "x"', "built-in server"),
        ('[[ignore]]\nrule = "broken-link"', "`ignore[1]` needs a `reason`"),
        ('[[ignore]]\nreason = "All of it."', "needs a `rule`, a `skill` or a `path`"),
        ('[[ignore]]\nrule = "brokn-link"\nreason = "x"', "Did you mean broken-link?"),
        ('ignore = ["broken-link"]', "begin each with [[ignore]]"),
        ('hosts = ["claude_code"]', "Did you mean claude-code?"),
        ('baseline = "../../.profile"', "must be inside the project's folder"),
        ("format_version = 2\nnew = 1", "has format 2"),
        ("source = skills", "is not valid TOML"),
    ],
)
def test_an_invalid_key_is_named(tmp_path, text, words):
    (tmp_path / FILE_NAME).write_text(text)
    with pytest.raises(InputError) as raised:
        open_project(tmp_path / FILE_NAME)
    assert words in str(raised.value)


@pytest.mark.parametrize(
    "line",
    [
        f'url = "https://h/mcp?token={TOKEN}"',
        f'url = "https://h/mcp"\nheaders = {{ Authorization = "Bearer {TOKEN}" }}',
        f'url = "https://h/mcp"\nheaders = {{ Authorization = "Bearer ${{TOKEN:-{TOKEN}}}" }}',
        f'url = "https://h/mcp"\noauth = {{ client_secret = "{TOKEN}" }}',
        f'command = "x --api-key {TOKEN}"',
        f'command = "x"\nenv = {{ API_TOKEN = "{TOKEN}" }}',
    ],
)
def test_a_secret_is_refused_without_being_repeated(tmp_path, line):
    with pytest.raises(InputError, match="looks like a secret") as raised:
        parse_project(f"[servers.a]\n{line}", tmp_path / FILE_NAME)
    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize(
    ("target", "names"),
    [
        (ServerTarget("a", url=f"https://h/mcp?api_key={TOKEN}&v=2"), ["MCP_API_KEY"]),
        (
            ServerTarget("a", url="https://h", headers={"Authorization": f"Bearer {TOKEN}", "X-Team": "a"}),
            ["MCP_TOKEN"],
        ),
        (ServerTarget("a", url="https://h", oauth=OAuth("me", TOKEN, "https://i")), ["MCP_CLIENT_SECRET"]),
        (ServerTarget("a", command=("x", "--token", TOKEN), env={"MODE": "fast"}), ["MCP_TOKEN"]),
        (ServerTarget("a", command=("x",), env={"DB_PASSWORD": TOKEN}), ["DB_PASSWORD"]),
    ],
)
def test_a_server_is_written_with_variables_and_comes_back_the_same(tmp_path, monkeypatch, target, names):
    safe, needed = with_variables(target)
    text = with_server("", tmp_path, safe, RunSettings())
    assert needed == names and TOKEN not in text
    monkeypatch.setenv(names[0], TOKEN)
    back = expanded(parse_project(text, tmp_path / FILE_NAME).servers["a"].template)
    settings = ("url", "command", "headers", "env", "oauth")
    assert [getattr(back, name) for name in settings] == [getattr(target, name) for name in settings]


def test_a_login_inside_a_url_or_a_variable_is_taken_out():
    address = f"postgres://me:{TOKEN}@h/db"
    safe, needed = with_variables(
        ServerTarget("a", command=("x", f"--to=https://u:{TOKEN}2@h"), env={"DB": address})
    )
    assert (safe.command[1], safe.env, needed) == (
        "--to=https://u:${MCP_PASSWORD}@h",
        {"DB": "${DB}"},
        ["MCP_PASSWORD", "DB"],
    )


@given(
    st.lists(st.text("ab \"'\\#=\n\té[", min_size=1), min_size=1, max_size=4),
    st.text('a." é').map(lambda rest: f"a{rest}".strip()),
)
def test_any_command_and_name_survive_the_file(words, name):
    text = with_server("", Path("/p"), ServerTarget(name, command=tuple(words)), RunSettings())
    assert parse_project(text, Path("/p", FILE_NAME)).servers[name].template.command == tuple(words)


def test_it_is_found_upward_as_far_as_the_top_of_a_repository(tmp_path):
    (tmp_path / FILE_NAME).touch()
    (tmp_path / "a" / "b").mkdir(parents=True)
    assert find_project_file(tmp_path / "a" / "b") == tmp_path / FILE_NAME
    (tmp_path / "a" / ".git").mkdir()
    assert find_project_file(tmp_path / "a" / "b") is None


@posix_only("Windows has no sticky folders")
def test_one_that_anybody_could_have_put_there_is_not_found(tmp_path):
    (tmp_path / FILE_NAME).touch()
    tmp_path.chmod(0o1777)
    assert find_project_file(tmp_path) is None
