"""A start command runs an HTTP server for as long as its target is open."""

import asyncio
import json
import shutil
import signal
import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.inspection.session import Session
from inspector.model.command_lines import join_command
from inspector.model.manual_request import ManualRequest, Outcome
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.monitor import Monitor
from inspector.store.snapshots import open_snapshot
from tests.inspection.test_session import on_session, until, watching
from tests.platforms import posix_only
from tests.servers.scripted import SILENCE, Http, python, skill_md
from tests.support import (
    PEERS,
    cause,
    finding,
    free_port,
    is_alive,
    is_listening,
    needs,
    preceded_by,
    rules,
    run_cli,
    verify,
    verify_together,
    wait_for,
    write_tree,
)
from tests.terminals import running

SERVERS = Path(__file__).parents[1] / "servers"
FAILED = "connection-failed"
TOKEN = "ghp_" + "a1B2c3D4e5" * 4
NOTE_PID = "print(os.getpid(), file=open('pids.log', 'a'), flush=True)"


class App:
    """A project folder with skills and a server's code, and a free port."""

    def __init__(self, folder):
        files = {"skills/greet/SKILL.md": skill_md("greet"), "skills/greet/notes.md": b"one\n"}
        self.folder = write_tree(folder / "app", files | {"pids.log": b""})
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        shutil.copy(SERVERS / "sdk_http.py", self.folder)
        self.sdk = (sys.executable, "sdk_http.py", "skills", str(self.port))

    def target(self, start, **settings):
        return ServerTarget(
            "app", **{"url": self.url, "cwd": self.folder, "timeout": 90, **settings}, start=start
        )

    def words(self, start):
        return [self.url, "--start", join_command(start), "--cwd", self.folder, "--timeout", "90"]

    def forwarding_to(self, server, first="pass"):
        """A start command that is quicker than an SDK's, and whose replies a test can script."""
        port = server.http().url.split(":")[2].removesuffix("/mcp")
        script = str(SERVERS / "forwarder.py")
        return python(f"{NOTE_PID}; {first}; import runpy; runpy.run_path({script!r})", str(self.port), port)

    @property
    def pids(self):
        return (self.folder / "pids.log").read_text().split()

    @property
    def is_stopped(self):
        return not any(map(is_alive, self.pids)) and not is_listening(self.port)


@pytest.fixture
def app(tmp_path):
    return App(tmp_path)


def timed_out(target, words):
    """Verify with as short a timeout as lets a busy machine log the words."""
    for timeout in (1, 4, 16):
        result = verify(replace(target, timeout=timeout))
        if words in result.capture.stderr:
            break
    return result


def test_the_python_sdk_is_built_started_verified_and_stopped_with_its_parent(app):
    start = preceded_by(f"{NOTE_PID}; os.stat('built')", app.sdk)
    options = ["--build", join_command(python("Path('built').touch()")), "--env", "GREETING=hello"]
    snapshot = app.folder / "a.skillsnap"
    done = run_cli("verify", *app.words(start), *options, "--env", f"API_TOKEN={TOKEN}", "--save", snapshot)
    assert done.returncode == 0, done.stdout
    assert len(app.pids) == 2 and app.is_stopped
    assert TOKEN not in done.stdout + done.stderr + open_snapshot(snapshot).stderr
    assert "POST /mcp" in open_snapshot(snapshot).stderr


def test_the_typescript_sdk_is_started_for_localhost(app):
    needs((PEERS / "node_modules").exists(), "the TypeScript SDK")
    script = shutil.copy(SERVERS / "typescript_server.mjs", PEERS / "started.mjs")
    start = ("node", str(script), "skills", str(app.port))
    result = verify(app.target(start, url=f"http://localhost:{app.port}/mcp"), strict=True)
    assert (result.verdict, result.file_counts["verified"]) == ("passed", 2) and app.is_stopped


@pytest.mark.parametrize(
    "words", ["list", "diff skills", "pull --into copies", "send --method skills/list"], ids=lambda w: w[:4]
)
def test_every_command_starts_the_server(app, greeter, words):
    write_tree(app.folder / "skills", greeter.files)
    done = run_cli(*words.split(), *app.words(app.forwarding_to(greeter)), cwd=app.folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(app.pids) == 1 and app.is_stopped


def test_both_streams_are_logged_and_masked(app, greeter):
    first = "print('out', os.environ['API_TOKEN']); print('err', file=sys.stderr)"
    result = verify(app.target(app.forwarding_to(greeter, first), env={"API_TOKEN": TOKEN}))
    assert result.capture.stderr.splitlines() == ["out ***", "err"]


def test_variables_before_the_command_are_set_and_masked(app, greeter):
    start = (f"API_TOKEN={TOKEN}", "PORT=1", *app.forwarding_to(greeter, "print(os.environ['API_TOKEN'])"))
    monitor = Monitor()
    result = on_session(app.target(start), Session.verify, monitor=monitor)
    assert (result.verdict, result.capture.stderr) == ("passed", "***") and TOKEN not in str(
        monitor.log.last(9)
    )


def test_a_port_that_is_open_before_the_server_is_ready(app, greeter):
    refusals = [Http(503), Http(502)]
    greeter.on_http = lambda request, _: refusals.pop() if refusals else None
    assert verify(app.target(app.forwarding_to(greeter))).verdict == "passed"


@pytest.mark.parametrize(
    ("host", "stranger"), [("127.0.0.1",) * 2, ("localhost", "127.0.0.1"), ("localhost", "::1")]
)
def test_a_stranger_on_the_port_is_sent_nothing(app, host, stranger):
    try:
        listener = socket.create_server((stranger, app.port), family=socket.getaddrinfo(stranger, 0)[0][0])
    except OSError:
        pytest.skip("There is no IPv6 loopback address")
    with listener:
        result = verify(app.target(python(NOTE_PID), url=f"http://{host}:{app.port}/mcp"))
        with listener.accept()[0] as connection:
            assert connection.recv(1) == b""
    assert cause(result, FAILED) == ("port-taken", True) and not app.pids
    assert stranger in finding(result, FAILED).cause.proof


def test_a_server_that_loses_its_port_to_a_stranger(app, greeter):
    greeter.answer("resources/read", lambda _: SILENCE)
    stranger = f"import subprocess; subprocess.Popen({app.forwarding_to(greeter)!r})"
    wait = "[time.sleep(0.05) for _ in iter(Path('go').exists, True)]"

    async def scenario(session):
        run = asyncio.create_task(session.verify())
        await until(lambda: greeter.asked("resources/read"))
        (app.folder / "go").touch()
        return await run

    result = on_session(
        app.target(preceded_by(f"from pathlib import Path; {stranger}; {wait}", app.sdk)), scenario
    )
    assert cause(result, FAILED) == ("port-taken", False) and not result.skills and app.is_stopped


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import no_such_module", "module-missing"),
        ("print('Debug port: address already in use'); open('no-such-file')", "path-missing"),
        ("sys.exit('Error: listen EADDRINUSE: address already in use :::3000')", "port-taken"),
    ],
)
def test_a_crash_gets_its_cause(app, code, expected):
    result = verify(app.target(python(code)))
    assert cause(result, FAILED) == (expected, False) and rules(result) == [FAILED]


def test_a_crash_during_the_run_gets_its_cause(app, greeter):
    greeter.answer("resources/read", lambda _: (app.folder / "crash").touch() or SILENCE)
    result = verify(app.target(app.forwarding_to(greeter)))
    assert cause(result, "run-cut-short") == ("path-missing", False) and rules(result) == ["run-cut-short"]


def test_a_command_that_is_not_found(app):
    assert "no-such-server was not found" in finding(verify(app.target(("no-such-server",))), FAILED).message


def test_a_failed_build_starts_nothing(app):
    result = verify(app.target(python(NOTE_PID), build=python("sys.exit(1)")))
    assert rules(result) == ["build-failed"] and not app.pids


@pytest.mark.parametrize(
    ("line", "expected", "fix"),
    [
        ("Uvicorn running on http://0.0.0.0:1 (Press", "listens-elsewhere", "Use http://127.0.0.1:1/mcp as"),
        ("Listening on http://[::1]:PORT", "listens-elsewhere", "Use http://[::1]:PORT/mcp as"),
        ("Server running on stdio", "never-listens", "serves HTTP"),
        ("Listening on http://127.0.0.1:PORT", "listens-elsewhere", "publish port PORT"),
        ("Listening on http://127.0.0.1:1\nError: connect ECONNREFUSED", "listens-elsewhere", ":1/mcp"),
        # A reloader keeps running after the server has crashed.
        ("Uvicorn running on http://127.0.0.1:PORT\nImportError: no x", "module-missing", "interpreter"),
        ("Uvicorn running on http://127.0.0.1:PORT\nNameError: x", "never-listens", "its log"),
        ("Error: Cannot find module 'x'\n[nodemon] app crashed", "module-missing", "interpreter"),
    ],
)
def test_a_server_that_does_not_listen_at_the_url(app, line, expected, fix):
    line, fix = (text.replace("PORT", str(app.port)) for text in (line, fix))
    result = timed_out(app.target(python(f"{NOTE_PID}; print({line!r}); time.sleep(100)")), line)
    assert cause(result, FAILED) == (expected, False) and fix in finding(result, FAILED).fix
    assert app.is_stopped


def test_a_command_that_leaves_a_server_in_the_background_is_refused(app):
    child = python("time.sleep(100)")
    code = f"import subprocess; print(subprocess.Popen({child!r}).pid, file=open('pids.log', 'a'))"
    assert cause(verify(app.target(python(code))), FAILED) == ("start-exits", False)
    assert app.pids and wait_for(lambda: app.is_stopped)


def test_ctrl_c_stops_a_server_that_is_still_starting(app):
    with running(
        app.folder / "log", "verify", *app.words(python(f"{NOTE_PID}; time.sleep(100)"))
    ) as terminal:
        wait_for(lambda: app.pids)
    assert terminal.process.returncode == 3 and app.is_stopped


@posix_only("it sends signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_stops_the_server(app, greeter, name):
    with running(
        app.folder / "a.log", "verify", "--watch", *app.words(app.forwarding_to(greeter))
    ) as terminal:
        terminal.wait_for("Watching")
        terminal.process.send_signal(getattr(signal, name))
        terminal.process.wait(60)
    assert wait_for(lambda: app.is_stopped)


def test_an_internal_error_stops_the_server(app, greeter, monkeypatch):
    monkeypatch.setattr("inspector.inspection.runner.judge_run", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        verify(app.target(app.forwarding_to(greeter)))
    assert app.pids and app.is_stopped


def test_the_server_stays_up_for_other_operations_and_verify_restarts_it(app, greeter):
    async def scenario(session):
        await session.verify()
        await session.connect_as_hosts()
        assert (await session.send(ManualRequest("skills/list"))).outcome is Outcome.RESULT
        assert len(app.pids) == 1
        assert (await session.verify()).verdict == "passed"
        assert list(map(is_alive, app.pids)) == [False, True]

    on_session(app.target(app.forwarding_to(greeter)), scenario)
    assert app.is_stopped


def test_a_watch_restarts_the_server_on_each_save_and_survives_a_crash(app):
    script = app.folder / "sdk_http.py"
    code = script.read_text()

    async def scenario(session):
        async with watching(session):
            await session.verify()
            script.write_text("import no_such_module")
            await until(lambda: "no_such_module" in (session.state.problem or ""))
            (app.folder / "skills/greet/notes.md").write_bytes(b"two\n")
            script.write_text(code)
            await until(lambda: session.state.changes and not session.state.is_busy)
            assert session.state.result.verdict == "passed" and not is_alive(app.pids[0])

    on_session(app.target(app.sdk), scenario)
    assert app.is_stopped


def test_tenants_share_one_process_until_the_last_is_closed(app, greeter):
    async def close_one(sessions):
        await sessions[0].close()
        assert (await sessions[1].send(ManualRequest("skills/list"))).outcome is Outcome.RESULT

    secret = "correct-horse-battery"
    start = app.forwarding_to(greeter, "os.environ['ECHO'] = '1'")
    tenants = [app.target(start, headers={"X-Api-Key": f"{name}-{secret}"}) for name in "ab"]
    results = verify_together(*tenants, then=close_one)
    assert [result.verdict for result in results] == ["passed"] * 2 and len(app.pids) == 1 and app.is_stopped
    assert all("saw ***" in each.capture.stderr and secret not in each.capture.stderr for each in results)


def test_tenants_that_run_at_once_restart_the_server_once(app, greeter):
    async def verify_both(sessions):
        results = await asyncio.gather(*(session.verify() for session in sessions))
        assert [result.verdict for result in results] == ["passed"] * 2

    verify_together(*[app.target(app.forwarding_to(greeter))] * 2, then=verify_both)
    assert len(app.pids) == 2


def test_different_commands_for_one_port_take_turns(app, serve):
    targets = [app.target(app.forwarding_to(serve({f"{name}/SKILL.md": skill_md(name)}))) for name in "ab"]
    results = verify_together(*targets)
    assert [[skill.skill.key for skill in result.skills] for result in results] == [
        ["skill://a/SKILL.md"],
        ["skill://b/SKILL.md"],
    ]
    assert app.is_stopped


@pytest.mark.parametrize("order", [1, -1])
def test_a_target_without_a_start_command_waits_for_anothers_on_its_port(app, greeter, order):
    async def close_the_starter(sessions):
        await sessions[::order][0].close()
        assert app.is_stopped

    starter = app.target(app.forwarding_to(greeter, "time.sleep(0.5)"))
    targets = [starter, app.target(()), app.target((), url=app.url.replace("127.0.0.1", "localhost"))]
    results = verify_together(*targets[::order], then=close_the_starter)
    assert [result.verdict for result in results] == ["passed"] * 3 and len(app.pids) == 1


def test_a_stranger_on_the_port_is_verified_for_no_target(greeter):
    plain = greeter.http()
    results = verify_together(plain, replace(plain, start=python("pass")))
    assert {cause(result, FAILED) for result in results} == {("port-taken", True)} and not greeter.requests


def test_a_started_server_is_sampled_without_a_restart(app):
    sampling = verify(app.target(app.sdk, samples=4)).capture.sampling
    assert len(sampling.samples) == 4 and len(app.pids) == 1 and app.is_stopped


def test_a_project_starts_its_server(app, greeter):
    start = json.dumps(app.forwarding_to(greeter, "os.environ['NEEDED']"))
    project = f'[servers.local]\nurl = "{app.url}"\nstart = {start}\nenv = {{ NEEDED = "1" }}\n'
    (app.folder / "skills-inspector.toml").write_text(project)
    done = run_cli("verify", "local", cwd=app.folder / "skills")
    assert done.returncode == 0 and "runs `" in done.stderr and app.is_stopped


# A stdio command that is an HTTP server


def test_the_line_that_is_given_for_an_http_server_works(app):
    command = (sys.executable, *app.sdk[1:])
    report = run_cli("verify", "--", *command, cwd=app.folder).stdout
    assert "is an HTTP server" in report and "Timed out" not in report
    words = ["verify", app.url, "--start", join_command(command)]
    assert f"    {join_command(['skills-inspector', *words])}" in report.splitlines()
    assert run_cli(*words, cwd=app.folder).returncode == 0


def test_a_command_that_may_be_an_http_server_gets_a_notice_while_the_run_waits(monkeypatch):
    monkeypatch.setattr("inspector.sources.wire.process.stdio._SILENCE_SECONDS", 0.1)
    command = python("print('Example app listening on port 3000', flush=True); time.sleep(100)")
    notices = []

    async def scenario(session):
        run = asyncio.create_task(session.verify())
        await until(lambda: notices)
        assert not run.done()
        session.stop()
        await run

    on_session(ServerTarget("a", command=command), scenario, monitor=Monitor(notify=notices.append))
    assert "skills-inspector verify http://localhost:3000/mcp --start" in notices[0]


def test_a_line_on_stdout_counts_too(app, monkeypatch):
    monkeypatch.setattr("inspector.sources.wire.process.stdio._SILENCE_SECONDS", 0.1)
    line = "MCP Streamable HTTP Server listening on port 3000"
    result = verify(ServerTarget("a", command=python(f"print({line!r}, flush=True); time.sleep(100)")))
    assert "http://localhost:3000/mcp" in finding(result, FAILED).fix


@pytest.mark.parametrize(
    ("log", "timeout"),
    [
        ("Uvicorn running on http://127.0.0.1:9100", 30),
        ("Serving stdio\nAlso listening on http://127.0.0.1:9100/mcp", 30),
        ("Listening on http://127.0.0.1:9100/mcp", 60),
    ],
)
def test_a_slow_stdio_server_that_also_opens_a_port_passes(greeter, monkeypatch, log, timeout):
    monkeypatch.setattr("inspector.sources.wire.process.stdio._SILENCE_SECONDS", 0.05)
    target = greeter.stdio_after(f"print({log!r}, file=sys.stderr); time.sleep(0.4)", timeout=timeout)
    assert verify(replace(target, looks_again=False)).verdict == "passed"
