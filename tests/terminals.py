"""The command line as it runs on in a terminal, until someone presses Ctrl+C."""

import contextlib
import signal
import subprocess
import sys

from tests.platforms import IS_WINDOWS
from tests.support import wait_for

INSPECTOR = (sys.executable, "-m", "inspector")
# Windows sends Ctrl+C to a whole console, and only from a process that is attached to it.
_CTRL_C = """
import ctypes, sys
system = ctypes.windll.kernel32
assert system.AttachConsole(int(sys.argv[1]))
system.SetConsoleCtrlHandler(None, True)
assert system.GenerateConsoleCtrlEvent(0, 0)
"""


def start(command, **options):
    """In a console of its own, so that Ctrl+C reaches nothing else."""
    if IS_WINDOWS:
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, **options)


def press_ctrl_c(process):
    """For a process that `start` gave."""
    if not IS_WINDOWS:
        process.send_signal(signal.SIGINT)
    elif process.poll() is None:
        command = [sys.executable, "-S", "-c", _CTRL_C, str(process.pid)]
        subprocess.run(command, creationflags=subprocess.DETACHED_PROCESS, check=True)


class Terminal:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    @property
    def text(self):
        return self._log.read_text("utf-8", "replace")  # its last character may be half written

    def wait_for(self, words, times=1):
        def is_shown():
            assert self.process.poll() is None, self.text
            return self.text.count(words) >= times

        wait_for(is_shown, 60)


@contextlib.contextmanager
def running(log, *words, **options):
    """All of the output goes to the file `log`. Leaving presses Ctrl+C, and waits for the end."""
    with log.open("wb") as output:
        process = start([*INSPECTOR, *map(str, words)], stdout=output, stderr=output, **options)
    try:
        yield Terminal(process, log)
        press_ctrl_c(process)
        process.wait(60)
    finally:
        process.kill()
        process.wait()
