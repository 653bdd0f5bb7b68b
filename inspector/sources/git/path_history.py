"""The version of each path in each commit, and the earlier names of renamed files."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from inspector.model import limits, uris
from inspector.model.frozen import frozen
from inspector.sources.git.graph import CommitNode, Graph
from inspector.sources.git.repository import Repository

_REGULAR_FILE = "100"  # the start of a regular file's mode, unlike a link's or a submodule's
_MAX_FOLDERS = 64  # on one command line
_NOW = -1  # an age below that of any commit


@frozen(slots=True)
class Span:
    """A range of commit numbers in which a path has the same version."""

    start: int
    end: int
    blob: str
    added_age: int  # the age of the commit that put a file at this path


@dataclass(slots=True)
class _Change:
    node: CommitNode
    blob: str | None  # `None` if no file is there afterwards
    is_new: bool = False
    added_age: int = 0


class PathHistory:
    """The history of a folder's files. Paths are relative to the repository's root, and in Unicode NFC."""

    def __init__(self, repository: Repository, graph: Graph, folder: str) -> None:
        self._repository = repository
        self._git = repository.git
        self._graph = graph
        self._folders: list[str] = []
        self._changes: dict[str, list[_Change]] = {}
        self._old_names: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)  # with the rename's age
        self._searched_for_renames: set[CommitNode] = set()
        self._read([folder])

    def paths(self) -> Collection[str]:
        return self._changes.keys()

    def versions(self, paths: Iterable[str]) -> list[Span]:
        """Return the versions of one file, under the given paths and under its names before any rename."""
        spans = []
        for name, renamed_at in self._names(paths).items():
            # Skip a different file that was added under the old name after the rename.
            spans += [span for span in _spans(self._changes.get(name, [])) if span.added_age > renamed_at]
        return spans

    def follow_renames(self, paths: Collection[str]) -> None:
        """Read the history of each earlier name of these files, anywhere in the repository."""
        if self._graph.head:
            staged = self._git.fields("diff-index", "--cached", *self._rename_options(), self._graph.head.id)
            self._note_renames(staged)
        for _ in range(limits.GIT_RENAMES):
            names = self._names(paths)
            self._read_outside(names)
            changes = (change for name in names for change in self._changes.get(name, ()))
            adding = {change.node for change in changes if change.is_new} - self._searched_for_renames
            if not adding:
                return
            self._searched_for_renames |= adding
            self._note_renames(self._diffs(adding, *self._rename_options()))

    def _names(self, paths: Iterable[str]) -> dict[str, int]:
        """Return each name of a file, with the age of the commit that renamed it."""
        names = dict.fromkeys(paths, _NOW)
        waiting = list(names)
        while waiting:
            name = waiting.pop()
            for old_name, age in self._old_names.get(name, ()):
                came_later = age < names[name]
                if not came_later and (old_name not in names or age < names[old_name]):
                    names[old_name] = age
                    waiting.append(old_name)
        return names

    def _rename_options(self) -> tuple[str, ...]:
        # To find a file that was edited as it moved, git needs blobs, which a partial clone may lack.
        similarity = "-M100%" if self._repository.is_partial else "-M"
        return "-z", "--raw", "--diff-filter=R", "--ignore-submodules", similarity

    def _note_renames(self, output: list[str]) -> None:
        age = _NOW
        fields = iter(output)
        for field in fields:
            if field.startswith(":"):
                old_name = uris.composed(next(fields))
                new_name = uris.composed(next(fields))
                self._old_names[new_name].append((old_name, age))
            else:
                age = self._graph.by_id[field].age

    def _read_outside(self, names: Iterable[str]) -> None:
        outside = [name for name in names if not any(_contains(folder, name) for folder in self._folders)]
        folders = {posixpath.dirname(name) or name for name in outside}
        if len(folders) > _MAX_FOLDERS:
            folders = {posixpath.commonpath(list(folders))}
        if folders:
            self._read(sorted(folders))

    def _read(self, folders: Sequence[str]) -> None:
        self._folders += folders
        within = ["--", *(folder or "." for folder in folders)]
        changes = defaultdict(list)
        for node in self._graph.nodes:
            if not node.parents:
                for entry in self._git.fields("ls-tree", "-r", "-z", node.id, *within):
                    about, _, path = entry.partition("\t")
                    mode, _, blob = about.split()
                    changes[uris.composed(path)].append(_Change(node, _if_regular(mode, blob)))
        children = [node for node in self._graph.nodes if node.parents]
        fields = iter(self._diffs(children, "-z", "--raw", "--no-renames", *within))
        for field in fields:
            if field.startswith(":"):
                _, mode, _, blob, status = field.split()
                change = _Change(node, _if_regular(mode, blob), is_new=status == "A")
                changes[uris.composed(next(fields))].append(change)
            else:
                node = self._graph.by_id[field]
        self._changes |= changes

    def _diffs(self, nodes: Collection[CommitNode], *options: str) -> list[str]:
        """Return git's output: each commit's id, followed by its diff from its first parent."""
        if not nodes:
            return []
        pairs = (f"{node.id} {node.parents[0].id}\n" for node in nodes)
        return self._git.fields("diff-tree", "--stdin", "-r", "--no-abbrev", *options, stdin=pairs)


def staged_blobs(repository: Repository, folder: str) -> dict[str, list[str]]:
    """Return the index's blobs for each path: one, or several during a merge."""
    blobs = defaultdict(list)
    for entry in repository.git.fields("ls-files", "--stage", "-z", "--", folder or "."):
        about, _, path = entry.partition("\t")
        mode, blob, _ = about.split()
        if _if_regular(mode, blob):
            blobs[uris.composed(path)].append(blob)
    return blobs


def _contains(folder: str, path: str) -> bool:
    return folder in ("", path) or path.startswith(folder + "/")


def _if_regular(mode: str, blob: str) -> str | None:
    if mode.startswith(_REGULAR_FILE):
        return blob
    return None


def _spans(changes: list[_Change]) -> Iterator[Span]:
    """Yield a path's spans. A change applies to its commit's descendants, until another replaces it."""
    active: list[_Change] = []
    start = 0
    for change in sorted(changes, key=attrgetter("node.number")):
        while active and active[-1].node.end <= change.node.number:
            ended = active.pop()
            yield from _span(start, ended.node.end, ended)
            start = ended.node.end
        change.added_age = change.node.age
        if active:
            yield from _span(start, change.node.number, active[-1])
            if active[-1].blob:
                change.added_age = active[-1].added_age
        start = change.node.number
        active.append(change)
    for ended in reversed(active):
        yield from _span(start, ended.node.end, ended)
        start = ended.node.end


def _span(start: int, end: int, change: _Change) -> Iterator[Span]:
    if change.blob and start < end:
        yield Span(start, end, change.blob, change.added_age)
