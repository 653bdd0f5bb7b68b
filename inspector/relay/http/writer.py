"""The recording thread of the HTTP relay. If it fails or falls behind, the traffic keeps flowing."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError

from inspector.relay.http.transcript import HttpTranscript
from inspector.relay.tap import BACKLOG_BYTES, BATCH_SECONDS, describe_error


class Writer(threading.Thread):
    def __init__(self, notify: Callable[[str], None]) -> None:
        super().__init__(daemon=True)
        self._notify = notify
        self._waiting: deque[tuple[HttpTranscript, Callable[[], None], int] | Future[None]] = deque()
        self._woken = threading.Event()
        self._hurried = threading.Event()
        self._is_stopping = False
        self._last_problem = ""
        # Each counter has only one writing thread, so no lock is needed.
        self._bytes_in = 0
        self._bytes_out = 0

    def add(self, transcript: HttpTranscript, step: Callable[[], None], size: int = 0) -> None:
        """Queue a step of recording a connection. `size` is how many bytes it keeps in memory."""
        if self._bytes_in - self._bytes_out > BACKLOG_BYTES and size:
            step, size = transcript.overrun, 0
        self._bytes_in += size
        self._waiting.append((transcript, step, size))
        self._woken.set()

    def flushed(self) -> Future[None]:
        """Return a future that is done when every step so far is on disk."""
        future: Future[None] = Future()
        self._waiting.append(future)
        self._hurried.set()
        self._woken.set()
        return future

    def stop(self) -> Future[None]:
        future = self.flushed()
        self._is_stopping = True
        self._woken.set()
        return future

    def run(self) -> None:
        while self._waiting or not self._is_stopping:
            self._woken.wait()
            self._hurried.wait(BATCH_SECONDS)
            self._woken.clear()
            self._hurried.clear()
            self._write_waiting()

    def _write_waiting(self) -> None:
        changed: set[HttpTranscript] = set()
        began = time.monotonic()
        while self._waiting:
            item = self._waiting.popleft()
            if not isinstance(item, Future):
                transcript, step, size = item
                self._try(transcript, step)
                self._bytes_out += size
                changed.add(transcript)
            if isinstance(item, Future) or not self._waiting or time.monotonic() - began > 10 * BATCH_SECONDS:
                for transcript in changed:
                    self._try(transcript, transcript.flush)
                changed.clear()
                began = time.monotonic()
            if isinstance(item, Future):
                with contextlib.suppress(InvalidStateError):  # the caller stopped waiting
                    item.set_result(None)

    def _try(self, transcript: HttpTranscript, step: Callable[[], None]) -> None:
        if transcript.is_closed:
            return
        try:
            step()
        except Exception as error:
            transcript.close()
            problem = f"Recording stopped: {describe_error(error)}. The server is not affected."
            if problem != self._last_problem:
                self._notify(problem)
            self._last_problem = problem
