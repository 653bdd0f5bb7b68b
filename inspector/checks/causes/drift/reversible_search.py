"""Undoes known changes on the served bytes until the result hashes to the listed digest."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from inspector.checks.causes.drift.reversible import ReversibleChange, Stage
from inspector.model.limits import MIB

MOST_CHANGES = 3
# The listed size may be wrong too, so the simplest guesses are also tried without it.
_BLIND_GUESSES = 40
_EVERYDAY = ("line-endings", "final-newline", "bom", "unicode-normalisation")  # in any combination
_BLIND_BYTES = 128 * MIB
# Bodies are held while their variants are tried, which is not worth it for a file that no host takes.
_COMBINED_BYTES = 32 * MIB
_MOVED_BY_ENDS = 16


@dataclass(frozen=True)
class Guess:
    changes: tuple[ReversibleChange, ...]
    content: bytes


def search(
    served: bytes, listed: bytes, size: int | None, changes: Sequence[ReversibleChange]
) -> Guess | None:
    """`listed` is the raw SHA-256. Of the explanations with the listed size, the shortest wins."""
    for guess in _guesses(served, size, changes):
        if hashlib.sha256(guess.content).digest() == listed:
            return guess
    return None


def _guesses(served: bytes, size: int | None, changes: Sequence[ReversibleChange]) -> Iterator[Guess]:
    searcher = _Searcher(served, changes)
    affordable = _BLIND_BYTES // max(len(served), 1)
    if size is None:
        yield from islice(searcher.simplest_first(None), affordable)
        return
    yield from (guess for guess in searcher.simplest_first(size) if len(guess.content) == size)
    yield from islice(searcher.simplest_first(None), min(affordable, _BLIND_GUESSES))
    if len(served) <= MIB:
        everyday = _Searcher(served, [change for change in changes if change.name in _EVERYDAY])
        yield from (guess for guess in everyday.simplest_first(None) if len(guess.changes) > 1)


def undo_again(changes: Sequence[ReversibleChange], listed: bytes, served: bytes) -> bytes | None:
    """The content of the guess that `search` found with these changes."""
    if not changes:
        return served if hashlib.sha256(served).digest() == listed else None
    for attempt in changes[0].attempts(served):
        content = undo_again(changes[1:], listed, attempt)
        if content is not None:
            return content
    return None


class _Searcher:
    def __init__(self, served: bytes, changes: Sequence[ReversibleChange]) -> None:
        self._most = MOST_CHANGES
        if len(served) > _COMBINED_BYTES:
            self._most = 1
        self._whole = [change for change in changes if change.stage < Stage.ENDS]
        self._ends = [change for change in changes if change.stage in (Stage.ENDS, Stage.BOM)]
        self._forms = [change for change in changes if change.stage is Stage.FORM]
        # By their number of changes: the guesses that rework the whole file, which are the costly ones.
        self._bodies = [[Guess((), served)]]
        self._characters: dict[int, int] = {}

    def simplest_first(self, size: int | None) -> Iterator[Guess]:
        for total in range(1, self._most + 1):
            for used in range(total, -1, -1):
                for body in self._bodies_with(used):
                    yield from self._finished(body, total - used, size)

    def _bodies_with(self, used: int) -> list[Guess]:
        if used == len(self._bodies):
            self._bodies.append(
                [guess for body in self._bodies[-1] for guess in _extended(body, self._whole)]
            )
        return self._bodies[used]

    def _finished(self, body: Guess, more: int, size: int | None) -> Iterator[Guess]:
        """The body with exactly `more` changes of the later stages."""
        if more == 0:
            yield body
            return
        if size is None or abs(len(body.content) - size) <= _MOVED_BY_ENDS or _is_padded(body.content):
            yield from self._with_ends(body, more)
            # Here the size rules no form out, and trying each with each ending takes too long.
            if more > 1 and len(body.content) > MIB:
                return
        forms = [form for form in self._forms if size is None or self._can_reach(form, body, size)]
        if forms:
            for guess in self._with_ends(body, more - 1):
                yield from _extended(guess, forms)

    def _with_ends(self, guess: Guess, more: int) -> Iterator[Guess]:
        if more == 0:
            yield guess
        elif more == 1:
            yield from _extended(guess, self._ends)
        elif more == 2:
            before_bom = [end for end in self._ends if end.stage is Stage.ENDS]
            for extended in _extended(guess, before_bom):
                yield from _extended(extended, self._ends)

    def _can_reach(self, form: ReversibleChange, body: Guess, size: int) -> bool:
        content = body.content
        if id(body) not in self._characters:
            self._characters[id(body)] = _count_characters(content)
        least, most = form.sizes(len(content), self._characters[id(body)])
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
