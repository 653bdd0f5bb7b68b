"""Which files a watch ignores: those of tools and editors, logs, and whatever `.gitignore` lists."""
# ruff: noqa: PTH110 - the methods of `Path` raise for a long name or an unreadable folder

import contextlib
import functools
import os
import re
import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.inspection.watch.roots import INSTALLED, is_too_broad
from inspector.model.frozen import frozen

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

GITIGNORE = ".gitignore"
TOOL_FOLDER_MARKERS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
# Adding or removing one of these files changes what is ignored in its folder.
RULE_FILES = TOOL_FOLDER_MARKERS | {GITIGNORE, "SKILL.md"}

_TOOL_FOLDERS = INSTALLED | {
    *(".git", ".hg", ".svn", ".jj", ".idea", ".vs", ".gradle", ".tox", ".nox", ".yarn", ".pnpm-store"),
    *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".cache", ".turbo"),
}
# Editors' backups and swap files, and our own temporary files.
_TEMPORARY = re.compile(r".*(~|\.sw[a-px]|\.py[cod]|___jb_\w+___)|\.#.*|#.*#|\..*\.tmp|\.DS_Store|4913")
_LOGS_AND_DATABASES = re.compile(
    r".*\.(log(\.\d+)?|pid|tmp|tsbuildinfo|skillsnap|skillsrec|(db|sqlite3?|duckdb)([-.](wal|shm|journal))?)"
)


@frozen
class IgnoreRules:
    """The rules that decide which files a watch ignores in one folder."""

    gitignore_folder: str  # the folder whose .gitignore is the place for a new pattern
    gitignores: tuple[tuple[str, str], ...] = ()  # the folder and text of each .gitignore, outermost first
    is_in_skill: bool = False

    @classmethod
    def above(cls, root: Path) -> "IgnoreRules":
        """Return the rules that `root` inherits in its repository, or none if they ignore `root` itself."""
        found: list[tuple[str, str]] = []
        for folder in (root, *root.parents):
            if is_too_broad(folder):
                break
            if folder != root:
                found += _read(str(folder), GITIGNORE)
            if os.path.exists(folder / ".git"):
                found += _read(str(folder), ".git/info/exclude")
                break
        gitignores = tuple(reversed(found))
        if _matches(f"{root}{os.sep}", gitignores):
            gitignores = ()
        return cls(str(root), gitignores)

    def inside(self, folder: str, names: Collection[str]) -> "IgnoreRules":
        """Return the rules for `folder`, which contains `names`."""
        rules = self
        if "SKILL.md" in names:  # a server serves all of a skill's files, even those that git ignores
            rules = IgnoreRules(folder, is_in_skill=True)
        if GITIGNORE in names:
            rules = replace(
                rules, gitignore_folder=folder, gitignores=(*rules.gitignores, *_read(folder, GITIGNORE))
            )
        return rules

    def ignores(self, path: str, name: str, *, is_folder: bool) -> bool:
        if name in _TOOL_FOLDERS or _TEMPORARY.fullmatch(name):
            return True
        if is_folder:
            return _matches(path + os.sep, self.gitignores)
        if not self.is_in_skill and _LOGS_AND_DATABASES.fullmatch(name):
            return True
        return _matches(path, self.gitignores)


@functools.lru_cache(maxsize=200_000)  # matching would take most of a rescan's time
def _matches(path: str, gitignores: tuple[tuple[str, str], ...]) -> bool:
    for folder, text in reversed(gitignores):
        answer = pattern_spec(text).check_file(path[len(folder) :].lstrip(os.sep)).include
        if answer is not None:
            return answer
    return False


def _read(folder: str, name: str) -> list[tuple[str, str]]:
    path = Path(folder, name)
    with contextlib.suppress(OSError):
        if path.is_file():
            return [(folder, path.read_text("utf-8-sig", "surrogateescape"))]
    return []


@functools.lru_cache(maxsize=256)
def pattern_spec(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to load, and few runs need it

    valid = []
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # `re` warns about `[[a]`
        for line in text.splitlines():
            # Git skips an invalid line, where pathspec would reject the whole file.
            with contextlib.suppress(ValueError, re.error):
                GitIgnoreSpec.from_lines([line], backend="simple")
                valid.append(line)
        return GitIgnoreSpec.from_lines(valid, backend="simple")
