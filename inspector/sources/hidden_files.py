"""A source folder's hidden files, which are read only if the server serves them."""

import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from inspector.model import limits
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.skipped_files import Omissions, folder_path
from inspector.model.results.matching import match_skills


def source_with_served_files(capture: Capture) -> Capture | None:
    """Return the source folder's capture, adding a manifest row for each skipped file that is served."""
    source = capture.source
    if source is None or not source.left_out:
        return source
    top = Path(os.path.realpath(source.origin.address))
    omissions = Omissions(source)
    source_skills = match_skills(capture, source)
    skills = {skill.key: skill for skill in source.skills}
    for skill in capture.skills:
        source_skill = source_skills.get(skill.key)
        if source_skill is None:
            continue
        wanted = []
        for path in map(skill.entry.path_of, skill.file_uris()):
            item = omissions.skip_reason(source_skill, path)
            if item and not item.is_gap:
                wanted.append(path)
        if wanted:
            skills[source_skill.key] = _with_rows(source_skill, wanted, top)
    return replace(source, skills=tuple(skills.values()))


def _with_rows(source_skill: Skill, paths: list[str], top: Path) -> Skill:
    rows = list(source_skill.entry.raw["resources"])
    for path in paths:
        content = _content(top / folder_path(source_skill) / path, top)
        if content is not None:
            # The bytes are not kept: a server must not get a local `.env` into a report by listing one.
            uri = f"{source_skill.entry.root}/{quote(os.fsencode(path))}"
            rows.append({"uri": uri, "digest": digest_of(content), "size": len(content)})
    return replace(source_skill, entry=Entry.of(source_skill.entry.raw | {"resources": rows}))


def _content(file: Path, top: Path) -> bytes | None:
    try:
        real = Path(os.path.realpath(file))
        if real.is_relative_to(top) and real.is_file() and real.stat().st_size <= limits.MESSAGE_BYTES:
            return real.read_bytes()
    except (OSError, ValueError):
        pass  # it is then reported as not compared
    return None
