"""What a skill's frontmatter asks a host for: pre-approved tools, and hooks."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.model.results.result import SkillResult
from inspector.model.secrets.known_secrets import masked_prefix
from inspector.model.values import FieldPath, Json, items, string

_SEPARATORS_AND_BRACKETS = re.compile(r"[\s,()]")


class Grant(NamedTuple):
    text: str  # one tool, or one hook with its event
    path: FieldPath  # in the frontmatter
    hook: Json = None


class HookAction(NamedTuple):
    """One command or other handler of a hook."""

    text: str
    when: str
    path: FieldPath


def frontmatters(skill: SkillResult | None) -> tuple[dict[str, Json], dict[str, Json]]:
    """Return the listed and the served frontmatter. If one is missing, the other is used for both."""
    if skill is None:
        return {}, {}
    listed = skill.skill.entry.frontmatter or {}
    served = skill.served_frontmatter or {}
    return listed or served, served or listed


def grants(value: Json, path: FieldPath) -> Iterator[Grant]:
    """Yield the tools or hooks in a field's value."""
    if isinstance(value, str):
        # Mask first, because a credential cannot be found once it is split.
        for tool in _tools(masked_prefix(value, len(value))):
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
    """Yield the commands of a hook. A hook or handler that is not a plain command is yielded as JSON."""
    handlers = items(grant.hook, "hooks")
    if not handlers:
        yield HookAction(grant.text, "", grant.path)
        return
    when = f"on {grant.path[-2]}"
    matcher = string(grant.hook, "matcher")
    if matcher:
        when += f" for {matcher}"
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
    """Split at spaces and commas outside brackets: `Bash(git add:*)` is one tool."""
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
