"""The tree of open targets, their skills and files, with its filters."""

from collections.abc import Collection
from itertools import chain
from weakref import WeakSet

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup

from inspector.gui.badges import SKILLS
from inspector.gui.browser.nodes import Filter, path_to, target_rows
from inspector.gui.targets.marks import MarkBook
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.targets.skill_trie import StatusFilter
from inspector.gui.targets.status import has_other_errors, is_down
from inspector.gui.widgets.basics import (
    Panel,
    button,
    chip,
    column,
    container,
    field,
    icon_button,
    label,
    row,
)
from inspector.gui.widgets.keys import with_key
from inspector.gui.widgets.marks import QuietMarksDelegate
from inspector.gui.widgets.nodes import Children, FoldState
from inspector.gui.widgets.tree import NodeTree
from inspector.gui.worker import Worker
from inspector.model.results.result import SkillStatus
from inspector.model.text import shorten

_OPENED_BY_FILTER = 12


class Navigator(Panel):
    search_wanted = Signal(str)
    explanation_wanted = Signal()

    def __init__(self, targets: list[OpenTarget], worker: Worker) -> None:
        super().__init__()
        self._targets = targets
        self._worker = worker
        self._wanted = Filter()
        self._known: WeakSet[OpenTarget] = WeakSet()
        self._arriving: WeakSet[OpenTarget] = WeakSet()  # a new target, kept in view until it has a result
        self.marks = MarkBook(worker)
        self.filter = field("Filter", "Filter by name, description or file", clearable=True)
        self.filter.textChanged.connect(self._on_filter)
        self.filter.returnPressed.connect(self._on_enter)
        self.chips = {show: chip(show, self._on_filter) for show in StatusFilter}
        group = QButtonGroup(self)
        for toggle in self.chips.values():
            group.addButton(toggle)
        self.chips[StatusFilter.ALL].setChecked(True)
        self.tree = NodeTree("Skills", (None, 14), drawing=worker.paused)
        self.tree.setItemDelegateForColumn(0, QuietMarksDelegate(self.tree))
        self.tree.chosen.connect(self._stop_following)
        self.tree.verticalScrollBar().actionTriggered.connect(self._stop_following)
        self.search = icon_button("search", with_key("Search in all skills", "Ctrl+Shift+F"), self._search)
        self.why = button("", self.explanation_wanted.emit)
        self.why.hide()
        self.progress = label(role="muted")
        self.progress.setWordWrap(True)
        self.next_unreviewed = button("Next", lambda: None, "quiet")
        self.next_unreviewed.setToolTip(with_key("Go to the next unreviewed skill", "F9"))
        *by_status, unreviewed = self.chips.values()
        self._review = container(row(self.progress, self.next_unreviewed, gap=0, grows=self.progress))
        self._review_chip = container(row(unreviewed))
        self.show_progress(None)
        controls = column(
            row(self.filter, self.search, gap=2),
            row(*by_status, self._review_chip, None, gap=4),
            self._review,
            self.why,
            margins=(8, 8, 8, 6),
            gap=6,
        )
        self.setLayout(column(controls, self.tree))

    def refresh(self) -> None:
        for opened in self._targets:
            opened.skills.set_marks(self.marks.of(opened))
        self._show_counts()
        with self._worker.paused():
            self.tree.show_nodes(self._rows())
            self._follow_new_target()

    @property
    def missing_name(self) -> str:
        """The filter's text, if no skill matches it."""
        text = self._wanted.text
        branches = (branch for opened in self._targets for branch in opened.skills.branches.values())
        if text and not any(branch.matches(text, StatusFilter.ALL) for branch in branches):
            return self.filter.text().strip()
        return ""

    def show_progress(self, opened: OpenTarget | None) -> None:
        """Show how far the review of this target is. Until it has a mark, show nothing."""
        is_begun = bool(opened and self.marks.of(opened) and opened.skills.branches)
        self._review.setVisible(is_begun)
        self._review_chip.setVisible(is_begun or self._wanted.show is StatusFilter.UNREVIEWED)
        if opened:
            self.progress.setText(opened.skills.review_progress())
            self.next_unreviewed.setVisible(opened.skills.root.counts[StatusFilter.UNREVIEWED] > 0)

    def unreviewed_after(self, place: TreeSelection, direction: int) -> TreeSelection | None:
        """Return the next (1) or previous (-1) unreviewed skill, preferring those that pass the filter."""
        branches = list(place.opened.skills.root.skills_below())[::direction]
        start = branches.index(place.branch) + 1 if place.branch else 0
        waiting = [
            each for each in branches[start:] + branches[:start] if StatusFilter.UNREVIEWED in each.tallies
        ]
        passing = (each for each in waiting if each.matches(self._wanted.text, self._wanted.show))
        for branch in chain(passing, waiting):
            if branch.result:
                return TreeSelection(place.opened, branch.result.key)
        return None

    def _rows(self) -> Children:
        return target_rows(self._targets, self._wanted, self.marks.files)

    def _show_counts(self) -> None:
        name = self.missing_name if any(opened.result for opened in self._targets) else ""
        self.why.setText(f"Why is “{shorten(name, 24).replace('&', '&&')}” not here?")
        self.why.setVisible(bool(name))
        has_skills = any(opened.skills.branches for opened in self._targets)
        for show, toggle in self.chips.items():
            number = sum(opened.skills.root.counts[show] for opened in self._targets)
            if show is StatusFilter.FAILED:
                number += sum(map(is_down, self._targets))
            toggle.setText(f"{self._chip_word(show, number)} {_short_number(number)}")
            is_useful = number > 0 or show in (StatusFilter.ALL, self._wanted.show)
            toggle.setVisible(is_useful and (has_skills or self._wanted.show is not StatusFilter.ALL))

    def _chip_word(self, show: StatusFilter, number: int) -> str:
        """Return the word that the chip's rows have, if they all have the same one."""
        if show is StatusFilter.UNVERIFIED and number:
            for status in (SkillStatus.UNVERIFIABLE, SkillStatus.UNCHECKED):
                if sum(opened.skills.root.counts[status] for opened in self._targets) == number:
                    return SKILLS[status].word
        counts = (opened.skills.root.counts for opened in self._targets)
        if show is StatusFilter.FAILED and any(map(has_other_errors, counts)):
            return "Errors"
        return show

    def collapse_targets(self, targets: Collection[OpenTarget]) -> None:
        """Hide these targets' skills, so that every verdict is in view."""
        self.tree.close_rows((opened,) for opened in targets)

    def reveal(self, place: TreeSelection) -> None:
        """Select the row of a target, skill or file, and clear any filter that would hide the row."""
        branch = place.branch
        if branch and not branch.matches(self._wanted.text, self._wanted.show):
            self._wanted = Filter()
            self.chips[StatusFilter.ALL].setChecked(True)
            self.filter.clear()
            self.tree.forget_folds()
        self._show_counts()
        self.tree.reveal(path_to(place), self._rows())
        if place.opened not in self._known:
            self._known.add(place.opened)
            self._arriving = WeakSet([place.opened])
        elif branch or place.opened not in self._arriving:
            self._stop_following()

    def _follow_new_target(self) -> None:
        """Scroll a new target upwards as its skills arrive, since its row starts at the bottom."""
        for opened in list(self._arriving):
            self.tree.scroll_to_top((opened,))
            if opened.result and not opened.progress:
                self._stop_following()

    def _stop_following(self) -> None:
        self._arriving.clear()

    def _on_filter(self) -> None:
        text = self.filter.text().strip().casefold()
        show = next(show for show, toggle in self.chips.items() if toggle.isChecked())
        if text == self._wanted.text and show is self._wanted.show:
            return
        fold = FoldState.CLOSED
        if (text or show is StatusFilter.FAILED) and self._count_matches(text, show) <= _OPENED_BY_FILTER:
            fold = FoldState.OPEN
        self._wanted = Filter(text, show, fold)
        self.tree.forget_folds()
        self.refresh()
        if not text and show is StatusFilter.ALL:
            self.tree.reveal_selection()  # or the rows that came back would push it out of view

    def _count_matches(self, text: str, show: StatusFilter) -> int:
        branches = (branch for opened in self._targets for branch in opened.skills.branches.values())
        return sum(1 for branch in branches if branch.matches(text, show))

    def _search(self) -> None:
        self.search_wanted.emit(self.filter.text())

    def _on_enter(self) -> None:
        if self.why.isVisible():
            self.why.click()
            return
        self.tree.setFocus(Qt.FocusReason.ShortcutFocusReason)


def _short_number(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number // 1000}k"
