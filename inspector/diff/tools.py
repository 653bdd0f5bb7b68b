"""Compares two servers' tools, and finds the skills that still name a removed or renamed one."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from inspector.checks.shared_evidence import SharedEvidence
from inspector.checks.tool_names import ToolNames
from inspector.content.links import is_markdown
from inspector.content.surroundings import Surroundings
from inspector.content.tool_mentions import tools_in
from inspector.diff.sides import Side
from inspector.diff.similarity import Phrases, similar_pairs
from inspector.model.results.comparison import Change, Comparison, ToolChange, ToolMention
from inspector.model.results.result import SkillResult
from inspector.model.text import some_of
from inspector.model.values import Json, member, same, string

_Tools: TypeAlias = Mapping[str, Json]  # definitions by name

_ORDER = (Change.REMOVED, Change.RENAMED, Change.ADDED, Change.CHANGED)


def with_tools(comparison: Comparison, left: Side, right: Side) -> Comparison:
    """Add the changes of tools to a comparison. If a side's tools are not known, say so instead."""
    old = SharedEvidence.of(left.capture).tool_definitions
    new = SharedEvidence.of(right.capture).tool_definitions
    skills = [change.new for change in comparison.skills if change.new]
    if old is None or new is None:
        unknown = left if old is None else right
        has_failed = bool(unknown.capture.tool_pages)
        reason = "did not list all its tools" if has_failed else "has no list of tools"
        sentence = f"Tools were not compared, because {unknown.name} {reason}."
        if has_failed and old and _mentions(skills, old, right):
            return replace(comparison, not_compared=(*comparison.not_compared, sentence))
        if old or new or has_failed:
            return replace(comparison, left_out=(*comparison.left_out, sentence))
        return comparison

    gone = [name for name in old if name not in new]
    renamed = _renamed(old, new)
    mentions = _mentions(skills, gone, right)
    changes = []
    for name in gone:
        change = Change.RENAMED if name in renamed else Change.REMOVED
        successor = new[renamed[name]] if name in renamed else None
        changes.append(ToolChange(change, old[name], successor, tuple(mentions.get(name, ()))))
    rename_targets = set(renamed.values())
    for name, tool in new.items():
        if name in old and not same(old[name], tool):
            changes.append(ToolChange(Change.CHANGED, old[name], tool))
        elif name not in old and name not in rename_targets:
            changes.append(ToolChange(Change.ADDED, None, tool))
    changes.sort(key=lambda tool: (not tool.named_by, _ORDER.index(tool.change), tool.name))
    gaps = comparison.not_compared
    unread = [skill.label for skill in skills if gone and None in dict(_markdown(skill, right)).values()]
    if unread:
        gaps += (f"These skills were not fully read, and may name a tool that is gone: {some_of(unread)}.",)
    return replace(comparison, tools=tuple(changes), not_compared=gaps)


def _markdown(skill: SkillResult, side: Side) -> Iterator[tuple[str, bytes | None]]:
    return ((file.path, side.content(file)) for file in skill.files if is_markdown(file.path))


def _mentions(skills: list[SkillResult], names: Collection[str], side: Side) -> dict[str, list[ToolMention]]:
    """Return, for each of these tools, the first line that names it in each file."""
    mentions = defaultdict(list)
    wanted = set(names)
    for skill in skills if wanted else ():
        uris = {file.path: file.uri for file in skill.files}
        for path, content in _markdown(skill, side):
            around = Surroundings((content or b"").decode(errors="replace"))
            lines: dict[str, int] = {}
            for mention in tools_in(around.text, wanted):
                lines.setdefault(mention.name, around.line(mention.start))
            for name, line in lines.items():
                mentions[name].append(ToolMention(skill.key, skill.label, uris[path], path, line))
    return mentions


def _renamed(old: _Tools, new: _Tools) -> dict[str, str]:
    """Pair removed tools with added ones, one to one, trying the strongest evidence first."""
    removed = {name: tool for name, tool in old.items() if name not in new}
    added = {name: tool for name, tool in new.items() if name not in old}
    kept = [tool for name, tool in new.items() if name in old]
    pairs = {}
    for search in (_by_definition, partial(_by_unique, _description), _by_name, _by_phrases):
        if not (removed and added):
            break
        found = search(removed, added, kept)
        claims = Counter(found.values())
        for name, successor in found.items():
            if claims[successor] == 1:
                pairs[name] = successor
                del removed[name], added[successor]
    return pairs


def _by_definition(removed: _Tools, added: _Tools, kept: list[Json]) -> dict[str, str]:
    return _by_unique(lambda tool: _description(tool) and _text(tool), removed, added, kept)


def _by_unique(
    trait: Callable[[Json], Hashable], removed: _Tools, added: _Tools, kept: list[Json]
) -> dict[str, str]:
    """Pair the tools that have a trait which no third tool has."""
    counts = Counter(map(trait, (*removed.values(), *added.values(), *kept)))
    owners = {trait(tool): name for name, tool in added.items()}
    traits = {name: trait(tool) for name, tool in removed.items()}
    return {name: owners[own] for name, own in traits.items() if own and own in owners and counts[own] == 2}


def _by_name(removed: _Tools, added: _Tools, kept: list[Json]) -> dict[str, str]:
    """Pair names that almost match, or that differ by a prefix while the parameters are the same."""
    names = ToolNames(dict.fromkeys(added))
    without_prefix = {_without_prefix(name): name for name in added}
    pairs = {}
    for name, tool in removed.items():
        other = without_prefix.get(name) or _without_prefix(name)
        if other in added and _parameters(tool) == _parameters(added[other]):
            pairs[name] = other
        elif near := names.closest(name):
            pairs[name] = near
    return pairs


def _by_phrases(removed: _Tools, added: _Tools, kept: list[Json]) -> dict[str, str]:
    """Pair tools whose description and schema were edited, but are mostly the same."""
    phrases = Phrases(0)

    def of(tool: Json) -> list[int]:
        return phrases.of(_text(tool).encode())

    old = {name: of(tool) for name, tool in removed.items()}
    new = {name: of(tool) for name, tool in added.items()}
    pairs = similar_pairs(old, new, map(of, kept), phrases.min_shared)
    # `get_order` and `cancel_order` may have one schema, so the descriptions must agree too.
    return {one: other for one, other in pairs.items() if _described_alike(removed[one], added[other])}


def _described_alike(one: Json, other: Json) -> bool:
    words = [set(_description(tool).lower().split()) for tool in (one, other)]
    return len(words[0] & words[1]) >= 0.7 * len(words[0] | words[1])


def _without_prefix(name: str) -> str:
    return re.sub(r"\A[^_.-]*[_.-]", "", name)


def _description(tool: Json) -> str:
    return string(tool, "description") or ""


def _parameters(tool: Json) -> set[str]:
    properties = member(tool, "inputSchema", "properties")
    return set(properties) if isinstance(properties, dict) else set()


def _text(tool: Json) -> str:
    return json.dumps([_description(tool), member(tool, "inputSchema")], sort_keys=True)
