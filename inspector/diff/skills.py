"""Compares one skill: its files, its frontmatter, and what the changes mean for its users."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from inspector.checks.rules.skill_format import PERMISSION_FIELDS
from inspector.content.file_kinds import is_script
from inspector.diff.renames import renamed_files
from inspector.diff.sides import Side
from inspector.model import uris
from inspector.model.evidence.capture import Found
from inspector.model.evidence.entry import Entry
from inspector.model.results.comparison import Change, Concern, FileChange, Permission, SkillChange
from inspector.model.results.matching import respellings
from inspector.model.results.result import FileResult, FileStatus, SkillResult
from inspector.model.secrets.known_secrets import masked_prefix
from inspector.model.text import count, some_of
from inspector.model.values import Json, differences, member, same, string
from inspector.review.grants import frontmatters, grants

_MAX_CALLOUT = 180


def only_old(skill: SkillResult, new_side: Side) -> SkillChange:
    """Return the change for a skill that was found only on the old side."""
    if not new_side.would_have(skill):
        files = tuple(FileChange(Change.UNKNOWN, file, None) for file in skill.files)
        return SkillChange(Change.UNKNOWN, skill, None, files)
    files = tuple(_removed(file) for file in skill.files)
    return SkillChange(Change.REMOVED, skill, None, files)


def only_new(skill: SkillResult, old_side: Side, new_side: Side) -> SkillChange:
    """Return the change for a skill that was found only on the new side."""
    if not old_side.would_have(skill):
        files = tuple(FileChange(Change.UNKNOWN, None, file) for file in skill.files)
        return SkillChange(Change.UNKNOWN, None, skill, files)
    permissions = _new_permissions(None, skill)
    files = tuple(_with_concerns(_added(file), permissions, old_side, new_side) for file in skill.files)
    callouts = tuple(_permission_callouts(permissions))
    return SkillChange(Change.ADDED, None, skill, files, callouts=callouts, permissions=permissions)


def is_unpaired(change: SkillChange) -> bool:
    """Return whether one side has the skill, and it is not known whether the other side has it too."""
    return change.change is Change.UNKNOWN and not (change.old and change.new)


class SkillComparer:
    """Compares a skill of the old side with its counterpart on the new one."""

    def __init__(self, left: Side, right: Side) -> None:
        self._left = left
        self._right = right
        self._listings_only = left.listings_only
        self._has_folder = not (left.capture.origin.has_own_uris and right.capture.origin.has_own_uris)

    def compare(self, old: SkillResult, new: SkillResult) -> SkillChange:
        permissions = _new_permissions(old, new)
        files = [_with_concerns(file, permissions, self._left, self._right) for file in self._files(old, new)]
        before = old.skill.entry
        after = new.skill.entry
        if self._has_folder or Found.DRAFT in (old.skill.found, new.skill.found):
            fields = tuple(differences(old.fields, new.fields))
        else:
            fields = tuple(differences(before.frontmatter or {}, after.frontmatter or {}))

        unknown = {
            file.file.path for file in files if file.change is Change.UNKNOWN and not (file.old and file.new)
        }
        if old.skill.artefact or new.skill.artefact:
            revoked = resources_changed = False  # a site's clients keep no approvals
        elif self._has_folder:
            # A folder cannot say that a skill is dynamic.
            is_dynamic = before.dynamic or after.dynamic
            revoked = not is_dynamic and _composed_rows(before, unknown) != _composed_rows(after, unknown)
            resources_changed = False
        else:
            revoked = _rows(before) != _rows(after)
            resources_changed = not same(_other_resources(before), _other_resources(after))

        if revoked or resources_changed or fields or any(file.change.differs for file in files):
            change = Change.CHANGED
        elif any(file.change is Change.UNKNOWN for file in files):
            change = Change.UNKNOWN
        elif self._left.knows_all_files(old) and self._right.knows_all_files(new):
            change = Change.SAME
        else:
            change = Change.UNKNOWN
        callouts = tuple(_callouts(old, new, permissions, files))
        return SkillChange(change, old, new, tuple(files), fields, revoked, callouts, permissions)

    def _files(self, old: SkillResult, new: SkillResult) -> list[FileChange]:
        left = self._by_path(old)
        right = self._by_path(new)
        if self._has_folder:
            for path, spelling in respellings(left, right).items():
                left[spelling] = left.pop(path)
        files = [
            _compare_file(file, right[path], self._listings_only)
            for path, file in left.items()
            if path in right
        ]
        only_left = [file for path, file in left.items() if path not in right]
        only_right = [file for path, file in right.items() if path not in left]
        removed, unsure_old = self._split_missing(only_left, self._right, new)
        added, unsure_new = self._split_missing(only_right, self._left, old)
        files += [FileChange(Change.UNKNOWN, file, None) for file in unsure_old]
        files += [FileChange(Change.UNKNOWN, None, file) for file in unsure_new]
        files += self._unmatched_files(removed, added, old)
        files.sort(key=lambda file: (file.file.path != uris.SKILL_FILE, file.file.path))
        return files

    def _by_path(self, skill: SkillResult) -> dict[str, FileResult]:
        return {file.path: file for file in skill.files if file.listed or not self._listings_only}

    def _split_missing(
        self, files: list[FileResult], side: Side, skill: SkillResult
    ) -> tuple[list[FileResult], list[FileResult]]:
        """Split files not found on `side` into two lists: certainly missing there, and uncertain."""
        has_complete_walk = skill.skill.has_complete_walk
        has_manifest = self._listings_only or bool(skill.skill.entry.rows)
        missing = []
        unsure = []
        for file in files:
            if side.omissions.skip_reason(skill.skill, file.path) or side.capture.lists_only_skill_files:
                is_sure = False
            elif file.status is FileStatus.UNLISTED and not self._has_folder:
                is_sure = has_complete_walk  # an unlisted file shows only in directory reads
            else:
                is_sure = has_manifest or has_complete_walk
            if is_sure:
                missing.append(file)
            else:
                unsure.append(file)
        return missing, unsure

    def _unmatched_files(
        self, removed: list[FileResult], added: list[FileResult], old: SkillResult
    ) -> Iterator[FileChange]:
        """Yield each file that only one side has, as removed, added or renamed."""
        renamed = {}
        if removed and added:
            renamed = renamed_files(removed, added, old, self._left, self._right)
        added_by_path = {file.path: file for file in added}
        for file in removed:
            if file.path in renamed:
                counterpart = added_by_path.pop(renamed[file.path])
                yield replace(_compare_file(file, counterpart, self._listings_only), change=Change.RENAMED)
            else:
                yield _removed(file)
        yield from map(_added, added_by_path.values())


def _rows(entry: Entry) -> Counter[tuple[str, str | None]]:
    return Counter((entry.path_of(row.uri), row.digest) for row in entry.rows)


def _composed_rows(entry: Entry, without: set[str]) -> Counter[tuple[str, str | None]]:
    rows = _rows(entry).elements()
    return Counter((uris.composed(path), digest) for path, digest in rows if path not in without)


def _other_resources(entry: Entry) -> Json:
    """Return whatever `resources` contains apart from manifest rows."""
    resources = member(entry.raw, "resources")
    if isinstance(resources, list):
        return [row for row in resources if not string(row, "uri")]
    return resources


def _compare_file(old: FileResult, new: FileResult, listings_only: bool) -> FileChange:
    rows_differ = bool(old.listed and new.listed and old.listed != new.listed)
    is_one_unlisted = (old.status is FileStatus.UNLISTED) != (new.status is FileStatus.UNLISTED)
    listing_changed = rows_differ or is_one_unlisted
    served_changed = not listings_only and _was_read(old) and _was_read(new) and old.served != new.served
    if listing_changed or served_changed:
        return FileChange(Change.CHANGED, old, new, listing_changed, served_changed, _size(new) - _size(old))
    if listings_only or (old.served and new.served):
        return FileChange(Change.SAME, old, new)
    return FileChange(Change.UNKNOWN, old, new)


def _was_read(file: FileResult) -> bool:
    """Return whether the request to read the file was answered, even with an error."""
    return file.served is not None or file.status is FileStatus.UNREADABLE


def _with_concerns(
    change: FileChange, permissions: tuple[Permission, ...], left: Side, right: Side
) -> FileChange:
    if change.new is None or not change.change.differs:
        return change
    if permissions and change.new.path == uris.SKILL_FILE:
        return replace(change, concerns=(Concern.NEW_PERMISSIONS,))
    # Only the bytes that could not be read may show whether the file is or was a script.
    if change.unreadable_side and change.change is Change.CHANGED and not change.is_edited:
        return change
    if not is_script(change.new.path, right.content(change.new)):
        return change
    if change.old is None or not is_script(change.old.path, left.content(change.old)):
        return replace(change, concerns=(Concern.NEW_SCRIPT,))
    # A renamed script may be run or imported in place of another.
    if change.is_edited or change.change is Change.RENAMED:
        return replace(change, concerns=(Concern.CHANGED_SCRIPT,))
    return change


def _new_permissions(old: SkillResult | None, new: SkillResult) -> tuple[Permission, ...]:
    """Return the permissions added in the listing or in the SKILL.md, whose frontmatter may differ."""
    found: list[Permission] = []
    for before, after in zip(frontmatters(old), frontmatters(new), strict=True):
        for field in PERMISSION_FIELDS:
            granted = {grant.text for grant in grants(before.get(field), (field,))}
            for grant in grants(after.get(field), (field,)):
                whole_tool = grant.text.partition("(")[0]
                if grant.text not in granted and whole_tool not in granted:
                    found.append(Permission(field, grant.text))
    return tuple(dict.fromkeys(found))


def _permission_callouts(permissions: tuple[Permission, ...]) -> Iterator[str]:
    for field in PERMISSION_FIELDS:
        text = " ".join(permission.grant for permission in permissions if permission.field == field)
        if len(text) > _MAX_CALLOUT:
            more = count(len(text) - _MAX_CALLOUT, "more character")
            text = f"{masked_prefix(text, _MAX_CALLOUT)}… and {more} (see its frontmatter)"
        if text:
            yield f"It asks for new permissions in {field}: {text}."


def _callouts(
    old: SkillResult, new: SkillResult, permissions: tuple[Permission, ...], files: list[FileChange]
) -> Iterator[str]:
    yield from _permission_callouts(permissions)
    if not same(old.fields.get("description"), new.fields.get("description")):
        yield "Its description changed, which affects when a model picks the skill."
    for skill, lacking in ((old, Change.ADDED), (new, Change.REMOVED)):
        others = sum(file.change is lacking for file in files)
        if others and skill.skill.artefact and skill.skill.artefact.is_one_file:
            yield (
                f'The site publishes only its SKILL.md (type "skill-md"), so the site\'s users do not get'
                f' the {count(others, "other file")}. To include other files, publish an "archive".'
            )
    for side in ("old", "new"):
        paths = [file.file.path for file in files if file.unreadable_side == side]
        if paths:
            yield f"On the {side} side, {some_of(paths, 3)} could not be read."
    served = [file for file in files if file.served_changed and (file.is_edited or not file.unreadable_side)]
    still_listed = [file for file in served if not file.listing_changed and file.file.listed]
    if still_listed:
        yield f"The served bytes of {count(len(still_listed), 'file')} changed, but the listing did not."
    resized = [file for file in files if file.only_size_changed]
    if resized:
        yield f"For {count(len(resized), 'file')}, only the listed size changed, not the digest."


def _size(file: FileResult) -> int:
    stamp = file.served or file.listed
    if stamp is None:
        return 0
    return stamp.size or 0


def _removed(file: FileResult) -> FileChange:
    return FileChange(Change.REMOVED, file, None, size_change=-_size(file))


def _added(file: FileResult) -> FileChange:
    return FileChange(Change.ADDED, None, file, size_change=_size(file))
