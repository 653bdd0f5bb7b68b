"""Undoes known changes on the served bytes until the result hashes to the listed digest."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import islice

from inspector.checks.causes.drift.reversible import hashed_forms, invisible, transfer
from inspector.checks.causes.drift.reversible.change import ReversibleChange, Stage
from inspector.model.frozen import frozen
from inspector.model.limits import MIB

CHANGES = (*transfer.CHANGES, *invisible.CHANGES, *hashed_forms.CHANGES)

_MAX_CHANGES = 3
# The listed size may be wrong too, so the simplest guesses are also tried regardless of their size.
_GUESSES_WITHOUT_SIZE = 40
_BYTES_WITHOUT_SIZE = 128 * MIB
# Combining changes keeps copies in memory, which is not worth it for a file that no host accepts.
_COMBINED_BYTES = 32 * MIB
_MOVED_BY_ENDS = 16  # the most bytes that changes to the ends and the BOM add or remove


@frozen
class Guess:
    """Candidate listed bytes, and the changes that were undone to get them."""

    changes: tuple[ReversibleChange, ...]
    content: bytes


def search(
    served: bytes, listed: bytes, size: int | None, changes: Sequence[ReversibleChange]
) -> Guess | None:
    """Find the fewest changes to undo to reach the raw SHA-256 `listed`. Guesses of `size` bytes go first."""
    for guess in _guesses(served, size, changes):
        if hashlib.sha256(guess.content).digest() == listed:
            return guess
    return None


def _guesses(served: bytes, size: int | None, changes: Sequence[ReversibleChange]) -> Iterator[Guess]:
    searcher = _Searcher(served, changes)
    affordable = _BYTES_WITHOUT_SIZE // max(len(served), 1)
    if size is None:
        yield from islice(searcher.simplest_first(None), affordable)
        return
    yield from (guess for guess in searcher.simplest_first(size) if len(guess.content) == size)
    yield from islice(searcher.simplest_first(None), min(affordable, _GUESSES_WITHOUT_SIZE))
    if len(served) <= MIB:
        common = _Searcher(served, [change for change in changes if change.is_common])
        yield from (guess for guess in common.simplest_first(None) if len(guess.changes) > 1)


def undo(changes: Sequence[ReversibleChange], listed: bytes, served: bytes) -> bytes | None:
    """Undo these changes on `served`. Return the result that has the listed digest, if any."""
    if not changes:
        return served if hashlib.sha256(served).digest() == listed else None
    for attempt in changes[0].attempts(served):
        content = undo(changes[1:], listed, attempt)
        if content is not None:
            return content
    return None


class _Searcher:
    """Generates guesses at the listed bytes, starting with those that undo the fewest changes."""

    def __init__(self, served: bytes, changes: Sequence[ReversibleChange]) -> None:
        self._max_changes = _MAX_CHANGES
        if len(served) > _COMBINED_BYTES:
            self._max_changes = 1
        self._whole = [change for change in changes if change.stage < Stage.ENDS]
        self._ends = [change for change in changes if change.stage in (Stage.ENDS, Stage.BOM)]
        self._forms = [change for change in changes if isinstance(change, hashed_forms.HashedForm)]
        # "Bodies" are the costly guesses, which convert the whole file. The index is their number of changes.
        self._bodies = [[Guess((), served)]]
        self._characters: dict[int, int] = {}

    def simplest_first(self, size: int | None) -> Iterator[Guess]:
        for total in range(1, self._max_changes + 1):
            for used in range(total, -1, -1):
                for body in self._bodies_with(used):
                    yield from self._completed(body, total - used, size)

    def _bodies_with(self, used: int) -> list[Guess]:
        if used == len(self._bodies):
            self._bodies.append(
                [guess for body in self._bodies[-1] for guess in _extended(body, self._whole)]
            )
        return self._bodies[used]

    def _completed(self, body: Guess, more: int, size: int | None) -> Iterator[Guess]:
        """Yield `body` extended by exactly `more` changes of the stages ENDS, BOM and FORM."""
        if more == 0:
            yield body
            return
        if size is None or abs(len(body.content) - size) <= _MOVED_BY_ENDS or _is_padded(body.content):
            yield from self._with_ends(body, more)
            # The size rules out no hashed form here, and a large file is too slow to try with them all.
            if more > 1 and len(body.content) > MIB:
                return
        forms = [form for form in self._forms if size is None or self._can_reach(form, body, size)]
        if forms:
            for guess in self._with_ends(body, more - 1):
                yield from _extended(guess, forms)

    def _with_ends(self, guess: Guess, more: int) -> Iterator[Guess]:
        """Yield the guess with exactly `more` changes to its ends or its BOM."""
        if more == 0:
            yield guess
        elif more == 1:
            yield from _extended(guess, self._ends)
        elif more == 2:
            before_bom = [end for end in self._ends if end.stage is Stage.ENDS]
            for extended in _extended(guess, before_bom):
                yield from _extended(extended, self._ends)

    def _can_reach(self, form: hashed_forms.HashedForm, body: Guess, size: int) -> bool:
        if form.sizes is None:
            return False
        if id(body) not in self._characters:
            self._characters[id(body)] = _count_characters(body.content)
        least, most = form.sizes(len(body.content), self._characters[id(body)])
        return least - _MOVED_BY_ENDS <= size <= most + _MOVED_BY_ENDS


def _count_characters(content: bytes) -> int:
    if content.isascii():
        return len(content)
    return len(content.decode(errors="replace"))


def _is_padded(content: bytes) -> bool:
    return content.endswith(b"\0") or content[-4:].isspace() or content[:4].isspace()


def _extended(guess: Guess, changes: Sequence[ReversibleChange]) -> Iterator[Guess]:
    for change in changes:
        if not guess.changes or change.stage > guess.changes[-1].stage:
            for content in change.attempts(guess.content):
                yield Guess((*guess.changes, change), content)
