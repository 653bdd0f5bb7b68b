"""The box for entering a target, with its list of suggestions."""

from PySide6.QtCore import QObject, Signal

from inspector.config.servers.recent import TypedServer
from inspector.config.servers.saved_servers import saved_servers
from inspector.gui.shell.preferences import Preferences
from inspector.gui.shell.recent_settings import RecentSettings, is_typed
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.widgets.basics import AddressBox
from inspector.gui.worker import Worker
from inspector.model.secrets.detect import credentials_of, masked_address
from inspector.model.settings.target import DEMO, NEXT_DEMO, GitTarget, PathTarget, ServerTarget, Target

_PURPOSE = "URL, command, path or saved server"


def address_of(target: Target) -> str:
    """Return the target's text for the address bar, without secrets."""
    if isinstance(target, PathTarget):
        return str(target.path.absolute())
    if isinstance(target, GitTarget):
        return target.address
    if target.saved_id or target.shown_as or target.project_file:
        return target.name
    return masked_address(target)


def _can_reopen_from_address(target: Target) -> bool:
    """Return whether the address alone can reopen the target. Settings are saved, but secrets are not."""
    if isinstance(target, PathTarget | GitTarget) or target.saved_id or target.shown_as:
        return True
    return is_typed(target) and not credentials_of(target) and not TypedServer.of(target).left_out


class AddressBar(QObject):
    reloaded = Signal()

    def __init__(self, worker: Worker, preferences: Preferences) -> None:
        super().__init__(worker)
        self.box = AddressBox(_PURPOSE, _PURPOSE)
        self.saved_names: list[str] = []
        self.project_names: list[str] = []
        self.settings = RecentSettings(preferences)
        self._worker = worker
        self._preferences = preferences
        self._followed: OpenTarget | None = None

    @property
    def recent(self) -> list[str]:
        return self._preferences.lines("recent")

    def focus(self) -> None:
        self.box.setFocus()
        self.box.line.selectAll()

    def follow(self, opened: OpenTarget | None) -> None:
        """Show the target's address when the target changes. Otherwise keep what the user is typing."""
        if opened is not self._followed:
            self._followed = opened
            if opened:
                self.box.setCurrentText(opened.typed)
            elif not self.box.line.isModified():
                self.box.setCurrentText("")

    def remember(self, target: Target) -> None:
        # A command line with no options must not wipe what was set in the window.
        if isinstance(target, ServerTarget) and not TypedServer.of(target).is_empty:
            self.settings.save(target)
        if _can_reopen_from_address(target):
            self._preferences.add_recent(address_of(target))
        self.reload()

    def forget(self, target: Target) -> None:
        self._preferences.remove_recent(address_of(target))

    def offer_project(self, names: list[str]) -> None:
        self.project_names = names
        self.reload()

    def reload(self) -> None:
        self._worker.start(self._reload())

    async def _reload(self) -> None:
        try:
            self.saved_names = [saved.public.name for saved in await self._worker.compute(saved_servers)]
        finally:  # offer the other suggestions even if the file of saved servers is damaged
            typed = self.box.currentText()
            self.box.clear()
            self.box.addItems(
                list(dict.fromkeys([*self.project_names, *self.recent, *self.saved_names, DEMO, NEXT_DEMO]))
            )
            self.box.setCurrentIndex(-1)
            self.box.setCurrentText(typed)
            self.reloaded.emit()
