"""The steps of a timeline: a host's requests, with similar ones grouped."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from itertools import groupby

from inspector.checks.connections.causes import lost_skills
from inspector.checks.connections.progress import HostProgress
from inspector.model.evidence.capture import Handshake
from inspector.model.evidence.recording import HANDSHAKE_METHODS, OTHER_LISTS, RecordedRequest
from inspector.model.results.findings import Cause
from inspector.model.results.result import FileStatus
from inspector.model.results.timeline import Mark, TimelineStep
from inspector.model.text import count, shorten, some_of

_MOST_STEPS = 40
_LAST_STEPS = 10
_STATUS_TEXT = {
    FileStatus.VERIFIED: "verified",
    FileStatus.MISMATCH: "not as listed",
    FileStatus.UNREADABLE: "unreadable",
    FileStatus.UNLISTED: "not in the manifest",
    FileStatus.UNVERIFIABLE: "with no digest to check",
    FileStatus.UNCHECKED: "not checked",
}


def steps_of(progress: HostProgress, causes: Sequence[Cause]) -> tuple[TimelineStep, ...]:
    blamed = _blamed_exchanges(progress, causes)
    groups = groupby(progress.connection.requests, key=partial(_group_key, progress, blamed))
    steps = [_step(progress, blamed, list(requests)) for _, requests in groups]
    handshake = progress.capture.handshake
    if progress.connection.opened_in and handshake and handshake.reply.method == "server/discover":
        asked = f"`server/discover`, in connection {progress.connection.opened_in}"
        steps.insert(0, _handshake_step(0.0, asked, handshake))
    if len(steps) > _MOST_STEPS:
        middle = slice(_MOST_STEPS - _LAST_STEPS - 1, -_LAST_STEPS)
        cut = steps[middle]
        faulty = [step for step in cut if step.mark is Mark.FAULTY]
        mark = Mark.FAULTY if faulty else Mark.NEUTRAL
        got = f"{len(faulty):,} of them went wrong"
        exchange = (faulty or cut)[0].exchange
        steps[middle] = [
            TimelineStep(cut[0].seconds, mark, f"… {count(len(cut), 'more step')}", got, exchange)
        ]
    return tuple(steps)


def _blamed_exchanges(progress: HostProgress, causes: Sequence[Cause]) -> set[int | None]:
    """Return the exchanges that may look harmless, but where the host lost something."""
    names = {cause.name for cause in causes}
    blamed: set[int | None] = set()
    if "skill-refused" in names:
        lost = lost_skills(progress)
        for exchange, (skill, file) in progress.by_exchange.items():
            if (skill.key, None) in lost or (skill.key, file.uri) in lost:
                blamed.add(exchange)
        for key, _ in lost:
            skill = progress.result.by_key[key]
            if skill.skill.fresh and not progress.files_read(skill):
                blamed.add(skill.skill.fresh.exchange)
    if "server-dropped" in names:
        requests = progress.connection.requests
        failed = [each for each in requests if each.method in OTHER_LISTS and each.error]
        refused = [each for each in failed if each.is_answered]  # the host may abandon the others after these
        blamed |= {each.exchange for each in refused or failed}
        if subscription := progress.capture.ended_subscription:
            blamed.add(subscription.exchange)
    return blamed


def _group_key(progress: HostProgress, blamed: Collection[int | None], request: RecordedRequest) -> object:
    """Return a key that is equal for consecutive requests that make one step."""
    if request.exchange in blamed:
        return request.exchange
    if request.method in HANDSHAKE_METHODS or (request.error and _is_about_skills(request)):
        return request.exchange
    if request.exchange in progress.by_exchange:
        skill, file = progress.by_exchange[request.exchange]
        return skill.key, file.status
    if _is_about_skills(request):
        return request.method
    return None


def _is_about_skills(request: RecordedRequest) -> bool:
    return request.method.startswith("skills/") or request.uri is not None


def _step(
    progress: HostProgress, blamed: Collection[int | None], requests: Sequence[RecordedRequest]
) -> TimelineStep:
    first = requests[0]
    step = partial(TimelineStep, first.seconds, exchange=first.exchange)
    asked = f"`{first.method}`"
    if first.exchange in progress.by_exchange:
        skill, file = progress.by_exchange[first.exchange]
        paths = [f"`{shorten(progress.by_exchange[each.exchange][1].path, 80)}`" for each in requests]
        asked = f"Read {some_of(paths)} of {shorten(skill.label, 80)}"
        got = first.error or _STATUS_TEXT[file.status]
        if file.status.failed:
            return step(Mark.FAULTY, asked, got)
        if first.exchange in blamed:
            return step(Mark.FAULTY, asked, f"{got}, but the host refuses it")
        return step(Mark.FINE if file.status is FileStatus.VERIFIED else Mark.NEUTRAL, asked, got)
    waited = progress.connection.discovery_timeout
    if first.method == "server/discover" and waited:
        return step(Mark.FAULTY, asked, f"timed out: the host stopped waiting after {waited:.1f} s")
    if first.method not in HANDSHAKE_METHODS and not _is_about_skills(first) and first.exchange not in blamed:
        return step(Mark.NEUTRAL, _methods(requests), _answers(requests))
    if first.uri:
        wanted = dict.fromkeys(each.uri or "" for each in requests)
        asked += " for " + some_of([f"`{shorten(uri, 120)}`" for uri in wanted])
    if first.exchange in blamed:
        return step(Mark.FAULTY, asked, first.error or "answered, but the host refuses the skill")
    if first.error:
        return step(_mark_of_error(progress, first), asked, first.error)
    handshake = progress.capture.handshake
    if handshake and first.exchange == handshake.reply.exchange:
        return _handshake_step(first.seconds, asked, handshake)
    if first.method == "skills/list":
        return step(Mark.NEUTRAL, asked, _listings(requests))
    return step(Mark.NEUTRAL, asked, "answered")


def _listings(requests: Sequence[RecordedRequest]) -> str:
    """Describe the last of the listings, since a host may fetch it again for each prompt."""
    starts = [position for position, each in enumerate(requests) if not each.is_later_page]
    pages = requests[max(starts, default=0) :]
    entries = count(sum(each.entries or 0 for each in pages), "entry", "entries")
    text = f"{entries} on {count(len(pages), 'page')}"
    if len(starts) > 1:
        return f"{text} (listed {len(starts):,} times)"
    return text


def _mark_of_error(progress: HostProgress, request: RecordedRequest) -> Mark:
    """Mark an error as faulty only if the request had to succeed.

    An older server may refuse `server/discover`, and any server may refuse what it never offered.
    """
    must_succeed = request.method == "initialize"
    if request.method == "skills/list":
        must_succeed = any(page.exchange == request.exchange for page in progress.capture.pages)
    if request.method == "skills/get":
        must_succeed = request.uri in progress.result.by_key
    if must_succeed and request.is_answered:
        return Mark.FAULTY
    return Mark.NEUTRAL


def _handshake_step(seconds: float, asked: str, handshake: Handshake) -> TimelineStep:
    mark = Mark.FINE
    got = "the server declares skills"
    if not isinstance(handshake.declaration, dict):
        mark = Mark.FAULTY
        got = "the server does not declare skills as the extension requires"
    return TimelineStep(seconds, mark, asked, got, handshake.reply.exchange)


def _methods(requests: Sequence[RecordedRequest]) -> str:
    counts = Counter(request.method for request in requests).items()
    return some_of(
        [f"`{method}` {times:,} times" if times > 1 else f"`{method}`" for method, times in counts]
    )


def _answers(requests: Sequence[RecordedRequest]) -> str:
    # A subscription has no result while it lasts, so it is no failure that the host ends one.
    ended = [each for each in requests if each.method == "subscriptions/listen" and each.is_given_up]
    if len(ended) == len(requests):
        return "ended by the host"
    failed = [request for request in requests if request.error and request not in ended]
    if not failed:
        return "answered"
    if len(requests) == 1:
        return failed[0].error or ""
    return f"{len(failed):,} of {len(requests):,} got no result"
