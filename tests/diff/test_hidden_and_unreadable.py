"""A comparison names what it left out, and what a side could not read."""

import pytest
from junitparser import JUnitXml

from inspector.diff.captures import compare
from inspector.model.settings.target import PathTarget
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.reports.diffs.changed_text import contents
from tests.repositories import Repo
from tests.servers.scripted import SILENCE, skill_md
from tests.support import run_cli, verify, write_tree

SETUP = {"a/SKILL.md": skill_md("a", "Run `sh .scripts/setup.sh`.\n"), "a/.scripts/setup.sh": b"echo one\n"}
SCRIPT = "greet/run.sh"


def folder(path, files):
    return verify(PathTarget(path.name, write_tree(path, files)))


def reports(document):
    return {name: " ".join(format.render(document).split()) for name, format in FORMATS.items()}


def test_a_hidden_script_that_the_skill_runs_is_never_the_same(tmp_path, serve):
    repo = Repo(tmp_path / "repo")
    repo.commit(SETUP)
    repo.write({"a/.scripts/setup.sh": b"echo two\n"})
    url = serve({"a/SKILL.md": SETUP["a/SKILL.md"]}).http().url
    for old in (write_tree(tmp_path / "old", SETUP), "git:HEAD:skills", url):
        ran = run_cli("diff", old, "skills", cwd=repo.top)
        assert ran.returncode == 3 and "a/.scripts was not compared" in ran.stdout, ran.stdout
    assert run_cli("diff", "git:HEAD:skills", url, cwd=repo.top).returncode == 3


@pytest.mark.parametrize(
    ("path", "text", "hidden", "verdict"),
    [
        ("run.sh", ". ./.profile", ".profile", "incomplete"),
        ("docs/use.md", "Run node_modules/x/cli.js.", "node_modules/x/cli.js", "incomplete"),
        ("docs/use.md", "Source lib/.init.sh.", "lib/.init.sh", "incomplete"),
        ("run.js", "process.env.HOME // see .env.example", ".env", "same"),
        ("pack.py", "SKIP = ['.DS_Store']", ".DS_Store", "same"),
        ("package-lock.json", '{"node_modules/x": {}}', "node_modules/x/cli.js", "same"),
    ],
)
def test_whatever_is_left_out_is_named_in_every_format(tmp_path, path, text, hidden, verdict):
    files = {"a/SKILL.md": skill_md("a"), f"a/{path}": text.encode()}
    old = folder(tmp_path / "old", files)
    document = comparison_document(compare(old, folder(tmp_path / "new", files | {f"a/{hidden}": b"x"})))
    assert (document["verdict"], bool(document["same"])) == (verdict, verdict == "same")
    name = "a/" + hidden.removesuffix("/x/cli.js")
    for format, report in reports(document).items():
        assert name in report.replace("\\", ""), format
    errors = JUnitXml.fromstring(FORMATS["junit"].render(document).encode()).errors
    assert bool(errors) == (verdict != "same")


def test_a_file_that_was_not_searched_for_is_not_called_unused(tmp_path):
    side = folder(tmp_path, {"a/SKILL.md": skill_md("a"), "a/tool.json": b'{"load": ".env"}', "a/.env": b"x"})
    (sentence,) = compare(side, side).left_out
    assert sentence.endswith("left out as hidden or not part of a skill: a/.env.")


def test_a_narrowed_comparison_leaves_other_skills_hidden_files_alone(tmp_path):
    side = folder(tmp_path, SETUP | {"b/SKILL.md": skill_md("b"), "a/.gitkeep": b""})
    comparison = compare(side, side, ("skill://b/SKILL.md",))
    assert comparison.complete and not comparison.left_out


@pytest.fixture
def readable_and_not(greeter):
    """The copy has the listed bytes, although the server refuses the script."""
    greeter.files |= {SCRIPT: b"echo hi\n", "greet/copy.txt": b"echo hi\n"}
    readable = verify(greeter.http())
    greeter.served[SCRIPT] = None
    return readable, verify(greeter.http())


@pytest.mark.parametrize(("order", "side"), [(1, "new"), (-1, "old")])
def test_a_script_that_could_not_be_read_is_not_called_changed(readable_and_not, order, side):
    document = comparison_document(compare(*readable_and_not[::order]))
    assert (document["verdict"], document["skills"][0]["concerns"]) == ("different", [])
    for format, report in reports(document).items():
        assert f"On the {side} side, run.sh could not be read" in report.replace("\\", ""), format
        assert "are the same" not in report and "is the same" not in report, format


def test_an_unreadable_script_with_a_new_digest_has_changed(greeter, readable_and_not):
    greeter.files[SCRIPT] = b"echo other\n"
    (skill,) = compare(readable_and_not[0], verify(greeter.http())).skills
    assert "changed-script" in skill.concerns and "could not be read" in " ".join(skill.callouts)


def test_a_file_without_an_answer_has_no_text_to_compare(greeter, readable_and_not):
    greeter.answer("resources/read", lambda params: SILENCE if "run.sh" in params["uri"] else None)
    silent = greeter.until_silence(lambda timeout: verify(greeter.http(timeout=timeout)))
    comparison = compare(readable_and_not[0], silent)
    (script,) = [file for file in comparison.skills[0].files if file.file.path == "run.sh"]
    assert contents(comparison, script) is None
