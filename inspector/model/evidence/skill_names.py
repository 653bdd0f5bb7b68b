"""Finds skills by what a user types: a name, a path such as `billing/refunds`, or a URI."""

from collections.abc import Iterable, Sequence

from inspector.model import uris
from inspector.model.evidence.capture import Skill


def is_name(typed: str) -> bool:
    return "://" not in typed and not uris.is_skill_uri(typed)


def skills_called(typed: str, skills: Sequence[Skill]) -> list[Skill]:
    """Return the skills with this URI or path, or else with this name or directory name."""
    if not is_name(typed):
        return [skill for skill in skills if uris.canonical(skill.key) == uris.canonical(typed)]
    name = uris.composed(typed.removesuffix(f"/{uris.SKILL_FILE}").strip("/"))
    paths = [(uris.composed(skill.label.rpartition("://")[2]), skill) for skill in skills if skill.entry.uri]
    return (
        [skill for path, skill in paths if path == name]
        or [skill for _, skill in paths if skill.entry.name == name]
        or [skill for path, skill in paths if path.endswith(f"/{name}")]
    )


def with_names_resolved(only: Iterable[str], skills: Sequence[Skill]) -> tuple[str, ...]:
    """Replace each name by the URIs of its skills. URIs, and names that match nothing, stay."""
    resolved: list[str] = []
    for typed in only:
        matches = skills_called(typed, skills) if is_name(typed) else []
        resolved += [skill.entry.uri or skill.key for skill in matches] or [typed]
    return tuple(dict.fromkeys(resolved))
