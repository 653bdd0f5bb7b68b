"""A queue in which operations take turns, and which can be emptied at a stroke."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

from inspector.model.errors import InputError

T = TypeVar("T")
Checkpoint: TypeAlias = Callable[[], None]


class Stopped(Exception):
    """An operation was stopped before it had anything to show."""


class OperationQueue:
    def __init__(self, on_change: Callable[[], None]) -> None:
        """`on_change` is called when an operation joins the queue or leaves it."""
        self.is_closed = False
        self._on_change = on_change
        self._lock = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    async def take(self, operation: Callable[[], Awaitable[T]]) -> T:
        """Raises `Stopped` if the operation is cancelled and does not carry on to an end of its own."""
        if self.is_closed:
            raise Stopped

        async def in_turn() -> T:
            async with self._lock:
                return await operation()

        task = asyncio.create_task(in_turn())
        self._tasks.add(task)
        task.add_done_callback(self._leave)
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

    async def close(self) -> None:
        """Stops all operations, waits for their end, and takes no more."""
        self.is_closed = True
        self.stop()
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _leave(self, task: asyncio.Task[Any]) -> None:
        self._tasks.remove(task)
        self._on_change()


def carry_on() -> None:
    """For an operation that has caught its cancellation, and goes on to publish what it has."""
    task = asyncio.current_task()
    while task and task.uncancel():
        pass


async def on_thread(work: Callable[[Checkpoint], T]) -> T:
    """A thread cannot be cancelled, so `work` calls a checkpoint, which raises once nobody waits for it."""
    abandoned = threading.Event()

    def checkpoint() -> None:
        if abandoned.is_set():
            raise Stopped

    try:
        return await asyncio.to_thread(work, checkpoint)
    finally:
        abandoned.set()


def on_stray_fault(
    report: Callable[[BaseException], None],
) -> Callable[[asyncio.AbstractEventLoop, dict[str, Any]], None]:
    """A handler for faults in callbacks and in tasks that nobody awaits, which asyncio logs unmasked."""

    def handle(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error and not isinstance(error, Stopped | InputError | OSError):
            report(error)

    return handle
