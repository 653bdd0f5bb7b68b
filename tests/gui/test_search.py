"""Finding in a view, searching all skills, and going to something by name."""

import pytest
from PySide6.QtCore import Qt

from tests.servers.scripted import skill_md

CTRL = Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
TOKEN = "tok_8f3a9c2e71b64d05a1"
FILLER = "".join(f"Paragraph {number}.\n\n" for number in range(150))


@pytest.fixture
def library(serve):
    return serve(
        {
            "greet/SKILL.md": skill_md("greet", f"🙂 A Needle.\n\n{FILLER}The last needle.\n"),
            "greet/notes.md": b"one\ntwo needles\n",
            "wave/SKILL.md": skill_md("wave", f"Nothing but {TOKEN}.\n"),
        }
    )


def find(user, text):
    user.key(Qt.Key.Key_F, CTRL)
    user.write(text)
    return user.window.go_commands.find_bar


def test_find_counts_marks_and_steps_in_the_preview(user, library):
    user.open_active(library.http())
    user.pick("greet")
    user.settle()
    bar = find(user, "needle")
    page = user.detail.preview.page
    assert bar.position.text() == "1 of 2"
    assert [mark.cursor.selectedText() for mark in page.extraSelections()] == ["Needle", "needle"]
    user.key(Qt.Key.Key_Return)
    assert bar.position.text() == "2 of 2" and page.viewport().rect().contains(page.cursorRect())
    assert page.verticalScrollBar().value() > 0

    user.pick("greet", "notes.md")
    user.until(lambda: bar.position.text() == "1 of 1")
    user.do(bar.text.setFocus)
    user.key(Qt.Key.Key_Escape)
    assert not bar.isVisible() and page.extraSelections() == [] and page.hasFocus()


def test_find_opens_the_fold_of_a_diff(user, greeter):
    greeter.files["greet/notes.md"] = f"a needle\n{FILLER}".encode()
    greeter.served["greet/notes.md"] = f"a needle\n{FILLER}More.\n".encode()
    user.open_active(greeter.http())
    user.press("next")
    user.settle()
    canvas = user.detail.drift.diff.canvas
    assert 0 not in canvas.outline.shown
    assert find(user, "needle").position.text() == "1 of 1"
    assert 0 in canvas.outline.shown and canvas.first_row_in_view == 0


def test_find_in_a_reply_and_in_a_manifest(user, library):
    user.open_active(library.http())
    user.pick("greet")
    user.tab("Manifest")
    bar = find(user, "notes")
    assert user.detail.manifest.item.path == "notes.md"
    user.key(Qt.Key.Key_Escape)
    user.press("console")
    user.click(user.window.console.form.send)
    user.settle()
    assert find(user, "digest") is bar and bar.position.text() == "1 of 3"


def search(user, text):
    user.key(Qt.Key.Key_F, CTRL | SHIFT)
    user.write(text)
    panel = user.space.search
    user.until(lambda: not panel._soon.isActive())
    user.settle()
    return panel


def test_search_lists_lines_by_file_and_leads_to_them(user, library):
    user.open_active(library.http())
    panel = search(user, "needle")
    assert [cells[0] for cells in user.rows(panel.tree)] == [
        "greet/SKILL.md  (2)",
        "5  🙂 A Needle.",
        "307  The last needle.",
        "greet/notes.md  (1)",
        "2  two needles",
    ]
    user.key(Qt.Key.Key_Down, times=2)
    user.settle()
    assert (user.detail.tabs.front, user.detail.source.line_in_view()) == ("Source", 307)
    user.click(panel.case)
    user.settle()
    assert panel.summary.text() == "2 lines in 2 files."
    user.do(panel.text.setFocus)
    user.key(Qt.Key.Key_Escape)
    assert user.tree.isVisible()


def test_search_says_what_is_unread_and_offers_to_read_it(user, library):
    user.open_active(library.http(), "browse")
    panel = search(user, "needle")
    assert panel.summary.text() == "No matches. Not read, so not searched: 3 files."
    user.click(panel.read)
    user.until(lambda: panel.summary.text() == "3 lines in 2 files.")
    assert not panel.read.isVisible()


def test_a_bad_expression_is_named(user, library):
    user.open_active(library.http())
    panel = search(user, "(needle")
    user.click(panel.expression)
    assert "missing )" in panel.summary.text() and user.rows(panel.tree) == []


def test_search_cannot_spell_out_a_secret(user, library):
    user.open_active(library.http().url + f"?token={TOKEN}")
    assert search(user, TOKEN[:10]).summary.text() == "No matches."
    assert user.rows(search(user, "Nothing but").tree)[1] == ("5  Nothing but ***.",)


def test_a_few_letters_go_to_a_file_or_run_a_command(user, library):
    user.open_active(library.http())
    for letters, arrived in (
        ("grnot", lambda: user.space.place.uri == "skill://greet/notes.md"),
        ("wav", lambda: (user.space.place.key, user.space.place.uri) == ("skill://wave/SKILL.md", None)),
        (">two targ", lambda: user.window.compare.isVisible()),
    ):
        user.key(Qt.Key.Key_P, CTRL)
        user.write(letters)
        user.key(Qt.Key.Key_Return)
        user.until(arrived)
        assert not user.window.go_commands.go_to.isVisible()
