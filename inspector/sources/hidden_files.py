"""A source folder's hidden files, which are read only if the server serves them."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from inspector.model import limits
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.skipped_files import Omissions, folder_path
from inspector.model.results.matching import match_skills
from inspector.model.values import Json


def source_with_served_files(capture: Capture) -> Capture | None:
    """Return the source folder's capture, adding a manifest row for each skipped file that is served."""
    source = capture.source
    if source is None or not source.left_out:
        return source
    omissions = Omissions(source)
    source_skills = match_skills(capture, source)
    wanted: dict[str, tuple[Skill, str]] = {}  # by the path in the source
    for skill in capture.skills:
        source_skill = source_skills.get(skill.key)
        if source_skill is None:
            continue
        for path in map(skill.entry.path_of, skill.file_uris()):
            item = omissions.skip_reason(source_skill, path)
            if item and not item.is_gap:
                wanted[folder_path(source_skill) + path] = source_skill, path
    # The bytes are not kept: a server must not get a local `.env` into a report by listing one.
    rows: dict[str, list[Json]] = {}
    for name, (digest, size) in _stamps(source, frozenset(wanted)).items():
        skill, path = wanted[name]
        uri = f"{skill.entry.root}/{quote(os.fsencode(path))}"
        rows.setdefault(skill.key, []).append({"uri": uri, "digest": digest, "size": size})
    return replace(source, skills=tuple(_with_rows(skill, rows.get(skill.key)) for skill in source.skills))


def _with_rows(skill: Skill, rows: list[Json] | None) -> Skill:
    if not rows:
        return skill
    raw = skill.entry.raw
    return replace(skill, entry=Entry.of(raw | {"resources": [*raw["resources"], *rows]}))


def _stamps(source: Capture, names: frozenset[str]) -> Mapping[str, tuple[str, int]]:
    """Return each file's digest and size. One that cannot be read is later reported as not compared."""
    top = Path(os.path.realpath(source.origin.address))
    if names and source.origin.archive:
        from inspector.sources.archives.package import stamps_in_package  # slow to import

        with contextlib.suppress(OSError):
            return stamps_in_package(top, names, top.stat().st_mtime_ns)
    stamps = {}
    for name in sorted(names):
        with contextlib.suppress(OSError, ValueError):
            real = Path(os.path.realpath(top / name))
            if real.is_relative_to(top) and real.is_file() and real.stat().st_size <= limits.MESSAGE_BYTES:
                content = real.read_bytes()
                stamps[name] = digest_of(content), len(content)
    return stamps
