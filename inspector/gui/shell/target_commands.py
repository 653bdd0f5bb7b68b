"""Opening targets in the window, running them again, and closing them."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.gui.dialogs.asking import accepted, ask, choose_file, choose_folder
from inspector.gui.dialogs.importing import ImportDialog
from inspector.gui.dialogs.saved_servers import SavedServersDialog
from inspector.gui.dialogs.server_form import ServerForm
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.place import Place
from inspector.inspection import Selection
from inspector.model import uris
from inspector.model.capture import Depth
from inspector.model.credentials import credentials_of, masked_address
from inspector.model.errors import InputError
from inspector.model.results import Policy
from inspector.model.target import PathTarget, ServerTarget, Target
from inspector.sources import targets
from inspector.sources.wire.client import sign_out
from inspector.store import servers, vault
from inspector.store.client_configs import Prompt, is_config

if TYPE_CHECKING:
    from inspector.gui.shell.window import Window


def address_of(target: Target) -> str:
    """How a target reads in the address box. It holds no secret."""
    if isinstance(target, PathTarget):
        return str(target.path.absolute())
    return target.name if target.saved_id or target.shown_as else masked_address(target)


def _opens_again_as_typed(target: Target) -> bool:
    """Whether its address alone brings it back, with no secret and no setting lost."""
    if isinstance(target, PathTarget) or target.saved_id:
        return True
    has_settings = target.headers or target.env or target.passed_env or target.inherit_env or target.cwd
    return not has_settings and not credentials_of(target)


class Opener:
    def __init__(self, window: "Window") -> None:
        self._window, self._worker, self._space = window, window.worker, window.workspace
        self.hidden_rules = frozenset(window.preferences.lines("hidden_rules"))
        self.policy = Policy()

    def _policy(self) -> Policy:
        return replace(self.policy, ignore=self.policy.ignore | self.hidden_rules)

    def add(self, target: Target, only: tuple[str, ...] = ()) -> OpenTarget:
        opened = OpenTarget(target, address_of(target), self._policy(), self._worker, only)
        opened.said.connect(self._window.tell)
        self._space.add(opened)
        self._window.show_workspace()
        if _opens_again_as_typed(target):
            self._window.preferences.add_recent(opened.typed)
        self._worker.start(self._window.reload_choices())
        return opened

    async def open(self, target: Target, depth: Depth = Depth.FULL, *, watch: bool = False) -> None:
        known = next((opened for opened in self._space.targets if opened.target == target), None)
        opened = known or self.add(target)
        if watch:
            opened.set_watching(True)
        await self._run(opened, depth)

    async def _run(self, opened: OpenTarget, depth: Depth) -> None:
        self._window.show_workspace()
        if opened is not self._space.current:
            self._space.select(Place(opened))
        if opened.progress is None:
            await opened.run(depth)

    async def typed(self, text: str, depth: Depth = Depth.FULL) -> None:
        if not text.strip():
            self._window.focus_address()
            raise InputError(
                "Enter a URL, a command, a path or the name of a saved server. To look around, try `demo`."
            )
        # What is open keeps its headers and other settings, which its address does not show.
        candidates = sorted(self._space.targets, key=lambda opened: opened is not self._space.current)
        if known := next((opened for opened in candidates if opened.typed == text.strip()), None):
            await self._run(known, depth)
            return
        target = await self._worker.compute(targets.typed_target, text)
        await (self.path(target.path, depth) if isinstance(target, PathTarget) else self.open(target, depth))

    async def address(self, depth: Depth) -> None:
        await self.typed(self._window.address.currentText(), depth)

    async def demo(self) -> None:
        await self.open(targets.demo_target())

    async def path(self, path: Path, depth: Depth = Depth.FULL) -> None:
        if await self._worker.compute(is_config, path):
            await self.config(path)
        else:
            await self.open(PathTarget(path.resolve().name, path.absolute()), depth)

    async def folder(self) -> None:
        if path := await choose_folder(self._window, "Open a Skill, a Folder of Skills or a Plugin"):
            await self.path(path)

    async def file(self) -> None:
        if path := await choose_file(
            self._window, "Open a Snapshot or a Saved Listing", "Snapshots and listings (*.skillsnap *.json)"
        ):
            await self.path(path)

    async def config(self, path: Path | None = None) -> None:
        dialog = ImportDialog(self._window, self._worker, path)
        await accepted(dialog)
        await self._after_dialog(dialog.target)

    async def saved(self) -> None:
        dialog = SavedServersDialog(self._window, self._worker)
        await accepted(dialog)
        await self._close_outdated(dialog.outdated)
        await self._after_dialog(dialog.target)

    async def _close_outdated(self, saved_ids: Collection[str | None]) -> None:
        """They would go on running with the settings that they were opened with."""
        for opened in list(self._space.targets):
            if isinstance(opened.target, ServerTarget) and (opened.target.saved_id or "") in saved_ids:
                await self._close(opened)

    async def _after_dialog(self, target: ServerTarget | None, *, watch: bool = False) -> None:
        await self._window.reload_choices()
        if target:
            await self.open(target, watch=watch)

    async def with_settings(self) -> None:
        text, current = self._window.address.currentText().strip(), self._space.current
        if current and current.typed == text and isinstance(current.target, ServerTarget):
            await self.edit_current()
            return
        target = await self._worker.compute(targets.typed_target, text) if text else None
        await self._show_form(target if isinstance(target, ServerTarget) else ServerTarget(""), None)

    async def edit_current(self) -> None:
        if (current := self._space.current) and isinstance(current.target, ServerTarget):
            await self._show_form(replace(current.target, source=current.inspection.source_folder), current)

    async def _show_form(self, target: ServerTarget, replaced: OpenTarget | None) -> None:
        if target.saved_id and (saved := await self._worker.compute(servers.find_saved, target.name)):
            editable = await self._worker.compute(saved.editable)  # with its variables, not their values
            target = replace(editable, source=target.source)
        form = ServerForm(self._window, self._worker, target)
        if not await accepted(form):
            return
        was_watching = bool(replaced and replaced.is_watching)
        if form.wants_connection and replaced:
            await self._close(replaced)
        await self._close_outdated([target.saved_id])
        if not form.wants_connection:
            self._window.address.setCurrentText(form.target.name)
        if not form.wants_connection or not form.is_lasting:
            self._window.tell(f"Saved as {form.target.name}. {'' if form.is_lasting else vault.NO_KEYRING}")
        await self._after_dialog(form.target if form.wants_connection else None, watch=was_watching)

    async def again(self) -> None:
        if self._space.current:
            await self._space.current.run()

    async def selection_again(self) -> None:
        place = self._space.place
        if place and place.key and place.opened.result:
            await place.opened.run(place.opened.result.capture.depth, Selection(place.key, place.uri))

    async def skill(self) -> None:
        opened = self._space.current
        question = "A server may serve skills that it does not list. Give the URI of a SKILL.md."
        answers = await ask(
            self._window, "Open Skill by URI", question, [Prompt("uri", "URI", False, "skill://")], "Open"
        )
        if opened is None or answers is None:
            return
        uri = answers["uri"].strip()
        if all(uris.canonical(key) != uris.canonical(uri) for key in opened.skills.branches):
            await opened.open_skill(uri)
        key = next(key for key in opened.skills.branches if uris.canonical(key) == uris.canonical(uri))
        self._space.select(Place(opened, key))

    async def source_folder(self) -> None:
        if folder := await choose_folder(self._window, "The Folder That the Server Is Meant to Serve"):
            await self.set_source(folder)

    async def set_source(self, folder: Path | None) -> None:
        if opened := self._space.current:
            opened.inspection.source_folder = folder
            opened.set_watching(opened.is_watching)
            await opened.run()

    def toggle_watch(self) -> None:
        if opened := self._space.current:
            opened.set_watching(not opened.is_watching)
            if (
                opened.is_watching
                and isinstance(opened.target, ServerTarget)
                and not opened.inspection.source_folder
            ):
                self._window.tell(
                    "Watching for the server's notices, and every 30 s."
                    " To verify on each save, set Server → Source Folder."
                )

    async def hide_rule(self, rule: str | None) -> None:
        """`None` shows all rules again."""
        self.hidden_rules = self.hidden_rules | {rule} if rule else frozenset()
        self._window.preferences.keep("hidden_rules", sorted(self.hidden_rules))
        if rule:
            self._window.tell(f"The rule {rule} is hidden. The View menu brings it back.")
        for opened in list(self._space.targets):
            await opened.reweigh(self._policy())

    async def sign_out(self) -> None:
        if (opened := self._space.current) and isinstance(opened.target, ServerTarget):
            await self._worker.call(opened.inspection.close())
            had_tokens = await self._worker.call(sign_out(opened.target))
            self._window.tell("Signed out." if had_tokens else "There was no sign-in.")

    async def close_current(self) -> None:
        if self._space.current:
            await self._close(self._space.current)

    async def _close(self, opened: OpenTarget) -> None:
        self._space.remove(opened)
        self._window.show_workspace()
        await opened.close()
        opened.release()
