"""The Changes tab: what changed since the previous run, shown without moving the selection."""

from functools import partial
from operator import attrgetter

from PySide6.QtCore import Signal

from inspector.gui import badges
from inspector.gui.compare.nodes import (
    SelectedChange,
    change_cell,
    in_review_order,
    marked_cell,
    show_file_diff,
    tip_of,
)
from inspector.gui.compare.tools import SelectedTool, first_tool_path, show_tool_diff, tool_rows
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import Panel, ShortLabel, button, column, row, splitter
from inspector.gui.widgets.cells import Cell
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.nodes import NO_ROWS, Children, FoldState, Node, always
from inspector.gui.widgets.tree import NodeTree
from inspector.gui.worker import Worker
from inspector.model.results.comparison import Comparison, FileChange, SkillChange
from inspector.model.text import count, show_clock
from inspector.reports.wording import comparison_headline


class ChangesPane(Panel):
    compare_wanted = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._comparison: Comparison | None = None
        self.headline = ShortLabel()
        self.tree = NodeTree("Changes", (None, 13))
        self.tree.show_marks()
        self.tree.fit_column(1, [badge.word for badge in badges.CHANGES.values()], has_icon=True)
        self.tree.chosen.connect(self._show_chosen)
        self.diff = DiffView(worker, context=1, is_unified=True)
        compare = button("Open in Compare", self.compare_wanted.emit, "quiet")
        top = row(self.headline, compare, margins=(10, 3, 4, 1))
        self.setLayout(column(top, splitter((self.tree, 640), (self.diff, 640))))

    def show_comparison(self, comparison: Comparison | None) -> None:
        if comparison is self._comparison:
            return
        self._comparison = comparison
        if comparison is None:
            self.tree.show_nodes(NO_ROWS)
            return
        changed = [skill for skill in in_review_order(comparison) if skill.change.differs]
        skills = Children(changed, _skill_id, _skill_node, always(FoldState.OPEN))
        self.tree.show_nodes(tool_rows(comparison).followed_by(skills))
        self.headline.show_text(_headline(comparison))
        if changed and not comparison.names_missing_tools:
            self.tree.reveal((_skill_id(changed[0]),))
        elif comparison.tools:
            self.tree.reveal(first_tool_path(comparison))
        self._show_chosen()

    def _show_chosen(self) -> None:
        chosen: SelectedChange | SelectedTool | None = self.tree.payload
        if isinstance(chosen, SelectedTool):
            show_tool_diff(self.diff, chosen.tool, ("", ""))
        elif chosen and self._comparison:
            show_file_diff(self.diff, self._comparison, chosen.first_file(), with_titles=False)


def _headline(comparison: Comparison) -> str:
    parts = []
    if comparison.fixed_findings:
        parts.append(f"{count(len(comparison.fixed_findings), 'finding')} fixed")
    if comparison.new_findings:
        parts.append(count(len(comparison.new_findings), "new finding"))
    parts.append(comparison_headline(comparison))
    return f"{show_clock(comparison.new.capture.started)}  {' · '.join(parts)}"


def _skill_id(skill: SkillChange) -> str:
    return skill.skill.key


def _skill_node(skill: SkillChange) -> Node:
    cells = (marked_cell(skill.skill.label, "skill", skill), change_cell(skill))
    return Node(
        cells, SelectedChange(skill), partial(_notes_and_files, skill), tip_of(skill.skill.key, skill)
    )


def _notes_and_files(skill: SkillChange) -> Children:
    def note_node(note: str) -> Node:
        return Node((Cell(note, "alert", Tone.WARN),), SelectedChange(skill), tip=note)

    def file_node(file: FileChange) -> Node:
        cells = (marked_cell(file.file.path, "file", file), change_cell(file))
        return Node(cells, SelectedChange(skill, file), tip=tip_of(file.file.path, file))

    files = [file for file in skill.files if file.change.differs]
    notes = Children(skill.callouts, str, note_node)
    return notes.followed_by(Children(files, attrgetter("file.uri"), file_node))
