"""Find and Open in Editor begin where the reader is in the preview."""

import pytest
from PySide6.QtTest import QTest

from tests.gui.test_navigation import FILES, follow
from tests.support import write_tree


@pytest.fixture
def at_second_heading(user, tmp_path):
    user.open(str(write_tree(tmp_path / "skills", FILES)))
    user.pick("greet", "SKILL.md")
    user.settle()
    follow(user, "down")
    return user


def test_find_begins_at_what_is_in_view(at_second_heading):
    user = at_second_heading
    user.press("find")
    bar = user.window.go_commands.find_bar
    QTest.keyClicks(bar.text, "Paragraph")
    assert bar.position.text() == "121 of 180"


def test_the_editor_gets_the_line_of_the_heading_in_view(at_second_heading):
    lines = FILES["greet/SKILL.md"].decode().split("\n")
    second = [number for number, line in enumerate(lines, 1) if line == "## What's next?"][1]
    assert at_second_heading.detail.line_in_view() == second
