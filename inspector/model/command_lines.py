"""A command as one line, and as words."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import mslex

from inspector.model.errors import InputError


def split_command(text: str, *, windows: bool = sys.platform == "win32") -> list[str]:
    try:
        words = (
            mslex.split(text.strip(), like_cmd=False) if windows else shlex.split(text.replace("\\\n", ""))
        )
    except ValueError as error:
        raise InputError(f"The command cannot be split into words: {str(error).lower()}.") from error
    if operator := next((word for word in words if word in ("&&", "||", "|", ";", ">", "<")), None):
        raise InputError(
            f"No shell runs the command, so `{operator}` has no meaning. Wrap it in `sh -c '…'`."
        )
    words = words[1:] if words[:1] == ["--"] else words
    return [str(Path.home()) + word[1:] if word.startswith("~/") else word for word in words]


def join_command(words: Sequence[str]) -> str:
    return mslex.join(list(words), for_cmd=False) if sys.platform == "win32" else shlex.join(words)
