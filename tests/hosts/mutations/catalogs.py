"""Entries that conflict with each other, or with `skills/get`."""

import copy
from functools import partial

from tests.hosts.mutations import Mutation
from tests.hosts.server import DESCRIPTION


def many_skills(server, count):
    server.page_size = 100
    for number in range(count):
        server.add_skill(f"more/s{number}")


def second_copy(server, change):
    def add(result, params):
        for entry in list(result["skills"]):
            if entry["uri"] == server.uri(f"{server.root}/SKILL.md"):
                result["skills"].append(copy.deepcopy(entry))
                change(result["skills"][-1])

    server.edit("skills/list", add)


def twins(server, prefixes):
    for prefix in prefixes:
        server.add_skill(f"{prefix}/twin")


def nested(server, change):
    server.add_skill(f"{server.root}/inner")
    change(server, f"{server.root}/inner")


def respell_own_row(entry, spelled):
    for row in entry["resources"]:
        if row["uri"] == entry["uri"]:
            row["uri"] = row["uri"].removesuffix("SKILL.md") + spelled


def other_file_name(server, name):
    server.spellings[f"{server.root}/SKILL.md"] = f"{server.uri(server.root)}/{name}"


ENTRIES = {
    "a further member in each row": (
        lambda entry: [row.update(mimeType="text/plain") for row in entry["resources"]],
        True,
    ),
    "a deep _meta": (lambda entry: entry.update(_meta={"example.com/a": {"b": [1, None]}}), True),
    "its keys in reverse": (
        lambda entry: entry.update(frontmatter=dict(reversed(entry["frontmatter"].items()))),
        True,
    ),
    "a cut description": (lambda entry: entry["frontmatter"].update(description=DESCRIPTION[:8]), False),
    "a null licence": (lambda entry: entry["frontmatter"].update(license=None), False),
    "empty metadata": (lambda entry: entry["frontmatter"].update(metadata={}), False),
    "another name": (lambda entry: entry["frontmatter"].update(name="other"), False),
    "relative rows": (
        lambda entry: [row.update(uri=row["uri"].rpartition("/")[2]) for row in entry["resources"]],
        False,
    ),
    "rows as URIs": (lambda entry: entry.update(resources=[row["uri"] for row in entry["resources"]]), False),
    "sizes as floats": (
        lambda entry: [row.update(size=float(row["size"])) for row in entry["resources"]],
        True,
    ),
    "sizes of zero": (lambda entry: [row.update(size=0) for row in entry["resources"]], False),
    "its own row respelled": (partial(respell_own_row, spelled="SKILL%2Emd"), False),
    "the URI of its folder": (lambda entry: entry.update(uri=entry["uri"].removesuffix("/SKILL.md")), False),
    "dynamic": (lambda entry: entry.update(resources="dynamic"), False),
}


def mutations(random):
    for name, (change, conforms) in ENTRIES.items():
        yield Mutation(f"entry with {name}", lambda server, a=change: server.edit_entry(a), conforms)
        for method in ("skills/list", "skills/get"):
            yield Mutation(
                f"{method} with {name}", lambda server, a=change, b=method: server.edit_entry(a, [b])
            )
    for name in ("a cut description", "another name", "dynamic"):
        yield Mutation(f"a second copy with {name}", partial(second_copy, change=ENTRIES[name][0]))
    for prefixes in (("a", "b", "c"), ("x/Team", "x/team")):
        yield Mutation(f"twins under {prefixes}", partial(twins, prefixes=prefixes), True)
    yield Mutation(
        "a nested dynamic skill", partial(nested, change=lambda server, root: server.dynamic.add(root))
    )
    yield Mutation(
        "a nested stale skill",
        partial(nested, change=lambda server, root: server.served.update({f"{root}/SKILL.md": b"x"})),
    )
    yield Mutation("all dynamic", lambda server: server.dynamic.update(server._roots()), True)
    for name in ("skill.md", "SKILL.MD", "SKILL.md?v=2", "SKILL.md/"):
        yield Mutation(f"its file is {name}", partial(other_file_name, name=name))
    yield Mutation("12 skills", partial(many_skills, count=10), True)
    yield Mutation("120 skills", partial(many_skills, count=118), True, is_heavy=True)
