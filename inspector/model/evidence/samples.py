"""What a server sent on fresh connections, which may reach different replicas."""

from collections.abc import Iterator, Mapping
from dataclasses import field

from inspector.model.evidence.replies import Failure, Read, Reply
from inspector.model.frozen import frozen

PEER = "peer address"


@frozen(slots=True)
class SampledReply:
    """One reply. Replies with the same content share one `reply`, so that it is stored only once."""

    reply: Reply
    # The ticks of a counter that all samples of a run share. They show which reply came before which request.
    sent: int
    received: int
    marks: Mapping[str, str] = field(default_factory=dict)  # the headers and peer that may name a replica
    read: Read | None = None  # set for `resources/read`


@frozen(slots=True)
class Sample:
    """The replies on one fresh connection. The handshake's reply has the failure if it did not open."""

    handshake: SampledReply
    pages: tuple[SampledReply, ...] = ()
    first_page_again: SampledReply | None = None  # shows whether a connection stays with one replica
    others: tuple[SampledReply, ...] = ()  # of `resources/read` and `skills/get`
    is_closing: bool = False  # taken at the end of the run, because something had disagreed
    is_retry: bool = False  # taken after all others, one request at a time, because some had failed
    control: Failure | None = None  # of a trivial request, which a retry sends right after a failure

    @property
    def failure(self) -> Failure | None:
        """Why the sample has no listing."""
        return (self.pages[-1] if self.pages else self.handshake).reply.failure

    def replies(self) -> Iterator[SampledReply]:
        yield from (self.handshake, *self.pages, *self.others)
        if self.first_page_again:
            yield self.first_page_again


@frozen
class Sampling:
    samples: tuple[Sample, ...] = ()
    shortfall: str = ""  # a sentence that says why there are fewer samples than the user asked for

    def reads(self) -> Iterator[Read]:
        return (each.read for sample in self.samples for each in sample.others if each.read)
