"""The connection dialog has a field for every declared setting."""

from dataclasses import replace
from functools import partial

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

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


@pytest.mark.parametrize("seconds", [0.25, 0.004])
def test_seconds_are_not_rounded(user, seconds):
    saved, _ = save_server(ServerTarget("a", url=URL, timeout=seconds, wait=seconds))
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.until(lambda: user.rows(manager.tree))
    user.button(manager, "Edit…")
    form = user.dialog(ServerForm)
    user.type(form.name, "b")
    user.click(form.save)
    assert user.until(lambda: find_saved("b")).editable() == replace(saved, name="b")


@pytest.mark.parametrize("address", [URL, "localhost:3000/mcp", "python server.py"])
def test_nothing_moves_while_the_address_is_typed(user, address):
    user.press("connection")
    form = user.dialog(ServerForm)

    def places():
        shown = [each for each in form.findChildren(QWidget) if each.isVisible()]
        return [(each.mapTo(form, QPoint()), each.size()) for each in (form, *shown)]

    before = places()
    for character in address:
        user.do(partial(QTest.keyClick, form.address, character))
        assert places() == before
    is_url = "python" not in address
    assert form.fields["headers"].isEnabled() == is_url and form.fields["env"].isEnabled() != is_url
    assert form.height() < 600


@pytest.mark.parametrize(("name", "renamed"), [("one.test/mcp", "two.test/mcp"), ("staging", "staging")])
def test_only_an_automatic_name_follows_the_address(user, name, renamed):
    save_server(ServerTarget(name, url="https://one.test/mcp"))
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.until(lambda: user.rows(manager.tree))
    user.button(manager, "Edit…")
    form = user.dialog(ServerForm)
    user.type(form.address, "https://two.test/mcp")
    assert (form.name.text() or form.name.placeholderText()) == renamed
    user.click(form.save)
    user.until(lambda: (saved := find_saved(renamed)) and saved.public.url == "https://two.test/mcp")
