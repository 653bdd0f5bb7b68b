"""Finds the review items that a skill has on only one side of a comparison."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from inspector.model.results.comparison import CONCERN_OF_KIND, Change, Concern, FileChange, SkillChange
from inspector.model.results.review import Review, ReviewItem, ReviewKind
from inspector.review.skills import Reviewer


def with_new_items(change: SkillChange, old_side: Reviewer, new_side: Reviewer) -> SkillChange:
    """Add a changed skill's new and removed review items, and mark the files that have new ones."""
    if change.new is None or not change.change.differs:
        return change
    old = Review()
    if change.old:
        old = old_side.review(change.old)
    new = new_side.review(change.new)
    items = tuple(_new_items(change, old, new))
    gaps = [f"On the old side: {gap}" for gap in old.gaps] + [f"On the new side: {gap}" for gap in new.gaps]
    concerning = {(item.uri, CONCERN_OF_KIND[item.kind]) for item in items if item.kind in CONCERN_OF_KIND}
    files = []
    for file in change.files:
        added = [concern for concern in Concern if file.new and (file.new.uri, concern) in concerning]
        files.append(replace(file, concerns=(*file.concerns, *added)))
    removed = tuple(_removed_items(old, new))
    return replace(change, files=tuple(files), new_facts=items, removed_facts=removed, fact_gaps=tuple(gaps))


def _removed_items(old: Review, new: Review) -> Iterator[ReviewItem]:
    """Yield the hosts, paths and variables that the new side is known not to have."""
    kept = {_identity(item, item.path) for item in new.facts}
    for item in old.facts:
        is_known = item.kind not in new.partial and item.kind not in new.omitted
        if item.kind.is_outside and is_known and _identity(item, item.path) not in kept:
            yield item


def _new_items(change: SkillChange, old: Review, new: Review) -> Iterator[ReviewItem]:
    """Yield the items that the old side is known not to have. An item that moved in its file is not new."""
    files = {file.new.uri: file for file in change.files if file.new}
    new_paths = {file.old.path: file.new.path for file in change.files if file.old and file.new}
    old_counts: Counter[object] = Counter()
    for item in old.facts:
        old_counts[_identity(item, new_paths.get(item.path, item.path))] += item.count
    granted = {permission.grant for permission in change.permissions}
    granted_before = {item.subject for item in old.facts if item.kind is ReviewKind.PERMISSION}
    unread = set(old.unread)
    for item in new.facts:
        before = old_counts[_identity(item, item.path)]
        if item.kind is ReviewKind.PERMISSION:
            # `Bash(ls)` is not new after an earlier `Bash`.
            is_new = item.subject in granted or not (
                before or item.subject.partition("(")[0] in granted_before
            )
        elif item.kind is ReviewKind.HOOK:
            is_new = not before
        elif item.kind.is_name or item.kind is ReviewKind.UNREFERENCED:
            is_new = not before and item.kind not in old.partial
        else:
            is_new = item.count > before and _is_known_before(files.get(item.uri), unread)
        if is_new:
            yield item


def _identity(item: ReviewItem, path: str) -> object:
    if item.kind.is_name:
        return item.kind, item.fingerprint
    if item.kind.is_file:
        return item.kind, path
    return item.kind, item.fingerprint, path


def _is_known_before(file: FileChange | None, unread: set[str]) -> bool:
    """Return whether the old side read the file, or is known not to have it."""
    if file is None:
        return False
    if file.old is None:
        return file.change is Change.ADDED
    return file.old.path not in unread
