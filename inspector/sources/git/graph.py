"""A repository's commits, numbered so that the commits which share a version of a file form ranges.

Linking each commit to its first parent makes a forest. A commit's number is its position in a depth-first
walk of that forest. So a change applies from its commit's `number` to its `end`, until the next change.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspector.model import limits
from inspector.sources.git import refs
from inspector.sources.git.repository import Repository

HEAD = "HEAD"


@dataclass(slots=True, eq=False)
class CommitNode:
    id: str
    age: int  # 0 for the newest; a parent is always older than its child
    parents: list["CommitNode"]
    number: int = 0
    end: int = 0  # the number after its last descendant
    ref: str = ""  # the preferred ref from which this commit can be reached
    rank: int = 0  # the order of preference for reporting; 0 is the best


class Graph:
    def __init__(self, parents: Mapping[str, Sequence[str]], tips: Mapping[str, str]) -> None:
        """Build the graph. `parents` lists the newest commit first, and `tips` the preferred ref first."""
        self.by_id = {commit: CommitNode(commit, age, []) for age, commit in enumerate(parents)}
        self.is_cut_short = False
        for commit, node in self.by_id.items():
            node.parents = [self.by_id[parent] for parent in parents[commit] if parent in self.by_id]
            if len(node.parents) < len(parents[commit]):
                self.is_cut_short = True
        self.head = self.by_id.get(tips.get(HEAD, ""))
        self.nodes = self._numbered()
        self._assign_refs(tips)
        self._ancestor_counts: dict[CommitNode, int] = {}

    def behind(self, node: CommitNode) -> int | None:
        """Return how many commits HEAD is ahead of this one, or `None` if HEAD does not contain it."""
        if self.head is None or node.ref != HEAD:
            return None
        return self._count_ancestors(self.head) - self._count_ancestors(node)

    def _count_ancestors(self, node: CommitNode) -> int:
        """Count a commit's ancestors, including itself."""
        line = []
        while node not in self._ancestor_counts and len(node.parents) == 1:
            line.append(node)
            node = node.parents[0]
        if node not in self._ancestor_counts:
            self._ancestor_counts[node] = len(_ancestors(node))
        size = self._ancestor_counts[node]
        for child in reversed(line):
            size += 1
            self._ancestor_counts[child] = size
        return size

    def _numbered(self) -> list[CommitNode]:
        children = defaultdict(list)
        waiting = []
        for node in self.by_id.values():
            if node.parents:
                children[node.parents[0]].append(node)
            else:
                waiting.append(node)
        nodes: list[CommitNode] = []
        while waiting:
            node = waiting.pop()
            node.number = len(nodes)
            node.end = node.number + 1
            nodes.append(node)
            waiting += children[node]
        for node in reversed(nodes):
            if node.parents:
                node.parents[0].end = max(node.parents[0].end, node.end)
        return nodes

    def _assign_refs(self, tips: Mapping[str, str]) -> None:
        for name, commit in tips.items():
            waiting = [self.by_id[commit]] if commit in self.by_id else []
            while waiting:
                node = waiting.pop()
                if not node.ref:
                    node.ref = name
                    waiting += node.parents
        for rank, node in enumerate(sorted(self.nodes, key=_preference)):
            node.rank = rank


def _preference(node: CommitNode) -> tuple[bool, bool, int]:
    return node.ref != HEAD, node.ref.startswith("stash@"), node.age


def _ancestors(node: CommitNode) -> set[CommitNode]:
    found = {node}
    waiting = [node]
    while waiting:
        new = set(waiting.pop().parents) - found
        found |= new
        waiting += new
    return found


def head_only(repository: Repository) -> Graph:
    head = repository.resolve(HEAD)
    if head is None:
        return Graph({}, {})
    return Graph({head: ()}, {HEAD: head})


def whole_history(repository: Repository) -> Graph:
    """Return the commits that HEAD, a branch, a tag or a stash can reach, up to the limit."""
    tips = {}
    head = repository.resolve(HEAD)
    if head:
        tips[HEAD] = head
    for kind in (refs.BRANCHES, refs.REMOTE_BRANCHES, refs.TAGS):
        tips |= refs.named_commits(repository, kind)
    tips |= refs.stashes(repository)
    parents = {}
    if tips:
        options = ("--date-order", "--parents", f"--max-count={limits.GIT_COMMITS}", "--stdin")
        for line in repository.git.lines("rev-list", *options, stdin=tips.values()):
            commit, *its_parents = line.split()
            parents[commit] = its_parents
    return Graph(parents, tips)
