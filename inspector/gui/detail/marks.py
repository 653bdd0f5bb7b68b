"""The review mark on the page of a skill or a file: its button, and what there is to say about it."""

from collections.abc import Iterator

from PySide6.QtWidgets import QMenu, QWidget

from inspector.diff.since_review import MarkChecker, ReviewedFile, ReviewedFiles
from inspector.gui import badges
from inspector.gui.icons import icon
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.basics import ShortLabel, button, column, row
from inspector.model.results.marks import Decision, MarkState, ReviewMark
from inspector.model.results.result import SkillResult
from inspector.model.text import count, show_time
from inspector.store.marks import marks_key


class MarkLines(QWidget):
    """Up to two quiet lines, which are hidden until the user has marked something."""

    def __init__(self) -> None:
        super().__init__()
        self.control = button("", lambda: None, "mark")  # the pane puts it in its heading
        self.control.setAccessibleName("Review mark")
        self.menu = QMenu(self.control)
        self.control.setMenu(self.menu)
        self.decision = ShortLabel("muted")
        self.changes = button("Show Changes since Review", lambda: None, "quiet")
        self.identical = ShortLabel("muted")
        self.setLayout(column(row(self.decision, self.changes), self.identical, gap=2))
        self.show_place(None, ReviewedFiles())

    def show_place(self, place: TreeSelection | None, files: ReviewedFiles) -> None:
        branch = place.branch if place else None
        self.control.setHidden(branch is None)
        if place is None or branch is None or branch.result is None or branch.capture is None:
            self.hide()
            return
        mark, state = branch.mark, branch.mark_state
        badge = badges.MARKS[state] if state else badges.UNMARKED
        self.control.setText(badge.word)
        self.control.setIcon(icon(badge.icon, badge.tone))
        decision = _decision(mark, state) if mark else ""
        if state is MarkState.UNCONFIRMED:
            decision = f"{MarkChecker(branch.capture).obstacle(branch.result)} {decision}"
        identical = " ".join(_identical(place, branch.result, mark, state, files))
        for line, text in ((self.decision, decision), (self.identical, identical)):
            line.show_text(text)
            line.setVisible(bool(text))
        self.changes.setVisible(state is MarkState.CHANGED)
        self.setVisible(bool(decision or identical))


def _decision(mark: ReviewMark, state: MarkState | None) -> str:
    what = "another version" if state is MarkState.CHANGED else "this skill"
    text = f"You {mark.decision} {what} on {show_time(mark.time)[:-3]}"
    return f"{text}: “{mark.note}”" if mark.note else f"{text}."


def _identical(
    place: TreeSelection,
    skill: SkillResult,
    mark: ReviewMark | None,
    state: MarkState | None,
    files: ReviewedFiles,
) -> Iterator[str]:
    """Yield sentences on which of the page's files were already reviewed."""
    shown = [place.file] if place.file else skill.files
    if mark and state is MarkState.CHANGED and place.file and place.file.served:
        is_same = mark.served.get(place.file.path) == place.file.served.digest
        yield "This file has not changed since." if is_same else "This file differs from that version."
    found = {file.path: twins for file in shown if (twins := files.identical_to(file, mark))}
    if not found or (state and state.is_reviewed and not place.file):
        return
    path = min(found, key=lambda path: found[path][0].mark.decision is not Decision.REJECTED)
    subject = "This file" if place.file else path
    names = " and ".join(f"{_name(twin, place)} ({twin.mark.decision})" for twin in found[path])
    yield f"{subject} is identical to {names}."
    if len(found) > 1:
        yield f"In all, {len(found):,} of {count(len(shown), 'file')} match ones that you reviewed."


def _name(twin: ReviewedFile, place: TreeSelection) -> str:
    name = f"{twin.mark.label}/{twin.path}"
    if twin.mark.target == marks_key(place.opened.target):
        return name
    return f"{name} on {twin.mark.target_name}"
