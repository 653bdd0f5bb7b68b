"""The commands that open and close targets."""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from inspector.config.clients import is_config
from inspector.config.project.file import FILE_NAME, Project
from inspector.config.servers import keyring_store, saved_servers
from inspector.config.servers.recent import TypedServer
from inspector.config.servers.variables import with_passed_values
from inspector.gui.dialogs.import_config import ImportDialog
from inspector.gui.dialogs.prompts import accepted, choose_file, choose_folder
from inspector.gui.dialogs.relay_setup import RelaySetup
from inspector.gui.dialogs.saved_servers import SavedServersDialog
from inspector.gui.dialogs.server_form import ServerForm
from inspector.gui.shell.address_bar import AddressBar, address_of
from inspector.gui.shell.pages import Pages
from inspector.gui.shell.projects import Projects
from inspector.gui.shell.recent_settings import describe_restored, is_typed
from inspector.gui.targets.next_steps import NextStep, StepKind
from inspector.gui.targets.open_target import OpenTarget, key_of
from inspector.gui.targets.relays import Relays
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.worker import Worker
from inspector.inspection.project_reloading import ProjectReloader
from inspector.inspection.projects import Setup
from inspector.inspection.servers import hand_over
from inspector.inspection.session import LOADING
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.frozen import frozen
from inspector.model.results.result import Policy
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import GitTarget, PathTarget, ServerTarget, Target, demo_target
from inspector.model.text import some_of
from inspector.relay.snippets import recording_path
from inspector.sources import targets
from inspector.sources.archives.formats import PATTERNS
from inspector.sources.targets import path_target
from inspector.store import recordings

_SetupFor = Callable[[Target, Project | None], Setup]


@frozen
class _OpenOptions:
    """How a target was opened, for reopening it after the project file changes."""

    project: Project | None
    only: tuple[str, ...]
    setup_for: _SetupFor


def _is_same_entry(one: Target, other: ServerTarget) -> bool:
    """Return whether both targets are the same server of the same project file."""
    return isinstance(one, ServerTarget) and (one.project_file, one.name) == (other.project_file, other.name)


class OpenCommands:
    def __init__(
        self,
        pages: Pages,
        address: AddressBar,
        worker: Worker,
        projects: Projects,
        policy: Callable[[Policy], Policy],
        relays: Relays,
    ) -> None:
        self._pages = pages
        self._space = pages.workspace
        self._address = address
        self._worker = worker
        self._projects = projects
        self._policy = policy
        self._relays = relays
        self._options: WeakKeyDictionary[OpenTarget, _OpenOptions] = WeakKeyDictionary()

    def add(
        self, target: Target, only: tuple[str, ...] = (), setup_for: _SetupFor | None = None
    ) -> OpenTarget:
        """Add a target to the workspace without verifying it."""
        opened = self._add(target, only, setup_for or self._projects.setup_for)
        self._space.select(TreeSelection(opened))
        self._pages.show_workspace()
        self._address.remember(target)
        if opened.is_recording:
            opened.set_watching(True)
        return opened

    def add_stand_in(self, target: ServerTarget) -> OpenTarget:
        """Add a server in the background. Its secrets and the user's trust are asked for when it connects."""
        opened = self._add(target, (), self._projects.setup_for)
        if target.saved_id or target.project_file:
            opened.get_real_target = partial(self._real_target, target)
        return opened

    async def made_ready(self, opened: OpenTarget) -> OpenTarget:
        """Prepare a target to connect, as the project file defines it now, or raise `InputError`."""
        target = opened.target
        if isinstance(target, ServerTarget) and self._is_in_project(target):
            opened = await self._reopen_if_changed(opened, await self._real_target(target))
        await opened.ready_target()
        return opened

    def _is_in_project(self, target: ServerTarget) -> bool:
        project = self._projects.project
        return project is not None and project.path == target.project_file

    async def _real_target(self, stand_in: ServerTarget) -> ServerTarget:
        if stand_in.saved_id:
            saved = await self._worker.compute(saved_servers.find_saved, stand_in.name)
            if saved is None or saved.public.saved_id != stand_in.saved_id:
                raise InputError(f"{stand_in.name} is no longer saved.")
            return targets.checked(await self._worker.compute(saved.target))
        if not self._is_in_project(stand_in):
            raise InputError(f"To start {stand_in.name}, open its project again.")
        target = self._projects.server(stand_in.name)
        if not await self._projects.ask_approval(stand_in.name):
            raise InputError(f"{stand_in.name} was not trusted, so it was not started.")
        return target

    def _add(self, target: Target, only: tuple[str, ...], setup_for: _SetupFor) -> OpenTarget:
        project = self._projects.project
        setup = setup_for(target, project)
        reloader = None
        if project and setup.policy.project_file:
            reloader = ProjectReloader(target, project, partial(setup_for, target))
        opened = OpenTarget(
            target, address_of(target), self._policy(setup.policy), self._worker, only, setup.source, reloader
        )
        self._options[opened] = _OpenOptions(project, only, setup_for)
        opened.step_wanted.connect(lambda step: self._worker.start(self._take(step)))
        self._space.add(opened)
        return opened

    def find_or_add(self, target: Target) -> OpenTarget:
        for opened in self._space.targets:
            if opened.get_real_target and isinstance(target, ServerTarget) and opened.key == key_of(target):
                opened.set_real_target(target)
            if opened.target == target:
                return opened
        return self.add(target)

    async def add_project_server(self, name: str) -> OpenTarget | None:
        """Add a project's server without verifying it. Return `None` if the user does not trust it."""
        target = self._projects.server(name)
        if not await self._projects.ask_approval(name):
            return None
        known = next(
            (opened for opened in self._space.targets if _is_same_entry(opened.target, target)), None
        )
        if known is None:
            return self.add(target)
        return await self._reopen_if_changed(known, target)

    async def open(self, target: Target, depth: Depth = Depth.FULL, *, watch: bool = False) -> None:
        opened = self.find_or_add(target)
        if watch:
            opened.set_watching(True)
        await self._verify(opened, depth)

    async def typed(self, text: str, depth: Depth = Depth.FULL) -> None:
        """Open what was entered in the address bar."""
        if not text:
            self._address.focus()
            raise InputError(
                "Enter a URL, a command, a path or the name of a saved server. To look around, try `demo`."
            )
        try:
            await self._open_typed(text, depth)
        except InputError as error:
            self._pages.home.show_refusal(text, Secrets.of_process().mask_log(str(error)))
            raise

    async def _open_typed(self, text: str, depth: Depth) -> None:
        if await self._projects.is_server_name(text):
            await self._open_project_server(text, depth)
            return
        # An open target keeps its headers and other settings, which its address does not show.
        for opened in (self._space.current, *self._space.targets):
            if opened and opened.typed == text:
                await self._verify(opened, depth)
                with contextlib.suppress(InputError):  # the run has already reported the error
                    await self._projects.read_again()  # update the server names in the address list
                return
        target = await self._worker.compute(targets.typed_target, text)
        if isinstance(target, PathTarget):
            await self.path(target.path, depth)
        elif isinstance(target, GitTarget):
            await self.open(replace(target, path=target.absolute_path), depth)
        else:
            await self._open_with_recent_settings(target, depth)

    async def _open_with_recent_settings(self, target: ServerTarget, depth: Depth) -> None:
        last = self._address.settings.recall(target)
        if last:
            target = with_passed_values(last.applied_to(target))
            self._worker.notify(describe_restored(last))
        await self.open(target, depth)

    async def address(self, depth: Depth) -> None:
        await self.typed(self._address.box.text, depth)

    async def demo(self) -> None:
        await self.open(demo_target())

    async def path(self, path: Path, depth: Depth = Depth.FULL) -> None:
        if path.name == FILE_NAME:
            await self._look_for_project(path.parent)
        elif path.is_dir():
            await self._look_for_project(path)
            await self.open(path_target(path.absolute()), depth)
        elif await self._worker.compute(is_config, path):
            await self.config(path)
        else:
            await self.open(path_target(path.absolute()), depth)

    async def folder(self) -> None:
        path = await choose_folder(self._pages, "Open a Skill, a Folder of Skills or a Plugin")
        if path:
            await self.path(path)

    async def file(self) -> None:
        kinds = f"Archives, snapshots, listings and indexes ({PATTERNS} *.skillsnap *.json)"
        path = await choose_file(self._pages, "Open an Archive, a Snapshot or a Saved Listing", kinds)
        if path:
            await self.path(path)

    async def recording(self) -> None:
        kinds = f"Recordings (*{recordings.SUFFIX})"
        path = await choose_file(self._pages, "Open a Recording", kinds, str(recordings.recordings_path()))
        if path:
            await self.path(path)

    async def record_host(self, known: ServerTarget | None = None) -> None:
        current = self._space.current
        if known is None and current and isinstance(current.target, ServerTarget):
            await current.ready_target()
            known = current.target
        if known is None and self._relays.running:
            known = self._relays.running[-1].target
        dialog = RelaySetup(self._pages, self._worker, self._relays, known)
        if await accepted(dialog) and dialog.target:
            path = recording_path(dialog.target)
            await self._worker.compute(recordings.create_empty, path)
            await self.path(path)

    async def config(self, path: Path | None = None) -> None:
        dialog = ImportDialog(self._pages, self._worker, path)
        await accepted(dialog)
        self._address.reload()
        if dialog.target:
            await self.open(dialog.target)

    async def saved(self) -> None:
        dialog = SavedServersDialog(self._pages, self._worker)
        await accepted(dialog)
        await self._close_outdated(dialog.outdated)
        self._address.reload()
        if dialog.target:
            await self.open(dialog.target)

    async def with_settings(self) -> None:
        text = self._address.box.text
        current = self._space.current
        if current and current.typed == text and isinstance(current.target, ServerTarget):
            await self.edit_current()
            return
        target: Target | None = None
        if text and not await self._projects.is_server_name(text):
            # A saved server is edited as it is stored, so a missing variable or secret does not stop that.
            saved = await self._worker.compute(saved_servers.find_saved, text)
            target = saved.public if saved else None
        if text and target is None:
            target = await self._projects.target_of(text)
            last = self._address.settings.recall(target)
            if last and isinstance(target, ServerTarget):
                target = last.applied_to(target)
        await self._show_form(target if isinstance(target, ServerTarget) else ServerTarget(""), None)

    async def edit_current(self) -> None:
        if self._space.current:
            await self._edit(self._space.current)

    async def edit_server(self, target: ServerTarget, opened: OpenTarget | None) -> None:
        await (self._edit(opened) if opened else self._show_form(target, None))

    def forget(self, target: Target) -> None:
        """Remove a target from the recent ones."""
        self._address.forget(target)
        self._address.reload()

    async def close_current(self) -> None:
        if self._space.current:
            await self.close(self._space.current)

    async def _take(self, step: NextStep) -> None:
        if step.kind is StepKind.EDIT:
            await self._edit(step.opened, step)
        elif step.kind is StepKind.SHOW_LOG:
            self._space.panes.setCurrentIndex(list(self._space.panes.pages).index("Server log"))
            self._space.drawer.unfold()
        elif step.target:
            was_watching = step.opened.state.is_watching
            await self._give_up(step.opened, step.target)
            await self.open(step.target, watch=was_watching)
        else:
            await self._verify(step.opened, Depth.FULL)

    async def _edit(self, opened: OpenTarget, step: NextStep | None = None) -> None:
        if isinstance(opened.target, ServerTarget):
            if opened.target.project_file:
                await opened.ready_target()
            await self._show_form(replace(opened.target, source=opened.state.source_folder), opened, step)

    async def _look_for_project(self, folder: Path) -> None:
        before = self._projects.project
        await self._projects.look_in(folder)
        project = self._projects.project
        if project and project.servers and project != before:
            names = some_of(list(project.servers))
            self._worker.notify(
                f"{project.path} defines {names}. To start a server, choose it in the address list."
            )

    async def _open_project_server(self, name: str, depth: Depth) -> None:
        """Open a project's server, as the project file defines it now."""
        await self._projects.read_again()
        if opened := await self.add_project_server(name):
            await self._verify(opened, depth)

    async def _reopen_if_changed(self, opened: OpenTarget, target: Target) -> OpenTarget:
        """Replace `opened` with `target` if the project file has changed since it was opened."""
        how = self._options[opened]
        if how.project == self._projects.project:
            return opened
        was_watching = opened.state.is_watching
        await self.close(opened)
        was_at_home = self._pages.is_at_home
        renewed = self.add(target, how.only, how.setup_for)
        if was_at_home:
            self._pages.show_home()
        if was_watching:
            renewed.set_watching(True)
        return renewed

    async def _verify(self, opened: OpenTarget, depth: Depth) -> None:
        if opened is not self._space.current:
            self._space.select(TreeSelection(opened))
        self._pages.show_workspace()
        if opened.can_verify or (opened.progress and opened.progress.phase == LOADING):
            await opened.verify(depth)

    async def _show_form(
        self, target: ServerTarget, replaced: OpenTarget | None, step: NextStep | None = None
    ) -> None:
        saved = await self._worker.compute(saved_servers.find_saved, target.name) if target.saved_id else None
        if saved:
            editable = await self._worker.compute(saved.editable)  # with its variables, not their values
            target = replace(editable, source=target.source)
        form = ServerForm(self._pages, self._worker, target, is_open=replaced is not None)
        if step and step.setting:
            form.go_to(step.setting, step.start)
        if not await accepted(form):
            return
        was_watching = replaced is not None and replaced.state.is_watching
        if form.wants_connection and replaced:
            await self._give_up(replaced, form.target)
        await self._close_outdated([target.saved_id])
        if (
            is_typed(target)
            and form.target.saved_id
            and masked_address(form.target) == masked_address(target)
        ):
            await self._worker.compute(hand_over, target, form.target)
            await self._space.navigator.marks.reload()
            self._address.forget(target)
        self._address.reload()
        if not form.is_persistent:
            self._worker.notify(f"Saved as {form.target.name}. {keyring_store.NO_KEYRING}")
        elif not form.wants_connection:
            self._worker.notify(f"Saved as {form.target.name}.")
        elif is_typed(form.target) and TypedServer.of(form.target).left_out:
            self._worker.notify(
                "Only saved servers keep their secrets. To save this one, open Server → Edit This Connection."
            )
        if form.wants_connection:
            self._address.settings.save(form.target)
            await self.open(form.target, watch=was_watching)
        else:
            self._address.box.setCurrentText(form.target.name)

    async def _give_up(self, opened: OpenTarget, successor: ServerTarget) -> None:
        """Close a target that is being replaced. Its address is forgotten if it failed, or is now saved."""
        has_connected = opened.result and opened.result.capture.handshake
        if successor.saved_id or not has_connected:
            self._address.forget(opened.target)
        await self.close(opened)

    async def _close_outdated(self, saved_ids: Collection[str | None]) -> None:
        """Close these saved servers, which would otherwise keep running with their old settings."""
        for opened in list(self._space.targets):
            if isinstance(opened.target, ServerTarget) and (opened.target.saved_id or "") in saved_ids:
                await self.close(opened)

    async def close(self, opened: OpenTarget) -> None:
        was_at_home = self._pages.is_at_home
        self._space.remove(opened)
        if was_at_home:
            self._space.select(None)
        self._pages.show_workspace()
        await opened.close()
        opened.release()
