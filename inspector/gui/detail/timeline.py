"""The Timeline tab of a recording: what each host did, where it stopped, and why."""

from PySide6.QtCore import Signal

from inspector.gui.theme import Tone
from inspector.gui.widgets.rich import RichView
from inspector.model.results.result import Result
from inspector.model.results.timeline import ConnectionTimeline, Mark, Reach
from inspector.reports import timelines

_TONES = {Mark.FINE: Tone.GOOD, Mark.FAULTY: Tone.BAD, Mark.NEUTRAL: Tone.MUTED}


class TimelineView(RichView):
    request_wanted = Signal(int)  # the number of an exchange

    def __init__(self) -> None:
        super().__init__("Timeline")
        self._target: object = None
        self._chosen: dict[int, bool] = {}  # by connection number: True if the user expanded it

    def show_result(self, target: object, result: Result) -> None:
        if target is not self._target:
            self._chosen.clear()
        self._target = target
        self._result = result
        newest_first = result.timelines[::-1]
        latest = next((timeline for timeline in newest_first if timeline.reach is not Reach.PROBED), None)

        def is_unfolded(timeline: ConnectionTimeline) -> bool:
            return self._chosen.get(timeline.connection.number, timeline is latest or timeline.is_judged)

        self.show_template(
            target,
            "timeline.html",
            timelines=newest_first,
            capture=result.capture,
            has_traffic=bool(result.capture.connections),
            is_unfolded=is_unfolded,
            set_unfolded=self._set_unfolded,
            show_request=self.request_wanted.emit,
            tones=_TONES,
            signs=timelines.SIGNS,
            show_seconds=timelines.show_seconds,
        )

    def _set_unfolded(self, number: int, is_unfolded: bool) -> None:
        self._chosen[number] = is_unfolded
        self.show_result(self._target, self._result)
