"""A rendered document in a column of readable width, with an outline of its headings beside it."""

import bisect
from collections import Counter
from urllib.parse import unquote

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent, QTextBlock, QTextDocument, QWheelEvent
from PySide6.QtWidgets import QApplication, QListWidget, QListWidgetItem

from inspector.content.links import anchor_of
from inspector.gui import theme
from inspector.gui.widgets.basics import Panel, row, set_font_size, tooltip
from inspector.gui.widgets.rich import RichView
from inspector.model.frozen import frozen
from inspector.model.text import one_line, shorten

_LINE_CHARACTERS = 136
_OUTLINE_WIDTHS = (200, 360)  # between these, it takes a quarter of the view
_NARROWEST_WITH_OUTLINE = 720
_FEWEST_HEADINGS = 4
_MOST_HEADINGS = 1000
_DEEPEST_LEVEL = 3


@frozen
class OutlineHeading:
    level: int
    title: str
    anchor: str
    block: QTextBlock


def headings_of(document: QTextDocument) -> list[OutlineHeading]:
    """Return the document's headings. Anchors are named as on GitHub, where authors test their links."""
    headings: list[OutlineHeading] = []
    seen: Counter[str] = Counter()
    block = document.begin()
    while block.isValid() and len(headings) < _MOST_HEADINGS:
        level = block.blockFormat().headingLevel()
        if level and block.text().strip():
            anchor = anchor_of(block.text())
            seen[anchor] += 1
            if seen[anchor] > 1:
                anchor += f"-{seen[anchor] - 1}"
            headings.append(OutlineHeading(level, block.text(), anchor, block))
        block = block.next()
    return headings


class _Column(RichView):
    zoom_wanted = Signal(int)  # 1 to zoom in, -1 to zoom out
    _zoom = 1.0

    def set_zoom(self, zoom: float) -> None:
        bar = self.verticalScrollBar()
        share_above = bar.value() / max(1, bar.maximum())
        self._zoom = zoom
        set_font_size(self, QApplication.font().pointSizeF() * zoom)
        self._fit()
        self.show_again()
        bar.setValue(round(share_above * bar.maximum()))

    def _style(self) -> str:
        size = theme.monospace().pointSizeF() * self._zoom
        return f"{super()._style()} code, pre, .fixed {{ font-size: {size:.1f}pt; }}"

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
        elif event.angleDelta().y() > 0:
            self.zoom_wanted.emit(1)
        elif event.angleDelta().y() < 0:
            self.zoom_wanted.emit(-1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
        super().resizeEvent(event)

    def _fit(self) -> None:
        widest = _LINE_CHARACTERS * self.fontMetrics().horizontalAdvance("the quick fox ") // 14
        spare = max(0, self.width() - widest - 2 * int(self.document().documentMargin()))
        if spare != self.viewportMargins().right():
            self.setViewportMargins(0, 0, spare, 0)


class ReadingView(Panel):
    heading_chosen = Signal(str)  # the heading's anchor

    def __init__(self) -> None:
        super().__init__()
        self.page = _Column("Preview")
        self.outline = QListWidget()
        self.outline.setAccessibleName("Outline")
        self.outline.setProperty("role", "outline")
        self.outline.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.outline.setUniformItemSizes(True)
        self.outline.hide()
        self.setLayout(row(self.page, self.outline, gap=0))
        self._headings: list[OutlineHeading] = []
        self._listed: list[OutlineHeading] = []
        self.page.markup_changed.connect(self._read_headings)
        self.page.verticalScrollBar().valueChanged.connect(self._follow_scroll)
        self.outline.currentRowChanged.connect(self._on_chosen)

    def scroll_to(self, anchor: str) -> bool:
        """Scroll to a heading. Return whether the document has it."""
        wanted = unquote(anchor).lower()
        for heading in self._headings:
            if heading.anchor == wanted:
                self.page.document().size()  # force a layout, so that the page can scroll
                self.page.verticalScrollBar().setValue(self._top_of(heading) - 6)
                if heading in self._listed:
                    self._select(self._listed.index(heading))
                return True
        return False

    def headings_passed(self) -> int:
        """Return the number of headings at or above the top of the view."""
        return bisect.bisect(self._headings, self.page.verticalScrollBar().value() + 20, key=self._top_of)

    def _read_headings(self) -> None:
        self._headings = headings_of(self.page.document())
        self._listed = [heading for heading in self._headings if heading.level <= _DEEPEST_LEVEL]
        levels = sorted({heading.level for heading in self._listed})
        with QSignalBlocker(self.outline):
            self.outline.clear()
            for heading in self._listed:
                item = QListWidgetItem(
                    "   " * levels.index(heading.level) + one_line(shorten(heading.title, 100))
                )
                item.setToolTip(tooltip(heading.title))
                self.outline.addItem(item)
        self._offer_outline()
        self._follow_scroll()

    def _offer_outline(self) -> None:
        self.outline.setVisible(
            len(self._listed) >= _FEWEST_HEADINGS and self.width() >= _NARROWEST_WITH_OUTLINE
        )

    def _top_of(self, heading: OutlineHeading) -> int:
        return round(self.page.document().documentLayout().blockBoundingRect(heading.block).top())

    def _follow_scroll(self) -> None:
        scrolled = self.page.verticalScrollBar().value()
        if scrolled == 0:
            self._select(0)
        elif self._listed:
            self._select(max(0, bisect.bisect(self._listed, scrolled + 20, key=self._top_of) - 1))

    def _select(self, number: int) -> None:
        with QSignalBlocker(self.outline):
            self.outline.setCurrentRow(number)

    def _on_chosen(self, number: int) -> None:
        if number >= 0:
            self.heading_chosen.emit(self._listed[number].anchor)

    def resizeEvent(self, event: QResizeEvent) -> None:
        narrowest, widest = _OUTLINE_WIDTHS
        self.outline.setFixedWidth(min(max(self.width() // 4, narrowest), widest))
        self._offer_outline()
