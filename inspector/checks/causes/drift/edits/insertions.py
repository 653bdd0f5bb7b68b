"""Guesses that text was only added. Each removes exactly as many bytes as the file has gained."""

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
    """Return the start of each span of this length that begins and ends at one of the edges."""
    ends = set(edges)
    return [start for start in edges if start + length in ends]


def anywhere(problem: EditProblem) -> Iterator[Guess]:
    """Try every position. Whole words come first: they are more likely, and give a more readable diff."""
    served = problem.served
    added = problem.added
    if added <= 0:
        return
    tried = set(blocks_of(added, problem.word_edges))
    for start in sorted(tried):
        yield [(start, start + added, b"")]
    for start in range(len(served) - added + 1):
        # Such a cut leaves the same bytes as the one before it.
        is_repeat = start > 0 and served[start - 1] == served[start + added - 1]
        if is_repeat:
            problem.allowance.spend(STEP_COST)
        elif start not in tried:
            yield [(start, start + added, b"")]


def repeated(problem: EditProblem) -> Iterator[Guess]:
    """Remove one text wherever it occurs, as when a name or every link gains a prefix."""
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
    """Remove this number of separate blocks of whole lines, or of words."""
    if problem.added > 0:
        edges = problem.word_edges if of_words else problem.line_starts
        yield from _Blocks(problem, edges).cuts(number, problem.added, 0)


class _Blocks:
    """The ways to divide a number of bytes among blocks that lie between edges and do not touch."""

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
            # After a last line without a newline, what is added begins with that newline.
            starts.add(self._edges[-1] - length)
            self._starts_by_length[length] = sorted(starts, reverse=True)
        for start in self._starts_by_length[length]:
            if start <= after:
                return
            yield [(start, start + length, b"")]
