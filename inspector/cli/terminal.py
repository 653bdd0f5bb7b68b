"""Runs a command's sessions in a terminal: output files, the progress bar and Ctrl-C."""

import asyncio
import contextlib
import signal
import sys
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from inspector.cli.exits import Exit
from inspector.cli.options import Options
from inspector.cli.progress_bar import ProgressBar
from inspector.cli.streams import is_interactive, say
from inspector.inspection.early_start import can_start_early, started_early
from inspector.inspection.queue import Stopped, unhandled_error_handler
from inspector.inspection.state import Progress, State, run_title
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.evidence.replies import STOPPED
from inspector.model.evidence.traffic import Body, Exchange, TrafficLog
from inspector.model.evidence.waited import Awaited
from inspector.model.results.result import FileStatus, Policy, Result
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.declare import ValueKind
from inspector.model.settings.target import PathTarget, ServerTarget, Target
from inspector.model.text import count, some_of
from inspector.model.values import Json
from inspector.reports import FORMATS, Format, format_of
from inspector.reports.traffic import json_line, without_response
from inspector.sources.wire.client import Client
from inspector.sources.wire.monitor import Monitor
from inspector.store.debug_log import report_internal_error
from inspector.store.files import check_writable, replacing
from inspector.store.incomplete_output import destination_of, incomplete_path

# These load the checks, and a server should be starting by then.
if TYPE_CHECKING:
    from inspector.inspection.project_reloading import ProjectReloader
    from inspector.inspection.session import Session
    from inspector.store.history import History

T = TypeVar("T")
_STDOUT = Path("-")
_ON_SCREEN = (_STDOUT, FORMATS["text"])
_SAME_FILE = "Two outputs name the same file."
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")


class Terminal:
    """A command's outputs and sessions. Create it before the run, so an unwritable path fails at once."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.outputs = _outputs(options)
        self.files = _files_to_write(self.outputs, options)
        self.protect(options.config)
        for setting, value in options.connection.items():
            if setting.kind is ValueKind.FILE:
                self.protect(value)
        self.interrupted = asyncio.Event()
        self._sessions: list[Session] = []
        self._browser_lock = asyncio.Lock()
        self._bar = ProgressBar()
        self._traces: dict[Path, TrafficLog] = {}
        self._has_failed = False

    def protect(self, given: Path | None) -> None:
        """Refuse to run if an output would overwrite this input file."""
        if given and given.resolve() in self.files:
            raise click.UsageError(f"{given} is an input of this command, so it cannot also be an output.")

    def protect_files_of(self, policy: Policy) -> None:
        self.protect(policy.project_file)
        if policy.baseline:
            self.protect(policy.baseline.path)

    def reserve(self, path: Path) -> None:
        """Add an output file. Refuse to run if it cannot be written."""
        if path.resolve() in self.files:
            raise click.UsageError(_SAME_FILE)
        check_writable(path)
        self.files += [path.resolve(), incomplete_path(path).resolve()]

    def monitor(self, trace: Path | None, prefix: str = "") -> Monitor:
        """Return a monitor whose messages start with `prefix`, and whose traffic `run` writes to `trace`."""
        traffic = TrafficLog()
        if trace:
            traffic = self._traces.setdefault(trace, traffic)

        def notify(text: str) -> None:
            say(prefix + text)

        open_browser = partial(_open_browser, notify) if is_interactive() else None
        return Monitor(traffic, notify=notify, open_browser=open_browser, browser_lock=self._browser_lock)

    def session(
        self,
        target: Target,
        policy: Policy,
        only: tuple[str, ...],
        on_state: Callable[[State], None] | None = None,
        history: "History | None" = None,
        project: "ProjectReloader | None" = None,
        *,
        source: Path | None = None,
        monitor: Monitor | None = None,
        early_client: Client | None = None,
    ) -> "Session":
        """Return a new session, which Ctrl-C stops and `run` closes."""
        from inspector.inspection.session import Session

        if isinstance(target, PathTarget):
            self.protect(target.path)

        monitor = monitor or self.monitor(self._options.trace)
        announced: set[Awaited] = set()
        has_shown_mismatches = False

        def draw(state: State) -> None:
            nonlocal has_shown_mismatches
            awaited = state.progress.awaited if state.progress else None
            if awaited and awaited not in announced:  # a log has no progress bar
                announced.add(awaited)
                monitor.notify(f"Waiting for {awaited}.")
            if state.is_pending and state.shown and not (on_state or has_shown_mismatches):
                has_shown_mismatches = True
                monitor.notify(_mismatches(state.shown))
            self._bar.show(state.progress if len(self._sessions) == 1 else self._total_progress())
            if on_state:
                on_state(state)

        source = source or self._options.source
        session = Session(
            target,
            policy,
            monitor,
            draw,
            only=only,
            source_folder=source,
            history=history,
            project=project,
            early_client=early_client,
        )
        self._sessions.append(session)
        return session

    def verify(self, target: Target, policy: Policy, depth: Depth) -> Result:
        """Verify one target."""
        only = self._options.only
        if not (isinstance(target, ServerTarget) and can_start_early(target)):
            return self.run(partial(self.session(target, policy, only).verify, depth))
        monitor = self.monitor(self._options.trace)

        async def start_and_verify() -> Result:
            monitor.begin_run(run_title(depth))
            async with started_early(target, monitor) as client:
                if self.interrupted.is_set():
                    client.end(STOPPED)
                session = self.session(target, policy, only, monitor=monitor, early_client=client)
                return await session.verify(depth)

        return self.run(start_and_verify)

    def _total_progress(self) -> Progress:
        states = [session.state for session in self._sessions]
        running = [state.progress for state in states if state.progress]
        finished = len([state for state in states if state.last_run and not state.progress])
        return Progress(
            f"{finished:,} of {len(states):,} targets done",
            sum(progress.done for progress in running),
            sum(progress.total for progress in running),
        )

    def run(self, work: Callable[[], Awaitable[T]]) -> T:
        async def guarded() -> T:
            asyncio.get_running_loop().set_exception_handler(unhandled_error_handler(self._report_error))
            with self._stopping_on_signals():
                try:
                    return await work()
                except Stopped:
                    raise click.Abort from None
                finally:
                    await asyncio.gather(*(session.close() for session in self._sessions))
                    self.hide_progress()

        with contextlib.ExitStack() as traces:
            for path, traffic in self._traces.items():
                traces.enter_context(self._tracing(path, traffic))
            return asyncio.run(guarded())

    def _report_error(self, error: BaseException) -> None:
        self._has_failed = True
        say(report_internal_error(error))

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """On a signal, stop each session cleanly, so it stops its server and reports a partial result."""
        loop = asyncio.get_running_loop()

        def stop() -> None:
            self.interrupted.set()
            for session in self._sessions:
                session.stop()

        numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
        before = [signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop)) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)

    @contextlib.contextmanager
    def _tracing(self, path: Path, traffic: TrafficLog) -> Iterator[None]:
        errors: list[OSError] = []
        files_by_line: list[tuple[str, Secrets]] = []

        def write(exchange: Exchange) -> None:
            body = Body.of(exchange.response_body)
            files_by_line.append(("" if body.is_private else body.file, body.secrets))
            try:
                stream.write(json_line(exchange))
            except OSError as error:
                errors[:] = [error]

        with contextlib.ExitStack() as files:
            draft = files.enter_context(replacing(path))
            stream = files.enter_context(draft.open("w+", encoding="utf-8", newline="\n"))
            traffic.on_exchange = write
            yield
            with self._writing(path), files.pop_all():
                if errors:
                    raise errors[0]
                # A file that is served under another name is known to be secret only after it was read.
                is_private = [uri in secrets.file_uris for uri, secrets in files_by_line]
                if any(is_private):
                    stream.seek(0)
                    pairs = zip(stream, is_private, strict=True)
                    lines = [without_response(line) if hidden else line for line, hidden in pairs]
                    stream.seek(0)
                    stream.truncate()
                    stream.writelines(lines)

    @contextlib.contextmanager
    def _writing(self, path: Path) -> Iterator[None]:
        """Report whether a file was written. A failure does not stop the other outputs."""
        try:
            yield
        except InputError as error:
            self._has_failed = True
            say(f"Error: {error}")
        else:
            say(f"Wrote {path}")

    def status(self, status: Exit) -> Exit:
        """Return the exit status, which is not 0 after an internal error or a failed write."""
        if status is Exit.PASSED and self._has_failed:
            return Exit.INCOMPLETE
        return status

    def hide_progress(self) -> None:
        self._bar.show(None)

    def show_pending(self, result: Result, verdict_text: str) -> None:
        """Show a result that is not final. No file or program gets it."""
        from inspector.reports.document import verification

        self.hide_progress()
        document = verification(result, reads_files=FORMATS["text"].reads_files)
        document["verdict_text"] = verdict_text
        self.report(document, [output for output in self.outputs if output == _ON_SCREEN])

    def publish(self, result: Result, *, is_shown: bool = False) -> None:
        """Write a run's reports and its snapshot. With `is_shown`, print only the verdict of its text."""
        from inspector.reports.document import verification

        self.hide_progress()
        outputs = []
        for path, format in self.outputs:
            if path != _STDOUT and format.name == "json" and result.capture.depth is Depth.LISTING:
                path = _destination(result, path)
            outputs.append((path, format))
        reads_files = any(format.reads_files for _, format in outputs)
        self.report(verification(result, reads_files=reads_files), outputs, is_shown=is_shown)
        if self._options.save:
            self.save(result, self._options.save)

    def save(self, result: Result, wanted: Path) -> None:
        from inspector.store.snapshots import save_snapshot

        path = _destination(result, wanted)
        with self._writing(path):
            for item in save_snapshot(result.capture, path):
                say(result.capture.secrets.mask(f"The snapshot leaves out {item.path}: {item.reason}."))

    def report(self, document: Json, outputs: list[tuple[Path, Format]], *, is_shown: bool = False) -> None:
        verbose = self._options.verbose
        for path, format in outputs:
            if path != _STDOUT:
                with self._writing(path), replacing(path) as draft, draft.open("wb") as file:
                    file.writelines(piece.encode() for piece in format.pieces(document, verbose=verbose))
            elif format.name == "text":
                _print_text(document, verbose=verbose, only_verdict=is_shown)
            else:
                for piece in format.pieces(document, verbose=verbose):
                    click.echo(piece, nl=False)
        if all(path != _STDOUT for path, _ in outputs):
            say(f"{document['verdict_text']}: {document['headline']}")


def _print_text(document: Json, *, verbose: bool, only_verdict: bool) -> None:
    """Print the text report: in colour and wrapped to a terminal, and plain to a pipe."""
    from inspector.reports.formats.text import report_lines
    from inspector.reports.formats.text_lines import as_text, print_lines, verdict

    lines = partial(report_lines, document, verbose=verbose)
    if sys.stdout.isatty():
        from rich.console import Console

        console = Console()
        print_lines([verdict(document)] if only_verdict else lines(width=console.width), console)
    else:
        click.echo(as_text([verdict(document)] if only_verdict else lines()), nl=False)


def _mismatches(result: Result) -> str:
    """Name the mismatched files in one line, for the time until the report."""
    paths = [
        f"{skill.label}/{file.path}"
        for skill in result.skills
        for file in skill.files
        if file.status is FileStatus.MISMATCH
    ]
    listed = f"{count(len(paths), 'file')}: {some_of(paths, 5)}"
    return f"Mismatch in {listed}. Searching for edits; Ctrl-C skips that."


def _destination(result: Result, wanted: Path) -> Path:
    destination = destination_of(result, wanted)
    if destination.notice:
        say(destination.notice)
    return destination.path


def _outputs(options: Options) -> list[tuple[Path, Format]]:
    paths = options.output or (_STDOUT,)
    chosen = FORMATS.get(options.format or "")
    outputs = []
    for path in paths:
        format = format_of(path) or chosen
        if chosen and len(paths) == 1:
            format = chosen
        if format is None and path != _STDOUT:
            raise click.UsageError(f"The extension of {path} is not that of a report format. Add --format.")
        outputs.append((path, format or FORMATS["text"]))
    return outputs


def _files_to_write(outputs: list[tuple[Path, Format]], options: Options) -> list[Path]:
    """Return the output files, and the files that an incomplete run would write next to them."""
    if _STDOUT in (options.save, options.trace):
        raise click.UsageError("--save and --trace need a file.")
    paths = [path for path, _ in outputs] + [path for path in (options.save, options.trace) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise click.UsageError(_SAME_FILE)
    files = [path for path in paths if path != _STDOUT]
    for path in files:
        check_writable(path)
    return [path.resolve() for path in (*files, *map(incomplete_path, files))]


def _open_browser(notify: Callable[[str], None], url: str) -> None:
    notify(f"Sign in with your browser. If none opens, go to {url}")
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
