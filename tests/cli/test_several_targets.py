"""`verify A B` and `verify --all`."""

import json
import sys

import pytest

from inspector.config.servers.saved_servers import save_server
from inspector.model.settings.target import ServerTarget
from tests.servers.scripted import SILENCE, skill_md
from tests.support import arguments, free_port, is_alive, run_cli, wait_for, write_tree
from tests.terminals import running

TOKEN = "tok-Zq81hV0c2mXw94Lp"


def report_of(*words, **options):
    done = run_cli("verify", "--format=json", *words, **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def verdicts(report):
    return {row["name"]: row["verdict"] for row in report["targets"]}


def write_project(folder, servers, top=""):
    tables = "".join(f"[servers.{name}]\n{keys}\n" for name, keys in servers.items())
    (folder / "skills-inspector.toml").write_text(f"{top}\n{tables}")


def url_of(server):
    return f'url = "{server.http().url}"'


@pytest.fixture
def drifted(serve):
    """Makes a server whose skill of this name has a mismatch."""

    def make(name):
        server = serve({f"{name}/SKILL.md": skill_md(name), f"{name}/notes.md": b"one\n"})
        server.served[f"{name}/notes.md"] = b"other\n"
        return server

    return make


def test_the_status_is_that_of_the_worst_target(greeter, drifted):
    good, bad, down = greeter.http().url, drifted("a").http().url, f"http://127.0.0.1:{free_port()}/mcp"
    assert report_of(good, *arguments(greeter.stdio()))[0] == 0
    assert report_of(good, down)[0] == 3
    status, report = report_of(down, bad, good)
    assert (status, report["verdict"], report["findings"]) == (1, "failed", [])
    assert [each["server"]["address"] for each in report["reports"]] == [down, bad, good]
    assert "refused" in report["targets"][0]["remark"]


def test_what_cannot_be_opened_hides_no_other_target(greeter, tmp_path):
    unset = f'{url_of(greeter)}\nheaders = {{ Authorization = "Bearer ${{NOT_SET_ANYWHERE}}" }}'
    write_project(tmp_path, {"unset": unset, "good": url_of(greeter)})
    (tmp_path / "broken.skillsnap").write_bytes(b"PK")
    status, report = report_of("unset", "./gone", "broken.skillsnap", "git:x:y", "good", cwd=tmp_path)
    assert status == 3 and list(verdicts(report).values()) == ["incomplete"] * 4 + ["passed"]
    assert "NOT_SET_ANYWHERE" in report["targets"][0]["remark"]
    assert {each["findings"][0]["rule"] for each in report["reports"][:4]} == {"cannot-open"}


def test_all_gives_each_server_its_own_settings(greeter, drifted, tmp_path):
    write_tree(tmp_path, {"other/x/SKILL.md": skill_md("x"), "plain/file": b""})
    servers = {
        "plain": url_of(greeter),  # a folder of that name does not shadow it
        "sourced": f'{url_of(greeter)}\nsource = "other"',
        "ignored": url_of(drifted("a")),
    }
    write_project(tmp_path, servers, 'ignore = [{ skill = "a", reason = "Old" }]')
    status, report = report_of("--all", cwd=tmp_path)
    assert status == 1 and verdicts(report) == {"plain": "passed", "sourced": "failed", "ignored": "passed"}
    assert "ignored" in report["targets"][2]["remark"]


def test_all_without_a_project_verifies_the_saved_servers(greeter, tmp_path):
    done = run_cli("verify", "--all", cwd=tmp_path)
    assert done.returncode == 2 and "no saved server" in done.stderr
    save_server(ServerTarget("mine", url=greeter.http().url))
    assert verdicts(report_of("--all", cwd=tmp_path)[1]) == {"mine": "passed"}


def test_all_with_a_config_verifies_its_servers(greeter, tmp_path):
    servers = {name: {"type": "http", "url": greeter.http().url} for name in "ab"}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    assert list(verdicts(report_of("--all", "--config", tmp_path / "mcp.json")[1])) == ["a", "b"]


def test_a_target_is_verified_once_and_names_are_unique(tmp_path):
    for folder in "abc":
        write_tree(tmp_path, {f"{folder}/skills/x/SKILL.md": skill_md("x")})
    words = ["a/skills", tmp_path / "a/skills", tmp_path / "b/skills", tmp_path / "c/skills"]
    assert list(verdicts(report_of(*words, cwd=tmp_path)[1])) == ["a/skills", "skills", "skills (2)"]


@pytest.mark.parametrize(
    "option",
    [("--header", f"X-Key: {TOKEN}"), ("--client-id", "me"), ("--env", "A=b"), ("--client-cert", __file__)],
)
def test_a_credential_is_refused_if_it_could_reach_another_server(greeter, tmp_path, option):
    write_project(tmp_path, {"only": url_of(greeter)})
    for words in (["--all"], ["only", greeter.http().url]):
        done = run_cli("verify", *option, *words, cwd=tmp_path)
        assert done.returncode == 2 and f"{option[0]} does not apply" in done.stderr
    assert not greeter.requests


def test_a_header_for_a_server_that_cannot_be_resolved_does_not_go_to_the_other(greeter, tmp_path):
    write_project(tmp_path, {"unset": 'url = "https://${NOT_SET_ANYWHERE}/mcp"'})
    done = run_cli("verify", "--header", f"X-Key: {TOKEN}", "unset", greeter.http().url, cwd=tmp_path)
    assert done.returncode == 2 and not greeter.requests


def test_options_reach_the_targets_that_they_fit(greeter, tmp_path):
    write_tree(tmp_path, greeter.files)
    assert report_of("--header", f"X-Key: {TOKEN}", greeter.http().url, tmp_path)[0] == 0
    assert greeter.http_headers
    assert report_of("--transport", "http", greeter.http().url, *arguments(greeter.stdio()))[0] == 0


@pytest.mark.parametrize(
    "words",
    [
        ["python", "server.py"],
        ["A=b", "node", "server.py"],
        [sys.executable, "server.py"],
        ["no-such-program", "serve"],
        ["--header", "Authorization:", "Bearer", TOKEN, "demo"],
    ],
)
def test_a_command_or_header_without_quotes_is_explained(tmp_path, words):
    (tmp_path / "server.py").touch()
    done = run_cli("verify", *words, cwd=tmp_path)
    assert done.returncode == 2 and "put a command after `--`" in done.stderr
    assert TOKEN not in done.stderr + done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--watch", "takes one target"),
        ("--save a.skillsnap", "takes a folder"),
        ("--trace a.jsonl", "takes a folder"),
        ("--all", "not both"),
        ("--update-baseline", "needs --baseline"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, words, message):
    done = run_cli("verify", "demo", "demo-next", *words.split(), cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr and not list(tmp_path.iterdir())


def test_each_target_gets_a_snapshot_and_a_trace(greeter, drifted, tmp_path):
    write_project(tmp_path, {"one": url_of(greeter), "One": url_of(drifted("bad"))})
    assert report_of("--all", "--save", "out", "--trace", "out", cwd=tmp_path)[0] == 1
    snapshots = ["out/one.skillsnap", "out/one-2.skillsnap"]
    assert list(verdicts(report_of(*snapshots, cwd=tmp_path)[1]).values()) == ["passed", "failed"]
    assert "skill://bad" not in (tmp_path / "out/one.jsonl").read_text("utf-8")
    assert "skill://bad" in (tmp_path / "out/one-2.jsonl").read_text("utf-8")
    again = run_cli("verify", "one.skillsnap", "one-2.skillsnap", "--save", ".", cwd=tmp_path / "out")
    assert again.returncode == 2 and "cannot also be an output" in again.stderr


def test_no_output_has_the_secret_of_another_target(greeter, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", TOKEN)
    leaking = serve({"a/SKILL.md": skill_md("a", description=f"Uses {TOKEN} to sign in.")})
    owner = f'{url_of(greeter)}\nheaders = {{ X-Key = "${{KEY}}" }}'
    write_project(tmp_path, {"owner": owner, "leaking": url_of(leaking)})
    done = run_cli("verify", "--all", "--save=out", "--trace=out", "--format=json", cwd=tmp_path)
    assert "Uses *** to" in (tmp_path / "out/leaking.jsonl").read_text("utf-8") and TOKEN not in done.stdout
    assert "The snapshot leaves out" in done.stderr


def test_the_baseline_is_updated_for_each_complete_run(drifted, tmp_path):
    first, second = drifted("a"), drifted("b")
    write_project(tmp_path, {"a": url_of(first), "b": url_of(second)}, 'baseline = "known.json"')

    def lines():
        rows = json.loads((tmp_path / "known.json").read_bytes())["known_findings"]
        return {(row["target"], row["skill"]) for row in rows}

    assert report_of("--all", "--update-baseline", cwd=tmp_path)[0] == 0
    assert lines() == {("a", "a"), ("b", "b")} and report_of("--all", cwd=tmp_path)[0] == 0
    first.served.clear()
    second.close()
    done = run_cli("verify", "--all", "--update-baseline", cwd=tmp_path)
    assert done.returncode == 3 and "not updated for b" in done.stderr and lines() == {("b", "b")}


def test_unnamed_servers_keep_each_others_findings_in_a_baseline(drifted, tmp_path):
    words = [drifted("a").http().url, drifted("b").http().url, "--baseline", tmp_path / "known.json"]
    assert report_of(*words, "--update-baseline")[0] == 0
    status, report = report_of(*words)
    assert status == 0 and [each["baseline"]["fixed"] for each in report["reports"]] == [[], []]


def test_ctrl_c_gives_a_partial_report_and_stops_every_server(serve, tmp_path):
    servers = {name: serve({"a/SKILL.md": skill_md("a")}) for name in "xy"}
    tables = {}
    for name, server in servers.items():
        server.answer("resources/read", lambda _: SILENCE)
        command = server.stdio_after(f"Path('{name}.pid').write_text(str(os.getpid()))").command
        tables[name] = f"command = {json.dumps(command)}"
    write_project(tmp_path, tables)
    with running(tmp_path / "log", "verify", "--all", "-o", "report.json", cwd=tmp_path) as terminal:
        wait_for(lambda: all(server.asked("resources/read") for server in servers.values()))
    assert terminal.process.returncode == 3
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert [(row["verdict"], row["skills"]) for row in report["targets"]] == [("incomplete", 1)] * 2
    assert not any(is_alive((tmp_path / f"{name}.pid").read_text()) for name in servers)


def test_only_the_help_of_verify_mentions_a_folder_for_several_targets():
    words = "For several targets, a folder"
    assert words in " ".join(run_cli("verify", "--help").stdout.split())
    assert words not in " ".join(run_cli("init", "--help").stdout.split())
