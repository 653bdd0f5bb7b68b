"""A live run and its reopened snapshot give the same report."""

import asyncio
import itertools
import unicodedata
from dataclasses import dataclass, replace

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from inspector.checks.judge import judge
from inspector.inspection.session import Session
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget
from inspector.reports.document import verification
from inspector.store.history import History
from inspector.store.snapshots import open_snapshot, save_snapshot
from tests.servers.scripted import RpcError, ScriptedServer, digest, skill_md
from tests.support import cause, verify, write_tree

MAIN, NOTES, OTHER = "greet/SKILL.md", "greet/notes.md", "greet/other.md"
NAMES = ["notes.md", "café.md", ".hidden", "docs/guide.md", "data.bin"]
# Few, so that files often hold the same bytes.
CONTENTS = [b"one\ntwo\n", b"three\nfour\n", b"[gone](gone.md)\n", b"", b"\xff\x00binary"]
PRIVATE = b"only the source folder has this\n"
SERVED_FAULTS = ["crlf", "edited", "appended", "another's", "refused", "unstable", "unlisted", "stale"]
DISK_FAULTS = ["edited", "missing", "as served", "renamed"]


@dataclass
class File:
    content: bytes
    served_fault: str | None
    disk_fault: str | None
    is_decomposed_on_disk: bool


FILES = st.builds(
    File,
    st.sampled_from(CONTENTS),
    st.sampled_from([None, None, *SERVED_FAULTS]),
    st.sampled_from([None, None, None, *DISK_FAULTS]),
    st.booleans(),
)
SKILLS = st.dictionaries(
    st.sampled_from(["alpha", "beta", "alpha/inner"]),
    st.dictionaries(st.sampled_from(["SKILL.md", *NAMES]), FILES, min_size=1, max_size=4),
    min_size=1,
)


class Scene:
    """A server and a source folder with the faults that were drawn."""

    def __init__(self, skills):
        self.server = ScriptedServer({f"{root}/SKILL.md": skill_md(root.split("/")[-1]) for root in skills})
        self.disk = dict(self.server.files)
        self.disk["alpha/private.txt"] = PRIVATE
        self._stale = []
        self._unstable = set()
        self._counter = itertools.count()
        self.server.edit("resources/read", self._vary)
        for root, files in skills.items():
            for name, file in files.items():
                path = f"{root}/{name}"
                self.server.files.setdefault(path, file.content)
                listed = self.server.files[path]
                self._break_server(path, file.served_fault)
                self._write_to_disk(path, listed, file)

    def _vary(self, result, params):
        if params["uri"] in self._unstable and "text" in result["contents"][0]:
            result["contents"][0]["text"] += f"read {next(self._counter)}\n"

    def _break_server(self, path, fault):
        server = self.server
        listed = server.files[path]
        if fault == "crlf":
            server.served[path] = listed.replace(b"\n", b"\r\n")
        elif fault in ("edited", "stale"):
            server.served[path] = listed[:4] + b"an edit" + listed[4:]
        elif fault == "appended":
            server.served[path] = listed + b"more\n"
        elif fault == "another's":
            server.served[path] = next(iter(server.files.values()))
        elif fault == "refused":
            server.served[path] = None
        elif fault == "unstable":
            self._unstable.add(server.uri(path))
        elif fault == "unlisted" and not path.endswith("SKILL.md"):
            server.served[path] = server.files.pop(path)
        if fault == "stale":
            self._stale.append(path)

    def _write_to_disk(self, path, listed, file):
        content = listed
        if file.disk_fault == "edited":
            content = listed + b"on disk\n"
        elif file.disk_fault == "as served":
            content = self.server.served.get(path) or listed
        self.disk.pop(path, None)
        if file.disk_fault == "renamed":
            path += ".old"
        if file.is_decomposed_on_disk:
            path = unicodedata.normalize("NFD", path)
        if file.disk_fault != "missing":
            self.disk[path] = content

    def run(self, source, history):
        """After an earlier run, in which the rows that are stale now were still true."""
        if self._stale:
            edits = {path: self.server.served.pop(path) for path in self._stale}
            history.add(verify(self.server.stdio()).capture, "earlier")
            self.server.served |= edits
        return asyncio.run(self._verify(source, history))

    async def _verify(self, source, history):
        session = Session(self.server.stdio(source=source), Policy(), history=history)
        try:
            return await session.verify(Depth.FULL)
        finally:
            await session.close()


class ReadOnly:
    def __init__(self, blobs):
        self._blobs = blobs

    def get(self, wanted):
        return self._blobs.get(wanted)

    def __contains__(self, wanted):
        return wanted in self._blobs


def report_of(result):
    report = verification(result)
    report["server"].pop("reopened_from")
    return report


def versions_of(result):
    """What the window can show of each file."""
    return {
        (skill.key, file.uri): [
            file.content(version, result.capture.blobs)
            for version in (file.listed, file.served, file.disk and file.disk.stamp)
        ]
        for skill in result.skills
        for file in skill.files
    }


def assert_reopens_the_same(live, path):
    save_snapshot(live.capture, path)
    reopened = verify(PathTarget(path.name, path))
    assert report_of(reopened) == report_of(live)
    assert versions_of(reopened) == versions_of(live)


@settings(max_examples=60, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(SKILLS, st.booleans(), st.sampled_from([None, None, None, "dynamic", "no get", "no directories"]))
def test_live_run_equals_its_snapshot(tmp_path_factory, skills, has_source, oddity):
    folder = tmp_path_factory.mktemp("scene")
    path = folder / "run.skillsnap"
    scene = Scene(skills)
    if oddity == "dynamic":
        scene.server.dynamic.add(next(iter(skills)))
    elif oddity == "no get":
        scene.server.answer("skills/get", lambda _: RpcError(-32603))
    elif oddity == "no directories":
        scene.server.capabilities["extensions"] = {"io.modelcontextprotocol/skills": {}}
    source = None
    if has_source:
        source = write_tree(folder / "source", scene.disk)
    try:
        live = scene.run(source, History(folder.name))
    finally:
        scene.server.close()

    assert_reopens_the_same(live, path)
    assert PRIVATE not in path.read_bytes()
    without_writing = replace(live.capture, blobs=ReadOnly(live.capture.blobs))
    assert report_of(judge(without_writing, Policy())) == report_of(live)


def test_disk_bytes_of_a_decomposed_name_are_saved(serve, tmp_path):
    server = serve({MAIN: skill_md("greet"), "greet/café.md": b"served\n"})
    disk = {MAIN: skill_md("greet"), unicodedata.normalize("NFD", "greet/café.md"): b"on disk\n"}
    live = verify(server.stdio(source=write_tree(tmp_path / "source", disk)))
    assert_reopens_the_same(live, tmp_path / "a.skillsnap")
    assert open_snapshot(tmp_path / "a.skillsnap").blobs.get(digest(b"on disk\n")) == b"on disk\n"


def test_a_file_that_serves_anothers_bytes_is_the_wrong_file(greeter, tmp_path):
    greeter.files[OTHER] = b"something else\n"
    source = write_tree(tmp_path / "source", greeter.files)
    greeter.served[NOTES] = greeter.files[OTHER]
    live = verify(greeter.stdio(source=source))
    assert cause(live) == ("wrong-file", True)
    assert_reopens_the_same(live, tmp_path / "a.skillsnap")


def test_a_row_that_the_disk_confirms_is_not_another_files(greeter, tmp_path):
    greeter.files[OTHER] = greeter.files[NOTES]
    source = write_tree(tmp_path / "source", greeter.files)
    greeter.served[NOTES] = b"another version\n"
    live = verify(greeter.stdio(source=source))
    assert cause(live) == ("served-copy-differs", True)
    assert_reopens_the_same(live, tmp_path / "a.skillsnap")


def test_bytes_that_the_disk_confirms_are_not_another_files(greeter, tmp_path):
    greeter.files[OTHER] = greeter.served[NOTES] = b"now the same in both\n"
    source = write_tree(tmp_path / "source", greeter.files | greeter.served)
    assert cause(verify(greeter.stdio(source=source))) == ("stale-manifest", False)


def test_listing_its_digest_does_not_reveal_a_file_that_only_the_folder_has(greeter, tmp_path):
    source = write_tree(tmp_path / "source", greeter.files | {"greet/private.txt": PRIVATE})
    greeter.served[NOTES] = greeter.files[NOTES]
    greeter.files[NOTES] = PRIVATE
    live = verify(greeter.stdio(source=source))
    assert_reopens_the_same(live, tmp_path / "a.skillsnap")
    assert PRIVATE not in (tmp_path / "a.skillsnap").read_bytes()


def test_only_the_name_is_saved_of_a_skill_that_is_not_served(greeter, tmp_path):
    unreleased = {"plan/SKILL.md": skill_md("plan", description="Not announced yet.")}
    live = verify(greeter.stdio(source=write_tree(tmp_path / "source", greeter.files | unreleased)))
    assert_reopens_the_same(live, tmp_path / "a.skillsnap")
    saved = open_snapshot(tmp_path / "a.skillsnap").source
    assert saved.skills[1].entry.frontmatter == {"name": "plan"}
