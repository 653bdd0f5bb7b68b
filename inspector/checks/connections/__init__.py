"""The timeline of each recorded connection: which host connected, what it requested, and why it stopped."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace

from inspector.checks.connections.causes import causes_of
from inspector.checks.connections.progress import HostProgress
from inspector.checks.connections.remarks import remark_on
from inspector.checks.connections.steps import steps_of
from inspector.model.evidence.capture import EXTENSION, Capture
from inspector.model.evidence.recording import HostConnection
from inspector.model.results.result import Result
from inspector.model.results.timeline import ConnectionTimeline, Reach
from inspector.model.text import shorten, some_of
from inspector.model.values import member

# A recording grows one connection at a time, so the timelines of earlier connections are cached.
_cache: weakref.WeakKeyDictionary[Capture, ConnectionTimeline] = weakref.WeakKeyDictionary()


def build_timelines(
    captures: Sequence[Capture], judged: int, judge: Callable[[Capture], Result]
) -> tuple[ConnectionTimeline, ...]:
    """Return a timeline for each connection. `judged` is the number of the connection that is reported on."""
    connections = [capture.visit for capture in captures if capture.visit]
    continued_in = {connection.opened_in: connection.number for connection in connections}
    timelines = []
    for capture, connection in zip(captures, connections, strict=True):
        if not connection.number:
            continue
        if capture not in _cache:
            _cache[capture] = _timeline(judge(capture), connection)
        timeline = replace(_cache[capture], is_judged=connection.number == judged)
        if connection.number in continued_in:
            timeline = _as_probe(timeline, continued_in[connection.number])
        timelines.append(timeline)
    return tuple(timelines)


def _timeline(result: Result, connection: HostConnection) -> ConnectionTimeline:
    progress = HostProgress(result, connection)
    causes = causes_of(progress)
    return ConnectionTimeline(
        connection=replace(connection, recognised_as=progress.recognised_as),
        started=result.capture.started,
        is_judged=False,
        reach=progress.reach,
        summary=progress.summary,
        declared=_declared(connection),
        steps=steps_of(progress, causes),
        pages=len(result.capture.pages),
        files=progress.files,
        stopped=progress.stopped,
        causes=causes,
        remark=remark_on(progress, has_causes=bool(causes)),
        is_trouble_free=progress.opened_every_skill and not progress.errors and not progress.unrecorded,
    )


def _as_probe(timeline: ConnectionTimeline, continued_in: int) -> ConnectionTimeline:
    return replace(
        timeline,
        reach=Reach.PROBED,
        summary="asked which protocol version the server supports",
        causes=(),
        remark=f"It started the server only to ask that, and continued in connection {continued_in}.",
    )


def _declared(connection: HostConnection) -> str:
    if not isinstance(connection.capabilities, dict):
        return "no capabilities"
    others = [shorten(name, 60) for name in connection.capabilities if name != "extensions"]
    extensions = member(connection.capabilities, "extensions")
    if isinstance(extensions, dict):
        others += [shorten(name, 60) for name in extensions if name != EXTENSION]
    if connection.declares_extension:
        return some_of(["the skills extension", *others])
    if others:
        return f"{some_of(others)}, but not the skills extension"
    return "no capabilities"
