"""Searches the source folder's repository for the versions that a server lists and serves."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from inspector.model import limits
from inspector.model.evidence.capture import Capture, Depth
from inspector.model.evidence.commits import Commit, GitTraces, Revision, Trace
from inspector.sources.git import objects, refs
from inspector.sources.git.commit_match import VersionLocations, closest_commit, covers
from inspector.sources.git.graph import CommitNode, head_only, whole_history
from inspector.sources.git.hashing import DigestSearch
from inspector.sources.git.path_history import PathHistory, staged_blobs
from inspector.sources.git.repo_paths import RepoPaths, ServerFile
from inspector.sources.git.repository import Repository, open_repository
from inspector.sources.git.runner import GitError
from inspector.sources.trees import top_of

_SHALLOW = "The clone is shallow, so older commits were not searched; `git fetch --unshallow` gets them."
_UNTRACKED = (
    "Git has no version of the server's files in the source folder, so there is no history to search."
)

LocationsByFile = Mapping[ServerFile, VersionLocations]


def search_history(capture: Capture, checkpoint: Callable[[], None]) -> GitTraces | None:
    """Trace the server's files to commits, and add the listed bytes that are found to the capture's blobs.

    Return `None` if there is no source folder in a repository.
    """
    if capture.source is None or capture.source.origin.archive or not capture.skills:
        return None
    top = top_of(Path(os.path.realpath(capture.source.origin.address)))
    if top is None:
        return None
    repository = None
    try:
        repository = open_repository(top, checkpoint)
        return _Search(capture, RepoPaths(capture, capture.source, top), repository).traces()
    except GitError as error:
        gap = f"The history of the source folder was not searched: {error}."
        if repository and repository.is_partial:
            gap += " The clone is partial, and nothing is ever fetched."
        return GitTraces(gap=gap)
    except OSError as error:  # such as a full disk
        return GitTraces(gap=f"The history of the source folder was not searched: {error.strerror}.")


class _Search:
    def __init__(self, capture: Capture, repo_paths: RepoPaths, repository: Repository) -> None:
        self._capture = capture
        self._repository = repository
        self._files = repo_paths.files()
        self._digest_search = DigestSearch(repository)
        self._commits: dict[CommitNode, Commit] = {}
        unserved = list(repo_paths.unserved_paths())

        # If the server matches the disk, we only need to compare the disk with HEAD.
        self._needs_history = bool(unserved) or any(file.is_mismatched for file in self._files)
        if self._needs_history:
            self._graph = whole_history(repository)
            self._staged = staged_blobs(repository, repo_paths.folder)
        else:
            self._graph = head_only(repository)
            self._staged = {}
        history = PathHistory(repository, self._graph, repo_paths.folder)
        repo_paths.find_former_skills(history.paths())
        self._paths = {file: repo_paths.paths_of(file) for file in self._files}
        if self._needs_history:
            history.follow_renames({path for paths in self._paths.values() for path in paths})
        self._versions = {file: history.versions(paths) for file, paths in self._paths.items()}
        self._unserved = [history.versions(paths) for paths in unserved]
        untracked = [file for file in self._files if not self._is_tracked(file)]
        self._inner_repository = repo_paths.inner_repository(untracked)

    def traces(self) -> GitTraces:
        self._find_listed_bytes()
        locate = cache(self._locate)  # most files are served as listed
        listed = {file: locate(file, file.listed) for file in self._files if file.listed}
        served = {file: locate(file, file.served) for file in self._files if file.served}
        listed_traces, manifest = self._trace(listed)
        served_traces, serving = self._trace(served)
        if self._capture.depth is not Depth.FULL:
            serving = None
        self._keep_listed_bytes(listed_traces)
        return GitTraces(listed_traces, served_traces, " ".join(self._gaps()) or None, manifest, serving)

    def _trace(self, locations: LocationsByFile) -> tuple[dict[str, Trace], Revision | None]:
        """Return where git has each mismatched file, by URI, and the commit that best matches all files."""
        closest = self._closest(locations)
        nodes = self._nodes_to_report(locations, closest)
        self._describe({closest, *nodes.values()})
        traces = {}
        for file, node in nodes.items():
            found = locations[file]
            if node:
                traces[file.uri] = Trace(self._commits[node], found.is_converted_in(node))
            elif found.is_staged or found.is_staged_converted:
                traces[file.uri] = Trace(None, is_converted=not found.is_staged)
        revision = self._revision(locations, closest) if closest else None
        return traces, revision

    def _find_listed_bytes(self) -> None:
        wanted = defaultdict(set)
        for file in self._files:
            if file.listed and file.listed not in self._capture.blobs:
                newest_first = [span.blob for span in reversed(self._versions[file])]
                for blob in self._staged_blobs(file) + newest_first:
                    wanted[blob].add(file.listed)
        self._digest_search.search(wanted)

    def _keep_listed_bytes(self, traced: Mapping[str, Trace]) -> None:
        for file in self._files:
            content = self._digest_search.contents.get(file.listed)
            if content is not None and file.uri in traced:
                self._capture.blobs.put(content)

    def _locate(self, file: ServerFile, digest: str) -> VersionLocations:
        """Find where git has this version. Its blob id is computed from its bytes, so no blob is read."""
        self._repository.git.check_deadline()
        content = self._capture.blobs.get(digest)
        if content is None:
            content = self._digest_search.contents.get(digest)
        if content is None:
            return VersionLocations(is_as_on_disk=digest == file.on_disk)
        pointer = objects.lfs_pointer(digest, len(content))
        exact = {objects.blob_id(self._repository, form) for form in (content, pointer)}
        versions = self._versions[file]
        staged = self._staged_blobs(file)
        converted = set()
        if not exact.issuperset([*staged, *(span.blob for span in versions)]):
            others = objects.with_other_line_endings(content)
            converted = {objects.blob_id(self._repository, other) for other in others}
            if digest in self._digest_search.blob_of:
                converted.add(self._digest_search.blob_of[digest])  # it may have mixed endings
            converted -= exact
        return VersionLocations(
            [span for span in versions if span.blob in exact],
            [span for span in versions if span.blob in converted],
            is_staged=not exact.isdisjoint(staged),
            is_staged_converted=not converted.isdisjoint(staged),
            is_as_on_disk=digest == file.on_disk,
        )

    def _is_tracked(self, file: ServerFile) -> bool:
        return bool(self._versions[file] or self._staged_blobs(file))

    def _staged_blobs(self, file: ServerFile) -> list[str]:
        return [blob for path in self._paths[file] for blob in self._staged.get(path, ())]

    def _closest(self, locations: LocationsByFile) -> CommitNode | None:
        """Return the commit that best matches all files, or `None` if the run saw only some of the files."""
        capture = self._capture
        if capture.only or capture.failure or not capture.listed_whole or self._inner_repository:
            return None
        closest = closest_commit(self._graph, locations.values(), self._unserved)
        if closest is None or all(found.is_in(closest) for found in locations.values()):
            return closest
        if self._graph.head and all(found.is_as_on_disk for found in locations.values()):
            return self._graph.head
        return closest

    def _nodes_to_report(
        self, locations: LocationsByFile, closest: CommitNode | None
    ) -> dict[ServerFile, CommitNode | None]:
        """Return the commit to report for each mismatched file. Prefer a commit that matches all files."""
        if closest and not all(found.is_in(closest) for found in locations.values()):
            closest = None
        uses = Counter(file.uri for file in self._files)
        nodes = {}
        for file, found in locations.items():
            self._repository.git.check_deadline()
            # Traces are keyed by URI, so a URI that is used for two files gets none.
            if file.is_mismatched and uses[file.uri] == 1 and not file.is_private:
                nodes[file] = closest or found.newest(self._graph)
        return nodes

    def _describe(self, nodes: set[CommitNode | None]) -> None:
        """Load these commits' subjects and dates into `_commits`, with at most one git call."""
        new = [node for node in nodes if node and node not in self._commits]
        described = refs.describe(self._repository, [node.id for node in new])
        for node in new:
            self._repository.git.check_deadline()
            behind = self._graph.behind(node)
            ref = node.ref if behind is None else None
            self._commits[node] = replace(described[node.id], behind=behind, ref=ref)

    def _revision(self, locations: LocationsByFile, node: CommitNode) -> Revision:
        differing = [found for found in locations.values() if not found.is_in(node)]
        as_on_disk = all(found.is_as_on_disk for found in differing)
        return Revision(
            self._commits[node],
            files=len(locations),
            differing=len(differing),
            is_uncommitted=bool(differing) and as_on_disk and node is self._graph.head,
            converted=sum(found.is_converted_in(node) for found in locations.values()),
            omitted=sum(covers(spans, node) for spans in self._unserved),
        )

    def _gaps(self) -> Iterator[str]:
        if self._inner_repository:
            name = self._inner_repository
            yield f"{name} is a separate repository, which is searched only if the source folder is in it."
        if not self._needs_history:
            return
        if self._repository.is_shallow:
            yield _SHALLOW
        if self._graph.is_cut_short:
            yield f"Only the newest {limits.GIT_COMMITS:,} commits were searched."
        if not self._inner_repository and not any(map(self._is_tracked, self._files)):
            yield _UNTRACKED
        yield from dict.fromkeys(self._digest_search.gaps)
