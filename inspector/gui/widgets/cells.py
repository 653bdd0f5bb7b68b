"""What one cell of a tree or a table shows."""

from typing import Any, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont

from inspector.gui import theme
from inspector.gui.badges import Badge
from inspector.gui.icons import icon
from inspector.gui.theme import Tone
from inspector.model.text import one_line, shorten

# Qt's roles as plain integers, for speed: a view asks for seven roles of each cell that it paints.
TEXT = Qt.ItemDataRole.DisplayRole.value
ICON = Qt.ItemDataRole.DecorationRole.value
COLOUR = Qt.ItemDataRole.ForegroundRole.value
FONT = Qt.ItemDataRole.FontRole.value
TOOLTIP = Qt.ItemDataRole.ToolTipRole.value
ALIGNMENT = Qt.ItemDataRole.TextAlignmentRole.value
DESCRIPTION = Qt.ItemDataRole.AccessibleDescriptionRole.value
CELL_ROLES = (TEXT, ICON, COLOUR, FONT, DESCRIPTION)


class Cell(NamedTuple):
    text: str = ""
    icon: str | None = None
    tone: Tone | None = None
    is_bold: bool = False
    marks: tuple[Badge, ...] = ()  # drawn by a `MarksDelegate`

    def data(self, role: int) -> Any:
        """Return the item model's data for one of `CELL_ROLES`."""
        if role == TEXT:
            return one_line(shorten(self.text, 300))
        if role == ICON and self.icon:
            return icon(self.icon, self.tone or Tone.MUTED)
        if role == COLOUR:
            return QColor(theme.colours().of(self.tone))
        if role == FONT and self.is_bold:
            font = QFont()
            font.setBold(True)
            return font
        if role == DESCRIPTION and self.marks:
            return ", ".join(mark.word for mark in self.marks)
        return None


def muted_cell(text: str) -> Cell:
    return Cell(text, tone=Tone.MUTED)


def status_cell(badge: Badge) -> Cell:
    return Cell(badge.word, badge.icon, badge.tone)
