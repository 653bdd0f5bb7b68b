"""The watch's rule, with real files, builds and servers."""

import asyncio
import os
import shutil
import sys
from dataclasses import replace

import pytest

from inspector.inspection.state import Trigger
from inspector.inspection.watch import files as watched_files
from inspector.model.command_lines import join_command
from inspector.model.manual_request import ManualRequest
from inspector.model.settings.target import ServerTarget
from tests.inspection.test_session import CHANGED, on_session, until, watching
from tests.servers.scripted import python
from tests.support import is_alive, wait_for, write_tree
from tests.terminals import running

BUILD = """import shutil
shutil.rmtree("dist", ignore_errors=True)
time.sleep(0.5)
os.makedirs("dist")
Path("dist/server.js").write_text("built")"""
RERUN = Trigger.CHANGE_DURING_RUN


class Project:
    """A server that is started by a script of its project, and a record of what its watch does."""

    def __init__(self, server, root):
        files = {"package.json": b"{}", "src/a.ts": b"", "dist/server.js": b"built", ".gitignore": b"*.gen"}
        self.folder = write_tree(root / "app", files)
        self.rounds = []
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

        on_session(target, watched, on_state=note)

    async def rest(self, seconds=1.0):
        """Wait until nothing has happened for so long."""
        async with asyncio.timeout(80):
            while True:
                before = self.session.state
                await asyncio.sleep(seconds)
                if self.session.state is before and not before.is_busy:
                    return

    async def round_after(self, name, text="new"):
        before = len(self.rounds)
        self.save(name, text)
        await until(lambda: Trigger.SAVE in self.triggers[before:] and not self.session.state.is_busy)


@pytest.fixture
def project(greeter, tmp_path):
    return Project(greeter, tmp_path)


@pytest.mark.parametrize("means", ["each folder", "trees", "polling"])
def test_saves_count_in_new_folders_and_named_paths_but_not_in_ignored_ones(
    project, tmp_path, monkeypatch, means
):
    def exhausted(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watched_files, "_WATCHES_TREES", means == "trees")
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
        await until(lambda: Trigger.NOTIFICATION in project.triggers[before:] or greeter.notify(CHANGED))
        await until(lambda: Trigger.TIMER in project.triggers[before:])
        assert project.builds == 2

    project.run(scenario, build=BUILD, interval=2.5)


def test_the_same_bytes_are_no_change(project):
    async def scenario():
        project.save("src/a.ts", "")
        project.save("package.new", "{}")
        (project.folder / "package.new").replace(project.folder / "package.json")
        await project.rest()
        assert project.triggers == [None]

    project.run(scenario, build=BUILD)


@pytest.mark.parametrize(
    ("start", "build", "named"),
    [
        ("open('state.json', 'ab', 0).write(b'started')", None, "state.json"),
        ("os.makedirs('runs', exist_ok=True); Path('runs', os.urandom(8).hex()).touch()", None, "runs/"),
        ("", "Path('src/version.ts').write_text(str(time.time()))", "src/version.ts"),
    ],
)
def test_a_run_that_always_writes_pauses_the_watch_until_the_file_is_ignored(project, start, build, named):
    async def scenario():
        await until(lambda: project.session.state.is_paused)
        await project.rest(1.5)  # the clock would have rung
        state = project.session.state
        assert project.triggers == [None, *[RERUN] * 5]
        assert state.is_outdated and named in state.problem
        assert str(project.folder / ".gitignore") in state.problem
        await project.round_after(".gitignore", named)
        await until(lambda: Trigger.TIMER in project.triggers)
        assert project.triggers[6:8] == [Trigger.SAVE, Trigger.TIMER]
        assert not project.session.state.is_outdated and not project.session.state.is_paused

    project.run(scenario, start=start, build=build, interval=0.8)


@pytest.mark.parametrize("name", ["data.json", "src/a.ts"])
def test_saves_during_builds_in_a_row_are_not_lost(project, name):
    # Builds 2 to 5 each last until the next save.
    build = f"""seen = Path("{name}").read_text()
Path("a.gen").write_text(seen)
while seen.isdigit() and Path("{name}").read_text() in (seen, ""):
    time.sleep(0.02)"""
    made = project.folder / "a.gen"
    project.save(name, "first")

    async def scenario():
        for text in ("1", "2", "3", "4", "last"):
            project.save(name, text)
            await until(lambda: made.read_text("utf-8") == text)  # noqa: B023
        await until(lambda: not project.session.state.is_busy)
        assert project.builds == 6 and not project.session.state.is_outdated
        assert [run.is_superseded for run in project.rounds] == [False, *[True] * 4, False]

    project.run(scenario, build=build)


def test_in_the_terminal_a_paused_watch_does_not_pass(project, greeter):
    build = python("Path('stamp.txt').write_text(str(time.time()))")
    words = ["--watch", "--build", join_command(build), greeter.http().url]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with running(project.folder / "output.md", "verify", *words, cwd=project.folder, env=env) as terminal:
        terminal.wait_for("The watch has paused")
    assert terminal.process.returncode == 3
    assert "during runs: `stamp.txt`" in terminal.text and "still passed" not in terminal.text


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
        terminal.wait_for(f"Watching {project.folder}.")
        for error in ("error one", "error two"):
            project.save("src/a.ts", error)
            terminal.wait_for(error)
        project.save("src/a.ts", "slow")
        pid = wait_for(lambda: noted.exists() and noted.read_bytes())
    assert terminal.process.returncode == 3 and not is_alive(pid)
    assert terminal.text.count("A file was saved (src/a.ts)") == 2


def test_a_folder_that_is_removed_and_made_anew_is_still_watched(project, tmp_path):
    async def scenario():
        shutil.rmtree(tmp_path / "common")
        await until(lambda: len(project.rounds) > 1)
        await project.rest()
        await project.round_after("../common/deep/b.ts")

    project.run(scenario, watched=(write_tree(tmp_path / "common", {"a.ts": b""}),))


def test_a_project_stays_watched_while_its_script_is_gone(project):
    async def scenario():
        (project.folder / "run.py").unlink()
        await until(lambda: project.session.state.problem)
        assert project.folder in project.session.state.watched

    project.run(scenario)


@pytest.mark.parametrize("events_are_late", [False, True])
def test_what_a_request_by_hand_builds_sets_off_no_round(project, monkeypatch, events_are_late):
    caught_up = asyncio.Event()
    follow_events = watched_files.WatchedFiles._follow_events

    async def follow_late(files):
        await follow_events(files)  # which ends when the build removes a folder
        if events_are_late and project.builds == 2:
            await caught_up.wait()

    monkeypatch.setattr(watched_files.WatchedFiles, "_follow_events", follow_late)

    async def scenario():
        before = len(project.rounds)
        await project.session.send(ManualRequest("skills/list"))
        await project.rest()
        assert (len(project.rounds), project.builds) == (before, 2)
        caught_up.set()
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
