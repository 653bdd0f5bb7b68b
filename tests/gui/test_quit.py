"""However the window's process ends, its servers end with it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.gui.widgets.source import SourceView
from tests.platforms import posix_only
from tests.support import is_alive, wait_for

MISBEHAVING = Path(__file__).parents[1] / "servers" / "misbehaving.py"
# SIGUSR1 simulates the Dock, which sends the application this event.
WITH_DOCK = """import signal
from PySide6.QtCore import QCoreApplication, QEvent
from inspector.cli.main import main
quit_event = lambda *_: QCoreApplication.postEvent(QCoreApplication.instance(), QEvent(QEvent.Type.Quit))
signal.signal(signal.SIGUSR1, quit_event)
main()"""


@posix_only("it sends signals")
@pytest.mark.parametrize("name", ["SIGUSR1", "SIGQUIT", "SIGTERM", "SIGKILL"])
def test_the_server_and_its_child_end(tmp_path, name):
    pids = tmp_path / "pids"
    command = [sys.executable, "-c", WITH_DOCK, "open", "--", sys.executable, MISBEHAVING, "hang", pids]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as window:
        try:
            wait_for(lambda: pids.exists() and pids.read_text(), 120)
            os.kill(window.pid, getattr(signal, name))
            assert "Traceback" not in window.communicate()[1]
        finally:
            window.kill()
    assert window.returncode == (-9 if name == "SIGKILL" else 0)
    wait_for(lambda: not any(map(is_alive, pids.read_text().split())))


def test_another_file_can_be_selected_while_source_is_being_coloured(user):
    view = SourceView("Source", user.window.worker)
    view.resize(400, 200)
    view.show()
    user.do(lambda: view.show_text("first", "x = 1\n" * 500, "python"))
    user.until(view.toPlainText)
    view.resize(400, 2000)
    user.do(lambda: (view.show_text("second", "y = 2", "python"), view.updateRequest.emit(view.rect(), 0)))
    assert user.until(view.toPlainText) == "y = 2"
