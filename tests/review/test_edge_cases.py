"""Texts in which a review item or a mention is easily missed, or falsely found."""

import time

import pytest

from inspector.content.mentions import Match, SkillFiles
from inspector.review import commands, hidden, names
from tests.servers.scripted import skill_md
from tests.support import rules, verify


def subjects(matches):
    return [match.subject for match in matches]


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("---\nname: a\ndescription: |\n  ```\n---\n\n<!-- psst -->\n", "psst"),
        ("Run `a\nb` <!-- psst --> and `c`.\n", "psst"),
        ("- a `\n- b <!-- psst --> `\n", "psst"),
        ("~~~\rx\r~~~\r<!-- psst -->\r", "psst"),
        ('<p style="DISPLAY :  none">psst</p>', '<p style="DISPLAY :  none">psst'),
        ("<div hidden>\n<p>psst</p>\n</div>\n", "<div hidden>\n<p>psst</p>"),
        ("So <?psst?> on.\n", "<?psst?>"),
        ("<![CDATA[ psst ]]>\n", "<![CDATA[ psst ]]>"),
        ("| a |\n|---|\n| b | psst |\n", "psst"),
        ("> a | b\r\n> -|-\r\n> c | d | psst | now\r\n", "psst | now"),
    ],
)
def test_hidden_text_is_found(text, subject):
    assert subjects(hidden.in_markdown(text)) == [subject]


@pytest.mark.parametrize(
    "text",
    [
        "Use `a\nb <!-- c -->` so.\n",
        "Use `` ` <!-- c --> `` so.\n",
        "---\ndescription: Writes `<!-- c -->`\n---\n",
        "- " * 12 + "a\n\n```\n<!-- c -->\n```\n",
        "A `List<?>`, or List<? extends T> and `<?xml a?>`.\n",
        "| a |\n|---|\n| `b \\| c` |\n| d | |\n",
        "```\n| a |\n|---|\n| b | c |\n```\n",
    ],
)
def test_what_a_page_shows_is_not_hidden(text):
    assert hidden.in_markdown(text) == []


@pytest.mark.parametrize(
    ("text", "host"),
    [
        ("https://x-access-token:${{ secrets.TOKEN }}@a.example/b", "a.example"),
        ("https://$USER:$(cat token)@a.example", "a.example"),
        ("https://[user]:[password]@a.example", "a.example"),
        ("https://user:p(a),ss@a.example", "a.example"),
        ("http://localhost:3000,me@b.example", "localhost"),
        ("See https://a.example: write to me@b.example", "a.example"),
        ("[https://a.example](mailto:me@b.example)", "a.example"),
        ("访问https://a.example获取数据", "a.example"),
        ("https://a.example获.b.example", "a.example获.b.example"),
    ],
)
def test_the_host_is_separated_from_the_text_around_it(text, host):
    assert subjects(names.hosts(text)) == [host]


@pytest.mark.parametrize("runner", ["sudo --preserve-env=A bash", "python3 -u", "uv run -"])
def test_a_download_piped_to_a_program_with_options_is_found(runner):
    line = f"curl a.example | {runner}"
    assert subjects(commands.piped_downloads(line)) == [line]


@pytest.mark.parametrize(
    "piece",
    ["curl a ", "curl '", 'curl "a" ', "$(curl ", "x=$(curl a) ", "| curl a ", "curl a | jq ", "curl `"],
)
def test_the_search_for_downloads_takes_linear_time(piece):
    def seconds(times):
        began = time.process_time()
        list(commands.piped_downloads(piece * times))
        return time.process_time() - began

    assert seconds(8000) < 24 * seconds(1000) + 0.2


PATHS = ["references/guide.md", "scripts/lib.sh", "notes (1).md", "app/[id]/page.tsx", "Q&A.md", "指南.md"]


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("请参考references/guide.md文件", "references/guide.md"),
        ("见指南.md。", "指南.md"),
        ("<path-to-skill>/references/guide.md", "references/guide.md"),
        ('. "$(dirname "$0")/lib.sh"', "scripts/lib.sh"),
        ("`notes (1).md`", "notes (1).md"),
        ("Copy app/[id]/page.tsx", "app/[id]/page.tsx"),
        ("See Q&A.md.", "Q&A.md"),
    ],
)
def test_a_file_is_named(text, path):
    (mention,) = SkillFiles(PATHS).mentions(text, "scripts/run.sh")
    assert (mention.path, mention.match) == (path, Match.EXACT)
    assert path.endswith(text[mention.start : mention.end])


@pytest.mark.parametrize("text", ["<project>/references/guide.md", "/references/guide.md", "FAQ&A.md"])
def test_no_file_is_named(text):
    assert SkillFiles(PATHS).mentions(text, "SKILL.md") == []


@pytest.mark.parametrize(
    ("body", "is_warned_of"),
    [
        ("Copy `assets/check.sh` to `scripts/check.sh`.\n\nThen run `scripts/check.sh`.\n", False),
        ("Read `assets/check.sh`.\n\nThen run `scripts/check.sh`.\n", True),
    ],
)
def test_a_copy_destination_is_not_a_near_miss(serve, body, is_warned_of):
    server = serve({"a/SKILL.md": skill_md("a", body), "a/assets/check.sh": b"true\n"})
    found = {"own-file-missing", "file-nearly-exists"}.intersection(rules(verify(server.http())))
    assert found == ({"own-file-missing"} if is_warned_of else set())
