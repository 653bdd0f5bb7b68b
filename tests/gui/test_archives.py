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
