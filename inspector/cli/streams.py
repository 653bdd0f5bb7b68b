"""The standard streams. They survive a closed pipe or terminal, as in `verify | head`."""

import errno
import io
import os
import stat
import sys
from typing import TYPE_CHECKING, TextIO

import click

from inspector.model.text import one_line

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# A terminal that hung up causes EIO, and Windows reports EINVAL for a closed pipe.
_CLOSED = (errno.EPIPE, errno.ECONNRESET, errno.EIO, errno.EINVAL)


def say(text: str) -> None:
    """Print one line to standard error, with control characters escaped."""
    click.echo(one_line(text), err=True)


def is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


class _TolerantPipe(io.FileIO):
    """A stream that discards its output once the other end is closed."""

    is_open = True

    def write(self, content: "ReadableBuffer") -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno not in _CLOSED:
                raise
            self.is_open = False
            return memoryview(content).nbytes


_pipes: list[_TolerantPipe] = []


def tolerate_closed_pipes() -> None:
    """Make sure that a closed pipe changes neither the files that a run writes nor its exit status."""
    sys.stdout = _tolerant(sys.stdout)
    sys.stderr = _tolerant(sys.stderr)


def is_pipe_closed() -> bool:
    return not all(pipe.is_open for pipe in _pipes)


def _tolerant(stream: TextIO | None) -> TextIO:
    if stream is None:
        return open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123
    is_windows_console = sys.platform == "win32" and stream.isatty()
    if is_windows_console or stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
        return stream
    pipe = _TolerantPipe(stream.fileno(), "w", closefd=False)
    _pipes.append(pipe)
    return io.TextIOWrapper(io.BufferedWriter(pipe), stream.encoding, stream.errors, line_buffering=True)
