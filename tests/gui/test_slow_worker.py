"""A user who is quicker than the worker, as when the keyring is slow or the machine is busy."""

import asyncio
import json
import threading

from PySide6.QtWidgets import QApplication, QDialog

from inspector.config.servers.saved_servers import saved_servers
from inspector.gui.dialogs.import_config import ImportDialog
from inspector.gui.dialogs.relay_setup import RelaySetup
from inspector.gui.dialogs.saved_servers import SavedServersDialog
from inspector.gui.dialogs.server_form import ServerForm
from inspector.gui.worker import Worker
from tests.servers.scripted import SILENCE

URL = "http://127.0.0.1:1/mcp"


def hold_the_worker(user, gate):
    is_held = threading.Event()

    def wait():
        is_held.set()
        gate.wait()

    user.window.worker.call_soon(wait)
    user.until(is_held.is_set)


def close_and_let_go(user, dialog, gate):
    user.do(dialog.reject)
    gate.set()
    user.until(lambda: not user.window.worker._tasks and not user.window.findChildren(QDialog))
    assert user.window.notice.text.text() == ""


def test_saved_servers_offers_nothing_to_edit_before_its_list_and_can_be_closed(user, gate):
    hold_the_worker(user, gate)
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    assert [text for text, each in manager.buttons.items() if each.isEnabled()] == ["Add…", "Import…"]
    close_and_let_go(user, manager, gate)


def test_save_all_goes_on_when_its_dialog_is_closed(user, gate, tmp_path):
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": {"a": {"url": URL}, "b": {"url": URL}}}))
    user.enter(str(path))
    dialog = user.dialog(ImportDialog)
    hold_the_worker(user, gate)
    user.click(dialog.import_all)
    close_and_let_go(user, dialog, gate)
    assert [saved.public.name for saved in saved_servers()] == ["a", "b"]


def test_the_form_is_closed_while_it_saves(user, gate):
    user.press("connection")
    form = user.dialog(ServerForm)
    user.type(form.address, URL)
    hold_the_worker(user, gate)
    user.click(form.save)
    close_and_let_go(user, form, gate)
    assert [saved.public.url for saved in saved_servers()] == [URL]


def test_a_dialog_is_closed_while_its_source_is_being_coloured(user, gate):
    user.press("record")
    dialog = user.dialog(RelaySetup)
    hold_the_worker(user, gate)
    user.type(dialog.command, "node server.js")
    close_and_let_go(user, dialog, gate)


def test_stop_does_not_overtake_the_run_that_it_is_to_end(user, greeter, gate):
    user.open(greeter.http(), "browse")
    greeter.answer("resources/read", lambda _: SILENCE)
    user.pick("greet")
    user.until(lambda: greeter.asked("resources/read"))
    hold_the_worker(user, gate)
    user.press("again")
    user.until(user.window.commands["stop"].isEnabled)
    user.press("stop")
    gate.set()
    user.settle()
    assert len(greeter.asked("skills/list")) == 1


def test_a_task_goes_on_when_pytest_handles_events(user):
    async def needs_the_loop():
        await asyncio.sleep(0.001)

    task = user.window.worker.start(needs_the_loop())
    QApplication.instance().processEvents()
    user.until(task.done)
    assert user.window.notice.text.text() == ""


def test_work_that_starts_after_the_window_has_quit_is_dropped_quietly(user):
    worker = Worker(QApplication.instance())
    errors, done = [], []
    worker.failed.connect(errors.append)

    async def work():
        done.append(True)

    user.until(user.do(lambda: asyncio.ensure_future(worker.shut_down())).done)
    user.until(user.do(lambda: worker.start(worker.call(work()))).done)
    assert (errors, done) == ([], [])
