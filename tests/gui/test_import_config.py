"""Other clients' servers, and the settings of a sign-in, in the window."""

from inspector.config.clients import parse_config
from inspector.config.servers.saved_servers import find_saved, save_server
from inspector.gui.application import StartupOptions
from inspector.gui.dialogs.import_config import ImportDialog
from inspector.gui.dialogs.saved_servers import SavedServersDialog
from inspector.gui.dialogs.server_form import ServerForm
from inspector.model.settings.target import OAuth, PathTarget

GOOSE = """extensions:
  developer: {type: builtin}
  resting: {type: stdio, cmd: x, enabled: false, "<b>odd</b>": 1}
  broken: {type: inline_python}
"""


def test_every_entry_is_listed_with_its_reason(user, tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(GOOSE)
    user.enter(str(path))
    dialog = user.dialog(ImportDialog)
    assert [text.partition(":")[0] for _, text in user.rows(dialog.tree)] == [
        "Nothing to connect to",
        "Disabled in its client",
        "Cannot be used",
    ]
    assert dialog.tree.payload.name == "resting"
    user.pick("developer", tree=dialog.tree)
    assert "built into Goose" in dialog.details.toPlainText() and not dialog.run.isEnabled()
    user.pick("resting", tree=dialog.tree)
    assert "Not used here: <b>odd</b>." in dialog.details.toPlainText() and dialog.run.isEnabled()
    user.click(dialog.import_all)
    user.until(lambda: dialog.problem.text.text() == "Saved 1 server: resting. Not saved: developer, broken.")


def test_a_config_on_the_command_line_offers_its_servers(user, tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(GOOSE)
    user.quit()
    user.launch(StartupOptions(PathTarget(path.name, path)))
    assert user.dialog(ImportDialog).tree.payload.name == "resting"


def test_the_form_checks_and_saves_a_sign_in_and_keeps_a_clients_rules(user):
    (server,) = parse_config(
        '[mcp_servers.a]\nurl = "https://example.com/mcp"\nhttp_headers = {A = "${HOME}"}'
    )
    save_server(server.answered({}))
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.until(manager.buttons["Edit…"].isEnabled)
    user.button(manager, "Edit…")
    form = user.dialog(ServerForm)
    form.fields["redirect_uri"].setText("https://example.com/callback")
    user.click(form.save)
    user.until(lambda: "must be http:// on localhost" in form.problem.text.text())

    wanted = OAuth(
        redirect_uri="http://localhost:8080/callback",
        client_metadata_url="https://client.example/a.json",
        resource="api://a",
    )
    form.fields["redirect_uri"].setText(wanted.redirect_uri)
    form.fields["client_metadata_url"].setText(wanted.client_metadata_url)
    form.fields["resource"].setText(wanted.resource)
    user.click(form.save)
    user.until(lambda: find_saved("a").target().oauth == wanted)
    assert find_saved("a").target().headers == {"A": "${HOME}"}
