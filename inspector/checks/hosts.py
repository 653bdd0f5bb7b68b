"""Would this host load it? Each profile is a data file with its source and date."""

import functools
import math
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from operator import attrgetter
from typing import Any

from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.model.capture import Capture
from inspector.model.findings import Finding, Severity
from inspector.model.results import HostResult, SkillResult, SkillStatus
from inspector.model.target import Era
from inspector.model.text import count, show_size
from inspector.model.values import items

HOST_REFUSES = Rule(
    "host-refuses",
    Severity.ERROR,
    "A host that you named would not load this",
    "Some hosts have narrower limits than the extension. This is reported only with --host.",
    "Bring the skill within the host's limit.",
    f"{SKILLS_SPEC}#limits",
    verdict_only=True,
)

_INVISIBLE = ("draft-server", "declaration-missing", "declaration-malformed", "no-skills-extension")
_FAILS = "it has errors"


@dataclass(frozen=True)
class Profile:
    """A limit that is left out of the file does not apply."""

    name: str
    title: str
    source: str
    date: str
    client_name: str  # its `clientInfo.name`
    declares_extension: bool
    era: Era  # AUTO if it takes either
    is_tested: bool  # against the reader itself; otherwise it is expected from its docs
    startup_seconds: float | None = None
    skills: int | None = None
    pages: int | None = None
    server_bytes: int | None = None
    files: int | None = None
    skill_bytes: int | None = None
    file_bytes: int | None = None
    text_file_bytes: int | None = None
    skill_file_bytes: int | None = None
    frontmatter_characters: int | None = None
    dynamic_skills: bool = True
    distinct_names: bool = False
    one_item_a_read: bool = False
    all_or_nothing: bool = False
    refuses_rules: Sequence[str] = ()  # findings that this host does not put up with

    @functools.cached_property
    def lowest_file_limit(self) -> float:
        limits = (self.file_bytes, self.text_file_bytes, self.skill_file_bytes)
        return min((limit for limit in limits if limit is not None), default=math.inf)


@functools.cache
def profiles() -> Mapping[str, Profile]:
    files = sorted((resources.files("skills_inspector_data") / "hosts").iterdir(), key=attrgetter("name"))
    loaded: list[dict[str, Any]] = [tomllib.loads(file.read_text("utf-8")) for file in files]
    for fields in loaded:
        fields["era"] = Era(fields["era"])
    return {fields["name"]: Profile(**fields) for fields in loaded}


def judge_hosts(
    capture: Capture, skills: Sequence[SkillResult], server: Iterable[Finding]
) -> list[HostResult]:
    if not skills:
        return []
    server_rules = {finding.rule for finding in server if finding.skill is None}
    measures = _Measures(
        names=Counter(skill.entry.name for skill in capture.skills),
        positions={skill.key: index for index, skill in enumerate(capture.skills, 1)},
        sizes={skill.key: _file_sizes(skill) for skill in skills},
        undecided=frozenset(skill.key for skill in skills if skill.status is SkillStatus.UNCHECKED),
    )
    return [_judge(profile, capture, skills, server_rules, measures) for profile in profiles().values()]


@dataclass(frozen=True)
class _Measures:
    """What every host's limits are held against."""

    names: Counter[str | None]
    positions: Mapping[str, int]  # by key, from 1
    sizes: Mapping[str, list[int]]  # by key, of each file
    undecided: frozenset[str]


def _file_sizes(skill: SkillResult) -> list[int]:
    stamps = [file.listed or file.served for file in skill.files]
    return [(stamp and stamp.size) or 0 for stamp in stamps]


def _judge(
    host: Profile,
    capture: Capture,
    skills: Sequence[SkillResult],
    server_rules: set[str],
    measures: _Measures,
) -> HostResult:
    refusals = {}
    for skill in skills:
        key = skill.key
        reasons = [*_skill_limits(host, skill, measures.sizes[key])]
        if host.distinct_names and measures.names[skill.skill.entry.name] > 1:
            reasons.append("another skill has the same name")
        if host.skills is not None and measures.positions[key] > host.skills:
            reasons.append(f"it takes only {host.skills:,} skills")
        if reasons:
            refusals[key] = tuple(reasons)

    whole = [*_server_limits(host, capture, server_rules)]
    if host.all_or_nothing and refusals:
        whole.append("one refusal blocks all skills")
    return HostResult(
        host.name, host.title, host.source, host.date, tuple(whole), refusals, measures.undecided
    )


def _server_limits(host: Profile, capture: Capture, server_rules: set[str]) -> Iterator[str]:
    handshake = capture.handshake
    if server_rules.intersection(_INVISIBLE):
        yield "it sees no skills on this server"
    if handshake and host.era is Era.MODERN and handshake.era is Era.LEGACY and not handshake.era_was_chosen:
        yield "it asks for skills only on 2026-07-28"
    is_slow = handshake and host.startup_seconds and handshake.startup_seconds > host.startup_seconds
    if is_slow and capture.origin.transport == "stdio":
        yield f"the server took over {host.startup_seconds:g} s to start"
    if host.pages is not None and len(capture.pages) > host.pages:
        yield f"the listing has over {host.pages:,} pages"
    if (
        host.server_bytes
        and sum(row.size or 0 for s in capture.skills for row in s.entry.rows) > host.server_bytes
    ):
        yield f"the skills add up to over {show_size(host.server_bytes)}"
    yield from (f"it does not accept {rule}" for rule in host.refuses_rules if rule in server_rules)


def _skill_limits(host: Profile, result: SkillResult, sizes: list[int]) -> Iterator[str]:
    skill = result.skill
    if result.status is SkillStatus.FAILED:
        yield _FAILS
    if skill.entry.dynamic and not host.dynamic_skills:
        yield "it is dynamic"
    if host.files is not None and len(result.files) > host.files:
        yield f"it has over {host.files:,} files"
    if host.skill_bytes is not None and sum(sizes) > host.skill_bytes:
        yield f"it is over {show_size(host.skill_bytes)}"
    if max(sizes, default=0) > host.lowest_file_limit:
        yield from _file_limits(host, result, sizes)
    if host.one_item_a_read and any(
        len(items(read.reply.result, "contents")) > 1 for read in skill.reads.values()
    ):
        yield "a read returns several items"
    if host.frontmatter_characters is not None and result.frontmatter_length > host.frontmatter_characters:
        yield f"its frontmatter has over {host.frontmatter_characters:,} characters"
    if result.findings or result.ignored:
        rules = {finding.rule for finding in (*result.findings, *result.ignored)}
        yield from (f"it does not accept {rule}" for rule in host.refuses_rules if rule in rules)


def _file_limits(host: Profile, result: SkillResult, sizes: list[int]) -> Iterator[str]:
    skill = result.skill
    for file, size in zip(result.files, sizes, strict=True):
        read = skill.reads.get(file.uri)
        for limit, applies in (
            (host.file_bytes, True),
            (host.text_file_bytes, read is not None and not read.as_blob),
            (host.skill_file_bytes, file.uri == skill.entry.uri),
        ):
            if limit is not None and applies and size > limit:
                yield f"{file.path} is over {show_size(limit)}"
                break


def host_findings(host: HostResult, skills: Sequence[SkillResult]) -> Iterator[Finding]:
    if host.server_refusals:
        message = (
            f"{host.title} would load none of {count(len(skills), 'skill')}:"
            f" {'; '.join(host.server_refusals)}."
        )
        yield HOST_REFUSES.finding(message, fix="Bring the server within the host's limits.")
    for skill in skills:
        reasons = [reason for reason in host.refusals.get(skill.key, ()) if reason != _FAILS]
        if reasons:
            yield HOST_REFUSES.finding(
                f"{host.title} would refuse it: {'; '.join(reasons)}.", skill=skill.skill
            )


# Hosts are judged last, from the findings of all checks.
SKILL_CHECKS = ()
SERVER_CHECKS = ()
