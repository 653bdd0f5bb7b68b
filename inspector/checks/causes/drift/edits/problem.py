"""The search for one file's edit: how guesses are tried, and charged to a budget."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

from inspector.model.evidence.edits import Splice
from inspector.model.frozen import frozen
from inspector.model.limits import KIB, MIB
from inspector.model.values import Json

# A cut replaces served[start:end] with the old bytes. It is a plain tuple, since a search makes millions.
Cut: TypeAlias = tuple[int, int, bytes]
Guess: TypeAlias = Sequence[Cut]

# Work is counted in bytes hashed. Other work is charged as the bytes that take as long to hash.
GUESS_COST = 2 * KIB
STEP_COST = 160
_BETWEEN_CHECKPOINTS = 32 * MIB


class BudgetSpent(Exception):
    """Raised when an `Allowance` has run out."""


class Allowance:
    """A budget of work, which calls `checkpoint` at intervals so that the search can be stopped."""

    def __init__(self, limit: int, checkpoint: Callable[[], None]) -> None:
        self.spent = 0
        self._limit = limit
        self._checkpoint = checkpoint
        self._next_check = 0

    def spend(self, cost: int) -> None:
        self.spent += cost
        if self.spent < self._next_check:
            return
        if self.spent > self._limit:
            self.spent -= cost
            raise BudgetSpent
        self._checkpoint()
        self._next_check = min(self._limit + 1, self.spent + _BETWEEN_CHECKPOINTS)


@frozen
class EditProblem:
    """A served file, and what the listing says about its earlier version."""

    served: bytes
    listed: bytes  # the raw SHA-256
    added: int  # the served size minus the listed one
    old_fields: dict[str, Json] | None  # the listed frontmatter, if the file is a SKILL.md
    allowance: Allowance

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line, and of the end of the file."""
        self.allowance.spend(self.served.count(b"\n") * 4 * STEP_COST)
        starts = [0, *(found.end() for found in re.finditer(b"\n", self.served))]
        if starts[-1] != len(self.served):
            starts.append(len(self.served))
        return starts

    @cached_property
    def word_edges(self) -> list[int]:
        """The offsets where a word or a run of spaces begins or ends."""
        self.allowance.spend(len(self.served) * 2 * STEP_COST)
        edges = {found.start() for found in re.finditer(rb"[\w\x80-\xff]+| +|.", self.served, re.DOTALL)}
        return sorted(edges | {len(self.served)})

    def solve(self, guesses: Iterable[Guess]) -> tuple[Splice, ...] | None:
        """Return the first guess that matches the listed digest. Raise `BudgetSpent` if the budget runs out.

        Pass guesses in file order: the bytes before a guess are then hashed only once.
        """
        served = memoryview(self.served)
        before = hashlib.sha256()
        reached = 0
        for guess in guesses:
            first = guess[0][0]
            if first < reached:
                before = hashlib.sha256()
                reached = 0
            self.allowance.spend(len(served) - reached - self.added + GUESS_COST)
            if first > reached:
                before.update(served[reached:first])
                reached = first
            attempt = before.copy()
            position = first
            for start, end, old in guess:
                if start > position:
                    attempt.update(served[position:start])
                if old:
                    attempt.update(old)
                position = end
            attempt.update(served[position:])
            if attempt.digest() == self.listed:
                return tuple(Splice(start, end, old.decode()) for start, end, old in guess)
        return None
