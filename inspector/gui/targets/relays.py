"""The HTTP relays that the window runs."""

import asyncio
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from inspector.gui.worker import Worker
from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK
from inspector.model.settings.target import ServerTarget
from inspector.relay.snippets import recording_path
from inspector.sources.wire.monitor import Monitor
from inspector.store import recordings

if TYPE_CHECKING:
    from inspector.relay.http.listener import Listener

_PORTS = range(20_000, 32_768)  # no system gives these to outgoing connections


class RunningRelay:
    """One relay. `url` is empty until it listens."""

    def __init__(self, target: ServerTarget) -> None:
        self.target = target
        self.recording = recording_path(target)
        self.url = ""
        self.shown_url = ""  # with a mask instead of the secret part of its path
        self.task: asyncio.Task[None] | None = None

    @property
    def usual_port(self) -> int:
        """The same port each time, since the host's config has it."""
        return _PORTS[zlib.crc32(self.recording.name.encode()) % len(_PORTS)]


class Relays(QObject):
    changed = Signal()
    started = Signal(Path)  # with its recording
    failed = Signal(str)

    def __init__(self, parent: QObject, worker: Worker) -> None:
        super().__init__(parent)
        self.running: list[RunningRelay] = []
        self._worker = worker
        self._tasks: set[asyncio.Task[None]] = set()

    def find(self, target: ServerTarget) -> RunningRelay | None:
        return next((relay for relay in self.running if relay.target == target), None)

    def start(self, target: ServerTarget) -> None:
        relay = RunningRelay(target)
        for other in list(self.running):
            if other.recording == relay.recording:  # the same server with its old settings
                self.stop(other)
        stopping = self._tasks - {each.task for each in self.running}
        relay.task = asyncio.ensure_future(self._run(relay, stopping))
        self._tasks.add(relay.task)
        relay.task.add_done_callback(self._tasks.discard)
        self.running.append(relay)
        self.changed.emit()

    def stop(self, relay: RunningRelay) -> None:
        if relay.task and relay in self.running:
            relay.task.cancel()
        self._forget(relay)

    def _forget(self, relay: RunningRelay) -> None:
        if relay in self.running:
            self.running.remove(relay)
            self.changed.emit()

    async def shut_down(self) -> None:
        for relay in list(self.running):
            self.stop(relay)
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(self, relay: RunningRelay, stopping: set[asyncio.Task[None]]) -> None:
        if stopping:
            await asyncio.wait(stopping)  # one of them may still have the port
        # It has its own thread, so that drawing and judging never hold up the host.
        thread = Worker(self)
        thread.failed.connect(self._worker.failed)
        listener = None
        try:
            listener = await thread.compute(self._prepare, relay)
            await thread.call(listener.start(relay.usual_port, or_any=True))
            relay.url = listener.url
            relay.shown_url = listener.url.replace(listener.secret or MASK, MASK)
            self.changed.emit()
            self.started.emit(relay.recording)
            await asyncio.Event().wait()
        except InputError as error:
            self._forget(relay)
            self._worker.failed.emit(str(error))
            self.failed.emit(str(error))
        except Exception as error:
            self._worker.report_internal_error(error)
        finally:
            self._forget(relay)
            if listener:
                await thread.call(listener.stop())
            await thread.shut_down()
            thread.deleteLater()

    def _prepare(self, relay: RunningRelay) -> "Listener":
        from inspector.relay.http.listener import Listener  # slow to import

        recordings.create_empty(relay.recording)
        monitor = Monitor(
            notify=self._worker.notify,
            open_browser=self._worker.open_sign_in_page,
        )
        return Listener(relay.target, relay.recording, monitor)
