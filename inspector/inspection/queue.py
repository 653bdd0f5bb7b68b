"""A queue that runs operations one at a time, and can cancel them all."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

from inspector.model.errors import InputError

T = TypeVar("T")
Checkpoint: TypeAlias = Callable[[], None]


class Stopped(Exception):
    """An operation was stopped before it had a result."""


class OperationQueue:
    def __init__(self, on_change: Callable[[], None]) -> None:
        """Create the queue. `on_change` is called when an operation joins or leaves it."""
        self.is_closed = False
        self._on_change = on_change
        self._lock = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    async def run(self, operation: Callable[[], Awaitable[T]]) -> T:
        """Queue an operation, and return its result. Raise `Stopped` if it ends by cancellation."""
        if self.is_closed:
            raise Stopped

        async def locked() -> T:
            async with self._lock:
                return await operation()

        task = asyncio.create_task(locked())
        self._tasks.add(task)
        task.add_done_callback(self._remove)
        self._on_change()
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled():
            raise Stopped
        return task.result()

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def continue_after_stop(self) -> None:
        """Clear the current operation's cancellation to allow a partial result. Re-raise it when closing."""
        if self.is_closed:
            raise asyncio.CancelledError
        task = asyncio.current_task()
        while task and task.uncancel():
            pass

    async def close(self) -> None:
        """Cancel all operations, wait for them to end, and refuse new operations."""
        self.is_closed = True
        self.stop()
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _remove(self, task: asyncio.Task[Any]) -> None:
        self._tasks.remove(task)
        self._on_change()


async def on_thread(work: Callable[[Checkpoint], T]) -> T:
    """Run `work` on a thread. The checkpoint that it is given raises `Stopped` after a cancellation."""
    abandoned = threading.Event()

    def checkpoint() -> None:
        if abandoned.is_set():
            raise Stopped

    try:
        return await asyncio.to_thread(work, checkpoint)
    finally:
        abandoned.set()


def unhandled_error_handler(
    report: Callable[[BaseException], None],
) -> Callable[[asyncio.AbstractEventLoop, dict[str, Any]], None]:
    """Return a handler for errors in callbacks and unawaited tasks, which asyncio would log unmasked."""

    def handle(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error and not isinstance(error, Stopped | InputError | OSError):
            report(error)

    return handle
