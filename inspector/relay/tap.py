"""Passes copies of the streams to the recording thread. If that thread fails, the streams keep flowing."""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence

from inspector.relay.events import Chunk, Ended, Overrun, RelayEvent, Signalled
from inspector.relay.system import native

_BATCH_SECONDS = 0.02  # so that recording a request does not compete with answering it
_LAST_WAIT_SECONDS = 1.5  # hosts give a server two seconds to exit
_MAX_WAITS = 20
_MIN_CPU_SECONDS = 0.005
_BACKLOG_BYTES = 256 * 1024 * 1024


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
        # A host may start the server only to detect its protocol, and kill it as soon as it replies.
        self._delays_first_reply = not native.HOSTS_WARN_BEFORE_KILLING
        self._caught_up = threading.Event()
        # Each counter has only one writing thread, so no lock is needed.
        self._bytes_in = {"host": 0, "server": 0, "log": 0}
        self._bytes_out = dict(self._bytes_in)

    def copy(self, stream: str, content: bytes) -> None:
        self._bytes_in[stream] += len(content)
        if self._bytes_in[stream] - self._bytes_out[stream] > _BACKLOG_BYTES:
            self._add(Overrun(time.time()))
            self._is_recording = False
        self._add(Chunk(stream, time.time(), content))
        if self._delays_first_reply and stream == "server" and b"\n" in content:
            self._delays_first_reply = False
            self._woken.set()
            _wait_while_busy(self._caught_up)

    def note_signal(self, name: str) -> None:
        """Queue a signal event. Take no lock: the signal handler may have interrupted the lock's holder."""
        self._waiting.append(Signalled(time.time(), name))

    def finish(self, status: int, problem: str = "") -> None:
        self._add(Ended(time.time(), status, problem))
        _wait_while_busy(self._ended)

    def run(self) -> None:
        try:
            self._record()
        except Exception as error:
            self._is_recording = False
            self._waiting.clear()
            print_error(f"recording stopped: {_describe(error)}. The server is not affected.")
        finally:
            self._caught_up.set()
            self._ended.set()

    def _add(self, event: RelayEvent) -> None:
        if self._is_recording:
            self._waiting.append(event)
            self._woken.set()

    def _record(self) -> None:
        from inspector.relay.transcript import Transcript  # slow, so imported after the server starts

        transcript = Transcript(self._command, self._environment, self._file, self._began)
        while not transcript.is_over:
            self._woken.wait()
            time.sleep(_BATCH_SECONDS)
            self._woken.clear()
            has_first_reply = not self._delays_first_reply
            while self._waiting and not transcript.is_over:
                event = self._waiting.popleft()
                transcript.add(event)
                if isinstance(event, Chunk):
                    self._bytes_out[event.stream] += len(event.content)
            transcript.flush()
            if has_first_reply:
                self._caught_up.set()
        self._is_recording = False
        self._waiting.clear()


def _wait_while_busy(event: threading.Event) -> None:
    """Wait for the event. Extend the wait while this process uses the CPU, but not while it is stuck."""
    for _ in range(_MAX_WAITS):
        worked = time.process_time()
        if event.wait(_LAST_WAIT_SECONDS) or time.process_time() - worked < _MIN_CPU_SECONDS:
            return


def print_error(text: str) -> None:
    """Write a line to stderr, which hosts save as the server's log."""
    with contextlib.suppress(OSError):
        os.write(2, f"skills-inspector relay: {text}\n".encode(errors="backslashreplace"))


def _describe(error: Exception) -> str:
    if not isinstance(error, OSError):
        return f"internal error ({type(error).__name__})"  # its text may quote private traffic
    if error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error.strerror)
