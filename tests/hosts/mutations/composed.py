"""Frontmatter, URIs and files that are put together at random, so that each seed has new ones."""

import json
from functools import partial

import yaml

from tests.hosts.mutations import Mutation
from tests.hosts.mutations.frontmatter import written
from tests.hosts.mutations.names import respell_root

WORDS = (
    "pdf",
    "Read",
    "v1.2",
    "1.0",
    "on",
    "null",
    "a: b",
    "#x",
    "50%",
    "naïve",
    "→",
    "🙂",
    "don't",
    "-",
    "",
    " ",
)
KEYS = ("author", "tags", "x-team", "Model", "on", "2", "a b", "version", "hooks", "é")
SCHEMES = ("skill", "skill", "skill", "skills", "http", "ftp", "mcp+skill", "Skill")
SEGMENTS = (
    "acme",
    "Acme",
    "a.b",
    "a_b",
    "v1",
    "10",
    "@org",
    "a:b",
    "a%20b",
    "a b",
    "ü",
    "%C3%BC",
    "~me",
    "a+b",
    "(x)",
)
CONTENTS = (
    b"\0",
    b"\r",
    b"\xef\xbb\xbf",
    "é".encode(),
    b"\xe9",
    "😀".encode(),
    b"\x1b[0m",
    "\u2028".encode(),
    b"a\n",
)


def text(random):
    return " ".join(random.choices(WORDS, k=random.choice([1, 1, 2, 25])))


def value(random, depth=0):
    kind = random.choice(["text", "text", "scalar", "list", "map"])
    if kind == "text" or depth > 1:
        return text(random)
    if kind == "scalar":
        return random.choice([0, 42, -1.5, 2.0, 1e21, True, None])
    if kind == "list":
        return [value(random, depth + 1) for _ in range(random.randint(0, 3))]
    return {key: value(random, depth + 1) for key in random.sample(KEYS, random.randint(0, 2))}


def frontmatter(random):
    fields = {key: value(random) for key in random.sample(KEYS, random.randint(1, 3))}
    fields["description"] = "Use " + text(random)
    if random.random() < 0.3:
        only_ascii = random.random() < 0.5
        lines = "".join(
            f"{json.dumps(key)}: {json.dumps(item, ensure_ascii=only_ascii)}\n"
            for key, item in fields.items()
        )
    else:
        fields["metadata"] = {"by": "us"}  # with a collection inside, the whole stays in block style
        lines = yaml.safe_dump(
            fields,
            allow_unicode=random.random() < 0.7,
            default_flow_style=random.choice([False, False, None]),
            indent=random.choice([2, 4]),
            width=random.choice([60, 10_000]),
        )
    document = f"---\nname: NAME\n{lines}---\nBody\n".replace("\n", random.choice(["\n", "\n", "\r\n"]))
    return written(document, fields, conforms=True)


def mutations(random):
    for _ in range(40):
        yield frontmatter(random)
    for _ in range(30):
        root = f"{random.choice(SCHEMES)}://{'/'.join(random.choices(SEGMENTS, k=random.randint(1, 3)))}/NAME"
        yield Mutation(f"root {root!r}", partial(respell_root, spelled=root))
    for _ in range(20):
        row = "/".join(random.choices(SEGMENTS, k=random.randint(1, 3))) + ".md"
        yield Mutation(f"row {row!r}", lambda server, raw=row: server.add_file("odd.md", spelled=raw))
    for _ in range(10):
        content = b"".join(random.choices(CONTENTS, k=random.randint(1, 4)))
        yield Mutation(
            f"content {content!r}", lambda server, data=content: server.add_file("data.txt", data), True
        )
