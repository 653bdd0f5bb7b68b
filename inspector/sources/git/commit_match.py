"""Finds the commits that contain a version of a file, and the best match for a set of files."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from operator import attrgetter

from inspector.model.frozen import frozen
from inspector.sources.git.graph import CommitNode, Graph
from inspector.sources.git.path_history import Span


@frozen
class VersionLocations:
    """Where one version of one file is found: in which commits, in the index, and on disk."""

    exact: Sequence[Span] = ()
    converted: Sequence[Span] = ()  # commits that have it with LF and CRLF swapped
    is_staged: bool = False
    is_staged_converted: bool = False
    is_as_on_disk: bool = False

    def is_in(self, node: CommitNode) -> bool:
        return covers(self.exact, node) or covers(self.converted, node)

    def is_converted_in(self, node: CommitNode) -> bool:
        return covers(self.converted, node) and not covers(self.exact, node)

    def newest(self, graph: Graph) -> CommitNode | None:
        """Return the newest commit with this version, preferring one with the exact bytes."""
        nodes = (node for span in self.exact or self.converted for node in graph.nodes[span.start : span.end])
        return min(nodes, key=attrgetter("rank"), default=None)


def covers(spans: Iterable[Span], node: CommitNode) -> bool:
    return any(span.start <= node.number < span.end for span in spans)


def closest_commit(
    graph: Graph, locations: Collection[VersionLocations], unwanted: Iterable[Sequence[Span]]
) -> CommitNode | None:
    """Return the commit with the most of these versions, then the fewest unwanted files, then the newest."""
    matches = _count_per_commit(graph, ([*found.exact, *found.converted] for found in locations))
    exact_matches = _count_per_commit(graph, (found.exact for found in locations))
    surplus = _count_per_commit(graph, unwanted)

    def distance(node: CommitNode) -> tuple[int, ...]:
        return -matches[node.number], surplus[node.number], -exact_matches[node.number], node.rank

    if not any(matches):
        return None
    return min(graph.nodes, key=distance)


def _count_per_commit(graph: Graph, files: Iterable[Sequence[Span]]) -> list[int]:
    """Count, for each commit number, the files that have a span which covers it."""
    steps = [0] * (len(graph.nodes) + 1)
    for spans in files:
        counted_to = 0  # a file may be in one commit under two of its names
        for span in sorted(spans, key=attrgetter("start")):
            if span.end > counted_to:
                steps[max(span.start, counted_to)] += 1
                steps[span.end] -= 1
                counted_to = span.end
    return list(accumulate(steps))
