"""The ways of writing YAML. The listing says what YAML 1.2 reads, or what a lax parser would."""

import yaml

from tests.hosts.mutations import Mutation

USUAL = "name: NAME\ndescription: Does one thing well.\n"
# What follows `description:`, and its value.
DESCRIPTIONS = (
    (" 'it''s: quoted'", "it's: quoted"),
    (' "tab\\there \\u00e9 \\/"', "tab\there é /"),
    (" one\n  two", "one two"),
    ("\n  one\n\n  two", "one\ntwo"),
    (' "one\n  two"', "one two"),
    (" 'one\n  two'", "one two"),
    (' "one\\\n  two"', "onetwo"),
    (" |\n  one\n  two", "one\ntwo\n"),
    (" |-\n  one\n  two", "one\ntwo"),
    (" |+\n  one\n", "one\n\n"),
    (" >\n  one\n  two", "one two\n"),
    (" >-\n  one\n\n  two", "one\ntwo"),
    (" |2-\n   one\n  two", " one\ntwo"),
    (" >- # note\n  one", "one"),
    (" |\n  one\n  ---\n  two", "one\n---\ntwo\n"),
    (" one # note", "one"),
    (" C# and a:b", "C# and a:b"),
    (" one\ttwo", "one\ttwo"),
    ("\tone", "one"),
    (" &a one", "one"),
    (" !!str one", "one"),
    *(
        (f" {word}", word)
        for word in ("yes", "off", "12:30", "1_000", "2026-05-06", "=", "<<", "0b11", "é 😀")
    ),
    (" 2026-05-06 10:00:00", "2026-05-06 10:00:00"),
    (" 2026-13-45", "2026-13-45"),
    (" one\u2028two", "one\u2028two"),
    (" one\x85two", "one\x85two"),
    (" one\xa0", "one\xa0"),
    (' " one "', " one "),
    (" " + "x" * 1024, "x" * 1024),
    (" " + "😀" * 1024, "😀" * 1024),
)
BAD_DESCRIPTIONS = (
    (" Use when: asked", "Use when: asked"),
    (" @one", "@one"),
    (" `one`", "`one`"),
    (" *one", "*one"),
    (" [one] two", "[one] two"),
    (' "one" two', '"one" two'),
    (' "one\ntwo"', "one two"),
    (' "one"# note', "one"),
    (' "\\q"', "\\q"),
    (' "\\ud83d\\ude00"', "😀"),
    (" one\x07", "one\x07"),
    (" one\ufefftwo", "one\ufefftwo"),
    (" one # note", "one # note"),
    (" |\n  one", "one"),
    (" 7", 7),
    (" 7", "7"),
    ("", None),
    (' ""', ""),
    (' " "', " "),  # unclear: the format asks for "non-empty"
    (" " + "x" * 1025, "x" * 1025),
)
# Lines after the usual two, and the fields that they contain.
EXTRAS = (
    ("# note\n\n", {}),
    ("license: MIT\ncompatibility: Needs git\n", {"license": "MIT", "compatibility": "Needs git"}),
    ("allowed-tools: Read Bash(git:*)\n", {"allowed-tools": "Read Bash(git:*)"}),
    ('metadata:\n  version: "1.0"\n', {"metadata": {"version": "1.0"}}),
    ("metadata: {a: b, c: 'd'}\n", {"metadata": {"a": "b", "c": "d"}}),
    ("metadata: {a: b,\n  c: d}\n", {"metadata": {"a": "b", "c": "d"}}),
    ('metadata: {"a":"b"}\n', {"metadata": {"a": "b"}}),
    ("metadata: {}\n", {"metadata": {}}),
    ("metadata:\n  on: push\n", {"metadata": {"on": "push"}}),
    ("metadata:\n  day: 2026-05-06\n", {"metadata": {"day": "2026-05-06"}}),
    ("x:\n- a\n- b: c\n  d: e\n", {"x": ["a", {"b": "c", "d": "e"}]}),
    ("x: [a, [b, c], {d: e},]\n", {"x": ["a", ["b", "c"], {"d": "e"}]}),
    ("x: [\n  a,\n  b\n  ]\n", {"x": ["a", "b"]}),
    ("x: [a: b]\n", {"x": [{"a": "b"}]}),
    ("x: &a [b]\nz: *a\n", {"x": ["b"], "z": ["b"]}),
    ("? x\n: a\n", {"x": "a"}),
    ('"x": a\n', {"x": "a"}),
    ("x : a\n", {"x": "a"}),
    ("content: a\n", {"content": "a"}),
    ("handler: a\n", {"handler": "a"}),
    ("__proto__: a\n", {"__proto__": "a"}),
    *(
        (f"x: {text}\n", {"x": value})
        for text, value in (("010", 10), ("0o17", 15), ("0x1F", 31), ("1e3", 1000))
    ),
    *((f"x: {text}\n", {"x": value}) for text, value in (("1.10", 1.1), ("1.0", 1), ("1.0", 1.0), ("+1", 1))),
    *(
        (f"x: {text}\n", {"x": value})
        for text, value in (("~", None), ("", None), ("True", True), ("no", "no"))
    ),
    ("x: 12345678901234567890\n", {"x": 12345678901234567890}),
    ("x: " + "a" * 65_000 + "\n", {"x": "a" * 65_000}),
    ("x: " + "a" * 66_000 + "\n", {"x": "a" * 66_000}),
)
BAD_EXTRAS = (
    ("metadata:\n  version: 1.0\n", {"metadata": {"version": 1.0}}),
    ("metadata:\n  version: 1.0\n", {"metadata": {"version": "1.0"}}),
    ("metadata:\n  a:\n    b: c\n", {"metadata": {"a": {"b": "c"}}}),
    ("metadata:\n", {"metadata": None}),
    ("metadata: [a]\n", {"metadata": ["a"]}),
    ("metadata:\n  1: a\n", {"metadata": {"1": "a"}}),
    ("metadata:\n\ta: b\n", {"metadata": {"a": "b"}}),
    ("compatibility: 7\n", {"compatibility": 7}),
    ("compatibility:\n", {"compatibility": None}),
    ('compatibility: ""\n', {"compatibility": ""}),
    ("compatibility: " + "x" * 501 + "\n", {"compatibility": "x" * 501}),
    ("license: 7\n", {"license": 7}),
    ("allowed-tools: [Read]\n", {"allowed-tools": ["Read"]}),
    ("x: a\nx: b\n", {"x": "b"}),
    ("x: no\n", {"x": False}),
    ("x: 010\n", {"x": 8}),
    ("x: 2026-05-06\n", {"x": "2026-05-06T00:00:00.000Z"}),
    ("x: .inf\n", {"x": None}),
    ("x: !custom a\n", {"x": "a"}),
    ("x: &a {b: c}\nz:\n  <<: *a\n", {"x": {"b": "c"}, "z": {"b": "c"}}),
    ("x: a\n", {}),
    ("", {"x": "a"}),
    ("", {"x": None}),
)
FILES = (
    f"\ufeff---\n{USUAL}---\nBody\n",
    f"---\n{USUAL}---\nBody\n".replace("\n", "\r\n"),
    f"---\n{USUAL}---",
    f"---\n{USUAL}---\nBody\n---\nMore\n",
    "---\n  name: NAME\n  description: Does one thing well.\n---\n",
    "---\n{name: NAME, description: Does one thing well.}\n---\n",
    "---\n\ndescription: Does one thing well.\nname: NAME\n\n---\n",
)
UNCLEAR_FILES = (
    f"--- \n{USUAL}---\n",
    f"---\n{USUAL}--- \n",
    f"--- # note\n{USUAL}---\n",
    f"\n---\n{USUAL}---\n",
    f"----\n{USUAL}----\n",
    f"---\n{USUAL}...\n",
    f"---\n{USUAL}...\n---\n",
    f"---\n{USUAL}",
    f"---\n{USUAL}---\n".replace("\n", "\r"),
    f"---\n{USUAL}---\nCaf\udce9\n",
    "Body\n",
    "---\n---\n",
    "",
)
WORDS = (
    "Use",
    "when:",
    "asked",
    "it's",
    '"x"',
    "#1",
    "a,b",
    "é",
    "-",
    "yes",
    "10",
    "[a]",
    "{b}",
    "*",
    "\n",
    "--",
)


def written(text, fields, conforms):
    name = f"{text.replace(USUAL, '~')[:70]!a} of {len(text)} as {ascii(fields)[:50]}"
    return Mutation(name, lambda server: server.write_skill_file(text, fields), conforms)


def dumped(random):
    """Return a mutation whose frontmatter was written by a YAML library."""
    fields = {"description": "Does " + " ".join(random.choices(WORDS, k=random.randint(1, 30)))}
    if random.random() < 0.5:
        fields["metadata"] = {"note": " ".join(random.choices(WORDS, k=random.randint(1, 4)))}
    text = yaml.safe_dump(
        fields,
        allow_unicode=random.random() < 0.5,
        default_style=random.choice([None, None, '"', "'", "|", ">"]),
        width=random.choice([80, 1000]),
    )
    return written(f"---\nname: NAME\n{text}---\nBody\n", fields, conforms=True)


def mutations(random):
    for table, conforms in ((DESCRIPTIONS, True), (BAD_DESCRIPTIONS, False)):
        for text, value in table:
            yield written(f"---\nname: NAME\ndescription:{text}\n---\n", {"description": value}, conforms)
    for table, conforms in ((EXTRAS, True), (BAD_EXTRAS, False)):
        for text, fields in table:
            yield written(f"---\n{USUAL}{text}---\nBody\n", fields, conforms)
    for text in (*FILES, *UNCLEAR_FILES):
        yield written(text, {}, text in FILES)
    for _ in range(25):
        yield dumped(random)
