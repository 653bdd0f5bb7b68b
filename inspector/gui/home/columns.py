"""What the cells of Home say, and how its strip of recent runs is drawn."""

from collections import Counter
from collections.abc import Sequence

from PySide6.QtCore import QRect
from PySide6.QtGui import QHelpEvent, QPainter
from PySide6.QtWidgets import QAbstractItemView, QStyledItemDelegate, QStyleOptionViewItem, QToolTip

from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.home.rows import HomeRow
from inspector.gui.icons import icon
from inspector.gui.targets.status import show_age, target_icon
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import for_window, plain, tooltip
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.table import Column, Table
from inspector.gui.widgets.tree_model import Index
from inspector.model.results.comparison import Change
from inspector.model.results.findings import Severity
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import ServerTarget
from inspector.model.text import count, show_time
from inspector.store.standing import RunSummary

_WORST_FIRST = (Tone.BAD, Tone.WARN, Tone.MUTED, Tone.GOOD)
_MARK = 14  # pixels
_STEP = 16


def run_badge(run: RunSummary) -> Badge:
    if run.host_loses:
        badge = badges.SEVERITIES[Severity.WARNING]
    elif run.outcome in ("Passed", "Valid"):
        badge = badges.VERIFIED
    elif run.outcome == "Incomplete":
        badge = badges.INCOMPLETE
    elif run.outcome == "Failed":
        badge = badges.FAILED
    else:
        badge = badges.FAILED._replace(icon="minus")  # an outage has its own shape in the strip
    return badge._replace(word=run.outcome)


def row_badge(row: HomeRow) -> Badge:
    opened = row.opened
    if opened and opened.progress and (opened.state.is_pending or not opened.state.is_watching):
        return badges.UNCHECKED._replace(word=f"{opened.progress.phase}…")
    if row.problem:
        is_outdated = opened and opened.result and not row.refusal
        return badges.INCOMPLETE._replace(word="Out of date" if is_outdated else "Not opened")
    if row.last is None:
        return badges.UNCHECKED
    return run_badge(row.last)


def overall(rows: Sequence[HomeRow]) -> str:
    """Count the rows by their result, with the worst first."""
    found = sorted(map(row_badge, rows), key=lambda badge: _WORST_FIRST.index(badge.tone))
    words = Counter(
        "running" if badge.word.endswith("…") else badge.word.lower().replace("http", "HTTP")
        for badge in found
    )
    parts = [", ".join(f"{number:,} {word}" for word, number in words.items())]
    if losing := sum(bool(row.last and row.last.host_loses) for row in rows):
        parts.append(f"a host may lose skills of {count(losing, 'server')}")
    if changed := sum(bool(row.standing.unseen) for row in rows):
        parts.append(f"{changed:,} changed since you last looked")
    return " · ".join(parts)


def _name(row: HomeRow) -> Cell:
    return Cell(row.name, target_icon(row.target), is_bold=True)


def _whereabouts(row: HomeRow) -> str:
    address = masked_address(row.target) if isinstance(row.target, ServerTarget) else row.target.path
    return f"{row.name} · {row.listed} · {address}"


def _details(row: HomeRow) -> Cell:
    last = row.last
    if row.problem:
        return Cell(plain(for_window(row.problem)))
    if last is None:
        return Cell()
    text = plain(for_window(last.detail))
    if last.outcome == "Passed":  # only what the other columns do not say
        parts = text.split(" · ")[1:]
        text = " · ".join(sorted(parts, key=lambda part: " would " not in part and " may " not in part))
    if row.is_forgotten:
        return muted_cell("Verify All skips this old command. Verify it or save it to include it.")
    return Cell(text, tone=Tone.MUTED if run_badge(last).tone is Tone.GOOD else None)


def _changes(row: HomeRow) -> Cell:
    changes = Counter(row.standing.unseen.values())
    if not changes:
        return Cell()
    parts = [f"{changes[change]:,} {change}" for change in Change if changes[change]]
    if len(parts) == 1:
        parts = [f"{count(changes.total(), 'skill')} {next(iter(changes))}"]
    return Cell(", ".join(parts), badges.CHANGES[Change.CHANGED].icon, Tone.LINK)


def _skills(row: HomeRow) -> int | None:
    return row.last.skills if row.last else None


def _describe(run: RunSummary) -> str:
    return f"{run.outcome}, {show_age(run.started)} ({show_time(run.started)}). {plain(run.detail)}"


CHANGES = Column("Since you last looked", _changes, 19)
RUNS = Column(
    "Recent runs", lambda _: Cell(), 19, whole=lambda row: ", ".join(run.outcome for run in row.standing.runs)
)
COLUMNS = (
    Column("Server", _name, 20, whole=_whereabouts),
    Column(
        "Result",
        lambda row: status_cell(row_badge(row)),
        15,
        order=lambda row: str(_WORST_FIRST.index(row_badge(row).tone)),
    ),
    Column(
        "Checked",
        lambda row: muted_cell(show_age(row.last.started) if row.last else ""),
        10,
        whole=lambda row: show_time(row.last.started) if row.last else "",
    ),
    Column("Details", _details),
    CHANGES,
    Column("Version", lambda row: Cell(row.last.version if row.last else ""), 8),
    Column(
        "Skills",
        lambda row: Cell("" if _skills(row) is None else f"{_skills(row):,}"),
        6,
        lambda row: _skills(row) or 0,
    ),
    RUNS,
)


class RunStrip(QStyledItemDelegate):
    """Draws an icon for each recent run, with the newest on the right. Each has its own tooltip."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        for area, run in self._marks(option.rect, index):
            badge = run_badge(run)
            icon(badge.icon, badge.tone).paint(painter, area)

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        under = (run for area, run in self._marks(option.rect, index) if area.contains(event.pos()))
        QToolTip.showText(event.globalPos(), tooltip(next(map(_describe, under), "")), view)
        return True

    def _marks(self, cell: QRect, index: Index) -> list[tuple[QRect, RunSummary]]:
        runs = self._table.items[index.row()].standing.runs[: (cell.width() - 8) // _STEP]
        return [
            (QRect(cell.left() + 8 + place * _STEP, cell.top(), _MARK, cell.height()), run)
            for place, run in enumerate(reversed(runs))
        ]
