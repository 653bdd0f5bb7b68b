"""Listed beside served, and beside the source folder where there is one."""

from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from inspector.gui.detail.tables import ODD_ONES
from inspector.gui.widgets.basics import code, column, escaped, label, row
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.rich import RichView
from inspector.gui.worker import Worker
from inspector.model.capture import Capture
from inspector.model.results import FileResult, Stamp
from inspector.model.text import short_digest, show_size


def has_drift(file: FileResult) -> bool:
    return file.status.failed or bool(file.disk and file.disk.odd)


def _stamps(file: FileResult) -> dict[str, Stamp | None]:
    return {**({"Disk": file.disk.stamp} if file.disk else {}), "Listed": file.listed, "Served": file.served}


def stamp_title(name: str, stamp: Stamp | None) -> str:
    if stamp is None:
        return f"{name}: no such file"
    size = "no size" if stamp.size is None else show_size(stamp.size)
    return f"{name}  ·  {size}  ·  {short_digest(stamp.digest or 'no digest')}"


class DriftView(QWidget):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.diff, self.known = DiffView(worker), RichView("What is known")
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
        self._capture, self._file = capture, file
        digests = {
            name: stamp.digest
            for name, stamp in _stamps(file).items()
            if stamp and file.has_content(stamp, capture.blobs)
        }
        order = (("Listed", "Served"), ("Disk", "Served"), ("Disk", "Listed"))
        pairs = [(a, b) for a, b in order if a in digests and b in digests and digests[a] != digests[b]]
        if pairs != self._pairs:
            self._pairs = pairs
            self.pair.clear()
            self.pair.addItems([f"{old} beside {new.lower()}" for old, new in pairs])
        self._chooser.setVisible(bool(file.disk and file.disk.odd))
        self.pair.setVisible(len(pairs) > 1)
        self.odd.setText(
            f"Odd one out of disk, listing and served: {ODD_ONES[file.disk.odd].lower()}"
            if file.disk and file.disk.odd
            else ""
        )
        self._show_pair()

    def _show_pair(self) -> None:
        file, stamps = self._file, _stamps(self._file)
        if not self._pairs:
            self.known.show_page(file.uri, _known_page(file))
            self._stack.setCurrentWidget(self.known)
            return
        names = self._pairs[self.pair.currentIndex()]
        old, new = (file.content(stamps[name], self._capture.blobs) for name in names)
        self.diff.show_diff(
            (file.uri, names),
            old,
            new,
            (stamp_title(names[0], stamps[names[0]]), stamp_title(names[1], stamps[names[1]])),
        )
        self._stack.setCurrentWidget(self.diff)


def _known_page(file: FileResult) -> str:
    rows = []
    for name, stamp in _stamps(file).items():
        size = f"{stamp.size:,} bytes" if stamp and stamp.size is not None else "—"
        digest = (stamp and stamp.digest) or "—"
        rows.append(f"<tr><th>{name}</th><td>{size}</td><td>{code(escaped(digest, 200))}</td></tr>")
    if file.served is None:
        why = "The server sent no bytes, so there is nothing to compare."
    elif file.listed is None:
        why = "The manifest has no row for this file."
    elif file.listed.digest == file.served.digest:
        why = "The served bytes have the listed digest."
    elif file.cause and file.cause.proven:
        why = (
            "The listed digest is not that of any version of the file that we have,"
            " so there are no listed bytes to show."
        )
    else:
        why = (
            "A listing holds only a digest, so the listed bytes cannot be shown. They are recovered if the"
            " source folder has them (Server → Source Folder),"
            " or an earlier capture in this server's history."
        )
    return f'<table class="grid" cellspacing="0">{"".join(rows)}</table><p class="muted">{why}</p>'
