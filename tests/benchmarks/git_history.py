"""Times the search of a history of 10,000 commits, and the reading of a folder from one of them."""

import random
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from inspector.model.evidence.capture import Depth
from inspector.sources.folder import open_folder
from inspector.sources.git.open_commit import open_commit
from inspector.sources.git.parse_target import target_at
from inspector.sources.git.search import search_history
from inspector.store.blobs import TemporaryBlobs
from tests.repositories import FIRST_SECOND, Repo
from tests.servers.scripted import ScriptedServer, skill_md
from tests.support import verify

COMMITS = 10_000
SKILLS = 50
FILES = 10
MOVED_AT = 2000  # the commit in which the whole folder is renamed
ROUNDS = 3
TEXT = b"A plain line of a reference file.\n" * 120


def build(repo):
    """Each commit edits a file, and each twentieth is a merge. Gives the files at a few commits."""
    chance = random.Random(1)
    files = {f"s{n}/SKILL.md": skill_md(f"s{n}") for n in range(SKILLS)}
    files |= {f"s{n}/f{m}.md": b"%d %d\n" % (n, m) + TEXT for n in range(SKILLS) for m in range(1, FILES)}
    editable = [path for path in files if not path.endswith("SKILL.md")]
    folder = b"early"
    script = []
    states = {}
    for number in range(1, COMMITS + 1):
        script.append(b"commit refs/heads/main\nmark :%d\n" % number)
        script.append(b"committer A <a@example.com> %d +0000\ndata 4\nEdit\n" % (FIRST_SECOND + number))
        if number % 20 == 0:
            script.append(b"merge :%d\n" % (number - 5))
        if number == MOVED_AT:
            script.append(b"R early skills\n")
            folder = b"skills"
        edited = chance.choice(editable)
        files[edited] += b"Edit %d\n" % number
        for path in files if number == 1 else [edited]:
            content = files[path]
            script.append(
                b"M 100644 inline %s/%s\ndata %d\n%s\n" % (folder, path.encode(), len(content), content)
            )
        if number in (1000, COMMITS - 1, COMMITS):
            states[number] = dict(files)
    repo.git("fast-import", given=b"".join(script))
    repo.git("reset", "--hard")
    return states


def timed_search(repo, listed, served):
    server = ScriptedServer(listed)
    server.served |= served
    seconds = []
    try:
        for _ in range(ROUNDS):
            capture = verify(server.http(looks_again=False)).capture
            capture = replace(capture, source=open_folder(repo.skills, "skills", Depth.FULL, capture.blobs))
            started = time.perf_counter()
            traces = search_history(capture, lambda: None)
            seconds.append(time.perf_counter() - started)
    finally:
        server.close()
    assert traces.gap is None, traces.gap
    manifest = traces.manifest.phrase if traces.manifest else "no commit"
    return f"{statistics.median(seconds):.2f} s; {len(traces.listed)} traced; manifest from {manifest}"


def git():
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder).resolve() / "repo")
        states = build(repo)
        now = states[COMMITS]
        print(f"Git, {COMMITS:,} commits, {len(now)} files of 4 KB:")
        cases = {
            "no mismatch": now,
            "one stale file": states[COMMITS - 1],
            "a manifest from before the folder was renamed": states[1000],
            "every digest unknown, so every version is hashed": {
                path: content + b"?" for path, content in now.items()
            },
        }
        for name, listed in cases.items():
            print(f"  {name}: {timed_search(repo, listed, now)}")
        started = time.perf_counter()
        open_commit(target_at("HEAD~100", repo.skills), Depth.FULL, TemporaryBlobs(), lambda: None)
        print(f"  reading git:HEAD~100:skills: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    git()
