"""The matches that scanners yield, and how they are merged into review items."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from inspector.model.results.review import ReviewItem, ReviewKind
from inspector.model.secrets.known_secrets import masked_prefix
from inspector.model.text import count
from inspector.model.uris import SKILL_FILE

MAX_PER_KIND = 1_000
_MAX_LINES = 10
_MAX_LENGTH = 500
_ORDER = {kind: index for index, kind in enumerate(ReviewKind)}


class ReviewMatch(NamedTuple):
    start: int  # an offset into the text that was scanned
    subject: str
    note: str = ""


class Collector:
    """A skill's review items. It merges repeats, cuts long texts and limits the items of each kind."""

    def __init__(self) -> None:
        self._items: dict[tuple[ReviewKind, str, int], ReviewItem] = {}
        self._counts: Counter[ReviewKind] = Counter()
        self.omitted: Counter[ReviewKind] = Counter()

    def add_from_fields(
        self, kind: ReviewKind, uri: str, subject: str, note: str, line: int | None, *, is_served: bool
    ) -> None:
        """Add a frontmatter item, unless it was already found in the file's text or in either frontmatter."""
        key = (kind, uri, _fingerprint(kind, subject, note))
        if key in self._items:
            return
        self.add(kind, uri, SKILL_FILE, subject, note, line)
        if not is_served and key in self._items:
            item = self._items[key]
            self._items[key] = replace(item, note=f"{item.note}, in the listing".removeprefix(", "))

    def add(
        self, kind: ReviewKind, uri: str, path: str, subject: str, note: str = "", line: int | None = None
    ) -> None:
        fingerprint = _fingerprint(kind, subject, note)
        key = (kind, uri, fingerprint)
        lines: tuple[int, ...] = ()
        if line:
            lines = (line,)
        earlier = self._items.get(key)
        if earlier:
            lines = tuple(dict.fromkeys(earlier.lines + lines))[:_MAX_LINES]
            self._items[key] = replace(earlier, lines=lines, count=earlier.count + 1)
        elif self._counts[kind] < MAX_PER_KIND:
            self._counts[kind] += 1
            self._items[key] = ReviewItem(kind, _cut(subject), uri, path, lines, 1, _cut(note), fingerprint)
        else:
            self.omitted[kind] += 1

    def add_all(
        self,
        kind: ReviewKind,
        uri: str,
        path: str,
        text: str,
        matches: Iterable[ReviewMatch],
        line: int = 1,
    ) -> None:
        """Add matches, which must be sorted by offset. `line` is the line of the file where `text` begins."""
        counted_to = 0
        for match in matches:
            line += text.count("\n", counted_to, match.start)
            counted_to = match.start
            self.add(kind, uri, path, match.subject, match.note, line)

    def items(self) -> tuple[ReviewItem, ...]:
        return tuple(sorted(self._items.values(), key=_reading_order))


def _reading_order(item: ReviewItem) -> tuple[int, bool, str, tuple[int, ...]]:
    return _ORDER[item.kind], item.path != SKILL_FILE, item.path, item.lines[:1]


def _fingerprint(kind: ReviewKind, subject: str, note: str) -> int:
    if kind is ReviewKind.HOOK:  # on another event, the same command is another hook
        return hash((subject, note))
    return hash(subject)


def _cut(text: str) -> str:
    """Shorten a text and mask its secrets. Text decoded from invisible characters has not been masked yet."""
    if len(text) <= _MAX_LENGTH:
        return masked_prefix(text, len(text))
    return f"{masked_prefix(text, _MAX_LENGTH)}… ({count(len(text) - _MAX_LENGTH, 'more character')})"
