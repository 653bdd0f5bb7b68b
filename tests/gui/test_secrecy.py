"""A credential that a server repeats is nowhere in the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QLabel, QLineEdit, QListWidget, QPlainTextEdit, QTextEdit

from inspector.gui.application import StartupOptions
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.diff_view import DiffView
from tests.servers.echoing import echo_everywhere

SECRET = "q7Z2hunter81Qq7xYw"


def cells(model, parent):
    columns = 1  # a list's model does not say
    if not model.inherits("QAbstractListModel"):
        columns = model.columnCount(parent)
    for row in range(model.rowCount(parent)):
        for column in range(columns):
            for role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
                yield str(model.index(row, column, parent).data(role))
        yield from cells(model, model.index(row, 0, parent))


def all_text(window):
    texts = [window.windowTitle()]
    for kind in (QLabel, QLineEdit):
        texts += [widget.text() + widget.toolTip() for widget in window.findChildren(kind)]
    for kind in (QPlainTextEdit, QTextEdit):
        texts += [widget.toPlainText() for widget in window.findChildren(kind)]
    for view in window.findChildren(DiffView):
        texts += view.changed_lines()
    for view in window.findChildren(QAbstractItemView):
        if isinstance(view, QListWidget):
            texts += [view.item(row).text() + view.item(row).toolTip() for row in range(view.count())]
        elif view.accessibleName():
            texts += cells(view.model(), view.rootIndex())
    return "\n".join(texts)


def in_every_tab(user, tabs):
    for title in tabs.offered():
        user.tab(title, tabs)
        user.settle()
        yield all_text(user.window)


def open_with_secret(user, server):
    user.quit()
    user.launch(StartupOptions(server.http(headers={"X-Api-Key": SECRET})))
    user.settle()
    return user.space.current


def test_no_page_shows_it(user, serve):
    opened = open_with_secret(user, echo_everywhere(serve({}), SECRET, 68))
    places = [
        TreeSelection(opened, skill.key, file.uri) for skill in opened.result.skills for file in skill.files
    ]
    seen = list(in_every_tab(user, user.space.panes))
    for place in (TreeSelection(opened), *places):
        user.do(lambda place=place: user.space.select(place))
        seen += in_every_tab(user, user.detail.tabs)
    assert "named/***.md" in "".join(seen) and "x ***" in "".join(seen)
    assert SECRET[:6] not in "".join(seen)


def test_compare_and_changes_do_not_show_it(user, greeter):
    open_with_secret(user, greeter)
    echo_everywhere(greeter, SECRET)
    user.press("again")
    user.settle()
    user.press("since")
    user.until(lambda: user.window.compare.comparison)
    user.pick("listed", tree=user.window.compare.tree)
    seen = "".join(in_every_tab(user, user.window.compare.detail.tabs))
    assert "***" in seen and SECRET[:6] not in seen


def test_a_file_with_it_in_its_uri_can_be_verified_again(user, serve):
    server = echo_everywhere(serve({}), SECRET)
    open_with_secret(user, server)
    user.pick("named", "***.md")
    server.served[f"named/{SECRET}.md"] = b"edited"
    user.press("again-selected")
    user.settle()
    assert ("***.md", "Mismatch") in user.rows() and user.marks()["***.md"] == "Changed"


def test_the_preview_says_why_a_credentials_file_is_hidden(user, greeter):
    greeter.files |= {"greet/.env": f"API_KEY={SECRET}\n".encode(), "greet/stars.txt": b"***"}
    user.open(greeter.http())
    preview = user.detail.preview
    user.pick("greet", ".env")
    user.until(lambda: preview.page.isVisible() and "so it is hidden" in preview.page.toPlainText())
    assert SECRET not in all_text(user.window)
    user.pick("greet", "stars.txt")
    user.until(lambda: preview.source.isVisible() and preview.source.toPlainText() == "***")
