"""Tells whether a signal went to the whole process group, in which case the server has it already."""

import contextlib
import subprocess

_PATIENCE_SECONDS = 0.5


class Witness:
    """An idle member of our process group, which such a signal ends. It tells once."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        with contextlib.suppress(OSError):  # without it, every signal is passed on
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", "ulimit -c 0; exec cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
            )

    def dismiss(self) -> int | None:
        """Gives the signal that had ended it, if one had."""
        if self._process is None:
            return None
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=_PATIENCE_SECONDS)
        if self._process.returncode is None or self._process.returncode >= 0:
            return None
        return -self._process.returncode
