"""The status bar: the progress, and how the target is connected."""

import html

from PySide6.QtWidgets import QProgressBar, QStatusBar

from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.widgets.basics import ShortLabel, label
from inspector.inspection.state import Progress
from inspector.inspection.watch.roots import describe_roots
from inspector.model.text import one_line

_MESSAGE_MILLISECONDS = 6000


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.summary = ShortLabel()
        self.summary.setContentsMargins(8, 0, 0, 0)
        self.connection = label(role="muted")
        self.connection.setContentsMargins(8, 0, 8, 0)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setAccessibleName("Progress")
        self.progress.setFixedWidth(180)
        self.setSizeGripEnabled(False)
        self.addWidget(self.summary, 1)
        self.addPermanentWidget(self.progress)
        self.addPermanentWidget(self.connection)

    def say(self, text: str) -> None:
        self.showMessage(one_line(text), _MESSAGE_MILLISECONDS)

    def show_target(self, opened: OpenTarget | None, *, is_comparing: bool) -> None:
        progress = opened.progress if opened else None
        if is_comparing:
            progress = Progress("Comparing")
        self.progress.setVisible(progress is not None)
        if progress:
            self._show_progress(progress)
        else:
            self.summary.show_text("")
        self.connection.setText(one_line("  ·  ".join(_connection_details(opened))) if opened else "")
        self.connection.setToolTip(_watched_places(opened))

    def _show_progress(self, progress: Progress) -> None:
        self.progress.setRange(0, progress.total)
        self.progress.setValue(progress.done)
        if progress.total:
            self.summary.show_text(f"{progress.phase}: {progress.done:,} of {progress.total:,} files")
        else:
            self.summary.show_text(f"{progress.title}…")


def _watched_places(opened: OpenTarget | None) -> str:
    if opened is None or not opened.state.is_watching:
        return ""
    return f"<qt>{html.escape(describe_roots(opened.state.watched, 'Server → Source Folder'))}</qt>"


def _connection_details(opened: OpenTarget) -> list[str]:
    details = []
    if opened.state.is_watching:
        details.append("Watch paused" if opened.state.is_paused else "Watching")
    capture = opened.result.capture if opened.result else None
    if capture and capture.handshake:
        details += [
            f"MCP {capture.handshake.revision}",
            str(capture.origin.transport),
            f"{capture.seconds:.1f} s",
        ]
    return details
