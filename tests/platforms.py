"""Marks for tests that a platform rules out. Each takes the reason."""

import ctypes
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


def posix_only(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"POSIX only: {reason}")


def linux_only(reason):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"Linux only: {reason}")


def windows_only(reason):
    return pytest.mark.skipif(not IS_WINDOWS, reason=f"Windows only: {reason}")


def not_under_wine(reason):
    return pytest.mark.skipif(IS_WINE, reason=f"Not under Wine: {reason}")


needs_links = not_under_wine("it makes no symbolic links")
needs_certificate_checks = not_under_wine("it matches no IP address, and accepts an unknown issuer")
