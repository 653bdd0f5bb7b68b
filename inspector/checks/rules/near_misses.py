"""Mentions of a file that nearly match one. Half of all file names in skills are not the skill's own."""

import posixpath
import re
from collections.abc import Iterator

from inspector.checks.context import SkillContext
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.content import links
from inspector.content.mentions import Match, Mention, with_lines
from inspector.model import limits
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import shorten

FILE_NEARLY_EXISTS = Rule(
    "file-nearly-exists",
    Severity.WARNING,
    "A text names a file that the skill has in another case or folder",
    "A model asks for the path as it is written, which is not in the manifest, so a host must refuse it.",
    "Write the path as the manifest has it.",
    f"{SKILLS_SPEC}#relative-references",
)

# Any project has files of these names, and a skill speaks of the user's project as well as of itself.
_EVERYDAY_STEMS = frozenset(
    [
        "__init__",
        "agents",
        "app",
        "changelog",
        "claude",
        "config",
        "contributing",
        "index",
        "license",
        "main",
        "package",
        "pyproject",
        "readme",
        "requirements",
        "settings",
        "setup",
        "skill",
        "tsconfig",
        "utils",
    ]
)

_READ_OR_RUN = (".md", ".py", ".sh", ".js", ".mjs")  # other bare names are mostly what the skill writes
_USUAL_FOLDERS = ("assets", "reference", "references", "script", "scripts")
_CONTEXT_CHARACTERS = 2000
_FOLDER_ALONE = re.compile(r"`([\w.-]+)/`")


def _near_misses(context: SkillContext) -> Iterator[Finding]:
    if not context.knows_all_files or len(context.paths) < 2:
        return
    misses = []
    named_right: set[str] = set()
    for uri, text in context.texts():
        path = context.paths[uri]
        if not links.is_markdown(path):
            continue
        mentions = context.files.mentions(text[: limits.LINK_CHECK_BYTES], path)
        named_right.update(each.path for each in mentions if each.match is Match.EXACT)
        of_others = [each for each in mentions if each.path != path]
        if any(each.match is not Match.EXACT for each in of_others):
            misses += [(uri, mention, line) for mention, line in _misleading(context, text, of_others)]

    for uri, mention, line in misses:
        # A bare name is how prose speaks of a file whose path stands elsewhere.
        is_short_for_it = mention.path.endswith(f"/{mention.written}") and mention.path in named_right
        if not is_short_for_it:
            written = shorten(mention.written, 120)
            message = f"It names `{written}`, and the file is `{shorten(mention.path, 120)}`."
            yield FILE_NEARLY_EXISTS.finding(message, skill=context.skill, file=uri, line=line, about=written)


def _misleading(context: SkillContext, text: str, mentions: list[Mention]) -> Iterator[tuple[Mention, int]]:
    """The first of each spelling, with its line. A link is left to the rule on links."""
    seen = set(links.link_like(text))
    folders = {path.partition("/")[0] for path in context.paths.values()}.union(_USUAL_FOLDERS)
    named_folders = set(_FOLDER_ALONE.findall(text[: limits.LINK_CHECK_BYTES]))
    placed = list(with_lines(mentions, text))
    # Beside the right path, another says where the file is to go: "Copy `assets/a.sh` to `scripts/a.sh`".
    named_right = {(mention.path, line) for mention, line in placed if mention.match is Match.EXACT}
    for mention, line in placed:
        if (mention.path, line) in named_right:
            seen.add(mention.written)
    for mention, line in placed:
        around = text[max(0, mention.start - _CONTEXT_CHARACTERS) : mention.end + 200]
        if mention.written not in seen and _misleads(mention, around, folders, named_folders):
            yield mention, line
        seen.add(mention.written)


def _misleads(mention: Mention, around: str, own_folders: set[str], named_folders: set[str]) -> bool:
    written = posixpath.normpath(mention.written)
    folder, name = posixpath.split(written)
    is_everyday = name.partition(".")[0].lower() in _EVERYDAY_STEMS
    if mention.match is Match.OTHER_CASE:
        return bool(folder) or not is_everyday
    if not mention.path.endswith(f"/{written}"):
        # Any other folder, such as `.github`, is one of the user's project.
        if not folder:
            return not is_everyday
        return folder.lstrip("./").partition("/")[0] in own_folders
    # Lists of files stand under a heading that names their folder, or the text says where they all are.
    left_out = mention.path.removesuffix(f"/{written}").rpartition("/")[2]
    if is_everyday or left_out in named_folders or left_out.lower().removesuffix("s") in around.lower():
        return False
    return bool(folder) or name.endswith(_READ_OR_RUN)


SKILL_CHECKS = (_near_misses,)
SERVER_CHECKS = ()
