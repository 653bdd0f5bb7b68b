"""The known changes that lead from served bytes back to the listed digest, chosen with the run in view."""

import hashlib
import json
from collections import Counter

from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.causes.drift.reversible import CHANGES, ReversibleChange, frontmatter_removed
from inspector.checks.causes.drift.reversible_search import search, undo_again
from inspector.checks.context import Catalog

_MOST_STORIES = 8


def known_changes(mismatch: Mismatch) -> tuple[ReversibleChange, ...]:
    """None where the file itself was changed in a way that only looks like a server's mistake."""
    changes = _found(mismatch)
    if not changes:
        return ()
    catalog = mismatch.context.catalog
    if _may_be_an_edit(mismatch, changes) and changes not in catalog.once(_habits):
        return ()
    common = catalog.once(_common_story)
    if common and common != changes and _fits(common, mismatch):
        return common
    return changes


def _found(mismatch: Mismatch) -> tuple[ReversibleChange, ...]:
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
    names = [change.name for change in changes]
    listed = mismatch.listed_in_git
    served = mismatch.served_in_git
    # Git's checkout, and not an author, is what changes line endings on disk.
    is_on_disk = mismatch.digest_on_disk == mismatch.read.digest and "line-endings" not in names
    if listed and not listed.is_converted and (is_on_disk or (served and not served.is_converted)):
        return True
    # An edit that is listed, but neither committed nor deployed.
    if served and not served.is_converted and mismatch.digest_on_disk == mismatch.row.digest:
        return "line-endings" not in names
    if names != ["hashed-body-only"] or mismatch.row.size == mismatch.read.size:
        return False
    # Unless the entry shows that the file had frontmatter when it was listed, that may have been added since.
    return not (mismatch.is_skill_file and mismatch.context.entry.frontmatter)


def _habits(catalog: Catalog) -> set[tuple[ReversibleChange, ...]]:
    """The changes that some file shows beyond doubt."""
    habits = set()
    for mismatch in mismatches_in(catalog):
        changes = _found(mismatch)
        if changes and not _may_be_an_edit(mismatch, changes):
            habits.add(changes)
    return habits


def _common_story(catalog: Catalog) -> tuple[ReversibleChange, ...]:
    """One mistake that fits every file with a known change, though some file has a simpler story."""
    stories = Counter(filter(None, map(_found, mismatches_in(catalog))))
    if len(stories) > 1:
        for story, _ in stories.most_common(_MOST_STORIES):
            others = (each for each in mismatches_in(catalog) if _found(each) not in ((), story))
            if all(_fits(story, mismatch) for mismatch in others):
                return story
    return ()


def _fits(story: tuple[ReversibleChange, ...], mismatch: Mismatch) -> bool:
    return undo_again(story, mismatch.listed, mismatch.served) is not None
