"""Groups the sampled replies into versions, and finds what tells the versions apart."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from weakref import WeakKeyDictionary

from inspector.checks.replicas.answers import (
    HANDSHAKE,
    MISSING,
    OTHER_PROTOCOL,
    Answers,
    Listing,
    Question,
    Variation,
)
from inspector.checks.replicas.suspects import suspect_requests
from inspector.model.evidence.capture import MODERN_REVISION, Capture, Handshake
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Reply
from inspector.model.evidence.samples import Sample, SampledReply
from inspector.model.frozen import frozen
from inspector.model.values import string

SERVER_INFO = "serverInfo"

Replies = list[tuple[Sample, SampledReply]]
Mark = tuple[str, str]  # a name and a value


@frozen(eq=False)
class ServedVersion:
    """What one group of replicas serves."""

    replies: Replies  # those by which it was counted
    listing: Listing | None = None  # `None` if it has the run's own listing
    own: Mapping[Question, SampledReply] = field(default_factory=dict)  # where only its answers differ
    handshake: Reply | None = None  # `None` unless it is known to come from this version
    marks: Mapping[str, list[str]] = field(default_factory=dict)  # the values that only this version sends
    lacks: str = ""  # what it lacks if it serves no skills at all, such as "the skills extension"


@frozen(eq=False)
class Split:
    """The versions of a server, the most frequent first."""

    answers: Answers
    versions: tuple[ServedVersion, ...]
    skills: frozenset[str]  # the URIs of the skills that differ
    is_lasting: bool  # false if the server changed once during the run
    unattributed: tuple[str, ...] = ()  # each `serverInfo`, if they differ but cannot be matched to versions

    @property
    def total(self) -> int:
        return sum(len(version.replies) for version in self.versions)

    @property
    def offers_differ(self) -> bool:
        """Whether the versions differ in which methods they have."""
        is_declared_alike = self.answers.variations.get(HANDSHAKE, Variation.NONE) is Variation.NONE
        return not is_declared_alike or any(version.lacks for version in self.versions)


_SPLITS: WeakKeyDictionary[Capture, Split | None] = WeakKeyDictionary()


def split_of(capture: Capture) -> Split | None:
    """Return the versions that the samples show, or `None` if they show one."""
    if capture.sampling is None or capture.handshake is None:
        return None
    if capture not in _SPLITS:
        answers = Answers(capture)
        _SPLITS[capture] = _replicas(capture, answers) or _one_change(answers)
    return _SPLITS[capture]


def _replicas(capture: Capture, answers: Answers) -> Split | None:
    questions = answers.questions(Variation.REPLICAS)
    if not questions:
        return None
    listed = [uri for method, uri in questions if method == "skills/list"]
    others = [question for question in questions if question[0] != "skills/list"]
    versions = _by_listing(answers, listed)
    skills = _differing(versions, listed)
    if not skills or len(versions) > max(2, len(answers.listings) // 3):
        # The listings have the same skills in another order, or are new nearly every time.
        if not others:
            return None
        versions = _by_answer(answers, others)
        skills = set()
    skills |= _owners(capture, [uri for _, uri in others])
    if others or not all(version.listing and version.listing.is_whole for version in versions):
        # The listings do not explain all, so a contradiction that no sample asked about may have this cause.
        unasked = (each for each in suspect_requests(capture) if not answers.was_followed_up(each))
        skills |= _owners(capture, [uri for _, uri in unasked])
    if HANDSHAKE in others:
        skills |= {skill.entry.uri for skill in capture.selected_skills() if skill.entry.uri}
        skills |= {uri for _, listing in answers.listings for uri in listing.texts}
    versions.sort(key=lambda version: -len(version.replies))
    return _with_marks(Split(answers, tuple(versions), frozenset(skills), is_lasting=True), capture)


def _one_change(answers: Answers) -> Split | None:
    """Return the listings from before and after a change, if the samples at the end all have a newer one."""
    changed = [uri for method, uri in answers.questions(Variation.ONCE) if method == "skills/list"]
    closing = [(sample, listing) for sample, listing in answers.listings if sample.is_closing]
    closing = [(sample, listing) for sample, listing in closing if listing.is_whole or listing.texts]
    if not changed or not closing or answers.own is None:
        return None
    sample, newest = max(closing, key=lambda pair: pair[0].pages[0].sent)
    versions = [ServedVersion([], answers.own), ServedVersion([(sample, sample.pages[0])], newest)]
    skills = _differing(versions, changed)
    return Split(answers, tuple(versions), frozenset(skills), is_lasting=False) if skills else None


def _differing(versions: Sequence[ServedVersion], uris: Iterable[str]) -> set[str]:
    listings = [version.listing for version in versions if version.listing]
    return {uri for uri in uris if len({listing.value_of(uri) for listing in listings} - {None}) > 1}


def _owners(capture: Capture, files: Collection[str]) -> set[str]:
    """Return the URIs of the skills that have any of these files."""
    wanted = set(files)
    return {
        skill.entry.uri
        for skill in capture.skills
        if skill.entry.uri and (skill.entry.uri in wanted or not wanted.isdisjoint(skill.file_uris()))
    }


def _by_listing(answers: Answers, uris: Sequence[str]) -> list[ServedVersion]:
    """Return a version for each distinct listing."""
    if not uris:
        return []
    usable = [(sample, listing) for sample, listing in answers.listings if _is_usable(listing)]
    keys = {listing: tuple(map(listing.value_of, uris)) for listing in {listing for _, listing in usable}}
    groups: dict[Hashable, Replies] = defaultdict(list)
    listings: dict[Hashable, Listing] = {}
    for sample, listing in usable:
        groups[keys[listing]].append((sample, sample.pages[0]))
        listings.setdefault(keys[listing], listing)
    by_page = _by_page(answers, [sample for sample, _ in usable], set(uris))
    if 1 < len(by_page) <= len(groups) and not _stays_with_one_replica(answers.samples):
        return by_page
    return [_listed(replies, listings[key]) for key, replies in groups.items()]


def _is_usable(listing: Listing) -> bool:
    return listing.is_whole or not listing.pages[-1].failure


def _listed(replies: Replies, listing: Listing) -> ServedVersion:
    lacks = "the skills extension" if listing.pages[0].error_code == METHOD_NOT_FOUND else ""
    return ServedVersion(replies, listing, lacks=lacks)


def _by_page(answers: Answers, samples: Sequence[Sample], uris: set[str]) -> list[ServedVersion]:
    """Return the versions of the page that has the most, for listings whose pages mix replicas.

    Each version gets the other pages that fit it best, or else that are about as frequent.
    """
    positions: dict[int, dict[Hashable, Replies]] = defaultdict(lambda: defaultdict(list))
    keys: dict[int, Hashable] = {}
    for sample in samples:
        for position, page in enumerate(sample.pages):
            if id(page.reply) not in keys:
                texts = answers.texts_of(page.reply)
                own = frozenset((uri, texts[uri]) for uri in texts.keys() & uris)
                keys[id(page.reply)] = (own, page.reply.error_code)
            positions[position][keys[id(page.reply)]].append((sample, page))
    ranked = [sorted(variants.values(), key=len, reverse=True) for variants in positions.values()]
    most_varied = max(ranked, key=len) if ranked else []
    taken = [set(answers.texts_of(replies[0][1].reply)) for replies in most_varied]
    pages: list[list[Reply]] = [[] for _ in most_varied]
    for variants in ranked:
        seen = set().union(*taken)
        for rank, replies in enumerate(most_varied):
            if pages[rank] and string(pages[rank][-1].result, "nextCursor") is None:
                continue
            chosen = replies
            if variants is not most_varied:
                by_rank = variants[rank] if rank < len(variants) else variants[0]
                chosen = _best_fit(answers, [by_rank, *variants], replies, taken[rank], seen)
            pages[rank].append(chosen[0][1].reply)
            taken[rank].update(answers.texts_of(pages[rank][-1]))
    return [
        _listed(replies, answers.listing_of(own)) for replies, own in zip(most_varied, pages, strict=True)
    ]


def _best_fit(
    answers: Answers, variants: Sequence[Replies], version: Replies, taken: set[str], seen: set[str]
) -> Replies:
    """Return the variant of a page that best continues a version, which has `taken` of the `seen` skills."""
    marks = _all_marks(version)

    def misfit(variant: Replies) -> tuple[int, int, int]:
        uris = answers.texts_of(variant[0][1].reply).keys()
        return len(uris & taken), -len(marks & _all_marks(variant)), -len(uris & seen)

    return min(variants, key=misfit)


def _all_marks(replies: Replies) -> set[Mark]:
    return {pair for _, reply in replies for pair in reply.marks.items()}


def _by_answer(answers: Answers, questions: Sequence[Question]) -> list[ServedVersion]:
    """Return a version for each answer to the question that has the most, since the listings agree."""
    question = max(questions, key=lambda each: len({answer.value for answer in answers.asked[each]}))
    groups: dict[str, Replies] = defaultdict(list)
    for answer in answers.asked[question]:
        groups[answer.value].append((answer.sample, answer.source))
    if question != HANDSHAKE:
        return [ServedVersion(replies, own={question: replies[0][1]}) for replies in groups.values()]
    lacks = {MISSING: "the skills extension", OTHER_PROTOCOL: f"protocol {MODERN_REVISION}"}
    return [
        ServedVersion(replies, handshake=replies[0][1].reply, lacks=lacks.get(value, ""))
        for value, replies in groups.items()
    ]


def _stays_with_one_replica(samples: Sequence[Sample]) -> bool:
    """Return whether each connection got the same first page twice, although the first pages differ."""
    pairs = [(sample.pages[0], sample.first_page_again) for sample in samples if sample.pages]
    firsts = {id(first.reply) for first, again in pairs if again}
    return len(firsts) > 1 and all(first.reply is again.reply for first, again in pairs if again)


def _software_in(reply: Reply, like: Handshake) -> str:
    info = replace(like, reply=reply).server_info
    return " ".join(filter(None, (string(info, "name"), string(info, "version"))))


def _with_marks(split: Split, capture: Capture) -> Split:
    """Add to each version the marks that no other version has, and its handshake if that is known."""
    handshake = capture.handshake
    assert handshake is not None
    # Otherwise, a sample's handshake and its later replies may come from different replicas.
    is_sticky = handshake.has_session or _stays_with_one_replica(split.answers.samples)
    seen: list[dict[str, set[str]]] = []
    for version in split.versions:
        values = defaultdict(set)
        for sample, reply in version.replies:
            marks = dict(reply.marks)
            if is_sticky or reply is sample.handshake:
                marks[SERVER_INFO] = _software_in(sample.handshake.reply, handshake)
            for name, value in marks.items():
                if value:
                    values[name].add(value)
        seen.append(values)
    names = sorted({name for values in seen for name in values}, key=lambda name: (name != SERVER_INFO, name))
    telling = [name for name in names if _are_disjoint([values.get(name, {""}) for values in seen])]

    openings = (sample.handshake.reply for sample in split.answers.samples)
    by_software = {_software_in(reply, handshake): reply for reply in openings}
    versions = []
    for version, own in zip(split.versions, seen, strict=True):
        marks_of_version = {name: sorted(own[name]) for name in telling if name in own}
        opening = version.handshake
        if opening is None and is_sticky:
            opening = version.replies[0][0].handshake.reply
        elif opening is None and SERVER_INFO in marks_of_version:
            opening = by_software.get(marks_of_version[SERVER_INFO][0])
        versions.append(replace(version, marks=marks_of_version, handshake=opening))
    software = by_software.keys() - {""}
    unattributed = sorted(software) if len(software) > 1 and SERVER_INFO not in telling else []
    return replace(split, versions=tuple(versions), unattributed=tuple(unattributed))


def _are_disjoint(sets: Sequence[set[str]]) -> bool:
    return len(set().union(*sets)) == sum(map(len, sets))
