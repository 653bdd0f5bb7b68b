"""A host's requests, put together in as few lines as tell what happened."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from inspector.checks.connections.progress import HostProgress
from inspector.model.evidence.capture import Handshake
from inspector.model.evidence.recording import OPENINGS, RecordedRequest
from inspector.model.results.result import FileStatus
from inspector.model.results.timeline import Mark, TimelineStep
from inspector.model.text import count, shorten, some_of

_MOST_SCENES = 40
_LAST_SCENES = 10
_FILE_WORDS = {
    FileStatus.VERIFIED: "verified",
    FileStatus.MISMATCH: "not as listed",
    FileStatus.UNREADABLE: "unreadable",
    FileStatus.UNLISTED: "not in the manifest",
    FileStatus.UNVERIFIABLE: "with no digest to check",
    FileStatus.UNCHECKED: "not checked",
}


def scenes_of(progress: HostProgress) -> tuple[TimelineStep, ...]:
    groups = groupby(progress.visit.requests, key=partial(_likeness, progress))
    scenes = [_scene(progress, list(requests)) for _, requests in groups]
    handshake = progress.capture.handshake
    if progress.visit.opened_in and handshake and handshake.reply.method == "server/discover":
        asked = f"`server/discover`, in connection {progress.visit.opened_in}"
        scenes.insert(
            0, _opening(TimelineStep(0.0, Mark.FINE, asked, "", handshake.reply.exchange), handshake)
        )
    if len(scenes) > _MOST_SCENES:
        middle = slice(_MOST_SCENES - _LAST_SCENES - 1, -_LAST_SCENES)
        cut = scenes[middle]
        faulty = [scene for scene in cut if scene.mark is Mark.FAULTY]
        mark = Mark.FAULTY if faulty else Mark.NEUTRAL
        got = f"{len(faulty):,} of them went wrong"
        exchange = (faulty or cut)[0].exchange
        scenes[middle] = [
            TimelineStep(cut[0].seconds, mark, f"… {count(len(cut), 'more step')}", got, exchange)
        ]
    return tuple(scenes)


def _likeness(progress: HostProgress, request: RecordedRequest) -> object:
    """Requests in a row for which this is equal make one scene."""
    if request.method in OPENINGS or (request.error and _is_about_skills(request)):
        return request.exchange
    if request.exchange in progress.by_exchange:
        skill, file = progress.by_exchange[request.exchange]
        return skill.key, file.status
    if _is_about_skills(request):
        return request.method
    return None


def _is_about_skills(request: RecordedRequest) -> bool:
    return request.method.startswith("skills/") or request.uri is not None


def _scene(progress: HostProgress, requests: Sequence[RecordedRequest]) -> TimelineStep:
    first = requests[0]
    scene = partial(TimelineStep, first.seconds, exchange=first.exchange)
    asked = f"`{first.method}`"
    if first.exchange in progress.by_exchange:
        skill, file = progress.by_exchange[first.exchange]
        paths = [f"`{shorten(progress.by_exchange[each.exchange][1].path, 80)}`" for each in requests]
        asked = f"Read {some_of(paths)} of {shorten(skill.label, 80)}"
        got = first.error or _FILE_WORDS[file.status]
        if file.status.failed:
            return scene(Mark.FAULTY, asked, got)
        return scene(Mark.FINE if file.status is FileStatus.VERIFIED else Mark.NEUTRAL, asked, got)
    if first.method not in OPENINGS and not _is_about_skills(first):
        return scene(Mark.NEUTRAL, _methods(requests), _answers(requests))
    if first.uri:
        shown = [shorten(each.uri or "", 120) for each in requests]
        asked += " for " + some_of([f"`{uri}`" for uri in shown])
    if first.error:
        return scene(_mark_of_error(progress, first), asked, first.error)
    handshake = progress.capture.handshake
    if handshake and first.exchange == handshake.reply.exchange:
        return _opening(scene(Mark.FINE, asked, ""), handshake)
    if first.method == "skills/list":
        entries = count(sum(each.entries or 0 for each in requests), "entry", "entries")
        return scene(Mark.NEUTRAL, asked, f"{entries} on {count(len(requests), 'page')}")
    return scene(Mark.NEUTRAL, asked, "answered")


def _mark_of_error(progress: HostProgress, request: RecordedRequest) -> Mark:
    """A legacy server is right to refuse `server/discover`, and any server what it never offered."""
    is_owed = request.method == "initialize"
    if request.method == "skills/list":
        is_owed = any(page.exchange == request.exchange for page in progress.capture.pages)
    if request.method == "skills/get":
        is_owed = request.uri in progress.result.by_key
    if is_owed and request.is_answered:
        return Mark.FAULTY
    return Mark.NEUTRAL


def _opening(scene: TimelineStep, handshake: Handshake) -> TimelineStep:
    mark = Mark.FINE
    got = "the server declares skills"
    if not isinstance(handshake.declaration, dict):
        mark = Mark.FAULTY
        got = "the server does not declare skills as the extension asks"
    return TimelineStep(scene.seconds, mark, scene.asked, got, scene.exchange)


def _methods(requests: Sequence[RecordedRequest]) -> str:
    names = []
    for method, times in Counter(request.method for request in requests).items():
        if times > 1:
            names.append(f"`{method}` {times:,} times")
        else:
            names.append(f"`{method}`")
    return some_of(names)


def _answers(requests: Sequence[RecordedRequest]) -> str:
    failed = [request for request in requests if request.error]
    if not failed:
        return "answered"
    if len(requests) == 1:
        return failed[0].error or ""
    return f"{len(failed):,} of {len(requests):,} got no result"
