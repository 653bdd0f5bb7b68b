"""Which facts of a skill's review are new."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from inspector.model.results.comparison import CONCERN_OF_KIND, Change, FileChange, SkillChange
from inspector.model.results.review import Review, ReviewItem, ReviewKind
from inspector.review.skills import Reviewer


def with_new_facts(change: SkillChange, old_side: Reviewer, new_side: Reviewer) -> SkillChange:
    if change.new is None or not change.change.differs:
        return change
    old = Review()
    if change.old:
        old = old_side.review(change.old)
    new = new_side.review(change.new)
    facts = tuple(_new_facts(change, old, new))
    gaps = [f"On the old side: {gap}" for gap in old.gaps] + [f"On the new side: {gap}" for gap in new.gaps]
    concerning = {(fact.uri, CONCERN_OF_KIND[fact.kind]) for fact in facts if fact.kind in CONCERN_OF_KIND}
    files = []
    for file in change.files:
        kinds = dict.fromkeys(CONCERN_OF_KIND.values())
        added = [concern for concern in kinds if file.new and (file.new.uri, concern) in concerning]
        files.append(replace(file, concerns=(*file.concerns, *added)))
    return replace(change, files=tuple(files), new_facts=facts, fact_gaps=tuple(gaps))


def _new_facts(change: SkillChange, old: Review, new: Review) -> Iterator[ReviewItem]:
    """A fact is new only if the old side is known to lack it. To move within a file is not to be new."""
    files = {file.new.uri: file for file in change.files if file.new}
    new_paths = {file.old.path: file.new.path for file in change.files if file.old and file.new}
    had = _counted(old.facts, new_paths)
    granted = {permission.grant for permission in change.permissions}
    held = {fact.subject for fact in old.of_kind(ReviewKind.PERMISSION)}
    unread = set(old.unread)
    for fact in new.facts:
        before = had[_identity(fact, fact.path)]
        if fact.kind is ReviewKind.PERMISSION:
            # `Bash(ls)` is nothing new beside an earlier `Bash`.
            is_new = fact.subject in granted or not (before or fact.subject.partition("(")[0] in held)
        elif fact.kind is ReviewKind.HOOK:
            is_new = not before
        elif fact.kind.is_name or fact.kind is ReviewKind.UNREFERENCED:
            is_new = not before and fact.kind not in old.partial
        else:
            is_new = fact.count > before and _was_seen(files.get(fact.uri), unread)
        if is_new:
            yield fact


def _counted(facts: Iterable[ReviewItem], new_paths: dict[str, str]) -> Counter[object]:
    counts: Counter[object] = Counter()
    for fact in facts:
        counts[_identity(fact, new_paths.get(fact.path, fact.path))] += fact.count
    return counts


def _identity(fact: ReviewItem, path: str) -> object:
    if fact.kind.is_name:
        return fact.kind, fact.fingerprint
    if fact.kind.is_file:
        return fact.kind, path
    return fact.kind, fact.fingerprint, path


def _was_seen(file: FileChange | None, unread: set[str]) -> bool:
    """Whether the old side is known to lack the file, or its bytes there were read."""
    if file is None:
        return False
    if file.old is None:
        return file.change is Change.ADDED
    return file.old.path not in unread
