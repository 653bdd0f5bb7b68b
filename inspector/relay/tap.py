"""Passes copies of the streams to the recording thread. If that thread fails, the streams keep flowing."""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence

from inspector.relay.events import Chunk, Ended, Overrun, RelayEvent, Signalled

BATCH_SECONDS = 0.02  # so that recording a request does not compete with answering it
# A host may kill the server as soon as it dislikes a reply, so the first messages are saved before they pass.
_SAVED_FIRST = 200
_LAST_WAIT_SECONDS = 1.5  # hosts give a server two seconds to exit
_MAX_WAITS = 20
_MIN_CPU_SECONDS = 0.005
BACKLOG_BYTES = 256 * 1024 * 1024


class Tap(threading.Thread):
    """The recording thread and its queue."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], file: str | None) -> None:
        super().__init__(daemon=True)
        self._command = command
        self._environment = environment
        self._file = file
        self._began = time.time()
        self._waiting: deque[RelayEvent] = deque()
        self._woken = threading.Event()
        self._is_recording = True
        self._ended = threading.Event()
        self._to_save_first = _SAVED_FIRST
        self._waiters: deque[threading.Event] = deque()  # each is set when the queue has been saved
        self._is_awaited = threading.Event()
        # Each counter has only one writing thread, so no lock is needed.
        self._bytes_in = {"host": 0, "server": 0, "log": 0}
        self._bytes_out = dict(self._bytes_in)

    def copy(self, stream: str, content: bytes) -> None:
        self._bytes_in[stream] += len(content)
        if self._bytes_in[stream] - self._bytes_out[stream] > BACKLOG_BYTES:
            self._add(Overrun(time.time()))
            self._is_recording = False
        self._add(Chunk(stream, time.time(), content))
        if self._to_save_first > 0 and stream != "log" and (b"\n" in content or not content):
            self._to_save_first -= 1
            self._wait_until_saved()

    def note_signal(self, name: str) -> None:
        """Queue a signal event. Take no lock: the signal handler may have interrupted the lock's holder."""
        self._waiting.append(Signalled(time.time(), name))

    def finish(self, status: int, problem: str = "") -> None:
        self._add(Ended(time.time(), status, problem))
        self._is_awaited.set()
        _wait_while_busy(self._ended)

    def run(self) -> None:
        try:
            self._record()
        except Exception as error:
            print_error(f"recording stopped: {describe_error(error)}. The server is not affected.")
        finally:
            self._is_recording = False
            self._waiting.clear()
            for waiter in (*self._waiters.copy(), self._ended):
                waiter.set()

    def _wait_until_saved(self) -> None:
        saved = threading.Event()
        self._waiters.append(saved)
        self._is_awaited.set()
        self._woken.set()
        if not self._is_recording or not _wait_while_busy(saved):
            self._to_save_first = 0

    def _add(self, event: RelayEvent) -> None:
        if self._is_recording:
            self._waiting.append(event)
            self._woken.set()

    def _record(self) -> None:
        from inspector.relay.transcript import Transcript  # slow, so imported after the server starts

        transcript = Transcript(self._command, self._environment, self._file, self._began)
        while not transcript.is_over:
            self._woken.wait()
            self._is_awaited.wait(BATCH_SECONDS)
            self._woken.clear()
            self._is_awaited.clear()
            waiters = len(self._waiters)
            while self._waiting and not transcript.is_over:
                event = self._waiting.popleft()
                transcript.add(event)
                if isinstance(event, Chunk):
                    self._bytes_out[event.stream] += len(event.content)
            transcript.flush()
            for _ in range(waiters):
                self._waiters.popleft().set()


def _wait_while_busy(event: threading.Event) -> bool:
    """Return whether the event was set. Wait longer only while this process uses the CPU."""
    for _ in range(_MAX_WAITS):
        worked = time.process_time()
        if event.wait(_LAST_WAIT_SECONDS) or time.process_time() - worked < _MIN_CPU_SECONDS:
            break
    return event.is_set()


def print_error(text: str) -> None:
    """Write a line to stderr, which hosts save as the server's log."""
    with contextlib.suppress(OSError):
        os.write(2, f"skills-inspector relay: {text}\n".encode(errors="backslashreplace"))


def describe_error(error: Exception) -> str:
    if not isinstance(error, OSError):
        return f"internal error ({type(error).__name__})"  # its text may quote private traffic
    if error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error.strerror)
