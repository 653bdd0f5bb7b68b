"""The dialog for a server's connection settings, to connect once or to save the server."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QSpinBox,
    QTabWidget,
    QWidget,
)

from inspector.config.servers import saved_servers, variables
from inspector.config.servers.masked import masked, shown_for_editing, unmasked
from inspector.gui.dialogs.async_dialog import AsyncDialog
from inspector.gui.dialogs.prompts import MARGINS, choose_file, choose_folder
from inspector.gui.widgets.basics import button, choice, column, field, label, row
from inspector.gui.worker import Worker
from inspector.model.command_lines import expand_home, join_command, split_command
from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK
from inspector.model.settings.declare import MAX_SECONDS, Setting, ValueKind
from inspector.model.settings.target import COMMAND_SETTINGS, SETTINGS, ServerTarget, with_settings
from inspector.sources import targets
from inspector.sources.archives.formats import PATTERNS


def _lines(placeholder: str, lines: list[str], rows: int = 3) -> QPlainTextEdit:
    box = QPlainTextEdit("\n".join(lines))
    box.setProperty("role", "field")
    box.setPlaceholderText(placeholder)
    box.setTabChangesFocus(True)
    box.setFixedHeight(rows * box.fontMetrics().height() + 16)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)  # or the rows spread out
    return box


def _line(purpose: str, placeholder: str, value: object) -> QLineEdit:
    line = field(purpose, placeholder)
    line.setText(str(value or ""))
    return line


def _editor(setting: Setting, target: ServerTarget) -> QWidget:
    """Return a widget that shows a setting of the target."""
    value = setting.value_in(target)
    hint = setting.help.removesuffix(".")
    match setting.kind:
        case ValueKind.SWITCH:
            switch = QCheckBox(hint)
            switch.setChecked(value)
            return switch
        case ValueKind.CHOICE:
            box = choice(setting.label, setting.choices.values())
            box.setCurrentText(setting.choices.get(value, ""))
            return box
        case ValueKind.SECONDS:
            least = 0.1 if setting.default else 0
            # The box rounds and clamps its value, so it must fit one that was set elsewhere.
            decimals = next((digits for digits in range(1, 9) if round(value, digits) == value), 9)
            seconds = QDoubleSpinBox(decimals=decimals, suffix=" s")
            seconds.setRange(min(least, value), MAX_SECONDS)
            seconds.setValue(value)
            seconds.setToolTip(hint)
            if not least:
                seconds.setSpecialValueText("0 s (off)")
            return seconds
        case ValueKind.COUNT:
            number = QSpinBox(minimum=setting.limits[0], maximum=setting.limits[1], value=value)
            number.setToolTip(hint)
            return number
        case ValueKind.HEADERS:
            return _lines("Authorization: Bearer ${TOKEN}", [f"{k}: {v}" for k, v in value.items()])
        case ValueKind.ENVIRONMENT:
            lines = [*(f"{k}={v}" for k, v in value.items()), *target.passed_env]
            return _lines("NAME=value, or NAME alone to pass on your own value", lines)
        case ValueKind.PATHS:
            return _lines(f"{hint}, one per line", list(map(str, value)), rows=2)
        case ValueKind.COMMAND:
            value = join_command(value)
    line = _line(setting.label, hint, value)
    if setting.kind is ValueKind.SECRET:
        line.setEchoMode(QLineEdit.EchoMode.Password)
    return line


def _with_edit(target: ServerTarget, setting: Setting, editor: Any) -> ServerTarget:
    """Return a copy of the target in which the setting has the value from its widget."""
    match setting.kind:
        case ValueKind.SWITCH:
            value = editor.isChecked()
        case ValueKind.CHOICE:
            value = list(setting.choices)[editor.currentIndex()]
        case ValueKind.SECONDS | ValueKind.COUNT:
            value = editor.value()
        case ValueKind.HEADERS:
            value = targets.parse_headers(editor.toPlainText().splitlines())
        case ValueKind.ENVIRONMENT:
            # Variables typed before the command override those in the box.
            typed = [f"{name}={text}" for name, text in target.env.items()]
            return targets.with_env(target, [*editor.toPlainText().splitlines(), *typed])
        case ValueKind.PATHS:
            value = tuple(filter(None, map(_path, editor.toPlainText().splitlines())))
        case ValueKind.COMMAND:
            value = tuple(split_command(editor.text()))
        case ValueKind.FILE | ValueKind.FOLDER:
            value = _path(editor.text())
        case _:
            value = editor.text().strip() or None
    return with_settings(target, {setting: value})


def _path(text: str) -> Path | None:
    return Path(expand_home(text.strip())) if text.strip() else None


def _automatic_name(address: str) -> str:
    if targets.is_url(address):
        return targets.name_of_url(address)
    try:
        return targets.command_line_target(split_command(address)).name
    except InputError:
        return ""


class ServerForm(AsyncDialog):
    """The connection dialog. Its result is in `target`, `wants_connection` and `is_persistent`."""

    def __init__(
        self,
        parent: QWidget,
        worker: Worker,
        original: ServerTarget,
        *,
        is_for_saving: bool = False,
        is_open: bool = False,
    ) -> None:
        """Fill in the form from `original`.

        With `is_for_saving`, Enter and Connect save the server. If it `is_open`, saving it connects again.
        """
        super().__init__(parent, worker)
        always_saves = is_for_saving or bool(original.saved_id)
        reopens = is_open and not always_saves
        self.target = self._original = original
        given = shown_for_editing(original)
        self.wants_connection = False
        self.is_persistent = True
        if given.saved_id:
            self.setWindowTitle("Edit Server")
        elif is_for_saving:
            self.setWindowTitle("Add Server")
        else:
            self.setWindowTitle("Connection")
        self.setMinimumWidth(660)

        address = given.url or join_command(given.command)
        # An automatic name is only the placeholder, so it follows the address.
        self.name = _line("Name", "", given.name if given.name != _automatic_name(address) else "")
        self.address = _line("URL or command", "https://example.com/mcp   or   python server.py", address)
        self._tabs = QTabWidget()
        self._tabs.setAccessibleName("Settings")
        self._pages: dict[str, QFormLayout] = {}
        for line in (self.name, self.address):
            self._page("Server").addRow(line.accessibleName(), line)
        self.fields: dict[str, Any] = {}  # the widget of each setting, by its name
        self._rows: dict[Setting, list[QWidget]] = {}  # its label, field and button
        for setting in SETTINGS:
            if setting.page:
                self._add_row(self._page(setting.page), setting, _editor(setting, given))

        self.save = button("Save", lambda: self.start(self._finish(saves=True, connects=reopens)))
        self.connect_now = button(
            "Connect", lambda: self.start(self._finish(saves=always_saves, connects=True))
        )
        if always_saves:
            self.connect_now.setText("Save and Connect")
        elif reopens:
            self.save.setText("Save and Connect")
        other, default = self.save, self.connect_now
        if is_for_saving:
            other, default = default, other
        default.setProperty("role", "primary")
        default.setDefault(True)
        # Not wrapped, since the dialog's minimum height would allow for only one line.
        hint = "Secrets are saved in the system keyring. ${NAME} takes a value from the environment."
        if MASK in given.env.values() or masked(original) != original:
            hint += f"\nLeave {MASK} as it is to keep a hidden secret."
        note = label(hint, "muted")
        buttons = row(None, button("Cancel", self.reject), other, default)
        self.setLayout(column(self._tabs, self.problem, note, buttons, margins=MARGINS, gap=10))
        self._command_lines = [self.fields[each.name] for each in self._rows if each in COMMAND_SETTINGS]
        for line in (self.address, *self._command_lines):
            line.textChanged.connect(self._follow_address)
        self._follow_address()
        self.address.setFocus()

    def go_to(self, name: str, start: str = "") -> None:
        """Show the tab that has this setting, and put the cursor in its field, after `start`."""
        editor = self.fields[name]
        self._tabs.setCurrentWidget(editor.parentWidget())
        editor.setFocus()
        if isinstance(editor, QPlainTextEdit):
            if start:
                editor.appendPlainText(start)
            editor.moveCursor(QTextCursor.MoveOperation.End)

    def _page(self, title: str) -> QFormLayout:
        """Return the layout of a tab, which is added on first use."""
        if title not in self._pages:
            page = QWidget()
            form = self._pages[title] = QFormLayout(page)
            form.setContentsMargins(0, 12, 0, 0)
            form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
            self._tabs.addTab(page, title)
        return self._pages[title]

    def _add_row(self, form: QFormLayout, setting: Setting, editor: QWidget) -> None:
        self.fields[setting.name] = editor
        if isinstance(editor, QAbstractSpinBox):
            editor.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        if setting.kind is not ValueKind.SWITCH:  # a check box has its own text
            editor.setAccessibleName(setting.label)
        parts = [editor]
        if setting.kind in (ValueKind.FILE, ValueKind.FOLDER):
            parts.append(self._chooser(setting))
        if setting.name == "source":
            parts.append(self._chooser(setting, is_archive=True))
        title = label(editor.accessibleName())
        title.setBuddy(editor)
        form.addRow(title, row(*parts))
        self._rows[setting] = [title, *parts]

    def _chooser(self, setting: Setting, is_archive: bool = False) -> QWidget:
        line = self.fields[setting.name]

        async def choose() -> None:
            if is_archive:
                path = await choose_file(self, "Source archive", f"Archives ({PATTERNS})")
            elif setting.kind is ValueKind.FOLDER:
                path = await choose_folder(self, setting.label)
            else:
                path = await choose_file(self, setting.label, setting.file_types)
            if path:
                line.setText(str(path))

        chooser = button("Archive…" if is_archive else "Choose…", lambda: self.start(choose()))
        chooser.setAccessibleName("Choose source archive" if is_archive else f"Choose {setting.noun}")
        return chooser

    def _typed_address(self) -> str:
        return targets.with_scheme(self.address.text().strip())

    def _is_url(self) -> bool:
        text = self._typed_address()
        return targets.is_url(text) or (text.startswith("${") and bool(self._original.url))

    def _applicable_settings(self) -> list[Setting]:
        typed = self._typed_address().lower()
        if "http://".startswith(typed) or "https://".startswith(typed):  # too early to tell
            return list(self._rows)
        is_url = self._is_url()
        runs_program = not is_url or any(line.text().strip() for line in self._command_lines)
        return [each for each in self._rows if each.applies(is_url=is_url, runs_program=runs_program)]

    def _follow_address(self) -> None:
        """Update the automatic name, and disable the settings that do not apply. Nothing moves."""
        self.name.setPlaceholderText(_automatic_name(self._typed_address()) or "Optional")
        applicable = self._applicable_settings()
        for setting, widgets in self._rows.items():
            for widget in widgets:
                widget.setEnabled(setting in applicable)
        for index, title in enumerate(self._pages):
            self._tabs.setTabEnabled(index, any(setting.page == title for setting in applicable))

    def _read(self) -> ServerTarget:
        address = self._typed_address()
        if not address:
            raise InputError("Enter a URL or a command.")
        if self._is_url():
            target = ServerTarget(targets.name_of_url(address), url=address)
        else:
            target = targets.command_line_target(split_command(address))
        for setting in self._applicable_settings():
            target = _with_edit(target, setting, self.fields[setting.name])
        edited = replace(
            target,
            name=self.name.text().strip() or _automatic_name(address) or target.name,
            saved_id=self._original.saved_id,
            is_literal=self._original.is_literal,
            text_variables=self._original.text_variables,
            keeps_unset_variables=self._original.keeps_unset_variables,
            is_from_project=self._original.is_from_project,
        )
        return unmasked(edited, self._original)

    async def _finish(self, *, saves: bool, connects: bool) -> None:
        target = self._read()
        if saves:
            # Check first: once the server is saved, a second attempt would find its name taken.
            if connects:
                targets.checked(variables.expanded(target))
            elif "${" not in (target.url or ""):
                targets.checked(target)
            target, self.is_persistent = await self._worker.compute(saved_servers.save_server, target)
        self.target = targets.checked(variables.expanded(target)) if connects else target
        self.wants_connection = connects
        self.accept()
