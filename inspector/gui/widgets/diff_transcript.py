"""A diff as plain text for screen readers, which cannot read the painted one."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QFocusEvent
from PySide6.QtWidgets import QWidget

from inspector.diff.drawing import Piece, draw_row
from inspector.diff.text import ContentDiff, DiffLinePair, Fold
from inspector.gui.widgets.basics import ReadOnlyText

_MOST_ROWS = 2000


class DiffTranscript(ReadOnlyText):
    """A text view that comes after the painted diff in the tab order, and covers it while focused."""

    def __init__(self, viewport: QWidget) -> None:
        super().__init__("Differences as text", viewport)
        self._covered = viewport
        self._diff = ContentDiff("")
        self._shown: Sequence[int | Fold] = ()
        self._shrink()

    def follow(self, diff: ContentDiff, shown: Sequence[int | Fold]) -> None:
        self._diff = diff
        self._shown = shown
        if self.hasFocus() or QAccessible.isActive():
            self._write()
        else:
            self.clear()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._write()
        self.setGeometry(self._covered.rect())
        super().focusInEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if event.reason() not in (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason):
            self._shrink()
        super().focusOutEvent(event)

    def _shrink(self) -> None:
        """Shrink to one pixel. Hiding the widget would hide it from screen readers too."""
        self.setGeometry(0, 0, 1, 1)

    def _write(self) -> None:
        text = "\n".join(self._lines())
        if text != self.toPlainText():
            self.setPlainText(text)

    def _lines(self) -> Iterator[str]:
        yield self._diff.summary
        for item in self._shown[:_MOST_ROWS]:
            if isinstance(item, Fold):
                yield f"{item.amount}."
            else:
                yield from _described(self._diff.rows[item], is_hex=self._diff.is_hex)
        if len(self._shown) > _MOST_ROWS:
            yield f"This text ends after {_MOST_ROWS:,} rows of {len(self._shown):,}."
        if self._diff.cut:
            yield self._diff.cut


def _described(row: DiffLinePair, *, is_hex: bool) -> Iterator[str]:
    old, new = draw_row(row, is_hex=is_hex)
    if row.new and not row.changed:
        yield f"Same {row.new.label}: {_text_of(new)}"
        return
    if row.old:
        yield f"Removed {row.old.label}: {_text_of(old)}"
    if row.new:
        yield f"Added {row.new.label}: {_text_of(new)}"


def _text_of(drawn: list[Piece]) -> str:
    return "".join(piece.text for piece in drawn)
