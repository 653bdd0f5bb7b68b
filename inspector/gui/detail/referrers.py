"""The Used by tab: the lines of a skill that mention one of its files."""

from collections.abc import Iterator

from PySide6.QtCore import Signal

from inspector.content import invisible
from inspector.content.mentions import Match, SkillFiles, with_lines
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.basics import Panel, button, column, label, row
from inspector.gui.widgets.cells import Cell, muted_cell
from inspector.gui.widgets.table import Column, Table
from inspector.gui.worker import Latest, Worker
from inspector.model import limits
from inspector.model.evidence.blobs import Blobs
from inspector.model.frozen import frozen
from inspector.model.results.result import FileResult, SkillResult
from inspector.model.text import count

_MATCHES = {
    Match.OTHER_CASE: "in the wrong case",
    Match.OTHER_FOLDER: "by file name only",
    Match.EXACT: "by path",
}


@frozen(eq=False)
class Referrer:
    """A line that mentions the file."""

    file: FileResult
    line: int
    text: str
    match: Match


def referrers_of(wanted: FileResult, skill: SkillResult, blobs: Blobs) -> list[Referrer]:
    files = SkillFiles((file.path for file in skill.files), skill.skill.entry.root or "")
    found: list[Referrer] = []
    for file in skill.files:
        if file is not wanted and file.served:
            content = (blobs.get(file.served.digest) or b"")[: limits.LINK_CHECK_BYTES]
            found += _lines_naming(wanted, file, content.decode(errors="replace"), files)
    return found


def _lines_naming(wanted: FileResult, file: FileResult, text: str, files: SkillFiles) -> Iterator[Referrer]:
    last_line = 0
    for mention, line in with_lines(files.mentions(text, file.path), text):
        if mention.path == wanted.path and line != last_line:
            last_line = line
            before = text[max(0, mention.start - 41) : mention.start].rpartition("\n")[2]
            if len(before) > 40:
                before = "…" + before.split(" ", 1)[-1]  # without the word that was cut
            after = text[mention.start : mention.end + 200].partition("\n")[0]
            yield Referrer(file, line, invisible.marked((before + after).strip()), mention.match)


_COLUMNS = (
    Column("File", lambda each: Cell(f"{each.file.path}:{each.line}", "file"), 28),
    Column("Line", lambda each: Cell(each.text)),
    Column("Mentioned", lambda each: muted_cell(_MATCHES[each.match]), 15),
)


class ReferrersView(Panel):
    go = Signal(object)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._loading = Latest(worker)
        self.summary = label(role="muted", wraps=True)
        self.read = button("Read them", self._read, "quiet")
        self.table = Table("What refers to this file")
        self.table.opened.connect(self._open)
        head = row(self.summary, self.read, margins=(14, 6, 10, 4), grows=self.summary)
        self.setLayout(column(head, self.table))

    def show_file(self, place: TreeSelection, file: FileResult) -> None:
        self._place = place
        self._loading.start(self._load(place, file))

    async def _load(self, place: TreeSelection, file: FileResult) -> None:
        skill = place.skill
        capture = place.capture
        if skill is None or capture is None:
            return
        referrers = await self._worker.compute(referrers_of, file, skill, capture.blobs)
        text = f"Mentioned on {count(len(referrers), 'line')} of this skill. Double-click to go there."
        if not referrers:
            text = "No other file of this skill mentions this file."
        unread = place.unread(each for each in skill.files if each is not file)
        if unread:
            text += f" Not read yet: {count(len(unread), 'file')}."
        self.summary.setText(text)
        self.read.setVisible(bool(unread) and place.opened.is_live)
        self.table.show_items(referrers, _COLUMNS)

    def _read(self) -> None:
        place = self._place
        if place.skill:
            for selection in place.unread(place.skill.files):
                self._worker.start(place.opened.fetch(selection))

    def _open(self, referrer: Referrer) -> None:
        self.go.emit(TreeSelection(self._place.opened, self._place.key, referrer.file.uri, referrer.line))
