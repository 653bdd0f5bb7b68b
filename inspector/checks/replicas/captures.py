"""Rebuilds, for each version, the capture that a run against that version alone would have taken."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.checks.replicas.answers import Listing, Variation
from inspector.checks.replicas.versions import ServedVersion, Split
from inspector.model.evidence.capture import Capture, ClientView, Found, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read, Reply
from inspector.model.values import items, member, string


def version_captures(capture: Capture, split: Split) -> list[Capture]:
    """Return a capture for each version. A skill that does not differ keeps the run's own evidence."""
    builder = _VersionBuilder(capture, split)
    return [builder.capture_of(version, number) for number, version in enumerate(split.versions, 1)]


class _VersionBuilder:
    def __init__(self, capture: Capture, split: Split) -> None:
        self._capture = capture
        self._split = split
        self._own = {skill.key: skill for skill in capture.skills}
        self._reads: dict[str, list[Read]] = defaultdict(list)
        sampled = capture.sampling.reads() if capture.sampling else ()
        for read in (*capture.reads(), *sampled):
            if read.digest is None or read.digest in capture.blobs:
                self._reads[read.uri].append(read)
        self._listed: set[tuple[str, str | None]] = set()
        self._files: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._versions_with: Counter[str] = Counter()  # how many list each file
        for version in split.versions:
            files = set()
            for skill in self._listed_skills(version):
                if skill.entry.uri in split.skills:
                    self._listed.update((row.uri, row.digest) for row in skill.entry.rows)
                    self._files[skill.key].add(frozenset(row.uri for row in skill.entry.rows))
                    files.update(skill.file_uris())
            self._versions_with.update(() if version.lacks else files)

    def capture_of(self, version: ServedVersion, number: int) -> Capture:
        capture = self._capture
        assert capture.handshake is not None
        skills = tuple(self._skill_of(skill, version) for skill in self._listed_skills(version))
        handshake = capture.handshake
        if opening := version.handshake or self._declaring_handshake(version):
            handshake = replace(handshake, reply=opening)
        if self._split.answers.has_modern:  # then it was chance if the run fell back to an older protocol
            handshake = replace(handshake, era_was_chosen=True)
        built = replace(
            capture,
            origin=replace(capture.origin, name=f"{capture.origin.name}, version {number}"),
            handshake=handshake,
            skills=() if version.lacks else skills,
            looks=tuple(self._view_of(view, skills) for view in capture.looks),
            sampling=None,
        )
        if (listing := self._listing_of(version)) and listing.is_whole:
            built = replace(built, pages=listing.pages, listing_failure=None)
        if self._split.offers_differ:
            # It is unknown which version sent these, and one version lacks the methods.
            built = replace(built, looks=(), probes={}, lookups=(), resource_pages=(), draft=None)
            built = replace(
                built, tool_pages=(), first_prompts=None, undeclared_tools=None, ended_subscription=None
            )
        return built

    def _declaring_handshake(self, version: ServedVersion) -> Reply | None:
        """Return a handshake that declares the extension, if the run's own reached a replica without it."""
        own = self._capture.handshake
        if own is None or own.declaration is not None or version.lacks:
            return None
        replies = (sample.handshake.reply for sample in self._split.answers.samples)
        return next((reply for reply in replies if replace(own, reply=reply).declaration is not None), None)

    def _listing_of(self, version: ServedVersion) -> Listing | None:
        """Return the version's listing, or any complete one if the run's own is unusable."""
        answers = self._split.answers
        if version.listing or (answers.own and answers.own.is_whole and answers.own.texts):
            return version.listing
        return next((each for _, each in answers.listings if each.is_whole and each.texts), None)

    def _listed_skills(self, version: ServedVersion) -> Iterator[Skill]:
        """Yield the skills of the version's listing, and the run's other skills unless it rules them out."""
        listing = self._listing_of(version)
        listed = set()
        for page in listing.pages if listing else ():
            for raw in items(page.result, "skills"):
                uri = string(raw, "uri")
                if uri and uri not in listed:
                    listed.add(uri)
                    is_shared = uri in self._own and uri not in self._split.skills
                    yield self._own[uri] if is_shared else Skill(uri, Entry.of(raw), Found.LISTED, page)
        for skill in self._capture.skills:
            uri = skill.entry.uri
            is_known = uri in listed or (listing and listing.is_whole and skill.found is Found.LISTED)
            if skill.key not in listed and not (is_known and uri in self._split.skills):
                yield skill

    def _skill_of(self, listed: Skill, version: ServedVersion) -> Skill:
        own = self._own.get(listed.key)
        if own and own.entry.uri not in self._split.skills:
            return own
        skill = Skill(listed.key, listed.entry, listed.found, listed.listed_in)
        if own and self._has_same_files(own) and not any(page.failure for page in own.directories):
            skill = replace(skill, directories=own.directories, walk_failure=own.walk_failure)
        gets = self._split.answers.variations.get(("skills/get", skill.key))
        if own and gets is Variation.NONE and self._split.is_lasting:
            skill = replace(skill, fresh=own.fresh)
        if sampled := version.own.get(("skills/get", skill.key)):
            skill = replace(skill, fresh=sampled.reply)
        reads = {uri: self._read_of(skill.entry, uri, version) for uri in skill.file_uris()}
        return replace(skill, reads={uri: read for uri, read in reads.items() if read})

    def _has_same_files(self, skill: Skill) -> bool:
        """Return whether all versions list the same files, so that any version's directory reads will do."""
        return len(self._files[skill.key]) <= 1

    def _read_of(self, entry: Entry, uri: str, version: ServedVersion) -> Read | None:
        """Return the read that this version most probably served, if any."""
        sampled = version.own.get(("resources/read", uri))
        if sampled and sampled.read in self._reads[uri]:
            return sampled.read
        row = entry.row_for(uri)
        reads = self._reads[uri]
        served = [read for read in reads if read.digest]
        if not served and self._versions_with[uri] < len(self._split.versions):
            return None  # the errors may all be from a version without the file
        if row is None or not served:
            return next(iter(served or reads), None)
        for read in served:
            if read.digest == row.digest:
                return read
        # Bytes that another version lists are that version's.
        unlisted = [read for read in served if (uri, read.digest) not in self._listed]
        return min(unlisted, key=lambda read: abs((read.size or 0) - (row.size or 0)), default=None)

    def _view_of(self, view: ClientView, skills: Sequence[Skill]) -> ClientView:
        """Return a client check as if this version had answered it, for the skills that differ."""
        # Pages from different replicas can also skip a skill that all of them have.
        varying = self._split.answers.questions(Variation.REPLICAS)
        differing = self._split.skills | {uri for method, uri in varying if method == "skills/list"}
        if not any(items(page.result, "skills") for page in view.pages) and len(differing) < len(skills):
            return view
        entries = [skill.entry.raw for skill in skills if skill.entry.uri in differing]
        pages = []
        for page in view.pages:
            if isinstance(member(page.result, "skills"), list):
                kept = [each for each in page.result["skills"] if string(each, "uri") not in differing]
                pages.append(replace(page, result={**page.result, "skills": [*kept, *entries]}))
                entries = []
            else:
                pages.append(page)
        return replace(view, pages=tuple(pages))
