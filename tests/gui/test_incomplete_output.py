"""The window never lets a worse result take the place of a better one."""

import pytest
from PySide6.QtWidgets import QFileDialog

from tests.servers.scripted import RpcError, skill_md


@pytest.mark.parametrize(("action", "suffix"), [("snapshot", ".skillsnap"), ("export", ".json")])
def test_incomplete_listing_goes_beside_the_old_file(user, greeter, tmp_path, action, suffix):
    greeter.hidden = {"greet"}
    path = tmp_path / f"a{suffix}"
    path.write_bytes(b"old")
    user.open(greeter.http(), "browse")
    user.press(action)
    user.do(lambda: user.window.findChild(QFileDialog).setOption(QFileDialog.Option.DontConfirmOverwrite))
    user.choose_path(path)
    user.until(lambda: "Wrote" in user.window.notice.text.text())
    assert path.read_bytes() == b"old" and "left as it was" in user.window.notice.text.text()
    assert (tmp_path / f"a.incomplete{suffix}").stat().st_size > 0


def test_copies_of_a_truncated_listing_are_not_called_complete(user, greeter, tmp_path):
    greeter.files["other/SKILL.md"] = skill_md("other")
    greeter.page_size = 1
    greeter.answer("skills/list", lambda params: RpcError(-32603, "No page") if "cursor" in params else None)
    user.open(greeter.http(), "browse")
    user.pick(user.rows()[0][0])
    user.press("pull")
    user.choose_path(tmp_path)
    user.until(lambda: "Saved 1 of 1" in user.window.notice.text.text())
    assert "No page" in user.window.notice.text.text()
