"""None of our own text is cut off on a screen of 1280x720."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QDialog,
    QLabel,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QTreeView,
)

from inspector.gui.help.window import HelpWindow
from inspector.gui.widgets.table import Table
from inspector.model.evidence.traffic import RunMark
from inspector.store.snapshots import save_snapshot
from tests.gui.conftest import visible_rows
from tests.support import verify

INSIDE_FRAME = (1264, 672)
SERVERS_COLUMNS = ("URI", "Skill")  # these may be of any length, and a tooltip has them whole


def cut_cells(view):
    model = view.model()
    if isinstance(view, QTreeView):
        rows = list(visible_rows(view))
    else:
        rows = [model.index(row, 0) for row in range(model.rowCount())]
    for first in rows[:40]:
        for column in range(model.columnCount()):
            index = first.siblingAtColumn(column)
            option = QStyleOptionViewItem()
            view.initViewItemOption(option)
            option.features &= ~QStyleOptionViewItem.ViewItemFeature.WrapText
            wanted = QStyledItemDelegate().sizeHint(option, index).width()
            area = view.visualRect(index)
            lines = area.height() // view.fontMetrics().height()
            is_spanned = isinstance(view, Table) and isinstance(view.items[index.row()], RunMark)
            is_ours = model.headerData(column, Qt.Orientation.Horizontal) not in SERVERS_COLUMNS
            if index.data() and is_ours and not is_spanned and 0 < area.width() * lines < wanted:
                yield f"{view.accessibleName()}: {index.data()}"


def cut_in(window):
    cut = []
    for view in (*window.findChildren(QTreeView), *window.findChildren(QTableView)):
        if view.isVisible():
            cut += cut_cells(view)
    for widget in (*window.findChildren(QLabel), *window.findChildren(QAbstractButton)):
        wraps = isinstance(widget, QLabel) and widget.wordWrap()
        if widget.isVisible() and widget.text() and not wraps and widget.width() < widget.sizeHint().width():
            cut.append(widget.text())
    if window.width() > INSIDE_FRAME[0] or window.height() > INSIDE_FRAME[1]:
        cut.append(f"{window.windowTitle()} is {window.size()}")
    return cut


def cut_in_tabs(user, tabs):
    cut = []
    for title in tabs.offered():
        user.tab(title, tabs)
        user.settle()
        cut += cut_in(tabs.window())
    return cut


def test_the_reason_of_a_hosts_verdict_fits(user, greeter, tmp_path):
    capture = verify(greeter.stdio()).capture
    slow = replace(capture, handshake=replace(capture.handshake, startup_seconds=12.5))
    save_snapshot(slow, tmp_path / "slow.skillsnap")
    user.open(str(tmp_path / "slow.skillsnap"))
    user.tab("Hosts")
    user.do(lambda: user.window.resize(1000, 672))
    hosts = user.detail.hosts
    assert "took 12.5 s to start" in hosts.explanation.toPlainText()
    assert list(cut_cells(hosts.matrix)) == [] and not hosts.matrix.verticalScrollBar().isVisible()


def test_every_page_and_dialog_fits(user):
    user.do(lambda: user.window.resize(*INSIDE_FRAME))
    cut = cut_in(user.window)
    for action in ("browse", "verify"):
        user.open("demo", action)
        user.pick("demo")
        cut += cut_in_tabs(user, user.detail.tabs)
        for name in ("device-triage", "daily-report", "shipping-forms"):
            user.pick(name)
            cut += cut_in_tabs(user, user.detail.tabs)
    cut += cut_in_tabs(user, user.space.panes)
    for action in ("traffic", "console", "compare"):
        user.press(action)
        user.settle()
        cut += cut_in(user.window)
    assert all(user.window.toolbar.widgetForAction(a).isVisible() for a in user.window.toolbar.actions())
    user.press("compare")
    for action in ("connection", "saved", "import", "skill", "edit", "record"):
        user.press(action)
        dialog = user.dialog(QDialog)
        cut += cut_in(dialog)
        user.do(dialog.reject)
    user.press("manual")
    cut += cut_in_tabs(user, user.dialog(HelpWindow).tabs)
    assert not sorted(set(cut))
