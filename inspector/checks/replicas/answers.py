"""Lines up the answers that samples got to the same question, and says how they vary over time."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property

from inspector.model.evidence.capture import EXTENSION, Capture
from inspector.model.evidence.entry_content import entry_text
from inspector.model.evidence.replies import METHOD_NOT_FOUND, NOT_FOUND_CODES, Reply
from inspector.model.evidence.samples import Sample, SampledReply
from inspector.model.frozen import frozen
from inspector.model.values import Json, items, member, string

MISSING = "missing"  # the answer of a replica that lacks the skill, the file or the extension
OTHER_PROTOCOL = "other protocol"
HANDSHAKE = ("handshake", "")

_UNSUPPORTED_REVISION = -32022
_MOST_CHANGES = 2  # more values than this, none of which returns, are not one deploy

Question = tuple[str, str]  # a method and a URI; for `skills/list`, the URI of one skill in the listing


class Variation(Enum):
    NONE = auto()
    REPLICAS = auto()  # answers alternate, and still do at the end of the run
    ONCE = auto()  # one answer gave way to another
    OTHER = auto()  # such as content that changes on every request, or with the clock


@frozen(slots=True)
class SampledAnswer:
    value: str
    sample: Sample
    source: SampledReply


@frozen(eq=False)
class Listing:
    """The pages that one client got in a row. They may come from different replicas."""

    pages: tuple[Reply, ...]
    texts_of: Callable[[Reply], Mapping[str, str]]

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """The content of each entry, by URI. A run whose listings are all the same never needs it."""
        return {uri: text for page in self.pages for uri, text in self.texts_of(page).items()}

    @cached_property
    def is_whole(self) -> bool:
        last = self.pages[-1]
        if last.failure:
            return len(self.pages) == 1 and last.error_code == METHOD_NOT_FOUND
        return isinstance(member(last.result, "skills"), list) and last.result.get("nextCursor") is None

    def value_of(self, uri: str) -> str | None:
        """Return the entry's content, `MISSING`, or `None` if it may be on another page."""
        return self.texts.get(uri, MISSING if self.is_whole else None)


class Answers:
    """The questions to which a capture has more than one answer."""

    def __init__(self, capture: Capture) -> None:
        self.samples = capture.sampling.samples if capture.sampling else ()
        self._only = {skill.entry.uri for skill in capture.selected_skills()} if capture.only else None
        self._texts: dict[int, dict[str, str]] = {}
        self._listings: dict[tuple[int, ...], Listing] = {}
        self.own = self.listing_of(capture.pages) if capture.pages and self.samples else None
        self.listings = [
            (sample, self.listing_of([page.reply for page in sample.pages]))
            for sample in self.samples
            if sample.pages
        ]
        openings = (sample.handshake.reply for sample in self.samples)
        self.has_modern = any(each.method == "server/discover" and not each.failure for each in openings)
        self.asked: dict[Question, list[SampledAnswer]] = defaultdict(list)
        self._add_requests()
        self.variations = {question: _variation(answers) for question, answers in self.asked.items()}
        self._add_entries()

    def questions(self, *wanted: Variation) -> list[Question]:
        return [question for question, variation in self.variations.items() if variation in wanted]

    def was_followed_up(self, question: Question) -> bool:
        return any(answer.sample.is_closing for answer in self.asked.get(question, ()))

    def listing_of(self, pages: Sequence[Reply]) -> Listing:
        key = tuple(map(id, pages))
        if key not in self._listings:
            self._listings[key] = Listing(tuple(pages), self.texts_of)
        return self._listings[key]

    def texts_of(self, page: Reply) -> Mapping[str, str]:
        if id(page) not in self._texts:
            entries = ((string(entry, "uri"), entry) for entry in items(page.result, "skills"))
            self._texts[id(page)] = {
                uri: entry_text(entry)
                for uri, entry in entries
                if uri and (self._only is None or uri in self._only)
            }
        return self._texts[id(page)]

    def _add_requests(self) -> None:
        for sample in self.samples:
            if value := _declaration_in(sample.handshake.reply):
                if self.has_modern and sample.handshake.reply.method == "initialize":
                    value = OTHER_PROTOCOL
                self.asked[HANDSHAKE].append(SampledAnswer(value, sample, sample.handshake))
            for each in sample.others:
                if value := _value_of(each):
                    question = (each.reply.method, string(each.reply.params, "uri") or "")
                    self.asked[question].append(SampledAnswer(value, sample, each))

    def _add_entries(self) -> None:
        listings = list(self._listings.values())
        if len(listings) < 2:
            return
        # Skills that split the listings in the same way vary in the same way, so each way is judged once.
        known: dict[tuple[int | None, ...], Variation] = {}
        for uri in dict.fromkeys(uri for listing in listings for uri in listing.texts):
            values = [listing.value_of(uri) for listing in listings]
            if len(set(values) - {None}) < 2:
                continue
            split = tuple(values.index(value) if value else None for value in values)
            if split not in known:
                known[split] = self._entry_variation(uri)
            self.variations["skills/list", uri] = known[split]

    def _entry_variation(self, uri: str) -> Variation:
        answers = []
        for sample, listing in self.listings:
            if value := listing.value_of(uri):
                whole = SampledReply(sample.pages[0].reply, sample.pages[0].sent, sample.pages[-1].received)
                answers.append(SampledAnswer(value, sample, whole))
        return _variation(answers, self.own.value_of(uri) if self.own else None)


def _variation(answers: Sequence[SampledAnswer], earlier: str | None = None) -> Variation:
    """Say how the answers vary. `earlier` is the answer that the run got before any sample."""
    counts = Counter(answer.value for answer in answers)
    values = len({*counts, earlier} - {None})
    if values < 2:
        return Variation.NONE
    closing = [answer for answer in answers if answer.sample.is_closing]
    is_still_split = len({answer.value for answer in closing}) > 1
    if is_still_split and len(counts) <= max(2, len(answers) // 3) and _alternate(answers):
        return Variation.REPLICAS
    return Variation.ONCE if values <= _MOST_CHANGES else Variation.OTHER


def _alternate(answers: Iterable[SampledAnswer]) -> bool:
    """Return whether two answers each came after the other, which no single change explains."""
    first_received: dict[str, int] = {}
    last_sent: dict[str, int] = {}
    for answer in answers:
        source = answer.source
        first_received[answer.value] = min(first_received.get(answer.value, source.received), source.received)
        last_sent[answer.value] = max(last_sent.get(answer.value, 0), source.sent)
    return any(
        one != other and first_received[one] < last_sent[other] and first_received[other] < last_sent[one]
        for one in last_sent
        for other in last_sent
    )


def _declaration_in(reply: Reply) -> str | None:
    """Return how a handshake declares the extension, or `None` if the server did not answer."""
    if reply.failure:
        is_other_protocol = reply.error_code in (METHOD_NOT_FOUND, _UNSUPPORTED_REVISION)
        if reply.method == "server/discover" and (is_other_protocol or reply.failure.http_status == 400):
            return OTHER_PROTOCOL
        return None
    declaration: Json = member(reply.result, "capabilities", "extensions", EXTENSION)
    if not isinstance(declaration, dict):
        return MISSING
    return json.dumps({"directoryRead": declaration.get("directoryRead") is True})


def _value_of(sampled: SampledReply) -> str | None:
    """Return the content of a read or of `skills/get`. An error that may be temporary is no answer."""
    reply = sampled.reply
    if reply.failure:
        return MISSING if reply.error_code in NOT_FOUND_CODES else None
    if sampled.read:
        return sampled.read.digest
    return entry_text(member(reply.result, "skill"))


def is_answered(sample: Sample) -> bool:
    """Return whether the sample shows which skills a replica serves."""
    if not sample.pages:
        return _declaration_in(sample.handshake.reply) is not None
    if sample.failure:
        return sample.failure.code == METHOD_NOT_FOUND
    return isinstance(member(sample.pages[-1].reply.result, "skills"), list)
