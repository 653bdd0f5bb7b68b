"""The commands that open, verify and export several targets together."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from inspector.config.servers.saved_servers import SavedServer, saved_servers
from inspector.gui.shell.commands.exports import ExportCommands
from inspector.gui.shell.commands.open_commands import OpenCommands
from inspector.gui.shell.pages import Pages
from inspector.gui.shell.projects import Projects
from inspector.gui.targets.open_target import OpenTarget, verify_together
from inspector.gui.worker import Worker
from inspector.inspection.side_by_side import unopened
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.masker import secrets_of
from inspector.model.results.result import Policy, Result
from inspector.model.settings.target import ServerTarget
from inspector.reports.combined import combined_headline
from inspector.sources.targets import checked

_Opening = tuple[ServerTarget, Callable[[], Awaitable[OpenTarget]]]

_PROBLEMS_SHOWN = 3


class AllTargetsCommands:
    def __init__(
        self, pages: Pages, worker: Worker, projects: Projects, opener: OpenCommands, exports: ExportCommands
    ) -> None:
        self._pages = pages
        self._space = pages.workspace
        self._worker = worker
        self._projects = projects
        self._opener = opener
        self._exports = exports
        self._stopping: asyncio.Event | None = None  # set while the targets are being verified
        # Servers that could not be opened count as incomplete while those opened with them stay open.
        self._unopened: list[Result] = []
        self._opened_names: set[str] = set()
        pages.stopping.connect(self._stop)

    def is_idle(self) -> bool:
        return self._stopping is None

    def has_project_servers(self) -> bool:
        return bool(self._projects.server_names)

    async def verify_open(self) -> None:
        await self._verify(list(self._space.targets))

    async def verify_project(self) -> None:
        await self._projects.read_again()
        servers = self._projects.project.servers if self._projects.project else {}
        if not servers:
            raise InputError("The project has no servers.")
        await self._open_and_verify(
            [(server.template, partial(self._add_project_server, name)) for name, server in servers.items()]
        )

    async def verify_saved(self) -> None:
        servers = await self._worker.compute(saved_servers)
        if not servers:
            raise InputError("There are no saved servers. To save one, choose File → Connection Settings.")
        await self._open_and_verify([(saved.public, partial(self._add_saved, saved)) for saved in servers])

    async def export(self) -> None:
        missing = self._still_unopened()
        names = [opened.name for opened in self._space.targets]
        names += [result.capture.origin.name for result in missing]
        await self._exports.combined_report(names, [*map(_result_of, self._space.targets), *missing])

    async def _add_project_server(self, name: str) -> OpenTarget:
        opened = await self._opener.add_project_server(name)
        if opened is None:
            raise InputError("It was not trusted.")
        return opened

    async def _add_saved(self, saved: SavedServer) -> OpenTarget:
        return self._opener.find_or_add(checked(await self._worker.compute(saved.target)))

    async def _open_and_verify(self, servers: Sequence[_Opening]) -> None:
        """Open the servers one by one, so that one question is asked at a time, and then verify them."""
        opened = []
        self._unopened = []
        for known, add in servers:
            try:
                opened.append(await add())
            except InputError as error:
                self._unopened.append(unopened(known, Policy(), error))
        self._opened_names = {each.name for each in opened}
        await self._verify(opened, self._unopened)
        self._space.navigator.collapse_targets([each for each in opened if each is not self._space.current])

    async def _verify(self, targets: Sequence[OpenTarget], missing: Sequence[Result] | None = None) -> None:
        if not self.is_idle():
            return
        self._stopping = asyncio.Event()
        self._pages.show_workspace()
        try:
            results = await verify_together(targets, self._worker, self._stopping)
        finally:
            self._stopping = None
            self._pages.changed.emit()
        if missing is None:
            missing = self._still_unopened()
        sentences = [f"{combined_headline([*results, *missing])}."]
        for result in missing[:_PROBLEMS_SHOWN]:
            sentences.append(f"{result.capture.origin.name} was not opened. {result.findings[0].message}")
        self._worker.notify(secrets_of(*missing).mask(" ".join(sentences)))

    def _still_unopened(self) -> list[Result]:
        names = {opened.name for opened in self._space.targets}
        if names.isdisjoint(self._opened_names):
            return []
        return [result for result in self._unopened if result.capture.origin.name not in names]

    def _stop(self) -> None:
        if self._stopping:
            self._worker.call_soon(self._stopping.set)


def _result_of(opened: OpenTarget) -> Result:
    """Return a target's result for a report. An outdated one must not count as passed."""
    state = opened.state
    if state.problem:
        return unopened(opened.target, state.policy, InputError(state.problem))
    if state.result is None or state.is_being_replaced or state.result.capture.depth is not Depth.FULL:
        raise InputError(f"{opened.name} has not been verified. Choose Server → Verify All Open Targets.")
    return state.result
