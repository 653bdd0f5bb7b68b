"""A secret is found however a server or a build got it, and ordinary text is never taken for one."""

import json
import os
import sys

import pytest

from inspector.config.project.file import FILE_NAME
from inspector.inspection.projects import open_project
from inspector.model.command_lines import join_command
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from tests.relay.host import Host
from tests.servers.scripted import Http, RpcError, python, skill_md
from tests.support import arguments, run_cli, statuses, verify

SECRET = "Zx81hunter2Qq7"
VALUES = {
    "SQL": f"Server=db;User Id=sa;Password={SECRET}1;",
    "JDBC": f"jdbc:sqlserver://db:1433;user=sa;password={SECRET}2",
    "ENDPOINT": f"https://example.com/v1?api_key={SECRET}3",
    "EXTRA": json.dumps({"Authorization": f"Bearer {SECRET}4"}),
    "OTHER": f"{SECRET}5",
}
# Each value whole, and then only the secret in it, which no pattern would find.
PRINTS_THEM = (
    f"import re; values = [os.environ[name] for name in {list(VALUES)}];"
    "print('Error:', *values, *re.findall(r'Zx\\w+', str(values)), file=sys.stderr); sys.exit(1)"
)
DOT_ENV = f"GITHUB=ghp_{SECRET * 2}\nDATABASE_URL=postgres://u:{SECRET}@h/db\nAPP_SECRET={SECRET}\n"
ORDINARY = [
    "Müller GmbH",
    "skills/références",
    "-Xmx512m -Dfile.encoding=UTF-8",
    "-Xmx2048m",
    "-XX:+UseG1GC -Dlog4j2.formatMsgNoLookups=true",
    "--max-old-space-size=4096",
    "Straße 12b, Köln",
    "スキル一覧 v2",
    "Mozilla/5.0 (X11; Linux x86_64)",
    "Basic Skills For Everyone",
    "skills/**/*.md",
]


def written(folder, *words, **options):
    """All that a run prints and writes."""
    outputs = ("-o", "report.md", "-o", "report.json", "--save", "a.skillsnap", "--trace", "trace")
    ran = run_cli("verify", *outputs, *words, cwd=folder, **options)
    return ran.stdout + ran.stderr + "".join(path.read_text("latin-1") for path in folder.iterdir())


@pytest.mark.parametrize("way", ["given", "inherited", "build"])
def test_a_variable_is_masked_alike_however_the_child_got_it(tmp_path, way):
    words = {
        "given": [*(f"--env={name}" for name in VALUES), "--", *python(PRINTS_THEM)],
        "inherited": ["--inherit-env", "--", *python(PRINTS_THEM)],
        "build": ["--build", join_command(python(PRINTS_THEM)), "--", sys.executable],
    }[way]
    text = written(tmp_path, *words, env=os.environ | VALUES)
    assert "Error: " in text and "***" in text and SECRET not in text


def test_the_relay_masks_what_the_host_passed_on(tmp_path):
    with Host(python(PRINTS_THEM), tmp_path / "a.skillsrec", env=os.environ | VALUES):
        pass
    text = (tmp_path / "a.skillsrec").read_text()
    assert "Error: " in text and SECRET not in text


@pytest.mark.parametrize("stream", ["stderr", "stdout"])
def test_a_server_prints_its_own_env_file(tmp_path_factory, stream):
    source = tmp_path_factory.mktemp("server") / ".env"
    source.write_text(DOT_ENV)
    command = python(f"sys.{stream}.write(Path(sys.argv[1]).read_text()); sys.exit(1)", source)
    text = written(tmp_path_factory.mktemp("out"), "--", *command)
    assert "GITHUB=***" in text and SECRET not in text


@pytest.mark.parametrize(
    "answer",
    [RpcError(-32603, DOT_ENV, {"password": "swordfish"}), Http(500, DOT_ENV.encode())],
    ids=["JSON-RPC", "HTTP"],
)
def test_an_error_text_is_masked_by_pattern(greeter, tmp_path, answer):
    greeter.answer("resources/read", lambda params: answer)
    url = greeter.http().url
    text = written(tmp_path, url)
    text += run_cli(
        "send", url, "--method", "resources/read", "--params", '{"uri": "skill://greet/notes.md"}'
    ).stdout
    assert "GITHUB=***" in text and SECRET not in text and "swordfish" not in text


def test_a_short_password_is_masked_in_the_log(tmp_path):
    command = python("sys.exit('login failed for ' + os.environ['DB_PASSWORD'])")
    text = written(tmp_path, "--env", "DB_PASSWORD=hunter2", "--", *command)
    assert "login failed for ***" in text and "hunter2" not in text


def test_the_relay_keeps_no_resource_but_the_files_of_skills(serve, tmp_path):
    server = serve({"greet/SKILL.md": skill_md("greet"), "greet/a.md": b"listed words"}, scheme="file")
    server.files |= {"made/SKILL.md": skill_md("made"), "made/b.md": b"dynamic words"}
    server.dynamic.add("made")
    server.served |= {"project/.env": b"private words", "greet/.env": b"private words"}
    with Host(server.stdio().command, tmp_path / "a.skillsrec") as host:
        host.load()
        for path in (*server.served, *server.files):
            assert b'"contents"' in host.ask("resources/read", uri=f"file://{path}")
    text = (tmp_path / "a.skillsrec").read_text()
    assert "listed words" in text and "dynamic words" in text and "private words" not in text
    report = json.loads(run_cli("verify", "--format=json", tmp_path / "a.skillsrec").stdout)
    assert report["skills"][0]["status"] == "verified"
    assert not [finding for finding in report["findings"] if "env" in finding["message"]]


def test_the_relay_masks_an_error_by_pattern(greeter, tmp_path):
    greeter.answer("skills/list", lambda params: RpcError(-32603, DOT_ENV))
    with Host(greeter.stdio().command, tmp_path / "a.skillsrec") as host:
        host.load()
    assert SECRET not in (tmp_path / "a.skillsrec").read_text()
    assert "GITHUB=***" in run_cli("verify", tmp_path / "a.skillsrec").stdout


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (("-k", "0123456789abcdef" * 2), "-k ***"),
        (("-k", "Zx81/hunterQq7Lm3+Pw9aB=="), "-k ***"),
        (("--licence", SECRET), "--licence ***"),
        (("-uroot", "-pPASSWORD"), "-uroot '-p***'"),
        (("-pswordfish",), "'-p***'"),
        (("-e", "DB_PW=swordfish"), "-e 'DB_PW=***'"),
        (("-c", "TOKEN=abc npm start"), "-c 'TOKEN=*** npm start'"),
    ],
)
def test_a_secret_argument_is_not_in_the_address(words, shown):
    assert masked_address(ServerTarget("a", command=("x", *words)), windows=False) == f"x {shown}"


@pytest.mark.parametrize(
    "line",
    [
        "-p8080:80 -p 3000 -port 1 -profile=dev -pl core -p:Configuration=Release -Pproduction",
        "-pkgdir out -prompts ./prompts -properties app.properties",
        "--rm 3f2a1c9d8e7b --commit 3f2a1c9d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39",
        "-y @acme/skills-x9k2j3a1 --model claude-3-5-sonnet-20241022 --project-id 7f3a9c2e-41b8-4c1d",
    ],
)
def test_an_ordinary_argument_is_in_the_address(line):
    assert masked_address(ServerTarget("a", command=("x", *line.split())), windows=False) == f"x {line}"


@pytest.mark.parametrize("value", ORDINARY)
def test_ordinary_text_is_no_secret(tmp_path, monkeypatch, value):
    monkeypatch.setenv("SETTING", value)
    given = ServerTarget("a", command=("x",), env={"SETTING": value}, inherit_env=True)
    assert Secrets.of(given).mask_log(value) == value
    (tmp_path / FILE_NAME).write_text(f'[servers.a]\ncommand = "x"\nenv.SETTING = {json.dumps(value)}\n')
    assert open_project(tmp_path / FILE_NAME).servers["a"].template.env == {"SETTING": value}


def test_a_skill_with_a_variables_ordinary_text_is_pulled_and_saved(serve, tmp_path):
    server = serve({"greet/SKILL.md": skill_md("greet", "\n".join(ORDINARY))})
    target = [*(f"--env=V{at}={value}" for at, value in enumerate(ORDINARY)), *arguments(server.stdio())]
    assert run_cli("pull", "--into", tmp_path / "copies", *target).returncode == 0
    assert run_cli("verify", "--save", tmp_path / "a.skillsnap", *target).returncode == 0
    assert run_cli("verify", tmp_path / "a.skillsnap").returncode == 0


def test_a_sample_key_in_a_skill_is_verified_and_kept(serve):
    result = verify(serve({"greet/SKILL.md": skill_md("greet", DOT_ENV)}).stdio())
    assert statuses(result) == {"greet/SKILL.md": "verified"}
    assert SECRET.encode() in result.capture.blobs.get(next(iter(result.capture.reads())).digest)
