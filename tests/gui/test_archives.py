from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget

from inspector.gui.dialogs.server_form import ServerForm
from tests.sources.test_archives import tarred
from tests.sources.test_packages import SKILLS, under
from tests.support import write_tree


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


def test_an_archive_has_the_same_icon_on_home_as_in_the_tree(user, tmp_path):
    archive = tmp_path / "app.tgz"
    archive.write_bytes(tarred(*under("package/skills/")))
    user.open(str(archive))
    user.press("home")
    views = (user.tree, user.window.pages.home.table)
    in_tree, on_home = (view.model().index(0, 0).data(Qt.ItemDataRole.DecorationRole) for view in views)
    assert in_tree.pixmap(16).toImage() == on_home.pixmap(16).toImage()


def test_a_source_archive_has_no_file_to_edit(user, serve, tmp_path):
    archive = tmp_path / "app.tgz"
    archive.write_bytes(tarred(*under("package/skills/", SKILLS | {"greet/notes.md": b"Other.\n"})))
    user.open(serve(SKILLS).http())
    user.press("source-archive")
    user.choose_path(archive)
    user.until(lambda: ("greet", "Source differs") in user.rows())
    # A host would load it, so the headline does not count it as failing either.
    user.until(lambda: user.rows()[0][1] == "1 with errors")
    assert user.space.navigator.chips["Failed"].text() == "Errors 1"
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


def test_a_comparison_explains_packing_without_backticks(user, tmp_path):
    archive = tmp_path / "app.tgz"
    kept = {path: content for path, content in SKILLS.items() if not path.endswith(".py")}
    archive.write_bytes(tarred(("package/package.json", b"{}"), *under("package/skills/", kept)))
    folder = write_tree(tmp_path / "skills", SKILLS)
    user.open(str(folder))
    user.press("compare")
    view = user.window.compare
    user.do(lambda: (view.old.setEditText(str(folder)), view.new.setEditText(str(archive))))
    user.click(view.go)
    user.until(lambda: "Check “files” in package.json" in view.summary.text.text())
