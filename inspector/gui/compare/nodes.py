"""A comparison as one merged tree."""

from collections.abc import Collection
from dataclasses import dataclass

from inspector.gui import badges
from inspector.gui.browser.navigator import status_cell
from inspector.gui.detail.drift import stamp_title
from inspector.gui.detail.overview import title_of
from inspector.gui.theme import Tone
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.tree import Cell, Children, Node, listed
from inspector.model.changes import Change, Comparison, FileChange, SkillChange
from inspector.model.findings import Finding
from inspector.model.results import Result
from inspector.reports.comparison import contents
from inspector.reports.document import describe_finding
from inspector.reports.wording import size_change


@dataclass(frozen=True, eq=False)
class Chosen:
    skill: SkillChange
    file: FileChange | None = None

    def first_file(self) -> FileChange | None:
        """The chosen file, or else the one that best shows what happened to the skill."""
        ranked = sorted(
            self.skill.files, key=lambda file: (file.change is not Change.CHANGED, not file.change.differs)
        )
        return self.file or next(iter(ranked), None)


@dataclass(frozen=True, eq=False)
class ChosenFinding:
    state: str
    result: Result
    finding: Finding


def change_cell(change: Change) -> Cell:
    return status_cell(badges.CHANGES[change])


def toggle_of(change: Change) -> Change:
    return Change.CHANGED if change is Change.RENAMED else change


def _shown_files(skill: SkillChange, shown: Collection[Change]) -> list[FileChange]:
    return [file for file in skill.files if toggle_of(file.change) in shown]


def comparison_nodes(comparison: Comparison, shown: Collection[Change]) -> Children:
    def skill_node(skill: SkillChange) -> Node:
        def file_node(file: FileChange) -> Node:
            name = (
                f"{file.file.path} (was {file.old.path})"
                if file.change is Change.RENAMED and file.old
                else file.file.path
            )
            cells = (
                Cell(name, "file"),
                Cell(size_change(file.size_change), tone=Tone.MUTED),
                change_cell(file.change),
            )
            return Node((file.file.path, file.change), cells, Chosen(skill, file), tip=name)

        files = _shown_files(skill, shown)
        children = Children(files, lambda file: (file.file.path, file.change), file_node)
        cells = (
            Cell(skill.skill.label, "skill"),
            Cell(size_change(skill.size_change), tone=Tone.MUTED),
            change_cell(skill.change),
        )
        is_open = skill.change is Change.CHANGED and len(skills) <= 30
        return Node(
            _id_of(skill),
            cells,
            Chosen(skill),
            (lambda: children) if files else None,
            is_open,
            skill.skill.key,
        )

    skills = [
        skill
        for skill in comparison.skills
        if toggle_of(skill.change) in shown or _shown_files(skill, set(shown) - {Change.SAME})
    ]
    states = (
        ("New", comparison.new, comparison.new_findings, Tone.BAD),
        ("Fixed", comparison.old, comparison.fixed_findings, Tone.GOOD),
        ("Unchanged", comparison.new, comparison.unchanged_findings, Tone.MUTED),
    )
    items = [*(_findings_node(*state) for state in states if state[2]), *skills]
    if not items:
        return listed([Node("none", (Cell("Nothing to show with these toggles", tone=Tone.MUTED),))])
    return Children(
        items,
        lambda item: item.id if isinstance(item, Node) else _id_of(item),
        lambda item: item if isinstance(item, Node) else skill_node(item),
    )


def _id_of(skill: SkillChange) -> tuple[str, Change]:
    return skill.skill.key, skill.change


def path_of(skill: SkillChange) -> tuple[tuple[str, Change]]:
    return (_id_of(skill),)


def _findings_node(state: str, result: Result, findings: tuple[Finding, ...], tone: Tone) -> Node:
    def node(finding: Finding) -> Node:
        text = f"{describe_finding(result, finding)['where']}: {title_of(finding)}"
        return Node(
            id(finding),
            (Cell(text), Cell(), status_cell(badges.of_finding(finding))),
            ChosenFinding(state, result, finding),
            tip=text,
        )

    cells = (Cell(f"{state} findings ({len(findings):,})", "list", tone),)
    return Node(state, cells, ChosenFinding(state, result, findings[0]), lambda: Children(findings, id, node))


def show_file_diff(
    view: DiffView, comparison: Comparison, change: FileChange | None, *, with_titles: bool = True
) -> None:
    pair = contents(comparison, change) if change else None
    if change is None or pair is None:
        view.show_message("The bytes of one side are not known, so there is no text to compare.")
        return
    old, new = ((file.served or file.listed) if file else None for file in (change.old, change.new))
    titles = (stamp_title("Old", old), stamp_title("New", new)) if with_titles else ("", "")
    view.show_diff((comparison, change.file.uri), *pair, titles)
