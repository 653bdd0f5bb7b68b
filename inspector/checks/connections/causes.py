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
from inspector.checks.rules.completeness import THROTTLED
from inspector.model.error_line import find_error_line
from inspector.model.evidence.capture import MODERN_REVISION, StrayKind
from inspector.model.evidence.recording import HANDSHAKE_METHODS
from inspector.model.evidence.replies import FailureKind
from inspector.model.results.findings import Cause, Severity
from inspector.model.results.result import Extent, Loss, SkillResult
from inspector.model.results.timeline import Reach
from inspector.model.settings.target import Era
from inspector.model.text import count, shorten

_MOST_CAUSES = 5


def causes_of(progress: HostProgress) -> tuple[Cause, ...]:
    found = [*_explain_server_failure(progress), *_explain_throttling(progress)]
    if progress.reach is Reach.NEVER_ASKED and not progress.connection.gaps:
        found = found or list(_explain_never_asking(progress))
    elif progress.reach in (Reach.ASKED, Reach.READ):
        of_listing = list(_explain_no_listing(progress))
        if not of_listing and progress.reach is Reach.ASKED:
            of_listing = list(_explain_rejection(progress))
        found += of_listing or _explain_lost_skills(progress)
    found += _explain_no_answer(progress)
    if len(found) > _MOST_CAUSES:
        more = f"There are {len(found) - _MOST_CAUSES + 1:,} more causes like these"
        found[_MOST_CAUSES - 1 :] = [Cause("more", more, False, "Verify the server itself to see them all.")]
    return tuple(found)


def remark_on(progress: HostProgress) -> str:
    """Return the remark to show for a connection when no cause explains why the host stopped."""
    capture = progress.capture
    if progress.connection.gaps:
        return "Nothing in the recorded part explains where it stopped."
    if progress.reach is Reach.NOT_CONNECTED:
        return "Nothing that it received explains that."
    if progress.reach is Reach.NEVER_ASKED:
        return _remark_on_never_asking(progress)
    errors = [each for each in progress.result.findings if each.severity is Severity.ERROR]
    if errors:
        return f"What it received has {count(len(errors), 'error')}, but none is known to stop this host."
    unread = any(len(progress.files_read(skill)) < len(skill.files) for skill in progress.result.skills)
    if progress.reach is Reach.READ and not unread and capture.listed_whole:
        return "It read every listed file, and no problem was found in what it received."
    if capture.pages and not capture.listed_whole and not capture.left_out:
        return "Nothing that it received explains why it did not fetch the whole listing."
    return (
        "Nothing that it received explains why it stopped. A host reads a file only when it is needed,"
        " so ask it to use a skill."
    )


def _remark_on_never_asking(progress: HostProgress) -> str:
    handshake = progress.capture.handshake
    if handshake is None:
        return "It did not ask what the server offers, so it could not know about its skills."
    remark = "The server declared skills correctly, so nothing that the host received explains that."
    if handshake.era is Era.LEGACY:
        return f"{remark} It chose the older protocol itself, and may not support skills there, or at all."
    return f"{remark} It may not support skills, have them turned off, or ask only when it needs one."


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
        yield Cause("opening-refused", summary, False, "Answer both `server/discover` and `initialize`.")
    else:
        proof = ""
        if capture.stderr.strip():
            proof = f"Its log says `{shorten(find_error_line(capture.stderr), 200)}`."
        yield Cause("server-ended", failure.message.rstrip("."), False, failure.next_step, proof)


def _explain_throttling(progress: HostProgress) -> Iterator[Cause]:
    for finding in (*progress.result.findings, *progress.result.ignored):
        if finding.rule == THROTTLED.name:
            summary = "The server throttled a request, and the host never got an answer to it"
            fix = "Raise the rate limit, so that it allows a host's burst of requests."
            yield Cause("throttled", summary, False, fix, finding.message)


def _explain_no_answer(progress: HostProgress) -> Iterator[Cause]:
    """Yield a cause if the host's last handshake, skill or resource request got no answer."""
    capture = progress.capture
    wanted = [
        request
        for request in progress.connection.requests
        if request.method.startswith(("skills/", "resources/", *HANDSHAKE_METHODS))
    ]
    if not wanted or not wanted[-1].is_given_up or progress.connection.gaps:
        return
    last = wanted[-1]
    if any(stray.kind is StrayKind.UNKNOWN_ID for stray in capture.strays):
        summary = f"The server answered `{last.method}` with a different id"
        yield Cause("wrong-id", summary, False, "Reply with the id of the request.", last.error or "")
    else:
        fix = "Answer sooner, end each message with a line feed, and flush stdout."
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
    for each in _possible_hosts(progress):
        for loss in connection_losses(each, progress.capture):
            summary = f"It gave up after the handshake: {loss.reason}"
            yield _cause("opening-unusable", summary, loss, [each], progress)
            return


def _explain_no_listing(progress: HostProgress) -> Iterator[Cause]:
    """Yield a cause if the last listing failed or was empty, even if the host read files earlier."""
    capture = progress.capture
    last = capture.pages[-1] if capture.pages else None
    if last and last.failure and last.failure.answered:
        said = shorten(str(last.failure), 200).rstrip(".")
        summary = f"Page {len(capture.pages):,} of the listing failed ({said})"
        yield Cause("listing-failed", summary, False, fixes.ANSWER.text)
    elif capture.listed_whole and not capture.skills:
        fix = "Check that the server finds its skills with the host's working directory and environment."
        yield Cause("nothing-listed", "The listing is empty", False, fix)


def _explain_rejection(progress: HostProgress) -> Iterator[Cause]:
    """Yield a cause for each problem that makes a host reject every skill. The host has read no file."""
    for loss, hosts in _losses(progress):
        if loss.extent is Extent.EVERY_SKILL and loss.fix not in (fixes.OFFER, fixes.DECLARATION):
            culprit = f" because of {_label(progress, loss.skill)}" if loss.skill else ""
            summary = f"It rejected the whole listing{culprit}: {loss.reason}"
            yield _cause("listing-rejected", summary, loss, hosts, progress)


def _explain_lost_skills(progress: HostProgress) -> list[Cause]:
    """Return a cause for each skill or file with a problem at which the host stopped."""
    causes: dict[tuple[str, str | None], Cause] = {}
    for loss, hosts in _losses(progress):
        skill = progress.result.by_key.get(loss.skill or "")
        if skill is None or loss.extent not in (Extent.SKILL, Extent.FILE):
            continue
        if not _fits_behaviour(progress, skill, loss, hosts):
            continue
        lost = _label(progress, skill.key)
        if loss.extent is Extent.FILE:
            lost = f"a file of {lost}"
        cause = _cause("skill-refused", f"It cannot use {lost}: {loss.reason}", loss, hosts, progress)
        causes.setdefault((skill.key, loss.file), _with_cause_of_file(cause, skill, loss))
    return list(causes.values())


def _fits_behaviour(progress: HostProgress, skill: SkillResult, loss: Loss, hosts: Sequence[Host]) -> bool:
    """Return whether the host's reads fit the loss. If only some hosts fail there, reading must end there."""
    read = [file.uri for file in progress.files_read(skill)]
    is_refused_by_all = len(hosts) == len(_possible_hosts(progress))
    if loss.file:
        return loss.file in read and (is_refused_by_all or loss.file == _last_read(skill))
    if any(uri != skill.skill.skill_file_uri for uri in read):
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


def _possible_hosts(progress: HostProgress) -> list[Host]:
    """Return the known host with the client's name, or else all tested hosts: the client may use any."""
    if progress.host:
        return [progress.host]
    return [host for host in HOSTS.values() if host.is_tested]


def _losses(progress: HostProgress) -> list[tuple[Loss, list[Host]]]:
    """Return one loss for each place with a problem, and the possible hosts that fail there."""
    candidates = _possible_hosts(progress)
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
    if progress.host and progress.host.is_tested:
        proof = f"{titles} {progress.host.version} refuses that in tests."
    elif progress.host:
        proof = f"This is expected from the docs of {titles}."
    elif len(hosts) == len(_possible_hosts(progress)):
        proof = "Every tested host refuses that."
    else:
        proof = f"{titles} would refuse that, and this host may be built on it."
    return Cause(name, summary, False, loss.fix.text, proof)


def _label(progress: HostProgress, key: str) -> str:
    return shorten(progress.result.by_key[key].label, 80)
