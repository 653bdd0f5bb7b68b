"""A command as one line, and as words."""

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
_FROM_HOME = re.compile(rf"~(/|{re.escape(os.sep)}|\Z)")


def split_command(text: str, *, windows: bool = sys.platform == "win32") -> list[str]:
    try:
        if windows:
            words = mslex.split(text.strip(), like_cmd=False)
        else:
            words = shlex.split(text.replace("\\\n", ""))
    except ValueError as error:
        raise InputError(f"The command cannot be split into words: {str(error).lower()}.") from error
    for word in words:
        if word in _OPERATORS:
            raise InputError(
                f"No shell runs the command, so `{word}` has no meaning. Wrap it in `{native.SHELL_EXAMPLE}`."
            )
    if words[:1] == ["--"]:
        del words[0]
    return command_with_home(words)


def command_with_home(words: Sequence[str]) -> list[str]:
    if words and Path(words[0]).stem.lower() in native.HAVE_ANOTHER_HOME:
        return list(words)
    return [with_home(word) for word in words]


def with_home(word: str) -> str:
    """With the home folder in place of a leading `~`, as a POSIX shell has it."""
    if _FROM_HOME.match(word):
        return str(Path.home()) + word[1:]
    return word


def join_command(words: Sequence[str], *, windows: bool = sys.platform == "win32") -> str:
    if windows:
        return mslex.join(list(words), for_cmd=False)
    return shlex.join(words)
