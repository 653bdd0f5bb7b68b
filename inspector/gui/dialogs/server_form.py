"""How to reach one server: to connect once, or to save it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QTabWidget,
    QWidget,
)

from inspector.config.servers import saved_servers, variables
from inspector.config.servers.masked import shown_for_editing, unmasked
from inspector.gui.dialogs.async_dialog import WorkingDialog
from inspector.gui.dialogs.prompts import MARGINS, choose_file, choose_folder
from inspector.gui.widgets.banner import Banner
from inspector.gui.widgets.basics import button, column, field, label, row
from inspector.gui.worker import Worker
from inspector.model.command_lines import join_command, split_command
from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK
from inspector.model.target import OUR_CLIENT_NAME, Era, OAuth, ServerTarget, Transport
from inspector.sources import targets

_TRANSPORTS = {"Automatic": Transport.AUTO, "Streamable HTTP": Transport.HTTP, "Legacy SSE": Transport.SSE}
_ERAS = {
    "Automatic": Era.AUTO,
    "Modern (2026-07-28)": Era.MODERN,
    "Legacy (2025-11-25 and before)": Era.LEGACY,
}


def _lines(purpose: str, placeholder: str, lines: list[str], rows: int = 4) -> QPlainTextEdit:
    box = QPlainTextEdit("\n".join(lines))
    box.setAccessibleName(purpose)
    box.setProperty("role", "field")
    box.setPlaceholderText(placeholder)
    box.setTabChangesFocus(True)
    box.setFixedHeight(rows * box.fontMetrics().height() + 16)
    return box


def _choice(purpose: str, options: Mapping[str, object], chosen: object) -> QComboBox:
    """The first option stands if none has the chosen value."""
    box = QComboBox()
    box.setAccessibleName(purpose)
    for title, value in options.items():
        box.addItem(title)
        if value == chosen:
            box.setCurrentText(title)
    return box


def _filled(purpose: str, placeholder: str, value: object) -> QLineEdit:
    line = field(purpose, placeholder)
    line.setText(str(value or ""))
    return line


class ServerForm(WorkingDialog):
    """After it is accepted, `target` is set, and `wants_connection` and `is_lasting` say the rest."""

    def __init__(
        self, parent: QWidget, worker: Worker, original: ServerTarget, *, is_for_saving: bool = False
    ) -> None:
        """With `is_for_saving`, Enter saves the server, and connecting saves it too."""
        super().__init__(parent, worker)
        self._always_saves = is_for_saving or bool(original.saved_id)
        self.target = self._original = original
        given = shown_for_editing(original)
        self.wants_connection = False
        self.is_lasting = True
        if given.saved_id:
            self.setWindowTitle("Edit Server")
        elif is_for_saving:
            self.setWindowTitle("Add Server")
        else:
            self.setWindowTitle("Connection")
        self.setMinimumWidth(660)

        self.name = _filled("Name", "Needed only to save it", given.name)
        address = given.url or join_command(given.command)
        self.address = _filled("URL or command", "https://example.com/mcp   or   python server.py", address)
        self.headers = _lines(
            "Headers", "Authorization: Bearer ${TOKEN}", [f"{k}: {v}" for k, v in given.headers.items()]
        )
        self.env = _lines(
            "Environment",
            "NAME=value, or NAME alone to pass on your own",
            [*(f"{k}={v}" for k, v in given.env.items()), *given.passed_env],
        )
        self.inherit_env = QCheckBox("Give the command all of my environment variables")
        self.inherit_env.setChecked(given.inherit_env)
        self.cwd = _filled("Working directory", "The current folder", given.cwd)
        self.source = _filled("Source folder", "The folder that the server is meant to serve", given.source)
        self.build = _filled(
            "Build command", "Runs first, and after each save: npm run build", join_command(given.build)
        )
        self.watched = _lines(
            "Also watch",
            "Folders and files beside the server's own code, one to a line",
            [str(path) for path in given.watched],
            rows=2,
        )
        self.transport = _choice("Transport", _TRANSPORTS, given.transport)
        self.era = _choice("Protocol", _ERAS, given.era)
        self.timeout = QDoubleSpinBox(
            minimum=0.1, maximum=86_400, decimals=1, suffix=" s", value=given.timeout
        )
        self.client_name = _filled("Client name", OUR_CLIENT_NAME, given.client_name)
        self.second_look = QCheckBox("Also look as other clients would, which starts a command once more")
        self.second_look.setChecked(given.looks_again)
        self.concurrency = QSpinBox(minimum=1, maximum=256, value=given.concurrency)
        for box, purpose in ((self.timeout, "Timeout"), (self.concurrency, "Requests in flight")):
            box.setAccessibleName(purpose)
            box.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.ca_file = _filled("CA file", "Trusted as well as the system's authorities", given.ca_file)
        self.proxy = _filled("Proxy", "As HTTPS_PROXY and HTTP_PROXY say", given.proxy)
        self.client_id = _filled("Client id", "Registered automatically if empty", given.oauth.client_id)
        self.client_secret = _filled("Client secret", "", given.oauth.client_secret)
        self.client_secret.setEchoMode(QLineEdit.EchoMode.Password)
        self.issuer = _filled(
            "Issuer", "The authorization server that may get the secret", given.oauth.issuer
        )
        self.scope = _filled("Scopes", "As the server suggests", given.oauth.scope)
        self.metadata_url = _filled(
            "Client metadata URL",
            "In place of a client id: https://example.com/client.json",
            given.oauth.client_metadata_url,
        )
        self.redirect_uri = _filled(
            "Redirect URI",
            "On a free port, unless you give one: http://localhost:8080/callback",
            given.oauth.redirect_uri,
        )
        self.resource = _filled("Resource", "As the server names itself", given.oauth.resource)
        self.machine = QCheckBox("Sign in as the client, with no browser (client credentials)")
        self.machine.setChecked(given.oauth.client_credentials)

        self._cwd_row = self._with_chooser(self.cwd, is_folder=True)
        self._tabs = QTabWidget()
        self._tabs.setAccessibleName("Settings")
        self._general = self._page(
            "Server",
            self.name,
            self.address,
            self.headers,
            self.env,
            self.inherit_env,
            self.build,
            self._cwd_row,
            self._with_chooser(self.source, is_folder=True),
            self.watched,
        )
        self._page(
            "Protocol",
            self.era,
            self.transport,
            self.client_name,
            self.timeout,
            self.concurrency,
            self.second_look,
        )
        self._page("Network", self._with_chooser(self.ca_file, is_folder=False), self.proxy)
        self._page(
            "Sign-in",
            self.client_id,
            self.client_secret,
            self.issuer,
            self.metadata_url,
            self.redirect_uri,
            self.scope,
            self.resource,
            self.machine,
        )

        self.problem = Banner()
        self.save = button("Save", lambda: self.start(self._finish(saves=True)))
        self.connect_now = button("Connect", lambda: self.start(self._finish(saves=False)))
        if self._always_saves:
            self.connect_now.setText("Save and Connect")
        other, default = self.save, self.connect_now
        if is_for_saving:
            other, default = default, other
        default.setProperty("role", "primary")
        default.setDefault(True)
        note = label(
            f"Leave {MASK} as it is to keep a hidden secret. Secrets are saved in the system keyring."
            " ${NAME} takes a value from the environment.",
            "muted",
            wraps=True,
        )
        buttons = row(None, button("Cancel", self.reject), other, default)
        self.setLayout(column(self._tabs, self.problem, note, buttons, margins=MARGINS, gap=10))
        self.address.textChanged.connect(self._show_what_applies)
        self.build.textChanged.connect(self._show_what_applies)
        self._show_what_applies()
        self.address.setFocus()

    def _with_chooser(self, line: QLineEdit, *, is_folder: bool) -> QLayout:
        async def choose() -> None:
            title = line.accessibleName()
            if is_folder:
                path = await choose_folder(self, title)
            else:
                path = await choose_file(self, title, "Certificates (*.pem *.crt)")
            if path:
                line.setText(str(path))

        chooser = button("Choose…", lambda: self.start(choose()))
        chooser.setAccessibleName(f"Choose the {line.accessibleName().lower()}")
        layout = row(line, chooser)
        layout.setObjectName(line.accessibleName())
        return layout

    def _page(self, title: str, *rows: QWidget | QLayout) -> QFormLayout:
        page = QWidget()
        form = QFormLayout()
        form.setContentsMargins(0, 12, 0, 0)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for part in rows:
            if isinstance(part, QLayout):
                form.addRow(part.objectName(), part)
            else:
                form.addRow(part.accessibleName(), part)
        page.setLayout(form)
        self._tabs.addTab(page, title)
        return form

    def _is_url(self) -> bool:
        text = self.address.text().strip()
        return targets.is_url(text) or (text.startswith("${") and bool(self._original.url))

    def _show_what_applies(self) -> None:
        is_url = self._is_url()
        is_empty = not self.address.text().strip()
        self._general.setRowVisible(self.headers, is_url or is_empty)
        self._general.setRowVisible(self.env, not is_url)
        self._general.setRowVisible(self.inherit_env, not is_url)
        self._general.setRowVisible(self._cwd_row, not is_url or bool(self.build.text().strip()))
        self.transport.setEnabled(is_url)
        for index in (2, 3):
            self._tabs.setTabVisible(index, is_url or is_empty)

    def _read(self) -> ServerTarget:
        def text(line: QLineEdit) -> str | None:
            return line.text().strip() or None

        def path(line: QLineEdit) -> Path | None:
            typed = text(line)
            if typed is None:
                return None
            return _typed_path(typed)

        address = text(self.address)
        if address is None:
            raise InputError("Enter a URL or a command.")
        if self._is_url():
            oauth = OAuth(
                client_id=text(self.client_id),
                client_secret=text(self.client_secret),
                issuer=text(self.issuer),
                scope=text(self.scope),
                client_credentials=self.machine.isChecked(),
                redirect_uri=text(self.redirect_uri),
                client_metadata_url=text(self.metadata_url),
                resource=text(self.resource),
            )
            target = ServerTarget(
                targets.name_of_url(address),
                url=address,
                transport=_TRANSPORTS[self.transport.currentText()],
                headers=targets.parse_headers(self.headers.toPlainText().splitlines()),
                ca_file=path(self.ca_file),
                proxy=text(self.proxy),
                oauth=oauth,
            )
        else:
            typed = targets.command_line_target(split_command(address))
            assignments = [f"{name}={value}" for name, value in typed.env.items()]
            target = targets.with_env(typed, [*self.env.toPlainText().splitlines(), *assignments])
            target = replace(target, inherit_env=self.inherit_env.isChecked())
        build = tuple(split_command(self.build.text()))
        if target.command or build:
            target = replace(target, cwd=path(self.cwd))
        watched = filter(None, map(str.strip, self.watched.toPlainText().splitlines()))
        edited = replace(
            target,
            name=text(self.name) or target.name,
            era=_ERAS[self.era.currentText()],
            timeout=self.timeout.value(),
            concurrency=self.concurrency.value(),
            client_name=self.client_name.text().strip() or None,
            looks_again=self.second_look.isChecked(),
            source=path(self.source),
            build=build,
            watched=tuple(map(_typed_path, watched)),
            saved_id=self._original.saved_id,
            is_literal=self._original.is_literal,
            text_variables=self._original.text_variables,
            keeps_unset_variables=self._original.keeps_unset_variables,
            is_from_project=self._original.is_from_project,
        )
        return unmasked(edited, self._original)

    async def _finish(self, *, saves: bool) -> None:
        try:
            target = self._read()
            if saves or self._always_saves:
                if "${" not in (target.url or ""):
                    targets.checked(target)
                target, self.is_lasting = await self._worker.compute(saved_servers.save_server, target)
            if not saves:
                target = targets.checked(variables.expanded(target))
            self.target = target
        except (InputError, OSError) as error:
            self.problem.say(str(error))
            return
        self.wants_connection = not saves
        self.accept()


def _typed_path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 - `Path.expanduser` raises for `~skills`
