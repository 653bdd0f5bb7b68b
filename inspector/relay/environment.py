"""The environment as the host gave it, before Python and the desktop bundle changed it."""

import os
import sys

_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")


def host_environment() -> dict[str, str]:
    environment = _as_started()
    if getattr(sys, "frozen", False):
        return without_bundle(environment)
    return environment


def _as_started() -> dict[str, str]:
    if sys.platform == "win32":
        import nt

        return dict(nt.environ)  # `os.environ` has the names in upper case
    try:
        with open("/proc/self/environ", "rb") as file:  # noqa: PTH123 - pathlib is slow to import
            entries = os.fsdecode(file.read()).split("\0")
    except OSError:
        return without_coercion(dict(os.environ), is_utf8_mode=bool(sys.flags.utf8_mode))
    pairs = (entry.partition("=") for entry in entries)
    return {name: value for name, equals, value in pairs if name and equals}


def without_coercion(environment: dict[str, str], *, is_utf8_mode: bool) -> dict[str, str]:
    """In the C locale, Python sets LC_CTYPE and turns its UTF-8 mode on."""
    was_coerced = is_utf8_mode and "PYTHONUTF8" not in environment
    if was_coerced and environment.get("LC_CTYPE") in _COERCED_LOCALES:
        return {name: value for name, value in environment.items() if name != "LC_CTYPE"}
    return environment


def without_bundle(environment: dict[str, str]) -> dict[str, str]:
    """PyInstaller adds variables of its own, and on Linux points the loader at its libraries."""
    restored = {name: value for name, value in environment.items() if not name.startswith("_PYI_")}
    if sys.platform == "linux":
        restored.pop("LD_LIBRARY_PATH", None)
        if "LD_LIBRARY_PATH_ORIG" in restored:
            restored["LD_LIBRARY_PATH"] = restored.pop("LD_LIBRARY_PATH_ORIG")
    return restored
