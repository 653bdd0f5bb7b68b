"""Writes a verified skill into a folder, all or nothing, and never over the user's edits."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from inspector.model import uris
from inspector.model.errors import InputError
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.entry import Entry
from inspector.model.secrets.detect import utf8
from inspector.model.settings.target import Target
from inspector.store.copies.safe_names import check_names, folded
from inspector.store.copies.sidecar import SIDECAR, Provider, read_sidecar, write_sidecar
from inspector.store.files import is_link, move, write_new
from inspector.store.temporary import remove_abandoned, temporary_path

# Files that file managers and Python create by themselves. They do not count as the user's edits.
_AUTO_CREATED = re.compile(
    r"(^|/)(\.DS_Store|\._[^/]+|Icon\r|\.directory|(eh)?thumbs\.db|desktop\.ini|__pycache__/[^/]+\.pyc)\Z",
    re.IGNORECASE,
)


class Copies:
    """The folder into which one run of `pull` writes its copies of skills."""

    def __init__(self, folder: Path, target: Target, capture: Capture) -> None:
        self._folder = folder
        self._capture = capture
        self._provider = Provider.of(target, capture, folder)
        self._children: dict[Path, defaultdict[str, set[str]]] = {}
        remove_abandoned(folder)

    def folder_for(self, entry: Entry) -> Path:
        """Return the folder for a skill's copy, or raise `InputError` if it cannot be written there.

        Call this before writing.
        """
        self._check_entry(entry)
        copy = self._folder
        for part in uris.segments(entry.root or ""):
            if copy != self._folder and (copy / SIDECAR).exists():
                raise InputError(f"{copy} is the copy of another skill.")
            other_spellings = self._spellings_in(copy, part) - {part}
            if other_spellings:
                raise InputError(
                    f"{copy / min(other_spellings)} is in the way: its name differs only by case."
                )
            copy /= part
            if is_link(copy) or (copy.exists() and not copy.is_dir()):
                raise InputError(f"{copy} is in the way: it is a file or a link, not a folder.")
        if copy.exists():
            self._check_replaceable(copy, entry)
        return copy

    def write(self, entry: Entry) -> Path:
        """Write a copy of a skill, and return its folder. All of its files must already be verified."""
        copy = self.folder_for(entry)
        self._folder.mkdir(parents=True, exist_ok=True)
        with temporary_path(self._folder / "pull") as staging:
            self._write_via(staging, copy, entry)
        self._remember_names(copy)
        return copy

    def _write_via(self, staging: Path, copy: Path, entry: Entry) -> None:
        new = staging / "new"
        old = staging / "old"
        try:
            for row in entry.rows:
                path = entry.path_of(row.uri)
                content = self._capture.blobs.get(row.digest)
                assert content is not None
                if self._capture.secrets.found_in(content):
                    raise InputError(
                        f"{path} contains a credential of this connection, which a copy would leak."
                    )
                write_new(new / path, content)
                if (copy / path).is_file():  # keep permissions that the user set, such as an executable bit
                    (new / path).chmod((copy / path).stat().st_mode & 0o777)
            write_sidecar(new, self._provider, entry)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if copy.exists():
                move(copy, old)
            move(new, copy)
        finally:
            if old.exists() and not copy.exists():
                move(old, copy)

    def _spellings_in(self, parent: Path, name: str) -> set[str]:
        """Return the names in `parent` that a file system may treat as `name`. Lists each folder once."""
        if parent not in self._children:
            children = defaultdict(set)
            if parent.is_dir():
                for child in parent.iterdir():
                    children[folded(child.name)].add(child.name)
            self._children[parent] = children
        return self._children[parent][folded(name)]

    def _remember_names(self, copy: Path) -> None:
        while copy != self._folder:
            self._spellings_in(copy.parent, copy.name).add(copy.name)
            copy = copy.parent

    def _check_entry(self, entry: Entry) -> None:
        for row in entry.rows:
            if self._capture.secrets.found_in(utf8(f"{row.uri} {uris.canonical(row.uri)}")):
                raise InputError(
                    "A file name contains a credential of this connection, which a copy would leak."
                )
            if re.search(r"%2f|%5c", row.uri, re.IGNORECASE):
                raise InputError(f"{row.uri} has an encoded separator.")
        root = uris.segments(entry.root or "")
        paths = [entry.path_of(row.uri).split("/") for row in entry.rows]
        check_names([root])
        check_names(paths)
        both = entry.folders().intersection(uris.canonical(row.uri) for row in entry.rows)
        if both:
            raise InputError(f"{min(both)} is both a file and a folder.")
        if any(folded(part) == SIDECAR for parts in (root, *paths) for part in parts):
            raise InputError(
                f"The skill uses the name {SIDECAR}, which is reserved for the record of a copy."
            )

    def _check_replaceable(self, copy: Path, entry: Entry) -> None:
        sidecar = read_sidecar(copy)
        if uris.canonical(sidecar.uri) != uris.canonical(entry.uri or ""):
            raise InputError(f"{copy} is in the way: it is a copy of another skill.")
        other = sidecar.other_provider(self._provider)
        if other:
            raise InputError(
                f"{copy} is in the way: it is a copy from {other}. Remove it, or pull elsewhere."
            )

        # HFS+ returns every name decomposed.
        recorded = {unicodedata.normalize("NFC", path): digest for path, digest in sidecar.digests.items()}
        for file in sorted(copy.rglob("*")):
            path = unicodedata.normalize("NFC", file.relative_to(copy).as_posix())
            if path == SIDECAR or (file.is_dir() and not is_link(file)):
                continue
            if path not in recorded and _AUTO_CREATED.search(path):
                continue
            is_ordinary = file.is_file() and not is_link(file)
            if not is_ordinary or recorded.pop(path, None) != digest_of(file.read_bytes()):
                raise InputError(f"{file} was added or changed since the last pull.")
        if recorded:
            raise InputError(f"{copy / min(recorded)} was removed since the last pull.")
