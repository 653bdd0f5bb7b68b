"""Runs git so that it writes nothing, uses no network, and starts no program that a repository names.

Callers use only plumbing commands that never read the working tree. Those apply no filter, textconv, external
diff or signature check, and no alias can replace them. This module turns off the other risks.
"""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO

from inspector.model import limits
from inspector.model.text import show_size
from inspector.sources.wire.process.environment import caller_environment
from inspector.system import native

_OPTIONS = (
    "--no-pager",
    "--no-optional-locks",
    "--no-replace-objects",
    "--literal-pathspecs",
    *("-c", "core.fsmonitor="),  # not `false`, which git before 2.35 would run
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "protocol.allow=never"),
)
_VARIABLES = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # for a git too old for GIT_NO_LAZY_FETCH; no config overrides it
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_FLUSH": "0",
    "LC_ALL": "C",
}
# The only GIT_ variables passed on. Others, as set in a hook, could select another repository or a trace.
_INHERITED = (
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_CEILING_DIRECTORIES",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
)
_POLL_SECONDS = 0.02
_STDERR_BYTES = 4096


class GitError(Exception):
    """A git command failed or could not run. The message is a clause, such as "git is not installed"."""


class GitRefusal(GitError):
    """Git ran, and exited with an error."""


class Git:
    """Runs git commands under one shared time limit. `checkpoint` may raise to stop the current command."""

    def __init__(self, folder: Path, checkpoint: Callable[[], None]) -> None:
        self.folder = folder
        self.checkpoint = checkpoint
        program = native.program_named(native.GIT, os.environ)  # never from the current directory
        if program is None:
            raise GitError("git is not installed, or not on the PATH")
        self._program = program
        self._deadline = time.monotonic() + limits.GIT_SECONDS

    def run(
        self, *arguments: str, stdin: Iterable[str] = (), variables: Mapping[str, str] | None = None
    ) -> bytes:
        """Run a command, and return its output. The items of `stdin` must include their separators."""
        # With files in place of pipes, neither side can block the other, on any system.
        try:
            with (
                tempfile.TemporaryFile() as input_file,
                tempfile.TemporaryFile() as stdout,
                tempfile.TemporaryFile() as stderr,
            ):
                input_file.writelines(map(os.fsencode, stdin))
                input_file.seek(0)
                with native.without_bundle_libraries():
                    process = subprocess.Popen(
                        [self._program, *_OPTIONS, *arguments],
                        cwd=self.folder,
                        env=_environment() | dict(variables or {}),
                        stdin=input_file,
                        stdout=stdout,
                        stderr=stderr,
                        **native.AS_TREE,
                    )
                self._wait(process, stdout)
                if process.returncode:
                    raise GitRefusal(_error_text(stderr))
                stdout.seek(0)
                return stdout.read()
        except OSError as error:
            raise GitError(f"git could not be run ({error.strerror})") from error

    def lines(self, *arguments: str, stdin: Iterable[str] = ()) -> list[str]:
        output = self.run(*arguments, stdin=(f"{line}\n" for line in stdin))
        return [line.decode(errors="replace") for line in output.split(b"\n") if line]

    def fields(
        self, *arguments: str, stdin: Iterable[str] = (), variables: Mapping[str, str] | None = None
    ) -> list[str]:
        """Run a command with `-z`, and return its fields. Paths are decoded like file system paths."""
        output = self.run(*arguments, stdin=stdin, variables=variables)
        return output.decode(errors="surrogateescape").split("\0")[:-1]

    def check_deadline(self) -> None:
        """Raise if the run was stopped, or the time limit has passed."""
        self.checkpoint()
        if time.monotonic() > self._deadline:
            raise GitError(f"git took longer than the limit of {limits.GIT_SECONDS} seconds")

    def _wait(self, process: subprocess.Popen[bytes], output: IO[bytes]) -> None:
        with contextlib.ExitStack() as ending:
            ending.callback(process.wait)
            ending.callback(process.kill)
            tree = native.process_tree(process.pid)  # on Windows, `git.exe` is only a launcher
            ending.callback(tree.release)
            ending.callback(tree.kill)
            while process.returncode is None:
                self.check_deadline()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                if os.fstat(output.fileno()).st_size > limits.GIT_OUTPUT_BYTES:
                    raise GitError(f"git's output exceeded the limit of {show_size(limits.GIT_OUTPUT_BYTES)}")


def _environment() -> dict[str, str]:
    inherited = {
        name: value
        for name, value in caller_environment().items()
        if not name.startswith("GIT_") or name.startswith(_INHERITED)
    }
    return inherited | _VARIABLES


def _error_text(stderr: IO[bytes]) -> str:
    stderr.seek(0)
    text = stderr.read(_STDERR_BYTES).decode(errors="replace")
    if "safe.directory" in text:
        return "the repository belongs to another user, and is not listed in git's `safe.directory`"
    for line in text.splitlines():
        if line.startswith(("fatal: ", "error: ")):
            return f"git says `{line.partition(': ')[2]}`"
    return "git exited with an error"
