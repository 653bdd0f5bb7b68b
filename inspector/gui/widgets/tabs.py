"""Tabs that are shown only when they apply, and filled only when they are current."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QTabWidget, QWidget

Fillers = dict[str, Callable[[], object]]  # by tab title, the function that fills the tab


class LazyTabs(QTabWidget):
    def __init__(self, purpose: str, pages: Mapping[str, QWidget]) -> None:
        super().__init__()
        self.setAccessibleName(purpose)
        self.pages = dict(pages)
        self._fillers: Mapping[str, Callable[[], object]] = {}
        self._wanted = ""
        self._is_arranging = False
        for title, page in pages.items():
            self.addTab(page, title)
        self.currentChanged.connect(self._on_switch)

    @property
    def front(self) -> str:
        return list(self.pages)[self.currentIndex()]

    def set_count(self, title: str, number: int) -> None:
        text = title
        if number:
            text = f"{title} ({number:,})"
        self.setTabText(list(self.pages).index(title), text)

    def offered(self) -> list[str]:
        return [title for title in self.pages if title in self._fillers]

    def offer(self, fillers: Mapping[str, Callable[[], object]], front: str | None = None) -> None:
        """Show the tabs in `fillers`. Select `front`, or else the user's last choice if it applies."""
        self._fillers = fillers
        self._wanted = front or self._wanted
        self._is_arranging = True
        for index, title in enumerate(self.pages):
            self.setTabVisible(index, title in fillers)
        if fillers:
            title = self._wanted
            if title not in fillers:
                title = self.offered()[0]
            self.setCurrentWidget(self.pages[title])
            fillers[self.front]()
        self._is_arranging = False
        self.setVisible(bool(fillers))

    def fill_again(self, *titles: str) -> None:
        """Refill the current tab if its title is in `titles`."""
        if self.front in titles and self.front in self._fillers:
            self._fillers[self.front]()

    def _on_switch(self) -> None:
        if not self._is_arranging and self.front in self._fillers:
            self._wanted = self.front
            self._fillers[self.front]()
