"""Verifies several sessions side by side, for both front ends."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from inspector.checks.judge import judge
from inspector.inspection.queue import Stopped
from inspector.inspection.run.started_server import starter_of
from inspector.inspection.session import Session
from inspector.inspection.tenants.check import check_tenants
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Kind, Origin
from inspector.model.evidence.replies import STOPPED, Failure, FailureKind
from inspector.model.results.result import Policy, Result
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import COMMAND_SETTINGS, ServerTarget, Target
from inspector.store.blobs import TemporaryBlobs
from inspector.store.debug_log import report_internal_error

MAX_AT_ONCE = 8


async def verify_side_by_side(sessions: Sequence[Session], stopping: asyncio.Event) -> list[Result]:
    """Verify each session, and return a result for each, in order, even if it could not be opened.

    To stop, set `stopping` and stop each session. The results are then partial.
    """
    # One server may repeat another's credential, so mask them all in each log and snapshot.
    secrets = {secret for session in sessions for secret in session.secrets}
    for session in sessions:
        session.secrets.add(*secrets)
    slots = asyncio.Semaphore(MAX_AT_ONCE)
    locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
    targets = [session.target for session in sessions]
    starters = {each: starter for each in sessions if (starter := starter_of(each.target, targets))}

    async def verify(session: Session) -> Result:
        async with contextlib.AsyncExitStack() as held:
            programs = _programs_of(starters.get(session, session.target))
            for program in sorted(programs):  # one order for all, so no deadlock
                await held.enter_async_context(locks[program])
            # A wait is mostly idle, and its deadline must not depend on other targets.
            if not (isinstance(session.target, ServerTarget) and session.target.wait):
                await held.enter_async_context(slots)
            if stopping.is_set():
                return _stopped(session)
            return await _verify(session)

    await asyncio.gather(*map(_stop_programs, sessions))  # of earlier runs in the window
    await asyncio.gather(*map(_share_server, starters, starters.values()))
    results = await asyncio.gather(*map(verify, sessions))
    results = await check_tenants(sessions, results, stopping)
    await asyncio.gather(*map(_stop_programs, sessions), *(_share_server(each, None) for each in starters))
    return results


def unopened(target: Target, policy: Policy, error: InputError | OSError) -> Result:
    """Return the result for a target that could not be opened."""
    return _without_run(target, policy, Failure(FailureKind.INPUT, str(error)))


async def _verify(session: Session) -> Result:
    try:
        result = await session.verify()
    except (InputError, OSError) as error:
        result = unopened(session.target, session.state.policy, error)
    except Stopped:
        result = _stopped(session)
    except Exception as error:  # a bug that one target triggers must not hide the others
        result = unopened(session.target, session.state.policy, InputError(report_internal_error(error)))
    await _stop_programs(session)
    return result


async def _stop_programs(session: Session) -> None:
    """Stop a stdio server, since another target may run it too. A watch keeps its server."""
    if _programs_of(session.target) and not session.state.is_watching:
        with contextlib.suppress(Stopped):
            await session.disconnect()


async def _share_server(session: Session, starter: ServerTarget | None) -> None:
    with contextlib.suppress(Stopped):
        await session.share_server(starter)


def _programs_of(target: Target) -> set[str]:
    """Return a key for each command that a target runs. Two copies would compete for files and ports."""
    if not isinstance(target, ServerTarget):
        return set()
    folder = (target.cwd or Path()).resolve()
    return {repr((folder, words)) for setting in COMMAND_SETTINGS if (words := setting.value_in(target))}


def _stopped(session: Session) -> Result:
    return _without_run(session.target, session.state.policy, STOPPED)


def _without_run(target: Target, policy: Policy, failure: Failure) -> Result:
    if isinstance(target, ServerTarget):
        secrets = Secrets.of(target)
        origin = Origin(Kind.SERVER, target.name, masked_address(target))
    else:
        secrets = Secrets()
        origin = Origin(Kind.FOLDER, target.name, str(target.path))
    return judge(Capture(origin, TemporaryBlobs(), failure=failure, secrets=secrets), policy)
