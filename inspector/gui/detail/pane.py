"""The heading, the findings and the tabs for whatever is selected."""

import json
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QAbstractScrollArea, QApplication

from inspector.gui import badges, theme
from inspector.gui.detail import tables
from inspector.gui.detail.caution import CautionBanner
from inspector.gui.detail.cost.catalog import CatalogView, hosts_with_catalog
from inspector.gui.detail.cost.tokens import CostLine, CostPanel
from inspector.gui.detail.drift import DriftView, has_drift
from inspector.gui.detail.findings.all import FindingsList
from inspector.gui.detail.findings.card import PageFindings
from inspector.gui.detail.frontmatter import show_frontmatter
from inspector.gui.detail.hosts.view import HostsView
from inspector.gui.detail.marks import MarkLines
from inspector.gui.detail.overview import Overview
from inspector.gui.detail.preview import Preview, has_other_source, read_selection, show_source
from inspector.gui.detail.referrers import ReferrersView
from inspector.gui.detail.review import Reviews
from inspector.gui.detail.timeline import TimelineView
from inspector.gui.targets.back_forward import Position
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.targets.status import target_badge
from inspector.gui.widgets.banner import Heading
from inspector.gui.widgets.basics import Panel, column
from inspector.gui.widgets.exchange import ExchangeView
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.source import SourceView
from inspector.gui.widgets.table import Table
from inspector.gui.widgets.tabs import Fillers, LazyTabs
from inspector.gui.widgets.templates import compile_all
from inspector.gui.worker import Latest, Worker
from inspector.inspection.queue import Stopped
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import Reply
from inspector.model.results.findings import Finding, Severity, by_cause
from inspector.model.results.result import FileResult, FileStatus, Result, SkillResult
from inspector.model.values import Json

_AFTER_FIRST_PAINT_MILLISECONDS = 300
_SHORTEST_TABS = 60  # so that a finding and its request in the bottom pane fit on a small screen


class DetailPane(Panel):
    go = Signal(object)
    go_to_finding = Signal(object)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._place: TreeSelection | None = None
        self._finding: Finding | None = None
        self._read_error = ""
        self._shown: tuple[object, ...] = ()
        self.heading = Heading()
        self.marks = MarkLines()
        self.heading.add_control(self.marks.control)
        self._grouped: tuple[Result | None, list[list[Finding]]] = (None, [])
        self.banner = CautionBanner()
        self.findings = PageFindings()
        self.all_findings = FindingsList()
        self.timeline = TimelineView()
        self.costs = CostPanel(worker)
        self.costs.opened.connect(self._go_to_skill)
        self.costs.opened.connect(self.focus_content)
        self.cost_line = CostLine(worker)
        self.frontmatter = RichView("Frontmatter", 10)
        self.preview = Preview(worker)
        self.drift = DriftView(worker)
        self.source = SourceView("Source", worker)
        self.json = SourceView("JSON", worker)
        self.exchange = ExchangeView()
        self.manifest = Table("Manifest")
        self.referrers = ReferrersView(worker)
        self._restoring = Latest(worker)
        self.hosts = HostsView(worker)
        self.catalog = CatalogView()
        self.catalog.opened.connect(self._go_to_skill)
        self.reviews = Reviews(worker, self)
        self.overview = Overview(self.reviews)
        pages = {
            "Timeline": self.timeline,
            "Overview": self.overview,
            "Findings": self.all_findings,
            "Preview": self.preview,
            "Hosts": self.hosts,
            "What the model sees": self.catalog,
            "Tokens": self.costs,
            "Review": self.reviews.page,
            "Exchange": self.exchange,
            "Source": self.source,
            "Frontmatter": self.frontmatter,
            "Manifest": self.manifest,
            "Drift": self.drift,
            "Used by": self.referrers,
            "JSON": self.json,
        }
        self.tabs = LazyTabs("Details", pages)
        self.tabs.setMinimumHeight(_SHORTEST_TABS)
        for view in (self.preview, self.referrers, self.reviews):
            view.go.connect(self.go)
        self.manifest.opened.connect(self._go_to_file)
        self.hosts.opened.connect(self._go_to_skill)
        self.reviews.wanted.connect(partial(self.tabs.setCurrentWidget, self.reviews.page))
        self.reviews.ready.connect(partial(self.tabs.fill_again, "Overview", "Review"))
        self.overview.hosts_wanted.connect(partial(self.tabs.setCurrentWidget, self.hosts))
        self.overview.widened.connect(self.findings.set_wide)
        self.findings.chosen.connect(self.go_to_finding)
        self.findings.list_wanted.connect(self._show_list)
        self.all_findings.opened.connect(self.go_to_finding)
        self._above_tabs = column(self.findings)
        parts = (self.heading, self.marks, self.cost_line, self.banner, self._above_tabs, self.reviews.brief)
        top = column(*parts, margins=(14, 9, 14, 3), gap=4)
        self.setLayout(column(top, self.tabs, None, grows=self.tabs))
        QTimer.singleShot(_AFTER_FIRST_PAINT_MILLISECONDS, self, self._compile_templates)

    def _compile_templates(self) -> None:
        async def compile_on_worker() -> None:
            await self._worker.call(compile_all())

        self._worker.start(compile_on_worker())

    def show_place(self, place: TreeSelection | None, finding: Finding | None = None) -> None:
        """Show a new selection and start reading its file. `finding` is set if the user clicked a finding."""
        self._restoring.cancel()
        self._place = place
        self._finding = finding
        self._shown = ()
        self.start_reading()
        focused = QApplication.focusWidget()
        self.refresh(is_new=True)
        # Moving to another page takes the keyboard's focus from the findings.
        if focused and self.findings.isAncestorOf(focused):
            (focused if focused.isVisible() else self.findings.page).setFocus()
        if place and place.line:
            self.source.scroll_to_mark()
            self.preview.source.scroll_to_mark()

    def start_reading(self) -> None:
        """Read the selected file if it is unread. Call this after a selection or a run, not on a redraw."""
        self._read_error = ""
        if self._place:
            self._worker.start(self._read(self._place))

    async def _read(self, place: TreeSelection) -> None:
        try:
            await read_selection(place, self._worker)
        except Stopped:
            self._show_read_error(place, "The read was stopped. Select the file again to retry.")
        except InputError as error:
            self._show_read_error(place, f"The file could not be read. {error}")

    def _show_read_error(self, place: TreeSelection, message: str) -> None:
        if place is self._place:
            self._read_error = message
            self.refresh()

    def position(self) -> Position:
        view = self._view_in_front()
        if view is None:
            return Position(self.tabs.front, 0)
        return Position(self.tabs.front, view.verticalScrollBar().value())

    def restore(self, position: Position) -> None:
        if position.tab in self.tabs.offered():
            self.tabs.setCurrentWidget(self.tabs.pages[position.tab])
            self._restoring.start(self._scroll_when_loaded(position.scrolled))

    async def _scroll_when_loaded(self, scrolled: int) -> None:
        for loading in (self.preview, self.source, self.json, self.drift.diff):
            await loading.loaded()
        view = self._view_in_front()
        if isinstance(view, RichView):
            view.document().size()  # force a layout, so that the page can scroll
        if view:
            view.verticalScrollBar().setValue(scrolled)

    def _view_in_front(self) -> QAbstractScrollArea | None:
        page = self.tabs.currentWidget()
        if isinstance(page, QAbstractScrollArea):
            return page
        views = [view for view in page.findChildren(QAbstractScrollArea) if view.isVisibleTo(page)]
        return max(views, key=lambda view: view.width() * view.height(), default=None)

    def focus_content(self) -> None:
        (self._view_in_front() or self.tabs).setFocus()

    def line_in_view(self) -> int:
        view = self._view_in_front()
        if isinstance(view, SourceView) and view is not self.json:
            return view.line_in_view()
        if view is self.preview.page:
            return self.preview.line_of_heading_in_view()
        return (self._place and self._place.line) or 1

    def set_zoom(self, zoom: float) -> None:
        for view in (self.preview.page, self.preview.source, self.source, self.json):
            view.set_zoom(zoom)

    def refresh(self, *, is_new: bool = False) -> None:
        """Redraw if anything that is shown has changed. This sends no request."""
        place = self._place
        if place is None:
            self.findings.show_findings(None, [], None)
            return
        opened = place.opened
        if place.skill is None:
            has_verdict = opened.result and opened.can_verify and not opened.problem
            badge = None if has_verdict else target_badge(opened)  # the Overview has the verdict
            self.heading.show_heading(opened.name, _address(opened), "", badge)
        shown = (
            place.skill or opened.result,
            opened.problem,
            opened.state.trial,
            self._read_error,
            opened.progress is None,
            opened.progress and opened.progress.awaited,
            theme.colours(),
        )
        if self._shown and all(one is other for one, other in zip(shown, self._shown, strict=True)):
            if place.skill:
                self.tabs.fill_again("Hosts")  # a verdict can change while the skill does not
                self._show_position()
            else:
                self.overview.refresh_verdict()
            return
        self._shown = shown
        self.reviews.follow(place)
        self.cost_line.show_place(place)
        if place.skill and place.capture:
            fillers, front = self._show_skill(place, place.skill, place.capture)
        else:
            fillers = self._show_target(place)
            front = "Overview"
            if self._finding is None and (opened.is_recording or "Timeline" in fillers):
                front = "Timeline"
        self.tabs.offer(fillers, front if is_new else None)
        self._show_position()

    def problems(self) -> list[Finding]:
        """Return the findings that F8 stops at, in the order of the list."""
        findings = (finding for group in self._groups() for finding in group)
        return [finding for finding in findings if finding.severity is not Severity.NOTE]

    @property
    def problem_in_view(self) -> Finding | None:
        """The finding that is shown in full, unless its own page is elsewhere."""
        if self.findings.is_preview or not self.findings.isVisibleTo(self):
            return None
        return self.findings.finding

    def _groups(self) -> list[list[Finding]]:
        result = self._place.opened.result if self._place else None
        if result is not self._grouped[0]:
            self._grouped = (result, by_cause(result.separate_findings) if result else [])
        return self._grouped[1]

    def _show_position(self) -> None:
        problems = self.problems()
        finding = self.findings.finding
        number = problems.index(finding) + 1 if finding and finding in problems else 0
        self.findings.show_position(number, len(problems))

    def _show_list(self, finding: Finding | None) -> None:
        if self._place:
            self.go.emit(TreeSelection(self._place.opened))
            self.tabs.setCurrentWidget(self.all_findings)
            self.all_findings.setFocus()
        if finding:
            self.all_findings.show_places_of(finding)

    def _go_to_file(self, file: FileResult) -> None:
        if self._place:
            self.go.emit(TreeSelection(self._place.opened, self._place.key, file.uri))

    def _go_to_skill(self, skill: SkillResult) -> None:
        if self._place:
            self.go.emit(TreeSelection(self._place.opened, skill.key))

    def _show_json(self, subject: object, value: Json) -> None:
        self.json.show_text(subject, json.dumps(value, indent=2, ensure_ascii=False), "json")

    def _show_target(self, place: TreeSelection) -> Fillers:
        opened = place.opened
        result = opened.result
        self.banner.show_target(opened)
        if result is None or (opened.state.is_outdated and not opened.problem):
            self.findings.show_findings(place, [], None)
            return {}
        groups = self._groups()
        finding = self._finding_among(result.separate_findings) or _first_problem(
            [each[0] for each in groups if not each[0].is_known]
        )
        self.findings.move_to(self.overview.findings_slot)
        self.findings.show_findings(place, groups, finding)

        fillers: Fillers = {"Overview": partial(self.overview.show_result, opened, result)}
        if groups:
            fillers["Findings"] = partial(self.all_findings.show_groups, result, groups)
            self.tabs.set_count("Findings", len(result.findings))
        if result.capture.visit:
            fillers["Timeline"] = partial(self.timeline.show_result, opened, result)
        if result.skills:
            fillers["Review"] = self.reviews.fill
            fillers["Tokens"] = partial(self.costs.show_result, result)
        if result.hosts:
            fillers["Hosts"] = partial(self.hosts.show_target, opened, result)
        if hosts_with_catalog(result):
            fillers["What the model sees"] = partial(self.catalog.show_result, result)
        if result.capture.handshake:
            fillers["JSON"] = partial(self._show_json, opened, result.capture.handshake.reply.result)
        return fillers

    def _show_skill(self, place: TreeSelection, skill: SkillResult, capture: Capture) -> tuple[Fillers, str]:
        """Fill the heading and banner. Return the tabs that apply, and the title of the tab to select."""
        own_file = skill.file(skill.skill.skill_file_uri)
        file = place.file or own_file
        findings = list(skill.findings)
        files = list(skill.files)
        if place.file:
            findings = list(skill.findings_of(place.file.uri))
            files = [place.file]
        finding = self._finding_among(findings) or _first_problem(findings)
        self._show_skill_heading(place, skill)
        self.banner.show_skill(place, skill, has_finding=finding is not None)
        self.findings.move_to(self._above_tabs)
        self.findings.show_findings(place, by_cause(findings), finding)

        fillers: Fillers = {"JSON": partial(self._show_json, place, skill.skill.entry.raw)}
        fillers["Review"] = self.reviews.fill
        result = place.opened.result
        if file is own_file and result and skill.key in result.by_key and not skill.skill.artefact:
            fillers["Hosts"] = partial(self._show_hosts_of_skill, place)
        if skill.files:
            fillers["Manifest"] = partial(
                self.manifest.show_items, skill.files, tables.manifest_columns(skill, capture)
            )
        if file is own_file and (skill.skill.entry.frontmatter or skill.served_frontmatter):
            fillers["Frontmatter"] = partial(show_frontmatter, self.frontmatter, place, skill, finding)
        if file is None:
            return fillers, "JSON"
        fillers |= self._content_tabs(place, file, capture, _marked_line(place, file, finding))
        if len(skill.files) > 1 and file is not own_file:
            fillers["Used by"] = partial(self.referrers.show_file, place, file)
        drifting = next(filter(has_drift, files), None)
        if drifting:
            fillers["Drift"] = partial(self.drift.show_file, place.opened, capture, drifting)
        return fillers, self._front_tab(place, finding, fillers)

    def _show_hosts_of_skill(self, place: TreeSelection) -> None:
        if place.opened.result and place.skill:
            self.hosts.show_target(place.opened, place.opened.result, place.skill)

    def _front_tab(self, place: TreeSelection, finding: Finding | None, fillers: Fillers) -> str:
        rule = finding and finding.rule
        if rule == "frontmatter-mismatch" and self._finding:
            return "Frontmatter"
        if place.anchor:
            return "Preview"
        if place.line and "Source" in fillers:
            return "Source"
        if place.line:
            return "Preview"  # for a file that is not Markdown, Preview shows the source
        if rule == "frontmatter-mismatch" and place.file:
            return "Frontmatter"
        if rule == "entry-malformed":
            return "JSON"
        if "Exchange" in fillers:
            return "Exchange"
        if "Drift" in fillers and place.file and place.file.status is not FileStatus.UNLISTED:
            return "Drift"
        return "Preview"

    def _show_skill_heading(self, place: TreeSelection, skill: SkillResult) -> None:
        if place.file:
            title = f"{skill.label} / {place.file.path}"
            address = place.file.uri
            badge = badges.of_files(skill, [place.file])
        else:
            title = skill.label
            address = skill.key
            badge = badges.of_skill(skill)
        if place.opened.problem:
            badge = badges.INCOMPLETE._replace(word="Out of date")
        where = f"on {place.opened.name}"
        if place.opened.result and skill.key in place.opened.result.unlisted:
            where += ", but not listed: a host finds it only by its URI"
        self.heading.show_heading(title, address, where, badges.for_origin(badge, place.capture))

    def _content_tabs(
        self, place: TreeSelection, file: FileResult, capture: Capture, line: int | None
    ) -> Fillers:
        content = None
        if file.served:
            content = capture.blobs.get(file.served.digest)
        if content is not None:
            fillers: Fillers = {"Preview": partial(self.preview.show_file, place, file, content, line)}
            if has_other_source(file, content):
                subject = (place.opened, file.uri)
                fillers["Source"] = partial(show_source, self.source, subject, file.path, content, line)
            return fillers
        read = place.skill and place.skill.skill.reads.get(file.uri)
        if read:
            return {"Exchange": partial(self._show_exchange, place.opened, read.reply)}
        message = "This file was not read."
        if capture.visit:
            message = "The host did not read this file, so the recording does not have it."
        can_read = place.opened.is_live and not (place.opened.problem or place.opened.state.is_stored)
        if can_read and place.unread([file]):
            message = self._read_error or "Reading…"
        return {"Preview": partial(self.preview.show_message, message)}

    def _show_exchange(self, opened: OpenTarget, reply: Reply) -> None:
        exchange = opened.monitor.traffic.get(reply.exchange)
        if exchange and exchange.method == reply.method:
            self.exchange.show_exchange(exchange)
        else:
            self.exchange.show_reply(reply)

    def _finding_among(self, findings: Sequence[Finding]) -> Finding | None:
        """Return the finding that the user chose, or the one that replaced it in a later run."""
        chosen = self._finding
        if chosen is None or chosen in findings:
            return chosen
        identity = attrgetter("rule", "skill", "file", "about")
        return next((finding for finding in findings if identity(finding) == identity(chosen)), None)


def _address(opened: OpenTarget) -> str:
    if opened.result:
        return opened.result.capture.origin.address
    return opened.typed


def _marked_line(place: TreeSelection, file: FileResult, finding: Finding | None) -> int | None:
    """Return the selected line, or else the line of the finding that is shown."""
    if place.line and place.uri in (None, file.uri):
        return place.line
    if finding and finding.file == file.uri:
        return finding.line
    return None


def _first_problem(findings: Sequence[Finding]) -> Finding | None:
    return next((finding for finding in findings if finding.severity is not Severity.NOTE), None)
