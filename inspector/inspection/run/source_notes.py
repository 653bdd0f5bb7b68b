"""Records what explains the differences between a server and its source folder."""

import contextlib
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rules import entries, skill_format
from inspector.inspection.queue import Checkpoint
from inspector.inspection.run.project_files import shipping_obstacles
from inspector.model import uris
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.skipped_files import Omissions, folder_path
from inspector.model.evidence.source_notes import SkillOutline, SourceNotes
from inspector.model.results.findings import Severity
from inspector.model.results.matching import match_skills, rows_on_disk
from inspector.model.results.missing import missing_items
from inspector.model.secrets.patterns import is_secret_name
from inspector.model.text import shorten, show_time
from inspector.model.values import Json
from inspector.sources.folder import is_skill_content
from inspector.store.history import History

_FORMAT_CHECKS = (
    skill_format.check_skill_file,
    skill_format.check_text_fields,
    skill_format.check_metadata,
    entries.check_skill_uri,
)


def with_source_notes(
    capture: Capture, earlier: Sequence[Capture], history: History | None, checkpoint: Checkpoint
) -> Capture:
    source = capture.source
    if source is None:
        return capture
    top = Path(os.path.realpath(source.origin.address))
    outside = dict(served_from_outside(capture))
    notes = SourceNotes(outside=outside, last_on_disk=_last_on_disk(capture, earlier, history))
    missing = missing_items(replace(capture, only=()))  # a selected name may be that of a missing skill
    if missing:
        notes = replace(notes, linked=source.source_notes.linked)
    if not capture.skills and not source.origin.archive:
        files = [folder_path(skill) + uris.SKILL_FILE for skill in source.skills]
        notes = replace(notes, obstacles=shipping_obstacles(top, files))
    if not source.skills and not any(item.hides_skills for item in source.left_out):
        notes = replace(notes, other_markdown=_first_markdown(top, checkpoint))
    if not (capture.skills and capture.listed_whole) or any(item.served is None for item in missing):
        catalog = Catalog(source)
        outlines = {}
        for skill in source.skills:
            checkpoint()
            outlines[skill.key] = _outline(SkillContext(skill, catalog))
        notes = replace(notes, outlines=outlines)
    return replace(capture, source_notes=notes)


def _first_markdown(top: Path, checkpoint: Checkpoint) -> str:
    for folder, folders, files in os.walk(top):
        checkpoint()
        folders[:] = sorted(filter(is_skill_content, folders))
        if names := [name for name in files if name.endswith(".md")]:
            return Path(folder, min(names)).relative_to(top).as_posix()
    return ""


def served_from_outside(capture: Capture) -> Iterator[tuple[str, str]]:
    """Yield the URI of each served file that is behind a link out of the folder, and the link's target."""
    source = capture.source
    if not (source and source.left_out):
        return
    top = Path(os.path.realpath(source.origin.address))
    omissions = Omissions(source)
    on_disk = match_skills(capture, source)
    for skill in capture.skills:
        local = on_disk.get(skill.key)
        for uri in skill.file_uris():
            path = skill.entry.path_of(uri)
            if local and path != uri and omissions.skip_reason(local, path):
                with contextlib.suppress(OSError, ValueError):
                    real = Path(os.path.realpath(top / folder_path(local) / path))
                    if not real.is_relative_to(top) and real.is_file():
                        yield uri, Path(os.path.relpath(real, top)).as_posix()


def _last_on_disk(capture: Capture, earlier: Sequence[Capture], history: History | None) -> dict[str, str]:
    """Return when each served file that differs from the disk was last seen there."""
    differing = {uri: served for uri, (served, disk) in _digests(capture).items() if served != disk}
    if differing and history and not earlier:
        with contextlib.suppress(InputError):  # a damaged history is reported when it is next written
            earlier = [history.load(past) for past in history.past()[:1]]
    found = {}
    for before in reversed(earlier):
        for uri, (served, disk) in _digests(before).items() if differing else ():
            if differing.get(uri) != served:
                continue
            if served == disk:
                found[uri] = show_time(before.started)
            elif uri in before.source_notes.last_on_disk:
                found[uri] = before.source_notes.last_on_disk[uri]
    return found


def _digests(capture: Capture) -> Mapping[str, tuple[str, str | None]]:
    """Return the served digest and the digest on disk of each file that was read, by URI."""
    on_disk: Mapping[str, Skill] = match_skills(capture, capture.source) if capture.source else {}
    digests = {}
    for skill in capture.skills:
        rows = rows_on_disk(skill, on_disk[skill.key]) if skill.key in on_disk else {}
        for uri, read in skill.reads.items():
            row = rows.get(skill.entry.path_of(uri))
            if read.digest:
                digests[uri] = (read.digest, row.digest if row else None)
    return digests


def _outline(context: SkillContext) -> SkillOutline:
    findings = (finding for check in _FORMAT_CHECKS for finding in check(context))
    errors = {each.rule: each.message for each in findings if each.severity is Severity.ERROR}
    return SkillOutline(tuple(_fields(context.fields or {}, "")), tuple(_syntax(context)), errors)


def _fields(fields: Mapping[str, Json], prefix: str) -> Iterator[str]:
    for key, value in fields.items():
        name = prefix + shorten(key, 60)
        if name in ("name", "description"):
            continue
        yield name
        if isinstance(value, dict) and prefix.count(".") < 2:
            yield from _fields(value, f"{name}.")
        elif isinstance(value, bool):
            yield f"{name}: {str(value).lower()}"
        elif isinstance(value, str) and re.fullmatch("[a-z]{2,16}", value) and not is_secret_name(key):
            yield f"{name}: {value}"


def _syntax(context: SkillContext) -> Iterator[str]:
    content = context.content(context.skill_file) or b""
    document = context.document
    if content.startswith(BOM_UTF8):
        yield "a byte order mark (BOM)"
    if b"---\r\n" in content[:16]:
        yield "CRLF line endings"
    if document and document.fields:
        if any("\n" in document.yaml[each.start : each.end].strip() for each in document.scalars.values()):
            yield "a value over several lines"
        if any(isinstance(value, list) for value in document.fields.values()):
            yield "a list as a value"
