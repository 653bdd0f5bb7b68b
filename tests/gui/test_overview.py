"""The Overview and the findings: each thing is on screen once, and whole."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLabel, QTextEdit

from inspector.checks.rules import RULES
from inspector.gui.widgets.basics import for_window
from inspector.model.command_lines import join_command
from tests.gui.programs import python
from tests.gui.test_review_tab import follow
from tests.gui.test_search import find
from tests.servers.scripted import skill_md
from tests.support import write_tree


def on_screen(user):
    labels = [each.text() for each in user.window.findChildren(QLabel) if each.isVisible()]
    pages = [each.toPlainText() for each in user.window.findChildren(QTextEdit) if each.isVisible()]
    return "\n".join(labels + pages)


def is_whole(view):
    return view.visibleRegion().boundingRect() == view.rect() and not view.verticalScrollBar().maximum()


def test_the_verdict_the_first_fix_and_the_hosts_fit_on_a_small_screen(user):
    user.do(lambda: user.window.resize(1264, 672))
    user.open("demo")
    assert user.verdict.startswith("4 of 9 skills fail") and user.verdict.endswith("just now")
    assert on_screen(user).count("4 of 9 skills fail") == on_screen(user).count("hashed CRLF") == 1
    assert is_whole(user.detail.findings.page)
    about = user.detail.overview.about
    after_hosts = about.cursorRect(about.document().find("Server"))
    assert about.visibleRegion().contains(after_hosts.topLeft())
    assert "fast-agent and FastMCP load 5 of 9" in user.overview
    assert 'cacheScope "public", ttlMs 60000' in user.overview and "oken" not in user.overview


def test_a_wide_screen_has_the_hosts_beside_the_findings(user):
    user.open("demo")
    about, findings = user.detail.overview.about, user.detail.findings
    assert about.y() > findings.geometry().bottom()
    user.do(lambda: user.window.resize(1920, 1080))
    user.until(lambda: about.x() > findings.geometry().right())
    assert about.y() == findings.y() and is_whole(about)


def test_each_problem_is_shown_once_with_its_whole_fix(user):
    user.open("demo")
    findings = user.detail.findings
    assert not findings.position.isVisible()
    for number in range(1, 7):
        user.press("next")
        user.settle()
        fix = for_window(findings.finding.fix).replace("`", "")
        assert on_screen(user).count(fix) == 1 and is_whole(findings.page)
        assert findings.position.text() == f"Problem {number} of 6" and user.space.place.skill
    user.click(findings.next)
    assert findings.position.text() == "Problem 1 of 6"


def test_a_note_is_one_line_until_it_is_chosen(user):
    user.open("demo")
    follow(user, user.detail.findings.others, "Frontmatter works over MCP")
    assert user.detail.tabs.front == "Overview" and "under metadata" in user.banner
    assert "default-country" in user.detail.findings.quote.toPlainText()
    assert "hashed CRLF" in user.detail.findings.others.toPlainText()


def test_a_cause_in_many_files_is_one_finding_that_leads_to_its_places(user, serve):
    server = serve({"a/SKILL.md": skill_md("a"), **{f"a/{n}.md": b"Text\n" for n in range(30)}})
    server.served = {f"a/{n}.md": b"Text\r\n" for n in range(30)}
    user.open_active(server.stdio())
    assert not user.detail.findings.others.isVisible()
    follow(user, user.detail.findings.page, "and 29 more places")
    assert len(user.rows(user.detail.all_findings)) == 31
    user.key(Qt.Key.Key_Down)
    assert user.detail.tabs.front == "Findings"
    user.key(Qt.Key.Key_Return)
    assert user.space.place.file.path == "1.md" and "more places" not in user.banner


def test_the_keyboard_opens_a_finding_and_its_menu(user):
    user.open_active("demo")
    findings = user.detail.findings
    user.do(findings.open.setFocus)
    user.key(Qt.Key.Key_Return)
    assert user.space.place.file.path == "references/error-codes.md" and findings.page.hasFocus()
    user.key(Qt.Key.Key_Tab, times=2)
    assert findings.more.hasFocus()
    user.key(Qt.Key.Key_Return)
    user.key(Qt.Key.Key_Down, times=2)
    user.key(Qt.Key.Key_Return)
    assert "### Response" in QApplication.clipboard().text()


def test_a_crash_shows_the_end_of_its_log_and_the_next_steps(user):
    crash = "import sys; print('<b>noise\\n' * 40 + 'last', 'words', file=sys.stderr); sys.exit(4)"
    user.open(join_command(python(crash)))
    findings = user.detail.findings
    assert user.verdict.startswith("Unreachable") and findings.card.property("tone") == "bad"
    assert is_whole(findings.page) and "<b>noise" in findings.quote.toPlainText()
    assert findings.quote.cursorForPosition(QPoint(5, findings.quote.height())).block().text() == "last words"
    user.button(findings, "Show the server log")
    assert user.space.log.isVisible()


@pytest.mark.parametrize("rows", [("greet",), ("greet", "notes.md")])
def test_a_folder_is_valid_and_never_verified(user, greeter, tmp_path, rows):
    user.open(str(write_tree(tmp_path / "skills", greeter.files)))
    assert "does not mean that a skill is safe" in user.verdict
    user.pick(*rows)
    assert user.detail.heading.status.text() == "Valid"
    assert {status for _, status in user.rows()[1:]} == {"Valid"}


def test_a_finding_and_its_request_fit_together(user):
    user.open("demo")
    user.pick("device-triage")
    user.click(user.detail.findings.request)
    user.until(user.space.traffic.isVisible)
    assert is_whole(user.detail.findings.page) and user.space.panes.height() > 240
    assert user.window.height() == 720


def test_the_verdict_links_to_what_changed(user, greeter):
    user.open(greeter.stdio())
    assert "changed" not in user.verdict
    greeter.files["greet/notes.md"] = b"Other words\n"
    user.press("again")
    user.settle()
    follow(user, user.detail.overview.verdict, "1 skill changed since you last looked")
    user.until(lambda: user.window.compare.comparison)
    assert user.window.pages.is_comparing and user.window.compare.comparison.differs


def test_a_long_message_can_be_read_to_its_end(user, greeter):
    user.open(greeter.http())
    message = "A long message. " * 400 + "<b>The end.</b>"
    finding = RULES["digest-mismatch"].finding(message)
    findings = user.detail.findings
    user.do(lambda: findings.show_findings(user.space.place, [[finding]], finding))
    assert "The end." not in user.banner and "Fix:" in user.banner
    follow(user, findings.page, "Show all")
    assert message in user.banner and "Show all" not in user.banner


def test_find_searches_the_whole_overview(user):
    user.open_active("demo")
    overview = user.detail.overview
    user.do(user.detail.findings.page.setFocus)
    bar = find(user, "4 of 9 skills")
    for text in ("4 of 9 skills", "hashed CRLF", "ttlMs"):
        user.type(bar.text, text)
        assert bar.position.text() == "1 of 1"
    assert overview.about.visibleRegion().contains(overview.about.cursorRect().center())
    user.key(Qt.Key.Key_Escape)
    assert not any(view.extraSelections() for view in overview.findChildren(QTextEdit))
