"""The environment as the host gave it, before Python and the desktop bundle changed it."""

import sys

from inspector.relay.system import native


def host_environment() -> dict[str, str]:
    environment = native.environment_as_started()
    if getattr(sys, "frozen", False):
        return without_bundle(environment)
    return environment


def without_bundle(environment: dict[str, str]) -> dict[str, str]:
    """PyInstaller adds variables of its own, and on Linux points the loader at its libraries."""
    restored = {name: value for name, value in environment.items() if not name.startswith("_PYI_")}
    if sys.platform == "linux":
        restored.pop("LD_LIBRARY_PATH", None)
        if "LD_LIBRARY_PATH_ORIG" in restored:
            restored["LD_LIBRARY_PATH"] = restored.pop("LD_LIBRARY_PATH_ORIG")
    return restored
