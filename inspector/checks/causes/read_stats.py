"""Statistics over all reads of a capture, for comparing the files that fail with those that work."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath

from inspector.checks.causes.failed_request import NO_SUCH_FILE, FailedRequest
from inspector.checks.context import Catalog
from inspector.model import uris
from inspector.model.evidence.capture import Skill
from inspector.model.evidence.replies import FailureKind, Read, ReadProblem, Reply
from inspector.model.frozen import frozen
from inspector.model.values import items, member, string


@frozen(eq=False)
class RequestedFile:
    """A file and the result of reading it."""

    skill: Skill
    uri: str
    read: Read

    @cached_property
    def path(self) -> str:
        return self.skill.entry.path_of(self.uri)

    @property
    def names(self) -> tuple[str, ...]:
        """The names that an error may use for the file, except bare words, which match inside others."""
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
    def was_served_on_retry(self) -> bool:
        again = self.skill.rereads.get(self.uri)
        return again is not None and again.digest is not None

    @property
    def symptom(self) -> tuple[object, ...]:
        """A key that is equal for files that fail in the same way."""
        failure = self.read.reply.failure
        if failure is None:
            return (self.read.problem,)
        return failure.kind, failure.code, failure.http_status


class ReadStats:
    """The working and failing files of a capture. Get it with `catalog.once(ReadStats)`.

    With `working`, it describes those files instead, such as the source folder's files that are listed.
    """

    def __init__(self, catalog: Catalog, working: list[RequestedFile] | None = None) -> None:
        self.capture = catalog.capture
        self.working = working or []
        self.failing: dict[tuple[object, ...], list[RequestedFile]] = defaultdict(list)  # by symptom
        self._in_directories: dict[str, set[str]] = {}
        for skill in self.capture.skills if working is None else ():
            for uri, read in skill.reads.items():
                file = RequestedFile(skill, uri, read)
                if read.digest:
                    self.working.append(file)
                elif self._is_about_the_file(read):
                    self.failing[file.symptom].append(file)

    def _is_about_the_file(self, read: Read) -> bool:
        """Return whether the read failed because of this file, and not because of the run."""
        failure = read.reply.failure
        if failure is None:
            return read.problem is not ReadProblem.INPUT_REQUIRED
        fatal = self.capture.failure
        if failure.kind in (FailureKind.STOPPED, FailureKind.THROTTLED):
            return False
        return fatal is None or fatal.kind is not failure.kind

    @cached_property
    def served_on_retry(self) -> Counter[tuple[object, ...]]:
        """The number of files that failed and then were served, by symptom."""
        failing = (file for files in self.failing.values() for file in files)
        return Counter(file.symptom for file in failing if file.was_served_on_retry)

    @cached_property
    def serves_only_ascii(self) -> bool:
        return bool(self.working) and all(file.uri.isascii() for file in self.working)

    @cached_property
    def smallest_failing(self) -> dict[tuple[object, ...], RequestedFile]:
        """The smallest file with each symptom."""
        return {
            symptom: min(files, key=lambda file: file.size or 0) for symptom, files in self.failing.items()
        }

    @cached_property
    def folders(self) -> set[str]:
        return {folder for skill in self.capture.skills for folder in skill.entry.folders()}

    @cached_property
    def resources(self) -> set[str]:
        """The canonical URIs in resources/list."""
        return set(map(uris.canonical, uris_in(self.capture.resource_pages)))

    @property
    def has_all_resources(self) -> bool:
        pages = self.capture.resource_pages
        return bool(pages) and not pages[-1].failure and member(pages[-1].result, "nextCursor") is None

    @cached_property
    def unlisted_skill_files(self) -> dict[str, str]:
        """SKILL.md URIs in resources/list but in no manifest, by folder name with and without prefixes."""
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
    def working_skills(self) -> Counter[str]:
        """The number of working files in each skill that has any, by key."""
        return Counter(file.skill.key for file in self.working)

    @cached_property
    def most_working(self) -> int:
        return max(self.working_skills.values(), default=0)

    @cached_property
    def working_uris(self) -> set[str]:
        return {file.uri for file in self.working}

    @cached_property
    def working_by_name(self) -> dict[str | None, Skill]:
        return {file.skill.entry.name: file.skill for file in self.working}

    @cached_property
    def linked(self) -> set[str]:
        return set(self.capture.source_notes.linked)

    def why_missing(self, file: RequestedFile) -> str | None:
        """Return evidence that the server does not have the file, as opposed to failing to route to it."""
        failure = file.read.reply.failure
        if failure and (quote := FailedRequest(failure, self.capture, file.names).quote(NO_SUCH_FILE)):
            return f"The server says {quote}."
        if not file.skill.has_complete_walk:
            return None
        if file.skill.key not in self._in_directories:
            self._in_directories[file.skill.key] = set(map(uris.canonical, uris_in(file.skill.directories)))
        shown = self._in_directories[file.skill.key]
        if shown and uris.canonical(file.uri) not in shown:
            return "The server's directory reads do not show it either."
        return None


def uris_in(pages: Iterable[Reply]) -> list[str]:
    """Return the URIs in pages of resources/list, or of a directory read."""
    return [string(item, "uri") or "" for page in pages for item in items(page.result, "resources")]
