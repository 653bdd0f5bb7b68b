"""The window never lets a worse result take the place of a better one."""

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
