"""The box in which a target is typed, and what it offers."""

from PySide6.QtCore import QObject, Signal

from inspector.config.servers.recent import TypedServer
from inspector.config.servers.saved_servers import saved_servers
from inspector.gui.compare.view import address_box
from inspector.gui.shell.preferences import Preferences
from inspector.gui.shell.recent_settings import TypedSettings, is_typed
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.worker import Worker
from inspector.model.secrets.detect import credentials_of, masked_address
from inspector.model.target import DEMO, NEXT_DEMO, GitTarget, PathTarget, ServerTarget, Target

_PURPOSE = "URL, command, path or saved server"


def address_of(target: Target) -> str:
    """How a target reads in the box. It holds no secret."""
    if isinstance(target, PathTarget):
        return str(target.path.absolute())
    if isinstance(target, GitTarget):
        return target.address
    if target.saved_id or target.shown_as or target.project_file:
        return target.name
    return masked_address(target)


def _opens_again_as_typed(target: Target) -> bool:
    """Whether its address brings it back whole. Its settings are remembered, but no secret."""
    if isinstance(target, PathTarget | GitTarget) or target.saved_id or target.shown_as:
        return True
    return is_typed(target) and not credentials_of(target) and not TypedServer.of(target).left_out


class AddressBar(QObject):
    entered = Signal()
    reloaded = Signal()

    def __init__(self, worker: Worker, preferences: Preferences) -> None:
        super().__init__(worker)
        self.box = address_box(_PURPOSE, _PURPOSE)
        self.saved_names: list[str] = []
        self.project_names: list[str] = []
        self.settings = TypedSettings(preferences)
        self._worker = worker
        self._preferences = preferences
        self._followed: OpenTarget | None = None
        line = self.box.lineEdit()
        assert line is not None
        line.returnPressed.connect(self.entered)
        self._line = line

    @property
    def text(self) -> str:
        return self.box.currentText().strip()

    @property
    def recent(self) -> list[str]:
        return self._preferences.lines("recent")

    def focus(self) -> None:
        self.box.setFocus()
        self._line.selectAll()

    def follow(self, opened: OpenTarget | None) -> None:
        """What the user is typing stays until another target is selected."""
        if opened is not self._followed:
            self._followed = opened
            if opened:
                self.box.setCurrentText(opened.typed)
            elif not self._line.isModified():
                self.box.setCurrentText("")

    def remember(self, target: Target) -> None:
        # A command line with no options must not wipe what was set in the window.
        if isinstance(target, ServerTarget) and not TypedServer.of(target).is_empty:
            self.settings.keep(target)
        if _opens_again_as_typed(target):
            self._preferences.add_recent(address_of(target))
        self.reload()

    def offer_project(self, names: list[str]) -> None:
        self.project_names = names
        self.reload()

    def reload(self) -> None:
        self._worker.start(self._reload())

    async def _reload(self) -> None:
        try:
            self.saved_names = [saved.public.name for saved in await self._worker.compute(saved_servers)]
        finally:  # a damaged file of saved servers does not cost the rest
            typed = self.box.currentText()
            self.box.clear()
            self.box.addItems(
                list(dict.fromkeys([*self.project_names, *self.recent, *self.saved_names, DEMO, NEXT_DEMO]))
            )
            self.box.setCurrentIndex(-1)
            self.box.setCurrentText(typed)
            self.reloaded.emit()
