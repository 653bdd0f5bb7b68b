"""A pool of tasks that many callers share, since a task for each request costs more than the request."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

_Step = Callable[[str], Awaitable[None]]


@dataclass(eq=False, slots=True)
class _Batch:
    step: _Step
    waiting: deque[str]
    done: asyncio.Future[None]
    running: set[asyncio.Task[None]] = field(default_factory=set)


class WorkerPool:
    """Runs at most `size` steps at once, from each caller in turn. A step must not wait for the pool."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._batches: deque[_Batch] = deque()  # those with URIs that are waiting
        self._workers: set[asyncio.Task[None]] = set()

    async def for_each(
        self, uris: Sequence[str], step: _Step, meanwhile: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """Run `step` for each URI, and `meanwhile` beside them. Cancelling this cancels the steps."""
        batch = _Batch(step, deque(uris), asyncio.get_running_loop().create_future())
        try:
            if uris:
                self._batches.append(batch)
                self._add_workers(len(uris))
            if meanwhile:
                await meanwhile()
            if uris:
                await batch.done
        finally:
            if batch.waiting:
                self._batches.remove(batch)
            for worker in batch.running:
                worker.cancel()

    def _add_workers(self, wanted: int) -> None:
        for _ in range(min(wanted, self._size - len(self._workers))):
            self._workers.add(asyncio.create_task(self._work()))

    async def _work(self) -> None:
        worker = asyncio.current_task()
        assert worker
        try:
            while self._batches and not worker.cancelling():
                batch = self._batches.popleft()
                uri = batch.waiting.popleft()
                if batch.waiting:
                    self._batches.append(batch)
                batch.running.add(worker)
                try:
                    await batch.step(uri)
                except asyncio.CancelledError:
                    batch.done.cancel()
                    raise
                except Exception as error:
                    if not batch.done.done():
                        batch.done.set_exception(error)
                finally:
                    batch.running.remove(worker)
                if not (batch.waiting or batch.running or batch.done.done()):
                    batch.done.set_result(None)
        finally:
            self._workers.discard(worker)
            if self._batches:  # it was cancelled, and other callers still wait
                self._add_workers(1)
