"""Finds the permissions that a skill did not ask for before."""

from inspector.checks.rules.skill_format import PERMISSION_FIELDS
from inspector.model.results.comparison import Permission
from inspector.model.results.result import SkillResult
from inspector.review.grants import frontmatters, grants


def new_permissions(old: SkillResult | None, new: SkillResult) -> tuple[Permission, ...]:
    """Return the new permissions of both the listing and the SKILL.md, which may differ."""
    found: list[Permission] = []
    for before, after in zip(frontmatters(old), frontmatters(new), strict=True):
        for field in PERMISSION_FIELDS:
            granted = {grant.text for grant in grants(before.get(field), (field,))}
            for grant in grants(after.get(field), (field,)):
                whole_tool = grant.text.partition("(")[0]
                if grant.text not in granted and whole_tool not in granted:
                    found.append(Permission(field, grant.text))
    return tuple(dict.fromkeys(found))
