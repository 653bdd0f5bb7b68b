"""A view for the inspector's own HTML. It loads nothing from disk or the network."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QSize, Qt, QUrl, Signal
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtWidgets import QSizePolicy, QTextBrowser

from inspector.gui import theme
from inspector.gui.icons import icon
from inspector.gui.widgets.templates import render

Action = Callable[[], object]


@functools.cache
def _style_sheet(colours: theme.Colours) -> str:
    return render("page.css", colours=colours)


class Links:
    """Maps generated `href`s to actions, so that no URL from a document is ever followed."""

    def __init__(self) -> None:
        self.actions: list[Action] = []

    def to(self, function: Callable[..., object], *arguments: object) -> str:
        """Return an `href` that calls the function when it is clicked."""
        self.actions.append(functools.partial(function, *arguments))
        return f"do:{len(self.actions) - 1}"


class RichView(QTextBrowser):
    markup_changed = Signal()

    def __init__(self, purpose: str, margin: int = 14) -> None:
        super().__init__()
        self.setAccessibleName(purpose)
        self.setOpenLinks(False)
        self.document().setDocumentMargin(margin)
        self._actions: Sequence[Action] = ()
        self._images: Mapping[str, QImage] = {}
        self._shown: tuple[str, theme.Colours] | None = None
        self._subject: object = None
        self.anchorClicked.connect(self._follow)

    def show_message(self, text: str) -> None:
        """Show one muted line instead of a page."""
        if text:
            self.show_template(None, "message.html", text=text)
        else:
            self.show_page(None, "")

    def show_template(self, subject: object, template: str, /, **values: object) -> None:
        """Render a template and show it. The template can call `Links.to` as `link`."""
        links = Links()
        self.show_page(subject, render(template, link=links.to, **values), links.actions)

    def show_page(
        self,
        subject: object,
        markup: str,
        actions: Sequence[Action] = (),
        images: Mapping[str, QImage] | None = None,
    ) -> None:
        """Show a page. The scroll position is kept while `subject` stays the same."""
        self._actions = actions
        self._images = images or {}
        shown = (markup, theme.colours())
        if shown != self._shown:
            self._shown = shown
            self._set_markup(markup, keeps_place=subject == self._subject)
        self._subject = subject

    def _set_markup(self, markup: str, *, keeps_place: bool) -> None:
        scrolled = self.verticalScrollBar().value()
        self.document().clear()
        if markup:
            self.document().setDefaultStyleSheet(self._style())
            self.setHtml(markup)
        if keeps_place and scrolled:
            self.document().size()  # force a layout, so that the page can scroll
            self.verticalScrollBar().setValue(scrolled)
        else:
            self.verticalScrollBar().setValue(0)
        self.markup_changed.emit()

    def _style(self) -> str:
        return _style_sheet(theme.colours())

    def show_again(self) -> None:
        """Render the page again, after a change of style."""
        if self._shown:
            self._set_markup(self._shown[0], keeps_place=True)

    def loadResource(self, type: int, name: QUrl | str) -> Any:
        address = QUrl(name).toString()
        if type == QTextDocument.ResourceType.ImageResource.value and address in self._images:
            return self._images[address]
        # Return a blank image: any other value, even `None`, would make Qt look for the name on disk.
        blank = QImage(1, 1, QImage.Format.Format_ARGB32)
        blank.fill(0)
        return blank

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "do" and url.path().isdecimal() and int(url.path()) < len(self._actions):
            self._actions[int(url.path())]()


class FittedView(RichView):
    """Text without a background that is as tall as its content, as one part of a page."""

    def __init__(self, purpose: str) -> None:
        super().__init__(purpose, 0)
        self.tallest: int | None = None  # above this height, the text scrolls
        self.setProperty("role", "fitted")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)

    def loadResource(self, type: int, name: QUrl | str) -> Any:
        """Also serve our icons, as `icon:NAME:TONE`."""
        address = QUrl(name)
        if address.scheme() != "icon":
            return super().loadResource(type, name)
        drawing, tone = address.path().split(":")
        return icon(drawing, theme.Tone(tone)).pixmap(QSize(14, 14), self.devicePixelRatio())

    def _fit(self) -> None:
        height = math.ceil(self.document().size().height())
        scrolls = self.tallest is not None and height > self.tallest
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(policy.ScrollBarAsNeeded if scrolls else policy.ScrollBarAlwaysOff)
        self.setFixedHeight(min(height, self.tallest or height))
