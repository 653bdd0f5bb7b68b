"""The connection dialog has a field for every declared setting."""

from dataclasses import replace

import pytest
from PySide6.QtWidgets import QApplication

from inspector.config.servers.saved_servers import find_saved, save_server
from inspector.gui.dialogs.saved_servers import SavedServersDialog
from inspector.gui.dialogs.server_form import ServerForm
from inspector.model.settings.target import SETTINGS, ServerTarget, with_settings
from tests.config.test_declared_settings import URL, example


@pytest.mark.parametrize(
    ("server", "left_out"),
    [
        (ServerTarget("a", command=("server",), passed_env=("MAYBE?",)), ()),
        (ServerTarget("a", url=URL), ("client_metadata_url",)),
        (ServerTarget("a", url=URL), ("client_id", "client_credentials")),
    ],
    ids=["command", "client id", "metadata URL"],
)
def test_every_setting_survives_the_form(user, server, left_out):
    applicable = [each for each in SETTINGS if each.applies(is_url=bool(server.url), runs_program=True)]
    values = {each: example(each)[1] for each in applicable if each.page and each.name not in left_out}
    saved, _ = save_server(with_settings(server, values))
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.until(lambda: user.rows(manager.tree))
    user.button(manager, "Edit…")
    form = user.dialog(ServerForm)
    user.type(form.name, "b")
    user.click(form.save)
    assert user.until(lambda: find_saved("b")).editable() == replace(saved, name="b")


def test_rows_do_not_overlap_or_move_when_others_are_hidden(user):
    user.press("connection")
    form = user.dialog(ServerForm)
    form.resize(form.minimumSize())
    QApplication.processEvents()
    assert form.fields["headers"].geometry().bottom() < form.fields["env"].y()
    before = form.address.y()
    user.type(form.address, URL)
    user.until(form.fields["env"].isHidden)
    QApplication.processEvents()
    assert form.address.y() == before
