"""The Help window."""

from PySide6.QtGui import QKeySequence

from inspector import __version__
from inspector.checks.rules import RULES
from inspector.gui.help.window import HelpWindow
from inspector.store.debug_log import report_internal_error


def helping(user, name):
    user.press(name)
    return user.dialog(HelpWindow)


def test_the_manual_is_searched_and_its_links_are_followed(user):
    manual = helping(user, "manual").manual
    assert manual.page.toPlainText().startswith("From a broken server")
    user.do(lambda: manual.follow("connecting.md#what-is-masked"))
    assert manual.page.toPlainText().startswith("Connecting")
    assert manual.page.verticalScrollBar().value() > 0
    user.type(manual.search, "notarised")
    assert manual.page.textCursor().selectedText() == "notarised"
    user.type(manual.search, "zzzz")
    assert "No page" in manual.page.toPlainText()


def test_the_contents_have_sections_which_a_search_narrows(user):
    manual = helping(user, "manual").manual

    def shown():
        items = map(manual.contents.item, range(manual.contents.count()))
        return [item.text() for item in items if not item.isHidden()]

    assert shown()[:3] == ["Start here", "From a broken server to a gate in CI", "My host shows no skills"]
    user.type(manual.search, "NOTARISED")
    assert shown() == ["Look up", "Platforms"]


def test_a_link_out_of_the_manual_is_plain_text(user):
    manual = helping(user, "manual").manual
    user.do(lambda: manual.follow("platforms.md"))
    assert not manual.page.document().find("under Wine").charFormat().anchorHref()
    assert manual.page.document().find("copied request").charFormat().anchorHref()


def test_the_welcome_page_leads_to_the_guides(user):
    user.button(user.window.pages.welcome, "My host shows no skills")
    page = user.dialog(HelpWindow).manual.page
    assert page.toPlainText().startswith("My host shows no skills")
    user.button(user.window.pages.welcome, "Read the walk-through")
    assert page.toPlainText().startswith("From a broken server")


def test_every_rule_is_there_and_can_be_searched_for(user):
    rules = helping(user, "rules").rules
    assert set(RULES) <= {row[0] for row in user.rows(rules.tree)}
    user.type(rules.search, "digest-mismatch")
    assert len(user.rows(rules.tree)) < 8
    user.pick("digest-mismatch", tree=rules.tree)
    assert RULES["digest-mismatch"].title in rules.page.toPlainText()


def test_the_keys_are_those_of_the_actions_and_none_is_taken_twice(user):
    text = helping(user, "keys").keys.toPlainText()
    keys = [each for _, action in user.window.commands.with_menus() for each in action.shortcuts()]
    names = [each.toString(QKeySequence.SequenceFormat.NativeText) for each in keys if not each.isEmpty()]
    assert len(set(names)) == len(names) > 20
    assert all(name in text for name in names) and "Bottom Pane\nCtrl+J" in text
    assert "Sign Out" not in text


def test_the_debug_log_and_about(user):
    assert "No internal errors" in helping(user, "debug-log").log.toPlainText()
    report_internal_error(ValueError("<b>odd</b>"))
    assert "ValueError: <b>odd</b>" in helping(user, "debug-log").log.toPlainText()
    assert __version__ in helping(user, "about").about.toPlainText()
    assert len(user.window.findChildren(HelpWindow)) == 1
