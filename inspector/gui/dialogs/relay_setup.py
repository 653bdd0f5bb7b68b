"""The dialog that shows a config entry for the relay. It never edits the client's files."""

from dataclasses import replace

from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from inspector.gui.dialogs.prompts import MARGINS
from inspector.gui.targets.relays import Relays
from inspector.gui.widgets.basics import button, choice, column, copy, field, label, row
from inspector.gui.widgets.source import SourceView
from inspector.gui.worker import Worker
from inspector.model.command_lines import join_command, split_command
from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK, masked_address
from inspector.model.settings.target import ServerTarget
from inspector.relay import snippets
from inspector.sources.targets import command_line_target, is_url, url_target, with_scheme

_INTRO = (
    "The relay sits between a host and your server. It changes nothing, and records what the host"
    " asks for and gets. For tool calls, it records only the method and the time."
)
_WATCH = "Copy and watch the recording"
_BEFORE_STARTING = (
    "Start the relay to get the entry for your host. If the server needs a sign-in, your browser opens first."
)
_SECRET_URL = (
    f" The relay adds your credentials, so its URL has a secret part, shown as {MASK}. Copy includes it."
    " It changes each time the relay starts."
)


class RelaySetup(QDialog):
    """The Record a Host dialog. It is accepted if the user wants to watch the recording of `target`."""

    def __init__(self, parent: QWidget, worker: Worker, relays: Relays, known: ServerTarget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Record a Host")
        self.resize(780, 600)
        self.target: ServerTarget | None = None
        self._relays = relays
        self._known = known
        self._text = ""
        self.command = field("The server's URL or command", "https://example.com/mcp, or npx -y my-server")
        self.client = choice("Host", [client.title for client in snippets.CLIENTS])
        self.snippet = SourceView("The entry to paste", worker)
        self.snippet.setPlaceholderText("The entry to paste appears here.")
        self.advice = label(wraps=True)
        self._copy = button("Copy", self._copy_snippet)
        self._watch = button(_WATCH, self._go_on, "primary")
        self._watch.setDefault(True)
        if known:
            self.command.setText(_address_of(known))

        form = QFormLayout()
        form.addRow("&Server", self.command)
        form.addRow("&Host", self.client)
        buttons = row(self._copy, None, button("Close", self.reject), self._watch)
        intro = label(_INTRO, "muted", wraps=True)
        parts = (intro, form, self.advice, self.snippet, buttons)
        self.setLayout(column(*parts, margins=MARGINS, gap=12, grows=self.snippet))
        self.command.textChanged.connect(self._refresh)
        self.client.currentIndexChanged.connect(self._refresh)
        relays.changed.connect(self._refresh)
        relays.failed.connect(self.advice.setText)
        self._refresh()

    def _typed_target(self) -> ServerTarget:
        text = with_scheme(self.command.text().strip())
        if not text:
            raise InputError("Enter your server's URL or command, as the host's config has it now.")
        if self._known and self._known.url and text == _address_of(self._known):
            return self._known  # with its headers and other settings
        if is_url(text):
            return url_target(text)
        typed = command_line_target(split_command(text))
        if self._known and self._known.command and list(typed.command) == snippets.server_words(self._known):
            return replace(self._known, env={**self._known.env, **typed.env})
        return typed

    def _refresh(self) -> None:
        client = snippets.CLIENTS[self.client.currentIndex()]
        self._text = shown = ""
        relay = None
        try:
            self.target = self._typed_target()
        except InputError as error:
            self.target = None
            advice = str(error)
        else:
            relay = self._relays.find(self.target)
            advice = (
                f"Paste this into {client.place}, replacing the server's entry, and restart {client.title}."
                " Keep the entry's other settings."
            )
            if not self.target.url:
                self._text = shown = snippets.snippet(client, self.target)
                if MASK in shown:
                    advice += f" Replace each {MASK} with your own value."
            elif relay and relay.url:
                self._text = snippets.url_snippet(client, self.target, relay.url)
                shown = snippets.url_snippet(client, self.target, relay.shown_url)
                if shown != self._text:
                    advice += _SECRET_URL
            elif relay:
                advice = "The relay is starting. If your browser has opened, finish signing in there."
            else:
                advice = _BEFORE_STARTING
        self.advice.setText(advice)
        self.snippet.show_text(client, shown, client.language, numbered=False)
        self._copy.setText("Copy")
        self._copy.setEnabled(bool(self._text))
        self._watch.setText("Start the relay" if self.target and not self._text else _WATCH)
        self._watch.setEnabled(bool(self._text or (self.target and not relay)))

    def _copy_snippet(self) -> None:
        copy(self._text)
        self._copy.setText("Copied")

    def _go_on(self) -> None:
        if self._text:
            self._copy_snippet()
            self.accept()
        elif self.target:
            self._relays.start(self.target)


def _address_of(target: ServerTarget) -> str:
    if target.url:
        return masked_address(target)
    return join_command(snippets.server_words(target))
