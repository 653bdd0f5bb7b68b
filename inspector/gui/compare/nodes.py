"""The rows of the Compare tree, which merges the skills and files of the old and new targets."""

from collections.abc import Hashable
from functools import partial
from operator import itemgetter

from inspector.gui import badges
from inspector.gui.compare.filters import ChangeFilter
from inspector.gui.compare.tools import tool_rows
from inspector.gui.detail.finding import title_of, where_of
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import plain
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.nodes import Children, FoldState, Node, Path, always, notice
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Change, Comparison, FileChange, SkillChange, review_order
from inspector.model.results.findings import Finding
from inspector.model.results.result import FileResult, FileStatus, Result, SkillResult
from inspector.model.text import show_size
from inspector.reports.diffs.changed_text import contents, note_on
from inspector.reports.wording import size_change

_MOST_OPEN_SKILLS = 30


@frozen(eq=False)
class SelectedChange:
    """A selected skill or file in a comparison."""

    skill: SkillChange
    file: FileChange | None = None

    def first_file(self) -> FileChange | None:
        """Return the selected file, or else the skill's file with the most important change."""
        return self.file or min(self.skill.files, key=_best_first, default=None)


@frozen(eq=False)
class SelectedFinding:
    state: str
    result: Result
    finding: Finding


def _best_first(file: FileChange) -> tuple[list[bool], bool, bool]:
    return review_order(file.concerns), not file.is_edited, not file.change.differs


def in_review_order(comparison: Comparison) -> list[SkillChange]:
    return sorted(comparison.skills, key=lambda skill: review_order(skill.concerns))


def change_badge(change: SkillChange | FileChange) -> badges.Badge:
    if isinstance(change, FileChange) and change.unreadable_side == "new":
        return badges.FILES[FileStatus.UNREADABLE]
    return badges.CHANGES[change.change]


def change_cell(change: SkillChange | FileChange) -> Cell:
    return status_cell(change_badge(change))


def marked_cell(name: str, icon: str, change: SkillChange | FileChange) -> Cell:
    return Cell(name, icon, marks=tuple(badges.CONCERNS[concern] for concern in change.concerns))


def size_text(change: SkillChange | FileChange) -> str:
    if isinstance(change, FileChange) and change.only_size_changed:
        return "size only"
    return size_change(change.size_change)


def former_name(change: SkillChange | FileChange) -> str | None:
    if change.change is not Change.RENAMED or change.old is None:
        return None
    if isinstance(change.old, SkillResult):
        return change.old.label
    return change.old.path


def tip_of(name: str, change: SkillChange | FileChange) -> str:
    parts = [name, *(badges.CONCERNS[concern].word for concern in change.concerns)]
    if former_name(change):
        parts.append(f"Renamed from {former_name(change)}")
    return " · ".join(parts)


def path_of(skill: SkillChange, file: FileChange | None = None) -> Path:
    return (_skill_id(skill), _file_id(file)) if file else (_skill_id(skill),)


def comparison_nodes(comparison: Comparison, wanted: ChangeFilter) -> Children:
    rows = _skill_rows(comparison, wanted)
    if not wanted.concerns:
        rows = tool_rows(comparison, [Cell()]).followed_by(_finding_rows(comparison)).followed_by(rows)
    if not rows.items:
        return notice(muted_cell("Nothing matches these filters"))
    return rows


def _finding_rows(comparison: Comparison) -> Children:
    states = (
        ("New", comparison.new, comparison.new_findings, Tone.BAD),
        ("Fixed", comparison.old, comparison.fixed_findings, Tone.GOOD),
        ("Unchanged", comparison.new, comparison.unchanged_findings, Tone.MUTED),
    )
    groups = [(state, result, found, tone) for state, result, found, tone in states if found]
    return Children(groups, itemgetter(0), lambda group: _findings_node(*group), always(FoldState.CLOSED))


def _skill_rows(comparison: Comparison, wanted: ChangeFilter) -> Children:
    skills = [skill for skill in in_review_order(comparison) if wanted.has_skill(skill)]

    def fold_of(skill: SkillChange) -> FoldState:
        if not any(wanted.has_file(file) for file in skill.files):
            return FoldState.LEAF
        if len(skills) <= _MOST_OPEN_SKILLS and (skill.change is Change.CHANGED or skill.concerns):
            return FoldState.OPEN
        return FoldState.CLOSED

    def file_rows(skill: SkillChange) -> Children:
        files = [file for file in skill.files if wanted.has_file(file)]
        files.sort(key=lambda file: review_order(file.concerns))
        return Children(files, _file_id, partial(_file_node, skill))

    def skill_node(skill: SkillChange) -> Node:
        cells = _cells(skill.skill.label, "skill", skill)
        return Node(cells, SelectedChange(skill), partial(file_rows, skill), tip_of(skill.skill.key, skill))

    return Children(skills, _skill_id, skill_node, fold_of)


def _cells(name: str, icon: str, change: SkillChange | FileChange) -> tuple[Cell, ...]:
    return marked_cell(name, icon, change), muted_cell(size_text(change)), change_cell(change)


def _skill_id(skill: SkillChange) -> Hashable:
    return (skill.skill.key, skill.change)


def _file_id(file: FileChange) -> Hashable:
    return (file.file.path, file.change)


def _file_node(skill: SkillChange, file: FileChange) -> Node:
    path = file.file.path
    return Node(_cells(path, "file", file), SelectedChange(skill, file), tip=tip_of(path, file))


def _findings_node(state: str, result: Result, findings: tuple[Finding, ...], tone: Tone) -> Node:
    def finding_node(finding: Finding) -> Node:
        text = f"{where_of(result, finding)}: {plain(title_of(finding))}"
        cells = (Cell(text), Cell(), status_cell(badges.of_finding(finding)))
        return Node(cells, SelectedFinding(state, result, finding), tip=text)

    cells = (Cell(f"{state} findings ({len(findings):,})", "list", tone),)
    children = partial(Children, findings, id, finding_node)
    return Node(cells, SelectedFinding(state, result, findings[0]), children)


def show_file_diff(
    view: DiffView, comparison: Comparison, change: FileChange | None, *, with_titles: bool = True
) -> None:
    if change is None:
        view.show_message("The skill has no files, so there is no text to compare.")
        return
    texts = contents(comparison, change)
    note = note_on(change, texts)
    if texts is None:
        view.show_message(note or "The bytes of one side are not known, so there is no text to show.")
        return
    titles = ("", "")
    if with_titles:
        titles = (_title("Old", change.old), _title("New", change.new))
    view.show_diff((comparison, change.file.uri), *texts, titles, note)


def _title(side: str, file: FileResult | None) -> str:
    if file is None:
        return side
    stamp = file.served or file.listed
    if stamp is None or stamp.size is None:
        return f"{side}: {file.path}"
    return f"{side}: {file.path} · {show_size(stamp.size)}"
