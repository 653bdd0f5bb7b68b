"""Explains the missing files of a skill that has nothing but its SKILL.md."""

import posixpath
import re
from dataclasses import replace

from inspector.checks.context import SkillContext
from inspector.model.results.findings import Cause, Finding
from inspector.model.text import count

_SEVERAL = 3  # fewer missing files may be single mistakes


def with_dropped_files_cause(context: SkillContext, findings: list[Finding]) -> list[Finding]:
    """Give one cause to the missing files of a skill that has only SKILL.md, which makes them one finding."""
    if len(context.paths) != 1:
        return findings
    missing = [
        each
        for each in findings
        if each.rule in ("broken-link", "own-file-missing", "named-file-missing")
        if not re.match(r"\.\./|/|\w+://", each.about) and not context.skill.nearby.get(each.about)
    ]
    paths = {posixpath.normpath(each.about.partition("#")[0]) for each in missing}
    if len(paths) < _SEVERAL:
        return findings
    cause = Cause(
        "only-skill-file",
        "The other files were dropped by a copy, an install or a package, or were never written",
        False,
        "Copy, package and serve the skill's whole folder. If SKILL.md is at the top of its repository, move"
        " the skill to skills/NAME/, since an installer may take only that file. If the files exist nowhere,"
        " write them or remove their paths.",
        f"The skill has only SKILL.md, but names {count(len(paths), 'file')} of its own.",
    )
    explained = set(missing)
    return [replace(each, cause=cause, fix=cause.fix) if each in explained else each for each in findings]
