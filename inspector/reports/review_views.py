"""Describes, groups and summarises review items, for the window and for reports."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.content import invisible
from inspector.model.results.review import Review, ReviewItem, ReviewKind
from inspector.model.text import count, one_line, shorten
from inspector.reports.types import ReviewItemRow, ReviewRow, SkillRow

NOTICE = (
    "These items were found by pattern matching, and are not a verdict. A skill can do harm without them."
)
_NAMED_IN_BRIEF = 6


class KindLabels(NamedTuple):
    """The text shown for one kind of review item."""

    title: str
    one: str
    many: str
    meaning: str
    stands_out: bool = False  # such items have an effect that a person reading the skill may not see


LABELS = {
    ReviewKind.PERMISSION: KindLabels(
        "Permissions", "permission", "permissions", "Tools that it asks to use without a prompt."
    ),
    ReviewKind.HOOK: KindLabels(
        "Hooks", "hook", "hooks", "It asks the host to run these automatically.", True
    ),
    ReviewKind.LOAD_COMMAND: KindLabels(
        "Commands run on loading",
        "command run on loading",
        "commands run on loading",
        "A host with Claude Code's syntax may run these before the model reads the skill.",
        True,
    ),
    ReviewKind.PIPED_DOWNLOAD: KindLabels(
        "Downloads piped into a command",
        "download piped into a command",
        "downloads piped into a command",
        "What these would run is not in the skill, so no digest covers it.",
        True,
    ),
    ReviewKind.HIDDEN_TEXT: KindLabels(
        "Hidden text",
        "hidden text",
        "hidden texts",
        "A model reads this, and a rendered page does not show it.",
        True,
    ),
    ReviewKind.CREDENTIAL_PATH: KindLabels(
        "Credential paths", "credential path", "credential paths", "Keys and passwords are usually kept here."
    ),
    ReviewKind.SCRIPT: KindLabels("Scripts", "script", "scripts", "Code that a host may run."),
    ReviewKind.BINARY: KindLabels("Binaries", "binary", "binaries", "Not text, so not searched."),
    ReviewKind.HOST: KindLabels("Domains", "domain", "domains", "Where its URLs point. None was contacted."),
    ReviewKind.HOME_PATH: KindLabels(
        "Home-folder paths", "home-folder path", "home-folder paths", "The user's own files that it names."
    ),
    ReviewKind.VARIABLE: KindLabels(
        "Environment variables",
        "environment variable",
        "environment variables",
        "Its scripts or examples read these, or it asks for them.",
    ),
    ReviewKind.TOOL: KindLabels(
        "Server tools", "server tool", "server tools", "This server's tools that it names."
    ),
    ReviewKind.UNREFERENCED: KindLabels(
        "Unreferenced files",
        "unreferenced file",
        "unreferenced files",
        "No other file names them, imports them or names their folder.",
    ),
}


@dataclass
class ReviewEntry:
    """One thing that a review found, such as a command or a host, with an item for each file that has it."""

    subject: str
    note: str
    items: list[ReviewItemRow] = field(default_factory=list)


class Section(NamedTuple):
    """A skill's review items of one kind."""

    kind: ReviewKind
    labels: KindLabels
    entries: list[ReviewEntry]

    @property
    def amount(self) -> str:
        return count(len(self.entries), self.labels.one, self.labels.many)

    @property
    def brief(self) -> str:
        """The names of the permissions, or for any other kind the number of items."""
        if self.kind is ReviewKind.PERMISSION:
            return f"asks for {some_subjects(entry.subject for entry in self.entries)}"
        return self.amount


@dataclass
class Total:
    """One kind of review item across a server. Skills are identified by their keys."""

    kind: ReviewKind
    subjects_of: dict[str, list[str]] = field(default_factory=dict)  # by skill
    skills_with: dict[str, list[str]] = field(default_factory=dict)  # by subject
    not_known: int = 0  # how many skills could not be fully searched for this kind

    @property
    def labels(self) -> KindLabels:
        return LABELS[self.kind]

    @property
    def amount(self) -> str:
        number = sum(map(len, self.subjects_of.values()))
        if self.kind.is_name:
            number = len(self.skills_with)
        return f"{number:,} found in {count(len(self.subjects_of), 'skill')}"

    def commonest_first(self) -> list[tuple[str, list[str]]]:
        return sorted(self.skills_with.items(), key=lambda pair: (-len(pair[1]), pair[0]))


def describe_item(item: ReviewItem) -> ReviewItemRow:
    return {
        "kind": item.kind,
        "subject": item.subject,
        "note": item.note,
        "uri": item.uri,
        "path": item.path,
        "lines": list(item.lines),
        "count": item.count,
    }


def describe_review(review: Review) -> ReviewRow:
    absent = set(ReviewKind) - {item.kind for item in review.facts} - review.partial
    if not review.has_server:
        absent.discard(ReviewKind.TOOL)
    return {
        "complete": not review.gaps,
        "facts": [describe_item(item) for item in review.facts],
        "not_checked": list(review.gaps),
        "none_found": [kind for kind in ReviewKind if kind in absent],
        "not_known": [kind for kind in ReviewKind if kind in review.partial],
        "omitted": dict(review.omitted),
    }


def sections(items: Iterable[ReviewItemRow]) -> list[Section]:
    """Group items by kind, leaving out the kinds that have none."""
    by_kind: dict[ReviewKind, dict[tuple[str, str], ReviewEntry]] = defaultdict(dict)
    for item in items:
        entries = by_kind[item["kind"]]
        key = (item["subject"], item["note"])
        if key not in entries:
            entries[key] = ReviewEntry(invisible.marked(item["subject"]), invisible.marked(item["note"]))
        entries[key].items.append(item)
    return [Section(kind, LABELS[kind], list(by_kind[kind].values())) for kind in LABELS if kind in by_kind]


class Tally:
    """The review items of a server's skills, added up."""

    def __init__(self) -> None:
        self._by_kind = {kind: Total(kind) for kind in ReviewKind}
        self.unfinished = 0  # skills whose review is incomplete

    def add(self, key: str, review: ReviewRow) -> None:
        if not review["complete"]:
            self.unfinished += 1
        for kind in review["not_known"]:
            self._by_kind[kind].not_known += 1
        for section in sections(review["facts"]):
            total = self._by_kind[section.kind]
            total.subjects_of[key] = [entry.subject for entry in section.entries]
            for subject in dict.fromkeys(total.subjects_of[key]):
                total.skills_with.setdefault(subject, []).append(key)

    @property
    def totals(self) -> list[Total]:
        """The totals of the kinds that some skill has or may have."""
        return [total for total in self._by_kind.values() if total.subjects_of or total.not_known]


def totals_of(skills: Iterable[SkillRow]) -> list[Total]:
    tally = Tally()
    for skill in skills:
        tally.add(skill["key"], skill["review"])
    return tally.totals


def labels_of(skills: Iterable[SkillRow]) -> dict[str, str]:
    return {skill["key"]: skill["label"] for skill in skills}


def first_subjects(subjects: Iterable[str], width: int) -> list[str]:
    """Return the first few subjects, each on one line, and then how many more there are."""
    names = list(subjects)
    shown = [one_line(shorten(name, width)) for name in names[:_NAMED_IN_BRIEF]]
    if len(names) > _NAMED_IN_BRIEF:
        shown[-1] = f"and {len(names) - _NAMED_IN_BRIEF + 1:,} more"
    return shown


def some_subjects(subjects: Iterable[str]) -> str:
    return ", ".join(first_subjects(subjects, 60))


def kinds_in_words(kinds: Sequence[ReviewKind]) -> str:
    return ", ".join(LABELS[kind].many for kind in kinds)


def place_of(item: ReviewItemRow) -> str:
    if item["lines"]:
        return f"{item['path']}:{item['lines'][0]}"
    return item["path"]


def items_sentence(lead: str, items: Iterable[ReviewItemRow]) -> list[str]:
    """Return a sentence, if any, on the review items that a comparison does not list one by one."""
    parts = [
        f"{section.amount} ({some_subjects(entry.subject for entry in section.entries)})"
        for section in sections(items)
        if section.kind.is_outside
        or section.kind in (ReviewKind.BINARY, ReviewKind.TOOL, ReviewKind.UNREFERENCED)
    ]
    if not parts:
        return []
    return [f"{lead}: {'; '.join(parts)}."]
