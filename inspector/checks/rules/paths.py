"""Reports the paths in a skill's Markdown that do not lead to its files. `skill_page.py` resolves them."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.checks.context import SkillContext
from inspector.checks.rule import FORMAT_SPEC, SKILLS_SPEC, Rule
from inspector.checks.skill_page import PathMistake, SkillPage
from inspector.content import links
from inspector.model import limits
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import some_of

OWN_FILE_MISSING = Rule(
    "own-file-missing",
    Severity.WARNING,
    "SKILL.md needs a script or a reference that is not there",
    "The text names a file of this skill, but no file has that path, so a model cannot run or read it.",
    "Add the file to the skill, or correct the path.",
    f"{SKILLS_SPEC}#relative-references",
)
FILE_NEARLY_EXISTS = Rule(
    "file-nearly-exists",
    Severity.NOTE,
    "Wrong file path",
    "The file is in another folder, or its name is spelled differently."
    " A model requests the path as written, which is not in the manifest, so a host must refuse it.",
    "Use the file's path from the manifest.",
    f"{SKILLS_SPEC}#relative-references",
)
NAMED_FILE_MISSING = Rule(
    "named-file-missing",
    Severity.NOTE,
    "Skill names a file that it does not have",
    "The path looks like the skill's own, but it is not in the manifest, so a host must refuse it.",
    "Add the file to the skill, or remove the path from the text.",
    f"{SKILLS_SPEC}#relative-references",
)
PATH_OUTSIDE_SKILL = Rule(
    "path-outside-skill",
    Severity.NOTE,
    "Skill relies on a file outside itself",
    "Over MCP, a host gets only the files in the skill's manifest, and not the folders around it.",
    "If the skill needs the file, move it into the skill. Refer to another skill by its name.",
    f"{SKILLS_SPEC}#relative-references",
)
PATH_NOT_PORTABLE = Rule(
    "path-not-portable",
    Severity.NOTE,
    "Path works only on disk or in one host",
    "A served skill is not installed in a known folder, and a host need not fill in variables.",
    "Write the path from the skill's root, as in `scripts/run.py`.",
    f"{SKILLS_SPEC}#relative-references",
)
SCRIPT_RUN_DIRECTLY = Rule(
    "script-run-directly",
    Severity.NOTE,
    "Script is run without its interpreter",
    "MCP carries no executable bit, so a host's copy of the script may fail with `Permission denied`.",
    "Name the interpreter, as in `bash scripts/run.sh`.",
    f"{FORMAT_SPEC}#scripts",
)

_RULE_OF = {
    PathMistake.OWN_FILE_MISSING: OWN_FILE_MISSING,
    PathMistake.FILE_NEARLY_EXISTS: FILE_NEARLY_EXISTS,
    PathMistake.NAMED_FILE_MISSING: NAMED_FILE_MISSING,
    PathMistake.PATH_OUTSIDE_SKILL: PATH_OUTSIDE_SKILL,
    PathMistake.PATH_NOT_PORTABLE: PATH_NOT_PORTABLE,
    PathMistake.SCRIPT_RUN_DIRECTLY: SCRIPT_RUN_DIRECTLY,
}


def check_mentioned_paths(context: SkillContext) -> Iterator[Finding]:
    if not context.knows_all_files:
        return
    found: dict[tuple[str, str], Finding] = {}
    created: set[str] = set()
    for uri, text in context.texts():
        path = context.paths[uri]
        if not links.is_markdown(path) or path.lower().endswith("changelog.md"):
            continue
        page = SkillPage(context, path, text[: limits.LINK_CHECK_BYTES])
        for offset, (mistake, about, message, fix) in page.problems():
            rule = _RULE_OF[mistake]
            if (rule.name, about) not in found:
                line = page.around.line(offset)
                found[rule.name, about] = rule.finding(message, file=uri, line=line, fix=fix, about=about)
        created |= page.not_expected
    if not found:
        return

    warned = {about for rule, about in found if rule == OWN_FILE_MISSING.name}
    for rule in (OWN_FILE_MISSING, FILE_NEARLY_EXISTS, NAMED_FILE_MISSING, PATH_OUTSIDE_SKILL):
        for written in created if rule is OWN_FILE_MISSING else created | warned:
            found.pop((rule.name, written), None)
    for rule in (PATH_OUTSIDE_SKILL, PATH_NOT_PORTABLE, SCRIPT_RUN_DIRECTLY):
        if notes := [found.pop(key) for key in list(found) if key[0] == rule.name]:
            message = notes[0].message
            if len(notes) > 1:
                message += f" Also: {some_of([f'`{note.about}`' for note in notes[1:]], 4)}."
            found[rule.name, ""] = replace(notes[0], message=message, count=len(notes), about="")
    yield from found.values()
