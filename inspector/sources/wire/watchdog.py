"""Ends a server's process group if this program dies with no chance to do so, as in a logout or a crash."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

# `read` returns when the other end of its pipe closes, which the system does when we are gone.
_SCRIPT = 'read _; kill -s TERM -- "-$1"; sleep 1; kill -s KILL -- "-$1"'


@contextlib.contextmanager
def ending_with_us(group: int) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "skills-inspector-watchdog", str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": "/usr/bin:/bin"},
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()
