"""One file whose edit is sought, and how guesses at it are tried and paid for."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from inspector.model.evidence.edits import Splice
from inspector.model.limits import KIB, MIB
from inspector.model.values import Json

# Start, end and old bytes. Plain tuples, since a search makes millions.
Cut: TypeAlias = tuple[int, int, bytes]
Guess: TypeAlias = Sequence[Cut]

# Work is counted in bytes hashed. Python's own steps are charged as the bytes that take as long.
GUESS_COST = 2 * KIB
STEP_COST = 160
_BETWEEN_CHECKPOINTS = 32 * MIB


class Spent(Exception):
    """The allowance has run out."""


class Allowance:
    def __init__(self, most: int, checkpoint: Callable[[], None]) -> None:
        self.spent = 0
        self._most = most
        self._checkpoint = checkpoint
        self._next_check = 0

    def spend(self, cost: int) -> None:
        self.spent += cost
        if self.spent < self._next_check:
            return
        if self.spent > self._most:
            self.spent -= cost
            raise Spent
        self._checkpoint()
        self._next_check = min(self._most + 1, self.spent + _BETWEEN_CHECKPOINTS)


@dataclass(frozen=True)
class EditProblem:
    served: bytes
    listed: bytes  # the raw SHA-256
    added: int  # the served size less the listed one
    old_fields: dict[str, Json] | None  # of a SKILL.md, the listed frontmatter
    allowance: Allowance

    @cached_property
    def line_starts(self) -> list[int]:
        """With the end of the file."""
        self.allowance.spend(self.served.count(b"\n") * 4 * STEP_COST)
        starts = [0, *(found.end() for found in re.finditer(b"\n", self.served))]
        if starts[-1] != len(self.served):
            starts.append(len(self.served))
        return starts

    @cached_property
    def word_edges(self) -> list[int]:
        """Where a word or a run of spaces begins or ends."""
        self.allowance.spend(len(self.served) * 2 * STEP_COST)
        edges = {found.start() for found in re.finditer(rb"[\w\x80-\xff]+| +|.", self.served, re.DOTALL)}
        return sorted(edges | {len(self.served)})

    def solve(self, guesses: Iterable[Guess]) -> tuple[Splice, ...] | None:
        """The first guess that gives the listed digest. Raises `Spent`.

        What lies before a guess is hashed once for all that follow it, so give them in the order of the file.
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
