import asyncio
import re
import shutil
import threading
import time
from dataclasses import replace
from functools import partial

import pytest
import qasync
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QAbstractItemModelTester, QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QPushButton, QToolButton

from inspector.gui.application import StartupOptions, make_application, open_window, run_until_done
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.marks import marks_at
from inspector.gui.widgets.table import TableModel
from inspector.gui.widgets.tree_model import TreeModel
from inspector.model.command_lines import join_command

# Enough for a task to start and for Qt to deliver what was posted. What the worker does needs `until`.
TURNS_AFTER_AN_ACTION = 6


def visible_rows(tree):
    index = tree.model().index(0, 0)
    while index.isValid():
        yield index
        index = tree.indexBelow(index)


def cells_of(index):
    return tuple(index.siblingAtColumn(n).data() or "" for n in range(index.model().columnCount()))


async def let_events_pass():
    for _ in range(TURNS_AFTER_AN_ACTION):
        await asyncio.sleep(0)


def copied_command():
    """Without the remark that one for PowerShell begins with."""
    return re.sub(r"\A# For PowerShell.*\n", "", QApplication.clipboard().text())


def click_at(view, place):
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=place)


@pytest.fixture(scope="session")
def qapp():
    return make_application()


@pytest.fixture(autouse=True)
def model_tester(monkeypatch, qtlog):
    """Every item model that a test makes runs under Qt's model tester, whose complaints fail the test."""

    def tested(construct):
        def construct_and_attach(model, *arguments):
            construct(model, *arguments)
            QAbstractItemModelTester(model, QAbstractItemModelTester.FailureReportingMode.Warning, model)

        return construct_and_attach

    for kind in (TreeModel, TableModel):
        monkeypatch.setattr(kind, "__init__", tested(kind.__init__))
    yield
    assert not [record.message for record in qtlog.records if "FAIL!" in record.message]


class User:
    """Operates the real window with the mouse and the keyboard, and reads what is on it."""

    def __init__(self, loop):
        self._loop = loop
        self.launch()

    def launch(self, launch=StartupOptions()):  # noqa: B008
        self.window = self.do(lambda: open_window(launch))
        self.do(lambda: self.window.resize(1280, 720))  # the offscreen platform's screen is smaller
        self.space, self.detail, self.tree = (
            self.window.workspace,
            self.window.workspace.detail,
            self.window.workspace.navigator.tree,
        )

    def quit(self):
        self.do(self.window.close)
        run_until_done(self._loop, self.window.shut_down())
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        # As in a new process. A window takes several times as long to build under a style sheet.
        QApplication.instance().setStyleSheet("")

    def do(self, action):
        async def act():
            outcome = action()
            await let_events_pass()
            return outcome

        return run_until_done(self._loop, act())

    def until(self, condition, seconds=120):
        async def poll():
            deadline = time.monotonic() + seconds
            while not (value := condition()):
                notice = self.window.notice.text.text()
                assert time.monotonic() < deadline, f"Timed out. Notice: {notice}"
                await asyncio.sleep(0.02)
            await let_events_pass()
            return value

        return run_until_done(self._loop, poll())

    def settle(self):
        self.until(
            lambda: self.space.current and not self.window.pages.is_busy and not self.window.worker._tasks
        )
        self.do(self.space.refresh)
        self.until(lambda: not self.window.worker._tasks)

    def type(self, line, text):
        def replace_text():
            line.clear()  # no event may come between, since the window fills an empty address bar
            QTest.keyClicks(line, text)

        self.do(replace_text)

    def enter(self, target, action=None):
        text = target if isinstance(target, str) else target.url or join_command(target.command)
        self.type(self.window.address.lineEdit(), text)
        self.press(action) if action else self.do(
            lambda: QTest.keyClick(self.window.address, Qt.Key.Key_Return)
        )

    def open(self, target, action=None):
        self.enter(target, action)
        self.settle()

    def open_active(self, target, action=None):
        """Shortcuts work only in the active window."""
        self.do(self.window.activateWindow)
        self.until(self.window.isActiveWindow)
        self.open(target, action)

    def key(self, which, modifiers=Qt.KeyboardModifier.NoModifier, times=1):
        """To whatever has the keyboard."""
        for _ in range(times):
            receiver = QApplication.activePopupWidget() or QApplication.focusWidget()
            self.do(partial(QTest.keyClick, receiver, which, modifiers))

    def write(self, text):
        for character in text:
            self.key(character)

    def click(self, widget):
        assert widget.isVisible() and widget.isEnabled()
        self.do(lambda: QTest.mouseClick(widget, Qt.MouseButton.LeftButton))

    def press(self, name):
        """A toolbar button, or else the item of a menu."""
        action = self.window.commands[name]
        assert action.isEnabled()
        tools = [
            each for each in self.window.toolbar.findChildren(QToolButton) if each.defaultAction() is action
        ]
        self.click(tools[0]) if tools else self.do(action.trigger)

    def watch(self):
        self.press("watch")
        self.until(lambda: self.space.current.state.is_watching and not self.window.pages.is_busy)
        self.do(self.space.refresh)

    def rows(self, tree=None):
        """The visible rows, each as its cells."""
        return [cells_of(index) for index in visible_rows(tree or self.tree)]

    def marks(self):
        """The mark of each visible row that has one, by the row's name."""
        return {row.data(): mark.word for row in visible_rows(self.tree) for mark in marks_at(row)}

    def pick(self, *names, tree=None):
        """Click rows in turn, opening each but the last."""
        tree = tree or self.tree
        picked = None
        for name in names:
            if picked:
                self.do(partial(tree.expand, tree.currentIndex().siblingAtColumn(0)))
            rows = list(visible_rows(tree))
            if picked:
                rows = rows[rows.index(tree.currentIndex().siblingAtColumn(0)) + 1 :]
            picked = next(index for index in rows if name in cells_of(index)[:2])
            tree.scrollTo(picked)
            place = tree.visualRect(picked).center()
            self.do(partial(click_at, tree, place))

    def tab(self, title, tabs=None):
        tabs = tabs or self.detail.tabs
        assert title in tabs.offered()
        place = tabs.tabBar().tabRect(list(tabs.pages).index(title)).center()
        self.do(lambda: QTest.mouseClick(tabs.tabBar(), Qt.MouseButton.LeftButton, pos=place))

    def dialog(self, kind):
        return self.until(
            lambda: next(
                (each for each in reversed(self.window.findChildren(kind)) if each.isVisible()), None
            )
        )

    def button(self, parent, text):
        self.click(
            next(
                each for each in parent.findChildren(QPushButton) if each.text() == text and each.isVisible()
            )
        )

    def choose_path(self, path):
        dialog = self.dialog(QFileDialog)
        self.do(lambda: dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path)))
        self.do(dialog.accept)

    @property
    def banner(self):
        """The warning above the tabs, and the finding that is shown in full."""
        banner, findings = self.detail.banner, self.detail.findings
        caution = banner.text.text() if banner.isVisible() else ""
        return caution + (findings.page.toPlainText() if findings.page.isVisible() else "")

    @property
    def verdict(self):
        """The top of the Overview, when that is in front."""
        verdict = self.detail.overview.verdict
        return verdict.toPlainText() if verdict.isVisible() else ""

    @property
    def overview(self):
        """What the Overview says below the verdict and the findings."""
        return self.detail.overview.about.toPlainText()

    def show_target(self, tab="Overview"):
        self.do(lambda: self.space.select(TreeSelection(self.space.current)))
        self.tab(tab)

    def findings(self):
        """The rows of the Findings tab, which this opens."""
        self.show_target("Findings")
        return self.rows(self.detail.all_findings)

    @property
    def preview(self):
        return self.detail.preview.page.toPlainText()


@pytest.fixture
def user(qapp, qtbot, monkeypatch):
    loop = qasync.QEventLoop(qapp)
    asyncio.set_event_loop(loop)
    person = User(loop)
    # pytest-qt calls this around each test. Python 3.14 drops a task's step that comes while the loop is
    # not running, and the window would wait for that task for ever as it closes.
    monkeypatch.setattr(qapp, "processEvents", partial(person.do, lambda: None))
    yield person
    notice = person.window.notice.text.text()
    person.quit()
    loop.close()
    asyncio.set_event_loop(None)
    assert "hit an internal error" not in notice


@pytest.fixture
def apart(tmp_path_factory):
    """Copy a server's script to its own folder, or a watch would follow every file of this repository."""

    def with_script_copied(target):
        script = next(word for word in target.command if word.endswith(".py"))
        copy = str(shutil.copy(script, tmp_path_factory.mktemp("server")))
        return replace(target, command=tuple(copy if word == script else word for word in target.command))

    return with_script_copied


@pytest.fixture
def gate(user):
    """For another thread to wait at. It opens before the window closes, if the test has not opened it."""
    event = threading.Event()
    yield event
    event.set()
