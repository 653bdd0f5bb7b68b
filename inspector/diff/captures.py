"""What changed between two judged captures. What was not read is never called the same."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from inspector.checks.judge import judge
from inspector.checks.rules.skill_format import PERMISSION_FIELDS
from inspector.diff.findings import with_findings
from inspector.diff.sides import Side, some_of
from inspector.model import uris
from inspector.model.capture import Capture, Found, Kind, Skill
from inspector.model.changes import Change, Comparison, FileChange, SkillChange
from inspector.model.entry import Entry
from inspector.model.masking import secrets_of
from inspector.model.matching import match_skills, respellings
from inspector.model.results import FileResult, FileStatus, Result, SkillResult, Stamp
from inspector.model.text import count, shorten
from inspector.model.values import Json, differences, member, same, show_value, string


def compare(old: Result, new: Result, only: tuple[str, ...] = ()) -> Comparison:
    """With `only`, skills are matched first and narrowed after, since a folder knows them by other URIs."""
    with secrets_of(old, new).in_force():
        return _compare(old, new, only)


def _compare(old: Result, new: Result, only: tuple[str, ...]) -> Comparison:
    listings_only = Kind.LISTING in (old.capture.origin.kind, new.capture.origin.kind)
    if listings_only:
        old = _as_it_would_be_saved(old)
        new = _as_it_would_be_saved(new)
    left = Side(old, listings_only=listings_only)
    right = Side(new, listings_only=listings_only)
    comparer = _SkillComparer(left, right, listings_only)
    pairs = {key: twin.key for key, twin in match_skills(_comparable(left), _comparable(right)).items()}

    taken = set(pairs.values())
    gone = [skill for key, skill in left.skills.items() if key not in pairs]
    come = [skill for key, skill in right.skills.items() if key not in taken]
    both_whole = old.capture.listed_whole and new.capture.listed_whole
    moved = _moved_skills(gone, come) if both_whole else {}
    arrived = set(moved.values())

    changes = [comparer.compare(left.skills[a], right.skills[b]) for a, b in pairs.items()]
    for a, b in moved.items():
        change = comparer.compare(left.skills[a], right.skills[b])
        changes.append(replace(change, change=Change.RENAMED, approval_revoked=True))
    changes += [_one_sided(skill, None, right) for skill in gone if skill.key not in moved]
    changes += [_one_sided(None, skill, left) for skill in come if skill.key not in arrived]
    if wanted := set(map(uris.canonical, only)):
        changes = [change for change in changes if wanted & _keys(change)]
    changes.sort(key=lambda change: uris.segments(change.skill.key))

    comparison = Comparison(
        old,
        new,
        tuple(changes),
        listings_only=listings_only,
        not_compared=tuple(dict.fromkeys(_not_compared(left, right, changes, only))),
        warnings=tuple(_cache_leak(old.capture, new.capture, changes)),
    )
    if listings_only or not both_whole:
        return comparison
    return with_findings(comparison, pairs | moved, is_narrowed=bool(only))


def _as_it_would_be_saved(result: Result) -> Result:
    """A saved listing has its credentials masked, so a live one must too, or they would differ there."""
    capture = result.capture
    entries = [capture.secrets.mask_json(skill.entry.raw) for skill in capture.skills]
    if entries == [skill.entry.raw for skill in capture.skills]:
        return result
    skills = (
        Skill(capture.secrets.mask(s.key), Entry.of(raw), s.found)
        for s, raw in zip(capture.skills, entries, strict=True)
    )
    return judge(replace(capture, skills=tuple(skills)), result.policy)


def _keys(change: SkillChange) -> set[str]:
    return {uris.canonical(side.key) for side in (change.old, change.new) if side}


def _comparable(side: Side) -> Capture:
    return replace(side.capture, skills=tuple(result.skill for result in side.skills.values()))


def _stamp(file: FileResult | None) -> Stamp | None:
    return (file.listed or file.served) if file else None


def _size(file: FileResult | None) -> int:
    stamp = (file.served or file.listed) if file else None
    return (stamp.size or 0) if stamp else 0


def _moved_skills(gone: list[SkillResult], come: list[SkillResult]) -> dict[str, str]:
    """Those whose SKILL.md has the same digest under another URI."""

    def digest(skill: SkillResult) -> str | None:
        stamp = _stamp(skill.file(skill.skill.skill_file_uri))
        return stamp.digest if stamp else None

    arrivals = {digest(skill): skill.key for skill in come if digest(skill)}
    return {skill.key: arrivals.pop(digest(skill)) for skill in gone if digest(skill) in arrivals}


def _one_sided(old: SkillResult | None, new: SkillResult | None, other: Side) -> SkillChange:
    skill = new or old
    assert skill is not None
    known = Change.ADDED if new else Change.REMOVED
    change = known if other.would_have(skill) else Change.UNKNOWN
    sign = {Change.ADDED: 1, Change.REMOVED: -1, Change.UNKNOWN: 0}[change]
    files = tuple(
        FileChange(change, file if old else None, file if new else None, size_change=sign * _size(file))
        for file in skill.files
    )
    callouts = tuple(_new_permissions({}, _fields(skill))) if change is Change.ADDED else ()
    return SkillChange(
        change, old, new, files, callouts=callouts, size_change=sum(f.size_change for f in files)
    )


def _fields(skill: SkillResult) -> dict[str, Json]:
    return skill.skill.entry.frontmatter or skill.served_frontmatter or {}


class _SkillComparer:
    """Compares a skill of the old side with its counterpart on the new one."""

    def __init__(self, left: Side, right: Side, listings_only: bool) -> None:
        self._left = left
        self._right = right
        self._listings_only = listings_only
        self._has_folder = not (left.capture.origin.has_own_uris and right.capture.origin.has_own_uris)

    def compare(self, old: SkillResult, new: SkillResult) -> SkillChange:
        files = self._files(old, new)
        before = old.skill.entry
        after = new.skill.entry
        if self._has_folder or Found.DRAFT in (old.skill.found, new.skill.found):
            fields = tuple(differences(_fields(old), _fields(new)))
        else:
            fields = tuple(differences(before.frontmatter or {}, after.frontmatter or {}))

        unknown = {
            file.file.path for file in files if file.change is Change.UNKNOWN and not (file.old and file.new)
        }
        if self._has_folder:
            # A folder cannot say that a skill is dynamic.
            is_dynamic = before.dynamic or after.dynamic
            revoked = not is_dynamic and _composed_rows(before, unknown) != _composed_rows(after, unknown)
            reshaped = False
        else:
            revoked = _rows(before) != _rows(after)
            reshaped = not same(_other_resources(before), _other_resources(after))

        if revoked or reshaped or fields or any(file.change.differs for file in files):
            change = Change.CHANGED
        elif any(file.change is Change.UNKNOWN for file in files):
            change = Change.UNKNOWN
        elif self._left.knows_all_files(old) and self._right.knows_all_files(new):
            change = Change.SAME
        else:
            change = Change.UNKNOWN
        callouts = tuple(_callouts(_fields(old), _fields(new), files))
        size_change = sum(file.size_change for file in files)
        return SkillChange(change, old, new, tuple(files), fields, revoked, callouts, size_change)

    def _files(self, old: SkillResult, new: SkillResult) -> list[FileChange]:
        left = self._by_path(old)
        right = self._by_path(new)
        if self._has_folder:
            for path, spelling in respellings(left, right).items():
                left[spelling] = left.pop(path)
        files = [
            _file(file, right[path], self._listings_only) for path, file in left.items() if path in right
        ]
        gone, unsure_old = self._lacking(
            [f for path, f in left.items() if path not in right], self._right, new
        )
        come, unsure_new = self._lacking(
            [f for path, f in right.items() if path not in left], self._left, old
        )
        files += [FileChange(Change.UNKNOWN, file, None) for file in unsure_old]
        files += [FileChange(Change.UNKNOWN, None, file) for file in unsure_new]
        files += self._moves(gone, come)
        files.sort(key=lambda file: (file.file.path != uris.SKILL_FILE, file.file.path))
        return files

    def _by_path(self, skill: SkillResult) -> dict[str, FileResult]:
        return {file.path: file for file in skill.files if file.listed or not self._listings_only}

    def _lacking(
        self, files: list[FileResult], side: Side, skill: SkillResult
    ) -> tuple[list[FileResult], list[FileResult]]:
        """Of files that a side's skill does not show: those that it surely lacks, and the others."""
        walked_whole = skill.skill.walked_whole
        has_manifest = self._listings_only or bool(skill.skill.entry.rows)
        lacking = []
        unsure = []
        for file in files:
            if side.hiding(skill, file.path) or side.capture.lists_only_skill_files:
                is_sure = False
            elif file.status is FileStatus.UNLISTED and not self._has_folder:
                is_sure = walked_whole  # an unlisted file shows only in directory reads
            else:
                is_sure = has_manifest or walked_whole
            if is_sure:
                lacking.append(file)
            else:
                unsure.append(file)
        return lacking, unsure

    def _moves(self, gone: list[FileResult], come: list[FileResult]) -> Iterator[FileChange]:
        """Removals and additions; a pair with the same bytes is a rename."""
        by_digest: dict[str | None, list[FileResult]] = {}
        for file in reversed(come):
            if (stamp := _stamp(file)) and stamp.digest and stamp.size:
                by_digest.setdefault(stamp.digest, []).append(file)
        renamed = set()
        for file in gone:
            if (stamp := _stamp(file)) and by_digest.get(stamp.digest):
                twin = by_digest[stamp.digest].pop()
                renamed.add(twin.path)
                yield replace(_file(file, twin, self._listings_only), change=Change.RENAMED)
            else:
                yield FileChange(Change.REMOVED, file, None, size_change=-_size(file))
        for file in come:
            if file.path not in renamed:
                yield FileChange(Change.ADDED, None, file, size_change=_size(file))


def _rows(entry: Entry) -> Counter[tuple[str, str | None]]:
    return Counter((entry.path_of(row.uri), row.digest) for row in entry.rows)


def _composed_rows(entry: Entry, without: set[str]) -> Counter[tuple[str, str | None]]:
    rows = _rows(entry).elements()
    return Counter((uris.composed(path), digest) for path, digest in rows if path not in without)


def _other_resources(entry: Entry) -> Json:
    """What stands in `resources` and is not a row."""
    resources = member(entry.raw, "resources")
    return [row for row in resources if not string(row, "uri")] if isinstance(resources, list) else resources


def _file(old: FileResult, new: FileResult, listings_only: bool) -> FileChange:
    listing_changed = bool(old.listed and new.listed and old.listed != new.listed)
    listing_changed |= (old.status is FileStatus.UNLISTED) != (new.status is FileStatus.UNLISTED)
    was_read = [bool(side.served) or side.status is FileStatus.UNREADABLE for side in (old, new)]
    served_changed = not listings_only and all(was_read) and old.served != new.served
    if listing_changed or served_changed:
        change = Change.CHANGED
    else:
        change = Change.SAME if listings_only or (old.served and new.served) else Change.UNKNOWN
    return FileChange(
        change, old, new, listing_changed, served_changed, (_size(new) - _size(old)) * change.differs
    )


def _new_permissions(old: dict[str, Json], new: dict[str, Json]) -> Iterator[str]:
    def grants(value: Json) -> list[str]:
        if isinstance(value, str):
            return value.replace(",", " ").split()
        return [show_value(item, 10_000) for item in (value if isinstance(value, list) else [value]) if item]

    for key in PERMISSION_FIELDS:
        held = set(grants(old.get(key)))
        if added := [grant for grant in grants(new.get(key)) if grant not in held]:
            yield f"It asks for new permissions in {key}: {shorten(' '.join(added), 200)}."


def _callouts(old: dict[str, Json], new: dict[str, Json], files: list[FileChange]) -> Iterator[str]:
    if not same(old.get("description"), new.get("description")):
        yield "Its description changed, which affects when a model picks the skill."
    yield from _new_permissions(old, new)
    if quiet := sum(
        file.served_changed and not file.listing_changed and bool(file.file.listed) for file in files
    ):
        yield f"What is served changed for {count(quiet, 'file')} under an unchanged listing."


def _not_compared(
    left: Side, right: Side, changes: list[SkillChange], only: tuple[str, ...]
) -> Iterator[str]:
    yield from left.left_out([change.old for change in changes if change.old], is_narrowed=bool(only))
    yield from right.left_out([change.new for change in changes if change.new], is_narrowed=bool(only))
    found = {key for change in changes for key in _keys(change)}
    yield from (f"Neither side has {uri}." for uri in only if uris.canonical(uri) not in found)
    if not changes and not only and left.capture.listed_whole and right.capture.listed_whole:
        yield "Neither side has any skill."

    unread = []
    unknown = []
    for change in changes:
        paths = [file.file.path for file in change.files if file.change is Change.UNKNOWN]
        unread += [f"{change.skill.label}/{path}" for path in paths]
        if change.change is Change.UNKNOWN and not paths:
            unknown.append(change.skill.label)
    if unread:
        yield f"{count(len(unread), 'file')} could not be read on both sides: {some_of(unread)}."
    if unknown:
        yield f"The files of {count(len(unknown), 'skill')} could not all be found: {some_of(unknown)}."


def _cache_leak(old: Capture, new: Capture, changes: list[SkillChange]) -> Iterator[str]:
    if old.origin.address != new.origin.address or old.origin.identity == new.origin.identity:
        return
    is_public = any(string(page.result, "cacheScope") == "public" for page in (*old.pages, *new.pages))
    listings_differ = any(
        change.change in (Change.ADDED, Change.REMOVED) or change.approval_revoked or change.fields
        for change in changes
    )
    if is_public and listings_differ and old.origin.transport != "stdio":
        yield (
            'This server gives two identities different listings, marked cacheScope "public".'
            ' A shared cache would leak one to the other: mark them "private".'
        )
