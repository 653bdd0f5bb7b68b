"""Which skill, or which file, of one capture is which of another."""

from collections import defaultdict
from collections.abc import Callable, Collection

from inspector.model import uris
from inspector.model.capture import Capture, Skill


def match_skills(one: Capture, other: Capture) -> dict[str, Skill]:
    """From keys in `one` to skills of `other`. A folder has no URIs, so it matches by path, then by name."""
    ways: list[Callable[[Skill], str | None]] = [
        lambda skill: skill.key,
        lambda skill: uris.canonical(skill.key),
    ]
    if not (one.origin.has_own_uris and other.origin.has_own_uris):
        ways += [_path_of, lambda skill: uris.composed(_path_of(skill)), lambda skill: skill.entry.name]

    matches: dict[str, Skill] = {}
    for way in ways:
        taken = {skill.key for skill in matches.values()}
        sides: dict[str | None, tuple[list[Skill], list[Skill]]] = defaultdict(lambda: ([], []))
        for skill in one.skills:
            if skill.key not in matches:
                sides[way(skill)][0].append(skill)
        for skill in other.skills:
            if skill.key not in taken:
                sides[way(skill)][1].append(skill)
        for name, (left, right) in sides.items():
            if name and len(left) == len(right) == 1:
                matches[left[0].key] = right[0]
    return matches


def _path_of(skill: Skill) -> str:
    return "/".join(uris.segments(skill.key))


def respellings(paths: Collection[str], others: Collection[str]) -> dict[str, str]:
    """From those of `paths` that `others` has only in another Unicode form, to that form."""
    unmatched = {uris.composed(other): other for other in others if other not in paths}
    found = {}
    for path in paths:
        if path not in others and uris.composed(path) in unmatched:
            found[path] = unmatched.pop(uris.composed(path))
    return found
