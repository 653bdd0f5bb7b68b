"""The review mark on the page of a skill or a file: its button, and what there is to say about it."""

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QMenu, QWidget

from inspector.diff.since_review import MarkChecker, ReviewedFile, ReviewedFiles
from inspector.gui import badges
from inspector.gui.icons import icon
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.basics import ShortLabel, button, column, row
from inspector.model.results.marks import Decision, MarkState, ReviewMark
from inspector.model.results.result import FileResult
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
        badge = badges.MARKS[state] if state else None
        self.control.setText(badge.word if badge else "Approve or Reject")
        self.control.setIcon(icon(badge.icon, badge.tone) if badge else QIcon())
        decision = _decision(mark, state) if mark else ""
        if state is MarkState.UNCONFIRMED:
            decision = f"{MarkChecker(branch.capture).obstacle(branch.result)} {decision}"
        identical = _about_file(place, place.file, files) if place.file else _about_skill(place, files)
        for line, text in ((self.decision, decision), (self.identical, identical)):
            line.show_text(text)
            line.setVisible(bool(text))
        self.changes.setVisible(state is MarkState.CHANGED)
        self.setVisible(bool(decision or identical))


def _decision(mark: ReviewMark, state: MarkState | None) -> str:
    what = "another version" if state is MarkState.CHANGED else "this skill"
    text = f"You {mark.decision} {what} on {show_time(mark.time)[:-3]}"
    return f"{text}: “{mark.note}”" if mark.note else f"{text}."


def _about_file(place: TreeSelection, file: FileResult, files: ReviewedFiles) -> str:
    """Say whether the file changed since the review, and which other reviewed skills have it."""
    assert place.branch
    mark = place.branch.mark
    sentences = []
    if mark and place.branch.mark_state is MarkState.CHANGED and file.served:
        is_same = mark.served.get(file.path) == file.served.digest
        sentences.append(
            "This file has not changed since." if is_same else "This file differs from that version."
        )
    if twins := files.identical_to(file, mark):
        sentences.append(f"This file is also {', and '.join(_where(twin, file, place) for twin in twins)}.")
    return " ".join(sentences)


def _about_skill(place: TreeSelection, files: ReviewedFiles) -> str:
    """Count the files that reviewed skills also have. Name one that is only in rejected ones."""
    branch = place.branch
    assert branch and branch.result
    if branch.mark_state and branch.mark_state.is_reviewed:
        return ""
    own = branch.result.files
    found = [(file, twins) for file in own if (twins := files.identical_to(file, branch.mark))]
    for file, twins in found:
        if all(twin.mark.decision is Decision.REJECTED for twin in twins):
            return f"{file.path} is also {_where(twins[0], file, place)}."
    if branch.mark or not found:
        return ""
    return f"Skills that you reviewed also have {len(found):,} of its {count(len(own), 'file')}."


def _where(twin: ReviewedFile, file: FileResult, place: TreeSelection) -> str:
    """Return a phrase such as "in pdf, a skill that you rejected"."""
    where = f"in {twin.mark.label}"
    if twin.path != file.path:
        where = f"{twin.path} {where}"
    if twin.mark.target != marks_key(place.opened.target):
        where += f" on {twin.mark.target_name}"
    return f"{where}, a skill that you {twin.mark.decision}"
