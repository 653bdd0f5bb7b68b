"""A page of review items. Each links to its line, and long lists expand in steps."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal

from inspector.gui.widgets.rich import Links, RichView
from inspector.gui.widgets.templates import render
from inspector.reports.types import ReviewItemRow

_FIRST_ROWS = 8
_FURTHER_ROWS = 100


class ReviewPage(RichView):
    item_chosen = Signal(str, object)  # the URI of a file, and a line or `None`
    skill_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__("Review", 12)
        self._about: object = None
        self._steps: Counter[str] = Counter()  # how often each list was expanded
        self._links = Links()
        self._draw: Callable[[], None] | None = None

    def show_items(
        self, about: object, template: str, read: Callable[[], object] | None = None, **values: object
    ) -> None:
        """Render a template. Lists stay expanded while `about` is unchanged. `read` reads unread files."""
        if about != self._about:
            self._steps.clear()
        self._about = about
        self._draw = partial(self.show_items, about, template, read, **values)
        self._links = Links()
        read_link = ""
        if read:
            read_link = self._links.to(read)
        markup = render(template, go=self, read=read_link, **values)
        self.show_page(about, markup, self._links.actions)

    # The methods below are called from the templates.

    def rows_of(self, name: str, at_first: int = _FIRST_ROWS) -> int:
        return at_first + _FURTHER_ROWS * self._steps[name]

    def is_open(self, name: str) -> bool:
        return name in self._steps

    def to_open(self, name: str) -> str:
        return self._links.to(partial(self._open, name))

    def to_item(self, fact: ReviewItemRow, line: int | None = None) -> str:
        line = line or next(iter(fact["lines"]), None)
        return self._links.to(partial(self.item_chosen.emit, fact["uri"], line))

    def to_skill(self, key: str) -> str:
        return self._links.to(partial(self.skill_chosen.emit, key))

    def _open(self, name: str) -> None:
        self._steps[name] += 1
        if self._draw:
            self._draw()
