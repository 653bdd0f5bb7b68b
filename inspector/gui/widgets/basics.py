"""Helpers that create labels, buttons and layouts in one line."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QPoint, QSize, Qt, QUrl
from PySide6.QtGui import (
    QAction,
    QDesktopServices,
    QGuiApplication,
    QHelpEvent,
    QKeyEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from inspector.gui import theme
from inspector.gui.icons import icon
from inspector.model.text import CODE_SPAN, OPTION_HINT, TERMINAL_STEP, one_line, printable, shorten

Part = QWidget | QLayout | None  # `None` is a stretch
Margins = tuple[int, int, int, int]  # left, top, right, bottom

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def escaped(text: str, width: int = 4000) -> str:
    """Escape text for Qt, which treats any string that looks like HTML as HTML."""
    return html.escape(printable(shorten(text, width)))


def prose(text: str, width: int = 4000) -> str:
    """Convert a message to rich text, with each span in backticks in a fixed-width font."""
    style = monospace_style()
    return CODE_SPAN.sub(lambda found: f'<span style="{style}">{found[1]}</span>', escaped(text, width))


def for_window(advice: str) -> str:
    """Return a fix or an error without the commands and options that are for the terminal."""
    return OPTION_HINT.sub("", TERMINAL_STEP.sub("", advice))


def plain(text: str) -> str:
    """Convert a message to plain text, with quotes for its backticks."""
    return CODE_SPAN.sub(r"“\1”", for_window(text))


def monospace_style() -> str:
    font = theme.monospace()
    return f"font-family: {', '.join(map(repr, font.families()))}; font-size: {font.pointSizeF()}pt"


def tooltip(text: str) -> str:
    if not text:
        return ""
    return f"<qt>{escaped(text, 1000)}</qt>"


def copy(text: str) -> None:
    QGuiApplication.clipboard().setText(text)


def open_url(url: str | QUrl) -> None:
    QDesktopServices.openUrl(QUrl(url))


def label(text: str = "", role: str = "", *, wraps: bool = False, scale: float = 1) -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    made.setWordWrap(wraps)
    if scale != 1:
        enlarge(made, scale)
    return made


def enlarge(widget: QWidget, scale: float) -> None:
    font = widget.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(True)
    widget.setFont(font)


def set_font_size(view: QWidget, points: float) -> None:
    """Set the font size with a style sheet, since a size from `setFont` is lost when the view is restyled."""
    view.setStyleSheet(f"QTextEdit, QPlainTextEdit {{ font-size: {points:.1f}pt; }}")
    view.ensurePolished()


class _EnterButton(QPushButton):
    """A button that Enter presses while it has the focus. Qt would press the dialog's default button."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.click()
        else:
            super().keyPressEvent(event)


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    made = _EnterButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: on_click())
    return made


def chip(text: str, on_click: Callable[[], object]) -> QPushButton:
    """Return a small button that toggles."""
    made = button(text, on_click, "chip")
    made.setCheckable(True)
    return made


def icon_button(name: str, purpose: str, on_click: Callable[[], object]) -> QPushButton:
    made = button("", on_click, "quiet")
    set_icon(made, name)
    set_purpose(made, purpose)
    return made


def set_purpose(widget: QWidget, purpose: str) -> None:
    """Set the tooltip and accessible name of a widget whose own text does not say what it does."""
    widget.setToolTip(purpose)
    widget.setAccessibleName(purpose)


def set_icon(control: QPushButton | QAction, name: str) -> None:
    """Set an icon that `recolour_icons` draws again when the theme changes."""
    control.setProperty("drawing", name)
    control.setIcon(icon(name))


def recolour_icons(parent: QWidget) -> None:
    controls: list[QPushButton | QAction] = [*parent.findChildren(QPushButton), *parent.findChildren(QAction)]
    for control in controls:
        if control.property("drawing"):
            set_icon(control, control.property("drawing"))


def set_context_menu(view: QAbstractScrollArea, fill: Callable[[QMenu], None]) -> None:
    """Call `fill` with a new menu at each right click, and show the menu unless it is empty."""

    def show(at: QPoint) -> None:
        menu = QMenu(view)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        fill(menu)
        if menu.isEmpty():
            menu.deleteLater()
        else:
            menu.popup(view.viewport().mapToGlobal(at))

    view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    view.customContextMenuRequested.connect(show)


def choice(purpose: str, items: Iterable[str] = ()) -> QComboBox:
    made = QComboBox()
    made.setAccessibleName(purpose)
    made.addItems(list(items))
    return made


def field(purpose: str, placeholder: str = "", *, clearable: bool = False) -> QLineEdit:
    made = QLineEdit(clearButtonEnabled=clearable)
    made.setAccessibleName(purpose)
    made.setPlaceholderText(placeholder)
    return made


def _filled(
    layout: QBoxLayout, parts: tuple[Part, ...], margins: Margins, gap: int, grows: Part
) -> QBoxLayout:
    layout.setContentsMargins(*margins)
    layout.setSpacing(gap)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    if grows:
        layout.setStretchFactor(grows, 1000)  # a `None` stretch gets room only while `grows` is hidden
    return layout


def row(*parts: Part, margins: Margins = (0, 0, 0, 0), gap: int = 6, grows: Part = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margins, gap, grows)


def column(*parts: Part, margins: Margins = (0, 0, 0, 0), gap: int = 0, grows: Part = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margins, gap, grows)


def splitter(*parts: tuple[QWidget, int], vertical: bool = False) -> QSplitter:
    made = QSplitter()
    if vertical:
        made.setOrientation(Qt.Orientation.Vertical)
    made.setHandleWidth(1)
    made.setChildrenCollapsible(False)
    for widget, _ in parts:
        made.addWidget(widget)
    made.setSizes([size for _, size in parts])
    return made


def container(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def stack(*pages: QWidget) -> QStackedWidget:
    made = QStackedWidget()
    for page in pages:
        made.addWidget(page)
    return made


class Panel(QWidget):
    """A widget with a background. The style sheet chooses the background by `role`."""

    def __init__(self, layout: QLayout | None = None, role: str = "card") -> None:
        super().__init__()
        self.setProperty("role", role)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        if layout:
            self.setLayout(layout)


class AddressBox(QComboBox):
    """An editable list for entering a target."""

    def __init__(self, purpose: str, placeholder: str) -> None:
        super().__init__(maxVisibleItems=24, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.line = field(purpose, placeholder)
        self.setLineEdit(self.line)
        self.setAccessibleName(purpose)
        self.setCompleter(None)  # type: ignore[arg-type]  # it would complete `demo` to `demo-next`
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    @property
    def text(self) -> str:
        return self.currentText().strip()


class TextBox(QPlainTextEdit):
    """A field for several lines of text in a fixed-width font."""

    def __init__(self, purpose: str) -> None:
        super().__init__(tabChangesFocus=True)
        self.setAccessibleName(purpose)
        self.setProperty("role", "field")
        self.setFont(theme.monospace())


class ReadOnlyText(QPlainTextEdit):
    """Text in a fixed-width font, which can be selected with the keyboard too."""

    def __init__(self, purpose: str, parent: QWidget | None = None) -> None:
        super().__init__(parent, readOnly=True)
        self.setAccessibleName(purpose)
        self.setFont(theme.monospace())
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )


class ShortLabel(QLabel):
    """One line of plain text, elided in the middle when it does not fit."""

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self._whole = ""
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_text(self, text: str) -> None:
        self.setText(one_line(shorten(text, 1000)))
        self._whole = text

    def event(self, event: QEvent) -> bool:
        # With `setToolTip`, a screen reader would be given the tip's markup as a description.
        if event.type() is QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tooltip(self._whole), self)
            return True
        return super().event(event)

    def minimumSizeHint(self) -> QSize:
        return QSize(40, super().minimumSizeHint().height())

    def text_that_fits(self) -> str:
        return self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.contentsRect().width()
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(self.contentsRect(), self.alignment(), self.text_that_fits())
