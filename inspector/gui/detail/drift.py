"""The Drift tab: the listed, served and on-disk versions of a file, side by side."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from inspector.checks.causes.source.packing import terms_for
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.widgets.basics import button, choice, column, container, label, row, stack
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.rich import RichView
from inspector.gui.worker import Worker
from inspector.inspection.follow_up import SEARCHING
from inspector.inspection.state import Progress
from inspector.model import limits
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.edits import EditSearch, search_key
from inspector.model.results.result import FileResult, Outlier, Stamp
from inspector.model.text import short_digest, show_size

_SECONDS_PER_SEARCH = 2
_WHICH_DIFFERS = {
    Outlier.DISK: "The source differs from both the listing and what is {served}.",
    Outlier.LISTING: "The listing differs from both the source and what is {served}.",
    Outlier.SERVED: "What is {served} differs from both the listing and the source.",
    Outlier.ALL: "The source, the listing and what is {served} all differ.",
}


def has_drift(file: FileResult) -> bool:
    return file.status.failed or bool(file.disk and file.disk.odd)


def _search_key(file: FileResult) -> str:
    if file.served is None or file.listed is None:
        return ""
    return search_key(file.served.digest, file.listed.digest, file.listed.size)


def _is_searchable(file: FileResult) -> bool:
    return file.served is not None and (file.served.size or 0) <= limits.EDIT_SEARCH_BYTES


def _labels(capture: Capture) -> tuple[str, str, str]:
    terms = terms_for(capture)
    return terms.disk.capitalize(), "Listed", terms.served.capitalize()


def _stamps(capture: Capture, file: FileResult) -> dict[str, Stamp | None]:
    disk, listed, served = _labels(capture)
    stamps = {listed: file.listed, served: file.served}
    if file.disk:
        return {disk: file.disk.stamp, **stamps}
    return stamps


def _differing_pairs(capture: Capture, file: FileResult) -> list[tuple[str, str]]:
    """Return the pairs of versions that differ and whose bytes are known."""
    disk, listed, served = _labels(capture)
    digests = {
        name: stamp.digest
        for name, stamp in _stamps(capture, file).items()
        if stamp and file.has_content(stamp, capture.blobs)
    }
    return [
        (old, new)
        for old, new in ((listed, served), (disk, served), (disk, listed))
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
    source_wanted = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self.diff = DiffView(worker)
        self.known = RichView("Sizes and digests")
        self._stack = stack(self.diff, self.known)
        self.pair = choice("Versions to compare")
        self.pair.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.pair.activated.connect(self._show_pair)
        self.odd = label()
        self._chooser = container(row(self.odd, None, self.pair, margins=(14, 4, 8, 0)))
        self.choose_source = button("Choose the source folder…", self.source_wanted.emit)
        self.search_longer = button("Search longer", self._search_longer)
        self._fixes = container(
            row(self.choose_source, self.search_longer, None, margins=(14, 8, 8, 0), gap=8)
        )
        self.setLayout(column(self._chooser, self._fixes, self._stack))
        self._pairs: list[tuple[str, str]] = []

    def show_file(self, opened: OpenTarget, capture: Capture, file: FileResult) -> None:
        self._opened = opened
        self._capture = capture
        self._file = file
        pairs = _differing_pairs(capture, file)
        if pairs != self._pairs:
            self._pairs = pairs
            self.pair.clear()
            self.pair.addItems([f"{old} vs. {new.lower()}" for old, new in pairs])
        self._chooser.setVisible(bool(file.disk and file.disk.odd))
        self.pair.setVisible(len(pairs) > 1)
        if file.disk and file.disk.odd:
            self.odd.setText(_WHICH_DIFFERS[file.disk.odd].format(served=terms_for(capture).served))
        self._offer_fixes()
        self._show_pair()

    def _offer_fixes(self) -> None:
        """Show the buttons that may help to recover the content that the listed digest describes."""
        opened = self._opened
        search = self._edit_search()
        needs_source = search is not None and opened.state.source_folder is None
        can_continue = search is not None and search.can_continue and _is_searchable(self._file)
        self.choose_source.setVisible(needs_source)
        self.search_longer.setVisible(can_continue)
        self._fixes.setVisible(needs_source or can_continue)
        self._fixes.setEnabled(opened.progress is None and not opened.state.is_outdated)
        if search:
            seconds = search.longer_effort * _SECONDS_PER_SEARCH
            self.search_longer.setToolTip(
                f"Try more kinds of edits, for up to about {seconds} s. Stop cancels it."
            )

    def _edit_search(self) -> EditSearch | None:
        """Return the search for an edit that explains the mismatch, unless the listed content is known."""
        if self._file.has_content(self._file.listed, self._capture.blobs):
            return None
        return self._capture.edit_searches.get(_search_key(self._file))

    def _search_longer(self) -> None:
        self._worker.start(self._opened.search_longer(_search_key(self._file)))

    def _show_pair(self) -> None:
        file = self._file
        stamps = _stamps(self._capture, file)
        if not self._pairs:
            self.known.show_template(
                file.uri,
                "drift.html",
                file=file,
                stamps=stamps,
                capture=self._capture,
                search=self._edit_search(),
                is_searching=self._opened.progress == Progress(SEARCHING),
            )
            self._stack.setCurrentWidget(self.known)
            return
        old, new = self._pairs[self.pair.currentIndex()]
        titles = (old, new)  # the finding above has their sizes and digests
        if old != "Listed":
            titles = (stamp_title(old, stamps[old]), stamp_title(new, stamps[new]))
        self.diff.show_diff(
            (file.uri, old, new),
            file.content(stamps[old], self._capture.blobs),
            file.content(stamps[new], self._capture.blobs),
            titles,
        )
        self._stack.setCurrentWidget(self.diff)
