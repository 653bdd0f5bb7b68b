"""A filter that matches nothing offers to say why the skill is not there."""

from inspector.gui.dialogs.missing_skill import MissingSkillDialog
from tests.servers.scripted import skill_md


def test_the_filter_leads_to_an_unlisted_skill(user, greeter):
    greeter.files["refunds/SKILL.md"] = skill_md("refunds")
    greeter.hidden = {"refunds"}
    user.open(greeter.http())
    navigator = user.space.navigator
    user.type(navigator.filter, "greet")
    assert not navigator.why.isVisible()
    user.type(navigator.filter, "refunds")
    assert navigator.why.isVisible() and navigator.why.text() == "Why is “refunds” not here?"
    user.click(navigator.why)
    dialog = user.dialog(MissingSkillDialog)
    user.until(lambda: "serves it, but does not list it" in dialog.answer.toPlainText())
    user.click(dialog.open_skill)
    user.until(lambda: "refunds" in (user.space.place.key or ""))
    user.until(navigator.why.isHidden)


def test_the_menu_asks_for_a_name_and_shows_server_text_as_text(user, greeter):
    greeter.tools = ["<b>find</b>"]
    greeter.edit("tools/list", lambda result, _: result["tools"][0].update(description="See refunds."))
    user.open(greeter.http())
    user.press("why-missing")
    dialog = user.dialog(MissingSkillDialog)
    user.type(dialog.name, "refunds")
    user.click(dialog.look)
    user.until(lambda: "Looked in the listing" in dialog.answer.toPlainText())
    text = dialog.answer.toPlainText()
    assert "<b>find</b>" in text and "--source" not in text and dialog.open_skill.isHidden()
    user.do(dialog.reject)
