"""Awkward URIs, file names and skill names."""

import unicodedata
from functools import partial

from tests.hosts.mutations import Mutation

# Any name may be served once it is percent-encoded.
FILE_NAMES = (
    *("my notes.md", "C#.md", "what?.md", "Q&A.md", "100%.md", "a%20b.md", "a+b.md", "[draft].md", "a;b.md"),
    *("a:b.md", "c:.md", "notes:2.md", "a*b.md", 'a"b.md', "a<b>.md", "a|b.md", "a'b.md", "a@b.md", "~a.md"),
    *(
        "é.md",
        unicodedata.normalize("NFD", "é.md"),
        "日本語.md",
        "😀.md",
        ".hidden",
        "a.",
        "a ",
        " a",
        "a..b",
    ),
    *("con", "aux.md", "NUL.txt", "com1.md", "lpt9/a.md", "console.md", ".skill-source.json", "skill.md"),
    *("a/b/c/d/e.md", "refs./a.md", "x" * 200, "x" * 256, "/".join(["y" * 200] * 6), "é" * 130, "{a}.md"),
)
UNCLEAR_NAMES = ("a\\b.md", "a\tb.md", "a\nb.md", "a\0b.md", "a\x7fb.md")
RAW_SPELLINGS = (
    *(
        "C#.md",
        "a.md?v=1",
        "a.md#",
        "a.md?",
        "refs%2Fa.md",
        "refs%2fa.md",
        "refs%5Ca.md",
        "my notes.md",
        "é.md",
    ),
    *("100%.md", "a%zz.md", "%FF.md", "a\\b.md", "./a.md", "../a.md", "x/../a.md", "%2E%2E/a.md", "%2e/a.md"),
    *("/a.md", "x//a.md", "a.md/", "a.md ", "a\tb.md", "a\nb.md", "[a].md", "a|b.md", "a^b.md", "{a}.md"),
    *('a"b.md', "a<b.md", "a`b.md", "%6Eotes.md", ""),
)
LEGAL_SPELLINGS = {
    "Q&A.md": "Q&A.md",
    "a:b.md": "a:b.md",
    "é.md": "%c3%a9.md",
    "a.md": "%61.md",
    "(a)": "(a)",
}
PAIRS = (("A.md", "a.md"), ("é.md", unicodedata.normalize("NFD", "é.md")), ("ß.md", "ss.md"), ("R/a", "r/b"))
LEGAL_ROOTS = (
    *(
        "skill://team.example/NAME",
        "docs://NAME",
        "github://owner/repo/skills/NAME",
        "skill://my%20team/NAME",
    ),
    *("file:///srv/skills/NAME", "https://skills.example/NAME", "skill://Team/NAME", "x+y.z://NAME"),
    *("skill://team/v1.2/NAME", "skill://team_a/NAME", "skill://a/b:c/NAME", "skill://team:80/NAME"),
)
OTHER_ROOTS = (
    *("skill://my team/NAME", "skill://team:billing/NAME", "skill://a@b/NAME", "skill://[x]/NAME", "NAME"),
    *("/skills/NAME", "skill:NAME", "skill:/NAME", "skill:///NAME", "SKILL://NAME", "skill://équipe/NAME"),
    *("skill://a//NAME", "skill://a/./NAME", "skill://a/../NAME", "skill://a/my team/NAME", "skill://NAME:1"),
    *(
        "skill://a%2Fb/NAME",
        "skill://a/b%2Fc/NAME",
        "https://Skills.Example/NAME",
        "skill://other",
        "://NAME",
    ),
    *("https://skills.example:443/NAME", " skill://NAME", "skill://a|b/NAME", "my_skills://NAME"),
)
LEGAL_SKILL_NAMES = ("a", "7", "123", "con", "com1", "no", "x" * 64)
OTHER_SKILL_NAMES = ("Greet", "a_b", "a--b", "-a", "a-", "x" * 65, "é", "a.b", "a b")


def add_files(server, paths):
    for path in paths:
        server.add_file(path, path.encode())


def respell_root(server, spelled):
    server.spellings[server.root] = spelled.replace("NAME", server.name)


def rename(server, name):
    server.rename(name)
    server.write_skill_file('---\nname: "NAME"\ndescription: Does one thing well.\n---\n', {})


def random_name(random):
    return "".join(random.choices("abAB01 .-_#%&+:;=@~é日", k=random.randint(1, 6))) + random.choice(
        ["", ".md"]
    )


def mutations(random):
    generated = [name for name in (random_name(random) for _ in range(20)) if name.strip(".")]
    for name in (*FILE_NAMES, *generated, *UNCLEAR_NAMES):
        yield Mutation(
            f"file {name[:30]!r} of {len(name)}", partial(add_files, paths=[name]), name not in UNCLEAR_NAMES
        )
    for pair in (*PAIRS, ("notes.md/a.md",)):
        yield Mutation(f"files {pair!a}", partial(add_files, paths=pair), pair in PAIRS)
    for spelled in (*RAW_SPELLINGS, *generated):
        yield Mutation(f"row {spelled!r}", lambda server, raw=spelled: server.add_file("odd.md", spelled=raw))
    for path, spelled in LEGAL_SPELLINGS.items():
        yield Mutation(
            f"legal row {spelled!r}", lambda server, a=path, b=spelled: server.add_file(a, spelled=b), True
        )
    for root in (*LEGAL_ROOTS, *OTHER_ROOTS):
        yield Mutation(f"root {root!r}", partial(respell_root, spelled=root), root in LEGAL_ROOTS)
    for name in (*LEGAL_SKILL_NAMES, *OTHER_SKILL_NAMES):
        yield Mutation(f"name {name!r}", partial(rename, name=name), name in LEGAL_SKILL_NAMES)
