"""The file system that a folder scan reads, which is either the disk or a commit."""

import os
from pathlib import Path
from typing import Protocol

from inspector.store import files


class Tree(Protocol):
    """A file system. Only `is_link` does not follow links. `children`, `size` and `read` raise `OSError`."""

    def real(self, path: Path, /) -> Path: ...

    def exists(self, path: Path, /) -> bool: ...

    def is_folder(self, path: Path, /) -> bool: ...

    def is_file(self, path: Path, /) -> bool: ...

    def is_link(self, path: Path, /) -> bool: ...

    def children(self, folder: Path) -> list[Path]: ...

    def size(self, file: Path, /) -> int: ...

    def read(self, file: Path, /) -> bytes: ...


class Disk:
    # Unlike the methods of Path, these never raise, not even on a loop of links.
    exists = staticmethod(os.path.exists)
    is_folder = staticmethod(os.path.isdir)
    is_file = staticmethod(os.path.isfile)
    is_link = staticmethod(files.is_link)

    size = staticmethod(os.path.getsize)
    read = staticmethod(Path.read_bytes)

    def real(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def children(self, folder: Path) -> list[Path]:
        return list(folder.iterdir())


def top_of(path: Path) -> Path | None:
    """Return the nearest folder, from this one upwards, that has a `.git`. This does not run git."""
    for folder in (path, *path.parents):
        if os.path.exists(folder / ".git"):  # noqa: PTH110 - unlike Path.exists, it never raises
            return folder
    return None
