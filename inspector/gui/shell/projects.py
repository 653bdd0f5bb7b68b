"""The project file as the window uses it: its servers by name, and the policy of each target."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from inspector.config.agreements import agree, has_agreed
from inspector.config.project.file import Project, RunSettings
from inspector.gui.dialogs.project_server import ProjectServerDialog
from inspector.gui.dialogs.prompts import accepted
from inspector.gui.worker import Worker
from inspector.inspection.projects import Setup, open_project, project_at, server_of, setup_for
from inspector.model.errors import InputError
from inspector.model.settings.target import ServerTarget, Target
from inspector.sources.targets import named_target, typed_target


class Projects(QObject):
    """The current project, which comes from the working directory or from the folder opened last."""

    changed = Signal()

    def __init__(
        self,
        window: QWidget,
        worker: Worker,
        given: RunSettings,
        ignored_rules: frozenset[str],
    ) -> None:
        super().__init__(window)
        self.project: Project | None = None
        self._window = window
        self._worker = worker
        self._given = given
        self._ignored_rules = ignored_rules

    @property
    def server_names(self) -> list[str]:
        if self.project is None:
            return []
        return list(self.project.servers)

    def use(self, project: Project | None) -> None:
        if project:
            self.project = project
            self.changed.emit()

    async def look_in(self, folder: Path) -> None:
        """Use the folder's project file, if it has one. Raises `InputError` for an invalid file."""
        self.use(await self._worker.compute(project_at, folder))

    async def read_again(self) -> None:
        if self.project:
            self.use(await self._worker.compute(open_project, self.project.path))

    def setup_for(
        self, target: Target, project: Project | None, *, is_from_command_line: bool = False
    ) -> Setup:
        given = self._given
        if not is_from_command_line:
            given = replace(given, source=None, baseline=None)
        return setup_for(target, project, given, self._ignored_rules)

    async def is_server_name(self, text: str) -> bool:
        """Return whether the text names a project's server. A path or saved server of that name wins."""
        return text in self.server_names and not await self._worker.compute(named_target, text)

    async def target_of(self, text: str) -> Target:
        """Return the target that the text names. Raises `InputError`, also if the user refuses to run it."""
        if not await self.is_server_name(text):
            return await self._worker.compute(typed_target, text)
        if not await self.ask_approval(text):
            raise InputError(f"{text} was not started.")
        return self.server(text)

    def server(self, name: str) -> ServerTarget:
        """Return the project's server with its variables filled in. Raises `InputError`."""
        if self.project is None or name not in self.project.servers:
            raise InputError(f"The project no longer has a server {name}.")
        return server_of(self.project.servers[name].template)

    async def ask_approval(self, name: str) -> bool:
        """Ask whether the server may run, unless the user has already approved these exact settings.

        Raise `InputError` for a name that means a folder of skills.
        """
        assert self.project
        self.project.check_server_name(name)
        template = self.project.servers[name].template
        if not has_agreed(template):
            if not await accepted(ProjectServerDialog(self._window, template)):
                return False
            agree(template)
        return True
