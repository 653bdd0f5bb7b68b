"""Verifies several sessions side by side, for both front ends."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from inspector.checks.judge import judge
from inspector.inspection.queue import Stopped
from inspector.inspection.run.capture import STOPPED
from inspector.inspection.session import Session
from inspector.inspection.tenants.check import check_tenants
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Kind, Origin
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.results.result import Policy, Result
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import COMMAND_SETTINGS, ServerTarget, Target
from inspector.store.blobs import TemporaryBlobs

MAX_AT_ONCE = 8


async def verify_side_by_side(sessions: Sequence[Session], stopping: asyncio.Event) -> list[Result]:
    """Verify each session, and return a result for each, in order, even if it could not be opened.

    To stop, set `stopping` and stop each session. The results are then partial.
    """
    slots = asyncio.Semaphore(MAX_AT_ONCE)
    locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def verify(session: Session) -> Result:
        async with contextlib.AsyncExitStack() as held:
            for program in sorted(_programs_of(session.target)):  # one order for all, so no deadlock
                await held.enter_async_context(locks[program])
            await held.enter_async_context(slots)
            if stopping.is_set():
                return _stopped(session)
            return await _verify(session)

    results = await asyncio.gather(*map(verify, sessions))
    return await check_tenants(sessions, results, stopping)


def unopened(target: Target, policy: Policy, error: InputError) -> Result:
    """Return the result for a target that could not be opened."""
    return _without_run(target, policy, Failure(FailureKind.INPUT, str(error)))


async def _verify(session: Session) -> Result:
    try:
        result = await session.verify()
    except InputError as error:
        return unopened(session.target, session.state.policy, error)
    except Stopped:
        return _stopped(session)
    # The next target may run the same program. A watch needs its connection for notifications.
    if _programs_of(session.target) and not session.state.is_watching:
        with contextlib.suppress(Stopped):
            await session.disconnect()
    return result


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
