"""Captures a server again and again, until it is up and its replicas agree, or a deadline passes."""

import asyncio
import math
import time
from dataclasses import replace
from functools import partial

from inspector.checks.judge import judge
from inspector.inspection.queue import on_thread
from inspector.inspection.run.awaited import awaited_in, failures_in
from inspector.inspection.run.capture import CaptureOptions, Capturer, Report
from inspector.inspection.state import Progress, Publisher
from inspector.model.evidence.capture import Capture, Depth
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.evidence.waited import Awaited, Waited
from inspector.model.results.result import Result, Verdict
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.throttling import requested_delay

# Each retry is one more chance to miss a stale replica, so a pass needs this many times the usual samples.
CONFIRMATION_FACTOR = 8

_SHORTEST_PAUSE = 0.5
_LONGEST_PAUSE = 5.0
_STALL_SECONDS = 3.0
_POLL_SECONDS = 0.1
_PREPARING = ("Building", "Starting")
_OUT_OF_TIME = Failure(
    FailureKind.TIMEOUT,
    "A request was still unanswered when the wait ended.",
    next_step="Check the server's log, or wait longer.",
)


class Wait:
    """One wait. Its clock starts after the server has been built and started."""

    def __init__(self, target: ServerTarget, capturer: Capturer, publisher: Publisher) -> None:
        self._target = target
        self._capturer = capturer
        self._server = capturer.server
        self._publisher = publisher
        self._started = time.monotonic()
        self._attempts = 0
        self._samples_for_pass = 0
        self._awaited: Awaited | None = None
        self._last: Capture | None = None  # the attempt to report if the wait ends now
        self._has_last_passed = False

    @property
    def _seconds_left(self) -> float:
        return self._started + self._target.wait - time.monotonic()

    def outcome(self) -> Capture | None:
        """Return the capture to report, or `None` if no attempt has ended."""
        if self._last is None:
            return None
        waited = Waited(time.monotonic() - self._started, self._attempts, self._awaited)
        capture = replace(self._last, waited=waited)
        if self._awaited and self._has_last_passed:  # a gate that gave up must not pass
            message = f"The wait ended while still waiting for {self._awaited}."
            advice = "Check that every replica is up and has the new version, or wait longer."
            return replace(capture, failure=Failure(FailureKind.STOPPED, message, next_step=advice))
        return capture

    async def capture(self, options: CaptureOptions, report: Report) -> Capture:
        """Return the last attempt's capture. If cancelled, `outcome` has it."""
        options = replace(options, makes_previews=False)
        if options.depth is Depth.FULL:
            self._samples_for_pass = CONFIRMATION_FACTOR * self._target.samples
        self._last = await self._first_attempt(options, report)
        self._attempts = 1
        result = await self._judged(self._last)
        self._has_last_passed = result.verdict is Verdict.PASSED
        self._awaited = awaited_in(result, None)
        countdown = asyncio.create_task(self._count_down())
        try:
            await self._retry(result, replace(options, must_build=False))
        finally:
            countdown.cancel()
        outcome = self.outcome()
        assert outcome is not None
        return outcome

    async def _retry(self, result: Result, options: CaptureOptions) -> None:
        pause = _SHORTEST_PAUSE
        has_failed = False
        passes: list[int] = []  # the number of samples in each, since the last attempt that did not pass
        while self._awaited and await self._pause(_SHORTEST_PAUSE if passes else pause, result):
            pause = min(2 * pause, _LONGEST_PAUSE)
            self._server.monitor.begin_run(f"Attempt {self._attempts + 1}")
            samples = self._samples_for_pass - sum(passes) if passes else self._target.samples
            try:
                async with asyncio.timeout(self._seconds_left):
                    capture = await self._attempt(samples, options, lambda *_: None)
            except TimeoutError:
                await self._server.disconnect()
                return
            has_failed |= result.verdict is Verdict.FAILED
            result = await self._judged(capture)
            self._attempts += 1
            self._awaited = awaited_in(result, self._last)
            is_pass = result.verdict is Verdict.PASSED
            if is_pass and self._awaited is None:
                passes.append(len(capture.sampling.samples) if capture.sampling else 0)
            else:
                passes = []
            # A large listing or a rate limit caps the samples of one attempt, so attempts count too.
            if passes and sum(passes) < self._samples_for_pass and len(passes) < CONFIRMATION_FACTOR:
                self._awaited = Awaited.CONFIRMATION
            # A pass that is still in doubt must not hide an error of an earlier attempt.
            if not (is_pass and self._awaited and has_failed):
                self._last, self._has_last_passed = capture, is_pass

    async def _attempt(self, samples: int, options: CaptureOptions, report: Report) -> Capture:
        self._server.target = replace(self._target, samples=samples)
        try:
            return await self._capturer.capture(options, report)
        finally:
            self._server.target = self._target

    async def _pause(self, seconds: float, result: Result) -> bool:
        """Sleep until the next attempt is due. Return false if there is no time for one."""
        self._show_progress()
        demanded = max(map(requested_delay, failures_in(result)), default=0)
        if demanded > self._seconds_left:
            return False
        # Leave time for a last attempt before the deadline.
        latest = self._seconds_left - 2 * result.capture.seconds - _SHORTEST_PAUSE
        await asyncio.sleep(min(max(min(seconds, latest), _SHORTEST_PAUSE, demanded), self._seconds_left))
        return self._seconds_left > 0

    async def _first_attempt(self, options: CaptureOptions, report: Report) -> Capture:
        try:
            async with asyncio.timeout(None) as timer:
                watching = asyncio.create_task(self._expire_when_stalled(timer))
                try:
                    return await self._attempt(self._samples_for_pass, options, report)
                finally:
                    watching.cancel()
        except TimeoutError:
            client = self._server.client
            failure = (client and client.pacing.refusal) or _OUT_OF_TIME
            await self._server.disconnect()
            return replace(self._capturer.take_so_far(), failure=failure)

    async def _expire_when_stalled(self, timer: asyncio.Timeout) -> None:
        """End the first attempt after the deadline, unless replies keep arriving. A slow server may pass."""
        active = time.monotonic()
        while self._seconds_left > 0 or time.monotonic() - active < _STALL_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            progress, client = self._publisher.state.progress, self._server.client
            if progress and progress.phase.startswith(_PREPARING):
                active = self._started = time.monotonic()
            elif client:
                active = max(active, client.pacing.last_accepted)
        timer.reschedule(asyncio.get_running_loop().time())

    async def _judged(self, capture: Capture) -> Result:
        policy = self._publisher.state.policy
        capture = replace(capture, expected_skills=policy.expected_skills)
        return await on_thread(partial(judge, capture, policy, cache=self._capturer.cache))

    async def _count_down(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._show_progress()

    def _show_progress(self) -> None:
        progress = Progress(
            "Waiting", awaited=self._awaited, seconds_left=max(0, math.ceil(self._seconds_left))
        )
        self._publisher.publish(replace(self._publisher.state, progress=progress))
