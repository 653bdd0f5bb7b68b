"""The window remembers the settings of what was typed, and shows a build."""

import json
from dataclasses import replace
from pathlib import Path

from inspector.config.servers import recent
from inspector.gui.application import StartupOptions
from inspector.gui.dialogs.server_form import ServerForm
from inspector.gui.shell.preferences import Preferences
from inspector.gui.shell.recent_settings import RecentSettings
from inspector.model.command_lines import join_command
from inspector.model.settings.target import ServerTarget
from tests.gui.programs import python
from tests.support import write_tree

SAMPLE = Path(__file__).parents[1] / "data" / "typed-servers-v1.json"
BUILD = "code = open('code.ts').read(); print(code); raise SystemExit('error' in code)"


def restart(user, launch=StartupOptions()):  # noqa: B008
    user.press("home")  # or the server would reopen before it is typed
    user.quit()
    user.launch(launch)


def test_the_source_folder_comes_back_until_it_is_cleared(user, greeter, tmp_path):
    server = greeter.stdio()
    user.open(server)
    user.press("source")
    user.choose_path(write_tree(tmp_path, {**greeter.files, "greet/notes.md": b"edited\n"}))
    user.until(lambda: ("greet", "Source differs") in user.rows())
    restart(user)
    user.open(server)
    assert ("greet", "Source differs") in user.rows()
    assert f"Restored the source folder {tmp_path.name}" in user.window.notice.text.text()
    user.press("no-source")
    user.settle()
    restart(user)
    user.open(server)
    assert ("greet", "Verified") in user.rows()


def test_a_build_from_the_form_comes_back_and_its_failure_is_shown(user, greeter, tmp_path):
    server = greeter.http()
    user.enter(server, "connection")
    form = user.dialog(ServerForm)
    user.type(form.fields["build"], join_command(python(BUILD)))
    assert form.fields["cwd"].isVisible()
    user.type(form.fields["cwd"], str(write_tree(tmp_path, {"code.ts": b"fine"})))
    user.click(form.connect_now)
    user.settle()
    restart(user)
    user.open(server)
    user.watch()
    (tmp_path / "code.ts").write_text("code.ts(1,1): error TS1005: no")
    user.until(lambda: "The build failed with code 1" in user.banner and "error TS1005: no" in user.banner)
    user.until(lambda: user.rows()[0][1] == "Build failed" and user.space.panes.front == "Server log")
    (tmp_path / "code.ts").write_text("mended")
    user.until(lambda: user.rows()[0][1] == "Passed")


def test_no_secret_is_remembered_and_the_window_says_so(user, greeter, data_home):
    server = greeter.http()
    headers = {"Authorization": "Bearer very-secret-1", "X-Team": "blue"}
    target = replace(server, headers=headers, build=python("pass", "--token", "very-secret-2"))
    restart(user, StartupOptions(target))
    user.settle()
    restart(user)
    assert "very-secret" not in (data_home / "window.ini").read_text("utf-8")
    user.open(server)
    assert greeter.http_headers[-1]["X-Team"] == "blue"
    assert "these are missing: Authorization, the build command" in user.window.notice.text.text()


def test_a_command_in_another_project_is_another_server(qapp, tmp_path, monkeypatch):
    write_tree(tmp_path, {"one/package.json": b"{}", "two/package.json": b"{}"})
    monkeypatch.chdir(tmp_path / "one")
    settings = RecentSettings(Preferences())
    typed = ServerTarget("npm", command=("npm", "start"))
    settings.save(replace(typed, build=("make",)))
    assert settings.recall(typed).applied_to(typed).build == ("make",)
    monkeypatch.chdir(tmp_path / "two")
    assert settings.recall(typed) is None
    monkeypatch.chdir(tmp_path)
    assert settings.recall(typed).settings.cwd == tmp_path / "one"
    settings.save(typed)
    assert settings.recall(typed) is None


def test_version_1_opens_and_a_later_one_is_left_alone(qapp):
    (server,) = recent.decode(SAMPLE.read_text("utf-8"))
    assert (server.address, server.left_out) == ("node dist/server.js", ("API_KEY",))
    assert server.settings.build == ("npm", "run", "build") and server.settings.source == Path("/app/skills")
    preferences = Preferences()
    later = json.dumps({"format_version": 2})
    preferences.save("typed_servers", later)
    RecentSettings(preferences).save(ServerTarget("a", command=("a",), build=("make",)))
    assert preferences.text("typed_servers") == later
