"""Tells each connection of a recording: who came, what it asked for, where it stopped, and why."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace

from inspector.checks.connections.causes import causes_of, remark_on
from inspector.checks.connections.progress import HostProgress
from inspector.checks.connections.steps import scenes_of
from inspector.model.evidence.capture import EXTENSION, Capture
from inspector.model.evidence.recording import HostConnection
from inspector.model.results.result import Result
from inspector.model.results.timeline import ConnectionTimeline, Reach
from inspector.model.text import shorten, some_of
from inspector.model.values import member

# A recording grows in one connection at a time, and the others need not be judged again.
_told: weakref.WeakKeyDictionary[Capture, ConnectionTimeline] = weakref.WeakKeyDictionary()


def tell(
    connections: Sequence[Capture], judged: int, judge: Callable[[Capture], Result]
) -> tuple[ConnectionTimeline, ...]:
    """`judged` is the number of the connection that the result is of."""
    visits = [capture.visit for capture in connections if capture.visit]
    continued_in = {visit.opened_in: visit.number for visit in visits}
    stories = []
    for capture, visit in zip(connections, visits, strict=True):
        if not visit.number:
            continue
        if capture not in _told:
            _told[capture] = _story(judge(capture), visit)
        story = replace(_told[capture], is_judged=visit.number == judged)
        if visit.number in continued_in:
            story = _as_probe(story, continued_in[visit.number])
        stories.append(story)
    return tuple(stories)


def _story(result: Result, visit: HostConnection) -> ConnectionTimeline:
    progress = HostProgress(result, visit)
    causes = causes_of(progress)
    remark = ""
    if not causes:
        remark = remark_on(progress)
    return ConnectionTimeline(
        visit=visit,
        started=result.capture.started,
        is_judged=False,
        reach=progress.reach,
        summary=progress.summary,
        declared=_declared(visit),
        scenes=scenes_of(progress),
        pages=len(result.capture.pages),
        files=progress.files,
        stopped=progress.stopped,
        causes=causes,
        remark=remark,
    )


def _as_probe(story: ConnectionTimeline, continued_in: int) -> ConnectionTimeline:
    return replace(
        story,
        reach=Reach.PROBED,
        summary="asked which era the server speaks",
        causes=(),
        remark=f"It started the server only to ask that, and went on in connection {continued_in}.",
    )


def _declared(visit: HostConnection) -> str:
    if not isinstance(visit.capabilities, dict):
        return "no capabilities"
    others = [shorten(name, 60) for name in visit.capabilities if name != "extensions"]
    extensions = member(visit.capabilities, "extensions")
    if isinstance(extensions, dict):
        others += [shorten(name, 60) for name in extensions if name != EXTENSION]
    if visit.declares_extension:
        return some_of(["the skills extension", *others])
    if others:
        return f"{some_of(others)}, but not the skills extension"
    return "no capabilities"
