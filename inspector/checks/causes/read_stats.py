"""All reads of a capture side by side, so that the files that fail can be held against those that work."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from inspector.checks.causes.failed_request import NO_SUCH_FILE, FailedRequest
from inspector.checks.context import Catalog
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.replies import FailureKind, Read, ReadProblem
from inspector.model.values import items, member, string


@dataclass(frozen=True, eq=False)
class RequestedFile:
    """A file that was asked for."""

    skill: Skill
    uri: str
    read: Read

    @cached_property
    def path(self) -> str:
        return self.skill.entry.path_of(self.uri)

    @property
    def names(self) -> tuple[str, ...]:
        """The ways in which an error may repeat it. A bare word, such as `a`, could be part of any other."""
        names = (self.uri, uris.canonical(self.uri), f"{self.skill.entry.name}/{self.path}", self.path)
        return tuple(name for name in names if "." in name or "/" in name)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def size(self) -> int | None:
        row = self.skill.entry.row_for(self.uri)
        if self.read.size is None and row:
            return row.size
        return self.read.size

    @property
    def symptom(self) -> tuple[object, ...]:
        """Equal for files that fail alike."""
        failure = self.read.reply.failure
        if failure is None:
            return (self.read.problem,)
        return failure.kind, failure.code, failure.http_status


class ReadStats:
    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.working: list[RequestedFile] = []
        self.failing: dict[tuple[object, ...], list[RequestedFile]] = defaultdict(list)  # by symptom
        self._in_directories: dict[str, set[str]] = {}
        for skill in capture.skills:
            for uri, read in skill.reads.items():
                file = RequestedFile(skill, uri, read)
                if read.digest:
                    self.working.append(file)
                elif self._tells_of_the_file(read):
                    self.failing[file.symptom].append(file)

    def _tells_of_the_file(self, read: Read) -> bool:
        failure = read.reply.failure
        if failure is None:
            return read.problem is not ReadProblem.INPUT_REQUIRED
        ended = self.capture.failure
        if failure.kind in (FailureKind.STOPPED, FailureKind.THROTTLED):
            return False
        return ended is None or ended.kind is not failure.kind

    @cached_property
    def recovered(self) -> Counter[tuple[object, ...]]:
        """By symptom, how many files failed and then were served."""
        failing = (file for files in self.failing.values() for file in files)
        return Counter(file.symptom for file in failing if was_served_later(file))

    @cached_property
    def serves_only_ascii(self) -> bool:
        return bool(self.working) and all(file.uri.isascii() for file in self.working)

    @cached_property
    def smallest_failing(self) -> dict[tuple[object, ...], RequestedFile]:
        """By symptom."""
        return {
            symptom: min(files, key=lambda file: file.size or 0) for symptom, files in self.failing.items()
        }

    @cached_property
    def folders(self) -> set[str]:
        return {folder for skill in self.capture.skills for folder in skill.entry.folders()}

    @cached_property
    def resources(self) -> set[str]:
        """The canonical URIs in resources/list."""
        listed = (item for page in self.capture.resource_pages for item in items(page.result, "resources"))
        return {uris.canonical(string(item, "uri") or "") for item in listed}

    @property
    def has_all_resources(self) -> bool:
        pages = self.capture.resource_pages
        return bool(pages) and not pages[-1].failure and member(pages[-1].result, "nextCursor") is None

    @cached_property
    def other_names(self) -> dict[str, str]:
        """For a skill's name, a SKILL.md of that name, after any prefix, that only resources/list has."""
        in_manifests = {uris.canonical(uri) for skill in self.capture.skills for uri in skill.file_uris()}
        names = {}
        for uri in sorted(self.resources - in_manifests):
            root, _, name = uri.rpartition("/")
            folder = root.rpartition("/")[2][-200:]
            if name == uris.SKILL_FILE:
                names[folder] = uri
                for separator in re.finditer(r"[_+.:-]", folder):
                    names.setdefault(folder[separator.end() :], uri)
        return names

    @cached_property
    def largest_working(self) -> int:
        return max((file.read.size or 0 for file in self.working), default=0)

    @cached_property
    def working_suffixes(self) -> set[str]:
        return {file.suffix for file in self.working}

    @cached_property
    def working_skills(self) -> set[str]:
        return {file.skill.key for file in self.working}

    def why_missing(self, file: RequestedFile) -> str | None:
        """What shows that the server does not have the file, as against failing to route to it."""
        failure = file.read.reply.failure
        words = failure and FailedRequest(failure, self.capture, file.names).says(NO_SUCH_FILE)
        if words:
            return f"The server says {words}."
        if file.skill.key not in self._in_directories:
            self._in_directories[file.skill.key] = _shown_by_directories(file.skill)
        shown = self._in_directories[file.skill.key]
        if shown and uris.canonical(file.uri) not in shown:
            return "The server's directory reads do not show it either."
        return None


def was_served_later(file: RequestedFile) -> bool:
    again = file.skill.rereads.get(file.uri)
    return again is not None and again.digest is not None


def _shown_by_directories(skill: Skill) -> set[str]:
    """Empty unless they showed all files."""
    if not skill.walked_whole:
        return set()
    children = (child for page in skill.directories for child in items(page.result, "resources"))
    return {uris.canonical(string(child, "uri") or "") for child in children}


def survey_of(catalog: Catalog) -> ReadStats:
    return catalog.once(_survey)


def _survey(catalog: Catalog) -> ReadStats:
    return ReadStats(catalog.capture)
