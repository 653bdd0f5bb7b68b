"""The tree of open targets, their skills and files, with its filters."""

from collections.abc import Hashable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup

from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.place import Place
from inspector.gui.targets.skill_trie import Branch, Show
from inspector.gui.targets.status import rolled_up, target_badge
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import Panel, button, column, field, row
from inspector.gui.widgets.tree import Cell, Children, Node, NodeTree, listed
from inspector.model import limits, uris
from inspector.model.results import FileResult, SkillResult, SkillStatus
from inspector.model.target import ServerTarget

_OPENED_BY_FILTER = 12


def status_cell(badge: Badge) -> Cell:
    return Cell(badge.word, badge.icon, badge.tone)


def _parts(file: FileResult) -> list[str]:
    return [file.path] if file.path == file.uri else file.path.split("/", limits.DIRECTORY_DEPTH)


def _joined(branch: Branch) -> tuple[str, Branch]:
    """A chain of prefixes with nothing beside it is one row."""
    name = branch.name
    while branch.result is None and len(branch.below) == 1 and (only := branch.children()[0]).result is None:
        name, branch = name + "/" * (not name.endswith("/")) + only.name, only
    return name, branch


class Navigator(Panel):
    chosen = Signal(object)

    def __init__(self, targets: list[OpenTarget]) -> None:
        super().__init__()
        self._targets = targets
        self._text, self._show, self._opens_matches = "", Show.ALL, False
        self.filter = field("Filter", "Filter by name, description or file")
        self.filter.setClearButtonEnabled(True)
        self.filter.textChanged.connect(self._on_filter)
        self.chips = {show: button(show, self._on_filter, "chip") for show in Show}
        group = QButtonGroup(self)
        for chip in self.chips.values():
            chip.setCheckable(True)
            group.addButton(chip)
        self.chips[Show.ALL].setChecked(True)
        self.tree = NodeTree("Skills", (None, 14))
        self.tree.chosen.connect(lambda: self.chosen.emit(self.tree.payload) if self.tree.payload else None)
        self.filter.returnPressed.connect(lambda: self.tree.setFocus(Qt.FocusReason.ShortcutFocusReason))
        controls = column(self.filter, row(*self.chips.values(), None, gap=4), margins=(8, 8, 8, 6), gap=6)
        self.setLayout(column(controls, self.tree))

    def refresh(self) -> None:
        for show, chip in self.chips.items():
            number = sum(opened.skills.root.counts[show] for opened in self._targets)
            chip.setText(f"{show} {number:,}" if number < 1000 else f"{show} {number // 1000}k")
            chip.setVisible(number > 0 or show in (Show.ALL, Show.FAILED, self._show))
        self.tree.show_nodes(listed([self._target_node(opened) for opened in self._targets]))

    def reveal(self, place: Place) -> None:
        path: list[Hashable] = [place.opened]
        if branch := place.opened.skills.branches.get(place.key or ""):
            if not branch.matches(self._text, self._show):
                self.chips[Show.ALL].setChecked(True)
                self.filter.clear()
                self._on_filter()
            steps = [branch, *branch.above()][-2::-1]
            while steps:
                path.append(steps[0].name)
                steps = steps[steps.index(_joined(steps[0])[1]) + 1 :]
            if file := place.file:
                path += [*(("folder", name) for name in _parts(file)[:-1]), ("file", file.uri)]
        self.tree.reveal(tuple(path))

    def _on_filter(self) -> None:
        self._text = self.filter.text().strip().casefold()
        self._show = next(show for show, chip in self.chips.items() if chip.isChecked())
        matching = sum(len(opened.skills.root.children(self._text, self._show)) for opened in self._targets)
        self._opens_matches = bool(self._text or self._show is Show.FAILED) and matching <= _OPENED_BY_FILTER
        self.tree.forget_folds()
        self.refresh()

    def _target_node(self, opened: OpenTarget) -> Node:
        kind = (
            "server"
            if isinstance(opened.target, ServerTarget)
            else "folder"
            if opened.target.path.is_dir()
            else "file"
        )
        cells = (Cell(opened.name, kind, is_bold=True), status_cell(target_badge(opened)))

        def children() -> Children:
            branches = opened.skills.root.children(self._text, self._show)
            if not branches and opened.skills.branches:
                return listed([Node("none", (Cell("No skill matches the filter", tone=Tone.MUTED),))])
            return self._branches(opened, branches)

        return Node(
            opened, cells, Place(opened), children if opened.skills.branches else None, True, opened.typed
        )

    def _branches(self, opened: OpenTarget, branches: list[Branch]) -> Children:
        return Children(
            branches, lambda branch: branch.name, lambda branch: self._branch_node(opened, branch)
        )

    def _branch_node(self, opened: OpenTarget, first: Branch) -> Node:
        name, branch = _joined(first)
        skill = branch.result
        if skill is None:
            cells = (Cell(name, "folder"), status_cell(rolled_up(branch.counts)))
            return Node(
                first.name,
                cells,
                Place(opened),
                lambda: self._branches(opened, branch.children(self._text, self._show)),
                True,
            )

        def children() -> Children:
            nested = [self._branch_node(opened, inner) for inner in branch.children(self._text, self._show)]
            files = [file for file in skill.files if self._text in file.path.casefold()] or list(skill.files)
            return listed([*self._file_nodes(opened, skill, files, 0), *nested])

        badge = badges.of_skill(skill)
        if branch.below and skill.status is not SkillStatus.FAILED and branch.counts[Show.FAILED]:
            badge = rolled_up(branch.counts)
        cells = (_name_cell(name, "skill", skill.key in opened.changes), status_cell(badge))
        has_children = bool(skill.files or branch.below)
        return Node(
            first.name,
            cells,
            Place(opened, skill.key),
            children if has_children else None,
            self._opens_matches,
            skill.key,
        )

    def _file_nodes(
        self, opened: OpenTarget, skill: SkillResult, files: list[FileResult], depth: int
    ) -> list[Node]:
        change = opened.changes.get(skill.key)
        changed = {file.file.uri for file in change.files if file.change.differs} if change else set()
        folders: dict[str, list[FileResult]] = {}
        nodes = []
        for file in sorted(files, key=lambda file: (file.path != uris.SKILL_FILE, file.path.casefold())):
            name, *deeper = _parts(file)[depth:]
            if deeper:
                folders.setdefault(name, []).append(file)
            else:
                cells = (
                    _name_cell(name, "file", file.uri in changed),
                    status_cell(badges.of_files(skill, [file])),
                )
                nodes.append(
                    Node(("file", file.uri), cells, Place(opened, skill.key, file.uri), tip=file.uri)
                )

        def folder_node(name: str, inside: list[FileResult]) -> Node:
            return Node(
                ("folder", name),
                (Cell(name, "folder"), status_cell(badges.of_files(skill, inside))),
                Place(opened, skill.key),
                lambda: listed(self._file_nodes(opened, skill, inside, depth + 1)),
                self._opens_matches,
            )

        return nodes + [folder_node(name, inside) for name, inside in folders.items()]


def _name_cell(name: str, kind: str, is_changed: bool) -> Cell:
    return Cell(f"{name} (changed)", "pencil", Tone.LINK) if is_changed else Cell(name, kind)
