"""A dialog whose buttons start work."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from PySide6.QtWidgets import QDialog, QWidget

from inspector.gui.widgets.banner import Banner
from inspector.gui.worker import Worker
from inspector.model.errors import InputError


class WorkingDialog(QDialog):
    """It can be closed while a save waits for the keyring, so it is deleted only once its work has ended."""

    def __init__(self, parent: QWidget, worker: Worker) -> None:
        super().__init__(parent)
        self.problem = Banner()
        self._worker = worker
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_done_with = False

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
        self._is_done_with = True
        if not self._tasks:
            super().deleteLater()

    def _on_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if self._is_done_with:
            self.deleteLater()
