"""Tenants in the window."""

from inspector.gui.dialogs.project_server import ProjectServerDialog
from inspector.store.history import History
from tests.servers.scripted import skill_md
from tests.servers.tenants import Tenants, token
from tests.support import rules


def test_a_projects_tenants_are_checked_against_each_other(user, serve, tmp_path, monkeypatch):
    server = serve({f"{name}/SKILL.md": skill_md(name) for name in ("shared", "refunds")})
    tenants = Tenants(server, acme={"shared", "refunds"}, globex={"shared"})
    tenants.public = {"skills/list"}
    tenants.unguarded = {"resources/read"}
    url = server.http().url
    text = ""
    for name in tenants.skills:
        monkeypatch.setenv(name.upper(), token(name))
        text += f'[servers.{name}]\nurl = "{url}"\nskills = ["shared"]\n'
        text += f'headers = {{ Authorization = "Bearer ${{{name.upper()}}}" }}\n'
    project = tmp_path / "skills-inspector.toml"
    project.write_text(text)
    user.do(lambda: user.window.worker.start(user.window.projects.look_in(tmp_path)))
    user.until(user.window.commands["verify-all"].isEnabled)
    user.press("verify-all")
    for _ in tenants.skills:
        user.button(user.dialog(ProjectServerDialog), "Connect")
    home = user.window.pages.home
    user.until(lambda: home.summary.text().startswith("2 failed") and home.verify_all.isEnabled())
    assert {opened.name: rules(opened.result) for opened in user.space.targets} == {
        "acme": ["cache-scope-leak", "readable-by-others", "skill-unexpected"],
        "globex": ["cache-scope-leak"],
    }

    user.do(lambda: home.table.opened.emit(home.rows[0]))
    user.settle()
    assert "Fix:" in user.banner
    user.press("home")

    # Alone, the tenant has no fault, but nothing has shown that the leak is gone.
    globex = home.rows[1]
    for _ in range(2):
        started = globex.last.started
        user.do(lambda: user.window.worker.start(globex.opened.verify()))
        user.until(lambda started=started: globex.last.started > started and not user.window.worker._tasks)
        user.do(home.refresh)
        assert globex.opened.result.verdict == "incomplete"
        assert rules(globex.opened.result) == ["public-listing", "tenants-not-compared"]
        assert home.summary.text().startswith("1 failed, 1 incomplete")
    assert History(globex.key).standing().runs[0].tenants_fail
    user.do(lambda: home.table.opened.emit(globex))
    user.until(lambda: "Incomplete" in user.verdict)

    # The failure outlasts the window.
    user.quit()
    user.launch()
    user.do(lambda: user.window.worker.start(user.window.projects.look_in(tmp_path)))
    home = user.window.pages.home
    user.until(lambda: home.summary.text().startswith("1 failed, 1 incomplete"))
    globex = home.rows[1]
    user.do(lambda: home.table.opened.emit(globex))
    user.until(lambda: globex.opened and globex.opened.state.is_stored)
    user.press("verify")
    user.until(lambda: not (globex.opened.state.is_stored or user.window.worker._tasks))
    assert globex.opened.result.verdict == "incomplete"
    user.press("home")

    tenants.public = tenants.unguarded = set()
    project.write_text(text.replace('["shared"]', '["shared", "refunds"]', 1))
    user.press("verify-all")
    user.until(lambda: home.summary.text().startswith("2 passed") and home.verify_all.isEnabled())
    assert [rules(opened.result) for opened in user.space.targets] == [[], []]
