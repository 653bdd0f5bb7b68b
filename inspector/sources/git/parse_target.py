"""Parses `git:REF:PATH` into a target."""

import os
import re
from pathlib import Path

from inspector.model.command_lines import expand_home
from inspector.model.errors import InputError
from inspector.model.settings.target import GIT_PREFIX, GitTarget
from inspector.sources.trees import top_of

_INVALID_IN_PATH = re.compile("[\0\ud800-\udc7f]")  # higher surrogates encode the bytes of a file name


def git_target(address: str) -> GitTarget:
    """Parse an address. As in git, PATH is from the repository's root, unless it starts with `./` or `../`.

    An absolute PATH selects its own repository.
    """
    ref, _, typed = address.removeprefix(GIT_PREFIX).partition(":")
    if not ref or _INVALID_IN_PATH.search(address):
        raise InputError("A folder in git is written as `git:REF:PATH`, such as `git:main:skills`.")
    path = Path(expand_home(typed))
    if path.is_absolute():
        return target_at(ref, path)
    top = top_of(Path.cwd())
    if top is None:
        raise InputError(
            f"The current directory, {Path.cwd()}, is not in a git repository."
            " Give the folder's full path after the ref, as in `git:main:/path/to/skills`."
        )
    if typed.replace(os.sep, "/").partition("/")[0] not in (".", ".."):
        path = top / path
    try:
        relative = os.path.relpath(path)
    except ValueError:  # Windows takes `D:skills` for another drive, and `nul` for a device
        raise InputError(f"{typed} is outside the repository {top}.") from None
    return _target(ref, top, Path(relative))


def target_at(ref: str, folder: Path) -> GitTarget:
    """Return the target for a folder at a ref. The folder does not have to exist on disk any more."""
    folder = Path(os.path.normpath(folder.absolute()))
    top = top_of(folder)
    if top is None:
        folder = Path(os.path.realpath(folder))  # a symbolic link may lead into a repository
        top = top_of(folder)
    if top is None:
        raise InputError(f"{folder} is not in a git repository.")
    return _target(ref, top, folder)


def _target(ref: str, top: Path, folder: Path) -> GitTarget:
    whole = Path(os.path.normpath(folder.absolute()))
    if not whole.is_relative_to(top):
        raise InputError(f"{folder} is outside the repository {top}.")
    return GitTarget(f"{whole.name} at {ref}", ref, folder, top)
