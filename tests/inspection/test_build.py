"""A build command runs before the server is asked."""

import asyncio
import json
import os
import sys
from dataclasses import replace

import pytest

from inspector.config.servers import saved_servers
from inspector.model.command_lines import join_command
from inspector.model.evidence.traffic import ServerLog
from inspector.model.secrets.known_secrets import Secrets
from inspector.sources.wire.process.build import run_build
from tests.inspection.test_session import on_session, until
from tests.servers.scripted import python
from tests.support import arguments, finding, is_alive, rules, run_cli, verify

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def built(target, folder, script):
    return replace(target, cwd=folder, build=python(script))


def test_a_failed_build_names_its_first_error_and_exits_3(greeter, tmp_path):
    errors = ["a.ts(1,2): error TS1005: first", "b.ts(3,4): error TS1: second"]
    build = join_command(python(f"print(*{errors}, *range(901), sep=chr(10)); sys.exit(2)"))
    done = run_cli("verify", "--format", "json", "--build", build, "--cwd", tmp_path, greeter.http().url)
    (found,) = json.loads(done.stdout)["findings"]
    assert done.returncode == 3 and found["rule"] == "build-failed" and not greeter.requests
    assert found["message"] == "The build failed with code 2: `a.ts(1,2): error TS1005: first`."
    assert "second" in found["evidence"] and found["evidence"].endswith("900")


def test_the_build_runs_where_the_server_does_and_before_the_source_is_read(greeter, tmp_path):
    target = built(greeter.stdio(), tmp_path, "os.mkdir('skills')")
    assert "build-failed" not in rules(verify(replace(target, source=tmp_path / "skills")))
    assert greeter.asked("skills/list")


def test_a_build_that_is_not_found_says_so(greeter):
    result = verify(replace(greeter.http(), build=("no-such-builder",)))
    assert "no-such-builder was not found" in finding(result, "build-failed").message


def test_a_folder_takes_no_build(tmp_path):
    done = run_cli("verify", "--build", "true", tmp_path)
    assert done.returncode == 2 and "--build does not apply to a path" in done.stderr


def test_the_output_is_masked_in_the_log_and_in_the_failure(greeter, tmp_path, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "from-the-environment-1234")
    script = """print("one", os.environ["NPM_TOKEN"], flush=True)
sys.stderr.write("\\033[31merror\\033[0m " + sys.argv[2])
sys.exit(1)"""
    target = replace(greeter.http(), build=python(script, "--token", "given-as-argument-1"))
    log = ServerLog()
    failure = asyncio.run(run_build(target, log, Secrets()))
    assert log.last(2) == ["one ***", "error ***"] and "given" not in log.last(3)[0]
    assert failure.message.endswith("`error ***`.")


@pytest.mark.parametrize("colour_codes", [1000, 1500])
def test_a_long_coloured_line_is_not_cut_inside_a_secret(greeter, colour_codes):
    secret = "hunter2-hunter3-hunter4"
    script = f"print((chr(27) + '[0m') * {colour_codes} + '{secret} ' * 1000, end='')"
    log = ServerLog()
    asyncio.run(run_build(replace(greeter.http(), build=python(script)), log, Secrets([secret])))
    assert set(log.last(1)[0].removesuffix("…").split()) == {"***"}


def test_a_failed_build_leaves_the_last_result_out_of_date(greeter, tmp_path):
    async def scenario(session):
        good = await session.verify()
        (tmp_path / "broken").touch()
        await session.verify()
        assert session.state.result is good and session.state.is_outdated
        assert session.state.problem == "The build failed with code 1."
        (tmp_path / "broken").unlink()
        await session.verify()
        assert not session.state.is_outdated

    on_session(built(greeter.http(), tmp_path, "sys.exit(os.path.exists('broken'))"), scenario)


def test_stop_ends_the_build_and_a_child_that_ignores_the_first_signal(greeter, tmp_path):
    noted = tmp_path / "pid"

    async def scenario(session):
        run = asyncio.create_task(session.verify())
        await until(lambda: noted.exists() and noted.read_text("utf-8"))
        assert session.state.progress.phase == "Building"
        session.stop()
        assert rules(await run) == ["run-cut-short"]

    child = python("Path('pid').write_text(str(os.getpid())); time.sleep(100)")
    script = (
        f"import signal, subprocess; signal.signal(signal.SIGTERM, signal.SIG_IGN); subprocess.run({child})"
    )
    on_session(built(greeter.http(), tmp_path, script), scenario)
    assert not is_alive(int(noted.read_text("utf-8"))) and not greeter.requests


def test_a_saved_server_keeps_its_build_and_paths_without_the_secret(
    greeter, tmp_path, data_home, system_keyring
):
    target = replace(greeter.http(), build=("make", f"TOKEN={TOKEN}"), watched=(tmp_path,))
    saved_servers.save_server(replace(target, name="mine"))
    again = saved_servers.find_saved("mine").target()
    assert (again.build, again.watched) == (target.build, target.watched)
    assert TOKEN not in (data_home / "servers.json").read_text("utf-8")


def test_a_saved_build_runs_where_it_was_saved(greeter, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    build = join_command(python("Path('built').touch()"))
    run_cli("servers", "add", "mine", "--build", build, *arguments(greeter.http()), cwd=tmp_path)
    assert run_cli("verify", "mine").returncode == 0 and (tmp_path / "built").exists()
