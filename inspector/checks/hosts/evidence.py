"""One skill as all hosts get it. What is ordinary is found once, so that each host looks only at the rest."""

import re
from collections.abc import Sequence
from functools import cached_property

from inspector.checks.context import SkillContext
from inspector.checks.hosts.schemas import DIGEST_PATTERN
from inspector.checks.schema import needed_input
from inspector.model.evidence.capture import Kind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read
from inspector.model.results.result import FileResult, FileStatus
from inspector.model.target import Era
from inspector.model.values import Json, items, string

NAME_PATTERN = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[1-9]|lpt[1-9])(?:\.|\Z)", re.IGNORECASE)

_SEGMENT = rf"(?!(?i:{WINDOWS_DEVICE.pattern}|con/|prn/|aux/|nul/|com./|lpt./))\w[\w.-]{{0,80}}+(?<!\.)"
_ORDINARY_URI = re.compile(rf"skill://{_SEGMENT}(?:/{_SEGMENT}){{1,10}}", re.ASCII)
_LENGTH_NOTE = re.compile(r"\(([0-9,]+) characters\)")


def payload_length(item: Json, key: str) -> int | None:
    """The characters in a read's `text` or `blob`, of which the capture keeps only a note."""
    payload = string(item, key)
    if payload is None:
        return None
    note = _LENGTH_NOTE.fullmatch(payload)
    if note is None:
        return len(payload)
    return int(note[1].replace(",", ""))


def base64_length(size: int) -> int:
    return (size + 2) // 3 * 4


def is_ordinary_entry(entry: Entry) -> bool:
    """Whether every host takes it. To say no is never wrong, only slower."""
    uri = entry.uri or ""
    fields = entry.frontmatter
    if fields is None or not _are_ordinary_fields(fields) or not _ORDINARY_URI.fullmatch(uri):
        return False
    if not uri.endswith(f"/{fields['name']}/SKILL.md") or not isinstance(entry.raw.get("_meta", {}), dict):
        return False
    root = uri.removesuffix("SKILL.md")
    for row in entry.rows:
        if not (row.uri.startswith(root) and _ORDINARY_URI.fullmatch(row.uri)):
            return False
        if row.size is None or type(row.raw["size"]) is not int:
            return False
        if not DIGEST_PATTERN.fullmatch(row.digest or ""):
            return False
    listed = {row.uri for row in entry.rows}
    is_each_once = len({each.lower() for each in listed}) == len(items(entry.raw, "resources"))
    return is_each_once and uri in listed and listed.isdisjoint(entry.folders())


def _are_ordinary_fields(fields: dict[str, Json]) -> bool:
    name = fields.get("name")
    metadata = fields.get("metadata", {})
    if not isinstance(name, str) or len(name) > 64 or not NAME_PATTERN.fullmatch(name):
        return False
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        return False
    has_description = _is_short_text(fields.get("description"), 1024)
    return has_description and _is_short_text(fields.get("compatibility", "any"), 500)


def _is_short_text(value: Json, most: int) -> bool:
    return isinstance(value, str) and len(value) <= most and bool(value.strip())


def is_ordinary_result(result: Json, *, is_modern: bool) -> bool:
    if not isinstance(result, dict) or not isinstance(result.get("_meta", {}), dict):
        return False
    if not is_modern:
        return result.keys().isdisjoint(("resultType", "ttlMs", "cacheScope"))
    lifetime = result.get("ttlMs")
    has_hints = type(lifetime) is int and lifetime >= 0 and result.get("cacheScope") in ("public", "private")
    return has_hints and result.get("resultType") == "complete"


class Evidence:
    def __init__(self, context: SkillContext, files: Sequence[FileResult]) -> None:
        self.context = context
        self.skill = context.skill
        self.entry = context.entry
        self.handshake = context.shared.handshake
        self.is_from_server = context.shared.kind is Kind.SERVER and context.entry_is_the_servers
        self.is_modern = self.handshake is not None and self.handshake.era is Era.MODERN
        self.has_ordinary_entry = is_ordinary_entry(self.entry)
        # No host asks for a file that the manifest lacks.
        self.files = [file for file in files if file.status is not FileStatus.UNLISTED]
        self.odd_files = [file for file in self.files if not self._is_ordinary_file(file)]

    @cached_property
    def sizes(self) -> list[int]:
        """Of each file."""
        stamps = [file.listed or file.served for file in self.files]
        return [(stamp and stamp.size) or 0 for stamp in stamps]

    @property
    def has_ordinary_get(self) -> bool:
        fresh = self.skill.fresh
        if fresh is None:
            return True
        if needed_input(fresh) or not is_ordinary_result(fresh.result, is_modern=self.is_modern):
            return False
        # The source keeps one object for both where nothing at all differs.
        return fresh.result.get("skill") is self.entry.raw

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
        if not isinstance(item.get("_meta", {}), dict):
            return False
        return not read.as_blob or payload_length(item, "blob") == base64_length(read.size or 0)
