"""Compares two results. What was not read is never reported as the same."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.checks.judge import judge
from inspector.diff.findings import with_findings
from inspector.diff.packing import packing_notes
from inspector.diff.renames import renamed_skills
from inspector.diff.review_items import with_new_items
from inspector.diff.sides import Side
from inspector.diff.skills import SkillComparer, is_unpaired, only_new, only_old
from inspector.diff.tools import with_tools
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Kind, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.masker import secrets_of
from inspector.model.results.comparison import Change, Comparison, SkillChange
from inspector.model.results.matching import match_skills
from inspector.model.results.result import Result
from inspector.model.text import count, some_of
from inspector.model.values import string
from inspector.review.skills import Reviewer


def compare(old: Result, new: Result, only: tuple[str, ...] = ()) -> Comparison:
    """Compare two results. `only` filters after pairing, because a folder's URIs differ from a server's."""
    with secrets_of(old, new).activate():
        return _compare(old, new, only)


def _compare(old: Result, new: Result, only: tuple[str, ...]) -> Comparison:
    listings_only = Kind.LISTING in (old.capture.origin.kind, new.capture.origin.kind)
    if listings_only:
        old = _masked_like_saved(old)
        new = _masked_like_saved(new)
    left = Side(old, listings_only=listings_only)
    right = Side(new, listings_only=listings_only)
    comparer = SkillComparer(left, right)
    pairs = {key: match.key for key, match in match_skills(_comparable(left), _comparable(right)).items()}

    matched = set(pairs.values())
    removed = [skill for key, skill in left.skills.items() if key not in pairs]
    added = [skill for key, skill in right.skills.items() if key not in matched]
    both_complete = old.capture.listed_whole and new.capture.listed_whole
    renamed = {}
    if both_complete:
        renamed = renamed_skills(removed, added, left, right)
    rename_targets = set(renamed.values())

    changes = []
    for old_key, new_key in pairs.items():
        changes.append(comparer.compare(left.skills[old_key], right.skills[new_key]))
    for old_key, new_key in renamed.items():
        change = comparer.compare(left.skills[old_key], right.skills[new_key])
        changes.append(replace(change, change=Change.RENAMED, approval_revoked=True))
    changes += [only_old(skill, right) for skill in removed if skill.key not in renamed]
    changes += [only_new(skill, left, right) for skill in added if skill.key not in rename_targets]
    if only:
        wanted = set(map(uris.canonical, only))
        changes = [change for change in changes if wanted & _keys(change)]
    secrets = secrets_of(old, new)
    reviewers = (Reviewer(old.capture, secrets), Reviewer(new.capture, secrets))
    changes = [with_new_items(change, *reviewers) for change in changes]
    changes.sort(key=lambda change: uris.segments(change.skill.key))

    comparison = Comparison(
        old,
        new,
        tuple(changes),
        listings_only=listings_only,
        not_compared=tuple(dict.fromkeys(_not_compared(left, right, changes, only))),
        left_out=tuple(dict.fromkeys(_left_out(left, right, changes, is_narrowed=bool(only)))),
        warnings=(
            *_cache_leak(old.capture, new.capture, changes),
            *packing_notes(old.capture, new.capture, changes),
        ),
    )
    comparison = with_tools(comparison, left, right)
    has_same_rules = (old.capture.origin.kind is Kind.SITE) == (new.capture.origin.kind is Kind.SITE)
    if listings_only or not both_complete or not has_same_rules:
        return comparison
    return with_findings(comparison, pairs | renamed, is_narrowed=bool(only))


def _masked_like_saved(result: Result) -> Result:
    """Mask the credentials in a result's listing as a saved listing does, so they do not show as changes."""
    capture = result.capture
    entries = [capture.secrets.mask_json(skill.entry.raw) for skill in capture.skills]
    if entries == [skill.entry.raw for skill in capture.skills]:
        return result
    skills = (
        Skill(capture.secrets.mask(skill.key), Entry.of(raw), skill.found)
        for skill, raw in zip(capture.skills, entries, strict=True)
    )
    return judge(replace(capture, skills=tuple(skills)), result.policy)


def _keys(change: SkillChange) -> set[str]:
    return {uris.canonical(side.key) for side in (change.old, change.new) if side}


def _comparable(side: Side) -> Capture:
    return replace(side.capture, skills=tuple(result.skill for result in side.skills.values()))


def _left_out(left: Side, right: Side, changes: list[SkillChange], *, is_narrowed: bool) -> Iterator[str]:
    yield from left.unused_left_out([each.old for each in changes if each.old], is_narrowed=is_narrowed)
    yield from right.unused_left_out([each.new for each in changes if each.new], is_narrowed=is_narrowed)


def _not_compared(
    left: Side, right: Side, changes: list[SkillChange], only: tuple[str, ...]
) -> Iterator[str]:
    yield from left.not_compared([change.old for change in changes if change.old], is_narrowed=bool(only))
    yield from right.not_compared([change.new for change in changes if change.new], is_narrowed=bool(only))
    found = {key for change in changes for key in _keys(change)}
    yield from (f"Neither side has {uri}." for uri in only if uris.canonical(uri) not in found)
    if not changes and not only and left.capture.listed_whole and right.capture.listed_whole:
        yield "Neither side has any skill."

    unpaired = []
    unread = []
    unknown = []
    for change in changes:
        if is_unpaired(change):
            unpaired.append(change.skill.label)
            continue
        paths = [file.file.path for file in change.files if file.change is Change.UNKNOWN]
        unread += [f"{change.skill.label}/{path}" for path in paths]
        if change.change is Change.UNKNOWN and not paths:
            unknown.append(change.skill.label)
    if unpaired:
        skills = count(len(unpaired), "skill")
        yield f"{skills} found on one side could not be checked on the other: {some_of(unpaired)}."
    if unread:
        yield f"{count(len(unread), 'file')} could not be read on one side or both: {some_of(unread)}."
    if unknown:
        yield f"The files of {count(len(unknown), 'skill')} could not all be compared: {some_of(unknown)}."


def _cache_leak(old: Capture, new: Capture, changes: list[SkillChange]) -> Iterator[str]:
    """Yield a warning if a server returns different listings to two identities, yet allows shared caching."""
    if old.origin.address != new.origin.address or old.origin.identity == new.origin.identity:
        return
    is_public = any(string(page.result, "cacheScope") == "public" for page in (*old.pages, *new.pages))
    listings_differ = any(
        change.change in (Change.ADDED, Change.REMOVED) or change.approval_revoked or change.fields
        for change in changes
    )
    if is_public and listings_differ and old.origin.transport != "stdio":
        yield (
            'This server returns different listings to two identities, marked cacheScope "public".'
            ' A shared cache would leak one to the other: mark them "private".'
        )
