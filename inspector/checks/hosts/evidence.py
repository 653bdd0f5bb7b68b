"""One skill as the hosts receive it, with a fast path for what every host accepts.

An "ordinary" entry, result or file skips the hosts' checks. If a new host refuses something that counts as
ordinary here, make the `is_ordinary` functions stricter. Treating more as unusual is safe, only slower.
"""

import copy
import re
from collections.abc import Sequence
from functools import cached_property

from inspector.checks.context import SkillContext
from inspector.checks.schema import ENTRY, MAX_SAFE_INTEGER, ROW, STRING, Object, Value, needed_input
from inspector.model.evidence.capture import Kind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read
from inspector.model.results.result import FileResult, FileStatus
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, member, string

WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[1-9]|lpt[1-9])(?:\.|\Z)", re.IGNORECASE)
_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_SEGMENT = rf"(?!(?i:{WINDOWS_DEVICE.pattern}|con/|prn/|aux/|nul/|com./|lpt./))\w[\w.-]{{0,80}}+(?<!\.)"
ORDINARY_URI = re.compile(rf"skill://{_SEGMENT}(?:/{_SEGMENT}){{1,10}}", re.ASCII)
_LENGTH_NOTE = re.compile(r"\(([0-9,]+) characters\)")


def _short_text(most: int) -> Value:
    return Value(
        "a short text", lambda value: isinstance(value, str) and len(value) <= most and value.strip()
    )


NAME = Value(
    "1 to 64 lower-case letters, digits and single inner hyphens",
    lambda value: isinstance(value, str) and len(value) <= 64 and _NAME.fullmatch(value),
)
STRICT_COUNT = Value(
    "an integer from 0 up, with no decimal point", lambda value: type(value) is int and value >= 0
)
_ORDINARY_FIELDS = Object(
    {"name": NAME, "description": _short_text(1024)},
    {
        "compatibility": _short_text(500),
        "metadata": Object(others=STRING),
        "license": STRING,
        "allowed-tools": STRING,
    },
)


def payload_length(item: Json, key: str) -> int | None:
    """Return the length of an item's `text` or `blob`, which a capture replaces with "(N characters)"."""
    payload = string(item, key)
    if payload is None:
        return None
    note = _LENGTH_NOTE.fullmatch(payload)
    if note is None:
        return len(payload)
    return int(note[1].replace(",", ""))


def is_wrapped(read: Read, item: Json) -> bool:
    """Return whether the item's blob is longer than the file's base64, as it is with line breaks."""
    return read.as_blob and payload_length(item, "blob") != ((read.size or 0) + 2) // 3 * 4


def is_ordinary_entry(entry: Entry) -> bool:
    """Return whether every host accepts an entry. Call it only for entries that match the official schema."""
    if _ORDINARY_FIELDS.faults(entry.frontmatter):
        return False
    # The required keys are there, so any more are unknown to the schema.
    if len(entry.raw) - ("_meta" in entry.raw) != len(ENTRY.required):
        return False
    uri = entry.raw["uri"]
    root = uri.removesuffix("SKILL.md")
    listed = {row.uri for row in entry.rows}
    return (
        uri in listed
        and uri.endswith(f"/{entry.name}/SKILL.md")
        and all(each.startswith(root) and ORDINARY_URI.fullmatch(each) for each in listed)
        and {(type(row.raw["size"]), len(row.raw)) for row in entry.rows} == {(int, len(ROW.required))}
        and len({each.lower() for each in listed}) == len(entry.rows)
        and listed.isdisjoint(entry.folders())
    )


def is_ordinary_result(result: Json, *, is_modern: bool) -> bool:
    if not isinstance(result, dict) or not isinstance(result.get("_meta", {}), dict):
        return False
    if "nextCursor" in result:
        return False
    if not is_modern:
        return result.keys().isdisjoint(("resultType", "ttlMs", "cacheScope"))
    if result.get("resultType") != "complete" or result.get("cacheScope") not in ("public", "private"):
        return False
    return bool(STRICT_COUNT.accepts(result.get("ttlMs")) and result["ttlMs"] <= MAX_SAFE_INTEGER)


class Evidence:
    """What all hosts need to know about one skill, worked out once."""

    def __init__(self, context: SkillContext, files: Sequence[FileResult]) -> None:
        self.context = context
        self.skill = context.skill
        self.entry = context.entry
        self.handshake = context.shared.handshake
        self.is_from_server = context.shared.kind is Kind.SERVER and context.is_entry_from_server
        self.is_modern = self.handshake is not None and self.handshake.era is Era.MODERN
        self.has_ordinary_entry = not context.entry_faults and is_ordinary_entry(self.entry)
        # No host requests a file that is not in the manifest.
        self.files = [file for file in files if file.status is not FileStatus.UNLISTED]
        self.unusual_files = [file for file in self.files if not self._is_ordinary_file(file)]

    def with_entry(self, entry: Entry) -> "Evidence":
        """Return the evidence for a host that checks the files against another entry than the listed one."""
        other = copy.copy(self)
        vars(other).pop("sizes", None)
        other.entry = entry
        other.has_ordinary_entry = False
        other.files = other.unusual_files = [file for file in self.files if entry.row_for(file.uri)]
        return other

    @cached_property
    def sizes(self) -> list[int]:
        """The size of each of `files`."""
        stamps = [file.listed or file.served for file in self.files]
        return [(stamp and stamp.size) or 0 for stamp in stamps]

    @property
    def has_ordinary_get(self) -> bool:
        fresh = self.skill.fresh
        if fresh is None:
            return True
        if needed_input(fresh) or not is_ordinary_result(fresh.result, is_modern=self.is_modern):
            return False
        if self.context.fresh is not self.entry:
            return False
        # Equal entries may still differ in a size's decimal point.
        entry = fresh.result["skill"]
        sizes = (member(row, "size") for row in items(entry, "resources"))
        return entry is self.entry.raw or not any(isinstance(size, float) for size in sizes)

    def _is_ordinary_file(self, file: FileResult) -> bool:
        if not self.has_ordinary_entry:
            return False
        read = self.skill.reads.get(file.uri)
        if read is None:
            return True
        return file.status is FileStatus.VERIFIED and (
            not self.is_from_server or self._is_ordinary_read(read)
        )

    def _is_ordinary_read(self, read: Read) -> bool:
        result = read.reply.result
        if not is_ordinary_result(result, is_modern=self.is_modern) or len(result["contents"]) != 1:
            return False
        item = result["contents"][0]
        if item["uri"] != read.uri or not isinstance(item.get("mimeType", ""), str):
            return False
        if "text" in item and "blob" in item:  # even if one is null
            return False
        return isinstance(item.get("_meta", {}), dict) and not is_wrapped(read, item)
