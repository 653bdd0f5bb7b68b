"""Compares skills with the versions that the user reviewed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from inspector.checks.judge import judge
from inspector.diff.left_out import used_by
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Capture, Found, Kind, Skill
from inspector.model.evidence.replies import Reply
from inspector.model.evidence.skipped_files import Omissions
from inspector.model.results.marks import Decision, MarkState, ReviewMark
from inspector.model.results.result import FileResult, FileStatus, Policy, Result, SkillResult
from inspector.model.text import some_of

_FILE_OBSTACLES = {
    FileStatus.MISMATCH: "The served bytes do not match the listing",
    FileStatus.UNLISTED: "The manifest leaves out a file",
    FileStatus.UNREADABLE: "Not every file could be read",
    FileStatus.UNCHECKED: "Not every file was read",
    FileStatus.UNVERIFIABLE: "Not every file has a digest",
}


def listing_digest(skill: SkillResult) -> str:
    """Return a digest of what the listing says about a skill. The order of files and keys does not count."""
    entry = skill.skill.entry
    rows = sorted(json.dumps([entry.path_of(row.uri), row.digest, row.size]) for row in entry.rows)
    return digest_of(json.dumps([entry.frontmatter, entry.dynamic, rows], sort_keys=True).encode())


def served_digests(skill: SkillResult) -> dict[str, str | None]:
    return {file.path: file.served.digest if file.served else None for file in skill.files}


class MarkChecker:
    """Decides what may be approved in one masked capture, and which marks still apply to it."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture

    @cached_property
    def _omissions(self) -> Omissions:
        return Omissions(self._capture)

    def obstacle(self, skill: SkillResult) -> str:
        """Say why a host could get bytes of this skill that the run did not see, or return ""."""
        record = skill.skill
        if record.entry.dynamic:
            return "It is dynamic, so it has no digests, and each read may return other bytes."
        if not record.entry.rows or self._capture.lists_only_skill_files:
            return "It has no complete manifest."
        if skill.varies:
            return "The server's replicas serve different versions of it."
        for status, problem in _FILE_OBSTACLES.items():
            if paths := [file.path for file in skill.files if file.status is status]:
                return f"{problem}: {some_of(paths, 3)}."
        is_unanswered = any(page.failure and not page.failure.answered for page in record.directories)
        if is_unanswered or record.walk_failure:
            return "Its directories could not all be read."
        left_out = self._omissions.in_skill(record)
        unseen = [*self._omissions.gaps_in(record), *used_by(skill, left_out, self._capture)]
        return str(unseen[0]) if unseen else ""

    def state_of(self, mark: ReviewMark, skill: SkillResult) -> MarkState:
        if _has_changed(mark, skill):
            return MarkState.CHANGED
        if mark.decision is Decision.REJECTED:
            return MarkState.REJECTED
        if self.obstacle(skill):
            return MarkState.UNCONFIRMED
        return MarkState.APPROVED


def _has_changed(mark: ReviewMark, skill: SkillResult) -> bool:
    served = served_digests(skill)
    if listing_digest(skill) != mark.listing or served.keys() - mark.served.keys():
        return True
    if skill.skill.has_complete_walk and mark.served.keys() - served.keys():
        return True
    return any(digest and mark.served[path] not in (None, digest) for path, digest in served.items())


class ReviewedFile(NamedTuple):
    mark: ReviewMark
    path: str


class ReviewedFiles:
    """The files of all marked skills, by digest."""

    def __init__(self, marks: Iterable[ReviewMark] = ()) -> None:
        self._found: dict[tuple[str | None, Decision], list[ReviewedFile]] = defaultdict(list)
        for mark in marks:
            for path, digest in mark.served.items():
                self._found[digest, mark.decision].append(ReviewedFile(mark, path))

    def identical_to(self, file: FileResult, own: ReviewMark | None) -> list[ReviewedFile]:
        """Return the first rejected and the first approved file with these bytes, other than in `own`."""
        if file.served is None or not file.served.size:
            return []
        twins: list[ReviewedFile] = []
        for decision in (Decision.REJECTED, Decision.APPROVED):
            found = self._found.get((file.served.digest, decision), ())
            twins += islice((each for each in found if each.mark is not own), 1)
        return twins


def only_skill(capture: Capture, skill: Skill) -> Capture:
    """Return a capture of a target that lists nothing but this skill, to store or to compare."""
    page = Reply("skills/list", {}, {"skills": [skill.entry.raw]})
    return Capture(
        capture.origin,
        capture.blobs,
        started=capture.started,
        handshake=capture.handshake,
        pages=() if capture.origin.kind is Kind.FOLDER else (page,),
        skills=(replace(skill, found=Found.LISTED, listed_in=None),),
        left_out=tuple(Omissions(capture).in_skill(skill)),
        secrets=capture.secrets,
    )


def contents_of(capture: Capture) -> Result:
    """Judge the capture of one skill, without findings, since those depend on the rest of the target."""
    return replace(judge(capture, Policy()), findings=(), separate_findings=())
