"""The user's data folder, and atomic writing of files."""

import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.model.errors import InputError
from inspector.store.temporary import remove_abandoned, temporary_path

HOME_VARIABLE = "SKILLS_INSPECTOR_HOME"
_PAUSES_WHILE_IN_USE = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def data_path() -> Path:
    """Return the folder of saved servers, history and window settings, without creating it."""
    import platformdirs  # slow, and most runs in a terminal store nothing

    return Path(os.environ.get(HOME_VARIABLE) or platformdirs.user_data_dir("skills-inspector", False))


def data_folder() -> Path:
    """Return the data folder, creating it so that only this user can read it."""
    folder = data_path()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def is_link(path: Path | str) -> bool:
    """Return whether a path is a symbolic link or a Windows junction. Never raises."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return False
    if sys.platform == "win32" and status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return True
    return stat.S_ISLNK(status.st_mode)


def cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}.")


def check_writable(path: Path) -> None:
    """Raise `InputError` if a file cannot be written, so that a long run is not wasted."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file.")
    try:
        with temporary_path(path.resolve()) as draft:
            draft.touch(exist_ok=False)
    except OSError as error:
        raise cannot_write(path, error) from error


def move(source: Path, destination: Path) -> None:
    """Move a file or folder. On Windows, retry while a program such as a virus scanner has it open."""
    pauses = list(_PAUSES_WHILE_IN_USE)
    while True:
        try:
            source.replace(destination)
            return
        except PermissionError as error:
            if sys.platform != "win32":
                raise
            if not pauses:
                raise PermissionError(error.errno, "it is read-only, or open in another program") from error
        time.sleep(pauses.pop(0))


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty file to fill, which then replaces `path` atomically."""
    check_writable(path)
    destination = path.resolve()
    remove_abandoned(destination.parent)
    try:
        with temporary_path(destination) as draft:
            draft.touch(mode, exist_ok=False)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            # On Windows the mode is only the read-only flag, and a read-only draft could not be removed.
            if sys.platform != "win32" and destination.exists():
                shutil.copymode(destination, draft)
            move(draft, destination)
    except OSError as error:
        raise cannot_write(path, error) from error


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    with replacing(path, mode) as draft:
        draft.write_bytes(text.encode())


def write_new(path: Path, content: bytes) -> None:
    """Create a file and its folders, and flush it to disk. Fail if the file exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
