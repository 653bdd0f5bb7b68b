"""What a skill's frontmatter asks a host for: tools that need no prompt, and hooks."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.model.results.result import SkillResult
from inspector.model.secrets.known_secrets import start_of
from inspector.model.values import FieldPath, Json, items, string

_SEPARATORS_AND_BRACKETS = re.compile(r"[\s,()]")


class Grant(NamedTuple):
    text: str  # one tool, or one hook with its event
    path: FieldPath  # in the frontmatter
    hook: Json = None


class HookAction(NamedTuple):
    """One thing that a hook does."""

    text: str
    when: str
    path: FieldPath


def frontmatters(skill: SkillResult | None) -> tuple[dict[str, Json], dict[str, Json]]:
    """The listed one and the served one, since one may be ahead of the other."""
    if skill is None:
        return {}, {}
    listed = skill.skill.entry.frontmatter or {}
    served = skill.served_frontmatter or {}
    return listed or served, served or listed


def grants(value: Json, path: FieldPath) -> Iterator[Grant]:
    """Those in the value of a field."""
    if isinstance(value, str):
        # Masked first, since a credential that is taken apart cannot be found.
        for tool in _tools(start_of(value, len(value))):
            yield Grant(tool, path)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from grants(item, (*path, index))
    elif isinstance(value, dict):
        for event, hooks in value.items():
            if not isinstance(hooks, list):
                hooks = [hooks]
            for index, hook in enumerate(hooks):
                yield Grant(f"{event}: {_as_json(hook)}", (*path, event, index), hook)
    elif value:
        yield Grant(json.dumps(value), path)


def actions(grant: Grant) -> Iterator[HookAction]:
    """The commands of a hook. What has another shape is given whole."""
    handlers = items(grant.hook, "hooks")
    if not handlers:
        yield HookAction(grant.text, "", grant.path)
        return
    when = f"on {grant.path[-2]}"
    matcher = string(grant.hook, "matcher")
    if matcher:
        when += f" of {matcher}"
    for index, handler in enumerate(handlers):
        path = (*grant.path, "hooks", index)
        command = string(handler, "command")
        if command and set(handler) <= {"type", "command", "timeout"}:
            yield HookAction(command, when, (*path, "command"))
        else:
            yield HookAction(_as_json(handler), when, path)


def _as_json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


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
