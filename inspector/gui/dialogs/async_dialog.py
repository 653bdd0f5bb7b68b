"""The base class of dialogs whose buttons start background work."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from PySide6.QtWidgets import QDialog, QWidget

from inspector.gui.widgets.banner import Banner
from inspector.gui.worker import Worker
from inspector.model.errors import InputError


class AsyncDialog(QDialog):
    """A dialog that is deleted only after its work ends, since it can be closed during a slow save."""

    def __init__(self, parent: QWidget, worker: Worker) -> None:
        super().__init__(parent)
        self.problem = Banner()
        self._worker = worker
        self._tasks: set[asyncio.Task[None]] = set()
        self._wants_deletion = False

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        """Run the coroutine, and show an expected error in the `problem` banner."""

        async def guarded() -> None:
            try:
                await work
            except (InputError, OSError) as error:
                self.problem.say(str(error))

        self.problem.hide()
        task = self._worker.start(guarded())
        self._tasks.add(task)
        task.add_done_callback(self._on_ended)

    def deleteLater(self) -> None:
        self._wants_deletion = True
        if not self._tasks:
            super().deleteLater()

    def _on_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if self._wants_deletion:
            self.deleteLater()
