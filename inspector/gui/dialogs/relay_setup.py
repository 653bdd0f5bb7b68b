"""The dialog that shows a config entry for the relay. It never edits the client's files."""

from dataclasses import replace

from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from inspector.gui.dialogs.prompts import MARGINS
from inspector.gui.widgets.basics import button, choice, column, copy, field, label, row
from inspector.gui.widgets.source import SourceView
from inspector.gui.worker import Worker
from inspector.model.command_lines import join_command, split_command
from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK
from inspector.model.settings.target import ServerTarget
from inspector.relay import snippets
from inspector.sources.targets import command_line_target, is_url

_INTRO = (
    "The relay sits between a host and your stdio server. It changes nothing, and records what the host"
    " asks for and gets. For tool calls, it records only the method and the time."
)


class RelaySetup(QDialog):
    """The Record a Host dialog. It is accepted if the user wants to watch the recording of `target`."""

    def __init__(self, parent: QWidget, worker: Worker, known: ServerTarget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Record a Host")
        self.resize(780, 600)
        self.target: ServerTarget | None = None
        self._known = known
        self._text = ""
        self.command = field("The server's command", "npx -y my-server, or python /path/to/server.py")
        self.client = choice("Host", [client.title for client in snippets.CLIENTS])
        self.snippet = SourceView("The entry to paste", worker)
        self.advice = label(wraps=True)
        self._copy = button("Copy", self._copy_snippet)
        self._watch = button("Copy and watch the recording", self._copy_and_watch, "primary")
        self._watch.setDefault(True)
        if known:
            self.command.setText(join_command(snippets.server_words(known)))

        form = QFormLayout()
        form.addRow("&Server's command", self.command)
        form.addRow("&Host", self.client)
        buttons = row(self._copy, None, button("Close", self.reject), self._watch)
        intro = label(_INTRO, "muted", wraps=True)
        parts = (intro, form, self.advice, self.snippet, buttons)
        self.setLayout(column(*parts, margins=MARGINS, gap=12, grows=self.snippet))
        self.command.textChanged.connect(self._refresh)
        self.client.currentIndexChanged.connect(self._refresh)
        self._refresh()

    def _typed_target(self) -> ServerTarget:
        text = self.command.text().strip()
        if not text:
            raise InputError("Enter the command that starts your server, as the host's config has it now.")
        if is_url(text):
            raise InputError("The relay needs a stdio server's command. It cannot record an HTTP server.")
        typed = command_line_target(split_command(text))
        if self._known and list(typed.command) == snippets.server_words(self._known):
            return replace(self._known, env={**self._known.env, **typed.env})
        return typed

    def _refresh(self) -> None:
        client = snippets.CLIENTS[self.client.currentIndex()]
        try:
            self.target = self._typed_target()
        except InputError as error:
            self.target = None
            self._text = ""
            advice = str(error)
        else:
            self._text = snippets.snippet(client, self.target)
            advice = (
                f"Paste this into {client.place}, replacing the server's entry, and restart {client.title}."
                " Keep the entry's other settings."
            )
            if MASK in self._text:
                advice += f" Replace each {MASK} with your own value."
        self.advice.setText(advice)
        self.snippet.show_text(client, self._text, client.language, numbered=False)
        self._copy.setText("Copy")
        for action in (self._copy, self._watch):
            action.setEnabled(self.target is not None)

    def _copy_snippet(self) -> None:
        copy(self._text)
        self._copy.setText("Copied")

    def _copy_and_watch(self) -> None:
        self._copy_snippet()
        self.accept()
