"""After any interleaving of saves and builds, a watch ends on the last save or says that it is out of date.

The session, its triggers, the files and the server are real. The test decides when a build reads and ends,
when the system reports a save, and when the clock rings.
"""

import asyncio

import watchfiles
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from inspector.inspection.run import build
from inspector.inspection.state import Trigger
from inspector.inspection.watch import triggers
from inspector.model.evidence.blobs import digest_of
from inspector.model.settings.target import ServerTarget
from tests.inspection.test_session import on_session, until, watching
from tests.support import write_tree

NAMES = ("a.ts", "data.json")
SAVES = st.tuples(st.just("save"), st.sampled_from(NAMES), st.sampled_from(["0", "1", "2"]))
UNREPORTED_SAVES = st.tuples(st.just("save_unreported"), st.sampled_from(NAMES))
OTHER_STEPS = st.sampled_from(["read", "finish", "read", "finish", "report", "ring", "stop"]).map(
    lambda s: (s,)
)


def saves_during_builds(count):
    steps = [("save", "data.json", "first")]
    for number in range(count):
        steps += [("read",), ("save", "data.json", str(number)), ("finish",)]
    return steps


class World:
    def __init__(self, folder, server, writes_stamp):
        self.folder = write_tree(folder, dict.fromkeys(NAMES, b"0") | {"dist/same.js": b"same"})
        self.session = None
        self.builds = 0
        self._server = server
        self._writes_stamp = writes_stamp
        self._events = set()
        self._unreported = set()
        self._is_reporting = False
        self._waiting_for = None  # the step that the build waits for
        self._gate = asyncio.Event()
        self._is_free = False
        self._unique = 0

    def sources(self):
        return b" ".join((self.folder / name).read_bytes() for name in NAMES)

    async def build(self, *_):
        self.builds += 1
        (self.folder / "dist/same.js").unlink(missing_ok=True)
        self._events.add((watchfiles.Change.deleted, str(self.folder / "dist/same.js")))
        await self._wait_for("read")
        built = self.sources()
        await self._wait_for("finish")
        self._server.files["greet/notes.md"] = built
        self._write("dist/same.js", "same", self._events)
        if self._writes_stamp:
            self._write("stamp.txt", str(self.builds), self._events)

    async def events(self, *_, stop_event, **__):
        while not stop_event.is_set():
            changes, self._events = self._events, set()
            self._is_reporting = True
            yield changes
            self._is_reporting = False
            await asyncio.sleep(0.002)

    async def save(self, name, text):
        await self.report()  # an edit that is undone before any event cannot be seen
        self._write(name, text, self._events)
        await self._delivered()

    async def save_unreported(self, name):
        self._unique += 1
        self._write(name, f"unreported {self._unique}", self._unreported)

    async def report(self):
        self._events |= self._unreported
        self._unreported = set()
        await self._delivered()

    async def begin(self):
        await until(lambda: self._waiting_for or self._is_at_rest())

    async def read(self):
        await self.begin()
        await self._release("read")

    async def finish(self):
        await self.read()
        await self._release("finish")
        await self.begin()

    async def ring(self):
        """With no build under way, the result must now be true even of unreported saves."""
        if self._is_at_rest() and not self.session.state.is_paused:
            before = self.session.state.last_run
            self.session._runner.triggers._on_timer(Trigger.TIMER)
            await until(lambda: self._waiting_for or self.session.state.last_run is not before)
            if not self._waiting_for:
                self.assert_true_result()

    async def stop(self):
        if self._waiting_for:
            self._waiting_for = None
            self.session.stop()
            await until(lambda: self._waiting_for or not self.session.state.is_busy)

    async def run_out(self):
        self._is_free = True
        self._gate.set()
        self._waiting_for = None
        await self.report()
        await until(self._is_at_rest)

    def assert_true_result(self):
        state = self.session.state
        if not state.is_outdated:
            (notes,) = [file for file in state.result.skills[0].files if file.path == "notes.md"]
            assert notes.served.digest == digest_of(self.sources())

    def _write(self, name, text, events):
        write_tree(self.folder, {name: text.encode()})
        events.add((watchfiles.Change.modified, str(self.folder / name)))

    async def _delivered(self):
        await until(lambda: not self._events and not self._is_reporting)

    def _is_at_rest(self):
        is_due = self.session._runner.triggers._woken.is_set() or self.session.state.is_busy
        return not (is_due or self._events or self._is_reporting)

    async def _wait_for(self, step):
        if not self._is_free:
            self._gate.clear()
            self._waiting_for = step
            await self._gate.wait()

    async def _release(self, step):
        if self._waiting_for == step:
            self._waiting_for = None
            self._gate.set()
            await asyncio.sleep(0)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    steps=st.lists(SAVES | OTHER_STEPS | UNREPORTED_SAVES, min_size=4, max_size=25),
    writes_stamp=st.booleans(),
)
@example(steps=saves_during_builds(5), writes_stamp=False)
@example(steps=saves_during_builds(6), writes_stamp=False)
@example(steps=[("save_unreported", "a.ts"), ("ring",)], writes_stamp=False)
@example(steps=[("save", "a.ts", "1"), ("read",), ("stop",), ("ring",)], writes_stamp=False)
@example(  # an edit that the build reads, and that is undone before the build ends
    steps=[("save", "a.ts", "1"), ("begin",), ("save", "a.ts", "2"), ("read",), ("save", "a.ts", "1")],
    writes_stamp=False,
)
def test_a_watch_ends_on_the_last_save_or_says_so(
    greeter, tmp_path_factory, monkeypatch, steps, writes_stamp
):
    world = World(tmp_path_factory.mktemp("project"), greeter, writes_stamp)
    monkeypatch.setattr(build, "run_build", world.build)
    monkeypatch.setattr(watchfiles, "awatch", world.events)
    monkeypatch.setattr(triggers, "_DEBOUNCE_SECONDS", 0)
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "false")
    url = greeter.http().url
    target = ServerTarget("a", url=url, build=("build",), cwd=world.folder, looks_again=False)

    async def scenario(session):
        world.session = session
        async with watching(session):
            first = asyncio.create_task(session.verify())
            await until(lambda: world.builds)
            await world.finish()
            await first
            for name, *arguments in steps:
                await getattr(world, name)(*arguments)
            await world.run_out()
            world.assert_true_result()
            if not writes_stamp and ("stop",) not in steps and sum("save" in step[0] for step in steps) <= 6:
                assert not session.state.is_outdated

    on_session(target, scenario)
