import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.content.mentions import _PLAIN_PATH, Match, SkillFiles
from tests.servers.scripted import skill_md
from tests.support import finding, rules, verify

PATHS = ["SKILL.md", "forms.md", "references/guide.md", "references/my notes.md", "scripts/run.py", "LICENSE"]
FILES = SkillFiles(PATHS, "skill://pdf")


@pytest.mark.parametrize(
    ("text", "written", "path"),
    [
        ("Read forms.md.", "forms.md", "forms.md"),
        ("forms.md\u3092", "forms.md", "forms.md"),
        ("Run `python scripts/run.py --all`", "scripts/run.py", "scripts/run.py"),
        ("(see ./references/guide.md#usage)", "./references/guide.md", "references/guide.md"),
        ("**File:references/guide.md**", "references/guide.md", "references/guide.md"),
        ("@references/guide.md", "references/guide.md", "references/guide.md"),
        ("${CLAUDE_SKILL_DIR}/scripts/run.py", "${CLAUDE_SKILL_DIR}/scripts/run.py", "scripts/run.py"),
        ("at skill://pdf/forms.md, then", "skill://pdf/forms.md", "forms.md"),
        ("~/.claude/skills/pdf/forms.md", "~/.claude/skills/pdf/forms.md", "forms.md"),
        ("see references/my notes.md", "references/my notes.md", "references/my notes.md"),
        ("[a](references/my%20notes.md)", "references/my%20notes.md", "references/my notes.md"),
        ("Terms are in `LICENSE`", "LICENSE", "LICENSE"),
    ],
)
def test_a_file_is_named(text, written, path):
    (mention,) = FILES.mentions(text, "SKILL.md")
    assert (text[mention.start : mention.end], mention.path, mention.match) == (written, path, Match.EXACT)


@pytest.mark.parametrize(
    "text",
    [
        "https://x.test/pdf/forms.md",
        "skill://other/forms.md",
        "platforms.md",
        "forms.md.bak",
        "forms.md\u00e9",
        "the LICENSE says",
    ],
)
def test_no_file_is_named(text):
    assert FILES.mentions(text, "SKILL.md") == []


@given(
    st.lists(st.sampled_from(["a", "b.md", ".", "..", "/", "-", "%41", "pdf", ":", "#"]), min_size=1).map(
        "".join
    )
)
def test_a_plain_path_resolves_to_itself(path):
    """`mentions` skips `resolve` for such a path."""
    if _PLAIN_PATH.fullmatch(path):
        assert SkillFiles([path], "skill://pdf").resolve(path, "SKILL.md") == (path, Match.EXACT)


@given(
    st.lists(st.sampled_from([*PATHS, " ", "`", "/", ".", "\n", "é", "://", "..", "%20", "pdf"])).map("".join)
)
def test_mentions_are_in_order_and_point_to_files(text):
    reached = 0
    for mention in FILES.mentions(text, "references/guide.md"):
        assert reached <= mention.start < mention.end
        assert text[mention.start : mention.end] == mention.written and mention.path in PATHS
        reached = mention.end


@pytest.fixture
def saying(serve):
    def result(body):
        files = {
            f"pdf/{path}": b"x"
            for path in ("forms.md", "references/guide.md", "assets/README.md", "assets/ci.yml")
        }
        return verify(serve({"pdf/SKILL.md": skill_md("pdf", body), **files}).http(looks_again=False))

    return result


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("FORMS.md", "forms.md"),
        ("References/guide.md", "references/guide.md"),
        ("guide.md", "references/guide.md"),
        ("scripts/guide.md", "references/guide.md"),
        ("references/forms.md", "forms.md"),
    ],
)
def test_a_near_miss_names_the_file(saying, written, path):
    found = finding(saying(f"# Title\nRead `{written}`, and {written} again.\n"), "file-nearly-exists")
    assert (found.message, found.line) == (f"The text says `{written}`, but the file is `{path}`.", 6)


@pytest.mark.parametrize(
    "body",
    [
        "Write `report.md` and `out/data.json`.",
        "Read `references/guide.md`. Later, guide.md says more.",
        "## References\n- `guide.md`: all of it",
        pytest.param("Copy from `references/`." + " Then wait." * 300 + " Write `guide.md`.", id="far"),
        "Update the project's `README.md`.",
        "Copy it to `.github/ci.yml`, or to `ci.yml`.",
    ],
)
def test_other_mentions_cause_no_warning(saying, body):
    assert rules(saying(body)) == []


def test_a_dead_link_names_the_file_once(saying):
    result = saying("[the guide](guide.md)")
    assert rules(result) == ["broken-link"]
    assert "Did you mean `references/guide.md`?" in finding(result, "broken-link").message
