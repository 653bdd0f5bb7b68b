"""A target's skills by path, with status counts for each prefix. Adding a skill takes constant time."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from operator import attrgetter

from inspector.diff.since_review import MarkChecker
from inspector.model import limits, uris
from inspector.model.evidence.capture import Capture
from inspector.model.results.findings import Severity
from inspector.model.results.marks import MarkState, ReviewMark
from inspector.model.results.result import SkillResult, SkillStatus
from inspector.model.text import natural_order
from inspector.model.values import string


class StatusFilter(StrEnum):
    """The status filters. Each value is also a key of `Branch.counts`."""

    ALL = "All"
    FAILED = "Failed"
    WARNINGS = "Warnings"
    UNVERIFIED = "Unverified"
    UNREVIEWED = "Unreviewed"


def _tallies(result: SkillResult, mark_state: MarkState | None) -> list[str]:
    """Return the keys of `Branch.counts` under which the skill is counted."""
    severities = {finding.severity for finding in result.findings if not finding.incomplete}
    if not any(finding.severity is Severity.WARNING and not finding.is_known for finding in result.findings):
        severities.discard(Severity.WARNING)
    tallies: list[str] = [StatusFilter.ALL, result.status]
    if result.status is SkillStatus.FAILED or Severity.ERROR in severities:
        tallies.append(StatusFilter.FAILED)
    if Severity.WARNING in severities:
        tallies.append(StatusFilter.WARNINGS)
    if result.status in (SkillStatus.UNCHECKED, SkillStatus.UNVERIFIABLE):
        tallies.append(StatusFilter.UNVERIFIED)
    if mark_state:
        tallies.append(mark_state)
    if not (mark_state and mark_state.is_reviewed):
        tallies.append(StatusFilter.UNREVIEWED)
    return tallies


def _searched_text(result: SkillResult) -> str:
    description = string(result.skill.entry.frontmatter, "description") or ""
    paths = [file.path for file in result.files]
    return "\n".join([result.key, description, *paths]).casefold()


@dataclass(eq=False, repr=False, slots=True)
class Branch:
    """A node of the trie: a path prefix, a skill, or both where skills are nested."""

    name: str
    parent: "Branch | None"
    order: str = ""  # the sort key of `name`
    below: dict[str, "Branch"] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)  # skills by status, in descendants only
    result: SkillResult | None = None
    has_files: bool = False  # copied from `result`, since the tree asks every branch at each update
    capture: Capture | None = None
    tallies: Sequence[str] = ()  # the keys of `counts` under which its own skill is counted
    text: str = ""  # what the text filter searches
    mark: ReviewMark | None = None
    mark_state: MarkState | None = None
    _sorted: list["Branch"] | None = None

    def child(self, name: str) -> "Branch":
        if name not in self.below:
            self.below[name] = Branch(name, self, natural_order(name))
            self._sorted = None
        return self.below[name]

    def drop(self, name: str) -> None:
        del self.below[name]
        self._sorted = None

    def take(self, result: SkillResult) -> None:
        before = self.result
        self.result = result
        self.has_files = bool(result.files)
        if before is None or before.skill is not result.skill or len(before.files) != len(result.files):
            self.text = _searched_text(result)

    def set_mark(self, mark: ReviewMark | None, state: MarkState | None) -> None:
        self.mark = mark
        self.mark_state = state
        if self.result:
            self.tally(_tallies(self.result, state))

    def tally(self, tallies: Sequence[str]) -> None:
        """Count this skill under the given keys in each ancestor's `counts`, instead of its old keys."""
        if tallies == self.tallies:
            return
        for above in self.above():
            for tally in self.tallies:
                above.counts[tally] -= 1
            for tally in tallies:
                above.counts[tally] += 1
        self.tallies = tallies

    def matches(self, text: str, show: StatusFilter) -> bool:
        return show in self.tallies and text in self.text

    def children(self, text: str = "", show: StatusFilter = StatusFilter.ALL) -> list["Branch"]:
        """Return the sorted children that match the filters, or have a descendant that does."""
        if self._sorted is None:
            self._sorted = sorted(self.below.values(), key=attrgetter("order"))
        if not text and show is StatusFilter.ALL:
            return self._sorted
        return [
            child
            for child in self._sorted
            if (show in child.tallies and text in child.text) or (child.below and child.children(text, show))
        ]

    def skills_below(self) -> Iterator["Branch"]:
        """Yield the descendants that are skills, in the order of the tree."""
        for child in self.children():
            if child.result:
                yield child
            if child.below:
                yield from child.skills_below()

    def above(self) -> Iterator["Branch"]:
        branch = self.parent
        while branch:
            yield branch
            branch = branch.parent


class SkillTrie:
    def __init__(self) -> None:
        self.root = Branch("", None)
        self.branches: dict[str, Branch] = {}
        self._marks: Mapping[str, ReviewMark] = {}

    def changed_since_review(self) -> list[ReviewMark]:
        """Return the marks of the skills that have changed since, in the order of the tree."""
        if not self.root.counts[MarkState.CHANGED]:
            return []
        changed = (each for each in self.root.skills_below() if each.mark_state is MarkState.CHANGED)
        return [each.mark for each in changed if each.mark]

    def review_progress(self) -> str:
        """Return a line such as "10 approved · 1 rejected · 9 left (1 changed)"."""
        counts = self.root.counts
        parts = [f"{counts[state]:,} {state}" for state in MarkState if state.is_reviewed and counts[state]]
        if left := counts[StatusFilter.UNREVIEWED]:
            parts.append(f"{left:,} left")
        if changed := counts[MarkState.CHANGED]:
            parts[-1] += f" ({changed:,} changed)"
        return " · ".join(parts)

    def find(self, uri: str) -> tuple[str, str | None] | None:
        """Return the key of the skill that has this file or directory, and the file's listed URI."""
        wanted = uris.canonical(uri.rstrip("/"))
        for above in sorted([wanted, *uris.ancestors(wanted)], key=len, reverse=True):
            branch = self.branches.get(f"{above}/{uris.SKILL_FILE}")
            result = branch and branch.result
            if result and above == wanted:
                return result.key, None
            row = result and result.skill.entry.row_for(wanted)
            if result and row:
                return result.key, row.uri
        return None

    def update(self, results: Iterable[SkillResult], capture: Capture | None) -> None:
        checker = MarkChecker(capture) if capture else None
        for result in results:
            branch = self.branches.get(result.skill.key) or self._place(result)
            branch.capture = capture
            if branch.result is not result:
                branch.take(result)
                self._check_mark(branch, checker)

    def replace(self, results: Sequence[SkillResult], capture: Capture | None) -> None:
        self.update(results, capture)
        if len(self.branches) == len(results):
            return
        for key in self.branches.keys() - {result.key for result in results}:
            branch = self.branches.pop(key)
            branch.result = None
            branch.tally(())
            while branch.parent and not branch.below and not branch.result:
                branch.parent.drop(branch.name)
                branch = branch.parent

    def set_marks(self, marks: Mapping[str, ReviewMark]) -> None:
        """Apply the target's review marks, by skill key, to its skills and to any that arrive later."""
        if marks is self._marks:
            return
        keys = {*self._marks, *marks}
        self._marks = marks
        checker_of = functools.cache(MarkChecker)
        for branch in filter(None, map(self.branches.get, keys)):
            if branch.capture and branch.result and branch.mark is not marks.get(branch.result.key):
                self._check_mark(branch, checker_of(branch.capture))

    def _check_mark(self, branch: Branch, checker: MarkChecker | None) -> None:
        skill = branch.result
        mark = self._marks.get(skill.key) if skill else None
        if skill and mark and checker:
            branch.set_mark(mark, checker.state_of(mark, skill))
        else:
            branch.set_mark(None, None)

    def _place(self, result: SkillResult) -> Branch:
        scheme, separator, path = result.label.rpartition("://")
        *prefix, name = path.lstrip("/").split("/", limits.DIRECTORY_DEPTH)
        parent = self.root
        if scheme:
            parent = parent.child(scheme + separator)
        for part in prefix:
            parent = parent.child(part)
        branch = parent.child(name)
        if branch.result:  # the label is taken by another spelling of the same URI
            branch = parent.child(result.key)
        self.branches[result.key] = branch
        return branch
