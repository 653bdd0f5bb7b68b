"""Room to read: the bottom pane, text that is not cut, pasted URIs, and what a screen reader gets."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible, QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from inspector.gui.shell.window import Window
from tests.servers.scripted import skill_md
from tests.support import write_tree


def test_the_bottom_pane_is_folded_until_it_is_wanted(user):
    user.open("demo")
    assert user.space.panes.height() < 40 and not user.window.commands["bottom"].isChecked()
    assert not user.space.traffic.table.items
    user.click(user.space.drawer.button)
    assert user.space.traffic.isVisible() and user.space.traffic.table.items
    user.quit()
    user.launch()
    user.open("demo")
    assert user.space.panes.height() < 40 and not user.space.traffic.isVisible()
    user.do(lambda: QTest.keyClick(user.window, Qt.Key.Key_J, Qt.KeyboardModifier.ControlModifier))
    assert user.space.traffic.isVisible()
    user.press("bottom")
    user.tab("Traffic", user.space.panes)
    assert user.space.traffic.isVisible() and user.space.panes.height() > 200


def test_a_pane_that_a_watch_opened_does_not_follow_to_another_target(user, greeter, tmp_path):
    folder = write_tree(tmp_path / "skills", {"a/SKILL.md": skill_md("a")})
    server = greeter.http()
    user.open(server)
    user.open(str(folder))
    user.watch()
    for is_chosen in (False, True):
        user.pick("skills")
        write_tree(folder, {"a/SKILL.md": skill_md("a", f"{is_chosen}\n")})
        user.until(user.space.changes.isVisible)
        if is_chosen:
            user.tab("Changes", user.space.panes)
        user.pick(user.space.targets[0].name)
        assert user.space.traffic.isVisible() == is_chosen


def test_a_server_that_is_named_by_its_url_shows_the_whole_url(user, greeter):
    server = greeter.http()
    user.open(server)
    assert user.detail.heading.subtitle.text() == server.url


def test_a_dragged_height_overrides_the_needed_one(user, greeter):
    user.open(greeter.stdio())
    handle = user.space.drawer.handle(1)
    user.do(lambda: QTest.mousePress(handle, Qt.MouseButton.LeftButton))
    user.do(lambda: QTest.mouseMove(handle, QPoint(10, -150)))
    user.do(lambda: QTest.mouseRelease(handle, Qt.MouseButton.LeftButton))
    dragged = user.space.panes.height()
    assert dragged > 180
    user.quit()
    user.launch()
    user.open(greeter.stdio())
    user.press("bottom")
    assert user.space.panes.height() == dragged
    user.press("fit")
    assert user.space.panes.height() > dragged


def test_a_long_title_of_a_finding_wraps(user):
    user.open("demo")
    user.tab("Findings")
    tree = user.detail.all_findings
    user.do(lambda: user.window.resize(1000, 720))
    for row in range(tree.model().rowCount()):
        title = tree.model().index(row, 1)
        lines = tree.visualRect(title).height() // tree.fontMetrics().height()
        assert tree.fontMetrics().horizontalAdvance(title.data()) < lines * tree.columnWidth(1)


def test_hundreds_of_findings_are_not_measured_one_by_one(user, serve):
    server = serve({"a/SKILL.md": skill_md("a"), **{f"a/{n}.md": b"Text\n" for n in range(310)}})
    server.served = {f"a/{n}.md": b"Text\r\n" for n in range(310)}
    user.open(server.stdio())
    user.tab("Findings")
    assert user.detail.all_findings.uniformRowHeights()


def test_the_first_launch_leaves_room_for_a_frame(user, monkeypatch):
    sizes = []
    monkeypatch.setattr(Window, "resize", lambda _, *size: sizes.append(size))
    user.quit()
    user.launch()
    (first,) = sizes[0]
    room = QGuiApplication.primaryScreen().availableSize()
    assert first.height() <= room.height() - 40 and first.width() < room.width()


def test_skills_sort_by_their_numbers_and_an_added_one_says_so(user, serve):
    server = serve({f"skill-{n}/SKILL.md": skill_md(f"skill-{n}") for n in (10, 2)})
    user.open(server.stdio())
    server.files["skill-3/SKILL.md"] = skill_md("skill-3")
    user.press("again")
    user.settle()
    assert [name for name, _ in user.rows()][1:] == ["skill-2", "skill-3", "skill-10"]
    assert user.marks() == {"skill-3": "Added"}


def paste(user, text):
    user.press("skill")
    dialog = user.dialog(QDialog)
    user.do(lambda: dialog.findChild(QLineEdit).insert(text))
    user.button(dialog, "Open")
    user.settle()


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("skill://a/secret/SKILL.md", "SKILL.md"),
        (' "skill://a/secret/", ', None),
        ("skill://skill://a/secret", None),
        ("a/secret", None),
        ("`skill://a/secret/docs/notes.md`", "docs/notes.md"),
    ],
)
def test_a_pasted_uri_opens_its_skill(user, greeter, text, file):
    greeter.files |= {"a/secret/SKILL.md": skill_md("secret"), "a/secret/docs/notes.md": b"Notes\n"}
    greeter.hidden = {"a/secret"}
    user.open(greeter.stdio())
    paste(user, text)
    place = user.space.place
    assert place.key == "skill://a/secret/SKILL.md"
    assert (place.file and place.file.path) == file


@pytest.mark.parametrize(("text", "said"), [("''", "Enter the URI"), ("greet/none", "greet/none/SKILL.md")])
def test_an_empty_or_unknown_uri_shows_an_error(user, greeter, text, said):
    user.open(greeter.stdio())
    paste(user, text)
    assert said in user.window.notice.text.text()


def heard(widget):
    interface = QAccessible.queryAccessibleInterface(widget)
    kinds = (QAccessible.Text.Name, QAccessible.Text.Description, QAccessible.Text.Value)
    return "\n".join(interface.text(kind) for kind in kinds)


def test_a_screen_reader_gets_the_text_of_a_diff_and_no_markup(user):
    user.open("demo")
    user.press("next")
    canvas = user.detail.drift.diff.canvas
    user.until(lambda: canvas.isVisible() and canvas.outline.shown)
    user.do(canvas.setFocus)
    user.do(lambda: QTest.keyClick(canvas, Qt.Key.Key_Tab))
    text = heard(user.window.focusWidget())
    assert "Removed 1: # Error codes[CR][LF]" in text and "Added 1: # Error codes[LF]" in text
    user.do(lambda: QTest.keyClick(canvas.transcript, Qt.Key.Key_Backtab))
    assert canvas.transcript.width() == 1
    for widget in user.window.findChildren(QWidget):
        if widget.isVisible():
            assert "<qt>" not in heard(widget) and "<span" not in heard(widget)
