"""Searches the source folder's repository for the versions that a server lists and serves."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from inspector.model import limits
from inspector.model.blobs import digest_of
from inspector.model.capture import Capture, Depth
from inspector.model.commits import Commit, GitTraces, Revision, Trace
from inspector.model.text import show_size
from inspector.sources.git import objects, refs
from inspector.sources.git.graph import Node, head_alone, whole_history
from inspector.sources.git.holdings import Holding, closest_commit, covers
from inspector.sources.git.places import File, Places
from inspector.sources.git.program import GitError
from inspector.sources.git.repository import Repository, open_repository, top_of
from inspector.sources.git.timeline import Timeline, staged_blobs

_SHALLOW = "The clone is shallow, so older commits were not searched; `git fetch --unshallow` gets them."
_PARTIAL = "The clone is partial, and the versions that git has not downloaded were not searched."
_NOT_DOWNLOADED = "Git LFS has a listed version that is not downloaded; `git lfs fetch --all` gets it."
_UNTRACKED = (
    "Git has no version of the server's files in the source folder, so there is no history to search."
)

Holdings = Mapping[File, Holding]


def search_history(capture: Capture, checkpoint: Callable[[], None]) -> GitTraces | None:
    """`None` without a source folder in a repository. Puts the listed bytes that it finds in the blobs."""
    if capture.source is None or not capture.skills:
        return None
    top = top_of(Path(os.path.realpath(capture.source.origin.address)))
    if top is None:
        return None
    repository = None
    try:
        repository = open_repository(top, checkpoint)
        return _Search(capture, Places(capture, capture.source, top), repository).traces()
    except GitError as error:
        gap = f"The history of the source folder was not searched: {error}."
        if repository and repository.is_partial:
            gap += " The clone is partial, and nothing is ever fetched."
        return GitTraces(gap=gap)


class _Search:
    def __init__(self, capture: Capture, places: Places, repository: Repository) -> None:
        self._capture = capture
        self._places = places
        self._repository = repository
        self._files = places.files()
        self._gaps: list[str] = []
        self._found_in: dict[str, str] = {}  # for each digest that was recovered, its blob
        unserved = list(places.unserved_paths())

        # While the server agrees with the disk, all that is left to say is how the disk stands to HEAD.
        self._goes_back = bool(unserved) or any(file.is_in_dispute for file in self._files)
        if self._goes_back:
            self._graph = whole_history(repository)
            self._staged = staged_blobs(repository, places.folder)
        else:
            self._graph = head_alone(repository)
            self._staged = {}
        timeline = Timeline(repository, self._graph, places.folder)
        places.find_former_skills(timeline.paths())
        self._paths = {file: places.paths_of(file) for file in self._files}
        if self._goes_back:
            timeline.follow_renames({path for paths in self._paths.values() for path in paths})
        self._versions = {file: timeline.versions(paths) for file, paths in self._paths.items()}
        self._unserved = [timeline.versions(paths) for paths in unserved]

    def traces(self) -> GitTraces:
        self._recover_listed_bytes()
        listed = {file: self._holding(file, file.listed) for file in self._files if file.listed}
        served = {}
        for file in self._files:
            if file.served and file.served == file.listed:
                served[file] = listed[file]
            elif file.served:
                served[file] = self._holding(file, file.served)

        listed_in = self._closest(listed, {file for file in listed if file.listed == file.on_disk})
        served_in = self._closest(served, {file for file in served if file.served == file.on_disk})
        listed_nodes = self._nodes_to_name(listed, listed_in)
        served_nodes = self._nodes_to_name(served, served_in)
        commits = self._commits({listed_in, served_in, *listed_nodes.values(), *served_nodes.values()})

        manifest = None
        serving = None
        if listed_in:
            manifest = self._revision(listed, "listed", listed_in, commits[listed_in])
        if served_in and self._capture.depth is Depth.FULL:
            serving = self._revision(served, "served", served_in, commits[served_in])
        return GitTraces(
            listed=dict(_traces(listed, listed_nodes, commits)),
            served=dict(_traces(served, served_nodes, commits)),
            gap=" ".join(dict.fromkeys([*self._gaps_in_history(), *self._gaps])) or None,
            manifest=manifest,
            serving=serving,
        )

    def _recover_listed_bytes(self) -> None:
        """Hashes each version of each file whose listed bytes are not at hand."""
        wanted: defaultdict[str, set[str]] = defaultdict(set)  # by blob, the digests that it may have
        for file in self._files:
            if file.listed and file.listed not in self._capture.blobs and not file.is_private:
                for blob in [*self._staged_blobs(file), *(span.blob for span in self._versions[file][::-1])]:
                    wanted[blob].add(file.listed)
        sizes = objects.blob_sizes(self._repository, wanted)
        if len(sizes) < len(wanted) and self._repository.is_partial:
            self._gaps.append(_PARTIAL)
        missing = set().union(*wanted.values())
        for blob, stored in objects.read_blobs(self._repository, self._within_limits(sizes)):
            for content in self._readings(stored, wanted[blob] & missing):
                digest = digest_of(content)
                if digest in wanted[blob] and digest in missing:
                    self._keep(content, blob)
                    missing.remove(digest)
            if not missing:
                return

    def _within_limits(self, sizes: Mapping[str, int]) -> dict[str, int]:
        chosen = {}
        left = limits.GIT_SEARCH_BYTES
        for blob, size in sizes.items():
            if size <= min(left, limits.MESSAGE_BYTES):
                chosen[blob] = size
                left -= size
        if len(chosen) < len(sizes):
            limit = show_size(limits.GIT_SEARCH_BYTES)
            self._gaps.append(f"Some versions were not searched, being too large or past {limit} in all.")
        return chosen

    def _readings(self, stored: bytes, wanted: set[str]) -> list[bytes]:
        """What a checkout may make of a blob."""
        if not wanted:
            return []
        pointed_to = objects.lfs_digest(stored)
        if pointed_to and pointed_to in wanted:
            content = objects.lfs_content(self._repository, pointed_to)
            if content is not None:
                return [content]
            self._gaps.append(_NOT_DOWNLOADED)
        return [stored, *objects.with_other_line_endings(stored)]

    def _keep(self, content: bytes, blob: str) -> None:
        try:
            self._found_in[self._capture.blobs.put(content)] = blob
        except OSError as error:
            self._gaps.append(f"A version from git could not be kept: {error.strerror}.")

    def _holding(self, file: File, digest: str) -> Holding:
        """With the bytes at hand, their id tells which versions they are, and no blob need be read."""
        self._repository.git.keep_time()
        content = self._capture.blobs.get(digest)
        if content is None:
            return Holding()
        pointer = objects.lfs_pointer(digest, len(content))
        exact = {objects.blob_id(self._repository, form) for form in (content, pointer)}
        versions = self._versions[file]
        staged = self._staged_blobs(file)
        converted = set()
        if not exact.issuperset([*staged, *(span.blob for span in versions)]):
            others = objects.with_other_line_endings(content)
            converted = {objects.blob_id(self._repository, other) for other in others}
            if digest in self._found_in:
                converted.add(self._found_in[digest])  # it may have mixed endings
            converted -= exact
        return Holding(
            [span for span in versions if span.blob in exact],
            [span for span in versions if span.blob in converted],
            is_staged=not exact.isdisjoint(staged),
            is_staged_converted=not converted.isdisjoint(staged),
        )

    def _staged_blobs(self, file: File) -> list[str]:
        return [blob for path in self._paths[file] for blob in self._staged.get(path, ())]

    def _closest(self, holdings: Holdings, as_on_disk: set[File]) -> Node | None:
        """The commit to name for all files together. A run that saw only some of them names none."""
        capture = self._capture
        if capture.only or capture.failure or not capture.listed_whole:
            return None
        closest = closest_commit(self._graph, holdings.values(), self._unserved)
        if closest is None or all(holding.is_in(closest) for holding in holdings.values()):
            return closest
        if len(as_on_disk) == len(holdings) and self._graph.head:
            return self._graph.head
        return closest

    def _nodes_to_name(self, holdings: Holdings, closest: Node | None) -> dict[File, Node | None]:
        """For each file in dispute. A commit that has all files says more than a newer one with just this."""
        if closest and not all(holding.is_in(closest) for holding in holdings.values()):
            closest = None
        uses = Counter(file.uri for file in self._files)
        nodes = {}
        for file, holding in holdings.items():
            self._repository.git.keep_time()
            # Traces go by URI, so one that stands for two files gets none.
            if file.is_in_dispute and uses[file.uri] == 1 and not file.is_private:
                nodes[file] = closest or holding.newest(self._graph)
        return nodes

    def _commits(self, nodes: set[Node | None]) -> dict[Node, Commit]:
        described = refs.describe(self._repository, [node.id for node in nodes if node])
        commits = {}
        for node in filter(None, nodes):
            self._repository.git.keep_time()
            behind = self._graph.behind(node)
            if behind is None:
                commits[node] = replace(described[node.id], ref=node.ref)
            else:
                commits[node] = replace(described[node.id], behind=behind)
        return commits

    def _revision(self, holdings: Holdings, side: str, node: Node, commit: Commit) -> Revision:
        differing = [file for file, holding in holdings.items() if not holding.is_in(node)]
        as_on_disk = all(getattr(file, side) == file.on_disk for file in differing)
        return Revision(
            commit,
            files=len(holdings),
            differing=len(differing),
            is_uncommitted=bool(differing) and as_on_disk and node is self._graph.head,
            converted=sum(holding.is_converted_in(node) for holding in holdings.values()),
            omitted=sum(covers(spans, node) for spans in self._unserved),
        )

    def _gaps_in_history(self) -> Iterator[str]:
        if not self._goes_back:
            return
        if self._repository.is_shallow:
            yield _SHALLOW
        if self._graph.is_cut_short:
            yield f"Only the newest {limits.GIT_COMMITS:,} commits were searched."
        unknown = [file for file in self._files if not self._versions[file] and not self._staged_blobs(file)]
        top = self._repository.git.folder
        on_disk = (top / self._paths[file][-1] for file in unknown if file.on_disk and self._paths[file])
        inner = {top_of(folder) for folder in {path.parent for path in on_disk}} - {top}
        for folder in sorted(filter(None, inner))[:1]:
            name = folder.relative_to(top).as_posix()
            yield f"{name} is a repository of its own, which is searched only if it holds the source folder."
        if len(unknown) == len(self._files) and not inner:
            yield _UNTRACKED


def _traces(
    holdings: Holdings, nodes: Mapping[File, Node | None], commits: Mapping[Node, Commit]
) -> Iterator[tuple[str, Trace]]:
    for file, node in nodes.items():
        holding = holdings[file]
        if node:
            yield file.uri, Trace(commits[node], holding.is_converted_in(node))
        elif holding.is_staged or holding.is_staged_converted:
            yield file.uri, Trace(None, is_converted=not holding.is_staged)
