"""The rows of Home. Listing them starts nothing, sends nothing and does not touch the keyring."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from inspector.config.project.file import Project
from inspector.config.servers.recent import TypedServer
from inspector.config.servers.saved_servers import saved_servers
from inspector.config.servers.variables import with_passed_values
from inspector.gui.targets.open_target import OpenTarget, key_of
from inspector.inspection.projects import server_of
from inspector.inspection.run.summary import is_verdict, summary_of
from inspector.inspection.session import NEVER_VERIFIED
from inspector.model.errors import InputError
from inspector.model.results.result import Result
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import ServerTarget, Target, is_demo, is_git_address
from inspector.sources.targets import typed_target
from inspector.store.history import History
from inspector.store.standing import RunSummary, Standing

_FORGOTTEN_AFTER = timedelta(days=7)
_TENANTS_UNCHECKED = "It failed the last check against other tenants. Only Verify All repeats that check."
_USER = re.compile("//[^/]*@")


class Listed(StrEnum):
    """Why a target is on Home."""

    PROJECT = "In the project"
    SAVED = "Saved"
    RECENT = "Recent"
    OPEN = "Open"


@dataclass(eq=False)
class HomeRow:
    target: Target  # for a saved or a project's server, only a stand-in
    listed: Listed
    opened: OpenTarget | None = None
    standing: Standing = field(default_factory=Standing)
    refusal: str = ""  # why it could not be opened, the last time that was tried
    has_other_tenants: bool = False  # another row has the same endpoint
    _summarised: tuple[Result, RunSummary] | None = None

    def __post_init__(self) -> None:
        self.key = key_of(self.target)

    @property
    def name(self) -> str:
        return self.opened.name if self.opened else self.target.name

    @property
    def result(self) -> Result | None:
        """The open target's latest result, if that is a verdict on the whole target."""
        state = self.opened.state if self.opened else None
        if state is None or state.last_run is None:
            return None
        result = state.last_run.result if state.problem else state.result
        return result if result and is_verdict(result) else None

    @property
    def endpoint(self) -> str:
        """The URL without its user and query, to tell which rows may be tenants of one server."""
        target = self.opened.target if self.opened else self.target
        url = target.url if isinstance(target, ServerTarget) else None
        return _USER.sub("//", url or "").partition("?")[0].rstrip("/")

    @property
    def last(self) -> RunSummary | None:
        """The last run. It is no pass while a failed tenant check has not been repeated."""
        run = self._last_run()
        if run and self.standing.runs:
            run = run.after(self.standing.runs[0])
        # A watch in the terminal saves such a pass, since it knows no other tenants.
        if run and run.outcome == "Passed" and run.tenants_fail and self.has_other_tenants:
            return replace(run, outcome="Incomplete", detail=_TENANTS_UNCHECKED, host_loses=False)
        return run

    def _last_run(self) -> RunSummary | None:
        result = self.result
        if result is None or (self.opened and self.opened.lacks_secret_files):
            return next(iter(self.standing.runs), None)
        if self._summarised is None or self._summarised[0] is not result:
            self._summarised = (result, summary_of(result))
        return self._summarised[1]

    @property
    def problem(self) -> str:
        """Why the last attempt gave no result, or why the result is out of date."""
        if self.refusal or self.opened is None or self.opened.problem == NEVER_VERIFIED:
            return self.refusal
        run = self.opened.state.last_run
        if run and run.is_outage:  # with a result, that says so itself
            return run.problem or ""
        return self.opened.problem or ""

    @property
    def is_forgotten(self) -> bool:
        """Whether this runs a command that was only typed, and so long ago that it must not run unasked."""
        target = self.target
        if self.listed is not Listed.RECENT or not (isinstance(target, ServerTarget) and target.runs_program):
            return False
        return self.last is None or datetime.now(UTC) - self.last.started > _FORGOTTEN_AFTER

    def is_for(self, opened: OpenTarget) -> bool:
        own = self.target
        target = opened.target
        if isinstance(own, ServerTarget) and isinstance(target, ServerTarget) and own.project_file:
            return (own.project_file, own.name) == (target.project_file, target.name)
        return self.key == opened.key


def known_servers(
    project: Project | None, recent: Sequence[str], recall: Callable[[Target], TypedServer | None]
) -> tuple[list[HomeRow], list[str]]:
    """Return a row for each server of the user, and the recent addresses that are no servers."""
    rows = []
    for server in project.servers.values() if project else ():
        try:
            rows.append(HomeRow(server_of(server.template), Listed.PROJECT))
        except InputError:  # verifying it says why
            rows.append(HomeRow(server.template, Listed.PROJECT))
    try:
        saved = [server.public for server in saved_servers()]
    except InputError:  # the address bar reports it
        return rows, []
    of_project = {(row.name, _address(row.target)) for row in rows}
    rows += [HomeRow(each, Listed.SAVED) for each in saved if (each.name, _address(each)) not in of_project]

    taken = {*(each.name for each in saved), *(_address(row.target) for row in rows)}
    others = []
    for text in (text for text in recent if text not in taken):
        with contextlib.suppress(InputError, OSError):
            target = None if is_git_address(text) else typed_target(text)
            if not isinstance(target, ServerTarget) or is_demo(target):
                others.append(text)
                continue
            if last := recall(target):
                target = with_passed_values(last.applied_to(target))
            # One that never answered is a typing error, or a command that belongs to another folder.
            standing = History(key_of(target)).standing()
            if standing.complete or any(run.skills is not None for run in standing.runs):
                rows.append(HomeRow(target, Listed.RECENT, standing=standing))
    return rows, others


def read_standings(keys: Sequence[str]) -> dict[str, Standing]:
    standings = {}
    for key in keys:
        with contextlib.suppress(InputError, OSError):  # opening or verifying the server reports it
            standings[key] = History(key).standing()
    return standings


def _address(target: Target) -> str:
    return masked_address(target) if isinstance(target, ServerTarget) else ""
