"""The Windows API calls that Python does not provide."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator

assert sys.platform == "win32"

import _winapi  # noqa: E402
import msvcrt  # noqa: E402
from ctypes import wintypes  # noqa: E402

_ACCOUNTING = 1
_EXTENDED_LIMITS = 9
_KILL_ON_JOB_CLOSE = 0x2000
_SILENT_BREAKAWAY_OK = 0x1000
_APPEND_DATA = 0x4
_SHARE_ALL = 0x7
_OPEN_ALWAYS = 4
_KILLED = 1  # the exit code, as from taskkill

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE
_kernel.CreateFileW.restype = wintypes.HANDLE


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


class _JobAccounts(ctypes.Structure):
    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("page_faults", wintypes.DWORD),
        ("started", wintypes.DWORD),
        ("running", wintypes.DWORD),
        ("terminated", wintypes.DWORD),
    )


class Job:
    """A job object. Windows kills its processes when our handle closes, even if we crash."""

    def __init__(self, *, takes_children: bool = True) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        flags = _KILL_ON_JOB_CLOSE
        if not takes_children:
            flags |= _SILENT_BREAKAWAY_OK
        self._limit(flags)

    def add(self, pid: int) -> None:
        with _process(pid) as process:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))

    def terminate(self) -> None:
        _checked(_kernel.TerminateJobObject(self._handle, _KILLED))

    def count_running(self) -> int:
        accounts = _JobAccounts()
        size = ctypes.sizeof(accounts)
        _checked(
            _kernel.QueryInformationJobObject(self._handle, _ACCOUNTING, ctypes.byref(accounts), size, None)
        )
        return int(accounts.running)

    def release(self) -> None:
        """Close the job, and leave its processes running."""
        self._limit(0)
        _kernel.CloseHandle(self._handle)

    def _limit(self, flags: int) -> None:
        limits = _JobLimits(flags=flags)
        size = ctypes.sizeof(limits)
        _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), size))


def resume(pid: int) -> None:
    """Resume a suspended process. `ResumeThread` needs a thread handle, which `Popen` has closed."""
    ntdll = ctypes.WinDLL("ntdll")
    with _process(pid) as process:
        status = ntdll.NtResumeProcess(process)
    if status:
        raise ctypes.WinError(ntdll.RtlNtStatusToDosError(status))


def has_console() -> bool:
    """Return whether this process has a console, visible or hidden."""
    return bool(_kernel.GetConsoleCP())


def set_dll_directory(folder: str | None) -> None:
    _kernel.SetDllDirectoryW(folder)


def open_to_append(path: str) -> int:
    """Open a file for atomic appends. On Windows, `O_APPEND` seeks and then writes, which is a race."""
    access = _winapi.GENERIC_READ | _APPEND_DATA
    # In early releases of Python 3.11, `_winapi.CreateFile` garbles a path that is not ASCII.
    handle = _kernel.CreateFileW(path, wintypes.DWORD(access), _SHARE_ALL, None, _OPEN_ALWAYS, 0, None)
    if handle == wintypes.HANDLE(-1).value:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


@contextlib.contextmanager
def _process(pid: int) -> Iterator[wintypes.HANDLE]:
    handle = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
    try:
        yield wintypes.HANDLE(handle)
    finally:
        _winapi.CloseHandle(handle)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
