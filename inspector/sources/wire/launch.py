"""From a target's command to what the system starts: the program is found, and its arguments are quoted."""

import asyncio
import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from inspector.model.target import ServerTarget
from inspector.sources.wire.environment import caller_environment, server_environment

_BATCH_SUFFIXES = (".cmd", ".bat")
_BATCH_LINE_VARIABLE = "SKILLS_INSPECTOR_BATCH_LINE"
_BATCH_LINE_CHARACTERS = 8000  # cmd.exe takes 8,191, and a shim adds words of its own
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9_@+./:\\-]+")
# What a batch file can do that makes cmd.exe read its arguments once more, and the characters that suffer.
_SECOND_READINGS = (
    (re.compile(rb"(?im)(^|[&|(])[ \t@]*call\b[^\n&|]*%\*"), "%^"),
    (re.compile(rb"(?i)enabledelayedexpansion"), "!"),
)
_AVOID_THE_BATCH_FILE = "Name the program that it starts, as in `node server.js`, or use a variable."


class CannotStart(Exception):
    def __init__(self, message: str, next_step: str) -> None:
        super().__init__(message)
        self.next_step = next_step


@dataclass(frozen=True)
class Launch:
    words: tuple[str, ...] = field(repr=False)
    environment: dict[str, str] = field(repr=False)


async def launch_of(target: ServerTarget, *, uses_login_path: bool = False) -> Launch:
    """Raises `CannotStart`."""
    if target.cwd and not target.cwd.is_dir():
        raise CannotStart(f"The working directory {target.cwd} does not exist.", "Correct its path.")
    environment = server_environment(target)
    if uses_login_path:
        await _add_login_path(environment)
    program = await _find_program(target, environment)
    words = (program, *target.command[1:])
    # Windows ignores dots and spaces at the end of a file's name.
    if sys.platform == "win32" and program.rstrip(". ").lower().endswith(_BATCH_SUFFIXES):
        return await asyncio.to_thread(through_cmd, words, environment)
    return Launch(words, environment)


def through_cmd(words: Sequence[str], environment: dict[str, str]) -> Launch:
    """No quoting hides `%NAME%` from cmd.exe, but it does not look into the value of a variable for more."""
    fragile = fragile_characters(Path(words[0]).read_bytes())
    if any("%" in word for word in words) and _cmd_expands_twice():
        fragile += "%"
    line = batch_line(words, fragile)
    return Launch(_cmd(f"%{_BATCH_LINE_VARIABLE}%"), environment | {_BATCH_LINE_VARIABLE: line})


def _cmd(command: str) -> tuple[str, ...]:
    # /d skips the user's AutoRun commands, and /v:off leaves `!NAME!` alone.
    return (str(Path(os.environ["SYSTEMROOT"], "System32", "cmd.exe")), "/d", "/v:off", "/c", command)


@functools.cache
def _cmd_expands_twice() -> bool:
    """The cmd.exe of Windows does not. That of older Wine does."""
    echoed = subprocess.run(
        _cmd("echo %FIRST%"),
        env=os.environ | {"FIRST": "%SECOND%", "SECOND": "twice"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        check=False,
    )
    return b"twice" in echoed.stdout


def fragile_characters(batch_file: bytes) -> str:
    """Those that this batch file would alter in an argument, however it is quoted."""
    return "".join(characters for pattern, characters in _SECOND_READINGS if pattern.search(batch_file))


def batch_line(words: Sequence[str], fragile: str = "") -> str:
    """A batch file and its arguments, quoted so that they survive cmd.exe and the file's own `%*`."""
    for position, word in enumerate(words, 1):
        for character in "\r\n\x00\x1a" + fragile:
            if character in word:
                raise CannotStart(
                    f"Word {position} of the command holds {character!r}, which would not pass through"
                    " this batch file unchanged.",
                    _AVOID_THE_BATCH_FILE,
                )
    line = " ".join(map(_quoted, words))
    if len(line) > _BATCH_LINE_CHARACTERS:
        raise CannotStart(
            f"The command has {len(line):,} characters, and a batch file takes {_BATCH_LINE_CHARACTERS:,}.",
            _AVOID_THE_BATCH_FILE,
        )
    return line


def _quoted(word: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    # The C runtime halves the backslashes before a quote.
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    # To cmd.exe, `\"` would end the quotes. `""` leaves them open, and the C runtime reads it as one quote.
    return '"' + word.replace('"', '""') + '"'


async def _find_program(target: ServerTarget, environment: dict[str, str]) -> str:
    """Adds the login shell's PATH to `environment` if only that finds the program."""
    name = target.command[0]
    if Path(name).name != name:
        found = _program_at((target.cwd or Path()).absolute() / name)
    else:
        found = shutil.which(name, path=environment.get("PATH"))
        if not found and await _add_login_path(environment):
            found = shutil.which(name, path=environment["PATH"])
    if not found:
        raise CannotStart(f"The command {name} was not found.", "Check its spelling, or give its full path.")
    return str(Path(found).absolute())


async def login_path_adds_folders(target: ServerTarget) -> bool:
    return await _add_login_path(server_environment(target))


async def _add_login_path(environment: dict[str, str]) -> bool:
    """Gives whether that changed anything."""
    if sys.platform == "win32" or not os.environ.get("SHELL"):
        return False
    own = environment.get("PATH", "").split(os.pathsep)
    of_login = (await asyncio.to_thread(_login_path, os.environ["SHELL"])).split(os.pathsep)
    if set(of_login) <= {"", *own}:
        return False
    environment["PATH"] = os.pathsep.join(folder for folder in (*of_login, *own) if folder)
    return True


def _program_at(path: Path) -> str | None:
    candidates = [str(path)]
    if sys.platform == "win32":
        # Beside `npx.cmd` lies `npx`, a script for other systems.
        candidates = [f"{path}{suffix}" for suffix in (".exe", *_BATCH_SUFFIXES)] + candidates
    return next(filter(os.path.exists, candidates), None)


@functools.cache
def _login_path(shell: str) -> str:
    """A desktop launcher does not run the profile in which version managers put `npx` and `uvx`."""
    try:
        output = subprocess.run(
            [shell, "-i", "-l", "-c", "/usr/bin/env"],
            env=caller_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
            timeout=5,
            check=False,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
    paths = [line[5:] for line in os.fsdecode(output).splitlines() if line.startswith("PATH=")]
    return paths[-1] if paths else ""
