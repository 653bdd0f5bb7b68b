"""One open target as the rows of a tree: prefixes, skills, folders and files."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from inspector.diff.since_review import ReviewedFiles
from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.targets.skill_trie import Branch, StatusFilter
from inspector.gui.targets.status import rolled_up, show_age, target_badge, target_icon
from inspector.gui.theme import Tone
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.nodes import Children, FoldState, Node, Path, always, notice
from inspector.model import limits, uris
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Change
from inspector.model.results.marks import MarkState
from inspector.model.results.result import FileResult, SkillResult, SkillStatus
from inspector.model.text import natural_order
from inspector.reports.wording import NOT_LISTED


@frozen
class Filter:
    text: str = ""
    show: StatusFilter = StatusFilter.ALL
    fold: FoldState = FoldState.CLOSED  # the initial state of matching skills and their folders


def path_to(place: TreeSelection) -> Path:
    """Return the ids of the rows from the top of the tree down to the selection."""
    path: list[Hashable] = [place.opened]
    branch = place.branch
    if branch is None:
        return tuple(path)
    for step in reversed([branch, *branch.above()]):
        if step.parent and not _shares_row_with_parent(step):
            path.append(step.name)
    if place.file:
        path += map(_folder_id, _parts(place.file)[:-1])
        path.append(_file_id(place.file))
    return tuple(path)


def target_rows(targets: list[OpenTarget], wanted: Filter, reviewed: ReviewedFiles) -> Children:
    def fold_of(opened: OpenTarget) -> FoldState:
        return FoldState.OPEN if opened.skills.branches else FoldState.LEAF

    def node_of(opened: OpenTarget) -> Node:
        return _TargetNodes(opened, wanted, reviewed).target_node()

    return Children(targets, lambda opened: opened, node_of, fold_of)


class _TargetNodes:
    """Builds the rows of one target that pass the filter."""

    def __init__(self, opened: OpenTarget, wanted: Filter, reviewed: ReviewedFiles) -> None:
        self._reviewed = reviewed
        self._unseen = opened.unseen
        self._opened = opened
        self._filter = wanted

    def target_node(self) -> Node:
        opened = self._opened
        name = opened.name
        if opened.result and opened.state.is_stored:
            name += f" ({show_age(opened.result.capture.started)})"
        cells = (Cell(name, target_icon(opened.target), is_bold=True), status_cell(target_badge(opened)))
        return Node(cells, TreeSelection(opened), self._top_rows, opened.typed)

    def _status(self, badge: Badge) -> Cell:
        shown = self._opened.state.preview or self._opened.result
        return status_cell(badges.for_origin(badge, shown.capture if shown else None))

    def _top_rows(self) -> Children:
        rows = self._rows_below(self._opened.skills.root)
        if not rows.items:
            return notice(muted_cell("No skill matches the filter"))
        return rows

    def _matches_below(self, branch: Branch) -> list[Branch]:
        return branch.children(self._filter.text, self._filter.show)

    def _rows_below(self, branch: Branch) -> Children:
        return Children(self._matches_below(branch), attrgetter("name"), self._branch_node, self._fold_of)

    def _fold_of(self, branch: Branch) -> FoldState:
        if branch.result is None:
            return FoldState.OPEN
        if branch.has_files or branch.below:
            return self._filter.fold
        return FoldState.LEAF

    def _branch_node(self, branch: Branch) -> Node:
        if branch.result is None:
            return self._prefix_node(branch)
        return self._skill_node(branch, branch.result)

    def _prefix_node(self, first: Branch) -> Node:
        name = first.name
        last = first
        while last.below and _shares_row_with_parent(last.children()[0]):
            last = last.children()[0]
            name = f"{name.removesuffix('/')}/{last.name}"
        cells = (Cell(name, "folder"), self._status(rolled_up(last.counts)))
        return Node(cells, TreeSelection(self._opened), partial(self._rows_below, last))

    def _skill_node(self, branch: Branch, skill: SkillResult) -> Node:
        badge = badges.of_skill(skill)
        if skill.status is not SkillStatus.FAILED and branch.counts[StatusFilter.FAILED]:
            badge = rolled_up(branch.counts)
        marks = _change_marks(self._unseen.get(skill.key))
        if branch.mark_state:
            marks = (badges.MARKS[branch.mark_state],)
        name = Cell(branch.name, "skill", marks=marks)
        if self._opened.result and skill.key in self._opened.result.unlisted:
            name = name._replace(text=f"{branch.name} ({NOT_LISTED})", tone=Tone.MUTED)
        place = TreeSelection(self._opened, skill.key)
        rows = partial(self._skill_rows, branch, skill)
        return Node((name, self._status(badge)), place, rows, _tip(skill.key, marks))

    def _skill_rows(self, branch: Branch, skill: SkillResult) -> Children:
        matching = [file for file in skill.files if self._filter.text in file.path.casefold()]
        files = self._folder_rows(skill, matching or list(skill.files), 0)
        return files.followed_by(self._rows_below(branch))

    def _folder_rows(self, skill: SkillResult, files: list[FileResult], depth: int) -> Children:
        own_files = []
        folders: dict[str, list[FileResult]] = {}
        for file in sorted(files, key=_skill_file_first):
            name, *deeper = _parts(file)[depth:]
            if deeper:
                folders.setdefault(name, []).append(file)
            else:
                own_files.append(file)
        file_rows = Children(own_files, _file_id, partial(self._file_node, skill, self._changed_files(skill)))
        folder_node = partial(self._folder_node, skill, folders, depth)
        folder_rows = Children(list(folders), _folder_id, folder_node, always(self._filter.fold))
        return file_rows.followed_by(folder_rows)

    def _changed_files(self, skill: SkillResult) -> dict[str, Change]:
        change = self._opened.changes.get(skill.key)
        if change is None or skill.key not in self._unseen:
            return {}
        return {file.file.uri: file.change for file in change.files if file.change.differs}

    def _file_node(self, skill: SkillResult, changed: dict[str, Change], file: FileResult) -> Node:
        marks = self._review_marks(skill, file) or _change_marks(changed.get(file.uri))
        cells = (Cell(_parts(file)[-1], "file", marks=marks), self._status(badges.of_files(skill, [file])))
        return Node(cells, TreeSelection(self._opened, skill.key, file.uri), tip=_tip(file.uri, marks))

    def _review_marks(self, skill: SkillResult, file: FileResult) -> tuple[Badge, ...]:
        """Return what helps to review this file, if its skill still needs a review."""
        branch = self._opened.skills.branches.get(skill.key)
        if branch is None or (branch.mark_state and branch.mark_state.is_reviewed):
            return ()
        if branch.mark and file.served and branch.mark.served.get(file.path) != file.served.digest:
            return (badges.MARKS[MarkState.CHANGED],)
        twins = self._reviewed.identical_to(file, branch.mark)
        return (badges.IDENTICAL[twins[0].mark.decision],) if twins else ()

    def _folder_node(
        self, skill: SkillResult, folders: dict[str, list[FileResult]], depth: int, name: str
    ) -> Node:
        cells = (Cell(name, "folder"), self._status(badges.of_files(skill, folders[name])))
        rows = partial(self._folder_rows, skill, folders[name], depth + 1)
        return Node(cells, TreeSelection(self._opened, skill.key), rows)


def _shares_row_with_parent(branch: Branch) -> bool:
    """Return whether the branch is a path prefix and the only child of another. They share a row, `a/b`."""
    parent = branch.parent
    if parent is None or parent.parent is None:
        return False
    return branch.result is None and parent.result is None and len(parent.below) == 1


def _parts(file: FileResult) -> list[str]:
    if file.path == file.uri:  # the file is outside its skill's folder
        return [file.path]
    return file.path.split("/", limits.DIRECTORY_DEPTH)


def _folder_id(name: str) -> Hashable:
    return ("folder", name)


def _file_id(file: FileResult) -> Hashable:
    return ("file", file.uri)


def _skill_file_first(file: FileResult) -> tuple[bool, str]:
    return (file.path != uris.SKILL_FILE, natural_order(file.path))


def _change_marks(change: Change | None) -> tuple[Badge, ...]:
    if change is None:
        return ()
    return (badges.CHANGES[change]._replace(tone=Tone.LINK),)


def _tip(uri: str, marks: tuple[Badge, ...]) -> str:
    return " · ".join([*(mark.word for mark in marks), uri])
