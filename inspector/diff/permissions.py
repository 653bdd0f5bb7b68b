"""What a skill's frontmatter asks a host for that it did not ask for before."""

from inspector.checks.rules.skill_format import PERMISSION_FIELDS
from inspector.model.results.comparison import Permission
from inspector.model.results.result import SkillResult
from inspector.review.grants import frontmatters, grants


def new_permissions(old: SkillResult | None, new: SkillResult) -> tuple[Permission, ...]:
    """Those of the listing and those of the SKILL.md, since one may be ahead of the other."""
    found: list[Permission] = []
    for before, after in zip(frontmatters(old), frontmatters(new), strict=True):
        for field in PERMISSION_FIELDS:
            held = {grant.text for grant in grants(before.get(field), (field,))}
            for grant in grants(after.get(field), (field,)):
                whole_tool = grant.text.partition("(")[0]
                if grant.text not in held and whole_tool not in held:
                    found.append(Permission(field, grant.text))
    return tuple(dict.fromkeys(found))
