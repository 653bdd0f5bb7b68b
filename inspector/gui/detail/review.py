"""The Review tab, a skill's one-line review summary, and the totals in the Overview."""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Qt, Signal

from inspector.gui import theme
from inspector.gui.badges import Badge
from inspector.gui.detail.review_pages import ReviewPage
from inspector.gui.detail.review_store import ReviewStore
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.theme import Tone
from inspector.gui.widgets.banner import Banner
from inspector.gui.widgets.templates import render
from inspector.gui.worker import Latest, Worker
from inspector.inspection.state import Selection
from inspector.model.evidence.capture import Capture
from inspector.model.results.result import Result, SkillResult
from inspector.model.results.review import ReviewKind
from inspector.reports.review_views import sections
from inspector.reports.types import ReviewRow

_BRIEF = Badge("Review", "eye", Tone.MUTED)


class Reviews(QObject):
    go = Signal(object)
    wanted = Signal()  # the Review tab should be selected
    ready = Signal()  # the Overview and Review tabs have more to show

    def __init__(self, worker: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self._worker = worker
        self._stores: WeakKeyDictionary[OpenTarget, ReviewStore] = WeakKeyDictionary()
        self._work = Latest(worker)
        self._place: TreeSelection | None = None
        self.page = ReviewPage()
        self.brief = Banner()
        self.brief.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.brief.text.linkActivated.connect(self.wanted)
        self.page.item_chosen.connect(self._go_to_item)
        self.page.skill_chosen.connect(self._go_to_skill)

    def follow(self, place: TreeSelection) -> None:
        """Start reviewing the selected skill or target. Call this when the selection or result changes."""
        is_same_skill = self._place == place
        self._place = place
        self._work.cancel()
        store = self.store_of(place.opened)
        if place.skill and place.capture:
            review = store.known(place.skill, place.capture)
            if review or place.file:
                self._show_brief(place, review)
            elif not is_same_skill:
                self.brief.text.setText("…")
            if review is None:
                self._work.start(self._review_skill(place, place.skill, place.capture))
            return
        self.brief.hide()
        result = place.opened.result
        if result and place.opened.progress is None and store.known_tally(result) is None:
            self._work.start(self._tally(store, result))

    def fill(self) -> None:
        """Fill the Review tab."""
        place = self._place
        if place is None:
            return
        store = self.store_of(place.opened)
        result = place.opened.result
        review = place.skill and place.capture and store.known(place.skill, place.capture)
        tally = result and store.known_tally(result)
        about = (id(place.opened), place.key)
        if review:
            items = sections(review["facts"])
            self.page.show_items(
                about, "review.html", review=review, sections=items, read=self._read_rest(place)
            )
        elif tally and place.skill is None:
            self.page.show_items(about, "review_server.html", result=result, tally=tally)
        else:
            self.page.show_message("Reading…")

    def store_of(self, opened: OpenTarget) -> ReviewStore:
        if opened not in self._stores:
            self._stores[opened] = ReviewStore(self._worker)
        return self._stores[opened]

    async def _review_skill(self, place: TreeSelection, skill: SkillResult, capture: Capture) -> None:
        self._show_brief(place, await self.store_of(place.opened).of_skill(skill, capture))
        self.ready.emit()

    async def _tally(self, store: ReviewStore, result: Result) -> None:
        await store.tally(result)
        self.ready.emit()

    def _show_brief(self, place: TreeSelection, review: ReviewRow | None) -> None:
        if review is None or place.file or not review["facts"]:
            self.brief.hide()
            return
        items = sections(review["facts"])
        markup = render("review_brief.html", review=review, sections=items, colours=theme.colours())
        self.brief.show_markup(_BRIEF, markup)

    def _read_rest(self, place: TreeSelection) -> Callable[[], object] | None:
        """Return an action that reads the rest of the skill, if that is possible now."""
        opened = place.opened
        if not (place.skill and opened.result and opened.is_live):
            return None
        if opened.progress or not place.unread(place.skill.files):
            return None
        again = partial(opened.verify, opened.result.capture.depth, Selection(place.skill.key))
        return lambda: self._worker.start(again())

    def _go_to_item(self, uri: str, line: int | None) -> None:
        if self._place:
            self.go.emit(TreeSelection(self._place.opened, self._place.key, uri, line))

    def _go_to_skill(self, key: str) -> None:
        if self._place:
            self.go.emit(TreeSelection(self._place.opened, key))
            self.wanted.emit()

    def go_to_kind(self, kind: ReviewKind) -> None:
        self.wanted.emit()
        self.page.scrollToAnchor(kind)
