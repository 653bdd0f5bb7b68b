"""What someone meets in the first minutes with a broken server of their own."""

from inspector.config.project.file import RunSettings
from inspector.gui.application import StartupOptions
from inspector.gui.widgets.exchange import Message, MessageView
from inspector.reports.traffic import show_duration
from tests.gui.test_review_tab import follow
from tests.review.test_reviews import FILES


def test_the_banner_shows_code_as_code(user, greeter):
    del greeter.capabilities["extensions"]
    user.open(greeter.http())
    user.press("next")
    assert "SDK drops extensions on the way" in user.banner and "`" not in user.banner


def test_a_run_that_fails_on_a_warning_says_why(user, greeter):
    greeter.files["greet/SKILL.md"] += b"[gone](gone.md)\n"
    user.quit()
    user.launch(StartupOptions(greeter.http(), RunSettings(strict=True)))
    user.settle()
    user.pick("scripted")
    assert "Strict mode is on" in user.verdict
    greeter.served["greet/notes.md"] = b"one\ntwo"
    user.press("again")
    user.settle()
    user.pick("scripted")
    assert "1 error" in user.verdict and "Strict" not in user.verdict


def test_typed_text_stays_when_a_target_closes(user, greeter):
    user.open(greeter.http())
    user.press("close")
    user.until(lambda: user.space.current is None)
    assert user.window.address.currentText() == ""
    user.open(greeter.http())
    user.type(user.window.address.lineEdit(), "demo")
    user.press("close")
    user.until(lambda: user.space.current is None)
    assert user.window.address.currentText() == "demo"


def test_a_narrow_summary_leaves_out_whole_parts(qtbot):
    view = MessageView("Response")
    qtbot.addWidget(view)
    view.show_message(Message("OK · 244 B · 405 ms"))
    width_of = view.summary.fontMetrics().horizontalAdvance
    for fitting in ("OK · 244 B · 405 ms", "OK · 244 B", "OK"):
        view.summary.resize(width_of(fitting) + 4, 20)
        assert view.summary.text_that_fits() == fitting


def test_a_duration_is_short_enough_for_its_column():
    shown = [show_duration(seconds) for seconds in (0.0042, 0.999, 0.9996, 1.234, 30)]
    assert shown == ["4.2 ms", "999 ms", "1.00 s", "1.23 s", "30.0 s"]


def test_a_total_in_the_overview_leads_to_its_heading(user, serve):
    user.open(serve(FILES).http())
    user.pick(user.space.current.name)
    user.do(lambda: user.window.resize(1280, 480))
    page = user.detail.reviews.page
    follow(user, user.detail.overview.about, "1 found in 1 skill")
    assert user.detail.tabs.front == "Review" and page.verticalScrollBar().value() > 0


def test_a_full_welcome_page_does_not_make_the_window_taller(user):
    before = user.window.minimumSizeHint().height()
    user.do(lambda: user.window.pages.welcome.show_others({f"/{n}": f"folder-{n}" for n in range(15)}))
    user.do(lambda: None)
    assert user.window.minimumSizeHint().height() == before
