"""`verify --watch`: prints the first report in full, and then only what changed."""

import asyncio
import contextlib
from dataclasses import replace
from functools import partial

import click

from inspector.cli.exits import Exit, exit_for
from inspector.cli.options import Options
from inspector.cli.resolve_options import project_of, setup_in
from inspector.cli.streams import is_pipe_closed, say
from inspector.cli.terminal import Terminal
from inspector.inspection.project_reloading import ProjectReloader
from inspector.inspection.queue import Stopped
from inspector.inspection.run.summary import PENDING, expected_verdict
from inspector.inspection.state import Run, State
from inspector.inspection.watch.roots import describe_roots
from inspector.model.error_line import find_error_line
from inspector.model.results.findings import unfolded
from inspector.model.results.result import Policy, Result, Verdict
from inspector.model.settings.target import ServerTarget, Target, is_mcp_server
from inspector.model.text import show_time, some_of
from inspector.reports.comparison import comparison_document
from inspector.reports.formats.text_comparison import watch_lines
from inspector.reports.formats.text_lines import as_text
from inspector.reports.wording import verdict_word
from inspector.store.history import History, server_key
from inspector.store.incomplete_output import is_fully_read


class TerminalWatch:
    """A session that verifies again on each change, and prints each run."""

    def __init__(self, terminal: Terminal, target: Target, policy: Policy, options: Options) -> None:
        self._terminal = terminal
        self._options = options
        self._unprinted: asyncio.Queue[State] = asyncio.Queue()
        self._published: Result | None = None  # as it stands if its client checks change nothing
        self._is_unwritten = False  # it was pending, so it was only shown
        self._is_first_run = True
        history = History(server_key(target)) if isinstance(target, ServerTarget) else None
        project = project_of(options)
        reloader = None
        if project and policy.project_file:
            reloader = ProjectReloader(target, project, partial(setup_in, target=target, options=options))
        self._session = terminal.session(target, policy, options.only, self._on_state, history, reloader)
        self._state = self._session.state

    async def run(self) -> Exit:
        """Watch until Ctrl-C or a closed pipe. Return the last run's status, unless it is out of date."""
        watching = asyncio.create_task(self._session.watch(self._options.interval, self._terminal.files))
        tasks: list[asyncio.Task[object]] = [watching]
        try:
            await self._session.verify()
            self._is_first_run = False
            if is_mcp_server(self._session.target):
                say(describe_roots(self._session.state.watched, "--source or --watch-path"))
            say("Watching for changes. Press Ctrl-C to stop.")
            tasks += map(asyncio.create_task, (self._print_runs(), self._terminal.interrupted.wait()))
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in ended:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        with contextlib.suppress(Stopped):
            await self._session.disconnect()  # this waits for a stopped run's last result
        while not self._unprinted.empty():
            self._print(self._unprinted.get_nowait())
        state = self._session.state
        if self._published is None or state.result is None:
            return Exit.INCOMPLETE
        problem = state.problem
        if state.result.capture.pending_clients:
            problem = problem or "The client checks did not finish."
        if problem and self._published.verdict is not Verdict.INCOMPLETE:
            say(problem)
            return exit_for([self._published.verdict, Verdict.INCOMPLETE])
        return exit_for([self._published.verdict])

    def _on_state(self, state: State) -> None:
        before, self._state = self._state, state
        if state.last_run is before.last_run and (before.is_paused or not state.is_paused):
            return
        if not self._is_first_run:
            self._unprinted.put_nowait(state)
        elif state.last_run and state.last_run.result:  # otherwise the command ends with the error
            self._print(state)

    async def _print_runs(self) -> None:
        while not is_pipe_closed():
            self._print(await self._unprinted.get())

    def _print(self, state: State) -> None:
        run = state.last_run
        if run is None or run.result is None or state.is_paused:
            say(state.problem or "")
            self._published = None
            self._is_unwritten = False
            return
        heading = _heading(run, run.result)
        expected = _if_clients_agree(run.result)
        if run.result.capture.pending_clients and not state.is_pending:  # they were stopped
            if self._is_unwritten:
                self._terminal.publish(run.result, is_shown=True)
            self._is_unwritten = False
        elif self._has_changed(run, expected):
            self._introduce(run, heading)
            if state.is_pending:
                is_open = expected.verdict is not run.result.verdict
                self._terminal.show_pending(run.result, PENDING if is_open else verdict_word(run.result))
            else:
                self._terminal.publish(run.result)
            self._is_unwritten = state.is_pending
            if run.is_superseded:
                say("A file changed during that run, so its result is out of date.")
        elif run.is_superseded:
            say(f"{heading}: this run is already out of date.")
        elif state.is_pending:
            if not run.is_follow_up:
                say(f"{heading}: no change so far.")
        elif self._is_unwritten:
            self._terminal.publish(run.result, is_shown=True)
            self._is_unwritten = False
        else:
            say(f"{heading}: no change; still {run.result.verdict}.")
        self._published = expected

    def _introduce(self, run: Run, heading: str) -> None:
        if run.is_follow_up:
            say("The remaining checks changed the result.")
            return
        if run.trigger:
            say(f"{heading}.")
        if run.comparison and run.comparison.has_news:
            self._terminal.hide_progress()
            text = as_text(watch_lines(comparison_document(run.comparison)))
            click.echo(text, nl=False, err=self._options.format not in (None, "text"))

    def _has_changed(self, run: Run, result: Result) -> bool:
        before = self._published
        if (
            before is None
            or before.verdict is not result.verdict
            or is_fully_read(before) != is_fully_read(result)
        ):
            return True
        if before.policy != result.policy or _why_it_failed(before) != _why_it_failed(result):
            return True
        if run.is_follow_up:
            return _outline(before) != _outline(result)
        changes = run.comparison
        if changes is None:
            return _rules_in(before) != _rules_in(result)
        return changes.has_news or bool(changes.new_findings or changes.fixed_findings)


def _heading(run: Run, result: Result) -> str:
    heading = show_time(result.capture.started)
    if run.trigger:
        heading += f"  {run.trigger.value}"
    if run.changed_files:
        heading += f" ({result.capture.secrets.mask(some_of(run.changed_files, 3))})"
    return heading


def _why_it_failed(result: Result) -> str:
    """Return why the build or the command failed, so that a different failure is reported again."""
    failure = result.capture.failure
    if failure is None or failure.exit_code is None:
        return ""
    return f"{failure.message} {find_error_line(failure.evidence)}"


def _if_clients_agree(result: Result) -> Result:
    """Return the result as it will be if the pending client checks change nothing."""
    return replace(
        result, capture=replace(result.capture, pending_clients=()), verdict=expected_verdict(result)
    )


def _outline(result: Result) -> set[tuple[object, ...]]:
    """Return what a follow-up must change for the report to be printed again."""
    return {
        (each.rule, each.skill, each.file, each.about, each.cause and (each.cause.name, each.cause.proven))
        for each in unfolded(result.separate_findings)
    }


def _rules_in(result: Result) -> set[str]:
    return {finding.rule for finding in result.findings}
