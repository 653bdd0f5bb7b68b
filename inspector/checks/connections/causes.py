"""Why a host stopped, from the problems in what it received.

A host never says why, and its name does not prove which code it runs, so every cause is only likely.
A problem counts only if the host's later requests are consistent with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.checks.causes.failures.explain import explain_failure
from inspector.checks.connections.progress import HostProgress
from inspector.checks.hosts import HOSTS, fixes
from inspector.checks.hosts.connecting import connection_losses
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.losses import listing_losses, losses_by_host
from inspector.checks.hosts.refusals import check_extension_declared, refusal_from
from inspector.checks.over_budget import FILE_EXCEEDS_CONTEXT, NO_ROOM
from inspector.checks.rules.completeness import THROTTLED
from inspector.model.error_line import find_error_line
from inspector.model.evidence.capture import MODERN_REVISION, Capture, Handshake, StrayKind
from inspector.model.evidence.recording import HANDSHAKE_METHODS, RecordedRequest
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.results.findings import Cause
from inspector.model.results.result import Extent, Loss, SkillResult
from inspector.model.results.timeline import Reach
from inspector.model.settings.target import Era, Transport
from inspector.model.text import shorten

_MOST_CAUSES = 5


def causes_of(progress: HostProgress) -> tuple[Cause, ...]:
    found = [*_explain_server_failure(progress), *_explain_throttling(progress)]
    if progress.reach is Reach.NEVER_ASKED and not progress.connection.gaps:
        found = found or list(_explain_never_asking(progress))
    elif progress.reach is Reach.NOT_CONNECTED:
        found = found or list(_explain_discovery_timeout(progress))
    elif progress.reach in (Reach.ASKED, Reach.READ):
        of_listing = list(_explain_no_listing(progress))
        if not of_listing and progress.reach is Reach.ASKED:
            of_listing = list(_explain_rejection(progress))
        found += of_listing or lost_skills(progress).values()
    found += _explain_no_answer(progress)
    if len(found) > _MOST_CAUSES:
        more = f"There are {len(found) - _MOST_CAUSES + 1:,} more causes like these"
        found[_MOST_CAUSES - 1 :] = [Cause("more", more, False, "Verify the server itself to see them all.")]
    return tuple(found)


def _explain_server_failure(progress: HostProgress) -> Iterator[Cause]:
    capture = progress.capture
    failure = capture.failure
    if failure is None or failure.kind in (FailureKind.STOPPED, FailureKind.THROTTLED):
        return
    known = explain_failure(failure, capture)
    if known:
        yield known
    elif failure.answered:
        summary = f"The server refused the handshake ({shorten(str(failure), 200).rstrip('.')})"
        yield Cause("opening-refused", summary, False, _fix_for_refused_opening(failure, capture))
    else:
        proof = ""
        if capture.stderr.strip():
            proof = f"Its log says `{shorten(find_error_line(capture.stderr), 200)}`."
        yield Cause("server-ended", failure.message.rstrip("."), False, failure.next_step, proof)


def _fix_for_refused_opening(failure: Failure, capture: Capture) -> str:
    if capture.handshake:  # so the URL is right, and what failed is `notifications/initialized`
        return "Accept notifications with HTTP 202, and send all requests of a session to the same replica."
    if failure.code is None and failure.next_step:
        return failure.next_step
    if failure.is_server_error:
        return "See the server's log."
    return "Answer both `server/discover` and `initialize`."


def _explain_throttling(progress: HostProgress) -> Iterator[Cause]:
    for finding in (*progress.result.findings, *progress.result.ignored):
        if finding.rule == THROTTLED.name:
            summary = "The server throttled a request, and the host never got an answer to it"
            fix = "Raise the rate limit, so that it allows a host's burst of requests."
            yield Cause("throttled", summary, False, fix, finding.message)


def _given_up(progress: HostProgress, *prefixes: str) -> RecordedRequest | None:
    """Return the last request for such a method that the host stopped waiting for, and did not repeat."""
    wanted = (request for request in progress.connection.requests if request.method.startswith(prefixes))
    # `initialize` repeats `server/discover`.
    latest = {each.method in HANDSHAKE_METHODS or (each.method, each.uri): each for each in wanted}
    given_up = [request for request in latest.values() if request.is_given_up]
    return max(given_up, key=lambda request: request.seconds, default=None)


def _explain_no_answer(progress: HostProgress) -> Iterator[Cause]:
    capture = progress.capture
    last = _given_up(progress, "skills/", "resources/", *HANDSHAKE_METHODS)
    if progress.host and not progress.will_not_ask and progress.reach is not Reach.READ:
        last = last or _given_up(progress, "tools/list")  # a host waits for it before it uses a server
    if last is None or progress.connection.gaps:
        return
    if any(stray.kind is StrayKind.UNKNOWN_ID for stray in capture.strays):
        summary = f"The server answered `{last.method}` with a different id"
        yield Cause("wrong-id", summary, False, "Reply with the id of the request.", last.error or "")
    else:
        fix = "Answer sooner, end each message with a line feed, and flush stdout."
        if capture.origin.transport != Transport.STDIO:
            fix = "Answer sooner, and check that no proxy or middleware buffers the event stream."
        yield Cause("no-answer", f"The server did not answer `{last.method}`", False, fix, last.error or "")


def _explain_never_asking(progress: HostProgress) -> Iterator[Cause]:
    handshake = progress.capture.handshake
    if handshake is None:
        return
    if refusal := refusal_from(check_extension_declared, handshake):
        proof = "A host asks for skills only if the server declares them."
        if not progress.connection.declares_extension:
            proof += " This one did not declare the extension either, and some servers then hide it."
        yield Cause(
            "not-declared", refusal.reason[0].upper() + refusal.reason[1:], False, refusal.fix.text, proof
        )
        return
    if progress.will_not_ask:
        return
    if progress.connection.discovery_timeout:
        yield from _explain_discovery_timeout(progress)
        return
    if unusable := list(_explain_unusable_discovery(progress)):
        yield unusable[0]
        return
    host = progress.host
    if handshake.era is Era.LEGACY and not handshake.era_was_chosen and (not host or host.era is Era.MODERN):
        who = f"{host.title} asks" if host else "Some hosts ask"
        yield Cause(
            "legacy-era-only",
            f"The server refused protocol {MODERN_REVISION}, so the host fell back to {handshake.revision}",
            False,
            fixes.ERA.text,
            f"{who} for skills only on protocol {MODERN_REVISION}.",
        )
        return
    if host and host.reads_index:
        return  # the remark says so, and a recording has no body of the index to check
    for each in progress.possible_hosts:
        for loss in connection_losses(each, progress.capture):
            summary = f"It gave up after the handshake: {loss.reason}"
            yield _cause("opening-unusable", summary, loss, [each], progress)
            return
    if host:
        yield from _explain_rejection(progress)


def _explain_unusable_discovery(progress: HostProgress) -> Iterator[Cause]:
    reply = progress.connection.unused_discovery
    if reply is None:
        return
    for host in progress.possible_hosts:
        if refusal := refusal_from(host.check_handshake, Handshake(Era.MODERN, MODERN_REVISION, reply)):
            summary = f"It fell back to the older protocol: {refusal.reason}"
            yield _cause(
                "opening-unusable", summary, host.loss(Extent.EVERY_SKILL, refusal), [host], progress
            )


def _explain_discovery_timeout(progress: HostProgress) -> Iterator[Cause]:
    waited = progress.connection.discovery_timeout
    if waited is None:
        return
    host = progress.host
    who = f"{host.title} asks" if host and host.era is Era.MODERN else "Some hosts ask"
    yield Cause(
        "discovery-timed-out",
        f"`server/discover` timed out after {waited:.1f} s, so the host fell back to the older protocol",
        False,
        f"{fixes.STARTUP.text} A server that ignores `server/discover` needs a newer SDK.",
        f"{who} for skills only on protocol {MODERN_REVISION}.",
    )


def _explain_no_listing(progress: HostProgress) -> Iterator[Cause]:
    """Yield a cause if the last listing failed or was empty, even if the host read files earlier."""
    capture = progress.capture
    last = capture.pages[-1] if capture.pages else None
    if last and last.failure and last.failure.answered:
        said = shorten(str(last.failure), 200).rstrip(".")
        summary = f"Page {len(capture.pages):,} of the listing failed ({said})"
        fix = fixes.ANSWER.text
        if capture.handshake is None and last.failure.code is None:  # the URL may be wrong
            fix = last.failure.next_step or fix
        yield Cause("listing-failed", summary, False, fix)
    elif capture.listed_whole and not capture.skills:
        fix = "Check that the server finds its skills with the host's working directory and environment."
        if capture.origin.transport != Transport.STDIO:
            fix = "Check that the server finds its skills, and lists them for the host's credentials."
        yield Cause("nothing-listed", "The listing is empty", False, fix)


def _explain_rejection(progress: HostProgress) -> Iterator[Cause]:
    """Yield a cause for each problem that makes a host reject every skill. The host has read no file."""
    only_listing = replace(
        progress.capture, tool_pages=(), undeclared_tools=None, first_prompts=None, ended_subscription=None
    )
    for loss, hosts in _losses(progress):
        if loss.extent is not Extent.EVERY_SKILL or loss.fix is fixes.OFFER:
            continue
        if loss.skill or loss in listing_losses(HOSTS[loss.host], only_listing):
            culprit = f" because of {_label(progress, loss.skill)}" if loss.skill else ""
            summary = f"It rejected the whole listing{culprit}: {loss.reason}"
            yield _cause("listing-rejected", summary, loss, hosts, progress)
        elif progress.host or loss.fix is not fixes.DECLARATION:
            yield _cause("server-dropped", f"It loads no skill: {loss.reason}", loss, hosts, progress)


def lost_skills(progress: HostProgress) -> dict[tuple[str, str | None], Cause]:
    """Return a cause for each problem at which the host stopped, by skill key and file."""
    causes: dict[tuple[str, str | None], Cause] = {}
    for loss, hosts in _losses(progress):
        skill = progress.result.by_key.get(loss.skill or "")
        if skill is None or loss.extent not in (Extent.SKILL, Extent.FILE):
            continue
        if loss.fix is NO_ROOM or not _fits_behaviour(progress, skill, loss, hosts):
            continue
        lost = _label(progress, skill.key)
        if loss.extent is Extent.FILE:
            lost = f"a file of {lost}"
        cause = _cause("skill-refused", f"It cannot use {lost}: {loss.reason}", loss, hosts, progress)
        causes.setdefault((skill.key, loss.file), _with_cause_of_file(cause, skill, loss))
    return dict(_oversized_files(progress)) | causes


def _oversized_files(progress: HostProgress) -> Iterator[tuple[tuple[str, str | None], Cause]]:
    """Yield a cause for each file that the host read, but probably has no room for in its model's context."""
    if progress.host is None or progress.host.limits.context is None:
        return
    for skill, file in progress.by_exchange.values():
        for finding in (*skill.findings, *skill.ignored):
            if finding.rule == FILE_EXCEEDS_CONTEXT.name and finding.file == file.uri:
                path = shorten(file.path, 120)
                summary = f"`{path}` of {_label(progress, skill.key)} may not fit in the model's context"
                cause = Cause("skill-refused", summary, False, FILE_EXCEEDS_CONTEXT.fix, finding.message)
                yield (skill.key, file.uri), cause


def _fits_behaviour(progress: HostProgress, skill: SkillResult, loss: Loss, hosts: Sequence[Host]) -> bool:
    """Return whether the host's reads fit the loss. If only some hosts fail there, reading must end there."""
    read = [file.uri for file in progress.files_read(skill)]
    is_refused_by_all = len(hosts) == len(progress.possible_hosts)
    if loss.file:
        return loss.file in read and (is_refused_by_all or loss.file == _last_read(skill))
    # The host may have read another skill's SKILL.md for that skill's sake.
    if any(uri != skill.skill.skill_file_uri and uri not in progress.result.by_key for uri in read):
        return False
    return is_refused_by_all or 0 < len(read) < len(skill.files)


def _last_read(skill: SkillResult) -> str | None:
    by_exchange = {read.reply.exchange or 0: uri for uri, read in skill.skill.reads.items()}
    return by_exchange.get(max(by_exchange, default=0))


def _with_cause_of_file(cause: Cause, skill: SkillResult, loss: Loss) -> Cause:
    file = skill.file(loss.file)
    if file is None or file.cause is None:
        return cause
    basis = "Proven" if file.cause.proven else "Likely"
    proof = f"{cause.proof} {basis} cause for the file: {file.cause.summary}."
    return replace(cause, fix=file.cause.fix, proof=proof)


def _losses(progress: HostProgress) -> list[tuple[Loss, list[Host]]]:
    """Return one loss for each place with a problem, and the possible hosts that fail there."""
    candidates = progress.possible_hosts
    result = progress.result
    by_host = losses_by_host(result.capture, result.skills, [host.name for host in candidates])
    by_place: dict[tuple[object, ...], list[Loss]] = {}
    for host in candidates:
        for loss in by_host[host.name] if result.skills else listing_losses(host, result.capture):
            group = by_place.setdefault((loss.skill, loss.file or loss.extent), [])
            if loss.extent is Extent.FILE:
                group.insert(0, loss)  # the loss with the smallest extent represents the group
            else:
                group.append(loss)
    return [
        (group[0], [HOSTS[name] for name in dict.fromkeys(loss.host for loss in group)])
        for group in by_place.values()
    ]


def _cause(name: str, summary: str, loss: Loss, hosts: Sequence[Host], progress: HostProgress) -> Cause:
    titles = " and ".join(host.title for host in hosts)
    if progress.client and progress.host and progress.host.is_tested:
        proof = f"{titles} {progress.host.version} refuses that in tests."
        if progress.connection.client_name not in progress.client.names:
            proof += " This host has another name, but its requests look the same."
        elif progress.client.title != titles:
            proof += f" {progress.client.title} is reported to be built on it."
    elif progress.host:
        proof = f"This is expected from the docs of {titles}."
    elif len(hosts) == len(progress.possible_hosts):
        proof = "Every tested host that it may be built on refuses that."
    else:
        proof = f"{titles} would refuse that, and this host may be built on it."
    return Cause(name, summary, False, loss.fix.text, proof)


def _label(progress: HostProgress, key: str) -> str:
    return shorten(progress.result.by_key[key].label, 80)
