"""The Marks menu: approving and rejecting skills, and stepping through the rest."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QGuiApplication

from inspector.config.clients import Prompt
from inspector.diff.since_review import MarkChecker, contents_of, only_skill
from inspector.gui.dialogs.prompts import ask
from inspector.gui.shell.actions import SEPARATOR, Action, Actions, Menu
from inspector.gui.shell.pages import Pages
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.targets.skill_trie import Branch
from inspector.gui.worker import Worker
from inspector.inspection.state import Selection
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture
from inspector.model.results.marks import Decision, MarkState, ReviewMark
from inspector.model.results.result import Result, SkillResult
from inspector.model.text import count, one_line, shorten, show_time

_ON_THE_BUTTON = ("approve", "approve-next", "approve-note", "reject", "clear-mark", "next-unreviewed")


class _SeenSkill(NamedTuple):
    """A skill as the user saw it. A watch may replace the skill while a dialog or a diff is open."""

    place: TreeSelection
    skill: SkillResult
    capture: Capture
    unmasked: Capture
    mark: ReviewMark | None
    state: MarkState | None


class MarkCommands(QObject):
    def __init__(self, pages: Pages, worker: Worker) -> None:
        super().__init__(pages)
        self._pages = pages
        self._space = pages.workspace
        self._navigator = pages.workspace.navigator
        self._book = self._navigator.marks
        self._worker = worker
        self._compared: dict[frozenset[str], _SeenSkill] = {}  # the last diff since a review, by its sides

    def menu(self) -> Menu:
        approve = partial(self._mark, Decision.APPROVED)
        reject = partial(self._mark, Decision.REJECTED, asks=True)
        return [
            Action("approve", "Approve", approve, "", self._can_mark),
            Action(
                "approve-next", "Approve and Go to Next", self._approve_next, "Ctrl+Shift+A", self._can_mark
            ),
            Action("approve-note", "Approve with a Note…", partial(approve, asks=True), "", self._can_mark),
            Action("reject", "Reject…", reject, "Ctrl+Shift+X", self._can_mark),
            Action("clear-mark", "Clear Mark", self._clear, "Ctrl+Shift+Del", self._state),
            SEPARATOR,
            Action(
                "next-unreviewed", "Next Unreviewed Skill", partial(self._step, 1), "F9", self._has_skills
            ),
            Action(
                "previous-unreviewed",
                "Previous Unreviewed Skill",
                partial(self._step, -1),
                "Shift+F9",
                self._has_skills,
            ),
            Action(
                "since-review",
                "Show Changes since Review",
                self._show_changes,
                "Ctrl+F9",
                lambda: self._is_finished() and self._state() is MarkState.CHANGED,
            ),
            SEPARATOR,
            Action(
                "clear-marks",
                "Clear All Marks of This Target…",
                self._clear_all,
                "",
                lambda: self._space.current and self._book.of(self._space.current),
            ),
        ]

    def attach(self, actions: Actions) -> None:
        """Connect the buttons to their actions, and load the marks."""
        lines = self._space.detail.marks
        lines.menu.addActions([actions[name] for name in _ON_THE_BUTTON])
        actions["approve-next"].setAutoRepeat(False)  # a held key would approve skills unseen
        lines.changes.clicked.connect(actions["since-review"].trigger)
        self._navigator.next_unreviewed.clicked.connect(actions["next-unreviewed"].trigger)
        compare = self._pages.compare
        compare.approve.clicked.connect(actions["approve"].trigger)
        compare.reject.clicked.connect(actions["reject"].trigger)
        compare.changed.connect(self._offer_decision)
        self._pages.currentChanged.connect(self._offer_decision)
        self._space.detail.overview.review_wanted.connect(self._show_changes_of)
        self._book.changed.connect(self._space.refresh)
        self._space.changed.connect(self._follow)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.applicationStateChanged.connect(self._on_application_state)
        self._worker.start(self._book.reload())

    def _on_application_state(self, state: Qt.ApplicationState) -> None:
        if state is Qt.ApplicationState.ApplicationActive and self._pages.isVisible():
            self._worker.start(self._book.reload())

    def _follow(self) -> None:
        self._navigator.show_progress(self._space.current)
        self._space.detail.marks.show_place(self._space.place, self._book.files)

    def _offer_decision(self) -> None:
        for each in (self._pages.compare.approve, self._pages.compare.reject):
            each.setVisible(self._in_diff() is not None)

    def _in_diff(self) -> _SeenSkill | None:
        """Return the new version, if the changes since a review are on screen."""
        compare = self._pages.compare
        if not self._pages.is_comparing or compare.comparison is None:
            return None
        return self._compared.get(frozenset(compare.compared))

    def _on_page(self) -> _SeenSkill | None:
        place, branch = self._place(), self._branch()
        if not (place and branch and branch.result and branch.capture and self._is_finished()):
            return None
        return _SeenSkill(
            place, branch.result, branch.capture, _unmasked(place), branch.mark, branch.mark_state
        )

    def _place(self) -> TreeSelection | None:
        """Return the selection, if it is on screen."""
        return self._space.place if self._pages.currentWidget() is self._space else None

    def _branch(self) -> Branch | None:
        place = self._place()
        return place.branch if place else None

    def _state(self) -> MarkState | None:
        branch = self._branch()
        return branch.mark_state if branch else None

    def _has_skills(self) -> bool:
        place = self._place()
        return bool(place and place.opened.skills.branches)

    def _can_mark(self) -> bool:
        return self._is_finished() or self._in_diff() is not None

    def _is_finished(self) -> bool:
        """Return whether the page shows a skill of a finished run, and not an early result."""
        place = self._place()
        if place is None or place.opened.result is None or place.skill is None:
            return False
        return place.skill is place.opened.result.by_key.get(place.skill.key)

    async def _mark(self, decision: Decision, *, asks: bool = False) -> None:
        version = self._in_diff() or self._on_page()
        if version is None:
            return
        skill = version.skill
        name = one_line(shorten(skill.label, 80))
        if decision is Decision.APPROVED and (obstacle := MarkChecker(version.capture).obstacle(skill)):
            raise InputError(f"{name} cannot be approved. {obstacle}")
        note = version.mark.note if version.mark and version.state == decision.value else ""
        if asks:
            verb = "Approve" if decision is Decision.APPROVED else "Reject"
            text = f"{verb} {name}? The note is optional, and appears in exported reports."
            answers = await ask(
                self._pages, f"{verb} Skill", text, [Prompt("note", "Note", False, note)], verb
            )
            if answers is None:
                return
            note = answers["note"]
        await self._book.put(version.place.opened, skill, version.unmasked, decision, note)
        if self._in_diff() is version:
            self._pages.show_workspace()

    async def _approve_next(self) -> None:
        place = self._space.place
        await self._mark(Decision.APPROVED)
        if self._place() is place:
            self._step(1)

    async def _clear(self) -> None:
        place = self._place()
        if place and place.key:
            await self._book.clear(place.opened, place.key)

    async def _clear_all(self) -> None:
        opened = self._space.current
        if opened is None:
            return
        marks = count(len(self._book.of(opened)), "mark")
        question = f"Clear {marks} of {one_line(opened.name)}, with the notes and the reviewed files?"
        if await ask(self._pages, "Clear All Marks", question, [], "Clear") is not None:
            await self._book.clear(opened, None)

    def _step(self, direction: int) -> None:
        place = self._place()
        if place is None:
            return
        following = self._navigator.unreviewed_after(place, direction)
        if following:
            self._space.select(following)
        else:
            self._worker.notify(f"Review complete: {place.opened.skills.review_progress()}.")

    def _show_changes_of(self, key: str) -> None:
        if self._space.current:
            self._space.select(TreeSelection(self._space.current, key))
            self._show_changes()

    def _show_changes(self) -> None:
        version = self._on_page()
        if version is None or version.mark is None:
            return
        mark = version.mark

        def reviewed() -> Result:
            return contents_of(self._book.store.reviewed(mark))

        name = one_line(mark.label)
        sides = {
            f"{name}, as {mark.decision} on {show_time(mark.time)}": partial(self._worker.compute, reviewed),
            f"{name}, as it is now": partial(self._worker.compute, contents_of, version.unmasked),
        }
        self._compared = {frozenset(sides): version}
        self._pages.setCurrentWidget(self._pages.compare)
        self._pages.compare.tree.setFocus()
        self._pages.compare.offer(sides, *sides)


def _unmasked(place: TreeSelection) -> Capture:
    """Return a capture of only the selected skill, with its real bytes."""
    result = place.opened.state.result
    assert result and place.key
    skill = result.by_key[Selection(place.key).unmasked(result).key]
    return only_skill(result.capture, skill.skill)
