"""The filter buttons above the tree of a comparison."""

from collections import Counter
from collections.abc import Set
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from inspector.gui import badges
from inspector.gui.widgets.basics import chip, column, row, set_icon
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Change, Comparison, Concern, FileChange, SkillChange

_TOGGLES = (Change.CHANGED, Change.ADDED, Change.REMOVED, Change.UNKNOWN, Change.SAME)


class _Filter(NamedTuple):
    concerns: set[Concern]
    icon: str
    purpose: str


_FILTERS = {
    "Permissions": _Filter({Concern.NEW_PERMISSIONS}, "key", "Only skills that ask for new permissions"),
    "Scripts": _Filter({Concern.NEW_SCRIPT, Concern.CHANGED_SCRIPT}, "script", "Only new or changed scripts"),
    "Commands": _Filter(
        {Concern.NEW_COMMAND}, "bolt", "Only new commands that run on load or run downloaded code"
    ),
    "Hidden": _Filter({Concern.NEW_HIDDEN_TEXT}, "eye", "Only new text that is hidden when rendered"),
}


def toggle_of(change: Change) -> Change:
    """Return the toggle that shows and hides this kind of change."""
    if change is Change.RENAMED:
        return Change.CHANGED
    return change


@frozen
class ChangeFilter:
    """The state of the filter buttons, which decides the skills and files that the tree shows."""

    changes: Set[Change]
    concerns: Set[Concern]  # if not empty, `changes` is ignored

    def has_skill(self, skill: SkillChange) -> bool:
        if self.concerns:
            return not self.concerns.isdisjoint(skill.concerns)
        if skill.change in self.changes:
            return True
        return any(file.change is not Change.SAME and self.has_file(file) for file in skill.files)

    def has_file(self, file: FileChange) -> bool:
        if not self.concerns:
            return file.change in self.changes
        return not self.concerns.isdisjoint(file.concerns)


class Filters(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.toggles = {change: chip(badges.CHANGES[change].word, self.changed.emit) for change in _TOGGLES}
        self.only = {name: chip(name, self.changed.emit) for name in _FILTERS}
        for change, toggle in self.toggles.items():
            toggle.setChecked(change is not Change.SAME)
        for name, toggle in self.only.items():
            set_icon(toggle, _FILTERS[name].icon)
            toggle.setToolTip(_FILTERS[name].purpose)
        rows = [row(*chips.values(), None, gap=4) for chips in (self.toggles, self.only)]
        self.setLayout(column(*rows, margins=(8, 8, 8, 6), gap=5))

    @property
    def wanted(self) -> ChangeFilter:
        changes = {change for change in Change if self.toggles[toggle_of(change)].isChecked()}
        concerns: set[Concern] = set()
        for name, toggle in self.only.items():
            if toggle.isChecked():
                concerns |= _FILTERS[name].concerns
        return ChangeFilter(changes, concerns)

    def start_with(self, first: SkillChange) -> None:
        """Set the filters so that this skill is shown."""
        for toggle in self.only.values():
            toggle.setChecked(False)
        # A toggle that counts no skill is hidden, so it must not be left hiding files.
        for change, toggle in self.toggles.items():
            toggle.setChecked(change is not Change.SAME or first.change is Change.SAME)

    def show_counts(self, comparison: Comparison | None) -> None:
        """Show the number of matching skills on each button."""
        skills = comparison.skills if comparison else ()
        counts = Counter(toggle_of(skill.change) for skill in skills)
        for change, toggle in self.toggles.items():
            toggle.setText(f"{badges.CHANGES[change].word} {counts[change]:,}")
            toggle.setEnabled(not self.wanted.concerns)
            toggle.setVisible(counts[change] > 0)
        same_files = (file for skill in skills for file in skill.files if file.change is Change.SAME)
        if not counts[Change.SAME] and any(same_files):
            self.toggles[Change.SAME].setText("Same files")
            self.toggles[Change.SAME].show()
        concerns = [skill.concerns for skill in skills if skill.change.differs]
        for name, toggle in self.only.items():
            number = len([each for each in concerns if _FILTERS[name].concerns.intersection(each)])
            toggle.setText(f"{name} {number:,}")
            toggle.setVisible(number > 0 or toggle.isChecked())
