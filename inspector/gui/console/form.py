"""The form for editing a manual request."""

from collections.abc import Mapping
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QSizePolicy

from inspector.gui import theme
from inspector.gui.console.json_editor import COMPLETION_KEY, JsonEditor
from inspector.gui.widgets.basics import Panel, TextBox, button, choice, column, field, label, row
from inspector.gui.widgets.keys import key_name, with_key
from inspector.inspection.manual.templates import TEMPLATES, from_template, uris_for
from inspector.model.errors import InputError
from inspector.model.evidence.capture import MODERN_REVISION, Capture
from inspector.model.manual_request import ManualRequest, refuse_tool_call
from inspector.model.secrets.detect import MASK
from inspector.model.settings.target import OUR_CLIENT_NAME, Era, ServerTarget
from inspector.model.text import one_line
from inspector.model.values import string
from inspector.sources.targets import parse_headers
from inspector.sources.wire.identity import DEFAULT_IDENTITY

_ERAS = {Era.AUTO: "Automatic", Era.MODERN: MODERN_REVISION, Era.LEGACY: "Older protocol"}
_HINT = "{key} completes a URI. _meta keys override defaults; null removes one."


class RequestForm(Panel):
    send_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._target = ServerTarget("")
        self._capture: Capture | None = None
        self._uris: dict[str, list[str]] = {}  # by method
        self.method = QComboBox(
            editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert, maxVisibleItems=20
        )
        self.method.setAccessibleName("Method")
        self.method.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.method.addItems(list(TEMPLATES))
        self.send = button("Send", self.send_wanted.emit, "primary")
        self.send.setToolTip(with_key("Send", "Ctrl+Return"))
        self.params = JsonEditor("Parameters", self._listed_uris)
        self.hint = label(role="muted", wraps=True)

        self.era = choice("Protocol version", _ERAS.values())
        self.client_name = field("Client name")
        self.capabilities = JsonEditor("Capabilities")
        self.headers = TextBox("Headers")
        self.headers.setPlaceholderText("Name: value. An Mcp-* header with no value is not sent.")
        self.keeps = QCheckBox("Keep the connection for the next request")
        self.keeps.setToolTip("Otherwise each request reconnects, so a command runs your latest code.")
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        for editor in (self.capabilities, self.headers):
            editor.setFixedHeight(2 * editor.fontMetrics().height() + 20)
        self._rows = QFormLayout()
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(5)
        self._rows.addRow("Protocol", row(self.era, label("Client name"), self.client_name, gap=8))
        self._rows.addRow("Capabilities", self.capabilities)
        self._rows.addRow("Headers", self.headers)
        self._rows.addRow("", self.keeps)
        self.params.setMinimumHeight(70)
        parts = (row(self.method, self.send), self.params, self.hint, self._rows)
        self.setLayout(column(*parts, margins=(12, 10, 12, 6), gap=6, grows=self.params))
        fields = (self.method, self.params, self.era, self.client_name, self.capabilities, self.headers)
        for one, following in pairwise((*fields, self.keeps, self.send)):
            self.setTabOrder(one, following)

    def _connect(self) -> None:
        self.method.textActivated.connect(self._use_template)
        self.method.editTextChanged.connect(self._show_problem)
        for editor in (self.params, self.capabilities):
            editor.checked.connect(self._show_problem)
        self.headers.textChanged.connect(self._show_problem)

    def set_target(self, target: ServerTarget, capture: Capture | None) -> None:
        """Set the server to send to. URIs are completed from `capture`, whose secrets are masked."""
        self._target = target
        self._rows.setRowVisible(self.headers, bool(target.url))
        if capture is not self._capture:
            self._capture = capture
            self._uris = {}

    def show_request(self, request: ManualRequest) -> None:
        target = self._target
        self.method.setCurrentIndex(self.method.findText(request.method))
        self.method.setEditText(one_line(request.method))
        self.params.show_value(request.params)
        self.era.setCurrentIndex(list(_ERAS).index(request.era or target.era))
        self.client_name.setText(request.client_name or target.client_name or OUR_CLIENT_NAME)
        capabilities = request.capabilities
        if capabilities is None:
            capabilities = DEFAULT_IDENTITY.capabilities
        self.capabilities.show_value(capabilities, indent=None)
        if request.headers is None:
            self.show_headers(dict.fromkeys(target.headers, MASK))
        else:
            self.show_headers(request.headers)

    def show_headers(self, headers: Mapping[str, str]) -> None:
        """Replace the headers. The undo history is cleared, since it could restore a typed credential."""
        self.headers.setPlainText("\n".join(f"{name}: {value}" for name, value in headers.items()))

    def request(self) -> ManualRequest | None:
        """Return the request. If it is invalid, move the cursor to the error and return `None`."""
        if self._problem() is None:
            return ManualRequest(
                self.method.currentText().strip(),
                self.params.value(),
                self._typed_headers(),
                list(_ERAS)[self.era.currentIndex()],
                self.client_name.text().strip() or None,
                self.capabilities.value(),
                self.keeps.isChecked(),
            )
        self.capabilities.go_to_problem()
        self.params.go_to_problem()
        return None

    def recolour(self) -> None:
        self.params.recolour()
        self.capabilities.recolour()

    def _typed_headers(self) -> dict[str, str]:
        if not self._target.url:
            return {}
        return parse_headers(self.headers.toPlainText().splitlines())

    def _problem(self) -> str | None:
        if self.params.problem:
            return str(self.params.problem)
        if self.capabilities.problem:
            return f"Capabilities: {self.capabilities.problem}"
        try:
            refuse_tool_call(self.method.currentText())
            self._typed_headers()
        except InputError as error:
            return str(error)
        return None

    def _show_problem(self) -> None:
        problem = self._problem()
        self.hint.setText(problem or _HINT.format(key=key_name(COMPLETION_KEY)))
        colour = theme.colours().muted
        if problem:
            colour = theme.colours().bad
        self.hint.setStyleSheet(f"color: {colour}")

    def _listed_uris(self) -> list[str]:
        method = self.method.currentText().strip()
        if method not in self._uris:
            self._uris[method] = uris_for(method, self._capture)
        return self._uris[method]

    def _use_template(self, method: str) -> None:
        if method not in TEMPLATES:
            return
        near = ""
        if self.params.problem is None:
            near = string(self.params.value(), "uri") or ""
        self.params.show_value(from_template(method, self._capture, near).params)

    def focus_parameters(self) -> None:
        self.params.setFocus(Qt.FocusReason.ShortcutFocusReason)
