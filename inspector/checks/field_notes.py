"""Notes on frontmatter that MCP hosts accept, but that a validator or an upload objects to."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from inspector.checks.context import SkillContext
from inspector.checks.rule import FORMAT_SPEC, Rule
from inspector.model.frozen import frozen
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.result import SkillResult
from inspector.model.text import count, first_lines, shorten
from inspector.model.values import Json, string

FIELD_MISSPELLED = Rule(
    "field-misspelled",
    Severity.NOTE,
    "Frontmatter field looks misspelled",
    "Hosts ignore a field that they do not know, and `skills-ref validate` refuses the skill.",
    "Rename the field.",
    f"{FORMAT_SPEC}#frontmatter",
)
FIELD_NOT_PORTABLE = Rule(
    "field-not-portable",
    Severity.NOTE,
    "Frontmatter works over MCP, but fails `skills-ref` or an upload",
    "It matters only if you also validate the skill with `skills-ref`, or upload it.",
    "Change the field, or leave it out of the copy that you upload.",
    f"{FORMAT_SPEC}#frontmatter",
)

_STANDARD = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_OF_CLAUDE_CODE = (
    *("agent", "argument-hint", "arguments", "background", "context", "disable-model-invocation"),
    *("disallowed-tools", "effort", "hooks", "model", "paths", "shell", "user-invocable", "when_to_use"),
)
_KNOWN = (*_STANDARD, *_OF_CLAUDE_CODE)
_MOST_FIELDS = 100  # in one skill, to compare with the known names
_MOST_SHOWN = 5


def _near_name(key: str, fields: dict[str, Json]) -> str | None:
    """Return the known field that `key` seems to be meant for, unless the skill has that too."""
    if key in _KNOWN or len(key) > 40:
        return None
    near = _closest_name(_letters(key))
    return None if near in fields else near


@lru_cache(maxsize=1024)  # the skills of one server mostly have the same fields
def _closest_name(letters: str) -> str | None:
    names = {_letters(name): name for name in _KNOWN}
    for near in difflib.get_close_matches(letters, names, 1, 0.85):
        # A short name that is only similar, such as `agents` or `path`, may be another tool's field.
        if near == letters or names[near] in _STANDARD or len(near) >= 10:
            return names[near]
    return None


def _letters(name: str) -> str:
    return re.sub("[-_ ]", "", name).lower()


def check_field_names(context: SkillContext) -> Iterator[Finding]:
    fields = context.fields or {}
    for key in list(fields)[:_MOST_FIELDS]:
        if near := _near_name(key, fields):
            yield FIELD_MISSPELLED.finding(
                f"`{key}` is not a known field, so hosts ignore it and `skills-ref validate` refuses it.",
                file=context.skill_file,
                line=context.line_of(key),
                fix=f"Rename `{key}` to `{near}`.",
                about=key,
            )


@frozen
class _Objection:
    about: str
    find: Callable[[dict[str, Json]], list[str]]  # returns what is objected to, in a skill's frontmatter
    message: str
    fix: str
    host: str | None = None  # reported only if the user named this host


def _other_fields(fields: dict[str, Json]) -> list[str]:
    keys = list(fields)[:_MOST_FIELDS]
    return [key for key in keys if key not in _STANDARD and not _near_name(key, fields)]


_OBJECTIONS = (
    _Objection(
        "fields",
        _other_fields,
        "`skills-ref validate` refuses non-standard fields",
        "Keep the fields that your hosts read, such as Claude Code's. Move your own under `metadata`.",
    ),
    _Objection(
        "description",
        lambda fields: re.findall(r"</?[A-Za-z][^<>]{0,200}>", string(fields, "description") or ""),
        "Claude's skill upload refuses a description with XML tags",
        "Remove the angle brackets from the description.",
    ),
    _Objection(
        "name",
        lambda fields: re.findall("anthropic|claude", string(fields, "name") or ""),
        "Claude's skill upload refuses a name with a reserved word",
        "To upload the skill, rename it.",
    ),
    _Objection(
        "metadata",
        lambda fields: ["metadata"] if "metadata" in fields else [],
        "OpenAI's plugin portal objects to `metadata`. Its docs call that a warning, but an upload was"
        " reported to be rejected",
        "Leave `metadata` out of the copy that you upload. Interface settings go in agents/openai.yaml.",
        host="openai",
    ),
)


def portability_notes(skills: Sequence[SkillResult], named_hosts: Sequence[str]) -> Iterator[Finding]:
    """Yield one note for each objection, however many skills it applies to."""
    for objection in _OBJECTIONS:
        if objection.host not in (None, *named_hosts):
            continue
        found = [(skill, items) for skill in skills if (items := objection.find(skill.fields))]
        if not found:
            continue
        lines = [
            f"{shorten(skill.label, 80)}: {shorten(', '.join(dict.fromkeys(items)), 100)}"
            for skill, items in found
        ]
        yield FIELD_NOT_PORTABLE.finding(
            f"{objection.message} ({count(len(found), 'skill')}).",
            fix=objection.fix,
            count=len(found),
            evidence="\n".join(first_lines(lines, _MOST_SHOWN)),
            about=objection.about,
        )
