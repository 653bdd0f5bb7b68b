"""The GitHub Action's own shell step and the pre-commit hook's command, as far as they run without either."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import pytest
import yaml

from inspector.model.command_lines import join_command
from tests.platforms import IS_WINDOWS, needs_certificate_checks
from tests.servers.mutual_tls import Certificates
from tests.servers.scripted import Http, RpcError, skill_md
from tests.support import free_port, run_cli, write_tree

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


def command_of(step):
    if not IS_WINDOWS:
        return ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    # There `bash` is missing, or is that of WSL. The script is one command, so Python can read it.
    assert len(step["run"].splitlines()) == 1
    places = {"INSPECTOR_PYTHON": sys.executable, "GITHUB_ACTION_PATH": ROOT}
    return [Template(word).substitute(places) for word in shlex.split(step["run"])]


def build_option(code, *words):
    return f"--build {shlex.quote(join_command([sys.executable, '-S', '-c', code, *words]))}"


@pytest.fixture
def act(tmp_path):
    """Runs the step that verifies as the runner does, and gives its outputs."""

    def run(**inputs):
        values = {
            f"inputs.{name}": inputs.get(name, each["default"]) for name, each in ACTION["inputs"].items()
        }
        values["steps.install.outputs.python"] = sys.executable
        step = STEPS["verify"]
        env = {name: values[text.strip("${} ")] for name, text in step["env"].items()}
        env |= {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": tmp_path, "PYTHONPATH": os.pathsep.join(sys.path)}
        env |= {"GITHUB_OUTPUT": tmp_path / "output", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
        env = os.environ | {name: str(value) for name, value in env.items()}
        done = subprocess.run(
            command_of(step), cwd=tmp_path, env=env, capture_output=True, encoding="utf-8", check=False
        )
        outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text("utf-8").splitlines())
        (tmp_path / "output").unlink()
        assert outputs["status"] == str(done.returncode), done.stderr
        return outputs | {"log": done.stdout}

    return run


def test_no_expression_is_written_into_a_script():
    assert not [step["name"] for step in STEPS.values() if "${{" in step.get("run", "")]


def test_by_default_it_gates_the_local_server_of_the_project(act, greeter, tmp_path):
    (tmp_path / "skills-inspector.toml").write_text(f'[servers.local]\nurl = "{greeter.http().url}"\n')
    assert act()["status"] == "0"
    greeter.served["greet/notes.md"] = b"other\n"
    failed = act()
    assert failed["status"] == "1" and "digest-mismatch" in (tmp_path / "summary").read_text("utf-8")
    assert json.loads(Path(failed["sarif"]).read_text("utf-8"))["runs"][0]["results"]
    assert (Path(failed["reports"]) / "report.html").exists()
    assert re.fullmatch(r"::stop-commands::(\w+)\n.*digest-mismatch.*\n::\1::\n", failed["log"], re.DOTALL)


@needs_certificate_checks
def test_it_waits_for_a_server_that_needs_a_client_certificate(act, greeter, tmp_path):
    url = greeter.http(Certificates(tmp_path).server_context()).url
    options = "--wait 90 --ca-file ca.pem --client-cert alice.crt --client-key alice.key"
    assert act(target=url, options=options)["status"] == "0"
    assert "1 attempt" in (tmp_path / "summary").read_text("utf-8")


def test_it_verifies_several_targets_or_all(act, greeter, serve, tmp_path):
    drifted = serve(greeter.files)
    drifted.served["greet/notes.md"] = b"other\n"
    urls = {"good": greeter.http().url, "bad": drifted.http().url, "down": f"http://127.0.0.1:{free_port()}"}
    tables = [f'[servers.{name}]\nurl = "{url}"\n' for name, url in urls.items()]
    (tmp_path / "skills-inspector.toml").write_text("".join(tables))
    two = act(targets="good\nbad\n")
    assert two["status"] == "1" and json.loads(two["verdicts"]) == {"good": "passed", "bad": "failed"}
    assert "| `bad` | ❌ failed |" in (tmp_path / "summary").read_text("utf-8") and "sarif" in two
    everything = act(all="true")
    assert json.loads(everything["verdicts"])["down"] == "incomplete" and "sarif" not in everything
    assert json.loads(act(target="good")["verdicts"]) == {"good": "passed"}


def test_a_command_and_options_are_split_and_never_expanded(act, greeter, tmp_path):
    touch = "import pathlib, sys; [pathlib.Path(name).touch() for name in sys.argv[1:]]"
    options = build_option(touch, "built", "$(id)") + "\n--strict"
    assert act(command=shlex.join(greeter.stdio().command), options=options)["status"] == "0"
    assert (tmp_path / "built").exists() and (tmp_path / "$(id)").exists()
    assert act(target="$(touch ran); touch ran")["status"] == "2" and not (tmp_path / "ran").exists()


def test_an_incomplete_run_fails_and_is_not_uploaded(act, greeter, tmp_path):
    outputs = act(target=greeter.http().url, options=build_option("raise SystemExit(1)"))
    assert outputs["status"] == "3" and "sarif" not in outputs
    assert "The build failed" in (tmp_path / "summary").read_text("utf-8")


def breaks_off_its_listing(server):
    """The run fails on the first page's skill, and never sees the second page."""
    server.served["greet/notes.md"] = b"other\n"
    server.edit("skills/list", lambda result, _: result.update(nextCursor="more"))
    server.answer("skills/list", lambda params: RpcError(-32603) if params.get("cursor") else None)


def fails_a_read(server):
    server.answer("resources/read", lambda params: Http(503) if "notes" in params["uri"] else None)


@pytest.mark.parametrize(
    ("spoil", "options"), [(breaks_off_its_listing, ""), (fails_a_read, "--ignore no-answer")]
)
def test_a_run_that_missed_something_is_not_uploaded_whatever_its_findings(act, greeter, spoil, options):
    spoil(greeter)
    outputs = act(target=greeter.http().url, options=options)
    assert outputs["status"] in ("1", "3") and "sarif" not in outputs


def recipes():
    text = (ROOT / "docs/ci.md").read_text("utf-8")
    return [yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)]


def test_the_workflow_has_the_permissions_of_an_upload_in_a_private_repository():
    assert recipes()[0]["permissions"] == {"actions": "read", "contents": "read", "security-events": "write"}


@pytest.mark.skipif(IS_WINDOWS or not shutil.which("jq"), reason="The recipe needs bash and jq")
@pytest.mark.parametrize("is_complete", [True, False])
def test_the_recipe_without_the_action_uploads_only_a_complete_run(greeter, tmp_path, is_complete):
    greeter.served["greet/notes.md"] = b"other\n"
    if not is_complete:
        breaks_off_its_listing(greeter)
    assert run_cli("verify", greeter.http().url, "-o", tmp_path / "report.sarif").returncode == 1
    *_, step, upload = recipes()[1]
    env = os.environ | {"GITHUB_OUTPUT": str(tmp_path / "output")}
    subprocess.run(command_of(step), cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "output").read_text("utf-8") == f"complete={json.dumps(is_complete)}\n"
    assert f"steps.{step['id']}.outputs.complete == 'true'" in upload["if"]


@pytest.mark.parametrize(
    "inputs",
    [{"target": "a", "command": "b"}, {"target": "a", "all": "true"}, {"all": "yes"}, {"options": "'open"}],
)
def test_inputs_that_cannot_be_used_are_named(act, inputs):
    outputs = act(**inputs)
    assert outputs["status"] == "2" and outputs["log"].startswith("::error::The inputs cannot be used.")


def test_the_hook_passes_a_good_folder_and_fails_a_bad_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text("utf-8"))
    program, *words = [*hook["entry"].split(), *hook["args"]]
    write_tree(tmp_path, {"skills/greet/SKILL.md": skill_md("greet")})
    assert program == "skills-inspector" and run_cli(*words, cwd=tmp_path).returncode == 0
    write_tree(tmp_path, {"skills/greet/SKILL.md": b"no frontmatter"})
    assert run_cli(*words, cwd=tmp_path).returncode == 1
