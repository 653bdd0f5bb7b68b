"""Which fault in what a host received explains where it stopped.

A host never says why, and a name is no proof of its code, so each of these is only likely. A fault counts
only if what the host went on to do agrees with it.
"""

from collections.abc import Iterator, Sequence

from inspector.checks.causes.failures.explain import explain_failure
from inspector.checks.connections.progress import HostProgress
from inspector.checks.hosts import fixes
from inspector.checks.hosts.connecting import connection_losses
from inspector.checks.hosts.losses import Placed, losses_by_host, readers
from inspector.checks.hosts.profile import Profile, profiles
from inspector.checks.rules.completeness import THROTTLED
from inspector.model.error_line import telling_line
from inspector.model.evidence.capture import MODERN_REVISION, StrayKind
from inspector.model.evidence.recording import OPENINGS
from inspector.model.evidence.replies import FailureKind
from inspector.model.results.findings import Cause, Severity
from inspector.model.results.result import Extent, Loss, SkillResult
from inspector.model.results.timeline import Reach
from inspector.model.target import Era
from inspector.model.text import count, shorten

_MOST_CAUSES = 5
_ANY_HOST = "claude-code"  # its model of reading asks no more than the extension does


def causes_of(progress: HostProgress) -> tuple[Cause, ...]:
    found = [*_of_server_end(progress), *_of_throttling(progress)]
    if progress.reach is Reach.NEVER_ASKED and not progress.visit.gaps:
        found = found or list(_of_never_asking(progress))
    elif progress.reach is Reach.ASKED:
        found += list(_of_no_listing(progress)) or list(_of_listing(progress)) or _of_skills(progress)
    elif progress.reach is Reach.READ:
        found += list(_of_no_listing(progress)) or _of_skills(progress)
    found += _of_silence(progress)
    if len(found) > _MOST_CAUSES:
        more = f"There are {len(found) - _MOST_CAUSES + 1:,} more of the kind"
        found[_MOST_CAUSES - 1 :] = [Cause("more", more, False, "Verify the server itself to see them all.")]
    return tuple(found)


def remark_on(progress: HostProgress) -> str:
    """For a connection with no cause."""
    capture = progress.capture
    if progress.visit.gaps:
        return "Nothing in the recorded part explains where it stopped."
    if progress.reach is Reach.NOT_CONNECTED:
        return "Nothing that it received explains that."
    if progress.reach is Reach.NEVER_ASKED:
        return _remark_on_never_asking(progress)
    errors = [each for each in progress.result.findings if each.severity is Severity.ERROR]
    if errors:
        return f"What it received has {count(len(errors), 'error')}, but none is known to stop this host."
    unread = any(len(progress.read_of(skill)) < len(skill.files) for skill in progress.result.skills)
    if progress.reach is Reach.READ and not unread and capture.listed_whole:
        return "It read every listed file, and no fault was found in what it received."
    if capture.pages and not capture.listed_whole and not capture.left_out:
        return "Nothing that it received explains why it did not list to the end."
    return (
        "Nothing that it received explains a stop. A host reads a file only when it is needed,"
        " so ask it to use a skill."
    )


def _remark_on_never_asking(progress: HostProgress) -> str:
    handshake = progress.capture.handshake
    if handshake is None:
        return "It did not ask what the server offers, so it could not know of skills."
    remark = "The server declared skills soundly, so nothing that the host received explains that."
    if handshake.era is Era.LEGACY:
        return f"{remark} It chose the legacy era itself, and may not support skills there, or at all."
    return f"{remark} It may not support skills, have them turned off, or ask only when it needs one."


def _of_server_end(progress: HostProgress) -> Iterator[Cause]:
    capture = progress.capture
    failure = capture.failure
    if failure is None or failure.kind in (FailureKind.STOPPED, FailureKind.THROTTLED):
        return
    known = explain_failure(failure, capture)
    if known:
        yield known
    elif failure.answered:
        summary = f"The server refused the opening ({shorten(str(failure), 200).rstrip('.')})"
        yield Cause("opening-refused", summary, False, "Answer both `server/discover` and `initialize`.")
    else:
        proof = ""
        if capture.stderr.strip():
            proof = f"Its log says `{shorten(telling_line(capture.stderr), 200)}`."
        yield Cause("server-ended", failure.message.rstrip("."), False, failure.next_step, proof)


def _of_throttling(progress: HostProgress) -> Iterator[Cause]:
    for finding in (*progress.result.findings, *progress.result.ignored):
        if finding.rule == THROTTLED.name:
            summary = "The server throttled a request, and the host never got an answer to it"
            fix = "Raise the rate limit, so that it allows a host's burst of requests."
            yield Cause("throttled", summary, False, fix, finding.message)


def _of_silence(progress: HostProgress) -> Iterator[Cause]:
    """The last thing that the host wanted of the server's skills never came."""
    capture = progress.capture
    wanted = [
        request
        for request in progress.visit.requests
        if request.method.startswith(("skills/", "resources/", *OPENINGS))
    ]
    if not wanted or not wanted[-1].is_given_up or progress.visit.gaps:
        return
    last = wanted[-1]
    if any(stray.kind is StrayKind.UNKNOWN_ID for stray in capture.strays):
        summary = f"The server answered `{last.method}` under another id"
        yield Cause("wrong-id", summary, False, "Repeat the id of the request.", last.error or "")
    else:
        fix = "Answer sooner, end each message with a line feed, and flush stdout."
        yield Cause("no-answer", f"The server did not answer `{last.method}`", False, fix, last.error or "")


def _of_never_asking(progress: HostProgress) -> Iterator[Cause]:
    handshake = progress.capture.handshake
    if handshake is None:
        return
    fault = readers()[_ANY_HOST].declaration_fault(handshake)
    if fault:
        proof = "A host asks for skills only where they are declared."
        if not progress.visit.declares_extension:
            proof += " This one did not declare the extension either, and some servers then hide it."
        yield Cause("not-declared", _capital(fault.reason), False, fault.remedy.fix, proof)
        return
    host = progress.profile
    if handshake.era is Era.LEGACY and not handshake.era_was_chosen and (not host or host.era is Era.MODERN):
        who = "Some hosts ask"
        if host:
            who = f"{host.title} asks"
        yield Cause(
            "legacy-era-only",
            f"The server refused {MODERN_REVISION}, so the host fell back to {handshake.revision}",
            False,
            f"Update the server's SDK to one that speaks {MODERN_REVISION}.",
            f"{who} for skills only on {MODERN_REVISION}.",
        )
        return
    for each in _suspects(progress):
        for _, loss in connection_losses(readers()[each.name], progress.capture):
            yield _cause(
                "opening-unusable", f"It gave up at the opening: {loss.reason}", loss, [each], progress
            )
            return


def _of_no_listing(progress: HostProgress) -> Iterator[Cause]:
    """The last listing gave the host nothing, whatever it had read before."""
    capture = progress.capture
    last = capture.pages[-1] if capture.pages else None
    if last and last.failure and last.failure.answered:
        said = shorten(str(last.failure), 200).rstrip(".")
        summary = f"Page {len(capture.pages):,} of the listing failed ({said})"
        yield Cause("listing-failed", summary, False, fixes.ANSWER.fix)
    elif capture.listed_whole and not capture.skills:
        fix = "See that the server finds its skills from the host's working directory and environment."
        yield Cause("nothing-listed", "The listing is empty", False, fix)


def _of_listing(progress: HostProgress) -> Iterator[Cause]:
    """What costs a host every skill. It has read none, which agrees with that."""
    for key, loss, hosts in _losses(progress):
        if loss.extent is Extent.EVERY_SKILL and loss.remedy not in (fixes.OFFER, fixes.DECLARATION):
            summary = f"It rejected the whole listing: {loss.reason}"
            if key:
                summary = f"It rejected the whole listing over {_label(progress, key)}: {loss.reason}"
            yield _cause("listing-rejected", summary, loss, hosts, progress)


def _of_skills(progress: HostProgress) -> list[Cause]:
    """One cause for each skill or file that it received with a fault, and did not go on with."""
    causes: dict[tuple[str, str | None], Cause] = {}
    for key, loss, hosts in _losses(progress):
        skill = progress.result.by_key.get(key or "")
        if skill is None or loss.extent not in (Extent.SKILL, Extent.FILE):
            continue
        if not _agrees(progress, skill, loss, hosts):
            continue
        lost = _label(progress, skill.key)
        if loss.extent is Extent.FILE:
            lost = f"a file of {lost}"
        cause = _cause("skill-refused", f"It cannot use {lost}: {loss.reason}", loss, hosts, progress)
        causes.setdefault((skill.key, loss.file), _with_cause_of_file(cause, skill, loss))
    return list(causes.values())


def _agrees(progress: HostProgress, skill: SkillResult, loss: Loss, hosts: Sequence[Profile]) -> bool:
    """If only some readers mind the fault, the host must have stopped where they do."""
    read = [file.uri for file in progress.read_of(skill)]
    is_minded_by_all = len(hosts) == len(_suspects(progress))
    if loss.file:
        return loss.file in read and (is_minded_by_all or loss.file == _last_read(skill))
    if any(uri != skill.skill.skill_file_uri for uri in read):
        return False
    return is_minded_by_all or 0 < len(read) < len(skill.files)


def _last_read(skill: SkillResult) -> str | None:
    by_exchange = {read.reply.exchange or 0: uri for uri, read in skill.skill.reads.items()}
    return by_exchange.get(max(by_exchange, default=0))


def _with_cause_of_file(cause: Cause, skill: SkillResult, loss: Loss) -> Cause:
    file = skill.file(loss.file)
    if file is None or file.cause is None:
        return cause
    basis = "Proven" if file.cause.proven else "Likely"
    return Cause(
        cause.name,
        cause.summary,
        False,
        file.cause.fix,
        f"{cause.proof} {basis} of the file: {file.cause.summary}.",
    )


def _suspects(progress: HostProgress) -> list[Profile]:
    """The host of that name, or else each tested reader that it may be built on."""
    if progress.profile:
        return [progress.profile]
    return [host for host in profiles().values() if host.is_tested]


def _losses(progress: HostProgress) -> list[tuple[str | None, Loss, list[Profile]]]:
    """Each with the suspects that meet a fault in the same place."""
    suspects = _suspects(progress)
    result = progress.result
    by_host = losses_by_host(result.capture, result.skills, [host.name for host in suspects])
    alike: dict[tuple[object, ...], list[Placed]] = {}
    for host in suspects:
        placed = by_host.get(host.name)
        if placed is None:  # no entry could be read from the listing
            reader = readers()[host.name]
            placed = [
                (None, reader.loss(Extent.EVERY_SKILL, each))
                for each in reader.listing_faults(result.capture)
            ]
        for key, loss in placed:
            group = alike.setdefault((key, loss.file or loss.extent), [])
            if loss.extent is Extent.FILE:
                group.insert(0, (key, loss))  # the least that is lost speaks for the group
            else:
                group.append((key, loss))
    return [
        (*placed[0], [profiles()[name] for name in dict.fromkeys(loss.host for _, loss in placed)])
        for placed in alike.values()
    ]


def _cause(name: str, summary: str, loss: Loss, hosts: Sequence[Profile], progress: HostProgress) -> Cause:
    titles = " and ".join(host.title for host in hosts)
    if progress.profile and progress.profile.is_tested:
        proof = f"{titles} {progress.profile.version} refuses that in tests."
    elif progress.profile:
        proof = f"That is what the docs of {titles} lead one to expect."
    elif len(hosts) == len(_suspects(progress)):
        proof = "Every tested reader refuses that."
    else:
        proof = f"{titles} would refuse that, and this host may be built on it."
    return Cause(name, summary, False, loss.remedy.fix, proof)


def _label(progress: HostProgress, key: str) -> str:
    return shorten(progress.result.by_key[key].label, 80)


def _capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]
