"""Chooses the two texts to compare for a change, for the window and every report."""

import json
from collections.abc import Iterator

from inspector.model.results.comparison import Change, Comparison, Concern, FileChange
from inspector.model.results.result import FileResult, Result, SkillResult
from inspector.model.text import show_size
from inspector.model.values import ABSENT, FieldPath, Json, show_path

Texts = tuple[bytes | None, bytes | None]  # the old and the new; `None` where a side has none


def contents(comparison: Comparison, change: FileChange) -> Texts | None:
    """Return the old and the new bytes of a changed file, or `None` if either side's bytes are not known."""
    is_served_alike = (
        all(side and side.served for side in (change.old, change.new)) and not change.served_changed
    )
    # For a file that was not read, never show bytes that merely match its listed digest.
    if not comparison.listings_only and (_is_unread(change.new) or _is_unread(change.old)):
        if change.unreadable_side == "old":
            return None, _content_of(comparison.new, change.new, listed=False)
        return None
    listed = change.listing_changed and is_served_alike and not change.only_size_changed
    old = _content_of(comparison.old, change.old, listed=listed)
    new = _content_of(comparison.new, change.new, listed=listed)
    if change.new and new is None:
        return None
    if _became_a_script(change):
        return None, new
    if change.old and old is None:
        return None
    return old, new


def _content_of(result: Result, file: FileResult | None, *, listed: bool) -> bytes | None:
    """Return the served bytes. With `listed`, return the listed bytes if they are known."""
    if file is None:
        return None
    if listed:
        return file.content(file.listed, result.capture.blobs)
    return file.content(file.served or file.listed, result.capture.blobs)


def _became_a_script(change: FileChange) -> bool:
    return change.change is Change.RENAMED and Concern.NEW_SCRIPT in change.concerns


def _is_unread(file: FileResult | None) -> bool:
    return file is not None and file.served is None


def has_text_to_show(change: FileChange) -> bool:
    """Return whether the change has a diff to show. It has none if only a name or a listed size changed."""
    if change.old is None or change.new is None or change.unreadable_side:
        return True
    return change.is_edited or _became_a_script(change)


def note_on(change: FileChange, texts: Texts | None) -> str | None:
    """Return a note on what a file's diff does not show, or on why the file has no diff."""
    if _became_a_script(change):
        return "It was not a script under its old name, so all of it is new code."
    if change.unreadable_side == "old" and texts:
        return "It could not be read before, so all of it is shown."
    if change.unreadable_side:
        return f"It could not be read on the {change.unreadable_side} side, so there is no text to compare."
    if change.only_size_changed:
        sizes = f"from {_listed_size(change.old)} to {_listed_size(change.new)}"
        return f"Only the listed size changed, {sizes}. The digest is the same."
    if texts is None and has_text_to_show(change):
        return "The bytes of one side are not known, so there is no text to show."
    return None


def _listed_size(file: FileResult | None) -> str:
    if file is None or file.listed is None or file.listed.size is None:
        return "none"
    return show_size(file.listed.size)


def value_text(value: Json) -> bytes | None:
    """Return a frontmatter value as JSON, so that its type and its spaces show."""
    if value is ABSENT:
        return None
    return json.dumps(value, ensure_ascii=False, indent=2).encode(errors="backslashreplace")


def frontmatter_text(skill: SkillResult | None) -> bytes | None:
    """Return a skill's frontmatter with one field per line, sorted so that both sides have the same order."""
    if skill is None:
        return None
    return "".join(_field_lines(skill.fields, ())).encode(errors="backslashreplace")


def _field_lines(fields: dict[str, Json], path: FieldPath) -> Iterator[str]:
    for key in sorted(fields):
        value = fields[key]
        if isinstance(value, dict) and value:
            yield from _field_lines(value, (*path, key))
        else:
            yield f"{show_path((*path, key))}: {json.dumps(value, ensure_ascii=False)}\n"
