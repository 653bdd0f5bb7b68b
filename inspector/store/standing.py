"""How a server stands: its recent runs, and the skills that changed since the user last looked.

A history stores this beside its captures, so that it can be read without loading any of them.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, field, replace
from datetime import datetime

from inspector.model.evidence.capture import Capture, Found, Skill
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Change

FORMAT_VERSION = 1
RUNS_KEPT = 10


@frozen
class RunSummary:
    """One run in a few words, with secrets masked."""

    started: datetime
    outcome: str  # "Passed", "Failed", "Unreachable" and so on
    detail: str  # the headline, or why the server could not be reached
    version: str = ""
    skills: int | None = None  # `None` if there was no listing
    host_loses: bool = False  # it passed, but a host would or may lose something
    tenants_fail: bool | None = None  # the outcome of the last check against other tenants, if there was one

    def after(self, earlier: "RunSummary") -> "RunSummary":
        """Keep the outcome of an earlier tenant check, unless this run repeated it."""
        if self.tenants_fail is None:
            return replace(self, tenants_fail=earlier.tenants_fail)
        return self

    @classmethod
    def parse(cls, started: datetime, summary: str) -> "RunSummary":
        """Read a run of a history that has no standing yet, and so has only this one line."""
        title, _, detail = summary.rpartition(": ")
        version = re.search(r", version (.*?)(, commit \w+)?$", title)
        skills = re.search(r"([\d,]+) skills?\b", detail)
        number = int(skills[1].replace(",", "") or 0) if skills else None
        outcome = title.partition(",")[0]
        host_loses = outcome == "Passed" and bool(re.search(r" (would|may) ", detail))
        return cls(started, outcome, detail, version[1] if version else "", number, host_loses)


@frozen
class Standing:
    runs: tuple[RunSummary, ...] = ()  # newest first
    seen: datetime | None = None  # the start of the last complete run that has nothing unseen
    complete: datetime | None = None  # the start of the last complete run
    unseen: Mapping[str, Change] = field(default_factory=dict)  # between those two, by masked skill key

    def encode(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, default=datetime.isoformat)

    @classmethod
    def decode(cls, text: str) -> "Standing":
        """Damaged text raises one of the errors that `Archive.detecting_damage` catches."""
        from inspector.store.conversion import shared_converter  # it loads cattrs, which is slow

        stored = json.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise ValueError("a newer Skills Inspector wrote it")
        return shared_converter(detailed_validation=False).structure(stored, cls)


def fingerprints(capture: Capture) -> dict[str, str]:
    """Return a digest of what each skill lists and serves, by its masked key."""
    skills = (skill for skill in capture.skills if skill.found is not Found.REQUESTED)
    return {capture.secrets.mask(skill.key): _fingerprint(skill) for skill in skills}


def changes_between(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, Change]:
    changes = {key: Change.CHANGED if key in old else Change.ADDED for key in new if old.get(key) != new[key]}
    return changes | {key: Change.REMOVED for key in old if key not in new}


def _fingerprint(skill: Skill) -> str:
    path_of = skill.entry.path_of
    listed = sorted((path_of(row.uri), row.digest or "", row.size or 0) for row in skill.entry.rows)
    served = sorted((path_of(uri), read.digest or "") for uri, read in skill.reads.items())
    described = json.dumps([skill.entry.frontmatter, listed, served], sort_keys=True, default=repr)
    return hashlib.sha256(described.encode()).hexdigest()[:32]
