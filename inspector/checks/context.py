"""The inputs of checks: a `Catalog` for the whole server, and a `SkillContext` for one skill."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from inspector.checks.cache import JudgeCache
from inspector.checks.schema import ENTRY, SchemaFault
from inspector.checks.shared_evidence import SharedEvidence
from inspector.content import frontmatter
from inspector.content.frontmatter import host_parsers
from inspector.content.mentions import SkillFiles
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Found, Kind, Skill
from inspector.model.evidence.entry import Entry, ManifestRow
from inspector.model.evidence.replies import Reply
from inspector.model.evidence.skipped_files import Omissions, folders_above
from inspector.model.results.matching import match_skills, private_digests, rows_on_disk
from inspector.model.values import Json, items, member, same, string

T = TypeVar("T")
_MOST_DUPLICATES = 20
_KEPT_CHARACTERS = 4_000_000


class Catalog:
    """A capture, with indexes across its skills that are built on first use.

    While a run is in progress, the capture has the whole listing but few reads.
    """

    def __init__(self, capture: Capture, cache: JudgeCache | None = None) -> None:
        self.capture = capture
        self.shared = SharedEvidence.of(capture)
        self.cached = (cache or JudgeCache()).work_for(self.shared)
        self._computed: dict[object, Any] = {}

    def once(self, work: Callable[..., T], *arguments: Hashable) -> T:
        """Return `work(catalog, *arguments)`, computing it only on the first call."""
        key = (work, *arguments)
        if key not in self._computed:
            self._computed[key] = work(self, *arguments)
        outcome: T = self._computed[key]
        return outcome

    @cached_property
    def replies(self) -> Mapping[str, list[Reply]]:
        by_method = defaultdict(list)
        for reply in self.capture.replies():
            by_method[reply.method].append(reply)
        return by_method

    @cached_property
    def resources(self) -> list[tuple[Reply, str, Json]]:
        """The page, URI and JSON of each item of `resources/list` that has a URI."""
        found = (
            (page, item) for page in self.capture.resource_pages for item in items(page.result, "resources")
        )
        return [(page, item["uri"], item) for page, item in found if string(item, "uri")]

    @cached_property
    def by_root(self) -> Mapping[str, Skill]:
        """Skills by the canonical URI of their directory."""
        return {uris.canonical(skill.entry.root): skill for skill in self.capture.skills if skill.entry.root}

    @cached_property
    def by_uri(self) -> Mapping[str, list[Skill]]:
        """Skills by their canonical URI. A faulty listing can have several with one URI."""
        by_uri = defaultdict(list)
        for skill in self.capture.skills:
            if skill.entry.uri:
                by_uri[uris.canonical(skill.entry.uri)].append(skill)
        return dict(by_uri)

    @cached_property
    def listed_with(self) -> Mapping[str | None, str]:
        """For each listed digest, the URI of the first file that is listed with that digest."""
        return {row.digest: row.uri for skill in reversed(self.capture.skills) for row in skill.entry.rows}

    @cached_property
    def served_with(self) -> Mapping[str | None, str]:
        """For each served digest, the URI of a file whose served bytes have that digest."""
        skills = reversed(self.capture.skills)
        return {read.digest: uri for skill in skills for uri, read in skill.reads.items()}

    @cached_property
    def on_disk(self) -> Mapping[str, Skill]:
        """For a skill's key, the matching skill in the source folder."""
        if self.capture.source is None:
            return {}
        return match_skills(self.capture, self.capture.source)

    @cached_property
    def private_digests(self) -> set[str | None]:
        return private_digests(self.capture)

    @cached_property
    def source_omissions(self) -> Omissions:
        assert self.capture.source is not None
        return Omissions(self.capture.source)


class SkillContext:
    """One skill as its checks see it: its files, its parsed SKILL.md and the shared evidence.

    A check may also use `catalog` or `capture`, for example to explain a failure. The skill's result
    can then depend on anything in the run, so it is not cached.
    """

    def __init__(self, skill: Skill, catalog: Catalog) -> None:
        self.skill = skill
        self.entry = skill.entry
        self.shared = catalog.shared
        self.is_cacheable = True
        self._catalog = catalog
        self._texts: dict[str, str] = {}  # by URI, since several checks read each text
        self.skill_file = skill.skill_file_uri
        # The inspector itself builds the entries of a folder, a site or a draft.
        is_built = self.shared.kind in (Kind.FOLDER, Kind.SITE) or skill.found is Found.DRAFT
        self.is_entry_from_server = not is_built
        # For each file's URI, its display path.
        self.paths = {uri: skill.entry.path_of(uri) for uri in skill.file_uris()}

    @property
    def catalog(self) -> Catalog:
        self.is_cacheable = False
        return self._catalog

    @property
    def capture(self) -> Capture:
        return self.catalog.capture

    @cached_property
    def entry_faults(self) -> Sequence[SchemaFault]:
        """Where the entry breaks the official schema. Cached for rules and hosts, as validating is slow."""
        return ENTRY.faults(self.entry.raw)

    @cached_property
    def fresh(self) -> Entry | None:
        """The entry that `skills/get` returned after the reads, or the `entry` object if they are equal."""
        if self.skill.fresh is None:
            return None
        raw = member(self.skill.fresh.result, "skill")
        if not isinstance(raw, dict):
            return None
        if same(raw, self.entry.raw):
            return self.entry
        return Entry.of(raw)

    @cached_property
    def duplicates(self) -> list[Skill]:
        """Other skills in the listing with the same URI."""
        skills = self.catalog.by_uri.get(uris.canonical(self.entry.uri or ""), [])
        return [skill for skill in skills[:_MOST_DUPLICATES] if skill.key != self.skill.key]

    @cached_property
    def is_shadowed(self) -> bool:
        """Whether `skills/get` returned another listed skill that has this skill's URI."""
        fresh = self.fresh
        if fresh is None or fresh is self.entry:
            return False
        return any(same(skill.entry.raw, fresh.raw) for skill in self.duplicates)

    def fresh_row(self, uri: str) -> ManifestRow | None:
        return self.fresh.row_for(uri) if self.fresh else None

    @cached_property
    def directory_pages(self) -> Mapping[str, Reply]:
        """For the canonical URI of each directory that was read, its first page."""
        return {uris.canonical(page.params["uri"]): page for page in reversed(self.skill.directories)}

    @cached_property
    def knows_all_files(self) -> bool:
        """Whether `paths` is known to include every file of the skill."""
        if self.shared.lists_only_skill_files:
            return False
        return bool(self.entry.rows) or self.skill.has_complete_walk

    @cached_property
    def on_disk(self) -> Mapping[str, ManifestRow]:
        """The skill's files in the source folder, by their paths as the server spells them."""
        local = self.catalog.on_disk.get(self.skill.key)
        if local is None:
            return {}
        return rows_on_disk(self.skill, local)

    @cached_property
    def files(self) -> SkillFiles:
        return SkillFiles(self.paths.values(), self.entry.root or "")

    @cached_property
    def files_and_folders(self) -> set[str]:
        files = set(self.paths.values())
        return files | {folder.removesuffix("/") for path in files for folder in folders_above(path)} | {"."}

    def content(self, uri: str | None) -> bytes | None:
        """Return the served bytes of a file, if it was read."""
        read = self.skill.reads.get(uri or "")
        return self.shared.blobs.get(read.digest) if read else None

    def is_excerpt(self, uri: str | None) -> bool:
        """Return whether a loose skill's text need not be its file: it may be wrapped, or only the body."""
        row = self.entry.row_for(uri or "")
        if not self.shared.has_loose_skills or row is None:
            return False
        if uri != self.skill_file:
            return "prompt" in row.raw
        return len(row.raw) > 1 or not (self.content(uri) or b"").lstrip(BOM_UTF8).startswith(b"---")

    def texts(self) -> Iterator[tuple[str, str]]:
        """Yield the URI and text of each file that was read and is UTF-8."""
        room = _KEPT_CHARACTERS
        for uri in self.paths:
            text = self._texts.get(uri)
            if text is None:
                try:
                    text = (self.content(uri) or b"").decode()
                except UnicodeDecodeError:
                    text = ""
            if len(text) <= room:
                room -= len(text)
                self._texts[uri] = text
            if text:
                yield uri, text

    @cached_property
    def document(self) -> frontmatter.Document | None:
        """The served SKILL.md, parsed, if it was read."""
        content = self.content(self.skill_file)
        if content is None:
            return None
        return frontmatter.parse(content, self.entry.frontmatter)

    @cached_property
    def yaml_losses(self) -> Mapping[host_parsers.HostParser, host_parsers.ParserFailure]:
        """The hosts' parsers that reject the frontmatter, or read it differently from the listing."""
        if self.document is None:
            return {}
        return host_parsers.losses(self.document, self.entry.frontmatter)

    @property
    def fields(self) -> dict[str, Json] | None:
        """The served SKILL.md's frontmatter, or the listed one if the file was not read or parsed."""
        if self.document is None or self.document.fields is None:
            return self.entry.frontmatter
        return self.document.fields

    def line_of(self, *path: str | int) -> int | None:
        return self.document.line_of(path) if self.document else None
