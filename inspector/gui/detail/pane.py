"""The heading, the banner and the tabs for whatever is selected."""

import json
from collections.abc import Callable

from PySide6.QtCore import Signal

from inspector.gui import badges, theme
from inspector.gui.detail import tables
from inspector.gui.detail.drift import DriftView, has_drift
from inspector.gui.detail.overview import overview_page, title_of
from inspector.gui.detail.preview import Preview, has_other_source, show_source
from inspector.gui.targets.place import Place
from inspector.gui.targets.status import target_badge, target_summary
from inspector.gui.theme import Tone
from inspector.gui.widgets.banner import Banner, Heading
from inspector.gui.widgets.basics import Panel, column, escaped, prose, toned
from inspector.gui.widgets.rich import Links, RichView
from inspector.gui.widgets.source import SourceView
from inspector.gui.widgets.table import Table
from inspector.gui.widgets.tabs import LazyTabs
from inspector.gui.worker import Worker
from inspector.inspection import Selection
from inspector.model.capture import Capture
from inspector.model.errors import InputError
from inspector.model.findings import Finding, Severity
from inspector.model.results import FileResult, FileStatus, SkillResult, Verdict
from inspector.model.target import ServerTarget
from inspector.model.text import count
from inspector.model.values import Json
from inspector.reports.wording import cause_label

Fillers = dict[str, Callable[[], object]]


class DetailPane(Panel):
    go = Signal(object)
    go_to_finding = Signal(object)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._place: Place | None = None
        self._finding: Finding | None = None
        self._shown: tuple[object, ...] = ()
        self.heading, self.banner = Heading(), Banner()
        self.overview, self.frontmatter = RichView("Overview"), RichView("Frontmatter", 10)
        self.preview, self.drift = Preview(worker), DriftView(worker)
        self.source, self.json = SourceView("Source", worker), SourceView("JSON", worker)
        self.manifest, self.hosts = Table("Manifest"), Table("Skills against hosts", lines=3)
        pages = {
            "Overview": self.overview,
            "Hosts": self.hosts,
            "Preview": self.preview,
            "Source": self.source,
            "Frontmatter": self.frontmatter,
            "Manifest": self.manifest,
            "Drift": self.drift,
            "JSON": self.json,
        }
        self.tabs = LazyTabs("Details", pages)
        self.preview.go.connect(self.go)
        self.manifest.opened.connect(
            lambda file: self._place and self.go.emit(Place(self._place.opened, self._place.key, file.uri))
        )
        self.hosts.opened.connect(
            lambda skill: self._place and self.go.emit(Place(self._place.opened, skill.key))
        )
        layout = column(column(self.heading, self.banner, margins=(14, 9, 14, 3), gap=4), self.tabs, None)
        layout.setStretch(1, 1000)
        self.setLayout(layout)

    def show_place(self, place: Place | None, finding: Finding | None = None) -> None:
        self._place, self._finding, self._shown = place, finding, ()
        self.refresh(is_new=True)

    def refresh(self, *, is_new: bool = False) -> None:
        if (place := self._place) is None:
            return
        opened, skill, capture = place.opened, place.skill, place.capture
        is_busy = opened.progress is not None
        shown = (
            (skill, opened.problem, is_busy, theme.colours())
            if skill
            else (opened.result, opened.problem, is_busy, theme.colours())
        )
        if skill is None:
            address = opened.result.capture.origin.address if opened.result else opened.typed
            self.heading.show_heading(opened.name, address, "", target_badge(opened))
        if len(shown) == len(self._shown) and all(
            one is other for one, other in zip(shown, self._shown, strict=True)
        ):
            return
        self._shown = shown
        fillers, front = (
            self._show_skill(place, skill, capture) if skill and capture else self._show_target(place)
        )
        self.tabs.offer(fillers, front if is_new else None)

    def _show_json(self, subject: object, value: Json) -> None:
        self.json.show_text(subject, json.dumps(value, indent=2, ensure_ascii=False), "json")

    def _show_target(self, place: Place) -> tuple[Fillers, str]:
        opened, result = place.opened, place.opened.result
        if opened.problem:
            self.banner.say(target_summary(opened))
        elif result is None or opened.is_outdated:
            result = None
            self.banner.say("Skills appear on the left as they arrive.", badges.UNCHECKED)
        elif finding := self._chosen_among(result.findings) or _blocking(result.findings):
            self._explain(finding, 0)
        else:
            badge = target_badge(opened)
            is_lazy = result.verdict is Verdict.PASSED and badge.tone is Tone.MUTED
            hint = "A file is read when you select it. Verify reads and checks them all." * is_lazy
            self.banner.show_markup(badge, f"<b>{escaped(target_summary(opened))}</b>", hint)
        if result is None:
            return {}, "Overview"

        def show_overview() -> None:
            links, source = Links(), opened.state.source_folder
            page = overview_page(result, str(source or ""), self.go_to_finding.emit, links)
            self.overview.show_page(opened, page, links.actions)

        fillers: Fillers = {"Overview": show_overview}
        if result.hosts:
            fillers["Hosts"] = lambda: self.hosts.show_items(result.skills, tables.host_columns(result.hosts))
        if handshake := result.capture.handshake:
            fillers["JSON"] = lambda: self._show_json(opened, handshake.reply.result)
        return fillers, "Overview"

    def _show_skill(self, place: Place, skill: SkillResult, capture: Capture) -> tuple[Fillers, str]:
        own_file = skill.file(skill.skill.skill_file_uri)
        chosen = place.file
        file = chosen or own_file
        findings = [finding for finding in skill.findings if chosen is None or finding.file == chosen.uri]
        finding = self._chosen_among(findings) or next(
            (f for f in findings if f.severity is not Severity.NOTE), None
        )
        title = f"{skill.label} / {chosen.path}" if chosen else skill.label
        badge = badges.of_files(skill, [chosen]) if chosen else badges.of_skill(skill)
        if place.opened.problem:
            badge = badges.INCOMPLETE._replace(word="Out of date")
            self.banner.say(target_summary(place.opened))
        elif finding:
            self._explain(finding, len(findings) - 1, None if chosen else skill)
        elif file and file.status is FileStatus.VERIFIED and badge is badges.UNCHECKED:
            self.banner.say(f"{file.path} is verified. The rest of the skill has not been checked.", badge)
        else:
            self._warn_if_unverified(file)
        self.heading.show_heading(
            title, chosen.uri if chosen else skill.key, f"on {place.opened.name}", badge
        )

        fillers: Fillers = {"JSON": lambda: self._show_json(place, skill.skill.entry.raw)}
        if skill.files:
            fillers["Manifest"] = lambda: self.manifest.show_items(
                skill.files, tables.manifest_columns(skill)
            )
        if file is own_file and (skill.skill.entry.frontmatter or skill.served_frontmatter):
            fillers["Frontmatter"] = lambda: self.frontmatter.show_page(place, tables.frontmatter_page(skill))
        if file is None:
            return fillers, "JSON"
        line = finding.line if finding and finding.file == file.uri else None
        fillers |= self._content_tabs(place, file, capture, line)
        if drifting := next(
            (each for each in ([chosen] if chosen else skill.files) if has_drift(each)), None
        ):
            fillers["Drift"] = lambda: self.drift.show_file(capture, drifting)

        if finding and finding.rule == "frontmatter-mismatch" and (chosen or self._finding):
            return fillers, "Frontmatter"
        if line and self._finding and "Source" in fillers:
            return fillers, "Source"
        if finding and finding.rule == "entry-malformed":
            return fillers, "JSON"
        return (
            fillers,
            "Drift" if chosen and drifting and chosen.status is not FileStatus.UNLISTED else "Preview",
        )

    def _content_tabs(self, place: Place, file: FileResult, capture: Capture, line: int | None) -> Fillers:
        content = capture.blobs.get(file.served.digest) if file.served else None
        if content is not None:
            fillers: Fillers = {"Preview": lambda: self.preview.show_file(place, file, content, line)}
            if has_other_source(file, content):
                fillers["Source"] = lambda: show_source(
                    self.source, (place.opened, file.uri), file.path, content, line
                )
            return fillers
        message = "There are no bytes to show."
        can_read = isinstance(place.opened.target, ServerTarget) and not place.opened.problem
        if can_read and (unread := place.unread([file])):
            message = "Reading…"
            if place.opened.progress is None:
                self._worker.start(self._fetch(place, unread[0]))
        return {"Preview": lambda: self.preview.show_message(message)}

    async def _fetch(self, place: Place, selection: Selection) -> None:
        try:
            await place.opened.fetch(selection)
        except InputError as error:
            if place == self._place:
                self.preview.show_message(f"It could not be read. {error}")

    def _chosen_among(self, findings: list[Finding] | tuple[Finding, ...]) -> Finding | None:
        return self._finding if self._finding in findings else None

    def _explain(self, finding: Finding, others: int, skill: SkillResult | None = None) -> None:
        cause = finding.cause
        where = f"{escaped(skill.skill.entry.path_of(finding.file), 80)}: " if skill and finding.file else ""
        more = toned(f" &nbsp;and {count(others, 'more finding')} below", Tone.MUTED) if others else ""
        detail = prose(finding.message, 300)
        if cause:
            detail = f"<b>{cause_label(cause.proven)}:</b> {prose(cause.proof, 240)}"
        self.banner.show_markup(
            badges.of_finding(finding),
            f"<b>{where}{escaped(title_of(finding), 260)}</b>{more}",
            detail,
            f"<b>Fix:</b> {prose(finding.fix, 400)}",
        )

    def _warn_if_unverified(self, file: FileResult | None) -> None:
        """Content that was not verified is still shown, but never without a word."""
        if file is None or file.status is FileStatus.VERIFIED:
            self.banner.hide()
        elif file.status is FileStatus.UNVERIFIABLE:
            self.banner.say(
                "This content has no listed digest, so it cannot be verified.", badges.UNVERIFIABLE
            )
        elif file.status is FileStatus.UNCHECKED:
            self.banner.say("This file has not been checked.", badges.UNCHECKED)
        else:
            self.banner.say("This file failed verification. A host would not use it.", badges.FAILED)


def _blocking(findings: tuple[Finding, ...]) -> Finding | None:
    """What kept the whole run from checking, which matters more than any count."""
    return next((finding for finding in findings if finding.incomplete and finding.skill is None), None)
