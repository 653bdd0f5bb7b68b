"""Finds the requests that failed in samples although they worked in the run, and whether that lasts."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from inspector.checks.replicas.answers import is_answered
from inspector.model import limits
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.evidence.samples import Sample, SampledReply
from inspector.model.values import items

_REPEATS = 3  # fewer failed retries may be chance
# These show a limit of the server or of ours. A sample's timeout is shorter than a host's.
_LIMITS = (FailureKind.THROTTLED, FailureKind.TIMEOUT, FailureKind.LIMIT, FailureKind.STOPPED)


class SampledFailures:
    """The failed reads and listings of a capture's samples that a broken replica would explain."""

    def __init__(self, capture: Capture, samples: Sequence[Sample]) -> None:
        self._capture = capture
        self._files: dict[int, set[str]] = {}  # by the id of a page, since samples share equal pages
        self._was_listed = capture.listed_whole and not capture.draft
        # What refuses even trivial requests may be a limit on connections or on their rate.
        refusals = (sample.handshake.reply.failure or sample.control for sample in samples)
        self._general = {_kind_of(failure) for failure in refusals if failure}
        self.replies = [reply for sample in samples for reply in self._failed_in(sample)]
        # The first failure of each retry, or `None` if it worked. One that shows neither is left out.
        self.retries: list[SampledReply | None] = []
        reads = (each for sample in samples for each in sample.others)
        self.worked = [each for each in reads if each.read and each.read.digest]
        for sample in samples:
            if sample.is_retry:
                failed = next(self._failed_in(sample), None)
                if failed or not any(each.reply.failure for each in sample.replies()):
                    self.retries.append(failed)

    @cached_property
    def _served(self) -> set[str]:
        return {read.uri for read in self._capture.reads() if read.digest}

    @property
    def failed_retries(self) -> list[SampledReply]:
        return [reply for reply in self.retries if reply]

    @property
    def is_intermittent(self) -> bool:
        """Whether retries failed again after one had worked, which no single outage explains."""
        spells = sum(has_failed for has_failed, _ in groupby(map(bool, self.retries)))
        return spells > 1 and len(self.failed_retries) >= _REPEATS

    @property
    def is_lasting(self) -> bool:
        """Whether the failure keeps returning, or has not gone away."""
        return self.is_intermittent or (len(self.retries) >= _REPEATS and all(self.retries[-_REPEATS:]))

    def _failed_in(self, sample: Sample) -> Iterator[SampledReply]:
        failed = [
            each
            for each in sample.others
            if each.read and not each.read.digest and each.read.uri in self._served
            if not self._was_removed(each.read.uri, sample)
        ]
        if self._was_listed and sample.pages and not is_answered(sample):
            failed.insert(0, sample.pages[-1])
        for each in failed:
            failure = each.reply.failure
            if failure is None or not (failure.kind in _LIMITS or _kind_of(failure) in self._general):
                yield each

    def _was_removed(self, uri: str, sample: Sample) -> bool:
        """Return whether the file has left the listing since the run, as after a deploy."""
        pages = [page.reply for page in sample.pages]
        was_listed = self._lists(self._capture.pages[: limits.SAMPLE_PAGES], uri)
        return was_listed and is_answered(sample) and not self._lists(pages, uri)

    def _lists(self, pages: Sequence[Reply], uri: str) -> bool:
        for page in pages:
            if id(page) not in self._files:
                entries = map(Entry.of, items(page.result, "skills"))
                self._files[id(page)] = {row.uri for entry in entries for row in entry.rows}
        return any(uri in self._files[id(page)] for page in pages)


def failures_of(capture: Capture) -> SampledFailures:
    return SampledFailures(capture, capture.sampling.samples if capture.sampling else ())


def _kind_of(failure: Failure) -> Hashable:
    return failure.kind, failure.code, failure.http_status
