from tests.checks.causes.test_edits import GUIDE, NOTES, THREE_BLOCKS
from tests.repositories import Repo
from tests.support import write_tree


def test_a_longer_search_is_a_click_away(user, greeter):
    greeter.files[NOTES] = GUIDE.encode()
    greeter.served[NOTES] = THREE_BLOCKS.encode()
    user.open(greeter.http())
    user.pick("greet", "notes.md")
    drift = user.detail.drift
    assert "found none" in drift.known.toPlainText()
    user.click(drift.search_longer)
    user.until(lambda: "Text was added" in user.banner)
    user.settle()
    assert drift.diff.isVisible() and not drift.search_longer.isVisible()


def test_the_source_folder_is_offered_and_names_the_commit(user, greeter, tmp_path):
    repo = Repo(tmp_path / "repo")
    built = repo.commit(greeter.files)
    greeter.served[NOTES] = b"Quite other words.\n"
    repo.commit(greeter.served)
    user.open(greeter.http())
    user.pick("greet", "notes.md")
    user.click(user.detail.drift.choose_source)
    user.choose_path(repo.skills)
    user.until(lambda: f"built from commit {built[:7]}, 1 commit ago" in user.banner)
    user.settle()
    assert user.detail.drift.diff.isVisible()


def test_each_file_with_a_shared_cause_shows_it_beside_its_own_diff(user, greeter, tmp_path):
    on_disk = {path: content.replace(b"\n", b"\r\n") for path, content in greeter.files.items()}
    user.open(greeter.http())
    user.press("source")
    user.choose_path(write_tree(tmp_path / "skills", on_disk))
    user.until(lambda: user.space.current.result.capture.source)
    user.pick("greet", "notes.md")
    user.until(lambda: "Only the line endings differ" in user.banner)
    user.settle()
    assert user.detail.drift.diff.isVisible()
