"""A page of review items. Each links to its line, and long lists expand in steps."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal

from inspector.gui.widgets.rich import RichView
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
        self._draw: Callable[[], None] = self.clear

    def show_items(self, about: object, template: str, **values: object) -> None:
        """Show a template. Lists stay expanded while `about` is unchanged."""
        if about != self._about:
            self._steps.clear()
        self._about = about
        self._draw = partial(self.show_template, about, template, view=self, **values)
        self._draw()

    # The methods below are called from the templates.

    def rows_of(self, name: str, at_first: int = _FIRST_ROWS) -> int:
        return at_first + _FURTHER_ROWS * self._steps[name]

    def is_open(self, name: str) -> bool:
        return name in self._steps

    def expand(self, name: str) -> None:
        self._steps[name] += 1
        self._draw()

    def go_to(self, item: ReviewItemRow, line: int | None = None) -> None:
        self.item_chosen.emit(item["uri"], line or next(iter(item["lines"]), None))
