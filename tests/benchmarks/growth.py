"""Work that must grow no faster than its input, at one and ten times the size."""

import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from inspector.checks.judge import judge
from inspector.diff.captures import compare
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Capture, Found, Kind, Lookup, Origin, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget
from inspector.reports.document import verification
from inspector.store.blobs import TemporaryBlobs
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree

MAIN = "a/SKILL.md"


def opened(folder, files):
    return verify(PathTarget("skills", write_tree(folder, {MAIN: skill_md("a")} | files)))


def judging(capture):
    return lambda: judge(capture, Policy())


def served(*skills, **evidence):
    return Capture(Origin(Kind.SERVER, "a", "a"), TemporaryBlobs(), skills=skills, **evidence)


def listed(name):
    uri = f"skill://{name}/SKILL.md"
    return Skill(
        uri, Entry.of({"uri": uri, "resources": [{"uri": uri, "digest": digest_of(b""), "size": 0}]})
    )


def dead_link_in_each_file(folder, size):
    files = {f"a/{n}.md": b"[a](gone-%d.md)" % n for n in range(size)}
    return judging(opened(folder, files).capture)


def report_of_a_dead_link_in_each_file(folder, size):
    result = dead_link_in_each_file(folder, size)()
    return lambda: verification(result)


def dead_links_in_one_paragraph(folder, size):
    text = b"".join(b"[a](gone-%d.md)\n" % n for n in range(size))
    return judging(opened(folder, {"a/links.md": text}).capture)


def fields_that_differ(folder, size):
    fields = "".join(f"field-{n}: x\n" for n in range(size))
    capture = opened(folder, {MAIN: skill_md("a", extra=fields)}).capture
    (skill,) = capture.skills
    entry = Entry.of(skill.entry.raw | {"frontmatter": {f"other-{n}": "x" for n in range(size)}})
    return judging(replace(capture, skills=(replace(skill, entry=entry),)))


def unlisted_file_in_each_directory(folder, size):
    def page(uri):
        return Reply("resources/directory/read", {"uri": uri}, {"resources": [{"uri": f"{uri}/x"}]})

    pages = tuple(page(f"skill://a/{n}") for n in range(size))
    return judging(served(replace(listed("a"), directories=pages)))


def source_with_a_hidden_file_in_each_skill(folder, size):
    files = {f"s{n}/SKILL.md": skill_md(f"s{n}") for n in range(size)}
    files |= {f"s{n}/.DS_Store": b"" for n in range(size)}
    capture = opened(folder, files).capture
    return judging(replace(capture, source=capture))


def diff_of_skills_that_were_looked_up_in_vain(folder, size):
    skills = [listed(f"s{n}") for n in range(size)]
    refusal = Failure(FailureKind.ERROR, "Unknown skill")
    lookups = tuple(
        Lookup(Found.REQUESTED, Reply("skills/get", {"uri": skill.key}, failure=refusal)) for skill in skills
    )
    old = judge(served(*skills), Policy())
    new = judge(served(lookups=lookups), Policy())
    return lambda: compare(old, new)


def diff_of_skills_that_were_all_renamed_and_edited(folder, size):
    def words(seed, number):
        return " ".join(map("w{}".format, random.Random(seed).choices(range(5000), k=number)))

    def side(prefix):
        template = words(-1, 200)
        files = {
            f"{prefix}{n}/SKILL.md": skill_md(f"{prefix}{n}", f"{template} {words(n + 2, 400)} {prefix}")
            for n in range(size)
        }
        return verify(PathTarget(prefix, write_tree(folder / prefix, files)))

    old = side("old")
    new = side("new")

    def work():
        assert [skill.change for skill in compare(old, new).skills] == ["renamed"] * size

    return work


CASES = (
    (dead_link_in_each_file, 750),
    (report_of_a_dead_link_in_each_file, 750),
    (dead_links_in_one_paragraph, 2000),
    (fields_that_differ, 1000),
    (unlisted_file_in_each_directory, 1000),
    (source_with_a_hidden_file_in_each_skill, 1000),
    (diff_of_skills_that_were_looked_up_in_vain, 1000),
    (diff_of_skills_that_were_all_renamed_and_edited, 1000),
)


def seconds_of(prepare, size, rounds=3):
    """The least processor time of several rounds, without the preparation."""
    with tempfile.TemporaryDirectory() as folder:
        work = prepare(Path(folder), size)
        times = []
        for _ in range(rounds):
            started = time.process_time()
            work()
            times.append(time.process_time() - started)
    return min(times)


def growth():
    for prepare, size in CASES:
        small = seconds_of(prepare, size)
        large = seconds_of(prepare, 10 * size)
        name = prepare.__name__.replace("_", " ").capitalize()
        print(f"{name}: {size:,} in {small:.3f} s, {10 * size:,} in {large:.3f} s, {large / small:.1f} times")


if __name__ == "__main__":
    growth()
