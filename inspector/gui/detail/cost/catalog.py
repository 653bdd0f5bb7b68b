"""The tab "What the model sees": a host's budget as a bar, and the skills in the host's order."""

from functools import partial
from operator import attrgetter

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from inspector.gui import theme
from inspector.gui.badges import Badge
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import Panel, choice, column, label, plain, row
from inspector.gui.widgets.cells import Cell, status_cell
from inspector.gui.widgets.table import Column, Table
from inspector.model.results.model_catalog import CatalogItem, ModelCatalog, Visibility
from inspector.model.results.result import HostResult, Result
from inspector.reports.catalogs import LABELS, catalog_row, usage

_BADGES = {
    visibility: Badge(LABELS[visibility], icon, tone)
    for visibility, icon, tone in (
        (Visibility.DESCRIBED, "check", Tone.GOOD),
        (Visibility.NAMED_ONLY, "eye", Tone.WARN),
        (Visibility.OMITTED, "cross", Tone.BAD),
        (Visibility.OPTED_OUT, "eye", Tone.MUTED),
    )
}
_BAR_HEIGHT = 14
_NARROWEST_WITH_GAP = 8  # pixels, on average


def hosts_with_catalog(result: Result) -> list[HostResult]:
    return [host for host in result.hosts if host.catalog and host.catalog.items]


class BudgetBar(QWidget):
    """A segment for each skill, and a mark where the budget ends."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("How full the budget is")
        self.setToolTip("The host's own skills in grey, and then these skills in its order")
        self.setFixedHeight(_BAR_HEIGHT + 8 + self.fontMetrics().height())
        self._catalog: ModelCatalog | None = None
        self._selected: CatalogItem | None = None

    def show_catalog(self, catalog: ModelCatalog | None, selected: CatalogItem | None) -> None:
        self._catalog = catalog
        self._selected = selected
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        catalog = self._catalog
        if catalog is None:
            return
        colours = theme.colours()
        scale = (self.width() - 2) / max(catalog.budget, catalog.needed)
        segments = [(catalog.built_in, colours.faint)]
        for item in catalog.items:
            tone = Tone.LINK if item is self._selected else _BADGES[item.visibility].tone
            segments.append((item.size, colours.of(tone)))
        gap = 1 if catalog.needed * scale >= _NARROWEST_WITH_GAP * len(segments) else 0
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, 3, self.width() - 2, _BAR_HEIGHT), QColor(colours.plain_wash))
            painter.setOpacity(0.7)
            left = used = 0
            for size, colour in segments:
                used += size
                width = round(used * scale) - left
                if width:
                    painter.fillRect(left, 3, width - gap, _BAR_HEIGHT, QColor(colour))
                left += width
            painter.setOpacity(1)
            end = round(catalog.budget * scale)
            painter.fillRect(end, 0, 2, _BAR_HEIGHT + 6, QColor(colours.ink))
            text = f"Budget: {catalog.budget:,}"
            text_width = self.fontMetrics().horizontalAdvance(text)
            start = max(0, min(end - text_width // 2, self.width() - text_width))
            painter.setPen(QColor(colours.muted))
            painter.drawText(start, _BAR_HEIGHT + 7 + self.fontMetrics().ascent(), text)


class CatalogView(Panel):
    opened = Signal(object)  # a skill

    def __init__(self) -> None:
        super().__init__()
        self._result: Result | None = None
        self._catalog: ModelCatalog | None = None
        self.host = choice("Host")
        self.host.activated.connect(self._show_host)
        self.title = label(role="title", wraps=True)
        self.usage = label(wraps=True)
        self.bar = BudgetBar()
        self.table = Table("The skills in the host's order")
        self.table.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.table.chosen.connect(self._show_bar)
        self.table.opened.connect(self._open)
        self.note = label(role="muted", wraps=True)
        self.note.setContentsMargins(12, 4, 12, 5)
        heading = row(self.title, self.host, grows=self.title)
        top = column(heading, self.usage, self.bar, margins=(12, 10, 12, 4), gap=5)
        self.setLayout(column(top, self.table, self.note, grows=self.table))

    def show_result(self, result: Result) -> None:
        self._result = result
        chosen = self.host.currentText()
        self.host.clear()
        self.host.addItems([host.title for host in hosts_with_catalog(result)])
        self.host.setCurrentText(chosen)
        self.host.setVisible(self.host.count() > 1)
        self._show_host()

    def _show_host(self) -> None:
        assert self._result is not None
        host = hosts_with_catalog(self._result)[self.host.currentIndex()]
        catalog = self._catalog = host.catalog
        assert catalog is not None
        self.title.setText(f"{host.title} {catalog.summary}")
        self.usage.setText(usage(catalog_row(catalog)))
        self.note.setText(plain(" ".join(catalog.assumptions)))
        self.table.show_items(
            catalog.items,
            [
                Column("Skill, in the host's order", partial(_skill_cell, self._result)),
                Column("To the model", lambda item: status_cell(_BADGES[item.visibility]), 18),
                _number_column("Description length", "description_length", 18),
                _number_column("Budget used", "size", 13),
            ],
        )
        self._show_bar()

    def _show_bar(self) -> None:
        self.bar.show_catalog(self._catalog, self.table.item)

    def _open(self, item: CatalogItem) -> None:
        if self._result and item.key in self._result.by_key:
            self.opened.emit(self._result.by_key[item.key])


def _skill_cell(result: Result, item: CatalogItem) -> Cell:
    skill = result.by_key.get(item.key)
    return Cell(skill.label if skill else item.uri)


def _number_column(title: str, field: str, width: int) -> Column:
    number = attrgetter(field)
    return Column(title, lambda item: Cell(f"{number(item):,}"), width, number)
