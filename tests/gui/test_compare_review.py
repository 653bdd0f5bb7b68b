"""Compare as a reviewer uses it."""

from PySide6.QtCore import Qt

from tests.gui.conftest import visible_rows
from tests.repositories import Repo
from tests.servers.scripted import skill_md
from tests.support import write_tree

SERVER_INFO = "io.modelcontextprotocol/serverInfo"


def compared(user):
    user.press("compare")
    user.until(lambda: user.window.compare.comparison)
    return user.window.compare


def between(user, folder, old, new):
    for name, files in (("old", old), ("new", new)):
        user.open(str(write_tree(folder / name, {"a/SKILL.md": skill_md("a")} | files)))
    return compared(user)


def marks(tree):
    role = Qt.ItemDataRole.AccessibleDescriptionRole
    return [(index.data(), index.data(role)) for index in visible_rows(tree)]


def test_what_matters_is_marked_and_can_be_filtered(user):
    user.open("demo")
    view = compared(user)
    assert "version 1.0.0" in view.summary.text.text()
    assert "version 2.3 → 2.4" in view.detail.heading.subtitle.text()
    user.click(view.filters.only["Scripts"])
    assert marks(view.tree) == [("firmware-rollout", "New script"), ("scripts/next_stage.sh", "New script")]
    user.pick("scripts/next_stage.sh", tree=view.tree)
    user.until(lambda: "+1: #!/bin/sh" in view.detail.diff.changed_lines())
    assert view.detail.diff.canvas.is_unified

    user.click(view.filters.only["Scripts"])
    user.click(view.filters.only["Permissions"])
    assert marks(view.tree) == [
        ("acme/billing/refunds", "New permissions, Users must approve again"),
        ("SKILL.md", "New permissions"),
    ]
    user.click(view.filters.only["Permissions"])
    user.pick("examples/refund-email.md", tree=view.tree)
    assert "renamed from examples/email.md" in view.detail.banner.text.text()
    user.until(lambda: "Reply to this email" in "".join(view.detail.diff.changed_lines()))
    assert "approve" not in view.summary.text.text()


def test_unchanged_files_can_be_shown_when_every_skill_changed(user, tmp_path):
    view = between(user, tmp_path, {"a/notes.md": b"old"}, {"a/notes.md": b"new"})
    assert "SKILL.md" not in dict(marks(view.tree))
    same = view.filters.toggles["same"]
    assert same.isVisible() and same.text() == "Same files"
    user.click(same)
    assert "SKILL.md" in dict(marks(view.tree))


def test_the_end_of_a_row_taller_than_the_view_can_be_scrolled_to(user, tmp_path):
    old, new = ({"a/long.md": b"word " * 395 + end} for end in (b"old", b"new"))
    view = between(user, tmp_path, old, new)
    assert user.until(view.detail.diff.changed_lines)[1].endswith("word new")
    canvas = view.detail.diff.canvas
    user.do(canvas.viewport().repaint)
    assert canvas._bottoms[-1] > canvas.viewport().height()
    user.do(lambda: canvas.verticalScrollBar().setValue(canvas.verticalScrollBar().maximum()))
    user.do(canvas.viewport().repaint)
    assert 0 < canvas._bottoms[-1] <= canvas.viewport().height()


def test_the_end_of_a_long_frontmatter_value_is_shown(user, tmp_path):
    old, new = (
        {"a/SKILL.md": skill_md("a", extra=f"note: {'word ' * 900}{end}\n")} for end in ("old", "new")
    )
    view = between(user, tmp_path, old, new)
    user.tab("Frontmatter", view.detail.tabs)
    assert user.until(view.detail.frontmatter.changed_lines)[-1].endswith('new"')


def test_sizes_are_not_cut_short(user, tmp_path):
    view = between(user, tmp_path, {}, {"a/large.bin": b"\0a" * 520_000})
    assert ("large.bin", "+1,040,000 B", "Added") in user.rows(view.tree)
    assert all(view.tree.columnWidth(column) >= view.tree.sizeHintForColumn(column) for column in (1, 2))
    user.until(lambda: "more are not shown" in view.detail.diff.note.text())


def test_an_added_skill_is_called_added(user, greeter):
    user.open(greeter.stdio())
    greeter.files["other/SKILL.md"] = skill_md("other")
    user.press("again")
    user.until(lambda: ("other", "Verified") in user.rows() and user.marks().get("other") == "Added")


def test_history_rows_have_verdict_version_and_commit(user, greeter, tmp_path):
    repo = Repo(tmp_path / "repo")
    commit = repo.commit(greeter.files)
    greeter.edit("server/discover", lambda result, _: result["_meta"][SERVER_INFO].update(version="2: beta"))
    user.open(greeter.stdio())
    user.press("source")
    user.choose_path(repo.skills)
    user.until(lambda: user.space.current.result.capture.source)
    for _ in range(2):
        user.settle()
        user.press("again")
    user.settle()
    user.press("since")
    view = user.window.compare
    assert view.old.currentText().endswith(f"Passed, version 2: beta, commit {commit[:7]}")
    user.until(lambda: view.comparison)
    assert f"Old: version 2: beta, commit {commit[:7]}" in view.summary.text.text()
