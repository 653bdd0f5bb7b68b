"""Links, headings, Back and Forward, zoom, and the editor."""

import json
import sys

import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from inspector.model.command_lines import join_command
from inspector.sources.editor import EDITOR_VARIABLE
from tests.servers.scripted import skill_md
from tests.support import write_tree

ALT = Qt.KeyboardModifier.AltModifier
FILLER = "".join(f"Paragraph {number}.\n\n" for number in range(60))
BODY = (
    f"# Greet\n[down](#whats-next-1) [nowhere](#nowhere) [far](docs/guide.md#part-two)"
    " [next door](../wave/SKILL.md)\n\n"
    f"## What's next?\n{FILLER}Run `scripts/go.sh`, read docs/guide.md or skill://greet/data.txt,"
    " but not other.md.\n\n"
    f"```sh\nsh ./scripts/go.sh\n```\n{FILLER}## What's next?\n{FILLER}## End\n"
)
FILES = {
    "greet/SKILL.md": skill_md("greet", BODY),
    "greet/docs/guide.md": f"# Part one\n{FILLER}# Part two\nSee go.sh.\n\n{FILLER}".encode(),
    "greet/scripts/go.sh": b"#!/bin/sh\ntouch ran\n",
    "greet/data.txt": b"data",
    "wave/SKILL.md": skill_md("wave"),
}


@pytest.fixture
def reader(user, serve):
    user.open_active(serve(FILES).http())
    user.pick("greet")
    user.settle()
    return user


def point_at(user, text):
    page = user.detail.preview.page
    cursor = QTextCursor(page.document())
    cursor.setPosition(page.toPlainText().index(text) + 2)
    page.setTextCursor(cursor)
    page.ensureCursorVisible()
    return page.cursorRect(cursor).center() + QPoint(2, 0)


def follow(user, text):
    at = point_at(user, text)
    user.do(lambda: QTest.mouseClick(user.detail.preview.page.viewport(), Qt.MouseButton.LeftButton, pos=at))
    user.settle()


def top_line(user):
    return user.detail.preview.page.cursorForPosition(QPoint(20, 16)).block().text()


@pytest.mark.parametrize(
    ("text", "uri"),
    [
        ("scripts/go.sh", "skill://greet/scripts/go.sh"),
        ("docs/guide.md or", "skill://greet/docs/guide.md"),
        ("skill://greet/data.txt", "skill://greet/data.txt"),
        ("./scripts/go.sh", "skill://greet/scripts/go.sh"),
        ("next door", "skill://wave/SKILL.md"),
        ("other.md", None),
    ],
)
def test_the_name_of_a_file_is_a_link(reader, text, uri):
    follow(reader, text)
    assert reader.space.place.uri == uri


def test_heading_links_and_the_outline(reader):
    outline = reader.detail.preview.reading.outline
    assert [outline.item(row).text().strip() for row in range(4)] == ["Greet", *["What's next?"] * 2, "End"]
    follow(reader, "down")
    assert (top_line(reader), outline.currentRow()) == ("What's next?", 2)
    at = outline.visualItemRect(outline.item(1)).center()
    reader.do(lambda: QTest.mouseClick(outline.viewport(), Qt.MouseButton.LeftButton, pos=at))
    reader.settle()
    assert (top_line(reader), outline.currentRow()) == ("What's next?", 1)
    follow(reader, "nowhere")
    assert "no heading #nowhere" in reader.window.status_bar.currentMessage()
    follow(reader, "far")
    assert top_line(reader) == "Part two"


def test_back_and_forward_restore_the_scroll_position(reader):
    bar = reader.detail.preview.page.verticalScrollBar()
    point_at(reader, "docs/guide.md or")
    left_at = bar.value()
    follow(reader, "docs/guide.md or")
    reader.do(lambda: bar.setValue(333))
    reader.key(Qt.Key.Key_Left, ALT)
    reader.settle()
    assert (reader.space.place.uri, bar.value()) == (None, left_at) and left_at > 0

    at = QPointF(700, 400)
    forward = Qt.MouseButton.ForwardButton
    press = QMouseEvent(
        QEvent.Type.MouseButtonPress, at, at, forward, forward, Qt.KeyboardModifier.NoModifier
    )
    reader.do(lambda: QApplication.sendEvent(reader.window.windowHandle(), press))
    reader.settle()
    assert (reader.space.place.uri, bar.value()) == ("skill://greet/docs/guide.md", 333)
    assert not reader.detail.heading.forward.isEnabled()
    reader.press("close")
    reader.until(lambda: not reader.space.targets)
    assert not reader.window.commands["back"].isEnabled()


def test_a_file_shows_what_refers_to_it(reader):
    follow(reader, "scripts/go.sh")
    reader.tab("Used by")
    reader.settle()
    table = reader.detail.referrers.table
    rows = [text.split("\t")[::2] for text in table.row_texts()]
    assert rows == [
        ["SKILL.md:129", "by path"],
        ["SKILL.md:132", "by path"],
        ["docs/guide.md:123", "by file name only"],
    ]
    reader.do(lambda: table.activated.emit(table.model().index(2, 0)))
    reader.settle()
    assert reader.detail.source.textCursor().block().text() == "See go.sh."


def test_lines_keep_a_readable_length_and_zoom_is_remembered(reader):
    reader.do(lambda: reader.window.resize(2400, 720))
    narrow = reader.detail.preview.page.viewport().width()
    margins = reader.detail.preview.page.viewportMargins()
    assert narrow < 900 and margins.left() == 0 < margins.right()
    reader.press("zoom-in")
    reader.press("zoom-in")
    assert reader.detail.preview.page.viewport().width() > narrow
    size = reader.detail.preview.page.font().pointSizeF()
    reader.quit()
    reader.launch()
    assert reader.detail.preview.page.font().pointSizeF() == size > reader.window.font().pointSizeF()


def test_open_in_editor_hands_the_file_to_an_editor_and_never_runs_it(user, tmp_path, monkeypatch):
    folder = write_tree(tmp_path / "skills", FILES)
    script = folder / "greet/scripts/go.sh"
    script.chmod(0o755)
    heard = tmp_path / "heard.json"
    editor = f"import json, pathlib, sys; pathlib.Path({str(heard)!r}).write_text(json.dumps(sys.argv[1:]))"
    monkeypatch.setenv(EDITOR_VARIABLE, join_command([sys.executable, "-c", editor]))
    monkeypatch.chdir(tmp_path)
    user.open(str(folder))
    user.pick("greet", "scripts", "go.sh")
    user.press("editor")
    user.until(lambda: heard.exists() and heard.read_text())
    assert json.loads(heard.read_text()) == [str(script)]
    assert not (tmp_path / "ran").exists()


def test_without_a_folder_there_is_nothing_to_edit(reader):
    assert not reader.window.commands["editor"].isEnabled()
