"""The thread that runs the sessions, and the bridge between it and the window."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import Any, ParamSpec, TypeVar

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices

from inspector.inspection.queue import Stopped, unhandled_error_handler
from inspector.model.errors import InputError
from inspector.model.secrets.known_secrets import Secrets
from inspector.store.debug_log import report_internal_error

T = TypeVar("T")
P = ParamSpec("P")

_LONGEST_PAUSE_SECONDS = 0.25
_BATCH_SECONDS = 0.03


def _run_batch(step: Callable[[T], None], waiting: Iterator[T]) -> bool:
    """Process items for a short time. Return whether any may be left."""
    deadline = time.monotonic() + _BATCH_SECONDS
    for item in waiting:
        step(item)
        if time.monotonic() > deadline:
            return True
    return False


class Worker(QObject):
    """A thread with its own event loop. Errors in its work are reported through `failed`."""

    failed = Signal(str)
    notified = Signal(str)
    waiting = Signal(str)  # a notice that holds only until the run ends
    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(unhandled_error_handler(self.report_internal_error))
        self._thread = threading.Thread(target=self._loop.run_forever, name="inspections", daemon=True)
        self._thread.start()
        self._tasks: set[asyncio.Task[None]] = set()
        self.browser_lock = asyncio.Lock()  # for sign-ins, on the worker's loop
        self._posted.connect(self._call)

    async def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the worker's loop. Raise `Stopped` after `shut_down`."""
        if self._loop.is_closed():  # a timer can fire while the window closes
            work.close()
            raise Stopped
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    async def compute(self, function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
        """Run blocking work on a thread, so that it blocks neither the window nor a connection."""
        return await self.call(asyncio.to_thread(function, *arguments, **named))

    async def for_each(self, step: Callable[[T], None], items: Iterable[T]) -> None:
        """Call `step` for each item, in short batches, so that the window can draw or cancel in between."""
        waiting = iter(items)
        while await self.compute(_run_batch, step, waiting):
            pass

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Pause the worker's loop briefly. Drawing is slow while another thread competes for the GIL."""
        done = threading.Event()
        if self._loop.is_running():
            self._loop.call_soon_threadsafe(done.wait, _LONGEST_PAUSE_SECONDS)
        try:
            yield
        finally:
            done.set()

    def call_soon(self, function: Callable[[], object]) -> None:
        """Call a function on the worker's loop, after every earlier `call` has started."""
        self._loop.call_soon_threadsafe(self._loop.call_soon, function)

    def call_in_window(self, function: Callable[[], object]) -> None:
        """Call a function on the window's thread. Safe from any thread."""
        self._posted.emit(function)

    def wait_for_window(self) -> None:
        """Pause the calling thread briefly, until the window has made the calls that are waiting."""
        done = threading.Event()
        self.call_in_window(done.set)
        done.wait(_LONGEST_PAUSE_SECONDS)

    def _call(self, function: Callable[[], object]) -> None:
        function()

    def notify(self, text: str) -> None:
        """Show a notice in the window. Safe from any thread."""
        self.call_in_window(lambda: self.notified.emit(text))

    def open_sign_in_page(self, url: str) -> None:
        """Open the page in the user's browser. Safe from any thread."""
        self.call_in_window(
            lambda: self.waiting.emit(f"Sign in with your browser. If none opens, go to {url}")
        )
        self.call_in_window(lambda: QDesktopServices.openUrl(QUrl(url)))

    def report_internal_error(self, error: BaseException) -> None:
        """Log an internal error and show it in the window. Safe from any thread."""
        self.failed.emit(report_internal_error(error))

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run a coroutine on the window's loop, and show any error in the window."""

        async def guarded() -> None:
            try:
                await work
            except Stopped:
                pass
            except (InputError, OSError) as error:
                self.failed.emit(Secrets.of_process().mask_log(str(error)))
            except Exception as error:
                self.report_internal_error(error)

        task = asyncio.ensure_future(guarded())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # it may have been cancelled before it started
        return task

    async def shut_down(self) -> None:
        for task in (tasks := list(self._tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.call(_drain())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


async def _drain() -> None:
    """Wait for cancelled work to stop its servers, and for a save in progress to finish."""
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(others, timeout=5)
    await asyncio.get_running_loop().shutdown_default_executor()


class Latest:
    """A slot for one task. Starting a new task cancels the previous one."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._task: asyncio.Task[None] | None = None

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self.cancel()
        self._task = self._worker.start(work)

    async def wait(self) -> None:
        """Wait until the newest task has finished, failed or been cancelled."""
        while self._task and not self._task.done():
            await asyncio.wait([self._task])

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
