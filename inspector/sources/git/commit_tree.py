"""A commit's files, at the paths that a checkout would give them. Those paths are never read from disk."""

import errno
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from inspector.model import limits, uris
from inspector.sources.folder import is_skill_content
from inspector.sources.git import checkout, objects
from inspector.sources.git.repository import Repository
from inspector.store.blobs import TemporaryBlobs

_FOLDER = "040000"
_LINK = "120000"
_SUBMODULE = "160000"
_MAX_LINKS = 40  # followed for one path, as on Linux
_NOT_DOWNLOADED = "not in this clone, and nothing is ever fetched"


@dataclass(slots=True)
class _Entry:
    mode: str
    id: str
    children: dict[str, "_Entry"] | None = None  # of a folder, once it has been listed

    @property
    def is_folder(self) -> bool:
        return self.mode in (_FOLDER, _SUBMODULE)

    @property
    def is_file(self) -> bool:
        return self.mode not in (_FOLDER, _SUBMODULE, _LINK, _MISSING.mode)


_MISSING = _Entry("", "")  # the entry at a path that the commit does not have


class CommitTree:
    """A `Tree` for one commit. Any method may raise `GitError`."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        self._top = repository.git.folder
        self._root = _Entry(_FOLDER, commit)
        self._sizes: dict[str, int] = {}  # by blob
        self._digests: dict[str, str] = {}  # by blob id, for the blobs in `_fetched`
        self._fetched = TemporaryBlobs()
        # Not keyed by `Path`: names in a commit may differ only by case, which `Path` ignores on Windows.
        self._attributes: dict[str, checkout.Attributes] = {}
        self._real_paths: dict[tuple[str, ...], Path] = {}

    def prepare(self, folder: Path) -> None:
        """Prefetch, in a few git calls, what a scan of this folder would request file by file."""
        entry = self._entry(folder)
        self._list(entry, "-r", "-t")
        wanted = list(self._skill_content(folder, entry))
        self._fetch([entry.id for _, entry in wanted])
        self._load_attributes([path for path, entry in wanted if entry.is_file])

    def real(self, path: Path) -> Path:
        if path.parts not in self._real_paths:
            self._real_paths[path.parts] = self._resolved(path)
        return self._real_paths[path.parts]

    def exists(self, path: Path) -> bool:
        return self.is_folder(path) or self.is_file(path)

    def is_folder(self, path: Path) -> bool:
        return self._entry(self.real(path)).is_folder

    def is_file(self, path: Path) -> bool:
        return self._entry(self.real(path)).is_file

    def is_link(self, path: Path) -> bool:
        return self._entry(self.real(path.parent) / path.name).mode == _LINK

    def is_submodule(self, path: Path) -> bool:
        return self._entry(self.real(path)).mode == _SUBMODULE

    def children(self, folder: Path) -> list[Path]:
        if self.is_submodule(folder):
            raise OSError(errno.ENOENT, "a submodule, whose files are in another repository")
        return [folder / name for name in self._children(self._existing_entry(folder))]

    def size(self, file: Path) -> int:
        blob = self._existing_entry(file).id
        self._fetch([blob])
        if blob not in self._sizes:
            raise OSError(errno.ENOENT, _NOT_DOWNLOADED)
        return self._sizes[blob]

    def read(self, file: Path) -> bytes:
        real = self.real(file)
        name = self._name(real)
        if name not in self._attributes:
            self._load_attributes([real])
        return checkout.checked_out(
            self._repository, self._stored(self._existing_entry(real)), self._attributes[name]
        )

    def _resolved(self, path: Path) -> Path:
        """Resolve symbolic links. For a loop, return one of its links, which counts as a missing file."""
        real = Path(path.anchor)
        rest = list(reversed(path.parts[1:]))
        if path != self._top and path.is_relative_to(self._top):
            real = self.real(path.parent)
            rest = [path.name]
        followed = 0
        while rest:
            name = rest.pop()
            if name == "..":
                real = real.parent
                continue
            entry = self._entry(real / name)
            if entry.mode == _LINK and followed < _MAX_LINKS and self._is_available(entry):
                followed += 1
                rest += reversed(Path(self._stored(entry).decode(errors="surrogateescape")).parts)
            else:
                real /= name
        return real

    def _existing_entry(self, path: Path) -> _Entry:
        entry = self._entry(self.real(path))
        if entry is _MISSING:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return entry

    def _entry(self, path: Path) -> _Entry:
        """Return the entry at a path, without following links."""
        top = self._top.parts
        if path.parts[: len(top)] != top:
            return _MISSING
        entry = self._root
        for name in path.parts[len(top) :]:
            entry = self._children(entry).get(name, _MISSING)
        return entry

    def _children(self, entry: _Entry) -> dict[str, _Entry]:
        if entry.mode == _FOLDER and entry.children is None:
            self._list(entry)
        return entry.children or {}

    def _list(self, top: _Entry, *options: str) -> None:
        top.children = {}
        folders = {"": top.children}
        for line in self._repository.git.fields("ls-tree", "-z", *options, top.id):
            about, _, path = line.partition("\t")
            mode, _, object_id = about.split()
            parent, _, name = path.rpartition("/")
            if parent not in folders or not _can_be_checked_out(name):
                continue
            entry = _Entry(mode, object_id)
            folders[parent][name] = entry
            if mode == _FOLDER and "-r" in options:
                entry.children = {}
                folders[path] = entry.children

    def _skill_content(self, top: Path, top_entry: _Entry) -> Iterator[tuple[Path, _Entry]]:
        """Yield each file in a skill, except hidden ones, and every symbolic link."""
        waiting = [(top, top_entry, False)]
        while waiting:
            folder, entry, is_in_skill = waiting.pop()
            children = self._children(entry)
            is_in_skill = is_in_skill or uris.SKILL_FILE in children
            for name, child in children.items():
                is_content = is_in_skill and is_skill_content(name)
                if child.is_folder:
                    waiting.append((folder / name, child, is_content))
                elif is_content or child.mode == _LINK:
                    yield folder / name, child

    def _fetch(self, blobs: Collection[str]) -> None:
        sizes = objects.blob_sizes(self._repository, {blob for blob in blobs if blob not in self._sizes})
        self._sizes |= sizes
        readable = {blob: size for blob, size in sizes.items() if size <= limits.MESSAGE_BYTES}
        for blob, content in objects.read_blobs(self._repository, readable):
            self._digests[blob] = self._fetched.put(content)

    def _is_available(self, entry: _Entry) -> bool:
        self._fetch([entry.id])
        return entry.id in self._digests

    def _stored(self, entry: _Entry) -> bytes:
        if not self._is_available(entry):
            raise OSError(errno.ENOENT, _NOT_DOWNLOADED)
        return self._fetched.get(self._digests[entry.id]) or b""

    def _load_attributes(self, files: Collection[Path]) -> None:
        entries = {}
        parents = {file.parts[:-1]: file.parent for file in files}
        folders = {above.parts: above for parent in parents.values() for above in (parent, *parent.parents)}
        for folder in folders.values():
            entry = self._entry(folder / checkout.ATTRIBUTES_FILE)
            if entry.is_file:
                entries[self._name(folder / checkout.ATTRIBUTES_FILE)] = entry
        self._fetch([entry.id for entry in entries.values()])
        attribute_files = {name: self._stored(entry) for name, entry in entries.items()}
        names = [self._name(file) for file in files]
        self._attributes.update(checkout.attributes_of(self._repository, names, attribute_files))

    def _name(self, path: Path) -> str:
        return "/".join(path.parts[len(self._top.parts) :])


def _can_be_checked_out(name: str) -> bool:
    """Return whether a name is safe. A crafted tree can have names that lead out of its folder."""
    return name not in ("", "..") and name.lower() != ".git" and Path(name).name == name
