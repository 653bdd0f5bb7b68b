"""`verify --watch`: the first report whole, and after that what changed."""

import asyncio

import click

from inspector.cli.exits import Exit, exit_for
from inspector.cli.options import Options
from inspector.cli.streams import reader_has_gone
from inspector.cli.terminal import Terminal, say
from inspector.inspection import Run, State
from inspector.inspection.saves import what_is_watched
from inspector.model.logs import telling_line
from inspector.model.results import Policy, Result, Verdict
from inspector.model.target import ServerTarget, Target
from inspector.model.text import show_time
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.store.history import History, server_key
from inspector.store.keeping import has_no_gap


class TerminalWatch:
    def __init__(self, terminal: Terminal, target: Target, policy: Policy, options: Options) -> None:
        self._terminal = terminal
        self._options = options
        self._last_run: Run | None = None
        self._unprinted: asyncio.Queue[Run] = asyncio.Queue()
        self._published: Result | None = None
        history = History(server_key(target)) if isinstance(target, ServerTarget) else None
        self._session = terminal.session(target, policy, options.only, self._note_run, history)

    async def run(self) -> Exit:
        """Ends on Ctrl-C or when nobody reads on, with the status of the last round that finished."""
        watching = asyncio.create_task(self._session.watch(self._options.interval, self._terminal.files))
        tasks = [watching]
        try:
            await self._session.verify()
            self._print(self._unprinted.get_nowait())
            if isinstance(self._session.target, ServerTarget):
                say(what_is_watched(self._session.state.watched, "--source or --watch-path"))
            say("Watching for changes. Ctrl-C ends.")
            tasks += map(asyncio.create_task, (self._print_rounds(), self._wait_for_interruption()))
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in ended:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        return exit_for([self._published.verdict if self._published else Verdict.INCOMPLETE])

    def _note_run(self, state: State) -> None:
        if state.last_run and state.last_run is not self._last_run:
            self._last_run = state.last_run
            self._unprinted.put_nowait(state.last_run)

    async def _wait_for_interruption(self) -> None:
        await self._terminal.interrupted.wait()

    async def _print_rounds(self) -> None:
        while not reader_has_gone():
            self._print(await self._unprinted.get())

    def _print(self, run: Run) -> None:
        if run.result is None:
            say(run.problem or "")
            self._published = None
            return
        heading = f"{show_time(run.result.capture.started)}  {run.trigger}"
        if not self._is_news(run, run.result):
            say(f"{heading}: no change; still {run.result.verdict}.")
            return
        if run.trigger:
            say(f"{heading}.")
        self._terminal.publish(run.result)
        self._published = run.result
        if run.comparison and run.comparison.differs:
            text = FORMATS["text"].render(comparison_document(run.comparison))
            click.echo(text, err=self._options.format not in (None, "text"))

    def _is_news(self, run: Run, result: Result) -> bool:
        before = self._published
        if before is None or before.verdict is not result.verdict or has_no_gap(before) != has_no_gap(result):
            return True
        if _why_it_failed(before) != _why_it_failed(result):
            return True
        changes = run.comparison
        if changes is None:
            return _rules_in(before) != _rules_in(result)
        return changes.differs or bool(changes.new_findings or changes.fixed_findings)


def _why_it_failed(result: Result) -> str:
    """A build or a start that now fails for another reason is news."""
    failure = result.capture.failure
    if failure is None or failure.exit_code is None:
        return ""
    return f"{failure.message} {telling_line(failure.evidence)}"


def _rules_in(result: Result) -> set[str]:
    return {finding.rule for finding in result.findings}
