"""Which environment variables a server that we start gets."""

import os
import sys

from inspector.model.error_line import may_need_env_variable
from inspector.model.settings.target import ServerTarget, is_demo
from inspector.system.bundle import restore_library_path

_OUR_PREFIX = "SKILLS_INSPECTOR_"

# The variables that the official Python and TypeScript SDKs pass to a server.
_SDK_POSIX = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"}
_SDK_WINDOWS = {
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "PROGRAMW6432",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
}
_LOCALE = {
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
    "TZ",
}
_TEMPORARY_FOLDER = {"TEMP", "TMP", "TMPDIR"}
_PROXY = {"ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY"}
_CERTIFICATES = {
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_SYSTEM_CA",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
}
_HARMLESS = _LOCALE | _TEMPORARY_FOLDER | _PROXY | {name.lower() for name in _PROXY} | _CERTIFICATES


def server_environment(target: ServerTarget, *, windows: bool = sys.platform == "win32") -> dict[str, str]:
    """Return the complete environment for the target's command."""
    inherited = caller_environment()
    # The demo runs this same program, so it needs the same environment to start.
    if not target.inherit_env and not is_demo(target):
        inherited = {name: value for name, value in inherited.items() if _is_basic(name, value, windows)}
    if windows:
        # `Path` and `PATH` are the same variable on Windows.
        return {name.upper(): value for name, value in (*inherited.items(), *target.env.items())}
    return inherited | dict(target.env)


def environment_advice(target: ServerTarget, log: str) -> str:
    """Return sentences to append to the advice for a crash, if a missing variable may have caused it."""
    if target.inherit_env or not may_need_env_variable(log):
        return ""
    return (
        " Like a host, the inspector passes it only a few environment variables. In the connection's"
        " settings, pass another (--env NAME) or all of them (--inherit-env)."
    )


def caller_environment() -> dict[str, str]:
    """Return this process's environment, without the variables that are meant only for the inspector."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_OUR_PREFIX)}
    return restore_library_path(environment)


def _is_basic(name: str, value: str, windows: bool) -> bool:
    if value.startswith("()"):  # an exported shell function, which the SDKs leave out too
        return False
    if windows:
        return name.upper() in _SDK_WINDOWS or name.upper() in _HARMLESS
    return name in _SDK_POSIX or name in _HARMLESS
