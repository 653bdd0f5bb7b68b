"""Searches bytes for strings that may have been escaped, percent-encoded or line-wrapped."""

import bisect
import functools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

from inspector.model.frozen import frozen

Span: TypeAlias = tuple[int, int]

# The most bytes that one byte can become when it is escaped several times over.
LONGEST_ESCAPE = 12

_FEW = 32  # strings, which are faster to search for one by one
_WORD = 4  # bytes in an "I" of a memoryview
_SHORT_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def _unescaped(escape: re.Match[bytes]) -> bytes:
    body = escape[0][1:]
    if len(body) == 1:
        return _SHORT_ESCAPES.get(body, body)
    if body.startswith(b"x"):
        return bytes.fromhex(body[1:].decode())
    character: str = json.loads(b'"%s"' % escape[0])
    return character.encode("utf-8", "surrogatepass")


@frozen
class _Layer:
    """One encoding: the pattern of its escapes, and how to decode one."""

    pattern: re.Pattern[bytes]
    decode: Callable[[re.Match[bytes]], bytes]

    def spans_in_original(self, original: bytes, spans: list[Span]) -> list[Span]:
        """Map spans in the decoded text back to `original`."""
        starts = [0]  # in the decoded text, where the part after each escape starts
        shifts = [0]  # how much later that part starts in the original
        for escape in self.pattern.finditer(original):
            shifts.append(shifts[-1] + len(escape[0]) - len(self.decode(escape)))
            starts.append(escape.end() - shifts[-1])

        def start_of(offset: int) -> int:
            return offset + shifts[bisect.bisect_right(starts, offset) - 1]

        def end_of(offset: int) -> int:
            """Map the end of a span, leaving out a line break that follows it."""
            end = start_of(offset)
            while original[end - 1 : end].isspace():
                end -= 1
            return end

        return [(start_of(start), end_of(end)) for start, end in spans]


_BACKSLASHES = _Layer(
    re.compile(
        rb"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt\\/\"'])"
    ),
    _unescaped,
)
_PERCENTS = _Layer(re.compile(rb"%[0-9a-fA-F]{2}"), lambda escape: bytes.fromhex(escape[0][1:].decode()))
_LINE_BREAKS = _Layer(re.compile(rb"[\r\n]\s*"), lambda _: b"")
# JSON often carries JSON in a string, and a URI is often encoded once too often.
_LAYERS = (_BACKSLASHES, _BACKSLASHES, _PERCENTS, _PERCENTS, _BACKSLASHES, _LINE_BREAKS)


def find_all(wanted: frozenset[bytes], content: bytes, layers: Sequence[_Layer] = _LAYERS) -> list[Span]:
    """Return the spans where any of `wanted` occurs in `content`, however encoded. They may overlap."""
    spans = []
    for needle in _candidates(wanted, content) if len(wanted) > _FEW else wanted:
        start = content.find(needle)
        while start >= 0:
            spans.append((start, start + len(needle)))
            start = content.find(needle, start + len(needle))
    for depth, layer in enumerate(layers, 1):
        decoded, changes = layer.pattern.subn(layer.decode, content)
        if changes:
            deeper = find_all(wanted, decoded, layers[depth:])
            if deeper:
                spans += layer.spans_in_original(content, deeper)
            break
    return spans


def _candidates(wanted: frozenset[bytes], content: bytes) -> set[bytes]:
    """Return those of `wanted` that may occur, in one pass. A run of many targets has many secrets."""
    by_word, unindexed = _index(wanted)
    return unindexed.union(*(by_word[word] for word in by_word.keys() & _words(content)))


@functools.lru_cache(maxsize=8)
def _index(wanted: frozenset[bytes]) -> tuple[dict[int, list[bytes]], set[bytes]]:
    """Index each string by its last four overlapping words. Wherever it occurs, one of them is aligned."""
    by_word = defaultdict(list)
    unindexed = {needle for needle in wanted if len(needle) < 2 * _WORD - 1}
    for needle in wanted - unindexed:
        for shift in range(_WORD):
            by_word[_words(needle[-_WORD - shift :])[0]].append(needle)
    return dict(by_word), unindexed


def _words(content: bytes) -> Sequence[int]:
    return memoryview(content)[: len(content) // _WORD * _WORD].cast("I")
