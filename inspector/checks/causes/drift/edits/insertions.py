"""Guesses for an edit that only added text. Each guess removes as many bytes as the file has gained."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from inspector.checks.causes.drift.edits.problem import STEP_COST, EditProblem, Guess

_LONGEST_REPEATED = 200
_MAX_REPEATS = 200


def at_either_end(problem: EditProblem) -> Iterator[Guess]:
    if problem.added > 0:
        size = len(problem.served)
        yield [(size - problem.added, size, b"")]
        yield [(0, problem.added, b"")]


def whole_lines(problem: EditProblem) -> Iterator[Guess]:
    if problem.added > 0:
        for start in blocks_of(problem.added, problem.line_starts):
            yield [(start, start + problem.added, b"")]


def blocks_of(length: int, edges: Sequence[int]) -> list[int]:
    """Return the start of each span of this length that begins and ends at offsets in `edges`."""
    ends = set(edges)
    return [start for start in edges if start + length in ends]


def anywhere(problem: EditProblem) -> Iterator[Guess]:
    """Try an insertion at every position. Whole words come first, being likelier and clearer in a diff."""
    served = problem.served
    added = problem.added
    if added <= 0:
        return
    tried = set(blocks_of(added, problem.word_edges))
    for start in sorted(tried):
        yield [(start, start + added, b"")]
    for start in range(len(served) - added + 1):
        # If the byte before the cut equals its last byte, the previous cut had the same result.
        is_repeat = start > 0 and served[start - 1] == served[start + added - 1]
        if is_repeat:
            problem.allowance.spend(STEP_COST)
        elif start not in tried:
            yield [(start, start + added, b"")]


def repeated(problem: EditProblem) -> Iterator[Guess]:
    """Try removing one string wherever it occurs, for an edit such as a prefix added to every link."""
    served = problem.served
    for times in range(2, min(problem.added, _MAX_REPEATS) + 1):
        length, rest = divmod(problem.added, times)
        if rest or length > _LONGEST_REPEATED:
            continue
        edges = problem.word_edges
        problem.allowance.spend(len(edges) * 4 * STEP_COST)
        places: dict[bytes, list[int]] = defaultdict(list)
        for start in blocks_of(length, edges):
            same = places[served[start : start + length]]
            if not same or same[-1] + length <= start:
                same.append(start)
        for starts in places.values():
            if len(starts) == times:
                yield [(start, start + length, b"") for start in starts]


def blocks(problem: EditProblem, number: int, *, of_words: bool = False) -> Iterator[Guess]:
    """Try removing `number` separate blocks of whole lines, or of whole words."""
    if problem.added > 0:
        edges = problem.word_edges if of_words else problem.line_starts
        yield from _Blocks(problem, edges).cuts(number, problem.added, 0)


class _Blocks:
    """Finds sets of separate blocks with a given total length. Blocks start and end at offsets in `edges`."""

    def __init__(self, problem: EditProblem, edges: list[int]) -> None:
        self._allowance = problem.allowance
        self._edges = edges
        self._ends = set(edges)
        self._starts_by_length: dict[int, list[int]] = {}

    def cuts(self, number: int, length: int, first_edge: int) -> Iterator[Guess]:
        edges = self._edges
        for first in range(first_edge, len(edges)):
            start = edges[first]
            for last in range(first + 1, len(edges)):
                self._allowance.spend(4 * STEP_COST)
                end = edges[last]
                rest = length - (end - start)
                if rest <= 0:
                    break
                if number == 2:
                    later = self._last_blocks(rest, end)
                else:
                    later = self.cuts(number - 1, rest, last + 1)
                for others in later:
                    yield [(start, end, b""), *others]

    def _last_blocks(self, length: int, after: int) -> Iterator[Guess]:
        if length not in self._starts_by_length:
            self._allowance.spend(len(self._edges) * STEP_COST // 2)
            starts = {start for start in self._edges if start + length in self._ends}
            # If the old file had no final newline, the appended text begins with a newline.
            starts.add(self._edges[-1] - length)
            self._starts_by_length[length] = sorted(starts, reverse=True)
        for start in self._starts_by_length[length]:
            if start <= after:
                return
            yield [(start, start + length, b"")]
