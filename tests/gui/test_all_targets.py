"""Opening, verifying and exporting several targets together."""

import json

from inspector.config.servers.saved_servers import save_server
from inspector.gui.dialogs.project_server import ProjectServerDialog
from inspector.inspection import side_by_side
from inspector.model.settings.target import ServerTarget
from tests.servers.scripted import SILENCE, skill_md


def verdicts(user):
    return {opened.name: opened.result and opened.result.verdict for opened in user.space.targets}


def exported(user, path):
    user.press("export-all")
    user.choose_path(path)
    user.until(path.exists)
    return {row["name"]: row["verdict"] for row in json.loads(path.read_bytes())["targets"]}


def test_all_open_targets_are_verified_and_exported(user, greeter, serve, tmp_path):
    other = serve(greeter.files)
    user.open(greeter.http())
    user.open(other.http(), "browse")
    user.press("export-all")
    user.until(lambda: "has not been verified" in user.window.notice.text.text())
    greeter.served["greet/notes.md"] = b"other\n"
    user.press("verify-open")
    user.settle()
    assert list(verdicts(user).values()) == ["failed", "passed"]
    assert user.window.notice.text.text() == "2 targets: 1 failed, 1 passed."
    assert exported(user, tmp_path / "all.json") == verdicts(user)


def test_a_server_that_cannot_be_opened_or_is_not_trusted_hides_no_other(user, greeter, tmp_path):
    url = greeter.http().url
    servers = {"unset": "https://${NOT_SET_ANYWHERE}/mcp", "refused": url, "good": url}
    tables = [f'[servers.{name}]\nurl = "{url}"\n' for name, url in servers.items()]
    (tmp_path / "skills-inspector.toml").write_text("".join(tables))
    user.do(lambda: user.window.worker.start(user.window.projects.look_in(tmp_path)))
    user.until(user.window.commands["verify-project"].isEnabled)
    user.button(user.window.pages.welcome, "Verify all 3 servers")
    user.button(user.dialog(ProjectServerDialog), "Cancel")
    user.button(user.dialog(ProjectServerDialog), "Connect")
    user.settle()
    assert verdicts(user) == {"good": "passed"} and "NOT_SET_ANYWHERE" in user.window.notice.text.text()
    expected = {"good": "passed", "unset": "incomplete", "refused": "incomplete"}
    assert exported(user, tmp_path / "all.json") == expected


def test_every_saved_servers_verdict_is_in_view(user, greeter, serve):
    for name in "abc":
        save_server(ServerTarget(name, url=serve(greeter.files).http().url))
    user.press("verify-saved")
    user.settle()
    assert [row[:2] for row in user.rows()[:3]] == [(name, "Passed") for name in "abc"]


def test_stop_also_stops_the_saved_servers_that_wait(user, greeter, serve, monkeypatch):
    monkeypatch.setattr(side_by_side, "MAX_AT_ONCE", 1)
    slow = serve({"a/SKILL.md": skill_md("a")})
    slow.answer("resources/read", lambda _: SILENCE)
    for name, server in (("a", slow), ("b", greeter)):
        save_server(ServerTarget(name, url=server.http().url))
    user.press("verify-saved")
    user.until(lambda: slow.asked("resources/read"))
    user.until(lambda: ("b", "Waiting…") in [row[:2] for row in user.rows()])
    user.until(user.window.commands["stop"].isEnabled)
    user.press("stop")
    user.settle()
    assert verdicts(user) == {"a": "incomplete", "b": None} and not greeter.requests
    assert user.window.commands["verify-open"].isEnabled()
