"""The commands of Home: show, verify and export its servers, all together or one at a time."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from inspector.config.servers.saved_servers import find_saved
from inspector.gui.dialogs.saved_servers import ask_to_remove
from inspector.gui.home.rows import HomeRow, Listed
from inspector.gui.shell.commands.exports import ExportCommands
from inspector.gui.shell.commands.open_commands import OpenCommands
from inspector.gui.shell.pages import Pages
from inspector.gui.shell.preferences import Preferences
from inspector.gui.shell.projects import Projects
from inspector.gui.shell.recent_settings import is_typed
from inspector.gui.targets.back_forward import Position
from inspector.gui.targets.open_target import OpenTarget, verify_together
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.keys import sequences
from inspector.gui.worker import Worker
from inspector.inspection.servers import SECRETS_MAY_REMAIN, forget_server
from inspector.inspection.session import NEVER_VERIFIED
from inspector.inspection.side_by_side import unopened
from inspector.model.errors import InputError
from inspector.model.results.result import Policy, Result
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import PathTarget, ServerTarget
from inspector.sources.archives.formats import is_archive

_RowCommand = Callable[[HomeRow], Coroutine[Any, Any, object]]

_PLACE = ("last_target", "last_folder", "last_skill", "last_file", "last_tab")  # keys of the preferences


class AllTargetsCommands:
    def __init__(
        self,
        pages: Pages,
        worker: Worker,
        preferences: Preferences,
        projects: Projects,
        opener: OpenCommands,
        exports: ExportCommands,
    ) -> None:
        self._pages = pages
        self._home = pages.home
        self._space = pages.workspace
        self._worker = worker
        self._preferences = preferences
        self._projects = projects
        self._opener = opener
        self._exports = exports
        self._stopping: asyncio.Event | None = None  # set while the targets are being verified
        pages.stopping.connect(self._stop)
        self._home.table.opened.connect(lambda row: worker.start(self._load(row)))
        self._home.table.changes_wanted.connect(lambda row: worker.start(self._show_changes(row)))
        self._add_row_actions()

    def can_start(self) -> bool:
        return self._stopping is None and bool(self._home.rows)

    async def verify(self) -> None:
        """Verify all that Home lists, side by side. Questions come first, and one at a time."""
        self._stopping = stopping = asyncio.Event()
        try:
            self._pages.show_home()
            await self._projects.read_again()
            self._pages.list_servers()
            await self._home.loaded()
            ready = [await self._ready(row) for row in self._home.rows if not row.is_forgotten]
            targets = [opened for opened in ready if opened]
            await verify_together(targets, self._worker, stopping)
            self._space.navigator.collapse_targets(
                [each for each in targets if each is not self._space.current]
            )
            self._space.refresh()
        finally:
            self._stopping = None
            self._pages.changed.emit()

    async def export(self) -> None:
        """Write one report of the last results. A server that has none counts as incomplete."""
        rows = list(self._home.rows)
        results = [await self._last_result(row) for row in rows]
        await self._exports.combined_report([row.name for row in rows], [row.target for row in rows], results)

    def save_place(self) -> None:
        place = self._space.place
        values = [""] * len(_PLACE)
        if place:
            opened = place.opened
            server = opened.key if opened.is_live else ""
            folder = opened.typed if isinstance(opened.target, PathTarget) else ""
            values = [server, folder, place.key or "", place.uri or "", self._space.detail.tabs.front]
        for name, value in zip(_PLACE, values, strict=True):
            self._preferences.save(name, value)

    async def restore_place(self) -> None:
        """Return to the server or folder, the selection and the tab of last time. No server is started."""
        server, folder, key, uri, tab = map(self._preferences.text, _PLACE)
        opened = None
        if server:
            opened = await self._restore_server(server)
        elif folder:
            opened = await self._restore_folder(Path(folder))
        if opened and self._space.place == TreeSelection(opened):
            place = TreeSelection(opened, key or None, uri or None)
            self._space.select(place if place.skill else TreeSelection(opened))
            self._space.detail.restore(Position(tab, 0))

    async def _restore_server(self, key: str) -> OpenTarget | None:
        await self._home.loaded()
        row = next((row for row in self._home.rows if row.key == key and row.last), None)
        if row is None or self._has_moved_on():
            return None
        return await self._load(row)

    async def _restore_folder(self, folder: Path) -> OpenTarget | None:
        project = self._projects.project
        if project and not folder.is_relative_to(project.path.parent):
            return None  # the window was started for another project
        has_skills = await self._worker.compute(lambda: os.path.isdir(folder) or is_archive(folder))  # noqa: PTH112
        if not has_skills or self._has_moved_on():
            return None
        await self._projects.look_in(folder)
        if self._has_moved_on():
            return None
        opened = self._opener.add(PathTarget(folder.resolve().name, folder))
        self._space.navigator.tree.setFocus()
        await opened.verify()
        return opened

    def _has_moved_on(self) -> bool:
        return bool(self._space.targets) or not self._pages.is_at_home

    def _add_row_actions(self) -> None:
        table = self._home.table

        def add(text: str, keys: str, run: _RowCommand, applies: Callable[[HomeRow], object]) -> None:
            action = QAction(text, table)
            action.setShortcuts(sequences(keys))
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.triggered.connect(lambda: self._worker.start(run(table.item)))
            for signal in (table.chosen, self._home.refreshed):
                signal.connect(lambda: action.setEnabled(bool(table.item and applies(table.item))))
            table.addAction(action)

        add("Show Last Result", "", self._load, bool)
        add("Show Changes", "Ctrl+Shift+D", self._show_changes, lambda row: row.standing.unseen)
        add("Mark Changes as Seen", "", self._mark_seen, lambda row: row.standing.unseen)
        add("Verify", "F5", self._verify_one, lambda row: not (row.opened and row.opened.progress))
        add("Save…", "Ctrl+S", self._edit, lambda row: is_typed(row.target))
        add("Edit…", "F2", self._edit, lambda row: is_typed(row.target) or row.listed is Listed.SAVED)
        add("Remove", "Del; Backspace", self._remove, lambda row: row.listed is not Listed.PROJECT)

    def _opened(self, row: HomeRow) -> OpenTarget:
        if row.opened is None:
            assert isinstance(row.target, ServerTarget)
            row.opened = self._opener.add_stand_in(row.target)
        return row.opened

    async def _ready(self, row: HomeRow) -> OpenTarget | None:
        """Prepare a row's target to connect. If it cannot or may not, return `None`, and the row says why."""
        try:
            opened = await self._opener.made_ready(self._opened(row))
        except InputError as error:
            row.refusal = Secrets.of_process().mask_log(str(error))
            if row.opened and row.opened.result is None:
                await self._opener.close(row.opened)
            self._home.refresh()
            return None
        return opened

    async def _load(self, row: HomeRow) -> OpenTarget:
        opened = self._opened(row)
        self._space.select(TreeSelection(opened))
        self._space.navigator.tree.expand(self._space.navigator.tree.currentIndex().siblingAtColumn(0))
        self._pages.show_workspace()
        if not opened.state.is_busy:
            await opened.load_last()
        return opened

    async def _show_changes(self, row: HomeRow) -> None:
        if await self._load(row) is self._space.current:
            self._pages.compare_with_last(from_home=True)

    async def _mark_seen(self, row: HomeRow) -> None:
        opened = self._opened(row)
        await opened.mark_seen(row.standing.complete)  # another window may have saved a later run
        await opened.load_last()

    async def _verify_one(self, row: HomeRow) -> None:
        if opened := await self._ready(row):
            await opened.verify()

    async def _edit(self, row: HomeRow) -> None:
        assert isinstance(row.target, ServerTarget)
        await self._opener.edit_server(row.target, row.opened)

    async def _remove(self, row: HomeRow) -> None:
        if row.listed is Listed.SAVED:
            saved = await self._worker.compute(find_saved, row.target.name)
            if saved is None or not await ask_to_remove(self._home, self._worker, saved):
                return
            if row.opened:  # first, or its run would write the history again
                await self._opener.close(row.opened)
            if not await self._worker.call(forget_server(saved)):
                self._worker.notify(SECRETS_MAY_REMAIN)
        elif row.opened:
            await self._opener.close(row.opened)
        self._opener.forget(row.target)

    async def _last_result(self, row: HomeRow) -> Result:
        problem = row.problem
        if row.last and not problem:
            try:
                opened = self._opened(row)
                await opened.load_last()
                self._home.refresh()
                return row.result or await opened.judge_at(row.last.started)
            except InputError as error:
                problem = str(error)
        return unopened(row.target, Policy(), InputError(problem or NEVER_VERIFIED))

    def _stop(self) -> None:
        if self._stopping:
            self._worker.call_soon(self._stopping.set)
