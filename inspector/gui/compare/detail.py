"""The details of a comparison's selected row: manifests, frontmatter, text or images, side by side."""

from collections.abc import Iterator
from functools import partial

from inspector.gui import badges
from inspector.gui.compare.nodes import (
    SelectedChange,
    SelectedFinding,
    change_badge,
    change_cell,
    former_name,
    show_file_diff,
    size_text,
)
from inspector.gui.compare.tools import SelectedTool, show_tool_diff, tool_title
from inspector.gui.detail.finding import show_finding, where_of
from inspector.gui.detail.review_pages import ReviewPage
from inspector.gui.detail.tables import digest_column, size_column
from inspector.gui.theme import Tone
from inspector.gui.widgets import pictures
from inspector.gui.widgets.banner import NOTICE, Banner, Heading
from inspector.gui.widgets.basics import Panel, column
from inspector.gui.widgets.cells import Cell
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.pictures import PictureView
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.table import Column, Table
from inspector.gui.widgets.tabs import Fillers, LazyTabs
from inspector.gui.worker import Latest, Worker
from inspector.model.results.comparison import (
    Change,
    Comparison,
    Concern,
    FileChange,
    SkillChange,
    ToolMention,
)
from inspector.model.results.findings import Severity
from inspector.model.results.result import FileResult, Stamp
from inspector.model.results.review import ReviewKind
from inspector.model.text import count, shorten
from inspector.model.versions import skill_version
from inspector.reports.diffs.changed_text import contents, frontmatter_text
from inspector.reports.review_views import Section, describe_item, items_sentence, sections
from inspector.reports.wording import CONCERNS, version_change


def _stamp(change: FileChange, file: FileResult | None) -> Stamp | None:
    """Return the listed digest and size, or the served ones if only the served bytes differ."""
    if file is None:
        return None
    if change.served_changed and not change.listing_changed:
        return file.served
    return file.listed or file.served


def _old_stamp(change: FileChange) -> Stamp | None:
    return _stamp(change, change.old)


def _new_stamp(change: FileChange) -> Stamp | None:
    return _stamp(change, change.new)


_FIELDS_UNFOLDED = 100
_MENTIONS_SHOWN = 3
_NARROW = 10  # in characters, to leave room for the path
_MANIFESTS = (
    Column("Path", lambda change: Cell(change.file.path)),
    size_column("Old", _old_stamp, _new_stamp, Tone.BAD)._replace(width=_NARROW),
    digest_column("Old", _old_stamp, _new_stamp, Tone.BAD)._replace(width=_NARROW),
    size_column("New", _new_stamp, _old_stamp, Tone.GOOD)._replace(width=_NARROW),
    digest_column("New", _new_stamp, _old_stamp, Tone.GOOD)._replace(width=_NARROW),
    Column("Change", change_cell, 16),
)


def _quoted(comparison: Comparison, mention: ToolMention) -> str:
    """Return the place of a mention, and the text of its line."""
    file = next(file for file in comparison.new.by_key[mention.skill].files if file.uri == mention.uri)
    content = file.content(file.served or file.listed, comparison.new.capture.blobs) or b""
    line = b"".join(content.split(b"\n")[mention.line - 1 : mention.line]).decode(errors="replace")
    return f"{mention.label}/{mention.path}:{mention.line}: {shorten(line.strip(), 160)}"


def _scripts_in(skill: SkillChange) -> Iterator[str]:
    for concern in (Concern.NEW_SCRIPT, Concern.CHANGED_SCRIPT):
        paths = [file.file.path for file in skill.files if concern in file.concerns]
        if len(paths) == 1:
            yield f"{CONCERNS[concern]}: {paths[0]}."
        elif paths:
            yield f"The skill has {count(len(paths), CONCERNS[concern].lower())}."


def _new_review_items(skill: SkillChange) -> list[Section]:
    return sections(map(describe_item, skill.new_facts))


def _remarks(chosen: SelectedChange) -> list[str]:
    skill = chosen.skill
    lines = list(skill.callouts)
    scripts = " ".join(_scripts_in(skill))
    if scripts and not chosen.file:
        lines.append(scripts)
    listed_above = (ReviewKind.PERMISSION, ReviewKind.HOOK, ReviewKind.SCRIPT)
    amounts = [section.amount for section in _new_review_items(skill) if section.kind not in listed_above]
    if amounts and not chosen.file:
        lines.append(f"New review items: {', '.join(amounts)}.")
    if former_name(skill):
        lines.append(f"The skill was renamed from {former_name(skill)}.")
    if chosen.file and former_name(chosen.file):
        lines.append(f"The file was renamed from {former_name(chosen.file)}.")
    return lines


class CompareDetail(Panel):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._loading = Latest(worker)
        self.heading = Heading()
        self.banner = Banner()
        self.diff = DiffView(worker)
        self.pictures = PictureView("Pictures")
        self.manifests = Table("Manifests")
        self.frontmatter = DiffView(worker, context=_FIELDS_UNFOLDED)
        self.finding = RichView("Finding")
        self.review = ReviewPage()
        pages = {
            "Manifests": self.manifests,
            "Frontmatter": self.frontmatter,
            "Pictures": self.pictures,
            "Diff": self.diff,
            "New review items": self.review,
            "Finding": self.finding,
        }
        self.tabs = LazyTabs("Details of the change", pages)
        top = column(self.heading, self.banner, margins=(14, 9, 14, 3), gap=4)
        self.setLayout(column(top, self.tabs, None, grows=self.tabs))
        self.show_chosen(None, None)

    def show_chosen(
        self, comparison: Comparison | None, chosen: SelectedChange | SelectedFinding | SelectedTool | None
    ) -> None:
        self.heading.setVisible(chosen is not None)
        self.banner.hide()
        if comparison is None or chosen is None:
            self.tabs.offer({})
        elif isinstance(chosen, SelectedFinding):
            self._show_finding(chosen)
        elif isinstance(chosen, SelectedTool):
            self._show_tool(comparison, chosen)
        else:
            self._show_change(comparison, chosen)

    def _show_finding(self, chosen: SelectedFinding) -> None:
        finding = chosen.finding
        where = where_of(chosen.result, finding)
        self.heading.show_heading(f"{chosen.state} finding", where, "", badges.of_finding(finding))
        self.tabs.offer({"Finding": partial(show_finding, self.finding, finding)})

    def _show_tool(self, comparison: Comparison, chosen: SelectedTool) -> None:
        tool = chosen.tool
        self.heading.show_heading(
            tool_title(tool), tool.name, "a tool of the server", badges.CHANGES[tool.change]
        )
        mentions = [chosen.mention] if chosen.mention else tool.named_by
        if mentions:
            skills = count(len({mention.skill for mention in mentions}), "skill")
            fix = (
                f"Change it to {tool.renamed_to}."
                if tool.renamed_to
                else "Rewrite that step, or keep the tool."
            )
            lines = [_quoted(comparison, mention) for mention in mentions[:_MENTIONS_SHOWN]]
            self.banner.announce(badges.SEVERITIES[Severity.WARNING], f"Still named in {skills}.", fix, lines)
        elif tool.change in (Change.REMOVED, Change.RENAMED) and comparison.complete:
            self.banner.say(f"No skill names {tool.name}.", NOTICE)
        self.tabs.offer({"Diff": partial(show_tool_diff, self.diff, tool, ("Old", "New"))})

    def _show_change(self, comparison: Comparison, chosen: SelectedChange) -> None:
        skill = chosen.skill
        self._show_heading(chosen)
        self._show_consequences(chosen)
        fillers: Fillers = {
            "Manifests": partial(self.manifests.show_items, skill.files, _MANIFESTS),
            "Frontmatter": partial(self._show_frontmatter, skill),
        }
        if skill.new and skill.change.differs:
            fillers["New review items"] = partial(self._show_review_items, skill)
        best = "Manifests"
        file = chosen.first_file()
        if file and (chosen.file or file.change.differs):
            fillers["Diff"] = partial(show_file_diff, self.diff, comparison, file)
            texts = contents(comparison, file)
            if texts and any(map(pictures.picture_format, texts)):
                fillers["Pictures"] = lambda: self._loading.start(self._load_pictures(*texts))
                best = "Pictures"
            elif texts:
                best = "Diff"
        if not chosen.file and best == "Pictures":
            best = "Manifests"
        self.tabs.offer(fillers, best)

    def _show_heading(self, chosen: SelectedChange) -> None:
        skill = chosen.skill
        own = chosen.file or skill
        title = skill.skill.label
        address = skill.skill.key
        remarks = [size_text(own)]
        versions = version_change(skill_version(skill.old), skill_version(skill.new))
        if chosen.file:
            title += f" / {chosen.file.file.path}"
            address = chosen.file.file.uri
        elif versions:
            remarks.insert(0, f"version {versions}")
        remark = "  ·  ".join(filter(None, remarks))
        self.heading.show_heading(title, address, remark, change_badge(own))

    def _show_review_items(self, skill: SkillChange) -> None:
        removed = items_sentence("No longer in its review", map(describe_item, skill.removed_facts))
        self.review.show_items(
            id(skill),
            "review_new.html",
            sections=_new_review_items(skill),
            removed=removed,
            gaps=skill.fact_gaps,
        )

    def show_line(self, line: int) -> None:
        """Scroll the diff to a line of the file's new version."""
        if "Diff" in self.tabs.offered():
            self.tabs.setCurrentWidget(self.diff)
            self._loading.start(self._scroll_to(line))

    async def _scroll_to(self, line: int) -> None:
        await self.diff.loaded()
        diff = self.diff.canvas.outline.diff
        for index, row in enumerate(diff.rows):
            if row.new and row.new.label == str(line) and not diff.is_hex:
                self.diff.canvas.show_match(index)
                return

    def _show_frontmatter(self, skill: SkillChange) -> None:
        texts = (frontmatter_text(skill.old), frontmatter_text(skill.new))
        self.frontmatter.show_diff(id(skill), *texts, ("Old", "New"))

    def _show_consequences(self, chosen: SelectedChange) -> None:
        skill = chosen.skill
        lines = _remarks(chosen)
        warning = badges.SEVERITIES[Severity.WARNING]
        sides = (skill.old, skill.new)  # a site's clients keep no approvals
        if skill.approval_revoked:
            text = "Hosts ask them whenever a skill's files change."
            self.banner.announce(warning, f"{CONCERNS[Concern.APPROVAL_REVOKED]}.", text, lines)
        elif skill.change is Change.CHANGED and not any(side and side.skill.artefact for side in sides):
            text = "The skill's listed digests are the same, so hosts will not ask for approval again."
            self.banner.announce(NOTICE, text=text, lines=lines)
        elif skill.change is Change.UNKNOWN:
            self.banner.say(
                "One side was not fully read, so the skill may or may not have changed.", badges.INCOMPLETE
            )
        elif lines:
            self.banner.announce(warning, lines=lines)

    async def _load_pictures(self, old: bytes | None, new: bytes | None) -> None:
        sides = (("Old", old), ("New", new))
        self.pictures.show_pictures(
            [(name, await self._worker.compute(pictures.decode, side)) for name, side in sides if side]
        )
