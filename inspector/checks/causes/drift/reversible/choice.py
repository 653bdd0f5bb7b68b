"""Chooses the known changes that explain a mismatch, taking the other files of the run into account."""

import hashlib
import json
from collections import Counter

from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.causes.drift.reversible.change import ReversibleChange, Stage
from inspector.checks.causes.drift.reversible.hashed_forms import body_only
from inspector.checks.causes.drift.reversible.search import CHANGES, search, undo
from inspector.checks.causes.drift.reversible.transfer import frontmatter_removed
from inspector.checks.context import Catalog

_MAX_CANDIDATES = 8


def known_changes(mismatch: Mismatch) -> tuple[ReversibleChange, ...]:
    """Return the changes that lead back to the listed digest, unless an edit could be the cause."""
    changes = _search(mismatch)
    if not changes:
        return ()
    catalog = mismatch.context.catalog
    if _may_be_an_edit(mismatch, changes) and changes not in catalog.once(_certain_changes):
        return ()
    common = catalog.once(_common_changes)
    if common and common != changes and _fits(common, mismatch):
        return common
    return changes


def _search(mismatch: Mismatch) -> tuple[ReversibleChange, ...]:
    """Return the fewest changes that lead back to this file's listed digest. The result is cached."""
    if len(mismatch.listed) != hashlib.sha256().digest_size:
        return ()
    candidates = CHANGES
    fields = None
    if mismatch.is_skill_file:
        fields = mismatch.context.entry.frontmatter
        candidates = (frontmatter_removed(fields), *CHANGES)

    searches = mismatch.context.catalog.cached.searches
    asked = (mismatch.read.digest, mismatch.listed, mismatch.row.size, json.dumps(fields))
    if asked not in searches:
        guess = search(mismatch.served, mismatch.listed, mismatch.row.size, candidates)
        if guess is None or (mismatch.served.strip() and not guess.content):
            searches[asked] = ()
        else:
            searches[asked] = guess.changes
    return searches[asked]


def _may_be_an_edit(mismatch: Mismatch, changes: tuple[ReversibleChange, ...]) -> bool:
    keeps_line_endings = all(change.stage is not Stage.LINE_ENDINGS for change in changes)
    listed = mismatch.listed_in_git
    served = mismatch.served_in_git
    # Line endings on disk are changed by git's checkout, not by an author.
    is_on_disk = mismatch.digest_on_disk == mismatch.read.digest and keeps_line_endings
    if listed and not listed.is_converted and (is_on_disk or (served and not served.is_converted)):
        return True
    # The listed bytes may be an edit on disk that is neither committed nor deployed.
    if served and not served.is_converted and mismatch.digest_on_disk == mismatch.row.digest:
        return keeps_line_endings
    if [change.test for change in changes] != [body_only] or mismatch.row.size == mismatch.read.size:
        return False
    # The frontmatter may have been added after the listing was built, unless the entry already has it.
    return not (mismatch.is_skill_file and mismatch.context.entry.frontmatter)


def _certain_changes(catalog: Catalog) -> set[tuple[ReversibleChange, ...]]:
    """Return each set of changes that explains a mismatch which an author's edit cannot explain."""
    certain = set()
    for mismatch in mismatches_in(catalog):
        changes = _search(mismatch)
        if changes and not _may_be_an_edit(mismatch, changes):
            certain.add(changes)
    return certain


def _common_changes(catalog: Catalog) -> tuple[ReversibleChange, ...]:
    """Return one explanation that fits every changed file, even if some file has a simpler one."""
    counts = Counter(filter(None, map(_search, mismatches_in(catalog))))
    if len(counts) > 1:
        for changes, _ in counts.most_common(_MAX_CANDIDATES):
            others = (each for each in mismatches_in(catalog) if _search(each) not in ((), changes))
            if all(_fits(changes, mismatch) for mismatch in others):
                return changes
    return ()


def _fits(changes: tuple[ReversibleChange, ...], mismatch: Mismatch) -> bool:
    return undo(changes, mismatch.listed, mismatch.served) is not None
