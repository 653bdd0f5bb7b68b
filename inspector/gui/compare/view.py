"""The Compare page: two targets, and one merged tree of their differences."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from inspector.diff.captures import compare
from inspector.gui import badges
from inspector.gui.compare.detail import CompareDetail
from inspector.gui.compare.filters import Filters, toggle_of
from inspector.gui.compare.nodes import (
    SelectedChange,
    change_badge,
    comparison_nodes,
    in_review_order,
    path_of,
    size_text,
)
from inspector.gui.compare.tools import first_tool_path
from inspector.gui.widgets.banner import NOTICE, Banner
from inspector.gui.widgets.basics import (
    AddressBox,
    Panel,
    button,
    column,
    icon_button,
    label,
    plain,
    row,
    splitter,
)
from inspector.gui.widgets.nodes import NO_ROWS
from inspector.gui.widgets.tree import NodeTree
from inspector.gui.worker import Latest, Worker
from inspector.model.errors import InputError
from inspector.model.masker import masked_comparison
from inspector.model.results.comparison import Change, Comparison, FileChange, SkillChange
from inspector.model.results.result import Result
from inspector.reports.wording import (
    LISTINGS_ONLY,
    comparison_headline,
    comparison_verdict,
    describe_release,
    release_name,
)

Loader: TypeAlias = Callable[[], Awaitable[Result]]

_GAPS_SHOWN = 5
_SIZES_MEASURED = 100
_WIDEST_TREE = 0.44  # a fraction of the window's width; the user can drag it wider
_PATH_PADDING = 120  # pixels for a path's indent, icon and badge, and for the scroll bar


def _notes(comparison: Comparison) -> list[str]:
    notes = list(comparison.warnings)
    old, new = (release_name(describe_release(side.capture)) for side in (comparison.old, comparison.new))
    if old or new:
        notes.insert(0, f"Old: {old or 'unknown version'}  →  New: {new or 'unknown version'}")
    if comparison.listings_only:
        notes.append(LISTINGS_ONLY)
    notes += comparison.not_compared[:_GAPS_SHOWN]
    more = len(comparison.not_compared) - _GAPS_SHOWN
    if more > 0:
        notes.append(f"… and {more:,} more. Export a report to see them all.")
    notes += comparison.left_out
    for side in (comparison.old, comparison.new):
        notes = [side.capture.secrets.mask(note) for note in notes]
    return list(map(plain, notes))


def _badge(comparison: Comparison) -> badges.Badge:
    if comparison.differs:
        return badges.CHANGES[Change.CHANGED]
    if comparison.complete:
        return badges.VERIFIED
    return badges.INCOMPLETE


class CompareView(QWidget):
    closed = Signal()
    changed = Signal()

    def __init__(self, worker: Worker, load_typed: Callable[[str], Awaitable[Result]]) -> None:
        super().__init__()
        self.comparison: Comparison | None = None
        self._worker = worker
        self._load_typed = load_typed
        self._work = Latest(worker)
        self._choices: Mapping[str, Loader] = {}
        self._unmasked_sides: tuple[Result, ...] = ()
        self.compared: tuple[str, ...] = ()  # the texts of Old and New that were last compared
        self.is_busy = False
        hint = "An open target, an earlier run, a URL, a command or a path"
        self.old = AddressBox("Old target", hint)
        self.new = AddressBox("New target", hint)
        for box in (self.old, self.new):
            box.textActivated.connect(self.start)
            box.line.returnPressed.connect(self.start)
        self.swap = icon_button("swap", "Swap old and new", self._swap)
        self.go = button("Compare", self.start, "primary")
        self.summary = Banner()
        self.approve = button("Approve", lambda: None)  # these two are for the changes since a review
        self.reject = button("Reject…", lambda: None)
        self.filters = Filters()
        self.filters.changed.connect(self.refresh)
        self.tree = NodeTree("Differences", (None, 10, 14))
        self.tree.show_marks()
        self.detail = CompareDetail(worker)
        self.tree.chosen.connect(self._show_chosen)
        self.detail.review.item_chosen.connect(self._go_to_item)

        close = button("Close", self.closed.emit)
        chooser = row(label("Old"), self.old, self.swap, label("New"), self.new, self.go, close)
        left = Panel(column(self.filters, self.tree))
        self._splitter = splitter((left, 550), (self.detail, 730))
        outcome = row(self.summary, self.approve, self.reject, grows=self.summary)
        top = column(chooser, outcome, margins=(10, 8, 10, 8), gap=8)
        self.setLayout(column(top, self._splitter, grows=self._splitter))

    def offer(self, choices: Mapping[str, Loader], old: str, new: str) -> None:
        """Fill the Old and New lists with the choices, and start comparing if `old` and `new` are given."""
        self._choices = choices
        for box, text in ((self.old, old), (self.new, new)):
            box.clear()
            box.addItems(list(choices))
            box.setCurrentText(text)
        if old and new:
            self.start()
            return
        self.show_comparison(None)
        self.summary.say(
            "Choose an old and a new target. You can compare anything that you can open."
            " For a folder in git, the lists also offer its branches, tags and recent commits.",
            NOTICE,
        )
        if old:
            self.new.setFocus()
        else:
            self.old.setFocus()

    def offer_more(self, choices: Mapping[str, Loader]) -> None:
        """Add choices to the Old and New lists, keeping what is typed or selected."""
        self._choices = {**self._choices, **choices}
        for box in (self.old, self.new):
            box.view().setTextElideMode(Qt.TextElideMode.ElideRight)
            box.addItems(list(choices))

    def start(self) -> None:
        if self.old.text and self.new.text:
            self._work.start(self._compare(self.old.text, self.new.text))

    def stop(self) -> None:
        if self.is_busy:
            self._work.cancel()
            self._set_busy(False)
            self.summary.say("The comparison was stopped.", NOTICE)

    def _set_busy(self, is_busy: bool) -> None:
        self.is_busy = is_busy
        self.changed.emit()

    async def _compare(self, *texts: str) -> None:
        self.show_comparison(None)
        self.compared = texts
        self.summary.say("Reading both sides…", badges.UNCHECKED)
        self._set_busy(True)
        loading = [asyncio.ensure_future(self._load(text)) for text in texts]
        try:
            await self._compare_results(*await asyncio.gather(*loading))
        except InputError as error:
            self.summary.say(str(error))
        finally:
            for task in loading:
                task.cancel()
        self._set_busy(False)

    def _load(self, text: str) -> Awaitable[Result]:
        if text in self._choices:
            return self._choices[text]()
        return self._load_typed(text)

    def _swap(self) -> None:
        old = self.old.currentText()
        self.old.setCurrentText(self.new.currentText())
        self.new.setCurrentText(old)
        if self.comparison:
            self._work.start(self._compare_results(*reversed(self._unmasked_sides)))

    async def _compare_results(self, old: Result, new: Result) -> None:
        comparison = await self._worker.compute(compare, old, new)
        self._unmasked_sides = (old, new)
        self.show_comparison(await self._worker.compute(masked_comparison, comparison))

    def show_comparison(self, comparison: Comparison | None) -> None:
        self.comparison = comparison
        self.tree.forget_folds()
        if comparison and comparison.skills:
            skills = in_review_order(comparison)
            first = next((skill for skill in skills if skill.change.differs), skills[0])
            self.filters.start_with(first)
            self._fit_columns(comparison)
            self.refresh()
            if comparison.names_missing_tools or (comparison.tools and not first.change.differs):
                self.tree.reveal(first_tool_path(comparison))
            else:
                self.tree.reveal(path_of(first))
        self.refresh()
        self.changed.emit()

    def _fit_columns(self, comparison: Comparison) -> None:
        changes: list[SkillChange | FileChange] = [*comparison.skills]
        changes += [file for skill in comparison.skills for file in skill.files]
        sizes = sorted(map(size_text, changes), key=len)
        self.tree.fit_column(1, sizes[-_SIZES_MEASURED:])
        words = [change_badge(change).word for change in changes]
        words += [badges.CHANGES[tool.change].word for tool in comparison.tools or ()]
        findings = (*comparison.new_findings, *comparison.fixed_findings, *comparison.unchanged_findings)
        words += [badges.of_finding(finding).word for finding in findings]
        self.tree.fit_column(2, words, has_icon=True)
        paths = [file.file.path for skill in comparison.skills for file in skill.files if file.change.differs]
        self._widen_tree_for(max(paths, key=len, default=""))

    def _widen_tree_for(self, path: str) -> None:
        others = self.tree.columnWidth(1) + self.tree.columnWidth(2) + _PATH_PADDING
        left, right = self._splitter.sizes()
        wanted = min(
            self.tree.fontMetrics().horizontalAdvance(path) + others, int(_WIDEST_TREE * (left + right))
        )
        if wanted > left:
            self._splitter.setSizes([wanted, left + right - wanted])

    def refresh(self) -> None:
        comparison = self.comparison
        rows = NO_ROWS
        if comparison:
            rows = comparison_nodes(comparison, self.filters.wanted)
            title = f"{comparison_verdict(comparison).capitalize()}."
            headline = comparison_headline(comparison, counts_approvals=False)  # the rows say that
            self.summary.announce(_badge(comparison), title, headline, _notes(comparison))
        self.filters.show_counts(comparison)
        self.tree.show_nodes(rows)
        self._show_chosen()

    def _go_to_item(self, uri: str, line: int | None) -> None:
        chosen = self.tree.payload
        if not isinstance(chosen, SelectedChange):
            return
        skill = chosen.skill
        file = next((file for file in skill.files if file.new and file.new.uri == uri), None)
        if file is None:
            return
        if not self.filters.wanted.has_file(file):
            self.filters.start_with(skill)
            self.filters.toggles[toggle_of(file.change)].setChecked(True)
            self.refresh()
        self.tree.reveal(path_of(skill, file))
        self._show_chosen()
        if line:
            self.detail.show_line(line)

    def _show_chosen(self) -> None:
        self.detail.show_chosen(self.comparison, self.tree.payload)
