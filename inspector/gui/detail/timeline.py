"""The Timeline tab of a recording: what each host did, where it stopped, and why."""

from functools import partial

from PySide6.QtCore import Signal

from inspector.gui.theme import Tone
from inspector.gui.widgets.rich import Links, RichView
from inspector.gui.widgets.templates import render
from inspector.model.results.result import Result
from inspector.model.results.timeline import ConnectionTimeline, Mark, Reach
from inspector.model.text import show_time
from inspector.reports import timelines

_TONES = {Mark.FINE: Tone.GOOD, Mark.FAULTY: Tone.BAD, Mark.NEUTRAL: Tone.MUTED}


class TimelineView(RichView):
    request_wanted = Signal(int)  # the number of an exchange

    def __init__(self) -> None:
        super().__init__("Timeline")
        self._target: object = None
        self._result: Result | None = None
        self._chosen: dict[int, bool] = {}  # by connection, whether the user unfolded or folded it

    def show_result(self, target: object, result: Result) -> None:
        if target is not self._target:
            self._chosen.clear()
        self._target = target
        self._result = result
        newest_first = result.timelines[::-1]
        latest = next((timeline for timeline in newest_first if timeline.reach is not Reach.PROBED), None)
        links = Links()

        def is_unfolded(timeline: ConnectionTimeline) -> bool:
            return self._chosen.get(timeline.connection.number, timeline is latest or timeline.is_judged)

        def fold_link(timeline: ConnectionTimeline) -> str:
            return links.to(partial(self._unfold, timeline.connection.number, not is_unfolded(timeline)))

        def request_link(exchange: int) -> str:
            return links.to(partial(self.request_wanted.emit, exchange))

        page = render(
            "timeline.html",
            timelines=newest_first,
            capture=result.capture,
            has_traffic=bool(result.capture.connections),
            is_unfolded=is_unfolded,
            fold_link=fold_link,
            request_link=request_link,
            tones=_TONES,
            signs=timelines.SIGNS,
            show_seconds=timelines.show_seconds,
            show_time=show_time,
        )
        self.show_page(target, page, links.actions)

    def _unfold(self, number: int, is_unfolded: bool) -> None:
        self._chosen[number] = is_unfolded
        if self._result:
            self.show_result(self._target, self._result)
