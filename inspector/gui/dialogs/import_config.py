"""The dialog that imports servers from a client's config. It shows each command before running it."""

import contextlib
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QMimeData, QSignalBlocker
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QWidget

from inspector.config.clients import ConfiguredServer, find_config_files, parse_config, read_config
from inspector.config.servers import keyring_store, saved_servers, variables
from inspector.config.servers.masked import masked
from inspector.gui.dialogs.async_dialog import AsyncDialog
from inspector.gui.dialogs.prompts import MARGINS, ask, choose_file
from inspector.gui.theme import Tone
from inspector.gui.widgets.banner import NOTICE
from inspector.gui.widgets.basics import button, choice, column, plain, row
from inspector.gui.widgets.cells import Cell
from inspector.gui.widgets.nodes import Children, Node
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.tree import NodeTree
from inspector.gui.worker import Worker
from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import ServerTarget
from inspector.model.text import count
from inspector.sources.targets import checked

_PASTED = "Pasted text"


def _contains_secret(text: str) -> bool:
    with contextlib.suppress(InputError):
        return any(each.template and masked(each.template) != each.template for each in parse_config(text))
    return False


class _Snippet(QPlainTextEdit):
    """A box for pasted config text. Text with a secret is used but not shown."""

    def __init__(self) -> None:
        super().__init__()
        self._hidden = ""
        self.setAccessibleName(_PASTED)
        self.setProperty("role", "field")
        self.setTabChangesFocus(True)
        self.setFixedHeight(100)
        self._show_all()
        self.textChanged.connect(self._show_all)

    def config_text(self) -> str:
        return self.toPlainText() or self._hidden

    def insertFromMimeData(self, source: QMimeData) -> None:
        super().insertFromMimeData(source)
        text = self.toPlainText()
        if _contains_secret(text):
            self._hidden = text
            with QSignalBlocker(self):
                self.clear()
            self.setPlaceholderText(
                "The pasted text contains a secret, so it is hidden. Paste to replace it."
            )

    def _show_all(self) -> None:
        self._hidden = ""
        self.setPlaceholderText(
            'Paste JSON, TOML or YAML, such as "docs": {"url": "https://example.com/mcp"}'
        )


def _address_cell(server: ConfiguredServer) -> Cell:
    if server.is_built_in:
        return Cell(plain(f"Nothing to connect to: {server.problem}"), "minus", Tone.MUTED)
    if server.template is None:
        return Cell(plain(f"Cannot be used: {server.problem}"), "cross", Tone.BAD)
    protected = variables.protected_variables_in(server.template)
    if protected:
        return Cell(plain(f"Would send your {', '.join(protected)} to its URL"), "cross", Tone.BAD)
    address = masked_address(masked(server.template))
    if server.is_disabled:
        return Cell(f"Disabled in its client: {address}", "minus", Tone.MUTED)
    if server.notes:
        return Cell(address, "info", Tone.MUTED)
    return Cell(address, "arrow", Tone.MUTED)


def _settings(server: ConfiguredServer) -> dict[str, str]:
    """Return the settings that the user must see before running the server."""
    if server.template is None:
        return {}
    template = masked(server.template)
    kind = "URL"
    if template.command:
        kind = "Command"
    passed = [name.removesuffix("?") for name in template.passed_env]
    return {
        kind: masked_address(template),
        "Uses your variables": ", ".join([*variables.variables_of(template), *passed]),
        "Working directory": str(template.cwd or ""),
        "Sets variables": ", ".join(template.env),
        "Headers": ", ".join(template.headers),
        "Asks for": ", ".join(prompt.description for prompt in server.prompts),
        "Client ID": template.oauth.client_id or "",
        "Redirect URI": template.oauth.redirect_uri or "",
        "Scopes": template.oauth.scope or "",
        "Resource": template.oauth.resource or "",
    }


def _show_details(view: RichView, server: ConfiguredServer) -> None:
    view.show_template(
        server,
        "import_details.html",
        problem=plain(server.problem or ""),
        settings=_settings(server),
        notes=list(map(plain, server.notes)),
        client=str(server.client),
    )


class ImportDialog(AsyncDialog):
    """The import dialog. If it is accepted, `target` is the server to open."""

    def __init__(self, parent: QWidget, worker: Worker, path: Path | None = None) -> None:
        super().__init__(parent, worker)
        self.target: ServerTarget | None = None
        self._servers: list[ConfiguredServer] = []
        self.setWindowTitle("Import Servers from a Client's Config")
        self.resize(860, 600)
        self.place = choice("Config file")
        self.place.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        if path:
            self.place.addItem(f"File: {path}", str(path))
        for client, found in find_config_files():
            self.place.addItem(f"{client}: {found}", str(found))
        self.place.addItem(_PASTED)
        self.snippet = _Snippet()
        self.tree = NodeTree("Servers", (24, None), ("Name", "URL or command"))
        self.tree.setRootIsDecorated(False)
        self.details = RichView("What would be run", 6)
        self.details.setFixedHeight(190)
        self.import_all = button("Save All", lambda: self.start(self._save(self._servers)))
        self.import_one = button("Save", lambda: self.start(self._save([self.tree.payload])))
        self.run = button("Connect", lambda: self.start(self._connect()), "primary")

        self.place.currentIndexChanged.connect(self._read)
        self.snippet.textChanged.connect(self._read)
        self.tree.chosen.connect(self._show_chosen)
        chooser = row(self.place, button("Other File…", lambda: self.start(self._choose())), grows=self.place)
        buttons = row(self.import_all, self.import_one, None, button("Close", self.reject), self.run)
        parts = (chooser, self.snippet, self.tree, self.details, self.problem, buttons)
        self.setLayout(column(*parts, margins=MARGINS, gap=10))
        self._read()

    async def _choose(self) -> None:
        path = await choose_file(
            self,
            "Open a Client's Config",
            "Config files (*.json *.jsonc *.toml *.yaml *.yml *.code-workspace)",
        )
        if path:
            self.place.insertItem(0, f"File: {path}", str(path))
            self.place.setCurrentIndex(0)

    def _read(self) -> None:
        path = self.place.currentData()
        text = self.snippet.config_text()
        self.snippet.setVisible(path is None)
        self.problem.hide()
        self._servers = []
        try:
            if path:
                self._servers = read_config(Path(path))
            elif text.strip():
                self._servers = parse_config(text)
        except InputError as error:
            self.problem.say(str(error))

        def node(server: ConfiguredServer) -> Node:
            return Node((Cell(server.name, "server"), _address_cell(server)), server)

        self.tree.show_nodes(Children(self._servers, attrgetter("name"), node))
        usable = [server for server in self._servers if server.template] or self._servers
        self.tree.reveal(tuple(server.name for server in usable[:1]))
        self._show_chosen()

    def _show_chosen(self) -> None:
        template = self.tree.payload and self.tree.payload.template
        self.import_all.setEnabled(any(server.template for server in self._servers))
        for action in (self.import_one, self.run):
            action.setEnabled(template is not None)
        if template and template.command:
            self.run.setText("Run This Command")
        else:
            self.run.setText("Connect")
        if self.tree.payload:
            _show_details(self.details, self.tree.payload)
        else:
            self.details.show_message("")

    async def _answers(self, server: ConfiguredServer) -> dict[str, str] | None:
        if not server.prompts:
            return {}
        return await ask(
            self, "Values for the Server", f"{server.name} needs these values.", server.prompts, "Continue"
        )

    async def _connect(self) -> None:
        server: ConfiguredServer = self.tree.payload
        answers = await self._answers(server)
        if answers is not None:
            self.target = checked(server.target(answers))
            self.accept()

    async def _save(self, wanted: list[ConfiguredServer]) -> None:
        def save(target: ServerTarget) -> tuple[ServerTarget, bool]:
            return saved_servers.save_server(replace(target, name=saved_servers.free_name(target.name)))

        names = []
        left_out = []
        refusals = []
        notes = set()
        for server in wanted:
            answers = None
            if server.template:
                answers = await self._answers(server)
            if answers is None:
                left_out.append(server.name)
                continue
            try:
                target, is_persistent = await self._worker.compute(save, server.answered(answers))
            except InputError as error:
                refusals.append(str(error))
                continue
            names.append(target.name)
            if not is_persistent:
                notes.add(keyring_store.NO_KEYRING)
        report = [*notes, *dict.fromkeys(refusals)]
        if names:
            report.insert(0, f"Saved {count(len(names), 'server')}: {', '.join(names)}.")
        if left_out:
            report.append(f"Not saved: {', '.join(left_out)}.")
        if refusals:
            self.problem.say(" ".join(report))
        elif report:
            self.problem.say(" ".join(report), NOTICE)
