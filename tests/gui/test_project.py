import re
import shutil
import sys
from pathlib import Path

import pytest
from PySide6.QtWidgets import QDialog

from inspector.config.project.file import RunSettings
from inspector.gui.application import StartupOptions
from inspector.gui.dialogs.project_server import ProjectServerDialog
from tests.gui.programs import touch_in_toml
from tests.repositories import Repo
from tests.servers.scripted import skill_md
from tests.support import run_cli

SDK_SERVER = Path(__file__).parents[1] / "servers" / "sdk_server.py"
SLOW_START = " · Claude Code may miss the skills"  # of any one run, on a busy machine


def window_says(user, status, headline):
    user.show_target()
    return user.rows()[0][1] == status and all(part in user.verdict for part in headline.split(" · "))


def in_terminal(repo):
    ran = run_cli("verify", "local", cwd=repo.top)
    return ran.returncode, ran.stdout.splitlines()[-1].partition("  ")[2].removesuffix(SLOW_START)


def test_from_init_to_a_strict_gate_that_the_window_agrees_with(user, tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo")
    repo.commit({"greet/SKILL.md": skill_md("greet", "[a](a.md)\n[b](b.md)\n"), "greet/notes.md": b"notes"})
    options = ("--source", "skills", "--strict", "--baseline", "known.json", "--no-second-look")
    assert run_cli("init", *options, "--", sys.executable, SDK_SERVER, "skills", cwd=repo.top).returncode == 0
    assert run_cli("verify", "local", "--update-baseline", cwd=repo.top).returncode == 0
    repo.commit()
    status, headline = in_terminal(repo)
    assert status == 0 and "2 known warnings" in headline

    monkeypatch.chdir(repo.skills)
    user.quit()
    user.launch()
    user.until(lambda: user.window.address.itemText(0) == "local")
    user.open("local")  # `init` wrote it, so there is no question
    assert window_says(user, "Passed", headline)

    repo.write({"greet/SKILL.md": skill_md("greet", "# Moved\n\n[a](a.md) [b](b.md) [c](c.md)\n")})
    status, headline = in_terminal(repo)
    assert status == 1 and "1 new warning, 2 known warnings" in headline
    user.open("local")
    assert window_says(user, "Failed", headline)
    assert [cells[0] for cells in user.findings()] == ["Warning", "Note", "Known warning"]

    user.press("baseline")
    user.button(user.dialog(QDialog), "Update")
    user.settle()
    assert (user.rows()[0][1], in_terminal(repo)[0]) == ("Passed", 0)


@pytest.fixture
def stranger(tmp_path):
    """A folder whose project would leave a mark if it were run."""
    repo = Repo(tmp_path / "repo")
    repo.write({"greet/SKILL.md": skill_md("greet")})
    (repo.top / "skills-inspector.toml").write_text(
        f"[servers.local]\ncommand = {touch_in_toml('ran')}\nbuild = {touch_in_toml('built')}\n", "utf-8"
    )
    return repo.top


def test_opening_a_folder_runs_nothing_and_a_command_is_shown_first(user, stranger):
    user.open(str(stranger))
    assert "defines local" in user.window.notice.text.text()
    user.enter("local")
    dialog = user.dialog(ProjectServerDialog)
    assert re.findall(r"touch\(\)['\"] (\w+)", dialog.details.toPlainText()) == ["built", "ran"]
    user.button(dialog, "Cancel")
    user.settle()
    assert not {"ran", "built"} & {path.name for path in stranger.iterdir()}


def test_a_command_that_has_changed_is_shown_again(user, stranger):
    user.open(str(stranger))
    user.enter("local")
    user.button(user.dialog(ProjectServerDialog), "Run it")
    user.until((stranger / "ran").exists)
    user.settle()
    (stranger / "skills-inspector.toml").write_text(
        f"[servers.local]\ncommand = {touch_in_toml('other')}\n", "utf-8"
    )
    user.enter("local")
    user.button(user.dialog(ProjectServerDialog), "Cancel")
    user.settle()
    assert not (stranger / "other").exists()


def test_the_overview_says_early_why_an_accepted_mismatch_is_new(user, greeter, tmp_path):
    greeter.served["greet/notes.md"] = b"one\r\ntwo\r\n"
    old = shutil.copy(Path(__file__).parents[1] / "data" / "baseline-v1.json", tmp_path)
    user.quit()
    user.launch(StartupOptions(greeter.http(), RunSettings(baseline=Path(old))))
    user.until(lambda: "1 new error" in user.verdict)
    user.pick(user.rows()[0][0])
    text = user.overview
    assert text.count("Accept again") == 1 and "--update-baseline" not in text
    assert text.index("Accept again") < text.index("Hosts")
