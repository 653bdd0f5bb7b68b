"""How many edits of a real repository are explained, and whether any gets a wrong story.

real_edits.py REPOSITORY...

Each commit that changes files of skills is served with the listing of the commit before it.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path, PurePosixPath

from tests.repositories import verify_against
from tests.servers.scripted import ScriptedServer, skill_md

# All else that is proven of a real edit is wrong. These say what differs, and leave open who did it.
TRUE_OF_AN_EDIT = {
    *("stale-manifest", "served-copy-differs", "text-added", "text-changed"),
    *("final-newline", "line-endings", "trailing-spaces", "trimmed", "bom"),
}


def git(folder, *words):
    return subprocess.run(["git", "-C", folder, *words], capture_output=True, check=True).stdout


def skills_at(clone):
    """From the folder of each skill to its files."""
    paths = git(clone, "ls-files", "-z").decode().split("\0")
    plain = [path for path in paths if (clone / path).is_file() and not (clone / path).is_symlink()]
    roots = [path.removesuffix("SKILL.md") for path in plain if path.endswith("/SKILL.md")]
    return {root: [path for path in plain if path.startswith(root)] for root in roots}


def edits_in(clone):
    """For each commit: the files of the skills that it edits, and the old bytes of the edited ones."""
    for commit in git(clone, "rev-list", "--no-merges", "--min-parents=1", "HEAD").decode().split():
        changed = git(
            clone, "diff", "--name-only", "-z", "--no-renames", "--diff-filter=M", f"{commit}^", commit
        )
        edited = set(changed.decode().split("\0"))
        try:
            git(clone, "checkout", "--quiet", "--force", commit)
        except subprocess.CalledProcessError:
            print(f"  {commit[:7]} is left out: the clone lacks some of its files")
            continue
        files = {}
        old = {}
        for root, paths in skills_at(clone).items():
            if edited.isdisjoint(paths) or "/." in f"/{root}":
                continue
            for path in paths:
                files[path] = (clone / path).read_bytes()
                if path in edited and "/." not in path:
                    before = git(clone, "cat-file", "blob", f"{commit}^:{path}")
                    if before != files[path]:
                        old[path] = before
        if old:
            yield commit, files, old


def explained(listed, served, source):
    """For each file that differs: its cause, and whether its listed bytes were recovered."""
    server = ScriptedServer(listed)
    server.served = served
    try:
        result = verify_against(server, source)
    finally:
        server.close()
    for skill in result.skills:
        for file in skill.files:
            if file.status == "mismatch" and server._path({"uri": file.uri}) in served:
                path = server._path({"uri": file.uri})
                yield path, file.cause, file.content(file.listed, result.capture.blobs) == listed[path]


def tally(counts, outcomes, commit):
    for path, cause, is_recovered in {each[0]: each for each in outcomes}.values():
        counts["edits"] += 1
        if is_recovered:
            counts["recovered"] += 1
        if cause and cause.proven and not TRUE_OF_AN_EDIT.issuperset(cause.name.split("+")):
            counts["wrongly proven"] += 1
            print(f"  {commit[:7]} {path}: {cause.name}. {cause.proof}")


def as_one_run(all_edits):
    """Each edited file in a skill of its own."""
    listed = {}
    served = {}
    for number, (path, old, new) in enumerate(all_edits):
        listed[f"s{number}/SKILL.md"] = skill_md(f"s{number}")
        place = f"s{number}/{PurePosixPath(path).name}"
        # Without a mark of its own, one edit's old bytes would be served as another's new ones.
        listed[place] = b"%b\n%d\n" % (old, number)
        served[place] = b"%b\n%d\n" % (new, number)
    started = time.perf_counter()
    outcomes = list(explained(listed, served, None))
    seconds = time.perf_counter() - started
    return f"{sum(each[2] for each in outcomes)} of {len(outcomes)} recovered in {seconds:.1f} s"


def measure(repository):
    counts = {name: Counter() for name in ("digest alone", "with git", "the edit undone, without git")}
    all_edits = []
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch) / "clone"
        git(scratch, "clone", "--quiet", Path(repository).absolute(), clone)
        for commit, files, old in edits_in(clone):
            new = {path: files[path] for path in old}
            all_edits += [(path, old[path], new[path]) for path in old]
            tally(counts["digest alone"], explained(files | old, new, None), commit)
            tally(counts["with git"], explained(files | old, new, clone), commit)
            # A server that is one commit behind its listing: only a replay could be misled here.
            (clone / ".git").rename(clone.with_name("aside"))
            tally(counts["the edit undone, without git"], explained(files, old, clone), commit)
            clone.with_name("aside").rename(clone / ".git")
    print(repository)
    for name, count in counts.items():
        print(f"  {name}: {dict(count)}")
    print(f"  as one run: {as_one_run(all_edits)}")


if __name__ == "__main__":
    for each in sys.argv[1:]:
        measure(each)
