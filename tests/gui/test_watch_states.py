"""The window never shows a pass that a save or an edit of the project file has outdated."""

import json
from dataclasses import replace

from inspector.gui.application import StartupOptions
from inspector.gui.dialogs.project_server import ProjectServerDialog
from inspector.gui.targets.status import target_badge
from tests.servers.scripted import python, skill_md
from tests.support import write_tree

FILE = "skills-inspector.toml"


def status(user):
    return user.rows()[0][1]


def test_a_paused_watch_is_out_of_date_and_names_the_file(user, greeter, tmp_path):
    folder = write_tree(tmp_path / "app", {"package.json": b"{}"})
    build = python("Path('stamp.txt').write_text(str(time.time()))")
    user.quit()
    user.launch(StartupOptions(replace(greeter.http(), cwd=folder, build=build), watch=True))
    user.until(lambda: status(user) == "Out of date")
    assert "stamp.txt" in user.banner and "Watch paused" in user.window.status_bar.connection.text()
    assert user.detail.banner.property("tone") == target_badge(user.space.current).tone == "warn"
    assert not user.window.commands["export"].isEnabled()
    write_tree(folder, {".gitignore": b"stamp.txt"})
    user.until(lambda: status(user) == "Passed" and "Watching" in user.window.status_bar.connection.text())


def test_verify_again_and_a_watch_read_the_project_file(user, tmp_path):
    ignore = b'[[ignore]]\nrule = "broken-link"\nreason = "later"\n'
    files = {".git/HEAD": b"", "a/SKILL.md": skill_md("a", "[x](gone.md)"), FILE: b"strict = true\n" + ignore}
    folder = write_tree(tmp_path / "repo", files)
    user.open(str(folder))
    assert status(user) == "Passed"
    for text, expected in ((b"strict = true", "Failed"), (b"", "Passed"), (b"strict =", "Out of date")):
        write_tree(folder, {FILE: text})
        user.press("again")
        user.until(lambda: status(user) == expected)  # noqa: B023
    assert "The project file cannot be used" in user.banner
    user.watch()
    assert status(user) == "Out of date"
    write_tree(folder, {FILE: b"strict = true"})
    user.until(lambda: status(user) == "Failed")


def test_verify_brings_a_new_server_to_the_address_list(user, tmp_path):
    folder = write_tree(tmp_path / "repo", {".git/HEAD": b"", "a/SKILL.md": skill_md("a"), FILE: b""})
    user.open(str(folder))
    write_tree(folder, {FILE: b'[servers.local]\ncommand = "serve"\n'})
    user.open(str(folder))
    assert user.window.address.itemText(0) == "local"


def test_changed_server_settings_wait_until_the_user_agrees(user, greeter, serve, tmp_path):
    def name(server):
        write_tree(folder, {FILE: f"[servers.local]\nurl = {json.dumps(server.http().url)}\n".encode()})

    folder = write_tree(tmp_path / "repo", {".git/HEAD": b""})
    name(greeter)
    user.enter(str(folder / FILE))
    user.until(lambda: user.window.projects.project)
    user.enter("local")
    user.button(user.dialog(ProjectServerDialog), "Connect")
    user.until(lambda: user.rows() and status(user) == "Passed")
    other = serve(greeter.files)
    name(other)
    user.press("again")
    user.until(lambda: status(user) == "Out of date")
    assert "settings of the server local have changed" in user.banner and not other.requests
    user.enter("local")
    user.button(user.dialog(ProjectServerDialog), "Connect")
    user.until(lambda: user.rows() and status(user) == "Passed")
    assert other.requests
