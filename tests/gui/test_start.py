"""The window starts an HTTP server, shows its log, and stops it."""

from inspector.gui.dialogs.server_form import ServerForm
from inspector.model.command_lines import join_command
from inspector.model.settings.target import ServerTarget
from tests.inspection.test_start import App
from tests.servers.scripted import python
from tests.support import is_alive


def test_a_start_command_from_the_form_is_watched_restarted_and_stopped(user, tmp_path):
    app = App(tmp_path)
    user.enter(app.target(()), "connection")
    form = user.dialog(ServerForm)
    assert not form.fields["env"].isEnabled()
    user.type(form.fields["start"], join_command(app.sdk))
    assert form.fields["env"].isEnabled()
    user.type(form.fields["cwd"], str(app.folder))
    user.click(form.connect_now)
    user.until(lambda: user.rows() and user.rows()[0][1] == "Passed")
    user.watch()
    (app.folder / "skills/greet/notes.md").write_bytes(b"edited\n")
    user.until(lambda: user.space.current.state.changes)
    assert not is_alive(app.pids[0]) and is_alive(app.pids[-1])
    assert any("Uvicorn running" in line for line in user.space.current.monitor.log.last(500))
    user.press("close")
    user.until(lambda: app.is_stopped)


def test_quitting_stops_the_server(user, greeter, tmp_path):
    app = App(tmp_path)
    user.enter(app.target(()), "connection")
    form = user.dialog(ServerForm)
    user.type(form.fields["start"], join_command(app.forwarding_to(greeter)))
    user.type(form.fields["cwd"], str(app.folder))
    user.click(form.connect_now)
    user.until(lambda: user.rows() and user.rows()[0][1] == "Passed")
    user.quit()
    assert app.is_stopped
    user.launch()


def test_a_command_that_is_an_http_server_is_explained_without_options(user, monkeypatch):
    monkeypatch.setattr("inspector.sources.wire.process.stdio._SILENCE_SECONDS", 0.1)
    code = "print('Listening on http://localhost:3000/mcp', flush=True); time.sleep(100)"
    user.open(ServerTarget("a", command=python(code)))
    assert "Open http://localhost:3000/mcp instead" in user.banner and "--start" not in user.banner


def test_a_crash_for_a_missing_variable_is_explained_without_options(user, tmp_path):
    user.enter(App(tmp_path).target(()), "connection")
    form = user.dialog(ServerForm)
    user.type(form.fields["start"], join_command(python("os.environ['API_KEY']")))
    user.click(form.connect_now)
    user.until(lambda: user.rows() and "Fix:" in user.banner)
    assert "pass another or all of them." in user.banner and "--env" not in user.banner
