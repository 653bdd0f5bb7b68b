"""Gathers sightings into facts: repeats are joined, long texts are cut, and the limit is kept."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from inspector.model.results.review import ReviewItem, ReviewKind
from inspector.model.secrets.known_secrets import start_of
from inspector.model.text import count
from inspector.model.uris import SKILL_FILE
from inspector.review.match import ReviewMatch

MOST_OF_A_KIND = 1_000
_MOST_LINES = 10
_WIDEST = 500
_ORDER = {kind: place for place, kind in enumerate(ReviewKind)}


class Collector:
    def __init__(self) -> None:
        self._facts: dict[tuple[ReviewKind, str, int], ReviewItem] = {}
        self._kept: Counter[ReviewKind] = Counter()
        self.omitted: Counter[ReviewKind] = Counter()

    def add_from_fields(
        self, kind: ReviewKind, uri: str, subject: str, note: str, line: int | None, *, is_served: bool
    ) -> None:
        """Unless it is known already: the file's text, its fields and the listing mostly say the same."""
        key = (kind, uri, _fingerprint(kind, subject, note))
        if key in self._facts:
            return
        self.add(kind, uri, SKILL_FILE, subject, note, line)
        if not is_served and key in self._facts:
            fact = self._facts[key]
            self._facts[key] = replace(fact, note=f"{fact.note}, in the listing".removeprefix(", "))

    def add(
        self, kind: ReviewKind, uri: str, path: str, subject: str, note: str = "", line: int | None = None
    ) -> None:
        fingerprint = _fingerprint(kind, subject, note)
        key = (kind, uri, fingerprint)
        lines: tuple[int, ...] = ()
        if line:
            lines = (line,)
        earlier = self._facts.get(key)
        if earlier:
            lines = tuple(dict.fromkeys(earlier.lines + lines))[:_MOST_LINES]
            self._facts[key] = replace(earlier, lines=lines, count=earlier.count + 1)
        elif self._kept[kind] < MOST_OF_A_KIND:
            self._kept[kind] += 1
            self._facts[key] = ReviewItem(kind, _cut(subject), uri, path, lines, 1, _cut(note), fingerprint)
        else:
            self.omitted[kind] += 1

    def add_all(
        self,
        kind: ReviewKind,
        uri: str,
        path: str,
        text: str,
        sightings: Iterable[ReviewMatch],
        line: int = 1,
    ) -> None:
        """The sightings come in the order of the text, which begins on `line`."""
        counted_to = 0
        for sighting in sightings:
            line += text.count("\n", counted_to, sighting.start)
            counted_to = sighting.start
            self.add(kind, uri, path, sighting.subject, sighting.note, line)

    def facts(self) -> tuple[ReviewItem, ...]:
        return tuple(sorted(self._facts.values(), key=_reading_order))


def _reading_order(fact: ReviewItem) -> tuple[int, bool, str, tuple[int, ...]]:
    return _ORDER[fact.kind], fact.path != SKILL_FILE, fact.path, fact.lines[:1]


def _fingerprint(kind: ReviewKind, subject: str, note: str) -> int:
    if kind is ReviewKind.HOOK:  # on another event, the same command is another hook
        return hash((subject, note))
    return hash(subject)


def _cut(text: str) -> str:
    """It masks too: what invisible characters spell has not been masked before."""
    if len(text) <= _WIDEST:
        return start_of(text, len(text))
    return f"{start_of(text, _WIDEST)}… ({count(len(text) - _WIDEST, 'more character')})"
