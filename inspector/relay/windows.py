"""What the relay does otherwise on Windows."""

import errno
import os
import shutil
import sys
from collections.abc import Sequence

assert sys.platform == "win32"

import _winapi  # noqa: E402
import ctypes  # noqa: E402
import msvcrt  # noqa: E402
from ctypes import wintypes  # noqa: E402

_EXTENDED_LIMITS = 9
_KILL_ON_JOB_CLOSE = 0x2000
_SILENT_BREAKAWAY_OK = 0x1000  # the server's own children stay out of the job
_APPEND_DATA = 0x4
_SHARE_ALL = 0x7
_OPEN_ALWAYS = 4


class _JobLimits(ctypes.Structure):
    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_sets", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def prepare(command: Sequence[str], environment: dict[str, str]) -> tuple[Sequence[str], dict[str, str]]:
    """Finds the program as hosts do, by PATHEXT, and sends a batch file through cmd.exe."""
    if getattr(sys, "frozen", False):
        ctypes.windll.kernel32.SetDllDirectoryW(None)  # the server would inherit the bundle's
    name = command[0]
    # Beside `npx.cmd` lies `npx`, a script for other systems.
    found = (shutil.which(name + suffix) for suffix in (".exe", ".cmd", ".bat", ""))
    program = next(filter(None, found), name)
    words = (program, *command[1:])
    if not program.rstrip(". ").lower().endswith((".cmd", ".bat")):
        return words, environment
    from inspector.sources.wire.launch import CannotStart, through_cmd

    try:
        launch = through_cmd(words, environment)
    except CannotStart as error:
        raise OSError(errno.EINVAL, f"{error} {error.next_step}") from error
    return launch.words, launch.environment


def end_with_us(pid: int) -> None:
    """Puts the process in a job, which the system ends when our handle to it closes."""
    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateJobObjectW.restype = wintypes.HANDLE
    job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
    limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE | _SILENT_BREAKAWAY_OK)
    kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
    process = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
    kernel.AssignProcessToJobObject(job, wintypes.HANDLE(process))


def open_to_append(path: str) -> int:
    """`O_APPEND` is a seek and then a write here, between which another relay could write."""
    access = _winapi.GENERIC_READ | _APPEND_DATA
    handle = _winapi.CreateFile(path, access, _SHARE_ALL, _winapi.NULL, _OPEN_ALWAYS, 0, _winapi.NULL)
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
