"""Ctrl+P: jumps to a skill, file or command when the user types a few letters of its name."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QWidget

from inspector.content.fuzzy import best_matches
from inspector.gui import badges
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.basics import ENTER_KEYS, Panel, column, field, label
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.table import Column, Table
from inspector.gui.worker import Latest, Worker
from inspector.model.frozen import frozen
from inspector.model.results.result import FileResult, SkillResult

_SHOWN = 50
_WIDTH = 680
_HEIGHT = 380
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


@frozen(eq=False)
class _Choice:
    name: Cell
    note: Cell
    go: Callable[[], object]


class _Index:
    """The entries that Go To searches: all skills and then all files, with their names in lower case."""

    def __init__(self, skills: Sequence[tuple[OpenTarget, SkillResult]]) -> None:
        self.entries: list[tuple[OpenTarget, SkillResult, FileResult | None]] = [
            (opened, skill, None) for opened, skill in skills
        ]
        self.names = [skill.label.lower() for _, skill in skills]
        for opened, skill in skills:
            prefix = skill.label.lower()
            for file in skill.files:
                self.entries.append((opened, skill, file))
                self.names.append(f"{prefix}/{file.path.lower()}")


class GoTo(Panel):
    """The go-to box, which floats over the top of the window."""

    chosen = Signal(object)  # a `TreeSelection`

    def __init__(self, window: QWidget, worker: Worker) -> None:
        super().__init__(role="floating")
        self.setParent(window)
        self._worker = worker
        self._ranking = Latest(worker)
        self._skills: Sequence[tuple[OpenTarget, SkillResult]] = ()
        self._index: _Index | None = None
        self._actions: Sequence[QAction] = ()
        self._has_several_targets = False
        self._had_focus: QWidget | None = None
        self._is_stale = False
        self._goes_when_ranked = False
        self.text = field("Go to", "Go to a skill, a file or a command. Begin with > for commands only")
        self.choices = Table("Matches")
        self.choices.horizontalHeader().hide()
        self.choices.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.choices.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._nothing = label("No matches.", "muted")
        layout = column(self.text, self._nothing, self.choices, margins=(8, 8, 8, 8), gap=6)
        self.setLayout(layout)
        self.text.textChanged.connect(self._rank)
        self.text.installEventFilter(self)
        self.choices.clicked.connect(self._go)
        self.hide()

    def begin(self, targets: Sequence[OpenTarget], actions: Sequence[QAction], text: str = "") -> None:
        self._skills = [
            (opened, skill) for opened in targets if opened.result for skill in opened.result.skills
        ]
        self._has_several_targets = len(targets) > 1
        self._actions = actions
        if self.isHidden():
            self._had_focus = QApplication.focusWidget()
        window = self.window()
        width = min(_WIDTH, window.width() - 40)
        self.setGeometry((window.width() - width) // 2, 64, width, min(_HEIGHT, window.height() - 100))
        self.show()
        self.raise_()
        self.text.setText(text)
        self.text.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self._rank()

    def finish(self) -> None:
        """Hide the box, and drop its references to targets, which may be closed next."""
        if self.isHidden():
            return
        had_focus = self.text.hasFocus()
        self._ranking.cancel()
        self._goes_when_ranked = False
        self._skills = ()
        self._index = None
        self.hide()
        self.choices.show_items([], _COLUMNS)
        if had_focus and self._had_focus:
            self._had_focus.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _rank(self) -> None:
        if not self.isHidden():
            self._is_stale = True
            self._ranking.start(self._show_best(self.text.text()))

    async def _show_best(self, typed: str) -> None:
        index = _Index(())
        if not typed.startswith(">"):
            index = self._index = self._index or await self._worker.compute(_Index, self._skills)
        names = index.names + [action.text().lower() for action in self._actions]
        places = await self._worker.compute(best_matches, typed.removeprefix(">"), names, _SHOWN)
        choices = []
        for place in places:
            if place < len(index.entries):
                choices.append(self._place_choice(*index.entries[place]))
            else:
                choices.append(_command_choice(self._actions[place - len(index.entries)]))
        self.choices.show_items(choices, _COLUMNS)
        self._nothing.setVisible(not choices)
        self._is_stale = False
        if choices:
            self.choices.choose(choices[0])
        if self._goes_when_ranked:
            self._go()

    def _place_choice(self, opened: OpenTarget, skill: SkillResult, file: FileResult | None) -> _Choice:
        if file is None:
            name = Cell(skill.label, "skill")
            badge = badges.of_skill(skill)
            place = TreeSelection(opened, skill.key)
        else:
            name = Cell(f"{skill.label}/{file.path}", "file")
            badge = badges.of_files(skill, [file])
            place = TreeSelection(opened, skill.key, file.uri)
        note = status_cell(badges.for_origin(badge, place.capture))
        if self._has_several_targets:
            note = note._replace(text=opened.name)
        return _Choice(name, note, partial(self.chosen.emit, place))

    def _go(self) -> None:
        """Go to the selected match. If the matches are still being ranked, go as soon as they are ready."""
        self._goes_when_ranked = self._is_stale
        choice: _Choice | None = self.choices.item
        if choice and not self._is_stale:
            self.finish()
            choice.go()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.FocusOut:
            self.finish()
        if not isinstance(event, QKeyEvent) or event.type() is not QEvent.Type.KeyPress:
            return False
        if event.key() in _MOVES:
            self.choices.keyPressEvent(event)
        elif event.key() in ENTER_KEYS:
            self._go()
        elif event.key() == Qt.Key.Key_Escape:
            self.finish()
        else:
            return False
        return True


def _command_choice(action: QAction) -> _Choice:
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    return _Choice(Cell(action.text(), "arrow"), muted_cell(keys), action.trigger)


_COLUMNS = (Column("Name", lambda choice: choice.name), Column("Note", lambda choice: choice.note, 16))
