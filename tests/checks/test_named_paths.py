"""The paths and scripts that a skill's text names, on a real server."""

import pytest

from inspector.checks.judge import judge
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget
from inspector.store import capture_json
from tests.servers.scripted import skill_md
from tests.support import finding, rules, verify, write_tree

FILES = ("pdf/references/guide.md", "pdf/scripts/fill_form.sh", "other-skill/references/shared.md")


@pytest.fixture
def saying(serve):
    def result(body, path="SKILL.md"):
        files = dict.fromkeys(FILES, b"x") | {
            f"{name}/SKILL.md": skill_md(name) for name in ("pdf", "other-skill")
        }
        files[f"pdf/{path}"] = skill_md("pdf", body) if path == "SKILL.md" else body.encode()
        return verify(serve(files).http(looks_again=False))

    return result


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Read `{}` first.", "assets/dashboard.json"),
        ("- `{}`: merges two files", "scripts/merge.py"),
        ("Read {}.", "skill://pdf/gone.md"),
        ("Read {}.", "skill://other-skill/gone.md"),
        ("Read `{}`.", "../other-skill/references/gone.md"),
        ("Read `{}`.", "${CLAUDE_PLUGIN_ROOT}/./skills/pdf/assets/gone.json"),
    ],
)
def test_a_missing_file_of_the_skill(saying, text, written):
    result = saying("# Title\n" + text.format(written))
    assert rules(result) == ["named-file-missing"]
    assert finding(result, "named-file-missing").message.startswith(f"`{written}` is not a file")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("**Reference:** See `{}`", "references/vault-setup.md"),
        ("Details are in {}.", "./references/vault-setup.md"),
        ("\u8be6\u89c1{}\u3002", "references/vault-setup.md"),
        ("```sh\nbash {}\n```", "scripts/fill-form.sh"),
        ("Run `python {}`.", "${CLAUDE_SKILL_DIR}/merge.py"),
        ("```sh\n# Create the report\npython {}\n```", "~/.claude/skills/pdf/merge.py"),
    ],
)
def test_a_missing_file_that_is_plainly_the_skills_own_is_a_warning(saying, text, written):
    result = saying("# Title\n" + text.format(written))
    assert rules(result) == ["own-file-missing"]
    assert result.findings[0].message.startswith(f"`{written}` is not a file")


@pytest.mark.parametrize("folder", [".agent/bin", "tools", "~/.claude/skills/old-pdf/scripts"])
def test_a_command_with_a_wrong_path_gets_the_right_one(saying, folder):
    result = saying(f"```sh\nsh -e {folder}/fill_form.sh\n```")
    assert rules(result) == ["own-file-missing"]
    assert result.findings[0].fix == "Write `scripts/fill_form.sh`."


def in_repository(top, body, *others):
    files = {
        "skills/pdf/SKILL.md": skill_md("pdf", body),
        "skills/pdf/scripts/fill.py": b"x",
        ".git/HEAD": b"",
    }
    return PathTarget("skills", write_tree(top, files | dict.fromkeys(others, b"x")) / "skills")


@pytest.mark.parametrize(
    ("body", "others", "expected", "words"),
    [
        ("```\npython scripts/merge.py\n```", [], ["own-file-missing"], "not a file of the skill"),
        ("```\npython scripts/merge.py\n```", ["scripts/merge.py"], ["path-outside-skill"], "but at"),
        ("```\npython scripts/merge.py\n```", ["../scripts/merge.py"], ["own-file-missing"], ""),
        ("```\ncd upstream\npython scripts/merge.py\n```", [], ["path-outside-skill"], "folders above"),
        ("```\npython tools/fill.py\n```", ["tools/fill.py"], [], ""),
        ("Read `docs/fill.py`.", [], ["file-nearly-exists"], "the file is `scripts/fill.py`"),
        ("Read `docs/fill.py`.", ["docs/fill.py"], [], ""),
    ],
)
def test_the_repository_shows_whether_a_path_leads_anywhere(tmp_path, body, others, expected, words):
    result = verify(in_repository(tmp_path / "repo", body, *others))
    assert rules(result) == expected
    assert all(words in each.message for each in result.findings)


def test_a_snapshot_remembers_what_the_repository_had(tmp_path):
    target = in_repository(tmp_path / "repo", "```\npython scripts/merge.py\n```", "scripts/merge.py")
    capture = verify(target).capture
    (tmp_path / "repo/scripts/merge.py").unlink()
    stored = capture_json.decode(bytes(capture_json.encode(capture)), capture.blobs)
    assert "but at `scripts/merge.py`" in finding(judge(stored, Policy()), "path-outside-skill").message


def test_every_markdown_file_is_read(saying):
    found = finding(saying("One\nSee `references/guides.md`.", "references/more.md"), "named-file-missing")
    assert (found.file, found.line) == ("skill://pdf/references/more.md", 2)
    assert found.message.endswith("Did you mean `references/guide.md`?")


@pytest.mark.parametrize(
    "body",
    [
        "Edit `src/app/page.tsx` and `docs/plan.md`, and/or visit https://x.test/references/a.md.",
        "Create `references/notes.md`. Later, read `references/notes.md`.",
        "```sh\n# Later: python scripts/fill-form.py\nls  # was scripts/old.sh\n```",
        "TODO: `references/api.md`",
        "Copy the scripts to `tools`. Then:\n\n```sh\nbash tools/fill_form.sh\n```",
        "Run `bash SKILL_DIR/scripts/fill_form.sh` or `bash /opt/fill_form.sh`.",
        "Check if `scripts/tune.py` exists.",
        "Name it like `references/topic.md` or `references/{name}.md`, or read `references/*.md`.",
        "See the `other-skill` skill's `references/shared.md`.",
        "```yaml\nrun: ./scripts/deploy.sh\n```",
        "Read skill://other-skill/references/shared.md, `../other-skill/SKILL.md` or skill://pdf/references.",
        "`fill_form.sh` fills the form, and guide.md explains it. The script is `scripts/fill_form.sh`.",
        "Run `bash ./scripts/fill_form.sh`.\n```sh\nbash \\\n  ./scripts/fill_form.sh a\n```",
    ],
)
def test_other_paths_are_not_reported(saying, body):
    assert rules(saying(body)) == []


@pytest.mark.parametrize(
    "start",
    [
        "${CLAUDE_SKILL_DIR}",
        "{baseDir}",
        "${CLAUDE_PLUGIN_ROOT}",
        "${CLAUDE_PLUGIN_ROOT}/skills/pdf",
        "~/.claude/skills/pdf",
        "/mnt/skills/public/pdf",
        "skills/pdf",
    ],
)
def test_a_path_that_needs_an_installed_skill(saying, start):
    result = saying(f"Read `{start}/references/guide.md`.")
    assert rules(result) == ["path-not-portable"]
    assert result.findings[0].fix == "Write `references/guide.md`."


@pytest.mark.parametrize(
    "written",
    [
        "${CLAUDE_PLUGIN_ROOT}/lib/common.py",
        "../other-skill/references/shared.md",
        "../../shared/style.md",
        "skills/other-skill/SKILL.md",
        "skill://gone/SKILL.md",
        "scripts/train.py",
    ],
)
def test_a_path_outside_the_skill(saying, written):
    result = saying(f"```sh\ncat {written}\n```")
    assert rules(result) == ["path-outside-skill"]
    assert written in result.findings[0].message


@pytest.mark.parametrize(
    "body",
    ["Use `./scripts/fill_form.sh`.", "Run `scripts/fill_form.sh`.", "```\n$ scripts/fill_form.sh a\n```"],
)
def test_a_script_that_is_run_directly(saying, body):
    result = saying(body)
    assert rules(result) == ["script-run-directly"]
    assert result.findings[0].fix == "Write `bash scripts/fill_form.sh`."
    assert rules(saying("Run `bash scripts/fill_form.sh`.")) == []


def test_a_skill_gets_one_note_of_a_kind(saying):
    result = saying("Read {baseDir}/references/guide.md, then `bash {baseDir}/scripts/fill_form.sh`.")
    assert finding(result, "path-not-portable").count == 2


def test_a_command_needs_the_folder_of_its_script(saying):
    assert rules(saying("```sh\nbash fill_form.sh\n```")) == ["file-nearly-exists"]
    assert rules(saying("```sh\ncd scripts\nbash fill_form.sh\n```")) == []


@pytest.mark.parametrize(("others", "is_one"), [({}, True), ({"tax/references/vat.md": b"VAT"}, False)])
def test_a_skill_that_lost_all_but_its_skill_file_has_one_finding(tmp_path, others, is_one):
    body = "Read [rates](references/rates.md).\n\nRead [forms](forms.md).\n\nSee `references/dates.md`.\n"
    write_tree(tmp_path, {"tax/SKILL.md": skill_md("tax", body), **others})
    found = verify(PathTarget("skills", tmp_path)).findings
    assert [each.cause and each.cause.name for each in found] == (
        ["only-skill-file"] if is_one else [None] * 3
    )
    if is_one:
        assert "whole folder" in found[0].fix and not found[0].cause.proven
        assert all(name in found[0].message for name in ("rates.md", "forms.md", "dates.md"))
