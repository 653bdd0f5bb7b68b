"""Hidden files and tool folders. They are not in a folder's manifest, so they are never compared."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from inspector.model.evidence.capture import Capture, Kind, LeftOut
from inspector.model.evidence.skipped_files import folder_path, folders_above
from inspector.model.results.result import Result, SkillResult
from inspector.review.files import is_script

# Scripts name these in order to skip them.
_NEVER_USED = (".git", ".DS_Store", "__pycache__")


def left_out_by_skill(result: Result) -> dict[str | None, list[LeftOut]]:
    """Return what a folder left out on purpose, by skill key. `None` has what is outside every skill."""
    if result.capture.origin.kind is not Kind.FOLDER:
        return {}
    keys = {folder_path(skill): skill.key for skill in result.capture.skills}
    found: dict[str | None, list[LeftOut]] = defaultdict(list)
    for item in result.capture.left_out:
        if not item.is_gap:
            owners: list[str | None] = [keys[folder] for folder in folders_above(item.path) if folder in keys]
            for key in owners or [None]:
                found[key].append(item)
    return found


def used_by(skill: SkillResult, items: list[LeftOut], capture: Capture) -> dict[LeftOut, str]:
    """Return the items that a document or a script of the skill names, each with that file's path."""
    by_name = defaultdict(list)
    for item in items:
        name = item.path.rpartition("/")[2]
        if name not in _NEVER_USED:
            by_name[os.fsencode(name)].append(item)
    if not by_name:
        return {}
    names = b"|".join(map(re.escape, sorted(by_name, key=len, reverse=True)))
    # A whole name only, so neither `process.env` nor `.env.example` names `.env`.
    mention = re.compile(rb"(?<![\w.-])(%s)(?![\w-]|\.\w)" % names)
    used: dict[LeftOut, str] = {}
    for path, content in _documents_and_scripts(skill, capture):
        for name in dict.fromkeys(mention.findall(content)):
            for item in by_name[name]:
                used.setdefault(item, path)
    return used


def _documents_and_scripts(skill: SkillResult, capture: Capture) -> Iterator[tuple[str, bytes]]:
    for file in skill.files:
        content = file.content(file.served, capture.blobs) or b""
        if file.path.lower().endswith(".md") or is_script(file.path, content):
            yield file.path, content
