"""The saved servers: add, edit, duplicate, remove, import and open."""

import contextlib
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from PySide6.QtWidgets import QWidget

from inspector.config.servers import keyring_store, saved_servers
from inspector.config.servers.saved_servers import SavedServer
from inspector.gui.dialogs.async_dialog import AsyncDialog
from inspector.gui.dialogs.import_config import ImportDialog
from inspector.gui.dialogs.prompts import MARGINS, accepted, ask
from inspector.gui.dialogs.server_form import ServerForm
from inspector.gui.widgets.banner import NOTICE
from inspector.gui.widgets.basics import button, column, row
from inspector.gui.widgets.cells import Cell, muted_cell
from inspector.gui.widgets.nodes import Children, Node, notice
from inspector.gui.widgets.tree import NodeTree
from inspector.gui.worker import Worker
from inspector.inspection.servers import SECRETS_MAY_REMAIN, forget_server
from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import ServerTarget
from inspector.model.text import count
from inspector.sources.targets import checked
from inspector.store.marks import MarkStore


def _server_node(saved: SavedServer) -> Node:
    cells = (Cell(saved.public.name, "server"), muted_cell(masked_address(saved.public)))
    return Node(cells, saved)


async def ask_to_remove(parent: QWidget, worker: Worker, saved: SavedServer) -> bool:
    question = f"Remove {saved.public.name}? This also deletes its secrets, sign-in and history."
    with contextlib.suppress(InputError):  # a damaged file is left as it is
        marks = await worker.compute(MarkStore().all)
        if number := sum(mark.target == saved.public.saved_id for mark in marks):
            question += f" You will lose {count(number, 'review mark')}, with any notes."
    return await ask(parent, "Remove Server", question, (), "Remove") is not None


class SavedServersDialog(AsyncDialog):
    """The list of saved servers. If it is accepted, `target` is the server to open."""

    def __init__(self, parent: QWidget, worker: Worker) -> None:
        super().__init__(parent, worker)
        self.target: ServerTarget | None = None
        self.outdated: set[str | None] = set()  # the ids of the servers that were edited or removed
        self.setWindowTitle("Saved Servers")
        self.resize(760, 400)
        self.tree = NodeTree("Saved servers", (24, None), ("Name", "URL or command"))
        self.tree.setRootIsDecorated(False)
        steps = {
            "Add…": self._add,
            "Import…": self._import,
            "Edit…": self._edit,
            "Duplicate": self._duplicate,
            "Remove": self._remove,
            "Open": self._open,
        }
        self.buttons = {text: button(text, partial(self._start, step)) for text, step in steps.items()}
        self.buttons["Open"].setProperty("role", "primary")
        self.tree.chosen.connect(self._enable)
        self.tree.activated.connect(self.buttons["Open"].click)
        *others, open_ = self.buttons.values()
        buttons = row(*others, None, button("Close", self.reject), open_)
        self.setLayout(column(self.tree, self.problem, buttons, margins=MARGINS, gap=10))
        self._enable()
        self.start(self._reload())

    def _start(self, step: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self.start(step())

    def _enable(self) -> None:
        for text in ("Edit…", "Duplicate", "Remove", "Open"):
            self.buttons[text].setEnabled(self.tree.payload is not None)

    async def _reload(self, chosen: str | None = None) -> None:
        saved = await self._worker.compute(saved_servers.saved_servers)
        if saved:
            self.tree.show_nodes(Children(saved, attrgetter("public.saved_id"), _server_node))
            self.tree.reveal((chosen or saved[0].public.saved_id,))
        else:
            hint = muted_cell("No saved servers yet. Add one, or import from a client.")
            self.tree.show_nodes(notice(Cell(), hint))
        self._enable()

    async def _show_form(self, target: ServerTarget) -> None:
        form = ServerForm(self, self._worker, target, is_for_saving=True)
        if not await accepted(form):
            return
        self.outdated.add(target.saved_id)
        if form.wants_connection:
            self.target = form.target
            self.accept()
            return
        if not form.is_persistent:
            self.problem.say(keyring_store.NO_KEYRING, NOTICE)
        await self._reload(form.target.saved_id)

    async def _add(self) -> None:
        await self._show_form(ServerTarget(""))

    async def _edit(self) -> None:
        await self._show_form(await self._worker.compute(self.tree.payload.editable))

    async def _duplicate(self) -> None:
        saved: SavedServer = self.tree.payload

        def duplicate() -> str | None:
            copy = replace(saved.editable(), name=saved_servers.free_name(saved.public.name), saved_id=None)
            return saved_servers.save_server(copy)[0].saved_id

        await self._reload(await self._worker.compute(duplicate))

    async def _remove(self) -> None:
        saved: SavedServer = self.tree.payload
        if await ask_to_remove(self, self._worker, saved):
            if not await self._worker.call(forget_server(saved)):
                self.problem.say(SECRETS_MAY_REMAIN, NOTICE)
            self.outdated.add(saved.public.saved_id)
            await self._reload()

    async def _import(self) -> None:
        dialog = ImportDialog(self, self._worker)
        if await accepted(dialog) and dialog.target:
            self.target = dialog.target
            self.accept()
        else:
            await self._reload()

    async def _open(self) -> None:
        self.target = checked(await self._worker.compute(self.tree.payload.target))
        self.accept()
