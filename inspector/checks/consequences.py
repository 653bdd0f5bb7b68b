"""Folds each finding that only follows from another into that one, so that one mistake is one finding.

This is the judge's last step. Statuses, the verdict, ignores and baselines all see the separate findings.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace

from inspector.content import frontmatter
from inspector.model import uris
from inspector.model.evidence.blobs import Blobs
from inspector.model.frozen import frozen
from inspector.model.results.findings import Finding
from inspector.model.results.result import SkillResult
from inspector.model.text import shorten, some_of
from inspector.model.values import items

_MOST_NAMED = 4
_CAUSES = ". The same mistake causes "


@frozen
class _Case:
    """A finding, with the evidence that shows what it is about."""

    finding: Finding
    skill: SkillResult
    blobs: Blobs

    @property
    def causes(self) -> list[str]:
        return self.finding.cause.name.split("+") if self.finding.cause else []

    @property
    def files(self) -> list[str]:
        files = [part.file for part in self.finding.parts] or [self.finding.file]
        return [file or "" for file in files]

    @property
    def subjects(self) -> list[str]:
        return [part.about for part in self.finding.parts] or [self.finding.about]


_Topics = Callable[[_Case], Collection[Hashable]]


@frozen
class _Link:
    """How one mistake leads to several findings.

    `topics` returns what a finding is about, or nothing if the link does not apply to it. A follower is
    folded if each of its topics is also a lead's. With no rules, any finding may lead or follow.
    """

    topics: _Topics
    leads: tuple[str, ...]
    followers: tuple[str, ...]


_LINKS: list[_Link] = []


def _link(leads: tuple[str, ...] = (), followers: tuple[str, ...] = ()) -> Callable[[_Topics], _Topics]:
    def add(topics: _Topics) -> _Topics:
        _LINKS.append(_Link(topics, leads, followers))
        return topics

    return add


@_link()
def _same_cause_in_one_file(case: _Case) -> Collection[Hashable]:
    cause = case.finding.cause
    if cause is None or (case.finding.rule == "source-differs" and case.finding.file is None):
        return ()
    return [(file, cause.name, cause.proven, case.finding.fix) for file in case.files]


@_link(("digest-mismatch",), ("frontmatter-mismatch",))
def _entry_of_another_file(case: _Case) -> Collection[Hashable]:
    return () if case.causes else case.files


@_link(("digest-mismatch",), ("frontmatter-invalid",))
def _frontmatter_lost_on_the_way(case: _Case) -> Collection[Hashable]:
    if case.finding.rule == "frontmatter-invalid":
        return case.files
    cause = case.finding.cause
    file = case.skill.file(case.skill.skill.skill_file_uri)
    if cause is None or file is None or file.uri != case.finding.file:
        return ()
    if cause.name in ("frontmatter-removed", "web-page", "path-as-content"):
        return case.files
    listed = file.content(file.listed, case.blobs) if cause.same_content else None
    return case.files if listed and frontmatter.parse(listed).fields else ()


@_link(("digest-mismatch",), ("digest-malformed",))
def _digest_in_another_form(case: _Case) -> Collection[Hashable]:
    is_about_form = {"digest-notation", "wrong-algorithm"}.intersection(case.causes)
    return case.files if is_about_form or case.finding.rule == "digest-malformed" else ()


@_link(("digest-malformed",), ("digest-mismatch",))
def _no_digest_at_all(case: _Case) -> Collection[Hashable]:
    file = case.skill.file(case.files[0])
    has_same_size = file and file.listed and file.served and file.listed.size == file.served.size
    return (
        case.files if case.finding.rule == "digest-malformed" or (has_same_size and not case.causes) else ()
    )


@_link(("digest-mismatch", "size-mismatch", "frontmatter-mismatch", "file-unlisted"), ("get-differs",))
def _stale_listing(case: _Case) -> Collection[Hashable]:
    if case.finding.rule == "get-differs":
        return ["entry"]
    return ["entry"] if "stale-listing" in case.causes else ()


@_link(("entry-malformed",), ("get-differs",))
def _field_malformed_in_the_listing_only(case: _Case) -> Collection[Hashable]:
    return [about.replace("number of rows", "resources").partition(".")[0] for about in case.subjects]


@_link(("frontmatter-invalid",), ("entry-malformed", "name-invalid", "description-invalid"))
def _nothing_parsed_to_list(case: _Case) -> Collection[Hashable]:
    if case.skill.served_frontmatter is not None or case.skill.skill.entry.raw.get("frontmatter"):
        return ()
    if case.finding.rule == "entry-malformed":
        return case.subjects
    return ["frontmatter"]


@_link(("name-invalid", "frontmatter-mismatch"), ("name-mismatch",))
def _wrong_name(case: _Case) -> Collection[Hashable]:
    if case.finding.rule == "frontmatter-mismatch":
        served = (case.skill.served_frontmatter or {}).get("name")
        if served != uris.segments(case.skill.skill.entry.root or "")[-1]:
            return ()
    return ["name"] if case.finding.rule == "name-mismatch" else case.subjects


@_link(("skill-uri-invalid",), ("skill-file-unlisted", "get-failed", "file-unreadable"))
def _wrong_skill_uri(case: _Case) -> Collection[Hashable]:
    entry = case.skill.skill.entry
    if case.finding.rule == "skill-file-unlisted":
        return [entry.uri] if any(row.uri.endswith(uris.SKILL_FILE) for row in entry.rows) else ()
    return [case.finding.file or entry.uri]


@_link(("entry-malformed",), ("skill-file-unlisted", "file-unlisted"))
def _rows_without_uris(case: _Case) -> Collection[Hashable]:
    entry = case.skill.skill.entry
    nameless = len(items(entry.raw, "resources")) - len(entry.rows)
    if case.finding.rule == "entry-malformed":
        return () if any(case.subjects) else ["rows"]
    if entry.raw.get("resources") and not entry.rows:
        return ["rows"]
    return ["rows"] if nameless and nameless >= len(case.skill.files) - len(entry.rows) else ()


_OF_THE_RIGHT_URI = ("file-unlisted", "skill-file-unlisted", "paths-collide")


@_link(("file-outside-skill", "file-uri-invalid"), ("file-unreadable", *_OF_THE_RIGHT_URI))
@_link(("file-unreadable",), _OF_THE_RIGHT_URI)
def _file_under_a_wrong_uri(case: _Case) -> Collection[Hashable]:
    root = case.skill.skill.entry.root or ""
    return [(uris.intended_path(root, file) or file).lower() for file in case.files]


@_link(("file-unreadable",), ("file-unreadable", "source-differs"))
def _uris_in_another_case(case: _Case) -> Collection[Hashable]:
    if "case-on-disk" not in case.causes and case.finding.rule == "file-unreadable":
        return ()
    file = case.skill.file(case.files[0])
    return ["case"] if file and file.cause and file.cause.name == "case-on-disk" else ()


def folded_on_server(
    findings: Sequence[Finding], skills: Sequence[SkillResult]
) -> tuple[tuple[Finding, ...], list[SkillResult]]:
    """Fold the server's own findings: into the first with their cause, or into a mistake of every skill."""
    skills = list(skills)
    wrong_uris = [next((f for f in each.findings if f.rule == "skill-uri-invalid"), None) for each in skills]
    leads: dict[Hashable, Finding] = {}
    followers: dict[Finding, list[Finding]] = defaultdict(list)
    kept = []
    for finding in findings:
        lead = None
        if finding.cause and finding.cause.name == "snake-case-keys":
            lead = leads.setdefault((finding.fix, finding.is_known), finding)
        elif finding.rule == "get-failed" and skills and all(wrong_uris):
            lead = wrong_uris[0]
        if lead and _can_lead(lead, finding):
            followers[lead].append(finding)
        else:
            kept.append(finding)
    if skills and followers:
        own = (_with_consequences(each, followers[each]) for each in skills[0].findings)
        skills[0] = replace(skills[0], findings=tuple(own))
    return tuple(_with_consequences(each, followers[each]) for each in kept), skills


def _can_lead(lead: Finding, follower: Finding) -> bool:
    """A known or milder finding must not hide one that fails the run."""
    is_as_bad = lead.is_known == follower.is_known and lead.severity.rank <= follower.severity.rank
    return is_as_bad and lead is not follower and not follower.incomplete


def folded(skill: SkillResult, blobs: Blobs) -> SkillResult:
    """Return the skill with each finding that follows from another moved into that one's `consequences`."""
    if len(skill.findings) < 2:
        return skill
    cases = [_Case(finding, skill, blobs) for finding in skill.findings if not finding.incomplete]
    lead_of: dict[Finding, Finding] = {}

    def first_lead(finding: Finding) -> Finding:
        while finding in lead_of:
            finding = lead_of[finding]
        return finding

    for link in _LINKS:
        for follower, lead in _pairs(link, cases):
            lead = first_lead(lead)
            if _can_lead(lead, follower) and follower not in lead_of:
                lead_of[follower] = lead
    if not lead_of:
        return skill
    followers = defaultdict(list)
    for finding in skill.findings:
        if finding in lead_of:
            followers[first_lead(finding)].append(finding)
    leads = (finding for finding in skill.findings if finding not in lead_of)
    return replace(skill, findings=tuple(_with_consequences(lead, followers[lead]) for lead in leads))


def _pairs(link: _Link, cases: Sequence[_Case]) -> Iterator[tuple[Finding, Finding]]:
    """Yield each finding that follows by this link, with its lead."""
    followers = [case for case in cases if not link.followers or case.finding.rule in link.followers]
    if not followers:
        return
    leads: dict[Hashable, Finding] = {}
    for case in cases:
        if not link.leads or case.finding.rule in link.leads:
            for topic in link.topics(case):
                leads.setdefault((topic, case.finding.is_known), case.finding)
    for case in followers if leads else ():
        found = [leads.get((topic, case.finding.is_known)) for topic in link.topics(case)]
        if found and found[0] and all(found):
            yield case.finding, found[0]


def _with_consequences(lead: Finding, followers: Sequence[Finding]) -> Finding:
    if not followers:
        return lead
    if lead.consequences:  # folded before, within its skill
        followers = [*lead.consequences, *followers]
        lead = replace(lead, message=lead.message.rpartition(_CAUSES)[0])
    names: dict[str, list[str]] = defaultdict(list)
    for finding in followers:
        names[finding.rule] += [f"`{shorten(about, 40)}`" for about in _fields_of(finding)]
    phrases = [f"{rule} ({some_of(own, _MOST_NAMED)})" if own else rule for rule, own in names.items()]
    message = f"{lead.message.removesuffix('.')}{_CAUSES}{', '.join(phrases)}."
    return replace(lead, message=message, consequences=tuple(followers))


def _fields_of(finding: Finding) -> list[str]:
    if finding.rule == "entry-malformed":
        return [part.about for part in finding.parts if part.about]
    return [finding.about] if finding.about else []
