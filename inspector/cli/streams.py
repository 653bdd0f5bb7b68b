"""Standard output and error that outlast their reader, as in `verify | head` or a closed terminal."""

import errno
import io
import os
import stat
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# A terminal that hung up gives EIO, and Windows gives EINVAL for a closed pipe.
_NO_READER = (errno.EPIPE, errno.ECONNRESET, errno.EIO, errno.EINVAL)


class _Outlet(io.FileIO):
    """Drops what nobody is left to read."""

    has_reader = True

    def write(self, content: "ReadableBuffer") -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno not in _NO_READER:
                raise
            self.has_reader = False
            return memoryview(content).nbytes


_outlets: list[_Outlet] = []


def outlast_readers() -> None:
    """From now on, a reader that leaves costs a run neither its files nor its exit status."""
    sys.stdout = _outlasting(sys.stdout)
    sys.stderr = _outlasting(sys.stderr)


def reader_has_gone() -> bool:
    return not all(outlet.has_reader for outlet in _outlets)


def _outlasting(stream: TextIO | None) -> TextIO:
    if stream is None:
        return open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123
    is_windows_console = sys.platform == "win32" and stream.isatty()
    if is_windows_console or stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
        return stream
    outlet = _Outlet(stream.fileno(), "w", closefd=False)
    _outlets.append(outlet)
    return io.TextIOWrapper(io.BufferedWriter(outlet), stream.encoding, stream.errors, line_buffering=True)
