"""The selected row of a comparison: manifests, frontmatter, text or pictures, side by side."""

from collections.abc import Callable

from inspector.gui import badges
from inspector.gui.compare.nodes import Chosen, ChosenFinding, change_cell, show_file_diff
from inspector.gui.detail.tables import fields_table, stamp_columns
from inspector.gui.panes.findings import finding_page
from inspector.gui.theme import Tone
from inspector.gui.widgets import pictures
from inspector.gui.widgets.banner import NOTICE, Banner, Heading
from inspector.gui.widgets.basics import Panel, column, escaped
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.pictures import PictureView
from inspector.gui.widgets.rich import Links, RichView
from inspector.gui.widgets.table import Column, Table
from inspector.gui.widgets.tabs import LazyTabs
from inspector.gui.widgets.tree import Cell
from inspector.gui.worker import Latest, Worker
from inspector.model.changes import Change, Comparison, FileChange, SkillChange
from inspector.model.findings import Severity
from inspector.model.results import FileResult, Stamp
from inspector.reports.comparison import contents
from inspector.reports.document import describe_finding
from inspector.reports.wording import REVOKED, size_change


def _stamp(change: FileChange, file: FileResult | None) -> Stamp | None:
    """What is listed, unless only the served bytes tell the sides apart."""
    if file is None:
        return None
    return file.served if change.served_changed and not change.listing_changed else file.listed or file.served


_MANIFESTS = (
    Column("Path", lambda change: Cell(change.file.path)),
    *stamp_columns("Old", lambda c: _stamp(c, c.old), lambda c: _stamp(c, c.new), Tone.BAD),
    *stamp_columns("New", lambda c: _stamp(c, c.new), lambda c: _stamp(c, c.old), Tone.GOOD),
    Column("Change", lambda change: change_cell(change.change), 16),
)


class CompareDetail(Panel):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker, self._loading = worker, Latest(worker)
        self.heading, self.banner = Heading(), Banner()
        self.diff, self.pictures, self.manifests = (
            DiffView(worker),
            PictureView("Pictures"),
            Table("Manifests"),
        )
        self.frontmatter, self.finding = RichView("Frontmatter", 10), RichView("Finding")
        pages = {
            "Manifests": self.manifests,
            "Frontmatter": self.frontmatter,
            "Pictures": self.pictures,
            "Diff": self.diff,
            "Finding": self.finding,
        }
        self.tabs = LazyTabs("Details of the change", pages)
        layout = column(column(self.heading, self.banner, margins=(14, 9, 14, 3), gap=4), self.tabs, None)
        layout.setStretch(1, 1000)
        self.setLayout(layout)
        self.show_chosen(None, None)

    def show_chosen(self, comparison: Comparison | None, chosen: Chosen | ChosenFinding | None) -> None:
        self.heading.setVisible(chosen is not None)
        self.banner.hide()
        if comparison is None or chosen is None:
            self.tabs.offer({})
        elif isinstance(chosen, ChosenFinding):
            self._show_finding(chosen)
        else:
            self._show_change(comparison, chosen)

    def _show_finding(self, chosen: ChosenFinding) -> None:
        finding, links = chosen.finding, Links()
        where = describe_finding(chosen.result, finding)["where"]
        self.heading.show_heading(f"{chosen.state} finding", where, "", badges.of_finding(finding))
        page = finding_page(finding, links)
        self.tabs.offer({"Finding": lambda: self.finding.show_page(finding, page, links.actions)})

    def _show_change(self, comparison: Comparison, chosen: Chosen) -> None:
        skill, own = chosen.skill, chosen.file or chosen.skill
        title = f"{skill.skill.label} / {chosen.file.file.path}" if chosen.file else skill.skill.label
        address = chosen.file.file.uri if chosen.file else skill.skill.key
        self.heading.show_heading(title, address, size_change(own.size_change), badges.CHANGES[own.change])
        self._show_consequences(skill)

        old, new = (
            side and (side.skill.entry.frontmatter or side.served_frontmatter)
            for side in (skill.old, skill.new)
        )
        fillers: dict[str, Callable[[], object]] = {
            "Manifests": lambda: self.manifests.show_items(skill.files, _MANIFESTS),
            "Frontmatter": lambda: self.frontmatter.show_page(
                skill, fields_table(("Old", "New"), old, new, {})
            ),
        }
        front, file = "Manifests", chosen.first_file()
        if file and (chosen.file or file.change.differs):
            fillers["Diff"] = lambda: show_file_diff(self.diff, comparison, file)
            pair = contents(comparison, file)
            front = "Diff" if chosen.file and pair else front
            if pair and any(map(pictures.picture_format, pair)):
                fillers["Pictures"] = lambda: self._loading.start(self._load_pictures(*pair))
                front = "Pictures" if chosen.file else front
        self.tabs.offer(fillers, front)

    def _show_consequences(self, skill: SkillChange) -> None:
        callouts = [escaped(callout, 300) for callout in skill.callouts]
        if skill.approval_revoked:
            self.banner.show_markup(
                badges.SEVERITIES[Severity.WARNING], f"<b>Approval revoked.</b> {REVOKED}", *callouts
            )
        elif skill.change is Change.CHANGED:
            self.banner.show_markup(
                NOTICE,
                "Its listed digests are the same, so hosts will not ask for approval again.",
                *callouts,
            )
        elif skill.change is Change.UNKNOWN:
            self.banner.say(
                "One side was not read whole, so it is not known to be the same.", badges.INCOMPLETE
            )
        elif callouts:
            self.banner.show_markup(NOTICE, *callouts)

    async def _load_pictures(self, old: bytes | None, new: bytes | None) -> None:
        sides = (("Old", old), ("New", new))
        self.pictures.show_pictures(
            [(name, await self._worker.compute(pictures.decode, side)) for name, side in sides if side]
        )
