"""A tree view of any JSON value. Rows are created when their parent is expanded."""

import json
import textwrap
from collections import deque
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import QMenu, QStyleOptionViewItem, QTreeWidget, QTreeWidgetItem

from inspector.content import invisible
from inspector.gui import theme
from inspector.gui.widgets.basics import copy, set_context_menu, tooltip
from inspector.gui.widgets.matches import MatchDelegate, Search, qt_length, styled_range
from inspector.gui.widgets.tree_model import Index
from inspector.model.frozen import frozen
from inspector.model.text import count, one_line, shorten
from inspector.model.values import Json

_GROUP = 100  # the most children of a row; longer lists are split into groups
_OPENED_ROWS = 60
_OPENED_FOR_MATCHES = 600
_LONG_TEXT = 80
_LONGEST_LABEL = 300
_NUMBER = Qt.ItemDataRole.UserRole


@frozen(slots=True)
class _Node:
    key: str
    value: Json
    is_line: bool = False  # whether this row is one line of a long string
    group: "list[_Node] | None" = None  # a range of rows from a long list

    @property
    def has_rows(self) -> bool:
        if isinstance(self.value, str):
            return not self.is_line and (len(self.value) > _LONG_TEXT or "\n" in self.value)
        return bool(self.group or (isinstance(self.value, dict | list) and self.value))

    @property
    def prefix(self) -> str:
        if self.key and not self.group:
            return f"{_visible(self.key)}: "
        return ""

    @property
    def summary(self) -> str:
        value = self.value
        if self.group:
            return self.key
        if self.is_line:
            return _visible(value)
        if isinstance(value, str):
            return f'"{_visible(value)}"'
        if isinstance(value, list) and value:
            return f"[{count(len(value), 'item')}]"
        if isinstance(value, dict) and value:
            name = value.get("uri") or value.get("name")
            if isinstance(name, str):
                return f"{{{_visible(name)}, …}}"
            return f"{{{count(len(value), 'key')}}}"
        return json.dumps(value)

    @property
    def colour(self) -> str:
        colours = theme.colours()
        if self.is_line:
            return colours.ink
        if isinstance(self.value, str):
            return colours.good
        if self.has_rows:
            return colours.muted
        return colours.link

    @property
    def text(self) -> str:
        """The text that Copy puts on the clipboard."""
        if self.group:
            return "\n".join(node.text for node in self.group)
        if isinstance(self.value, str):
            return self.value
        return json.dumps(self.value, indent=2)

    def rows(self) -> "list[_Node]":
        if self.group:
            return self.group
        if isinstance(self.value, dict):
            return _grouped([_Node(key or '""', value) for key, value in self.value.items()])
        if isinstance(self.value, list):
            return _grouped([_Node(str(place), value) for place, value in enumerate(self.value)])
        return _grouped([_Node("", piece, is_line=True) for piece in _pieces(self.value)])

    def has_match_below(self, search: Search) -> bool:
        """Return whether any descendant of this row matches the search."""
        if self.group:
            return any(has_match({node.key: node.value}, search) for node in self.group)
        return has_match(self.value, search)


def _visible(text: str) -> str:
    return one_line(invisible.marked(shorten(text, _LONGEST_LABEL)))


def _pieces(text: str) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _LONG_TEXT, expand_tabs=False, replace_whitespace=False, drop_whitespace=False, break_on_hyphens=False
    )
    pieces = []
    for line in text.removesuffix("\n").split("\n"):
        if len(line) > _GROUP * _LONG_TEXT:  # textwrap is quadratic in a word's length
            pieces += [line[start : start + _LONG_TEXT] for start in range(0, len(line), _LONG_TEXT)]
        else:
            pieces += wrapper.wrap(line) or [""]
    return pieces


def _grouped(nodes: list[_Node]) -> list[_Node]:
    total = len(nodes)
    span = 1
    while len(nodes) > _GROUP:
        groups = []
        for start in range(0, len(nodes), _GROUP):
            last = min((start + _GROUP) * span, total) - 1
            groups.append(_Node(f"{start * span} … {last}", None, group=nodes[start : start + _GROUP]))
        nodes = groups
        span *= _GROUP
    return nodes


def has_match(value: Json, search: Search) -> bool:
    if search is None:
        return False
    if isinstance(value, dict):
        return any(search.search(key) or has_match(item, search) for key, item in value.items())
    if isinstance(value, list):
        return any(has_match(item, search) for item in value)
    if isinstance(value, str):
        return bool(search.search(value))
    return bool(search.search(json.dumps(value)))


class _JsonDelegate(MatchDelegate):
    def __init__(self, tree: "JsonTree") -> None:
        super().__init__(tree)
        self._tree = tree

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        node = self._tree.nodes[index.data(_NUMBER)]
        text = index.data()
        value = styled_range(qt_length(node.prefix), qt_length(text), node.colour)
        self.paint_text(painter, option, index, text, [value], len(node.prefix))


class JsonTree(QTreeWidget):
    def __init__(self, purpose: str) -> None:
        super().__init__()
        self.nodes: list[_Node] = []
        self.setAccessibleName(purpose)
        self.setProperty("role", "dense")
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setFont(theme.monospace())
        self._delegate = _JsonDelegate(self)
        self.setItemDelegate(self._delegate)
        self.itemExpanded.connect(self._fill)
        set_context_menu(self, self._fill_menu)

    def show_value(self, value: Json, search: Search = None) -> None:
        """Show a value, expanded to about a screenful or down to the first matches."""
        self.clear()
        self.nodes = []
        self._delegate.search = search
        root = _Node("", value)
        nodes = [root]
        if root.has_rows:
            nodes = root.rows()
        items = [self._item_for(node) for node in nodes]
        self.addTopLevelItems(items)
        first_match = self._open_matches(items, search)
        if first_match:
            self.setCurrentItem(first_match)
            self.scrollToItem(first_match, QTreeWidget.ScrollHint.PositionAtCenter)
        else:
            self._open_start(items)

    def _open_start(self, items: list[QTreeWidgetItem]) -> None:
        waiting = deque(items)
        while waiting and len(self.nodes) < _OPENED_ROWS:
            item = waiting.popleft()
            node = self._node_of(item)
            # `_meta` is the same in each request, and would push the parameters out of view.
            if node.has_rows and node.key != "_meta":
                waiting += self._open(item)

    def _open_matches(self, items: list[QTreeWidgetItem], search: Search) -> QTreeWidgetItem | None:
        if search is None:
            return None
        first = None
        for item in items:
            if first and len(self.nodes) > _OPENED_FOR_MATCHES:
                break
            node = self._node_of(item)
            if node.has_rows and node.has_match_below(search):
                inner = self._open_matches(self._open(item), search)
                first = first or inner or item
            elif search.search(item.text(0)):
                first = first or item
        return first

    def _open(self, item: QTreeWidgetItem) -> list[QTreeWidgetItem]:
        children = self._fill(item)
        item.setExpanded(True)
        return children

    def _fill(self, item: QTreeWidgetItem) -> list[QTreeWidgetItem]:
        if item.childCount():
            return []
        children = [self._item_for(node) for node in self._node_of(item).rows()]
        item.addChildren(children)
        return children

    def _item_for(self, node: _Node) -> QTreeWidgetItem:
        text = node.prefix + node.summary
        item = QTreeWidgetItem([text])
        item.setData(0, _NUMBER, len(self.nodes))
        item.setToolTip(0, tooltip(text))
        if node.has_rows:
            item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        self.nodes.append(node)
        return item

    def _node_of(self, item: QTreeWidgetItem) -> _Node:
        number: int = item.data(0, _NUMBER)
        return self.nodes[number]

    def _fill_menu(self, menu: QMenu) -> None:
        item = self.currentItem()
        if item:
            menu.addAction("Copy Value", partial(copy, self._node_of(item).text))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        item = self.currentItem()
        if item and event.matches(QKeySequence.StandardKey.Copy):
            copy(self._node_of(item).text)
        elif event.text() != "*":  # Qt would open every row, however many
            super().keyPressEvent(event)
