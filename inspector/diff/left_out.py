"""Finds the hidden files and tool folders that a skill uses. They are in no manifest, so are not compared."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from inspector.model.evidence.capture import Capture, LeftOut
from inspector.model.results.result import SkillResult
from inspector.review.files import is_script

# Scripts name these in order to skip them.
_NEVER_USED = (".git", ".DS_Store", "__pycache__")


def used_by(skill: SkillResult, items: Sequence[LeftOut], capture: Capture) -> dict[LeftOut, str]:
    """Return the items that a document or a script of the skill names, each with that file's path."""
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
