"""Splitting and joining command lines, and expanding `~`."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import mslex

from inspector.model.errors import InputError
from inspector.system import native

_OPERATORS = ("&&", "||", "|", ";", ">", "<")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_HOME = re.compile(rf"~(\w[\w.-]*)?(?=/|{re.escape(os.sep)}|\Z)")


def split_command(text: str, *, windows: bool = sys.platform == "win32") -> list[str]:
    """Split a command line into arguments, and expand `~`. Raises `InputError`."""
    try:
        if windows:
            words = mslex.split(text.strip(), like_cmd=False)
        else:
            lexer = shlex.shlex(text.replace("\\\n", ""), posix=True)
            lexer.whitespace += "\N{NO-BREAK SPACE}"  # as in a command that was copied from a web page
            lexer.whitespace_split = True
            lexer.commenters = ""
            words = list(lexer)
    except ValueError as error:
        raise InputError(f"The command cannot be parsed: {str(error).lower()}.") from error
    for word in words:
        if word in _OPERATORS:
            raise InputError(
                f"The command runs without a shell, so `{word}` does not work."
                f" Wrap it in `{native.SHELL_EXAMPLE}`."
            )
    if words[:1] == ["--"]:
        del words[0]
    return expand_home_in_command(words)


def split_variables(words: Sequence[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return the variables that leading `NAME=value` words set, as in a shell, and the command after them."""
    env = {}
    while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
        env[assignment[1]], words = assignment[2], words[1:]
    return env, tuple(words)


def expand_home_in_command(words: Sequence[str]) -> list[str]:
    """Expand `~` in each argument, unless the program has its own home folder, as `wsl` does."""
    if words and Path(words[0]).stem.lower() in native.PROGRAMS_WITH_OWN_HOME:
        return list(words)
    return [expand_home(word) for word in words]


def expand_home(word: str) -> str:
    """Expand a leading `~` or `~user` as a POSIX shell does. Any other `~name` stays as it is."""
    found = _HOME.match(word)
    if found is None:
        return word
    home = os.path.expanduser(found[0])  # noqa: PTH111 - `Path.expanduser` raises for an unknown user
    # Windows makes up a home folder for any name.
    if found[0] != "~" and not os.path.isdir(home):  # noqa: PTH112 - `Path.is_dir` can raise
        return word
    return home + word[found.end() :]


def join_command(words: Sequence[str], *, windows: bool = sys.platform == "win32") -> str:
    if windows:
        return mslex.join(list(words), for_cmd=False)
    return shlex.join(words)
