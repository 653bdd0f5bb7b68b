"""What a skill's frontmatter asks a host for that it did not ask for before."""

import json
import re
from collections.abc import Iterator

from inspector.checks.rules.skill_format import PERMISSION_FIELDS
from inspector.model.changes import Permission
from inspector.model.results import SkillResult
from inspector.model.secrets import start_of
from inspector.model.values import Json

_SEPARATORS_AND_BRACKETS = re.compile(r"[\s,()]")


def new_permissions(old: SkillResult | None, new: SkillResult) -> tuple[Permission, ...]:
    """Those of the listing and those of the SKILL.md, since one may be ahead of the other."""
    found: list[Permission] = []
    for before, after in zip(_frontmatters(old), _frontmatters(new), strict=True):
        for field in PERMISSION_FIELDS:
            held = set(_grants(before.get(field)))
            for grant in _grants(after.get(field)):
                whole_tool = grant.partition("(")[0]
                if grant not in held and whole_tool not in held:
                    found.append(Permission(field, grant))
    return tuple(dict.fromkeys(found))


def _frontmatters(skill: SkillResult | None) -> tuple[dict[str, Json], dict[str, Json]]:
    if skill is None:
        return {}, {}
    listed = skill.skill.entry.frontmatter or {}
    served = skill.served_frontmatter or {}
    return listed or served, served or listed


def _grants(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        # Masked first, since a credential that is taken apart cannot be found.
        yield from _tools(start_of(value, len(value)))
    elif isinstance(value, list):
        for item in value:
            yield from _grants(item)
    elif isinstance(value, dict):
        for event, hooks in value.items():
            if not isinstance(hooks, list):
                hooks = [hooks]
            for hook in hooks:
                yield f"{event}: {json.dumps(hook, ensure_ascii=False, sort_keys=True)}"
    elif value:
        yield json.dumps(value)


def _tools(text: str) -> list[str]:
    """Spaces and commas part them, but not within brackets: `Bash(git add:*)` is one."""
    tools = []
    start = 0
    depth = 0
    for found in _SEPARATORS_AND_BRACKETS.finditer(text):
        if found[0] == "(":
            depth += 1
        elif found[0] == ")":
            depth = max(0, depth - 1)
        elif depth == 0:
            tools.append(text[start : found.start()])
            start = found.end()
    tools.append(text[start:])
    return [tool for tool in tools if tool]
