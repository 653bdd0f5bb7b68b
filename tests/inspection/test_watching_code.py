"""A save anywhere in a server's own code sets off a round, and nothing that a round writes does."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.inspection import own_writes, saves
from inspector.inspection.file_scan import Scan, scan
from inspector.inspection.own_code import own_code
from inspector.inspection.own_writes import OwnWrites
from inspector.inspection.triggers import SAVED
from inspector.model.by_hand import Request
from inspector.model.command_lines import join_command
from inspector.model.target import ServerTarget
from inspector.sources.wire.monitor import Monitor
from tests.inspection.test_session import CHANGED, on_session, until, watching
from tests.servers.scripted import python
from tests.support import is_alive, wait_for, write_tree
from tests.terminals import running

FILES = (
    "app/package.json app/dist/server.js app/dist/package.json app/src/x.ts app/pkg/__main__.py app/run"
    " app/node_modules/other/package.json app/node_modules/other/cli.js app/.venv/bin/mine"
    " package.json loose.py plain/a.py"
)
BUILD = "os.makedirs('dist', exist_ok=True); Path('dist/server.js').write_text(str(time.time()))"


@pytest.mark.parametrize(
    ("folder", "command", "expected"),
    [
        ("app", "node dist/server.js", "app"),
        ("", "node --import tsx app/src/x.ts", "app"),
        ("app", "node .", "app"),
        ("app", "node dist/server", "app"),
        ("app", "python3 -u -m pkg.main", "app"),
        ("app/src", "npm start", "app"),
        ("", "uv --directory app run mine", "app"),
        ("", "dotnet run --project=app", "app"),
        ("app", "npx -y tsx src/x.ts", "app"),
        ("app", "pnpm exec tsx src/x.ts", "app"),
        ("app", "uvx --from . mine", "app"),
        ("", "app/run", "app"),
        ("", "app/.venv/bin/mine", "app"),
        ("", "sh -c 'cd app && A=1 exec npm start'", "app"),
        ("", "python plain/a.py", "plain"),
        ("", "python loose.py", "loose.py"),
        ("", "npm start", ""),
        ("app", "npx -y @other/server .", ""),
        ("app", "pnpm dlx other", ""),
        ("app", "uv tool run other", ""),
        ("app", "deno run -A npm:other", ""),
        ("app", "python -m other", ""),
        ("app", "node node_modules/other/cli.js", ""),
        ("app", "docker run -i other", ""),
        ("app", "not-on-our-path serve", ""),
    ],
)
def test_the_code_of_a_command(folder, command, expected, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    write_tree(tmp_path, dict.fromkeys(FILES.split(), b""))
    places = own_code(ServerTarget("a", command=tuple(shlex.split(command)), cwd=tmp_path / folder))
    outermost = [place for place in places if set(place.parents).isdisjoint(places)]
    assert outermost == [tmp_path / name for name in expected.split()]


def test_a_scan_leaves_out_what_git_does_with_or_without_a_repository(tmp_path):
    names = "a.ts a.gen b/a.gen b/keep.gen b/c/d.ts b/e.ts out/a.ts b/out/a.ts top.ts b/top.ts x/y/z.ts"
    write_tree(tmp_path, dict.fromkeys(names.split(), b""))
    rules = {".gitignore": b"\xef\xbb\xbf*.gen\r\n# no\r\nout/\r\n/top.ts\n!out/a.ts\n!\nx/**/z.*\n"}
    write_tree(tmp_path, rules | {"b/.gitignore": b"!keep.gen\nc\n"})
    found = {Path(path).relative_to(tmp_path).as_posix() for path in scan([tmp_path], (), lambda: None).files}
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    of_git = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=tmp_path, text=True)
    assert found == set(of_git.split())
    inner = scan([tmp_path / "b"], (), lambda: None).files
    assert set(inner) == {str(tmp_path / name) for name in found if name.startswith("b/")}


def test_installed_packages_are_not_entered_and_a_skill_counts_whole(tmp_path):
    names = "node_modules/a/b.js env/pyvenv.cfg env/lib/a.py server.log skill/SKILL.md skill/data.db"
    found = scan([write_tree(tmp_path, dict.fromkeys(names.split(), b""))], (), lambda: None)
    assert found.folders == {str(tmp_path), str(tmp_path / "skill")}
    assert sorted(Path(path).name for path in found.files) == ["SKILL.md", "data.db"]


class Project:
    """A server that is started by a script of its project, and a record of what its watch does."""

    def __init__(self, server, root):
        self.folder = write_tree(
            root / "app", {"package.json": b"{}", "src/a.ts": b"", ".gitignore": b"*.gen"}
        )
        self.rounds = []
        self.told = []
        self.notes = root / "builds"
        self._server = server

    @property
    def builds(self):
        return len(self.notes.read_text("utf-8")) if self.notes.exists() else 0

    @property
    def triggers(self):
        return [each.trigger for each in self.rounds]

    def save(self, name, text="new"):
        write_tree(self.folder, {name: text.encode()})

    def run(self, scenario, *, start="", build=None, interval=600, **settings):
        """`start` and `build` are Python."""
        self.save("run.py", self._server.script(f"import os\nfrom pathlib import Path\n{start}"))
        command = (sys.executable, "-S", "run.py")
        target = ServerTarget("a", command=command, cwd=self.folder, looks_again=False, **settings)
        if build:
            noting = "notes = open(sys.argv[1], 'ab', 0); notes.write(b'x')"
            target = replace(target, build=python(f"{noting}\n{build}", str(self.notes)))

        def note(state):
            if state.last_run and state.last_run not in self.rounds:
                self.rounds.append(state.last_run)

        async def watched(session):
            self.session = session
            async with watching(session, interval):
                await session.verify()
                await scenario()

        on_session(target, watched, on_state=note, monitor=Monitor(tell=self.told.append))

    async def rest(self, seconds=1.0):
        """Until the last run's files have been looked at, and nothing more has happened for so long."""
        async with asyncio.timeout(80):
            while True:
                await until(lambda: not self.session._triggers._saves._is_running)
                before = self.session.state
                await asyncio.sleep(seconds)
                if self.session.state is before and not before.is_busy:
                    return

    async def round_after(self, name, text="new"):
        before = len(self.rounds)
        self.save(name, text)
        await until(lambda: SAVED in self.triggers[before:] and not self.session.state.is_busy)


@pytest.fixture
def project(greeter, tmp_path):
    return Project(greeter, tmp_path)


@pytest.mark.parametrize("means", ["each folder", "trees", "polling"])
def test_saves_count_in_new_folders_and_named_paths_but_not_in_ignored_ones(
    project, tmp_path, monkeypatch, means
):
    def exhausted(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(saves, "_WATCHES_TREES", means == "trees")
    if means == "polling":
        monkeypatch.setattr("watchfiles.awatch", exhausted)

    async def scenario():
        for name in ("a.gen", "node_modules/a/b.js", "server.log", "src/.a.ts.swp"):
            project.save(name)
        await project.rest()
        assert len(project.rounds) == 1
        await project.round_after("src/new/deep/b.ts")
        await project.round_after("src/new/deep/b.ts", "again")
        await project.round_after("../settings.json")

    project.run(scenario, watched=(tmp_path / "settings.json",))


def test_a_save_builds_once_and_the_clock_and_a_notice_do_not(project, greeter):
    async def scenario():
        await project.round_after("src/a.ts")
        before = len(project.rounds)
        # A notice that meets a round of the clock gets no round of its own.
        await until(lambda: "The server changed" in project.triggers[before:] or greeter.notify(CHANGED))
        await until(lambda: "Checking again" in project.triggers[before:])
        assert project.builds == 2

    project.run(scenario, build=BUILD, interval=2.5)


@pytest.mark.parametrize(
    ("start", "build", "most"),
    [
        ("open('state.json', 'ab', 0).write(b'started')", None, 2),
        (
            "n = os.urandom(8).hex(); os.makedirs(f'runs/{n}'); Path(f'runs/{n}/{n}.txt').touch()",
            None,
            3,
        ),
        ("", "Path('src/version.ts').write_text(str(time.time()))", 3),
    ],
)
def test_what_a_run_writes_causes_no_loop(project, start, build, most):
    async def scenario():
        await project.rest(2.8)
        assert len(project.rounds) <= most
        await project.round_after("src/a.ts")

    project.run(scenario, start=start, build=build)


def test_what_a_server_writes_a_while_after_each_start_causes_no_loop(project, monkeypatch):
    monkeypatch.setattr(own_writes, "_BEAT_TOLERANCE_SECONDS", 600)  # a busy machine keeps no beat

    async def scenario():
        for text in ("1", "22"):
            await project.rest(0)
            await project.round_after("state.json", text)
        await project.rest(0)
        project.save("state.json", "333")
        await until(lambda: any("state.json changes with every run" in each for each in project.told))
        await project.rest()
        assert len(project.rounds) == 3
        await project.round_after("src/a.ts")

    project.run(scenario)


@pytest.mark.parametrize(("delays", "is_save"), [((0.8, 1.0, 0.9), False), ((0.8, 1.5, 0.9), True)])
def test_only_a_steady_beat_is_taken_for_a_timer(delays, is_save):
    writes = OwnWrites([], has_build=False)
    saves = [bool(writes.saves_between_runs({"state.json"}, delay)) for delay in delays]
    assert saves == [True, True, is_save]


def test_saves_during_builds_in_a_row_are_not_lost(project):
    # Builds 2 to 5 each last until the next save.
    build = """seen = Path("src/a.ts").read_text()
Path("a.gen").write_text(seen)
while seen.isdigit() and Path("src/a.ts").read_text() in (seen, ""):
    time.sleep(0.02)"""
    made = project.folder / "a.gen"

    async def scenario():
        await project.rest(0)
        for text in ("1", "2", "3", "4", "last"):
            project.save("src/a.ts", text)
            await until(lambda: made.read_text("utf-8") == text)  # noqa: B023
        await until(lambda: not project.session.state.is_busy)
        assert project.builds == 6

    project.run(scenario, build=build)


def test_after_a_failed_build_only_a_save_sets_off_a_round(project):
    async def scenario():
        project.save("src/a.ts", "broken")
        await until(lambda: project.session.state.problem)
        await project.rest(1.5)
        assert project.builds == 2 and project.session.state.result.skills
        await project.round_after("src/a.ts", "mended")
        assert not project.session.state.is_outdated

    project.run(scenario, build="sys.exit('broken' in Path('src/a.ts').read_text())", interval=0.8)


def test_in_the_terminal_each_new_error_is_told_and_ctrl_c_ends_a_build(project, greeter):
    build = """source = Path("src/a.ts").read_text()
if "error" in source:
    sys.exit(source)
if "slow" in source:
    Path("pid.gen").write_text(str(os.getpid()))
    time.sleep(100)"""
    project.save("build.py", f"import os, sys, time\nfrom pathlib import Path\n{build}")
    words = ["--watch", "--build", join_command([sys.executable, "-S", "build.py"]), greeter.http().url]
    log = project.folder / "output.md"  # where it is watched
    noted = project.folder / "pid.gen"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with running(log, "verify", *words, cwd=project.folder, env=env) as terminal:
        terminal.wait_for(f"A save counts in {project.folder}.")
        for error in ("error one", "error two"):
            project.save("src/a.ts", error)
            terminal.wait_for(error)
        project.save("src/a.ts", "slow")
        pid = wait_for(lambda: noted.exists() and noted.read_bytes())
    assert terminal.process.returncode == 3 and not is_alive(pid)
    assert terminal.text.count(SAVED) == 2


def test_a_folder_that_is_removed_and_made_anew_is_still_watched(project, tmp_path):
    async def scenario():
        shutil.rmtree(tmp_path / "common")
        await until(lambda: len(project.rounds) > 1)
        await project.rest()
        await project.round_after("../common/deep/b.ts")

    project.run(scenario, watched=(write_tree(tmp_path / "common", {"a.ts": b""}),))


def test_a_file_that_was_taken_for_output_counts_again_once_a_run_leaves_it_alone():
    writes = OwnWrites([], has_build=True)

    def counts(before, after):
        scans = (Scan({"a.ts": (written, 1)}) for written in (before, after))
        return bool(writes.saves_during_run(*scans, is_whole=True))

    assert [counts(0, 1), counts(1, 2), counts(2, 3)] == [True, True, False]
    assert [counts(3, 3), counts(3, 4)] == [False, True]


def test_saves_that_come_before_a_run_s_files_are_looked_at_are_not_its_output(tmp_path):
    target = ServerTarget("a", url="http://127.0.0.1:9/mcp", watched=(write_tree(tmp_path, {"a.ts": b""}),))
    noticed = []

    async def save_after_each_run():
        watch = saves.Saves(target, None, [], lambda: noticed.append(number), print)
        number = 0
        await watch.before_run()
        for number in range(1, 5):
            watch.run_began(code_may_differ=True)
            watch.run_ended(None)
            write_tree(tmp_path, {"a.ts": b"x" * number})
            os.utime(tmp_path / "a.ts", ns=(0, time.time_ns()))  # the file system's own clock lags
            await watch.before_run()

    asyncio.run(save_after_each_run())
    assert set(noticed) >= {1, 2, 3, 4}


def test_what_a_request_by_hand_builds_sets_off_no_round(project):
    async def scenario():
        await project.rest(0)
        before = len(project.rounds)
        await project.session.send(Request("skills/list"))
        await project.rest()
        assert (len(project.rounds), project.builds) == (before, 2)
        await project.round_after("src/a.ts")

    project.run(scenario, build=BUILD)


def test_a_watch_builds_what_was_saved_before_it_began(greeter, tmp_path):
    builds = tmp_path / "builds"
    target = replace(greeter.http(), cwd=tmp_path, build=python("open('builds', 'ab', 0).write(b'x')"))

    async def scenario(session):
        first = await session.verify()
        async with watching(session, 0.1):
            await until(lambda: session.state.result is not first)
        assert builds.read_text("utf-8").startswith("xx")

    on_session(target, scenario)
