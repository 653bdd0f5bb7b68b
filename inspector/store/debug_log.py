"""Handles an internal error: one plain message, and a masked log for a bug report."""

import errno
import platform
import sys
import traceback
from datetime import datetime
from pathlib import Path

from inspector import __version__
from inspector.model.command_lines import join_command
from inspector.model.errors import InputError, check_locale
from inspector.model.secrets.detect import credentials_in_command, masked_command
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.text import printable
from inspector.store.files import data_folder, write_text

_MAX_LOGS = 10


def report_internal_error(error: BaseException) -> str:
    """Write the debug log, and return the message for the user."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    try:
        _check_system(error)
    except InputError as problem:
        return str(problem)
    message = (
        f"Skills Inspector hit an internal error ({type(error).__name__}). It is not the server's fault."
    )
    try:
        path = _write(_describe(error))
    except (InputError, OSError) as problem:
        return f"{message} Its debug log could not be written: {problem}"
    return f"{message} Please report it, with the debug log {path}, in which secrets are masked."


def _check_system(error: BaseException) -> None:
    """Raise `InputError` for a problem that any use of a path can run into, and that is no bug of ours."""
    if isinstance(error, UnicodeEncodeError):
        check_locale(error.object, "A path or a command")
    cause = error.__context__  # before Python 3.13, `Path.resolve` turns a loop into a `RuntimeError`
    if isinstance(error, RuntimeError) and isinstance(cause, OSError) and cause.errno == errno.ELOOP:
        raise InputError(printable(f"The symbolic links in {cause.filename} form a loop."))


def saved_logs() -> list[Path]:
    """Return the debug logs, oldest first."""
    return sorted((data_folder() / "logs").glob("fault-*.log"))


def _describe(error: BaseException) -> str:
    secrets = Secrets.of_process()
    secrets.add(*credentials_in_command(sys.argv[1:]))
    lines = [
        f"Skills Inspector {__version__}",
        f"Python {platform.python_version()} on {platform.platform()}",
        f"Command: skills-inspector {join_command(masked_command(sys.argv[1:]))}",
        "",
        "".join(traceback.format_exception(error)),
    ]
    return printable(secrets.mask_log("\n".join(lines)))


def _write(text: str) -> Path:
    folder = data_folder() / "logs"
    folder.mkdir(exist_ok=True)
    path = folder / f"fault-{datetime.now():%Y%m%d-%H%M%S-%f}.log"
    write_text(path, text, 0o600)
    for old in saved_logs()[:-_MAX_LOGS]:
        old.unlink(missing_ok=True)
    return path
