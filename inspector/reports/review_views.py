"""Facts as a person reads them, in the window and in reports: by kind, in brief, and added up."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.content import invisible
from inspector.model.results.review import ReviewKind
from inspector.model.text import count, one_line, shorten
from inspector.reports.types import FactRow, ReviewRow, SkillRow

NOTICE = "These are facts found by pattern, with no verdict. A skill can do harm without any of them."
_NAMED_IN_BRIEF = 6


class Words(NamedTuple):
    title: str
    one: str
    many: str
    meaning: str
    stands_out: bool = False  # it acts or speaks without the reader seeing it


WORDS = {
    ReviewKind.PERMISSION: Words(
        "Permissions", "permission", "permissions", "Tools that it asks to use without a prompt."
    ),
    ReviewKind.HOOK: Words("Hooks", "hook", "hooks", "It asks the host to run these by itself.", True),
    ReviewKind.LOAD_COMMAND: Words(
        "Commands run on loading",
        "command run on loading",
        "commands run on loading",
        "A host with Claude Code's syntax may run these before the model reads the skill.",
        True,
    ),
    ReviewKind.PIPED_DOWNLOAD: Words(
        "Downloads piped into a command",
        "download piped into a command",
        "downloads piped into a command",
        "What these would run is not in the skill, so no digest covers it.",
        True,
    ),
    ReviewKind.HIDDEN_TEXT: Words(
        "Hidden text",
        "hidden text",
        "hidden texts",
        "A model reads this, and a rendered page does not show it.",
        True,
    ),
    ReviewKind.SCRIPT: Words("Scripts", "script", "scripts", "Code that a host may run."),
    ReviewKind.BINARY: Words("Binaries", "binary", "binaries", "Not text, so not searched for facts."),
    ReviewKind.HOST: Words("URL hosts", "URL host", "URL hosts", "Where its URLs point. None was contacted."),
    ReviewKind.TOOL: Words(
        "Server tools", "server tool", "server tools", "This server's tools that it names."
    ),
    ReviewKind.UNREFERENCED: Words(
        "Unreferenced files",
        "unreferenced file",
        "unreferenced files",
        "No other file names them, imports them or names their folder.",
    ),
}


@dataclass
class ReviewEntry:
    """One subject, with each file that has it."""

    subject: str
    note: str
    facts: list[FactRow] = field(default_factory=list)


class Section(NamedTuple):
    kind: ReviewKind
    words: Words
    entries: list[ReviewEntry]

    @property
    def amount(self) -> str:
        return count(len(self.entries), self.words.one, self.words.many)

    @property
    def brief(self) -> str:
        """Permissions by name, and the others by number."""
        if self.kind is ReviewKind.PERMISSION:
            return f"asks for {some_subjects(entry.subject for entry in self.entries)}"
        return self.amount


@dataclass
class Total:
    """One kind of fact on a whole server. Skills are given by their keys."""

    kind: ReviewKind
    subjects_of: dict[str, list[str]] = field(default_factory=dict)  # by skill
    skills_with: dict[str, list[str]] = field(default_factory=dict)  # by subject
    not_known: int = 0  # how many skills may have more

    @property
    def words(self) -> Words:
        return WORDS[self.kind]

    @property
    def amount(self) -> str:
        number = sum(map(len, self.subjects_of.values()))
        if self.kind.is_name:
            number = len(self.skills_with)
        return f"{number:,} in {count(len(self.subjects_of), 'skill')}"

    def commonest_first(self) -> list[tuple[str, list[str]]]:
        return sorted(self.skills_with.items(), key=lambda pair: (-len(pair[1]), pair[0]))


def sections(facts: Iterable[FactRow]) -> list[Section]:
    """Only the kinds that it has."""
    by_kind: dict[ReviewKind, dict[tuple[str, str], ReviewEntry]] = defaultdict(dict)
    for fact in facts:
        entries = by_kind[fact["kind"]]
        key = (fact["subject"], fact["note"])
        if key not in entries:
            entries[key] = ReviewEntry(invisible.marked(fact["subject"]), invisible.marked(fact["note"]))
        entries[key].facts.append(fact)
    return [Section(kind, WORDS[kind], list(by_kind[kind].values())) for kind in WORDS if kind in by_kind]


class Tally:
    """The facts of a server's skills, added up."""

    def __init__(self) -> None:
        self._by_kind = {kind: Total(kind) for kind in ReviewKind}
        self.unfinished = 0  # skills whose review is not complete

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
        """Without the kinds that no skill has or may have."""
        return [total for total in self._by_kind.values() if total.subjects_of or total.not_known]


def totals_of(skills: Iterable[SkillRow]) -> list[Total]:
    tally = Tally()
    for skill in skills:
        tally.add(skill["key"], skill["review"])
    return tally.totals


def labels_of(skills: Iterable[SkillRow]) -> dict[str, str]:
    return {skill["key"]: skill["label"] for skill in skills}


def first_subjects(subjects: Iterable[str], width: int) -> list[str]:
    """Each on one line, and last how many more there are."""
    names = list(subjects)
    shown = [one_line(shorten(name, width)) for name in names[:_NAMED_IN_BRIEF]]
    if len(names) > _NAMED_IN_BRIEF:
        shown[-1] = f"and {len(names) - _NAMED_IN_BRIEF + 1:,} more"
    return shown


def some_subjects(subjects: Iterable[str]) -> str:
    return ", ".join(first_subjects(subjects, 60))


def kinds_in_words(kinds: Sequence[ReviewKind]) -> str:
    return ", ".join(WORDS[kind].many for kind in kinds)


def place_of(fact: FactRow) -> str:
    if fact["lines"]:
        return f"{fact['path']}:{fact['lines'][0]}"
    return fact["path"]


def news(facts: Iterable[FactRow]) -> list[str]:
    """A sentence on the new facts that a comparison does not already call out one by one."""
    parts = [
        f"{section.amount} ({some_subjects(entry.subject for entry in section.entries)})"
        for section in sections(facts)
        if section.kind in (ReviewKind.BINARY, ReviewKind.HOST, ReviewKind.TOOL, ReviewKind.UNREFERENCED)
    ]
    if not parts:
        return []
    return [f"New in its review: {'; '.join(parts)}."]
