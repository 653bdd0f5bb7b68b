"""Decides when a run samples its server, how often, and what each sample asks for."""

import asyncio
import contextlib
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

from inspector.checks.replicas.answers import Answers, Variation, is_answered
from inspector.checks.replicas.failures import SampledFailures, failures_of
from inspector.checks.replicas.suspects import suspect_requests
from inspector.checks.replicas.versions import split_of
from inspector.model import limits
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.entry import Entry, ManifestRow
from inspector.model.evidence.replies import Failure, FailureKind, Read
from inspector.model.evidence.samples import Sample, Sampling
from inspector.model.settings.target import DEFAULT_SAMPLES, Era, Transport
from inspector.model.text import count
from inspector.model.values import items, same
from inspector.sources.sampler import Request, Sampler
from inspector.sources.wire.client import Client
from inspector.sources.wire.monitor import Monitor

# In a smaller run, samples would use up much of a rate limit that the run itself needs.
_FILES_FOR_OVERLAP = 100
_SMALL_FILE = 64 * limits.KIB
_SHORTEST_TIMEOUT = 5.0
_THROTTLED_SECONDS = 2.0  # of waiting, after which a round stops
_THROTTLED_CLOSING_SECONDS = 20.0  # without this round, the findings may be only symptoms
_RETRY_PAUSE = 0.1  # so that the retries outlast a brief outage
_RETRY_SECONDS = 20.0  # for all retries
_POLL_SECONDS = 0.1
_FAILURES_THAT_STOP = 4  # if no sample has succeeded yet; a timeout counts twice

_THROTTLED = "Sampling stopped early, since the server throttles requests."
_REFUSED = "Sampling stopped early, since the server accepted no further connection."


class SamplingPass:
    """Samples a server in every run, once more if anything disagreed, and then retries what failed."""

    def __init__(self, client: Client, monitor: Monitor, previous: Capture | None, *, is_quick: bool) -> None:
        """A quick run, such as a round of a watch, skips the first round."""
        self._client = client
        self._monitor = monitor
        self._previous = previous
        self._is_quick = is_quick
        self._started = time.monotonic()
        self._sampler: Sampler | None = None
        self._entries = 1  # in one sample's listing
        self._has_opened = False
        self._may_refuse = client.handshake.era is Era.LEGACY
        self._shortfall = ""
        self._is_stopped = False

    def sampling(self) -> Sampling | None:
        """Return the samples so far, or `None` if the run needed none."""
        if self._sampler is None or not (self._has_opened or self._sampler.samples()):
            return None
        return Sampling(self._sampler.samples(), self._shortfall)

    async def overlap(self, listed: Capture) -> None:
        """Take the first round while the run reads its files, if that cannot harm the run."""
        self._sampler_for(listed)
        files = sum(len(skill.entry.rows) for skill in listed.selected_skills())
        # A second session can break a stateful server.
        is_stateless = self._client.handshake.era is Era.MODERN
        if any(_is_costly(page.failure) for page in listed.pages):
            return
        if is_stateless and files >= _FILES_FOR_OVERLAP and self._client.target.concurrency > 1:
            await self._open(listed)

    async def finish(self, capture: Capture) -> None:
        """Take the samples that are still due, once the run has read everything."""
        if any(_is_costly(page.failure) for page in capture.pages):
            return
        await self._open(capture)
        await self._close(capture)
        await self._retry(capture)

    async def _close(self, capture: Capture) -> None:
        """Take the closing round, if anything disagreed."""
        answers = await asyncio.to_thread(Answers, replace(capture, sampling=self.sampling()))
        is_varying = any(variation is not Variation.NONE for variation in answers.variations.values())
        suspects = [*_surprises(capture, answers), *suspect_requests(capture)]
        if not (suspects or is_varying or self._has_moved(capture)):
            return
        follow_up = _FollowUp(capture, suspects)
        for sample in answers.samples:
            follow_up.learn(sample)
        if self._shortfall == _THROTTLED:
            self._is_stopped = False
        await self._round(capture, self._enough, follow_up)

    @property
    def _enough(self) -> int:
        """The samples of a later round. With fewer, a rare replica could pass for a change over time."""
        return max(self._client.target.samples, DEFAULT_SAMPLES)

    async def _retry(self, capture: Capture) -> None:
        """Repeat what failed in the samples, without load, until it is clear whether the failure lasts."""
        sampled = replace(capture, sampling=self.sampling())
        failures = failures_of(sampled)
        if not failures.replies or self._shortfall == _REFUSED:
            return
        split = await asyncio.to_thread(split_of, sampled)
        if split:  # the versions explain it
            return
        sampler = self._sampler_for(capture)
        unread = dict.fromkeys(("resources/read", each.read.uri) for each in failures.replies if each.read)
        files = cycle(unread) if unread else _small_files(capture)

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_RETRY_SECONDS):
                for number in range(1, 2 * self._enough + 1):
                    await asyncio.sleep(_RETRY_PAUSE)
                    requests = list(islice(files, random.randint(1, 2)))
                    sample = await sampler.take(requests, is_closing=True, is_retry=True)
                    failures = SampledFailures(capture, sampler.samples())
                    if any(_is_throttled(each.reply.failure) for each in sample.replies()):
                        self._stop(_THROTTLED)
                        return
                    if failures.is_intermittent or not failures.replies:
                        return
                    if number >= self._enough and not failures.failed_retries:
                        return

    def _has_moved(self, capture: Capture) -> bool:
        """Return whether a quick run should sample: its listing is new, or replicas differed or failed."""
        previous = self._previous
        if not self._is_quick or previous is None:
            return False
        before, now = ([skill.entry.raw for skill in each.skills] for each in (previous, capture))
        return split_of(previous) is not None or failures_of(previous).is_lasting or not same(before, now)

    def _sampler_for(self, capture: Capture) -> Sampler:
        if self._sampler is None:
            # Do not wait the full timeout for a replica that hangs.
            patience = _SHORTEST_TIMEOUT + 10 * (time.monotonic() - self._started)
            timeout = min(self._client.target.timeout, round(patience))
            self._sampler = Sampler(self._client, capture, self._monitor, timeout)
            pages = capture.pages[: limits.SAMPLE_PAGES]
            self._entries = max(1, sum(len(items(page.result, "skills")) for page in pages))
        return self._sampler

    async def _open(self, capture: Capture) -> None:
        if self._has_opened or self._is_quick:
            return
        self._has_opened = True
        await self._round(capture, self._client.target.samples, None)

    async def _round(
        self,
        capture: Capture,
        wanted: int,
        follow_up: "_FollowUp | None",
    ) -> None:
        sampler = self._sampler_for(capture)
        affordable = max(2, limits.SAMPLE_ENTRIES // self._entries)
        if affordable < wanted:
            self._shortfall = self._shortfall or (
                f"The listing is large, so sampling was limited to {count(affordable, 'connection')}."
            )
        numbers = iter(range(min(wanted, affordable)))
        files = _small_files(capture)

        async def take() -> Sample:
            # With a fixed number of requests, a round robin could send every listing to one replica.
            requests = list(islice(files, random.randint(1, 2)))
            if follow_up:
                requests += follow_up.next_requests()
            sample = await sampler.take(requests, is_closing=follow_up is not None)
            if follow_up:
                follow_up.learn(sample)
            if _is_throttled(sample.failure):
                self._stop(_THROTTLED)
            return sample

        async def work() -> None:
            while not self._is_stopped and next(numbers, None) is not None:
                await take()

        async def take_all() -> None:
            # Go one by one until the server has shown that it accepts a second session.
            failures = 0
            while self._may_refuse and not self._is_stopped and next(numbers, None) is not None:
                sample = await take()
                failures += 2 if sample.failure and sample.failure.kind is FailureKind.TIMEOUT else 1
                if is_answered(sample):
                    self._may_refuse = False
                elif failures >= _FAILURES_THAT_STOP:
                    self._stop(_REFUSED)
            async with asyncio.TaskGroup() as group:
                for _ in range(self._at_once(capture)):
                    group.create_task(work())

        pacing = self._client.pacing
        limit = pacing.seconds_waited + (_THROTTLED_CLOSING_SECONDS if follow_up else _THROTTLED_SECONDS)
        async with asyncio.TaskGroup() as group:
            taking = group.create_task(take_all())
            while not taking.done():
                await asyncio.wait([taking], timeout=_POLL_SECONDS)
                if pacing.seconds_waited > limit and taking.cancel():
                    self._stop(_THROTTLED)
                    break

    def _at_once(self, capture: Capture) -> int:
        """Return how many samples may run side by side."""
        if self._client.transport is Transport.SSE:
            return 1  # many such servers keep only their newest stream
        exchanges = (self._monitor.traffic.get(page.exchange) for page in capture.pages)
        largest = max((exchange.response_size for exchange in exchanges if exchange), default=0)
        by_size = min(limits.SAMPLE_ENTRIES_AT_ONCE // self._entries, limits.BYTES_IN_FLIGHT // (largest + 1))
        return max(1, min(self._client.target.concurrency // 2, by_size))

    def _stop(self, reason: str) -> None:
        self._is_stopped = True
        self._shortfall = reason


def _small_files(capture: Capture) -> Iterator[Request]:
    """Return an endless rotation of reads, in random order."""
    files = [
        ("resources/read", row.uri)
        for skill in capture.selected_skills()
        for row in skill.entry.rows
        if row.digest and _is_small(row, skill.reads.get(row.uri))
    ]
    return cycle(random.sample(files, len(files)))


def _is_small(row: ManifestRow, read: Read | None) -> bool:
    """Return whether the file is quick to read. What the run got counts for more than the listed size."""
    size = read.size if read else row.size
    return size is not None and size <= _SMALL_FILE


def _is_throttled(failure: Failure | None) -> bool:
    return failure is not None and failure.kind is FailureKind.THROTTLED


def _is_costly(failure: Failure | None) -> bool:
    """Return whether a request ran into a limit or the timeout, as it would again in each sample."""
    return failure is not None and failure.kind in (FailureKind.LIMIT, FailureKind.TIMEOUT)


def _surprises(capture: Capture, answers: Answers) -> list[Request]:
    """Return the reads whose sampled bytes are not those that the run got."""
    own = {read.uri: read.digest for read in capture.reads()}
    return [
        (method, uri)
        for (method, uri), asked in answers.asked.items()
        if method == "resources/read" and own.get(uri) and any(answer.value != own[uri] for answer in asked)
    ]


class _FollowUp:
    """Chooses the requests of the closing round: the same suspects each time, and each version's files."""

    def __init__(self, capture: Capture, suspects: Sequence[Request]) -> None:
        sizes = {read.uri: read.size or 0 for read in capture.reads()}
        self._suspects: list[Request] = []
        budget = limits.SAMPLE_BYTES
        for method, uri in dict.fromkeys(suspects):
            size = sizes.get(uri, 0) if method == "resources/read" else 0
            if size <= budget and len(self._suspects) < limits.SAMPLE_REQUESTS:
                self._suspects.append((method, uri))
                budget -= size
        self._blobs = capture.blobs
        self._seen = {(row.uri, row.digest) for skill in capture.skills for row in skill.entry.rows}
        self._seen_pages: set[int] = set(map(id, capture.pages))
        self._only = {skill.entry.uri for skill in capture.selected_skills()} if capture.only else None
        self._wanted: dict[tuple[str, str | None], None] = {}

    def learn(self, sample: Sample) -> None:
        """Note the files that a sample lists with a new digest."""
        for page in sample.pages:
            if id(page.reply) in self._seen_pages:
                continue
            self._seen_pages.add(id(page.reply))
            for entry in map(Entry.of, items(page.reply.result, "skills")):
                for row in entry.rows if self._only is None or entry.uri in self._only else ():
                    if (row.uri, row.digest) not in self._seen and (row.size or 0) <= limits.SAMPLE_BYTES:
                        self._wanted[row.uri, row.digest] = None

    def next_requests(self) -> list[Request]:
        missing = (uri for uri, digest in self._wanted if digest not in self._blobs)
        files = islice(dict.fromkeys(missing), limits.SAMPLE_REQUESTS)
        return list(dict.fromkeys([*self._suspects, *(("resources/read", uri) for uri in files)]))
