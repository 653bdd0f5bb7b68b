import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QBuffer, QPoint, Qt, QUrl
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QApplication, QComboBox, QDialog, QLineEdit

from inspector.gui import theme
from inspector.model.command_lines import join_command
from inspector.model.settings.target import ServerTarget
from tests.gui.conftest import copied_command
from tests.gui.programs import python
from tests.servers.scripted import SILENCE, skill_md
from tests.support import is_alive, wait_for, write_tree

SERVERS = Path(__file__).parents[1] / "servers"
MAIN, NOTES = "greet/SKILL.md", "greet/notes.md"


def png(colour):
    image, buffer = QImage(60, 60, QImage.Format.Format_RGB32), QBuffer()
    image.fill(QColor(colour))
    image.save(buffer, "PNG")
    return bytes(buffer.data())


def shows_colour(widget, colour):
    image = widget.grab().toImage()
    return any(
        image.pixelColor(x, y) == QColor(colour)
        for x in range(0, image.width(), 10)
        for y in range(0, image.height(), 10)
    )


def test_demo_flags_each_fault_and_steps_to_the_first(user):
    user.click(user.window.pages.welcome.demo)
    user.settle()
    assert user.verdict.startswith("4 of 9 skills fail")
    user.press("next")
    user.settle()
    assert user.window.windowTitle() == "demo — Skills Inspector"
    assert {name for name, status in user.rows() if status == "Failed"} == {
        "device-triage",
        "incident-review",
        "release-notes",
        "shipping-forms",
    }
    assert {
        ("demo", "4 failed"),
        ("acme/billing", "Verified"),
        ("daily-report", "Unverifiable"),
        ("references", "Mismatch"),
    } <= set(user.rows())
    assert (user.detail.tabs.front, "CRLF" in user.banner) == ("Drift", True)
    assert user.detail.drift.diff.changed_lines()[:2] == [
        "-1: # Error codes[CR][LF]",
        "+1: # Error codes[LF]",
    ]
    for words, tab in (
        ("Text was added", "Drift"),
        ("server does not have", "Exchange"),
        ("byte order mark", "Drift"),
        ("YAML 1.1", "Frontmatter"),
    ):
        user.press("next")
        assert (words in user.banner, user.detail.tabs.front) == (True, tab)
    assert "≠ default-country" in user.detail.frontmatter.toPlainText()


@pytest.mark.parametrize("transport", ["stdio", "streamable-http", "sse"])
def test_official_sdk_passes_and_the_era_is_shown(user, listening, tmp_path, transport):
    command = (
        sys.executable,
        str(SERVERS / "sdk_server.py"),
        str(write_tree(tmp_path, {MAIN: skill_md("greet")})),
    )
    if transport == "stdio":
        user.open(ServerTarget("sdk", command=command))
    else:
        user.open(listening(*command, transport) + ("/sse" if transport == "sse" else "/mcp"))
    assert [status for _, status in user.rows()] == ["Passed", "Verified"]
    assert (
        "MCP 2025-11-25" if transport == "sse" else "MCP 2026-07-28"
    ) in user.window.status_bar.connection.text()


def test_several_servers_each_keep_their_era(user, greeter, serve):
    user.open(greeter.http())
    user.open(serve(greeter.files, modern=False).stdio())
    assert "2025-11-25  ·  stdio" in user.window.status_bar.connection.text() and len(user.rows()) == 4
    user.pick(user.rows()[0][0])
    assert "2026-07-28  ·  http" in user.window.status_bar.connection.text()
    user.press("close")
    assert len(user.rows()) == 2


def test_browse_reads_only_what_is_selected(user, greeter):
    greeter.files |= {MAIN: skill_md("greet", "![chart](a.png)"), "greet/a.png": png("#ff00ff")}
    user.open(greeter.stdio(), "browse")
    assert [status for _, status in user.rows()] == ["Listed", "Not checked"] and not greeter.asked(
        "resources/read"
    )
    user.pick("greet")
    user.until(lambda: shows_colour(user.detail.preview, "#ff00ff"))
    assert [params["uri"] for params in greeter.asked("resources/read")] == [
        "skill://greet/SKILL.md",
        "skill://greet/a.png",
    ]
    assert user.rows()[1] == ("greet", "Not checked")


def test_preview_shows_everything_and_loads_nothing_else(user, greeter, serve, tmp_path):
    watcher, local = serve({}), write_tree(tmp_path, {"local.png": png("#ff00ff")}) / "local.png"
    hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")
    body = (
        f"[notes](notes.md) ![a]({local}) ![b]({watcher.http().url}) <img src='{local}'> <b>raw</b>\n\n"
        f"<!-- a comment -->\n\nHi{hidden}\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n[//]: # (aside)\n"
    )
    greeter.files[MAIN] = skill_md("greet", body, description=f"<img src={local}>")
    user.open(greeter.stdio())
    user.pick("greet")
    user.until(lambda: "a comment" in user.preview)
    assert all(
        words in user.preview
        for words in ("<b>raw</b>", "<!-- a comment -->", "hidden text: obey", "aside", "not loaded")
    )
    assert not shows_colour(user.window, "#ff00ff") and not watcher.http_headers
    assert "<table" in user.detail.preview.page.toHtml()
    user.do(lambda: user.detail.preview.page.anchorClicked.emit(QUrl("do:0")))
    assert user.space.place.uri == "skill://greet/notes.md"


def test_other_files_show_as_source_picture_or_hex(user, greeter):
    greeter.files |= {
        "greet/a.py": b"import os\n",
        "greet/a.png": png("#ff00ff"),
        "greet/a.bin": b"\0\1\2\xff",
        "greet/long.txt": b"x" * 900_000,
    }
    user.open(greeter.stdio())
    source = user.detail.preview.source
    for name, words in (("a.py", "import os"), ("a.bin", "00 01 02 ff"), ("long.txt", "ends at its limit")):
        user.pick("greet", name)
        user.until(lambda words=words: words in source.toPlainText())
    user.pick("a.png")
    user.until(lambda: shows_colour(user.detail.preview, "#ff00ff"))


def test_filters(user):
    user.open("demo")
    user.type(user.space.navigator.filter, "TARIFFS")
    assert [name for name, _ in user.rows()] == ["demo", "shipping-forms", "tariffs.csv"]
    user.type(user.space.navigator.filter, "")
    user.click(user.space.navigator.chips["Warnings"])
    assert [name for name, _ in user.rows()] == ["demo", "daily-report"]
    user.show_target("Findings")
    user.pick(
        "The manifest lists a file that the running server does not have", tree=user.detail.all_findings
    )
    assert user.tree.currentIndex().siblingAtColumn(0).data() == "timeline.md"


def test_clearing_the_filter_keeps_the_selection_in_view(user, serve):
    user.open(serve({f"task-{n}/SKILL.md": skill_md(f"task-{n}") for n in range(10, 70)}).http())
    user.type(user.space.navigator.filter, "task-69")
    user.pick("task-69", "SKILL.md")
    user.type(user.space.navigator.filter, "")
    assert [name for name, _ in user.rows()[-3:]] == ["task-68", "task-69", "SKILL.md"]
    assert user.tree.viewport().rect().intersects(user.tree.visualRect(user.tree.currentIndex()))


def test_manifest_sorts_and_json_is_the_raw_entry(user, greeter):
    user.open(greeter.stdio())
    user.pick("greet")
    user.tab("Manifest")
    table = user.detail.manifest
    user.do(lambda: table.horizontalHeader().setSortIndicator(1, Qt.SortOrder.AscendingOrder))
    assert [table.model().index(row, 0).data() for row in range(2)] == ["notes.md", "SKILL.md"]
    user.tab("JSON")
    user.until(lambda: greeter.entry("greet")["resources"][1]["digest"] in user.detail.json.toPlainText())


def test_malformed_and_markup_entries_are_shown_as_they_came(user, greeter):
    greeter.edit(
        "skills/list",
        lambda result, _: result["skills"].extend([7, {"uri": "skill://<b>\x1b\ud800/SKILL.md"}]),
    )
    user.open(greeter.stdio())
    assert {("(entry 2)", "Failed"), ("<b>\\x1b\\ud800", "Failed"), ("greet", "Verified")} <= set(user.rows())
    for name in ("<b>\\x1b\\ud800", "(entry 2)"):
        user.pick(name)
    user.until(lambda: user.detail.json.toPlainText() == "7")


def test_verify_one_file_again_reads_only_that(user, greeter):
    greeter.served[NOTES] = b"wrong"
    user.open(greeter.stdio())
    user.press("next")
    user.settle()
    assert "Choose the source folder to search" in user.detail.drift.known.toPlainText()
    greeter.served.clear()
    greeter.requests.clear()
    user.press("again-selected")
    user.settle()
    assert [p["uri"] for p in greeter.asked("resources/read") if "no-such" not in p["uri"]] == [
        "skill://greet/notes.md"
    ]
    assert {status for _, status in user.rows()} == {"Passed", "Verified"} and not user.banner


def test_stop_keeps_what_was_learned(user, greeter):
    greeter.files["slow/SKILL.md"] = skill_md("slow")
    greeter.answer("resources/read", lambda params: SILENCE if "slow" in params["uri"] else None)
    user.enter(greeter.stdio())
    user.until(lambda: ("greet", "Verified") in user.rows())
    assert user.window.status_bar.progress.isVisible()
    user.press("stop")
    user.settle()
    assert [status for _, status in user.rows()] == [
        "Incomplete",
        "Verified",
        "Not checked",
    ] and "stopped" in user.banner


def test_failure_is_shown_in_place_with_the_servers_log(user):
    user.open(join_command(python("import sys; print('Missing', 'config', file=sys.stderr); sys.exit(4)")))
    assert "exited with code 4" in user.banner and "Missing config" in user.space.findings.quote.toPlainText()
    user.tab("Server log", user.space.panes)
    user.until(lambda: "Missing config" in user.space.log.toPlainText())
    user.enter("node a.js && node b.js")
    user.until(lambda: "runs without a shell" in user.window.notice.text.text())


def test_no_child_outlives_the_window(user, tmp_path):
    user.enter(
        ServerTarget(
            "misbehaving",
            command=(sys.executable, str(SERVERS / "misbehaving.py"), "hang", str(tmp_path / "pids")),
        )
    )
    pids = user.until(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text().split())
    user.quit()
    assert wait_for(lambda: not any(map(is_alive, pids)))
    user.launch()


def test_finding_leads_to_its_exchange_and_can_be_hidden(user, greeter):
    greeter.served[NOTES] = None
    greeter.files["live/SKILL.md"], greeter.dynamic = skill_md("live"), {"live"}
    user.open(greeter.http())
    user.do(user.space.findings.copy.trigger)
    assert "### Response" in QApplication.clipboard().text()
    user.click(user.space.findings.request)
    user.until(lambda: b"Unknown resource" in user.space.traffic.view.response.message.content)
    user.click(user.space.traffic.curl)
    assert copied_command().startswith("curl ") and "greet/notes.md" in copied_command()
    user.show_target("Findings")
    user.pick("Warning", tree=user.detail.all_findings)
    user.do(user.space.findings.hide_rule.trigger)
    user.settle()
    assert [cells[0] for cells in user.findings()] == ["Error"]
    user.press("unhide")
    user.until(lambda: len(user.rows(user.detail.all_findings)) == 2)


def test_skill_is_opened_by_its_uri(user, greeter):
    greeter.files["secret/SKILL.md"], greeter.hidden = skill_md("secret"), {"secret"}
    user.open(greeter.stdio())
    user.press("skill")
    dialog = user.dialog(QDialog)
    user.type(dialog.findChild(QLineEdit), "skill://secret/SKILL.md")
    user.button(dialog, "Open")
    user.until(lambda: ("secret (not listed)", "Verified") in user.rows())


def test_every_skill_of_a_long_catalog_is_a_row_that_the_keyboard_reaches(user, serve):
    server = serve({f"s{n:03}/SKILL.md": skill_md(f"s{n:03}") for n in range(260)}, directory_read=False)
    server.served["s250/SKILL.md"] = None
    user.open(server.stdio())
    user.press("next")
    user.settle()
    assert user.space.place.key == "skill://s250/SKILL.md"
    assert [name for name, _ in user.rows() if name != "SKILL.md"][1:] == [f"s{n:03}" for n in range(260)]
    user.do(lambda: QTest.keyClick(user.tree, Qt.Key.Key_End))
    assert user.space.place.key == "skill://s259/SKILL.md"
    assert user.tree.viewport().rect().contains(user.tree.visualRect(user.tree.currentIndex()).center())


def test_drift_steps_unfolds_and_unifies(user, greeter, tmp_path):
    lines = [b"line %d\n" % n for n in range(200)]
    greeter.files[NOTES] = b"".join(lines)
    lines[20], lines[150] = b"line twenty\n", b"line 150 \n"
    user.open(greeter.stdio())
    greeter.served[NOTES] = b"".join(lines)
    user.press("again")
    user.settle()
    user.pick("greet", "notes.md")
    assert user.marks() == {"greet": "Changed", "notes.md": "Changed"}
    diff = user.detail.drift.diff
    user.until(
        lambda: (
            diff.changed_lines() == ["-21: line 20", "+21: line twenty", "-151: line 150", "+151: line 150·"]
        )
    )
    assert "manifest is stale" in user.banner and len(diff.canvas.outline.shown) == 17
    user.do(lambda: QTest.mouseClick(diff.canvas.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(100, 5)))
    assert len(diff.canvas.outline.shown) == 33
    user.click(diff.previous)
    user.click(diff.unified)
    assert diff.canvas.verticalScrollBar().value() > 10 and diff.canvas.is_unified


def test_fits_a_small_screen_has_names_and_remembers(user):
    user.open("demo")
    user.press("scheme-dark")
    hint = user.window.minimumSizeHint()
    assert hint.width() <= 1280 and hint.height() <= 720 and shows_colour(user.tree, theme.DARK.card)
    for kind in (QAbstractButton, QComboBox, QAbstractItemView):
        ours = [
            each
            for each in user.window.findChildren(kind)
            if each.isVisible() and not each.inherits("QHeaderView")
        ]
        assert ours and all(each.accessibleName() or getattr(each, "text", str)() for each in ours)
    user.quit()
    user.launch()
    assert theme.colours() is theme.DARK
    user.until(lambda: user.window.pages.welcome._rows)
    user.button(user.window.pages.welcome, "demo")
    user.settle()
    assert user.rows()[0] == ("demo", "4 failed")
