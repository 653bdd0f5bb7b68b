from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit

from tests.servers.scripted import skill_md


def test_an_unlisted_skill_is_marked_and_not_counted(user, greeter):
    greeter.files["hidden/SKILL.md"] = skill_md("hidden")
    greeter.hidden = {"hidden"}
    user.open_active(greeter.http())
    user.press("skill")
    line = user.dialog(QDialog).findChild(QLineEdit)
    user.type(line, "skill://hidden/SKILL.md")
    user.do(line.activateWindow)
    user.until(line.hasFocus)
    user.key(Qt.Key.Key_Return)
    user.until(lambda: "hidden" in (user.space.place.key or ""))
    user.settle()
    assert {"greet", "hidden (not listed)"} <= {name for name, _ in user.rows()}
    assert "not listed" in user.detail.heading.subtitle.text()
    user.pick(user.rows()[0][0])
    assert "load 1 of 1 (1 more not listed)" in user.overview
