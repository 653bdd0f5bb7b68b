"""Traits that the skills missing from a server can share. Each skill is represented by its SKILL.md."""

import re

from inspector.checks.causes.definition import CauseTable
from inspector.checks.causes.failures.shared_traits import ROUND_COUNTS, Trait
from inspector.checks.causes.read_stats import ReadStats, RequestedFile
from inspector.model import limits
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.evidence.source_notes import SkillOutline

SKILL_TRAITS = CauseTable(Trait)

_SWITCH = re.compile(
    r"(draft|hidden|internal|private|disabled|deprecated|experimental|archived)(: true)?$"
    r"|disable[\w-]*: true|(enabled|published|public|visible|active|invocable): false"
)
_FIX_FILTER = (
    "If the server is meant to leave them out, list the others as `skills` in the project file. If not,"
    " change the field, or the server's filter."
)
_FAIR_SAMPLE = 3  # with fewer listed skills, any field tells them from the missing ones


def _outline(file: RequestedFile, stats: ReadStats) -> SkillOutline:
    return stats.capture.source_notes.outlines.get(file.skill.key, SkillOutline())


def _folders(file: RequestedFile) -> list[str]:
    return folder_path(file.skill).split("/")[:-1]


@SKILL_TRAITS.define(
    "invalid-skill",
    "The server skips skills that are not valid",
    "Correct each SKILL.md: verifying the folder shows every error. Make the server log what it skips.",
)
def _errors(file: RequestedFile, stats: ReadStats) -> list[str]:
    return [f"the error `{rule}`" for rule in _outline(file, stats).errors]


@SKILL_TRAITS.define(
    "same-name",
    "Skills have the same name, and the server keeps only one",
    "Rename one of them, or make the server tell skills apart by their whole path.",
)
def _has_taken_name(file: RequestedFile, stats: ReadStats) -> bool:
    return stats.working_by_name.get(file.skill.entry.name, file.skill) is not file.skill


@SKILL_TRAITS.define(
    "linked-skills",
    "Only skills behind a symbolic link are missing",
    "Follow links when you scan and copy the folder (Node's `Dirent.isDirectory()` is false for a link), or"
    " put the skill itself there.",
)
def _is_linked(file: RequestedFile, stats: ReadStats) -> bool:
    return file.read.reply.params["path"] in stats.linked


@SKILL_TRAITS.define(
    "switched-off", "Only skills that their frontmatter switches off are missing", _FIX_FILTER
)
def _switches(file: RequestedFile, stats: ReadStats) -> list[str]:
    fields = _outline(file, stats).fields
    return [f"`{field}`" for field in fields if ": " in field and _SWITCH.search(field)]


@SKILL_TRAITS.define(
    "hidden-skills",
    "Only skills in a folder that starts with a dot or an underscore are missing",
    "Move the skills, or include such folders in the build and the scan. Most globs skip a leading dot.",
)
def _is_hidden(file: RequestedFile, _: ReadStats) -> bool:
    return any(name.startswith((".", "_")) for name in _folders(file))


@SKILL_TRAITS.define(
    "nested-skills",
    "Only the most deeply nested skills are missing",
    "Search for SKILL.md recursively (`**/SKILL.md`), or move the skills up beside the others.",
)
def _depth(file: RequestedFile, _: ReadStats) -> list[str]:
    return [f"a depth of {depth} or more folders" for depth in range(2, len(_folders(file)) + 1)]


@SKILL_TRAITS.define(
    "frontmatter-syntax",
    "Only skills with a certain frontmatter syntax are missing: the server's parser may reject it",
    "Read the frontmatter with a YAML library, and accept a BOM and CRLF around `---`. Or write these"
    " files like the others.",
)
def _syntax(file: RequestedFile, stats: ReadStats) -> tuple[str, ...]:
    syntax = _outline(file, stats).syntax
    if len(stats.working) < _FAIR_SAMPLE:
        return tuple(each for each in syntax if "value" not in each)
    return syntax


@SKILL_TRAITS.define(
    "skill-folder",
    "Only the skills in one folder are missing",
    "Add that folder to the build and to the folders that the server scans.",
    min_files=2,
)
def _parents(file: RequestedFile, _: ReadStats) -> list[str]:
    folders = _folders(file)
    return [f"the folder `{'/'.join(folders[:end])}/`" for end in range(1, len(folders))]


@SKILL_TRAITS.define(
    "frontmatter-field",
    "A frontmatter field tells the missing skills from the others",
    _FIX_FILTER,
    min_files=2,
)
def _fields(file: RequestedFile, stats: ReadStats) -> list[str]:
    if len(stats.working) < _FAIR_SAMPLE:
        return []
    own = _outline(file, stats).fields
    lacking = [f"no `{field}`" for field in _outline(stats.working[0], stats).fields if field not in own]
    return [*(f"`{field}`" for field in own), *lacking]


@SKILL_TRAITS.define(
    "large-skills",
    "Only skills with a larger file than any other skill has are missing",
    "Raise the server's size limit, or remove the large files from the skills.",
)
def _large_file(file: RequestedFile, _: ReadStats) -> list[str]:
    largest = max(row.size or 0 for row in file.skill.entry.rows)
    steps = (64 * limits.KIB << shift for shift in reversed(range(12)))
    return [f"a file of over {size // limits.KIB:,} KiB" for size in steps if largest > size]


@SKILL_TRAITS.define(
    "skill-count",
    "The listing stops at a round number of skills",
    "Return `nextCursor` while skills remain, or raise the server's limit on their number.",
)
def _is_past_the_limit(file: RequestedFile, stats: ReadStats) -> list[str]:
    listed = len(stats.working)
    if listed not in ROUND_COUNTS or file.skill.key in stats.working_skills:
        return []
    # In a short listing, a round number is chance unless the rest come after it.
    if listed < 50 and _folders(file) < _folders(stats.working[-1]):
        return []
    return [f"no place among the first {listed:,}"]
