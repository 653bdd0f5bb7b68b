"""The two texts that show a change, for the window and for every report."""

import json
from collections.abc import Iterator

from inspector.model.changes import Change, Comparison, Concern, FileChange
from inspector.model.results import FileResult, FileStatus, Result, SkillResult
from inspector.model.text import show_size
from inspector.model.values import ABSENT, FieldPath, Json, show_path

Texts = tuple[bytes | None, bytes | None]  # the old and the new; `None` where a side has none


def contents(comparison: Comparison, change: FileChange) -> Texts | None:
    """Both sides of a changed file, or `None` if the bytes of one are not known."""
    is_served_alike = (
        all(side and side.served for side in (change.old, change.new)) and not change.served_changed
    )
    listed = change.listing_changed and is_served_alike and not change.only_size_changed
    old = _content_of(comparison.old, change.old, listed=listed)
    new = _content_of(comparison.new, change.new, listed=listed)
    if change.new and new is None:
        return None
    if _became_a_script(change) or (old is None and _was_unreadable(change)):
        return None, new
    if change.old and old is None:
        return None
    return old, new


def _content_of(result: Result, file: FileResult | None, *, listed: bool) -> bytes | None:
    """The served bytes; or, where only the listing changed, the listed ones if they are known."""
    if file is None:
        return None
    if listed:
        return file.content(file.listed, result.capture.blobs)
    return file.content(file.served or file.listed, result.capture.blobs)


def _became_a_script(change: FileChange) -> bool:
    return change.change is Change.RENAMED and Concern.NEW_SCRIPT in change.concerns


def _was_unreadable(change: FileChange) -> bool:
    return bool(change.old and change.new and change.old.status is FileStatus.UNREADABLE)


def has_text_to_show(change: FileChange) -> bool:
    """Not so where only a name or a listed size changed."""
    return change.is_edited or change.old is None or change.new is None or _became_a_script(change)


def note_on(change: FileChange, texts: Texts | None) -> str | None:
    """What the diff of a file does not say, or why there is none."""
    if _became_a_script(change):
        return "It was no script under its old name, so all of it is new code."
    if change.only_size_changed:
        sizes = f"from {_listed_size(change.old)} to {_listed_size(change.new)}"
        return f"Only the listed size changed, {sizes}. The digest is the same."
    if not has_text_to_show(change):
        return None
    if texts is None:
        return "The bytes of one side are not known, so there is no text to show."
    if texts[0] is None and _was_unreadable(change):
        return "It could not be read before, so all of it is shown."
    return None


def _listed_size(file: FileResult | None) -> str:
    if file is None or file.listed is None or file.listed.size is None:
        return "none"
    return show_size(file.listed.size)


def value_text(value: Json) -> bytes | None:
    """A frontmatter value as JSON, so that its type and its spaces show."""
    if value is ABSENT:
        return None
    return json.dumps(value, ensure_ascii=False, indent=2).encode(errors="backslashreplace")


def frontmatter_text(skill: SkillResult | None) -> bytes | None:
    """A line for each field, in an order that both sides share."""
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
