"""The manual: the pages of `docs/`. Wheels and the bundle include them, so it works offline."""

import html
import math
import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QTextCursor
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from inspector.content import links
from inspector.content.links import anchor_of
from inspector.gui import theme
from inspector.gui.widgets.basics import Panel, column, field, open_url, splitter
from inspector.gui.widgets.highlighting import coloured
from inspector.gui.widgets.rich import Links, RichView
from inspector.gui.widgets.templates import render

SECTIONS = {
    "Start here": "walk-through no-skills window command-line",
    "Debug a server": (
        "connecting client-configs watching traffic console relay source-folder archives sites git"
    ),
    "Read and compare": "home browsing review marks cost comparing",
    "Gate a build": "project ci deployed",
    "Look up": "rules causes hosts formats platforms limits glossary",
}
_PICTURE_WIDTH = 680


class Chapter(NamedTuple):
    name: str  # the file name
    section: str
    title: str
    text: str


def manual_folder() -> Path:
    packaged = theme.data_file("manual")
    if packaged.is_dir():
        return packaged
    return theme.data_file().parents[1] / "docs"  # in a checkout


def chapters() -> list[Chapter]:
    """Return the pages of the manual, in the order of `SECTIONS`."""
    paths = {path.stem: path for path in manual_folder().glob("*.md")}
    found = []
    for section, names in SECTIONS.items():
        for path in filter(None, map(paths.get, names.split())):
            text = path.read_text("utf-8")
            found.append(Chapter(path.name, section, text.partition("\n")[0].lstrip("# "), text))
    return found


def _column_shares(tokens: Sequence[Token]) -> list[int]:
    """Return a percentage for each column of the table that starts here. Qt would squeeze the short ones."""
    rows: list[list[str]] = []
    for token in takewhile(lambda each: each.type != "table_close", tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append("".join(child.content for child in token.children or ()))
    weights = [_weight(cells) for cells in zip(*rows, strict=False)]
    return [round(100 * weight / sum(weights)) for weight in weights]


def _weight(cells: Sequence[str]) -> float:
    """Return a column's need for width: long text can wrap, but a long word cannot."""
    longest_word = max(map(len, re.split("[ /]", " ".join(cells))))
    return math.sqrt(max(map(len, cells)) + 1) + longest_word / 2


class _ManualRenderer(RendererHTML):
    def __init__(self, follow: Callable[[str], None]) -> None:
        super().__init__()
        self.links = Links()
        self.images: dict[str, QImage] = {}
        self._follow = follow
        self._shares: list[int] = []

    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        address = str(tokens[idx].attrs["href"])
        if "/" in address and not address.startswith("https://"):
            return "<a>"  # source code and development notes are not in the manual
        return f'<a href="{self.links.to(self._follow, address)}">'

    def heading_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        anchor = anchor_of(tokens[idx + 1].content)
        return f'<{tokens[idx].tag}><a name="{anchor}"></a>'

    def image(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        name = str(tokens[idx].attrs["src"])
        image = QImage(manual_folder() / name)
        if image.width() > _PICTURE_WIDTH:
            image = image.scaledToWidth(_PICTURE_WIDTH, Qt.TransformationMode.SmoothTransformation)
        self.images[name] = image
        return f'<img src="{html.escape(name)}">'

    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        code = tokens[idx].content.rstrip("\n")
        runs = coloured(code, tokens[idx].info, theme.colours().is_dark)
        return render("markdown_code.html", caption="", runs=runs)

    def table_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        self._shares = _column_shares(tokens[idx:])
        return '<table class="grid" cellspacing="0" width="100%">'

    def th_open(self, *_: Any) -> str:
        return f'<th width="{self._shares.pop(0)}%">'


class ManualView(Panel):
    def __init__(self) -> None:
        super().__init__()
        self._chapters: dict[int, Chapter] = {}  # by row in the table of contents
        self._headings: dict[str, QListWidgetItem] = {}
        self.search = field("Search the manual", "Search the manual", clearable=True)
        self.contents = QListWidget()
        self.contents.setAccessibleName("Contents")
        self.contents.setWordWrap(True)
        self._fill_contents()
        self.page = RichView("Manual", 18)
        self.contents.currentRowChanged.connect(self.refresh)
        self.search.textChanged.connect(self._on_search)
        self.search.returnPressed.connect(self._find_next)
        side = Panel(column(self.search, self.contents, margins=(8, 8, 8, 8), gap=6))
        self.setLayout(column(splitter((side, 230), (self.page, 770))))
        self.contents.setCurrentRow(min(self._chapters))

    def refresh(self) -> None:
        chapter = self._chapters.get(self.contents.currentRow())
        if chapter is None:
            self.page.show_message("No page of the manual has that text.")
            return
        parser = links.parser()
        renderer = _ManualRenderer(self.follow)
        markup = renderer.render(parser.parse(chapter.text), parser.options, {})
        self.page.show_page(chapter.name, markup, renderer.links.actions, renderer.images)
        self.page.moveCursor(QTextCursor.MoveOperation.Start)
        self.page.find(self.search.text().strip())

    def follow(self, address: str) -> None:
        if address.startswith("https://"):
            open_url(address)
            return
        name, _, anchor = address.partition("#")
        self.search.clear()
        for row, chapter in self._chapters.items():
            if chapter.name == name:
                self.contents.setCurrentRow(row)
        self.page.scrollToAnchor(anchor)

    def _fill_contents(self) -> None:
        bold = self.contents.font()
        bold.setBold(True)
        for chapter in chapters():
            if chapter.section not in self._headings:
                heading = QListWidgetItem(chapter.section, self.contents)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                heading.setFont(bold)
                heading.setTextAlignment(Qt.AlignmentFlag.AlignBottom)
                heading.setSizeHint(QSize(0, self.fontMetrics().height() + 14))
                self._headings[chapter.section] = heading
            self._chapters[self.contents.count()] = chapter
            self.contents.addItem(chapter.title)

    def _on_search(self) -> None:
        wanted = self.search.text().strip().casefold()
        rows = [row for row, chapter in self._chapters.items() if wanted in chapter.text.casefold()]
        for row in self._chapters:
            self.contents.setRowHidden(row, row not in rows)
        sections = {self._chapters[row].section for row in rows}
        for section, heading in self._headings.items():
            heading.setHidden(section not in sections)
        if self.contents.currentRow() not in rows:
            self.contents.setCurrentRow(min(rows, default=-1))
        self.refresh()

    def _find_next(self) -> None:
        if not self.page.find(self.search.text().strip()):
            self.refresh()
