"""Finds the hidden files and tool folders that a skill uses. No manifest lists them, so no diff has them."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from inspector.content.file_kinds import is_script
from inspector.model.evidence.capture import Capture, LeftOut
from inspector.model.results.result import SkillResult

# A script that mentions these names does so to skip them.
_NEVER_USED = (".git", ".DS_Store", "__pycache__")


def used_by(skill: SkillResult, items: Sequence[LeftOut], capture: Capture) -> dict[LeftOut, str]:
    """Map each left-out item that the skill's Markdown or scripts mention to the first file mentioning it."""
    by_name = defaultdict(list)
    for item in items:
        name = item.path.rpartition("/")[2]
        if not item.is_gap and name not in _NEVER_USED:
            by_name[os.fsencode(name)].append(item)
    if not by_name:
        return {}
    names = b"|".join(map(re.escape, sorted(by_name, key=len, reverse=True)))
    # A whole name only, so neither `process.env` nor `.env.example` names `.env`.
    mention = re.compile(rb"(?<![\w.-])(%s)(?![\w-]|\.\w)" % names)
    used: dict[LeftOut, str] = {}
    for file in skill.files:
        content = file.content(file.served, capture.blobs) or b""
        if file.path.lower().endswith(".md") or is_script(file.path, content):
            for name in dict.fromkeys(mention.findall(content)):
                for item in by_name[name]:
                    used.setdefault(item, file.path)
    return used
