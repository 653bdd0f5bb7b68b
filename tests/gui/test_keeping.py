"""The window never lets a worse result take the place of a better one."""

import pytest
from PySide6.QtWidgets import QFileDialog

from inspector.store.history import KEPT


def test_watch_does_not_push_a_run_out_of_the_history(user, greeter):
    greeter.dynamic = {"greet"}
    user.open(greeter.http())
    opened = user.space.current
    (run,) = opened.past
    for number in range(KEPT + 1):
        greeter.files["greet/notes.md"] = b"figures %d" % number
        user.do(lambda: user.window.worker.start(opened.run(quietly=True)))
        user.settle()
    assert opened.past[KEPT:] == [run]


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
