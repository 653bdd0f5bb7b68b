"""Going to a line, and what the templates make of a server's text."""

import subprocess
import sys

import pytest

from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.templates import render
from tests.servers.scripted import skill_md
from tests.support import write_tree

GREET = "skill://greet/SKILL.md"
LINES = "".join(f"line {number}\n" for number in range(1, 301))


def marked_line(view):
    """The text of the marked line, if it is in view."""
    for mark in view.extraSelections():
        if view.isVisible() and view.viewport().rect().intersects(view.cursorRect(mark.cursor)):
            return mark.cursor.block().text()
    return None


@pytest.mark.parametrize("name", ["notes.md", "notes.txt"])
def test_a_place_with_a_line_shows_it_marked_each_time(user, greeter, name):
    greeter.files[f"greet/{name}"] = LINES.encode()
    user.open(greeter.stdio())
    view = {"notes.md": user.detail.source, "notes.txt": user.detail.preview.source}[name]
    place = TreeSelection(user.space.current, GREET, f"skill://greet/{name}", 250)
    for _ in range(2):
        user.do(lambda: user.space.select(place))
        assert user.until(lambda: marked_line(view)) == "line 250"
        view.verticalScrollBar().setValue(0)
        assert marked_line(view) is None


def test_a_finding_leads_to_its_line(user, greeter):
    greeter.files["greet/SKILL.md"] = skill_md("greet", LINES + "[gone](gone.md)\n")
    user.open(greeter.stdio())
    user.press("next")
    assert user.until(lambda: marked_line(user.detail.source)) == "[gone](gone.md)"
    assert user.space.place.line == 305


def test_markup_and_controls_stay_text_on_each_page(user, greeter):
    sent, shown = "<i>a\u202e&amp;", "<i>a\\u202e&amp;"

    def add_field(result, _):
        result["skills"][0]["frontmatter"][sent] = sent

    greeter.edit("skills/list", add_field)
    user.open(greeter.stdio())
    user.pick("greet")
    user.tab("Frontmatter")
    assert user.detail.frontmatter.toPlainText().count("<i>a") >= 2
    assert "<i>a" in user.banner
    assert "\u202e" not in user.detail.frontmatter.toPlainText() + user.banner
    user.detail.overview.about.show_message(sent)
    assert user.overview == shown
    assert render("banner.html", title=sent, text=sent, lines=[sent]).count("&lt;i&gt;a\\u202e&amp;amp;") == 3


def test_the_overview_names_the_source_folder_of_its_capture(user, greeter, tmp_path):
    folder = write_tree(tmp_path / "source", greeter.files)
    user.open(greeter.stdio())
    assert "Source" not in user.overview
    user.press("source")
    user.choose_path(folder)
    user.until(lambda: str(folder) in user.overview)


def test_the_overview_does_not_repeat_the_rows_that_it_shows_in_its_own_way(user, greeter):
    user.open(greeter.stdio())
    text = user.overview
    assert "Other clients" in text and "Client check" not in text
    assert text.count("Protocol\n") == text.count("Checked\n") == 1


def test_the_window_is_built_without_jinja():
    program = (
        "import sys; from PySide6.QtWidgets import QApplication; application = QApplication([])\n"
        "from inspector.gui.shell.workspace import Workspace; from inspector.gui.worker import Worker\n"
        "Workspace(Worker(application)); print('jinja2' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip()
        == b"False"
    )


def test_a_finding_shows_the_code_in_its_rule_without_backticks(user, greeter):
    greeter.files["greet/SKILL.md"] = b"---\nname: greet\ndescription: Greets.\nallowed-tools: [Bash]\n---\n"
    user.open(greeter.stdio())
    user.press("next")
    text = user.space.findings.page.toPlainText()
    assert "allowed-tools is not a string" in text and "`" not in text
