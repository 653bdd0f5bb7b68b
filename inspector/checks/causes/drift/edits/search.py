"""Divides a run's hashing budget among its unexplained files, and tries the most likely edits first.

The budget is counted in bytes and not in seconds, so that every machine finds the same edits.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from operator import attrgetter

from inspector.checks.causes.drift.edits import insertions, numbers, typos
from inspector.checks.causes.drift.edits.old_frontmatter import old_frontmatter
from inspector.checks.causes.drift.edits.problem import Allowance, BudgetSpent, EditProblem, Guess
from inspector.model import limits
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.edits import Budget, EditSearch
from inspector.model.frozen import frozen
from inspector.model.limits import MIB
from inspector.model.values import Json


@frozen
class EditKind:
    title: str
    guesses: Callable[[EditProblem], Iterable[Guess]]
    budget: int = limits.EDIT_SEARCH_FILE  # a cap for each file, so that later kinds are tried too
    is_on_request: bool = False  # tried only if the user asks for a longer search


# The budgets before "an insertion anywhere" are small enough for it to try every position in a 64 KiB file.
KINDS = (
    EditKind("text added at either end", insertions.at_either_end),
    EditKind("lines added", insertions.whole_lines, 64 * MIB),
    EditKind("the listed frontmatter", old_frontmatter, 64 * MIB),
    EditKind("a changed version or date", partial(numbers.changed_numbers, are_plain=False), 64 * MIB),
    EditKind("an insertion anywhere", insertions.anywhere),
    EditKind("one text added in several places", insertions.repeated, 128 * MIB),
    EditKind("a changed number", partial(numbers.changed_numbers, are_plain=True), 128 * MIB),
    EditKind("swapped, doubled or capital letters", typos.likely_typos),
    EditKind("any one character", typos.any_character),
    EditKind("two blocks of lines added", partial(insertions.blocks, number=2), 1536 * MIB),
    EditKind("two runs of words added", partial(insertions.blocks, number=2, of_words=True), 2048 * MIB),
    EditKind("three blocks of lines added", partial(insertions.blocks, number=3), is_on_request=True),
)


@frozen
class Unexplained:
    """A mismatched file to search for an edit. It omits the content, as all files together may be huge."""

    key: str
    served: str  # a digest
    listed_hash: bytes
    served_size: int
    listed_size: int
    old_fields: dict[str, Json] | None


class EditSearcher:
    """A search for edits in several files. `outcomes()` is always valid, even after a checkpoint raises."""

    def __init__(self, files: Iterable[Unexplained], blobs: Blobs, effort: int) -> None:
        self._blobs = blobs
        self._effort = effort
        self._kinds = [kind for kind in KINDS if effort > 1 or not kind.is_on_request]
        self._left = limits.EDIT_SEARCH_RUN * effort
        # Smallest first, so that the budget which a small file does not use goes to larger files.
        self._files = sorted(
            {file.key: file for file in files}.values(), key=attrgetter("served_size", "key")
        )
        self._spent = dict.fromkeys((file.key for file in self._files), 0)
        self._searches = {file.key: EditSearch(effort) for file in self._files}
        self._current_kind: EditKind | None = self._kinds[0]

    def run(self, checkpoint: Callable[[], None]) -> None:
        for kind in self._kinds:
            self._current_kind = kind
            unsolved = [file for file in self._files if not self._searches[file.key].splices]
            for done, file in enumerate(unsolved):
                self._try(kind, file, self._left // (len(unsolved) - done), checkpoint)
        self._current_kind = None

    def outcomes(self) -> Mapping[str, EditSearch]:
        outcomes = dict(self._searches)
        if self._current_kind:
            for key, search in outcomes.items():
                if not search.splices:
                    ended_in = search.ended_in or self._current_kind.title
                    outcomes[key] = replace(search, ended_by=Budget.PATIENCE, ended_in=ended_in)
        return outcomes

    def _try(self, kind: EditKind, file: Unexplained, share: int, checkpoint: Callable[[], None]) -> None:
        if file.served_size > limits.EDIT_SEARCH_BYTES and kind is not KINDS[0]:
            self._mark_cut_short(file, kind, Budget.FILE)
            return
        own = min(kind.budget * self._effort, limits.EDIT_SEARCH_FILE * self._effort - self._spent[file.key])
        allowance = Allowance(min(own, share), checkpoint)
        try:
            allowance.spend(file.served_size)
            served = self._blobs.get(file.served) or b""
            problem = EditProblem(
                served, file.listed_hash, len(served) - file.listed_size, file.old_fields, allowance
            )
            splices = problem.solve(kind.guesses(problem))
        except BudgetSpent:
            self._mark_cut_short(file, kind, Budget.RUN if share < own else Budget.FILE)
        else:
            if splices:
                self._searches[file.key] = EditSearch(self._effort, splices)
        self._spent[file.key] += allowance.spent
        self._left -= allowance.spent

    def _mark_cut_short(self, file: Unexplained, kind: EditKind, budget: Budget) -> None:
        search = self._searches[file.key]
        if search.ended_by is None:
            self._searches[file.key] = replace(search, ended_by=budget, ended_in=kind.title)
