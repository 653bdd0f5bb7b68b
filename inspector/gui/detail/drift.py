"""Listed beside served, and beside the source folder where there is one."""

from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from inspector.gui.detail.tables import ODD_ONES
from inspector.gui.widgets.basics import column, label, row
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.templates import render
from inspector.gui.worker import Worker
from inspector.model.capture import Capture
from inspector.model.results import FileResult, Stamp
from inspector.model.text import short_digest, show_size


def has_drift(file: FileResult) -> bool:
    return file.status.failed or bool(file.disk and file.disk.odd)


def _stamps(file: FileResult) -> dict[str, Stamp | None]:
    stamps = {"Listed": file.listed, "Served": file.served}
    if file.disk:
        return {"Disk": file.disk.stamp, **stamps}
    return stamps


def _differing_pairs(capture: Capture, file: FileResult) -> list[tuple[str, str]]:
    """The versions of the file that can be put side by side."""
    digests = {
        name: stamp.digest
        for name, stamp in _stamps(file).items()
        if stamp and file.has_content(stamp, capture.blobs)
    }
    return [
        (old, new)
        for old, new in (("Listed", "Served"), ("Disk", "Served"), ("Disk", "Listed"))
        if old in digests and new in digests and digests[old] != digests[new]
    ]


def stamp_title(name: str, stamp: Stamp | None) -> str:
    if stamp is None:
        return f"{name}: no such file"
    size = "no size"
    if stamp.size is not None:
        size = show_size(stamp.size)
    return f"{name}  ·  {size}  ·  {short_digest(stamp.digest or 'no digest')}"


class DriftView(QWidget):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.diff = DiffView(worker)
        self.known = RichView("What is known")
        self._stack = QStackedWidget()
        self._stack.addWidget(self.diff)
        self._stack.addWidget(self.known)
        self.pair = QComboBox()
        self.pair.setAccessibleName("Which two to compare")
        self.pair.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.pair.activated.connect(self._show_pair)
        self.odd = label()
        self._chooser = QWidget()
        self._chooser.setLayout(row(self.odd, None, self.pair, margins=(14, 4, 8, 0)))
        self.setLayout(column(self._chooser, self._stack))
        self._pairs: list[tuple[str, str]] = []

    def show_file(self, capture: Capture, file: FileResult) -> None:
        self._capture = capture
        self._file = file
        pairs = _differing_pairs(capture, file)
        if pairs != self._pairs:
            self._pairs = pairs
            self.pair.clear()
            self.pair.addItems([f"{old} beside {new.lower()}" for old, new in pairs])
        self._chooser.setVisible(bool(file.disk and file.disk.odd))
        self.pair.setVisible(len(pairs) > 1)
        if file.disk and file.disk.odd:
            self.odd.setText(f"Odd one out of disk, listing and served: {ODD_ONES[file.disk.odd].lower()}")
        self._show_pair()

    def _show_pair(self) -> None:
        file = self._file
        stamps = _stamps(file)
        if not self._pairs:
            self.known.show_page(file.uri, render("drift.html", file=file, stamps=stamps))
            self._stack.setCurrentWidget(self.known)
            return
        old, new = self._pairs[self.pair.currentIndex()]
        self.diff.show_diff(
            (file.uri, old, new),
            file.content(stamps[old], self._capture.blobs),
            file.content(stamps[new], self._capture.blobs),
            (stamp_title(old, stamps[old]), stamp_title(new, stamps[new])),
        )
        self._stack.setCurrentWidget(self.diff)
