from pathlib import Path

from PySide6.QtWidgets import QTabWidget

from inspector.gui.dialogs.server_form import ServerForm
from tests.sources.test_archives import tarred
from tests.sources.test_packages import SKILLS, under


def test_an_archive_is_opened_watched_and_reopened(user, tmp_path):
    archive = tmp_path / "app.tgz"
    archive.write_bytes(tarred(*under("package/skills/")))
    user.press("open-file")
    user.choose_path(archive)
    user.until(lambda: user.rows() == [("app.tgz", "Passed"), ("greet", "Valid"), ("other", "Valid")])
    user.watch()
    (tmp_path / "new").write_bytes(tarred(*under("package/skills/")[:4]))
    (tmp_path / "new").replace(archive)
    user.until(lambda: [row[0] for row in user.rows()] == ["app.tgz", "greet"])
    user.quit()
    user.launch()
    user.until(lambda: user.rows() == [("app.tgz", "Passed"), ("greet", "Valid")])


def test_a_source_archive_has_no_file_to_edit(user, serve, tmp_path):
    archive = tmp_path / "app.tgz"
    archive.write_bytes(tarred(*under("package/skills/", SKILLS | {"greet/notes.md": b"Other.\n"})))
    user.open(serve(SKILLS).http())
    user.press("source-archive")
    user.choose_path(archive)
    user.until(lambda: ("greet", "Disk differs") in user.rows())
    user.pick("greet", "notes.md")
    assert not user.window.commands["editor"].isEnabled()


def test_the_server_form_chooses_a_source_archive(user, tmp_path):
    archive = tmp_path / "app.tgz"
    archive.write_bytes(tarred(*under("package/skills/")))
    user.press("connection")
    form = user.dialog(ServerForm)
    source = form.fields["source"]
    tabs = form.findChild(QTabWidget)
    user.do(
        lambda: tabs.setCurrentIndex(
            next(n for n in range(tabs.count()) if tabs.widget(n).isAncestorOf(source))
        )
    )
    user.button(form, "Archive…")
    user.choose_path(archive)
    user.until(lambda: Path(source.text()) == archive)
    user.button(form, "Cancel")
