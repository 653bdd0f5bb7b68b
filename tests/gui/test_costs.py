"""Estimated tokens in the window."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from inspector.content.tokens import estimate
from tests.servers.scripted import skill_md

FILES = {
    "s-10/SKILL.md": skill_md("s-10", "Some words.\n" * 40),
    "s-2/SKILL.md": skill_md("s-2"),
    "s-2/notes.md": b"Notes.\n" * 30,
}


def column_of(table, number):
    return [table.model().index(row, number).data() for row in range(table.model().rowCount())]


def click(user, view, place):
    user.do(lambda: QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=place))


def test_the_table_sorts_and_leads_to_a_skill(user, serve):
    user.open(serve(FILES).stdio())
    user.tab("Tokens")
    user.settle()
    table = user.detail.costs.table
    loaded = [estimate(FILES[f"{name}/SKILL.md"]) for name in ("s-10", "s-2")]
    assert column_of(table, 2) == [str(number) for number in loaded]
    assert user.detail.costs.totals[1].text() == str(sum(loaded))
    assert table.share_at(table.model().index(1, 2)) == loaded[1] / loaded[0]

    click(user, table.horizontalHeader(), QPoint(20, 8))
    assert column_of(table, 0) == ["s-2", "s-10"]
    click(user, table, table.visualRect(table.model().index(0, 0)).center())
    user.settle()
    assert user.space.place.key == "skill://s-2/SKILL.md"
    assert f"{loaded[1]} loaded · {estimate(FILES['s-2/notes.md'])} on demand" in user.detail.cost_line.text()


def test_browsing_says_that_it_estimates_from_size_until_the_files_are_read(user, serve):
    user.open(serve(FILES).stdio(), "browse")
    user.tab("Tokens")
    user.settle()
    assert user.detail.costs.note.text() == "Uses the listed size for 3 unread files."
    user.press("verify")
    user.settle()
    assert not user.detail.costs.note.isVisible()


def test_the_bars_stay_after_a_find_in_the_table(user, serve):
    user.open_active(serve(FILES).stdio())
    user.tab("Tokens")
    user.settle()
    table = user.detail.costs.table
    user.until(lambda: table.items)
    before = table.viewport().grab().toImage()
    user.do(table.setFocus)
    user.press("find")
    user.write("nothing")
    assert user.window.go_commands.find_bar.position.text() == "No matches"
    user.key(Qt.Key.Key_Escape)
    user.do(user.tree.setFocus)
    user.do(table.clearSelection)
    assert table.viewport().grab().toImage() == before
