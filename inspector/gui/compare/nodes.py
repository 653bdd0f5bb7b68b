"""A comparison as one merged tree."""

from collections.abc import Hashable, Set
from dataclasses import dataclass
from functools import partial

from inspector.gui import badges
from inspector.gui.detail.drift import stamp_title
from inspector.gui.detail.finding import title_of, where_of
from inspector.gui.theme import Tone
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.nodes import Children, Fold, Node, Path, listed, notice
from inspector.model.changes import Change, Comparison, FileChange, SkillChange
from inspector.model.findings import Finding
from inspector.model.results import FileResult, Result, Stamp
from inspector.reports.comparison import contents
from inspector.reports.wording import size_change

_MOST_OPEN_SKILLS = 30


@dataclass(frozen=True, eq=False)
class Chosen:
    skill: SkillChange
    file: FileChange | None = None

    def first_file(self) -> FileChange | None:
        """The chosen file, or else the one that best shows what happened to the skill."""
        return self.file or min(self.skill.files, key=_changed_first, default=None)


@dataclass(frozen=True, eq=False)
class ChosenFinding:
    state: str
    result: Result
    finding: Finding


def _changed_first(file: FileChange) -> tuple[bool, bool]:
    return (file.change is not Change.CHANGED, not file.change.differs)


def change_cell(change: Change) -> Cell:
    return status_cell(badges.CHANGES[change])


def toggle_of(change: Change) -> Change:
    """The toggle that shows and hides this kind of change."""
    if change is Change.RENAMED:
        return Change.CHANGED
    return change


def path_of(skill: SkillChange) -> Path:
    return (_skill_id(skill),)


def comparison_nodes(comparison: Comparison, shown: Set[Change]) -> Children:
    states = (
        ("New", comparison.new, comparison.new_findings, Tone.BAD),
        ("Fixed", comparison.old, comparison.fixed_findings, Tone.GOOD),
        ("Unchanged", comparison.new, comparison.unchanged_findings, Tone.MUTED),
    )
    groups = [_findings_node(state, result, found, tone) for state, result, found, tone in states if found]
    rows = listed(groups).followed_by(_skill_rows(comparison, shown))
    if not rows.items:
        return notice(muted_cell("Nothing to show with these toggles"))
    return rows


def _skill_rows(comparison: Comparison, shown: Set[Change]) -> Children:
    kinds = {change for change in Change if toggle_of(change) in shown}
    differences = kinds - {Change.SAME}
    skills = [skill for skill in comparison.skills if skill.change in kinds or _has_file(skill, differences)]

    def fold_of(skill: SkillChange) -> Fold:
        if not _has_file(skill, kinds):
            return Fold.LEAF
        if skill.change is Change.CHANGED and len(skills) <= _MOST_OPEN_SKILLS:
            return Fold.OPEN
        return Fold.CLOSED

    def file_rows(skill: SkillChange) -> Children:
        files = [file for file in skill.files if file.change in kinds]
        return Children(files, _file_id, partial(_file_node, skill))

    def skill_node(skill: SkillChange) -> Node:
        size = muted_cell(size_change(skill.size_change))
        cells = (Cell(skill.skill.label, "skill"), size, change_cell(skill.change))
        children = partial(file_rows, skill)
        return Node(_skill_id(skill), cells, Chosen(skill), children, fold_of(skill), skill.skill.key)

    return Children(skills, _skill_id, skill_node, fold_of)


def _has_file(skill: SkillChange, kinds: Set[Change]) -> bool:
    return any(file.change in kinds for file in skill.files)


def _skill_id(skill: SkillChange) -> Hashable:
    return (skill.skill.key, skill.change)


def _file_id(file: FileChange) -> Hashable:
    return (file.file.path, file.change)


def _file_node(skill: SkillChange, file: FileChange) -> Node:
    name = file.file.path
    if file.change is Change.RENAMED and file.old:
        name += f" (was {file.old.path})"
    cells = (Cell(name, "file"), muted_cell(size_change(file.size_change)), change_cell(file.change))
    return Node(_file_id(file), cells, Chosen(skill, file), tip=name)


def _findings_node(state: str, result: Result, findings: tuple[Finding, ...], tone: Tone) -> Node:
    def finding_node(finding: Finding) -> Node:
        text = f"{where_of(result, finding)}: {title_of(finding)}"
        cells = (Cell(text), Cell(), status_cell(badges.of_finding(finding)))
        return Node(id(finding), cells, ChosenFinding(state, result, finding), tip=text)

    cells = (Cell(f"{state} findings ({len(findings):,})", "list", tone),)
    children = partial(Children, findings, id, finding_node)
    return Node(state, cells, ChosenFinding(state, result, findings[0]), children, Fold.CLOSED)


def show_file_diff(
    view: DiffView, comparison: Comparison, change: FileChange | None, *, with_titles: bool = True
) -> None:
    pair = None
    if change:
        pair = contents(comparison, change)
    if change is None or pair is None:
        view.show_message("The bytes of one side are not known, so there is no text to compare.")
        return
    titles = ("", "")
    if with_titles:
        titles = (stamp_title("Old", _stamp_of(change.old)), stamp_title("New", _stamp_of(change.new)))
    view.show_diff((comparison, change.file.uri), *pair, titles)


def _stamp_of(file: FileResult | None) -> Stamp | None:
    if file is None:
        return None
    return file.served or file.listed
