from inspector.gui.dialogs.project_server import ProjectServerDialog, describe_effects
from inspector.model.settings.target import OAuth, ServerTarget
from tests.gui.programs import touch_in_toml
from tests.servers.scripted import skill_md
from tests.support import write_tree

FILE = "skills-inspector.toml"


def repository(folder, text):
    return write_tree(folder, {".git/HEAD": b"", "a/SKILL.md": skill_md("a", "[x](gone.md)"), FILE: text})


def test_the_server_that_is_agreed_to_is_the_one_that_runs(user, tmp_path):
    for name in ("one", "two"):
        folder = repository(tmp_path / name, f"[servers.local]\ncommand = {touch_in_toml('ran')}\n".encode())
        user.open(str(folder))
        user.enter("local")
        user.button(user.dialog(ProjectServerDialog), "Run it")
        user.until((folder / "ran").exists)
        user.settle()


def test_a_folder_follows_an_edit_of_the_project_file(user, tmp_path):
    folder = repository(tmp_path / "repo", b"strict = false\n")
    user.open(str(folder))
    assert user.rows()[0][1] == "Passed"
    (folder / FILE).write_text("strict = true\n")
    user.open(str(folder))
    assert user.rows()[0][1] == "Failed"


def test_all_that_a_sign_in_asks_for_is_shown_first():
    asked = {
        "scope": "repo:admin",
        "resource": "https://other.example.com",
        "redirect_uri": "http://localhost:8123/cb",
        "client_metadata_url": "https://example.com/client.json",
    }
    shown = describe_effects(ServerTarget("a", url="https://example.com/mcp", oauth=OAuth(**asked)))
    assert [value for value in asked.values() if value not in shown] == []


def test_the_name_of_a_skills_folder_starts_no_server(user, tmp_path):
    folder = repository(tmp_path / "repo", f"[servers.skills]\ncommand = {touch_in_toml('ran')}\n".encode())
    user.open(str(folder))
    user.enter("skills")
    user.until(lambda: user.window.notice.isVisible() or user.window.findChildren(ProjectServerDialog))
    assert "name of a folder of skills" in user.window.notice.text.text()
    assert not user.window.findChildren(ProjectServerDialog) and not (folder / "ran").exists()
