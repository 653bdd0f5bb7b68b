"""Choose two targets, and see one merged tree of what differs."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from inspector.diff.captures import compare
from inspector.gui import badges
from inspector.gui.compare.detail import CompareDetail
from inspector.gui.compare.nodes import comparison_nodes, path_of, toggle_of
from inspector.gui.widgets.banner import NOTICE, Banner
from inspector.gui.widgets.basics import Panel, button, column, icon_button, label, row, splitter
from inspector.gui.widgets.nodes import listed
from inspector.gui.widgets.tree import NodeTree
from inspector.gui.worker import Latest, Worker
from inspector.model.changes import Change, Comparison
from inspector.model.errors import InputError
from inspector.model.masking import masked_comparison
from inspector.model.results import Result
from inspector.reports.wording import LISTINGS_ONLY, comparison_headline, comparison_word

Loader: TypeAlias = Callable[[], Awaitable[Result]]

_GAPS_SHOWN = 5
_TOGGLES = (Change.CHANGED, Change.ADDED, Change.REMOVED, Change.UNKNOWN, Change.SAME)


def address_box(purpose: str, placeholder: str) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(purpose)
    box.setEditable(True)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    box.setCompleter(None)  # type: ignore[arg-type]  # it would turn `demo` into `demo-next`
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    line = box.lineEdit()
    if line:
        line.setPlaceholderText(placeholder)
        line.setAccessibleName(purpose)
    return box


def _notes(comparison: Comparison) -> list[str]:
    notes = list(comparison.warnings)
    if comparison.listings_only:
        notes.append(LISTINGS_ONLY)
    notes += comparison.not_compared[:_GAPS_SHOWN]
    more = len(comparison.not_compared) - _GAPS_SHOWN
    if more > 0:
        notes.append(f"… and {more:,} more, which an exported report names.")
    for side in (comparison.old, comparison.new):
        notes = [side.capture.secrets.mask(note) for note in notes]
    return notes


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
        self._is_busy = False
        hint = "An open target, a capture from history, a URL, a command or a path"
        self.old = address_box("Old target", hint)
        self.new = address_box("New target", hint)
        for box in (self.old, self.new):
            box.textActivated.connect(self.start)
            line = box.lineEdit()
            if line:
                line.returnPressed.connect(self.start)
        self.swap = icon_button("swap", "Swap old and new", self._swap)
        self.go = button("Compare", self.start, "primary")
        self.summary = Banner()
        self.toggles = {
            change: button(badges.CHANGES[change].word, self.refresh, "chip") for change in _TOGGLES
        }
        for change, toggle in self.toggles.items():
            toggle.setCheckable(True)
            toggle.setChecked(change is not Change.SAME)
        self.tree = NodeTree("Differences", (None, 10, 14))
        self.detail = CompareDetail(worker)
        self.tree.chosen.connect(self._show_chosen)

        close = button("Close", self.closed.emit)
        chooser = row(label("Old"), self.old, self.swap, label("New"), self.new, self.go, close)
        left = Panel(column(row(*self.toggles.values(), None, margins=(8, 8, 8, 6), gap=4), self.tree))
        layout = column(
            column(chooser, self.summary, margins=(10, 8, 10, 8), gap=8),
            splitter((left, 470), (self.detail, 810)),
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)

    @property
    def is_busy(self) -> bool:
        return self._is_busy

    def offer(self, choices: Mapping[str, Loader], old: str, new: str) -> None:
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
            "Choose an old and a new target. Any two things that can be opened can be compared.", NOTICE
        )
        if old:
            self.new.setFocus()
        else:
            self.old.setFocus()

    def start(self) -> None:
        old = self.old.currentText().strip()
        new = self.new.currentText().strip()
        if old and new:
            self._work.start(self._compare(old, new))

    def stop(self) -> None:
        if self._is_busy:
            self._work.cancel()
            self._set_busy(False)
            self.summary.say("The comparison was stopped.", NOTICE)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Cancel):
            self.closed.emit()
        else:
            super().keyPressEvent(event)

    def _set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy
        self.changed.emit()

    async def _compare(self, *texts: str) -> None:
        self.show_comparison(None)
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
            first = next((skill for skill in comparison.skills if skill.change.differs), comparison.skills[0])
            self.toggles[Change.SAME].setChecked(False)
            for change in (Change.UNKNOWN, toggle_of(first.change)):
                self.toggles[change].setChecked(True)
            self.refresh()
            self.tree.reveal(path_of(first))
        self.refresh()
        self.changed.emit()

    def refresh(self) -> None:
        comparison = self.comparison
        counts: Counter[Change] = Counter()
        rows = listed([])
        if comparison:
            counts.update(toggle_of(skill.change) for skill in comparison.skills)
            shown = {change for change, toggle in self.toggles.items() if toggle.isChecked()}
            rows = comparison_nodes(comparison, shown)
            title = f"{comparison_word(comparison)}."
            self.summary.announce(
                _badge(comparison), title, comparison_headline(comparison), _notes(comparison)
            )
        for change, toggle in self.toggles.items():
            toggle.setText(f"{badges.CHANGES[change].word} {counts[change]:,}")
        self.toggles[Change.UNKNOWN].setVisible(counts[Change.UNKNOWN] > 0)
        self.tree.show_nodes(rows)
        self._show_chosen()

    def _show_chosen(self) -> None:
        self.detail.show_chosen(self.comparison, self.tree.payload)
