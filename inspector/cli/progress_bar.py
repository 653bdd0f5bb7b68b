"""A progress bar on standard error, if that is a terminal."""

import sys
from typing import TYPE_CHECKING

from inspector.inspection.state import Progress

if TYPE_CHECKING:
    import rich.progress


class ProgressBar:
    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None

    def show(self, progress: Progress | None) -> None:
        if progress is None:
            if self._bar:
                self._bar.stop()
                self._bar = None
        elif sys.stderr.isatty():
            self._bar = self._bar or _started_bar(progress.phase)
            self._bar.update(
                self._bar.task_ids[0],
                description=progress.title,
                completed=progress.done,
                total=progress.total or None,
                files=f"{progress.done:,} of {progress.total:,} files" if progress.total else "",
            )


def _started_bar(phase: str) -> "rich.progress.Progress":
    import rich.console
    import rich.progress

    bar = rich.progress.Progress(
        rich.progress.SpinnerColumn(),
        "{task.description}",
        rich.progress.BarColumn(),
        "{task.fields[files]}",
        console=rich.console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(phase, total=None, files="")
    bar.start()
    return bar
