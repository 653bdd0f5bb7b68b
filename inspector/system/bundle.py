"""Keeps the desktop bundle's libraries away from the programs that it starts."""

import sys


def restore_library_path(environment: dict[str, str]) -> dict[str, str]:
    """Return the environment with the user's own LD_LIBRARY_PATH, which PyInstaller replaces on Linux."""
    restored = dict(environment)
    if getattr(sys, "frozen", False) and sys.platform == "linux":
        restored.pop("LD_LIBRARY_PATH", None)
        if "LD_LIBRARY_PATH_ORIG" in restored:
            restored["LD_LIBRARY_PATH"] = restored.pop("LD_LIBRARY_PATH_ORIG")
    return restored
