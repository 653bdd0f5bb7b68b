"""Reads the project file again before each run of an open target."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from inspector.config.project.file import Project
from inspector.inspection.projects import Setup, open_project
from inspector.inspection.state import State
from inspector.model.errors import InputError
from inspector.model.settings.target import ServerTarget, Target


class ProjectReloadError(InputError):
    """The project file cannot be used until the user fixes it, or opens the target again."""


class ProjectReloader:
    def __init__(self, target: Target, project: Project, setup_for: Callable[[Project], Setup]) -> None:
        """Remember `project` as it was when `target` was opened."""
        self.path = project.path
        self._target = target
        self._setup_for = setup_for
        self._server = self._server_in(project)
        self._source = self._source_in(setup_for(project))

    def reloaded(self, state: State) -> State:
        """Return `state` with the file's current policy and source, or raise `ProjectReloadError`."""
        try:
            project = open_project(self.path)
        except InputError as error:
            raise ProjectReloadError(f"The project file cannot be used. {error}") from error
        # The user has agreed only to the old command, which the project no longer uses.
        if self._server_in(project) != self._server:
            raise ProjectReloadError(
                f"The settings of the server {self._target.name} have changed in {self.path.name}."
                " The result is out of date until you open the server again."
            )
        setup = self._setup_for(project)
        source = self._source_in(setup)
        if state.source_folder == self._source:  # otherwise the user has chosen another folder
            state = replace(state, source_folder=source)
        self._source = source
        return replace(state, policy=replace(setup.policy, ignore=state.policy.ignore))

    def _server_in(self, project: Project) -> ServerTarget | None:
        """Return the project's definition of the open server, if it has one."""
        target = self._target
        if isinstance(target, ServerTarget) and target.project_file == self.path:
            server = project.servers.get(target.name)
            return server.template if server else None
        return None

    def _source_in(self, setup: Setup) -> Path | None:
        if isinstance(self._target, ServerTarget):
            return setup.source or self._target.source
        return setup.source
