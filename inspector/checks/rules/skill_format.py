"""Checks SKILL.md and its fields against the Agent Skills format."""

import re
from collections.abc import Iterator
from dataclasses import replace

from inspector.checks.context import SkillContext
from inspector.checks.rule import FORMAT_SPEC, SKILLS_SPEC, Rule
from inspector.content.frontmatter import Document, ProblemKind, repairs
from inspector.model import uris
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.text import count
from inspector.model.values import ABSENT, Json, show_value, type_name

PERMISSION_FIELDS = ("allowed-tools", "hooks")

FRONTMATTER_INVALID = Rule(
    "frontmatter-invalid",
    Severity.ERROR,
    "SKILL.md frontmatter is missing or invalid",
    "A host parses the frontmatter to compare it with the entry, and loads nothing if that fails.",
    "Start the file with a YAML mapping between two `---` lines, and save it as UTF-8.",
    f"{FORMAT_SPEC}#frontmatter",
)
NAME_INVALID = Rule(
    "name-invalid",
    Severity.ERROR,
    "Skill name is invalid",
    "Hosts reject a name unless it has 1 to 64 characters: a-z, 0-9, and single hyphens between them.",
    "Rename the skill and its directory, as in `pdf-tools`.",
    f"{FORMAT_SPEC}#name-field",
)
DESCRIPTION_INVALID = Rule(
    "description-invalid",
    Severity.ERROR,
    "Description is missing, empty or too long",
    "Hosts reject a skill whose description is not 1 to 1,024 characters.",
    "Keep what the skill does and when to use it, and move the rest into the body.",
    f"{FORMAT_SPEC}#description-field",
)
COMPATIBILITY_INVALID = Rule(
    "compatibility-invalid",
    Severity.ERROR,
    "`compatibility` field is invalid",
    "If present, it must be a string of 1 to 500 characters.",
    "Shorten it, or leave it out.",
    f"{FORMAT_SPEC}#compatibility-field",
)
METADATA_NOT_STRINGS = Rule(
    "metadata-not-strings",
    Severity.ERROR,
    "`metadata` is not a map of strings",
    "The format allows only strings there. With any other value, the TypeScript SDK lists no skills at all.",
    "Quote numbers and booleans, and join lists into one string.",
    f"{FORMAT_SPEC}#metadata-field",
)
METADATA_KEY_RESERVED = Rule(
    "metadata-key-reserved",
    Severity.NOTE,
    "Metadata key uses a reserved prefix",
    "Keys under io.modelcontextprotocol/ are reserved for MCP extensions, and hosts ignore unknown ones.",
    "Use your own prefix.",
    f"{SKILLS_SPEC}#reservations",
)
ALLOWED_TOOLS_NOT_STRING = Rule(
    "allowed-tools-not-string",
    Severity.WARNING,
    "`allowed-tools` is not a string",
    "The format defines one space-separated string. Some hosts accept a list, and others reject it.",
    "Write the tools as one string, as in `allowed-tools: Read Grep`.",
    f"{FORMAT_SPEC}#allowed-tools-field",
)
REQUESTS_PERMISSIONS = Rule(
    "requests-permissions",
    Severity.NOTE,
    "Skill requests permissions",
    "A host ignores a served skill's `allowed-tools` and `hooks` until the user approves them.",
    "Make sure that the skill also works without them.",
    f"{SKILLS_SPEC}#security-considerations",
)
SKILL_FILE_LONG = Rule(
    "skill-file-long",
    Severity.NOTE,
    "SKILL.md has over 500 lines",
    "All of it enters the model's context each time the skill is loaded.",
    "Move reference material into files that the SKILL.md links to.",
    f"{FORMAT_SPEC}#progressive-disclosure",
)

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_MOST_LINES = 500


def check_skill_file(context: SkillContext) -> Iterator[Finding]:
    document = context.document
    if document is None:
        return

    def finding(message: str, line: int | None, fix: str | None = None) -> Finding:
        reply = context.skill.reads[context.skill_file or ""].reply
        return FRONTMATTER_INVALID.finding(message, file=context.skill_file, line=line, fix=fix, reply=reply)

    problem = document.problem
    if problem and problem.kind is ProblemKind.INVALID:
        place = f"line {problem.line}"
        if problem.column:
            place += f", column {problem.column}"
        fix, fields = repairs.fix_for_invalid_yaml(document) or (
            "Correct the YAML there. A `>-` block can hold any text, with each of its lines indented.",
            None,
        )
        message = f"The frontmatter is not valid YAML at {place}: {problem.message}."
        yield finding(message + _what_remains(context, fields), problem.line, fix)
    elif problem and problem.kind is not ProblemKind.LIMIT:
        message = f"SKILL.md has no readable frontmatter: {problem.message}."
        if document.body.partition("\n")[0].rstrip() == "---":
            message += _what_remains(context, repairs.fields_if_closed(document))
        yield finding(message, problem.line, _fix_for_missing(document, problem.kind))
    elif document.repeated_key_line:
        line = document.repeated_key_line
        yield finding(f"Line {line} repeats a key, which YAML forbids.", line, "Remove the duplicate key.")

    lines = document.body_line + document.body.rstrip().count("\n")
    if lines > _MOST_LINES:
        yield SKILL_FILE_LONG.finding(f"It has {lines:,} lines.", file=context.skill_file)


def _what_remains(context: SkillContext, fields: dict[str, Json] | None) -> str:
    """Name the faults of the required fields that the next run would find, after the fix."""
    if fields is None:
        return ""
    name = fields.get("name", ABSENT)
    folder = uris.segments(context.entry.root or "")[-1]
    problems = {
        "name": _name_problem(name),
        "description": _text_problem(fields.get("description", ABSENT), 1024),
    }
    if (
        name is ABSENT
        and context.document
        and re.search(r"(?m)^#+ *name:", context.document.yaml or context.document.body)
    ):
        problems["name"] = "is missing, because `#` makes its line a comment"
    if name != folder and is_valid_name(folder):
        problem = problems["name"] or f"is {show_value(name)}"
        problems["name"] = f"{problem}; it must be `{folder}`, like its directory"
    return "".join(f" Also, `{key}` {problem}." for key, problem in problems.items() if problem)


def _fix_for_missing(document: Document, kind: ProblemKind) -> str:
    if kind is ProblemKind.ENCODING:
        return "Save the file as UTF-8."
    first_line = document.body.partition("\n")[0].rstrip()
    if first_line == "---":
        return "Add a line with only `---` after the last field."
    if re.search(r"^ *---\s*^(name|description):", document.body[:4096], re.MULTILINE):
        return "Remove everything before the first `---`, including blank lines."
    return "Start the file with `name` and `description`, between two lines with only `---`."


def is_valid_name(name: str) -> bool:
    return _name_problem(name) is None


def _text_problem(value: Json, most: int) -> str | None:
    if value is ABSENT:
        return "is missing"
    if not isinstance(value, str):
        return f"must be a string; it is {show_value(value)}"
    if len(value) > most:
        return f"has {len(value):,} characters; the limit is {most:,}"
    if not value.strip():
        return "is empty"
    return None


def _description_title(value: Json) -> str:
    if value is None or not str(value).strip():
        return "Skill has no description"
    return "Description is too long" if isinstance(value, str) else "Description is not a string"


def _name_problem(name: Json) -> str | None:
    problem = _text_problem(name, 64)
    if problem is None and not _NAME.fullmatch(name):
        return f"is {show_value(name)}; only a-z, 0-9 and single inner hyphens are allowed"
    return problem


def _field_finding(
    context: SkillContext, rule: Rule, problem: str, *path: str, fix: str | None = None
) -> Finding:
    message = f"`{'.'.join(path)}` {problem}."
    return rule.finding(message, file=context.skill_file, line=context.line_of(*path), about=path[0], fix=fix)


def _keys_finding(context: SkillContext, rule: Rule, problem: str, keys: list[str]) -> Finding:
    """Return one finding for several keys of `metadata`. Its message names the first."""
    finding = _field_finding(context, rule, problem, "metadata", keys[0])
    return replace(finding, parts=tuple(Part(finding.file, f"metadata.{key}") for key in keys))


def _fix_for_text(value: Json, if_empty: str) -> str | None:
    """Return the fix for a text field, or `None` if it is too long, which the rule's own fix covers."""
    if value is None or not str(value).strip():
        return if_empty
    if isinstance(value, str):
        return None
    return "Write it as one string, in quotes."


def check_text_fields(context: SkillContext) -> Iterator[Finding]:
    fields = context.fields
    if fields is None:
        return
    problem = _name_problem(fields.get("name", ABSENT))
    if problem:
        folder = uris.segments(context.entry.root or "")[-1]
        line = repairs.string_line("name", folder)
        fix = f"Write `{line}`, as its directory is named." if is_valid_name(folder) else None
        yield _field_finding(context, NAME_INVALID, problem, "name", fix=fix)
    problem = _text_problem(fields.get("description", ABSENT), 1024)
    if problem:
        if_empty = "Add a `description` that says what the skill does and when to use it."
        fix = _fix_for_text(fields.get("description"), if_empty)
        finding = _field_finding(context, DESCRIPTION_INVALID, problem, "description", fix=fix)
        yield replace(finding, title=_description_title(fields.get("description")))
    if "compatibility" in fields and (problem := _text_problem(fields["compatibility"], 500)):
        fix = _fix_for_text(fields["compatibility"], "Leave it out.")
        yield _field_finding(context, COMPATIBILITY_INVALID, problem, "compatibility", fix=fix)


def check_metadata(context: SkillContext) -> Iterator[Finding]:
    fields = context.fields or {}
    if "metadata" not in fields:
        return
    metadata = fields["metadata"]
    if not isinstance(metadata, dict):
        problem = f"must be a map; it is {show_value(metadata)}"
        fix = "Put `key: value` lines below it, indented, or leave it out."
        yield _field_finding(context, METADATA_NOT_STRINGS, problem, "metadata", fix=fix)
        return
    others = [key for key, value in metadata.items() if not isinstance(value, str)]
    if others:
        value = metadata[others[0]]
        problem = f"is the {type_name(value)} {show_value(value)}, not a string"
        if len(others) > 1:
            problem += f" ({count(len(others), 'value')} in all)"
        finding = _keys_finding(context, METADATA_NOT_STRINGS, problem, others)
        if any(isinstance(metadata[key], dict) for key in others):
            finding = replace(finding, fix=f"Give each value of a nested map its own key. {finding.fix}")
        yield finding
    reserved = [key for key in metadata if key.startswith("io.modelcontextprotocol/")]
    if reserved:
        yield _keys_finding(context, METADATA_KEY_RESERVED, "is a reserved key", reserved)


def check_permissions(context: SkillContext) -> Iterator[Finding]:
    fields = context.fields or {}
    tools = fields.get("allowed-tools", "")
    if not isinstance(tools, str):
        fix = None
        if tools and isinstance(tools, list) and all(isinstance(tool, str) for tool in tools):
            line = repairs.string_line("allowed-tools", " ".join(tools))
            fix = line and f"Write the tools as one string: `{line}`"
        problem = f"is {show_value(tools)}"
        yield _field_finding(context, ALLOWED_TOOLS_NOT_STRING, problem, "allowed-tools", fix=fix)
    for key in PERMISSION_FIELDS:
        if fields.get(key):
            yield _field_finding(context, REQUESTS_PERMISSIONS, f"requests {show_value(fields[key])}", key)
