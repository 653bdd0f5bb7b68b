"""The search across all open skills, with its matches by file."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QStyleOptionViewItem

from inspector.gui import theme
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.basics import (
    Panel,
    button,
    chip,
    column,
    field,
    icon_button,
    label,
    row,
    set_purpose,
)
from inspector.gui.widgets.cells import Cell
from inspector.gui.widgets.matches import MatchDelegate, qt_length, styled_range
from inspector.gui.widgets.nodes import NO_ROWS, Children, FoldState, Node
from inspector.gui.widgets.tree import NodeTree
from inspector.gui.widgets.tree_model import Index, TreeModel
from inspector.gui.worker import Latest, Worker
from inspector.inspection.text_search import FileMatches, LineMatch, Query, TextSearch
from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.settings.target import ServerTarget
from inspector.model.text import count

_TYPING_MILLISECONDS = 80
_OPENED_FILES = 40
_SLICES_BETWEEN_UPDATES = 8


class _LineDelegate(MatchDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model = index.model()
        assert isinstance(model, TreeModel)
        match = model.path_of(index)[-1]
        if not isinstance(match, LineMatch):
            super().paint(painter, option, index)
            return
        colours = theme.colours()
        number = _number(match)
        ranges = [
            styled_range(0, len(number), colours.muted),
            styled_range(
                qt_length(number + match.before), qt_length(match.found), colours.ink, colours.match
            ),
        ]
        self.paint_text(painter, option, index, index.data(), ranges)


def _number(match: LineMatch) -> str:
    return f"{match.line}  "


class SearchPanel(Panel):
    closed = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._searching = Latest(worker)
        self._target: OpenTarget | None = None
        self._searched: object = None
        self.text = field("Search all skills", "Search in all skills")
        self.case = chip("Aa", self._search)
        set_purpose(self.case, "Match case")
        self.expression = chip(".*", self._search)
        set_purpose(self.expression, "Regular expression")
        self.summary = label(role="muted", wraps=True)
        self.read = button("Read them", self._read, "quiet")
        self.read.hide()
        self.tree = NodeTree("Matches", (None,))
        self.tree.setItemDelegate(_LineDelegate(self.tree))
        self.tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.tree.setIndentation(12)
        close = icon_button("close", "Back to the tree (Esc)", self.closed.emit)
        status = row(self.summary, self.read, grows=self.summary)
        tools = column(
            row(self.text, self.case, self.expression, close, gap=4), status, margins=(8, 8, 6, 4), gap=4
        )
        self.setLayout(column(tools, self.tree))

        self._soon = QTimer(self, singleShot=True, interval=_TYPING_MILLISECONDS)
        self._soon.timeout.connect(self._search)
        self.text.textChanged.connect(lambda: self._soon.start())
        self.text.returnPressed.connect(self._to_first_match)

    def follow(self, opened: OpenTarget | None) -> None:
        """Search again if the target or its result has changed."""
        self._target = opened
        if opened is None or self.isVisible():
            self._search()
        elif self._searched:
            self._show_nothing("")  # do not keep a reference to a target that may be closed

    def begin(self, text: str) -> None:
        if text:
            self.text.setText(text)
        self._search()
        self.text.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.text.selectAll()

    def _search(self) -> None:
        self._soon.stop()
        opened = self._target
        query = Query(self.text.text(), self.case.isChecked(), self.expression.isChecked())
        if opened is None or opened.result is None or not query.text:
            self._show_nothing("Searches all files that have been read.")
            return
        self.read.setEnabled(opened.progress is None)
        if (query, opened.result) == self._searched:
            return
        blobs = opened.result.capture.blobs
        try:
            search = TextSearch(query, ((skill, blobs) for skill in opened.result.skills))
        except InputError as error:
            self._show_nothing(str(error))
            return
        self._searched = (query, opened.result)
        self.tree.forget_folds()
        self._searching.start(self._run(opened, search))

    async def _run(self, opened: OpenTarget, search: TextSearch) -> None:
        slices = 0
        has_shown_matches = False
        while not search.is_done:
            await self._worker.compute(search.advance)
            is_first = bool(search.found) and not has_shown_matches
            if search.is_done or is_first or slices % _SLICES_BETWEEN_UPDATES == 0:
                self._show(opened, search)
                has_shown_matches = bool(search.found)
            slices += 1

    def _show_nothing(self, why: str) -> None:
        self._searching.cancel()
        self._searched = None
        self.summary.setText(why)
        self.read.hide()
        self.tree.show_nodes(NO_ROWS)

    def _show(self, opened: OpenTarget, search: TextSearch) -> None:
        self.summary.setText(_summary(search))
        is_browsing = opened.result is not None and opened.result.capture.depth is Depth.LISTING
        self.read.setVisible(search.unread > 0 and is_browsing and isinstance(opened.target, ServerTarget))
        opened_files = set(search.found[:_OPENED_FILES])

        def fold_of(matches: FileMatches) -> FoldState:
            if matches in opened_files:
                return FoldState.OPEN
            return FoldState.CLOSED

        self.tree.show_nodes(Children(list(search.found), _id_of, partial(_file_node, opened), fold_of))

    def _to_first_match(self) -> None:
        model = self.tree.model()
        if self.tree.payload is None and model.rowCount():
            self.tree.setCurrentIndex(model.index(0, 0, model.index(0, 0)))
        self.tree.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _read(self) -> None:
        if self._target:
            self._worker.start(self._target.verify())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.closed.emit()
        elif event.key() == Qt.Key.Key_Down:
            self._to_first_match()
        else:
            super().keyPressEvent(event)


def _summary(search: TextSearch) -> str:
    text = f"{count(search.lines, 'line')} in {count(len(search.found), 'file')}"
    if not search.is_done:
        return f"{text} so far…"
    sentences = [f"{text}."]
    if not search.found:
        sentences = ["No matches."]
    if search.is_cut:
        sentences.append(f"The search ends at {limits.SEARCH_LINES:,} lines.")
    if search.binary:
        sentences.append(f"{count(search.binary, 'binary file')} skipped.")
    if search.unread:
        sentences.append(f"Not read, so not searched: {count(search.unread, 'file')}.")
    return " ".join(sentences)


def _id_of(matches: FileMatches) -> tuple[str, str]:
    return matches.skill.key, matches.file.uri


def _file_node(opened: OpenTarget, matches: FileMatches) -> Node:
    number = f"{len(matches.lines):,}"
    if matches.has_more:
        number = f"the first {number}"
    title = f"{matches.skill.label}/{matches.file.path}"
    lines = Children(matches.lines, lambda match: match, partial(_line_node, opened, matches))
    place = TreeSelection(opened, matches.skill.key, matches.file.uri, matches.lines[0].line)
    cell = Cell(f"{title}  ({number})", "file", is_bold=True)
    return Node((cell,), place, lambda: lines, title)


def _line_node(opened: OpenTarget, matches: FileMatches, match: LineMatch) -> Node:
    text = match.before + match.found + match.after
    place = TreeSelection(opened, matches.skill.key, matches.file.uri, match.line)
    return Node((Cell(_number(match) + text),), place, tip=text)
