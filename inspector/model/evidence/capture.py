"""Evidence: what a target really gave. Nothing in it is defaulted, repaired or judged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property

from inspector import __version__
from inspector.model import uris
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.commits import Commit, GitTraces
from inspector.model.evidence.edits import EditSearch
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.recording import HostConnection
from inspector.model.evidence.replies import Failure, Read, Reply
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.target import Era
from inspector.model.values import Json, items, member, string

EXTENSION = "io.modelcontextprotocol/skills"
MODERN_REVISION = "2026-07-28"
DIRECTORY_TYPE = "inode/directory"
MISPLACED_IN_PLUGIN = "no client loads it, since a plugin's skills must be at skills/NAME/SKILL.md"
LINK_LEADS_OUT = "a symbolic link that leads out of the folder"


class Kind(StrEnum):
    SERVER = "server"
    FOLDER = "folder"
    LISTING = "listing"


@dataclass(frozen=True)
class Origin:
    """Where a capture was taken, with every secret masked. A snapshot keeps its capture's origin."""

    kind: Kind
    name: str
    address: str  # the URL, the command line or the path
    transport: str | None = None  # stdio, http or sse
    header_names: tuple[str, ...] = ()
    env_names: tuple[str, ...] = ()
    identity: str | None = None  # equal for equal credentials; `None` for an anonymous caller
    client_name: str | None = None  # if we connected under another name than our own
    has_own_uris: bool = True  # not so for a folder or its saved listing, whose URIs we made up
    commit: Commit | None = None  # of a folder that was read from git; its `ref` is what the user named


@dataclass(frozen=True)
class Handshake:
    era: Era  # MODERN or LEGACY
    revision: str
    reply: Reply  # of `server/discover` or `initialize`
    refused: tuple[Reply, ...] = ()  # attempts before it
    startup_seconds: float = 0.0
    era_was_chosen: bool = False  # by the user
    has_session: bool = False  # the server gave a session id

    @property
    def capabilities(self) -> Json:
        return member(self.reply.result, "capabilities")

    @property
    def declaration(self) -> Json:
        """What stands where the extension should be declared; an object if all is well."""
        return member(self.capabilities, "extensions", EXTENSION)

    @property
    def reads_directories(self) -> bool:
        return member(self.declaration, "directoryRead") is True

    @property
    def server_info(self) -> Json:
        result = self.reply.result
        return member(result, "_meta", "io.modelcontextprotocol/serverInfo") or member(result, "serverInfo")

    @property
    def instructions(self) -> str:
        return string(self.reply.result, "instructions") or ""


@dataclass(frozen=True)
class Caller:
    """Who we said that we were, for a second look."""

    name: str
    era: Era
    declares_extension: bool
    is_host: bool = False  # it stands for the host of that name


@dataclass(frozen=True)
class ClientView:
    """The opening and the first pages of the listing, as another client got them."""

    caller: Caller
    failure: Failure | None = None  # why there is no handshake
    handshake: Handshake | None = None
    pages: tuple[Reply, ...] = ()


class Found(StrEnum):
    """How a skill came to be in the capture."""

    LISTED = "listed"
    REQUESTED = "requested"  # the user named its URI
    INSTRUCTIONS = "instructions"  # the server's instructions name it
    DRAFT = "draft"  # the entry was put together from a shape that predates the extension


@dataclass(frozen=True)
class Skill:
    """All evidence on one skill. Maps are keyed by the URI as it was listed."""

    key: str  # unique in the capture: the URI, with a suffix if it is missing or taken
    entry: Entry
    found: Found = Found.LISTED
    listed_in: Reply | None = None  # the page, or the `skills/get`, that held the entry
    reads: Mapping[str, Read] = field(default_factory=dict)
    rereads: Mapping[str, Read] = field(default_factory=dict)  # of files that did not match, or were refused
    # Of a spelling that reads where the listed one fails.
    respellings: Mapping[str, Read] = field(default_factory=dict)
    directories: tuple[Reply, ...] = ()  # every page of every directory read
    walk_failure: Failure | None = None  # the limit or loop that ended the directory reads
    fresh: Reply | None = None  # `skills/get`, asked after the reads and directory reads
    is_walked_in_part: bool = False  # `directories` are only those that a host chose to read

    @property
    def walked_whole(self) -> bool:
        """Whether directory reads showed all of its files."""
        if self.is_walked_in_part:
            return False
        has_arrays = all(isinstance(member(page.result, "resources"), list) for page in self.directories)
        return bool(self.directories) and has_arrays and not self.walk_failure

    @property
    def skill_file_uri(self) -> str | None:
        """The SKILL.md as the manifest spells it, which is the key of its read."""
        if self.entry.uri is None:
            return None
        wanted = uris.canonical(self.entry.uri)
        for row in self.entry.rows:
            if uris.canonical(row.uri) == wanted:
                return row.uri
        return self.entry.uri

    def file_uris(self) -> list[str]:
        """Each file once: the SKILL.md, the manifest's rows, then what only directory reads showed."""
        return list(self._file_uris)

    @cached_property
    def _file_uris(self) -> tuple[str, ...]:
        found: dict[str, str] = {}
        for uri in (self.skill_file_uri, *(row.uri for row in self.entry.rows)):
            if uri:
                found.setdefault(uris.canonical(uri), uri)
        others = [
            uri
            for uri in self._files_in_directories()
            if uris.canonical(uri) not in found and uris.relative_path(self.entry.root or "", uri)
        ]
        if others:
            # A folder that lacks its type is not a file.
            folders = self.entry.folders()
            for uri in others:
                if uris.canonical(uri) not in folders:
                    found.setdefault(uris.canonical(uri), uri)
        return tuple(found.values())

    def _files_in_directories(self) -> Iterator[str]:
        for reply in self.directories:
            for child in items(reply.result, "resources"):
                uri = string(child, "uri")
                if uri and child.get("mimeType") != DIRECTORY_TYPE:
                    yield uri


class Probe(StrEnum):
    """A read-only request that a conforming server refuses."""

    UNKNOWN_SKILL = "unknown-skill"
    UNKNOWN_FILE = "unknown-file"
    UNKNOWN_DIRECTORY = "unknown-directory"
    FILE_AS_DIRECTORY = "file-as-directory"
    BAD_CURSOR = "bad-cursor"


@dataclass(frozen=True)
class Lookup:
    """A `skills/get` for a URI that the listing lacks, and that gave no entry."""

    wanted_by: Found
    reply: Reply


class DraftShape(StrEnum):
    INDEX = "index"  # skill://index.json
    FASTMCP = "fastmcp"  # skill://NAME/_manifest


@dataclass(frozen=True)
class Draft:
    shape: DraftShape
    reads: tuple[Read, ...]  # of the index, or of each manifest
    skipped: tuple[str, ...] = ()  # what the shape names but we do not open, a phrase each


class StrayKind(StrEnum):
    NOT_A_MESSAGE = "not-a-message"  # text on stdout, or an event, that is not JSON-RPC
    UNKNOWN_ID = "unknown-id"  # a response with a wrong, repeated or missing id
    # These are responses that we can use, and some hosts cannot.
    BOM = "bom"
    NULL_ERROR = "null-error"  # `"error": null` beside a result
    FURTHER_MEMBER = "further-member"  # one that JSON-RPC does not define


RESPONSE_FLAWS = {
    StrayKind.BOM: "a byte order mark",
    StrayKind.NULL_ERROR: '`"error": null` beside the result',
    StrayKind.FURTHER_MEMBER: "a member beside `jsonrpc`, `id` and `result`",
}


@dataclass(frozen=True)
class Stray:
    kind: StrayKind
    sample: str  # the first one, cut short
    count: int = 1


@dataclass(frozen=True)
class LeftOut:
    """A file that a folder's manifest or a snapshot does not hold."""

    path: str
    reason: str
    unreadable: bool = False  # it belongs there, so the capture is incomplete
    hides_skills: bool = False

    @property
    def is_gap(self) -> bool:
        """Whether a server might serve it, so that nothing passes or is the same without it."""
        # Early snapshots have such links without the mark.
        return self.unreadable or self.reason == LINK_LEADS_OUT

    def __str__(self) -> str:
        return f"{self.path} was left out: {self.reason}."


class Depth(StrEnum):
    """What a run set out to check."""

    LISTING = "listing"
    FULL = "full"


@dataclass(frozen=True, eq=False, repr=False)
class Capture:
    """It has no repr, since asyncio takes one of a task's result, and this one could be gigabytes."""

    origin: Origin
    blobs: Blobs
    depth: Depth = Depth.FULL
    only: tuple[str, ...] = ()  # the skills that the run was narrowed to
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0.0
    inspector_version: str = __version__
    failure: Failure | None = None  # what kept the run from starting or from finishing
    handshake: Handshake | None = None  # only a server that answered has one
    pages: tuple[Reply, ...] = ()  # of `skills/list`
    listing_failure: Failure | None = None  # the limit or cursor loop that ended the pages
    skills: tuple[Skill, ...] = ()
    lookups: tuple[Lookup, ...] = ()
    probes: Mapping[Probe, Reply] = field(default_factory=dict)
    resource_pages: tuple[Reply, ...] = ()
    tool_pages: tuple[Reply, ...] = ()
    # One host asks for these before it takes any skill, for tools even if the server declares none.
    first_prompts: Reply | None = None
    undeclared_tools: Reply | None = None
    other_list_failures: tuple[
        Failure, ...
    ] = ()  # what ended the lists of resources and tools, or the lookups, early
    looks: tuple[ClientView, ...] = ()
    draft: Draft | None = None
    strays: tuple[Stray, ...] = ()
    stderr: str = ""  # its last lines
    left_out: tuple[LeftOut, ...] = ()
    source: "Capture | None" = None  # the folder that the server is meant to serve; it shares `blobs`
    # For a URI whose listed bytes an earlier capture had: when that was.
    recovered: Mapping[str, str] = field(default_factory=dict)
    git: GitTraces | None = None  # of a source folder that is in a repository
    edit_searches: Mapping[str, EditSearch] = field(default_factory=dict)  # by `search_key`
    carried_from: datetime | None = None  # when the files were read that this run did not read again
    visit: HostConnection | None = None  # if it is what a host received through the relay
    # The last three are never saved.
    connections: tuple["Capture", ...] = ()  # all of a recording; they share `blobs`
    secrets: Secrets = field(default_factory=Secrets)
    reopened_from: str | None = None

    @cached_property
    def listed_whole(self) -> bool:
        """Whether a skill that is not here can be said not to be listed."""
        if any(item.hides_skills for item in self.left_out):
            return False
        if self.origin.kind is Kind.FOLDER or self.draft:
            return self.failure is None
        if not self.pages or self.listing_failure:
            return False
        has_skills = all(isinstance(member(page.result, "skills"), list) for page in self.pages)
        return has_skills and member(self.pages[-1].result, "nextCursor") is None

    @property
    def lists_only_skill_files(self) -> bool:
        """Whether its manifests say nothing of a skill's other files, as a draft's index does not."""
        return self.draft is not None and self.draft.shape is DraftShape.INDEX

    def selected_skills(self) -> Sequence[Skill]:
        if not self.only:
            return self.skills
        wanted = {uris.canonical(uri) for uri in self.only}
        return [skill for skill in self.skills if uris.canonical(skill.entry.uri or "") in wanted]

    def reads(self) -> Iterator[Read]:
        """Every read of a skill's file, second ones included."""
        for skill in self.skills:
            for reads in (skill.reads, skill.rereads, skill.respellings):
                yield from reads.values()

    def replies(self) -> Iterator[Reply]:
        """Every reply but those to probes and to refused openings."""
        if self.handshake:
            yield self.handshake.reply
        yield from (*self.pages, *self.resource_pages, *self.tool_pages)
        yield from (lookup.reply for lookup in self.lookups)
        for skill in self.skills:
            yield from (read.reply for read in skill.reads.values())
            yield from skill.directories
            if skill.fresh:
                yield skill.fresh
