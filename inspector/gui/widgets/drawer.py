"""The bottom pane, which is collapsed until it is wanted."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTabWidget, QWidget

from inspector.gui.widgets.basics import icon_button, set_icon, set_purpose

_LARGEST_SHARE = 0.45  # of the total height, unless the user drags the pane taller
_SMALLEST_PAGE = 24


class Drawer(QSplitter):
    changed = Signal()  # the pane was collapsed or expanded

    def __init__(self, above: QWidget, tabs: QTabWidget) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.is_folded = True
        self._was_dismissed = False
        self._is_suggested = False  # it is expanded, but the user did not ask for that
        self.dragged_height = 0  # once the user has chosen a height, it stays
        self._needed = 0
        self._above = above
        self._tabs = tabs
        self.button = icon_button("down", "", self.toggle)
        tabs.setCornerWidget(self.button)
        tabs.tabBarClicked.connect(self.unfold)
        self.setHandleWidth(1)
        self.setChildrenCollapsible(False)
        self.addWidget(above)
        self.addWidget(tabs)
        self.setStretchFactor(0, 1)
        self.splitterMoved.connect(self._on_drag)
        self.set_folded(True)

    def need(self, height: int) -> None:
        """Set the height that the current page needs."""
        if height != self._needed:
            self._needed = height
            self._fit()

    def toggle(self) -> None:
        self._was_dismissed = not self.is_folded
        self.set_folded(not self.is_folded)

    def suggest(self) -> None:
        """Expand the pane for something new, unless the user has collapsed it."""
        if self.is_folded and not self._was_dismissed:
            self.unfold()
            self._is_suggested = True

    def withdraw(self) -> None:
        """Collapse the pane if only `suggest` expanded it."""
        if self._is_suggested:
            self.set_folded(True)

    def unfold(self) -> None:
        self._is_suggested = False
        if self.is_folded:
            self.set_folded(False)

    def remembered(self) -> list[str]:
        return [str(self.dragged_height)]

    def restore(self, remembered: list[str]) -> None:
        self.dragged_height = next((int(word) for word in remembered if word.isdecimal()), 0)
        self._fit()

    def forget_drag(self) -> None:
        self.restore([])

    def set_folded(self, is_folded: bool) -> None:
        self.is_folded = is_folded
        self._is_suggested = False
        if is_folded:
            set_icon(self.button, "up")
            set_purpose(self.button, "Expand the bottom pane")
        else:
            set_icon(self.button, "down")
            set_purpose(self.button, "Collapse the bottom pane")
        pages = self._tabs.findChild(QStackedWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        assert pages
        pages.setHidden(is_folded)
        self._tabs.tabBar().setProperty("folded", is_folded)
        self._tabs.tabBar().style().polish(self._tabs.tabBar())
        self._fit()
        self.changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        bar = self._tabs.tabBar().sizeHint().height() + 1
        if self.is_folded:
            self._tabs.setMinimumHeight(bar)
            height = bar
        else:
            self._tabs.setMinimumHeight(bar + _SMALLEST_PAGE)
            height = self.dragged_height or min(bar + self._needed, int(self.height() * _LARGEST_SHARE))
        if not self._above.isHidden():
            self.setSizes([max(1, self.height() - self.handleWidth() - height), height])

    def _on_drag(self) -> None:
        self.dragged_height = self.sizes()[1]
        self.unfold()
