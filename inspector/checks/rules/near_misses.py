"""Finds paths in a skill's text that almost match one of its files.

Paths that match nothing are not reported: half of the file names that skills mention are not their own.
"""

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
    "Wrong file path",
    "The file is in another folder, or its name has different case."
    " A model requests the path as written, which is not in the manifest, so a host must refuse it.",
    "Use the file's path from the manifest.",
    f"{SKILLS_SPEC}#relative-references",
)

# Most projects have files with these names, so a skill may mean the user's file and not its own.
_COMMON_STEMS = frozenset(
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

_READ_OR_RUN = (".md", ".py", ".sh", ".js", ".mjs")  # other names without a folder are mostly output files
_USUAL_FOLDERS = ("assets", "reference", "references", "script", "scripts")
_CONTEXT_CHARACTERS = 2000
_FOLDER_ALONE = re.compile(r"`([\w.-]+)/`")


def check_mentioned_paths(context: SkillContext) -> Iterator[Finding]:
    if not context.knows_all_files or len(context.paths) < 2:
        return
    misses = []
    exact: set[str] = set()
    for uri, text in context.texts():
        path = context.paths[uri]
        if not links.is_markdown(path):
            continue
        mentions = context.files.mentions(text[: limits.LINK_CHECK_BYTES], path)
        exact.update(each.path for each in mentions if each.match is Match.EXACT)
        of_other_files = [each for each in mentions if each.path != path]
        if any(each.match is not Match.EXACT for each in of_other_files):
            misses += [(uri, mention, line) for mention, line in _misleading(context, text, of_other_files)]

    for uri, mention, line in misses:
        # Prose often uses a bare name for a file whose full path appears elsewhere.
        is_short_name = mention.path.endswith(f"/{mention.written}") and mention.path in exact
        if not is_short_name:
            written = shorten(mention.written, 120)
            message = f"The text says `{written}`, but the file is `{shorten(mention.path, 120)}`."
            yield FILE_NEARLY_EXISTS.finding(message, file=uri, line=line, about=written)


def _misleading(context: SkillContext, text: str, mentions: list[Mention]) -> Iterator[tuple[Mention, int]]:
    """Yield the first misleading mention of each path, with its line. `broken-link` reports links."""
    seen = set(links.possible_links(text))
    folders = {path.partition("/")[0] for path in context.paths.values()}.union(_USUAL_FOLDERS)
    named_folders = set(_FOLDER_ALONE.findall(text[: limits.LINK_CHECK_BYTES]))
    placed = list(with_lines(mentions, text))
    # A second path on the same line is a destination: "Copy `assets/a.sh` to `scripts/a.sh`".
    exact = {(mention.path, line) for mention, line in placed if mention.match is Match.EXACT}
    for mention, line in placed:
        if (mention.path, line) in exact:
            seen.add(mention.written)
    for mention, line in placed:
        around = text[max(0, mention.start - _CONTEXT_CHARACTERS) : mention.end + 200]
        if mention.written not in seen and _misleads(mention, around, folders, named_folders):
            yield mention, line
        seen.add(mention.written)


def _misleads(mention: Mention, around: str, own_folders: set[str], named_folders: set[str]) -> bool:
    written = posixpath.normpath(mention.written)
    folder, name = posixpath.split(written)
    is_common = name.partition(".")[0].lower() in _COMMON_STEMS
    if mention.match is Match.OTHER_CASE:
        return bool(folder) or not is_common
    if not mention.path.endswith(f"/{written}"):
        # A folder that is not in `own_folders`, such as `.github`, belongs to the user's project.
        if not folder:
            return not is_common
        return folder.lstrip("./").partition("/")[0] in own_folders
    # A list of files often has the folder in its heading, or elsewhere in the text.
    left_out = mention.path.removesuffix(f"/{written}").rpartition("/")[2]
    if is_common or left_out in named_folders or left_out.lower().removesuffix("s") in around.lower():
        return False
    return bool(folder) or name.endswith(_READ_OR_RUN)
