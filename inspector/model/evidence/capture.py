"""The capture: what a target really sent. Nothing in it is defaulted, repaired or judged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property

from inspector import __version__
from inspector.model import uris
from inspector.model.evidence.archives import ArchiveKind
from inspector.model.evidence.blobs import WELL_FORMED, Blobs
from inspector.model.evidence.commits import Commit, GitTraces
from inspector.model.evidence.edits import EditSearch
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.recording import HostConnection
from inspector.model.evidence.replies import Failure, Read, Reply
from inspector.model.evidence.samples import Sampling
from inspector.model.evidence.source_notes import MissingScript, SourceNotes
from inspector.model.evidence.tenants import TenantCheck
from inspector.model.evidence.waited import Waited
from inspector.model.frozen import frozen
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, member, string

EXTENSION = "io.modelcontextprotocol/skills"
DRAFT_INDEX = "skill://index.json"  # where a draft of the extension listed skills
OUTSIDE_SCHEMES = ("http:", "https:", "ftp:", "file:")  # never guessed: a server might fetch such a URI
MODERN_REVISION = "2026-07-28"
DIRECTORY_TYPE = "inode/directory"
# These two reasons are stored in snapshots and compared, so their wording must stay.
HAS_CREDENTIAL = "it contains a credential"
MISPLACED_IN_PLUGIN = "no client loads it, since a plugin's skills must be at skills/NAME/SKILL.md"
LINK_IS_BROKEN = "a broken symbolic link"
LINK_LEADS_OUT = "a symbolic link that leads out of the folder"


class Kind(StrEnum):
    SERVER = "server"
    FOLDER = "folder"
    LISTING = "listing"
    SITE = "site"  # a well-known index, on the web or in a folder


@frozen
class Origin:
    """Where a capture was taken, with every secret masked. A snapshot keeps its capture's origin."""

    kind: Kind
    name: str
    address: str  # the URL, the command line or the path
    transport: str | None = None  # stdio, http or sse
    header_names: tuple[str, ...] = ()
    env_names: tuple[str, ...] = ()
    identity: str | None = None  # equal for equal credentials; `None` for an anonymous caller
    has_credentials: bool = False  # the URL was sent a token, a password or a client certificate
    client_name: str | None = None  # if we connected under another name than our own
    has_own_uris: bool = True  # false for a folder or its saved listing, whose URIs we generate
    commit: Commit | None = None  # of a folder that was read from git; its `ref` is what the user named
    archive: ArchiveKind | None = None  # of a folder that was read from a zip or tar file
    site_index: str = ""  # of a folder that is a built site: the path of its index

    @property
    def is_live(self) -> bool:
        """Whether the target is a server or a published site, which can be down."""
        return self.kind is Kind.SERVER or (self.kind is Kind.SITE and self.transport is not None)


@frozen
class Handshake:
    era: Era  # MODERN or LEGACY
    revision: str
    reply: Reply  # of `server/discover` or `initialize`
    refused: tuple[Reply, ...] = ()  # the handshake attempts that were rejected first
    startup_seconds: float = 0.0
    era_was_chosen: bool = False  # by the user
    has_session: bool = False  # the server issued a session id

    @property
    def capabilities(self) -> Json:
        return member(self.reply.result, "capabilities")

    @property
    def declaration(self) -> Json:
        """The value that declares the skills extension. It should be an object."""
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


@frozen
class Caller:
    """The client identity that a client check uses."""

    name: str
    era: Era
    declares_extension: bool
    is_host: bool = False  # the client imitates the host called `name`
    reads_index: bool = False  # it also reads `DRAFT_INDEX`


@frozen
class ClientView:
    """The handshake and the first pages of the listing that a client check got."""

    caller: Caller
    failure: Failure | None = None  # why there is no handshake
    handshake: Handshake | None = None
    pages: tuple[Reply, ...] = ()
    index: Reply | None = None  # the read of `DRAFT_INDEX`, with its text


class Found(StrEnum):
    """How a skill came to be in the capture."""

    LISTED = "listed"
    REQUESTED = "requested"  # the user named its URI
    INSTRUCTIONS = "instructions"  # the server's instructions name it
    DRAFT = "draft"  # the entry was built from a draft format


@frozen
class Artefact:
    """A row of a site's index. An archive's bytes are not saved, since they could hide a secret."""

    row: Json
    lists_files: bool = False  # the row has the older format, which names each file and has no digest
    archive: Read | None = None
    encoded_digest: str | None = None  # of the response before its Content-Encoding was undone
    tar_digest: str | None = None  # of a .tar.gz without its compression, if the listed digest is wrong
    problem: str = ""  # why the archive is not a skill
    unsupported: str = ""  # what the archive has that `npx skills` refuses

    @property
    def is_one_file(self) -> bool:
        return not self.lists_files and string(self.row, "type") == "skill-md"

    @property
    def listed_digest(self) -> str | None:
        """The row's digest, if it is well formed."""
        digest = string(self.row, "digest") or ""
        return digest if WELL_FORMED.fullmatch(digest) else None

    @property
    def has_wrong_digest(self) -> bool:
        return self.archive is not None and self.listed_digest not in (None, self.archive.digest)


@frozen
class Skill:
    """All evidence about one skill. Maps are keyed by the URI as it was listed."""

    key: str  # unique in the capture: the URI, with a suffix if it is missing or taken
    entry: Entry
    found: Found = Found.LISTED
    listed_in: Reply | None = None  # the page, or the `skills/get`, that contained the entry
    reads: Mapping[str, Read] = field(default_factory=dict)
    rereads: Mapping[str, Read] = field(default_factory=dict)  # retries after a mismatch or a refusal
    # For each listed URI that was refused, a successful read with another spelling of the URI.
    respellings: Mapping[str, Read] = field(default_factory=dict)
    directories: tuple[Reply, ...] = ()  # every page of every directory read
    walk_failure: Failure | None = None  # the limit or loop that ended the directory reads
    fresh: Reply | None = None  # `skills/get`, sent after the reads and directory reads
    is_walked_in_part: bool = False  # `directories` are only those that a host chose to read
    # In a folder: for each path that SKILL.md names and the skill lacks, where its repository has it, or "".
    nearby: Mapping[str, str] = field(default_factory=dict)
    artefact: Artefact | None = None  # on a site

    @property
    def label(self) -> str:
        """The skill's directory with any prefix, such as `acme/billing/refunds`."""
        entry = self.entry
        if entry.root is None or entry.uri is None:
            if entry.name:
                return f"{entry.name} {self.key}"
            return self.key
        return uris.canonical(entry.root).removeprefix("skill://") + self.key.removeprefix(entry.uri)

    @property
    def has_complete_walk(self) -> bool:
        """Whether directory reads listed all of the skill's files."""
        if self.is_walked_in_part:
            return False
        has_arrays = all(isinstance(member(page.result, "resources"), list) for page in self.directories)
        return bool(self.directories) and has_arrays and not self.walk_failure

    @property
    def skill_file_uri(self) -> str | None:
        """The SKILL.md's URI as the manifest spells it, which is its key in `reads`."""
        if self.entry.uri is None:
            return None
        wanted = uris.canonical(self.entry.uri)
        for row in self.entry.rows:
            if uris.canonical(row.uri) == wanted:
                return row.uri
        return self.entry.uri

    def file_uris(self) -> list[str]:
        """Return each file once: SKILL.md, the manifest's files, then those only in directory reads."""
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
            # Skip folders that the server listed without the directory MIME type.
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
    """A read-only request that a conforming server rejects."""

    UNKNOWN_SKILL = "unknown-skill"
    UNKNOWN_FILE = "unknown-file"
    UNKNOWN_DIRECTORY = "unknown-directory"
    FILE_AS_DIRECTORY = "file-as-directory"
    BAD_CURSOR = "bad-cursor"


@frozen
class Lookup:
    """A `skills/get` for an unlisted URI that returned no entry."""

    wanted_by: Found
    reply: Reply


@frozen
class LeftOut:
    """A file that is missing from a folder's manifest or from a snapshot."""

    path: str
    reason: str
    unreadable: bool = False  # the file should be included, so the capture is incomplete
    hides_skills: bool = False

    @property
    def is_gap(self) -> bool:
        """Whether a server might serve the file, so that a run or a comparison without it is incomplete."""
        # Early snapshots have links that lead out of the folder without `unreadable` set.
        return self.unreadable or self.reason == LINK_LEADS_OUT

    def __str__(self) -> str:
        return f"{self.path} was left out: {self.reason}."


class DraftShape(StrEnum):
    INDEX = "index"  # skill://index.json
    FASTMCP = "fastmcp"  # skill://NAME/_manifest
    LOOSE = "loose"  # no draft at all: plain resources or prompts


@frozen
class DraftArchive:
    """What an archive that a draft's index names turned out to contain. Its bytes are not saved."""

    name: str | None  # in the index
    listed_digest: Json
    read: Read
    problem: str = ""  # why it could not be opened
    is_zip: bool = False
    skills: Mapping[str, str | None] = field(default_factory=dict)  # each SKILL.md's path, and its `name`
    files: int = 0
    bytes: int = 0
    left_out: tuple[LeftOut, ...] = ()


@frozen
class Draft:
    """What was read from a server that follows a draft of the extension."""

    shape: DraftShape
    reads: tuple[Read, ...]  # of the index, or of each manifest
    skipped: tuple[str, ...] = ()  # a phrase for each listed item that we do not verify
    archives: tuple[DraftArchive, ...] = ()
    # Whether loose skills may have more beside them, such as behind a tool.
    hides_skills: bool = False
    hides_files: bool = False


class StrayKind(StrEnum):
    NOT_A_MESSAGE = "not-a-message"  # text on stdout, or an event, that is not JSON-RPC
    UNKNOWN_ID = "unknown-id"  # a response with a wrong, repeated or missing id
    # The rest are flawed responses that we accept, but some hosts reject.
    BOM = "bom"
    NULL_ERROR = "null-error"  # `"error": null` together with a result
    FURTHER_MEMBER = "further-member"  # a member that JSON-RPC does not define


RESPONSE_FLAWS = {
    StrayKind.BOM: "a byte order mark",
    StrayKind.NULL_ERROR: '`"error": null` together with a result',
    StrayKind.FURTHER_MEMBER: "a member other than `jsonrpc`, `id` and `result`",
}


@frozen
class Stray:
    """Server output that is not a well-formed response to a request."""

    kind: StrayKind
    sample: str  # the first output of this kind, truncated
    count: int = 1


class Depth(StrEnum):
    """What a run set out to check."""

    LISTING = "listing"
    FULL = "full"


@frozen(eq=False, repr=False)
class Capture:
    """Everything that a target sent during one run.

    It has no repr, since asyncio takes the repr of a task's result, which could be gigabytes here.
    """

    origin: Origin
    blobs: Blobs
    depth: Depth = Depth.FULL
    only: tuple[str, ...] = ()  # the skills that the run was narrowed to
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0.0
    inspector_version: str = __version__
    failure: Failure | None = None  # what stopped the run from starting or from finishing
    handshake: Handshake | None = None  # `None` unless a server answered
    pages: tuple[Reply, ...] = ()  # of `skills/list`, or a site's index
    listing_failure: Failure | None = None  # the limit or cursor loop that ended the pages
    skills: tuple[Skill, ...] = ()
    lookups: tuple[Lookup, ...] = ()
    # Requests for items that no list has, by URI. They explain why an item is missing, and are not judged.
    direct_gets: Mapping[str, Reply] = field(default_factory=dict)
    direct_reads: Mapping[str, Read] = field(default_factory=dict)
    probes: Mapping[Probe, Reply] = field(default_factory=dict)
    resource_pages: tuple[Reply, ...] = ()
    tool_pages: tuple[Reply, ...] = ()
    other_pages: tuple[Reply, ...] = ()  # of the lists that only a search for missing skills requests
    # Before it loads skills, fast-agent lists prompts, and lists tools even if the server declares none.
    first_prompts: Reply | None = None
    undeclared_tools: Reply | None = None
    ended_subscription: Reply | None = None  # to list changes, over HTTP, if the server did not accept it
    # The failures that cut short `resources/list`, `tools/list` or the lookups.
    other_list_failures: tuple[Failure, ...] = ()
    looks: tuple[ClientView, ...] = ()  # the client checks
    # The client checks that are still to run. Until then, `looks` may have those of an earlier run.
    pending_clients: tuple[Caller, ...] = ()
    tenants: tuple[TenantCheck, ...] = ()  # one for each other caller of this URL in the same run
    expected_skills: tuple[str, ...] | None = None  # the project's globs for the skills of this server
    sampling: Sampling | None = None  # what fresh connections got, which shows replicas that differ
    draft: Draft | None = None
    missing_script: MissingScript | None = None
    strays: tuple[Stray, ...] = ()
    stderr: str = ""  # the last lines only
    startup_log: str = ""  # the log's first lines, kept only if there are `direct_reads`
    left_out: tuple[LeftOut, ...] = ()
    source: "Capture | None" = None  # the folder that the server is meant to serve; it shares `blobs`
    source_notes: SourceNotes = field(default_factory=SourceNotes)
    # For each URI whose listed bytes were found in an earlier capture, the time of that capture.
    recovered: Mapping[str, str] = field(default_factory=dict)
    git: GitTraces | None = None  # of a source folder that is in a repository
    edit_searches: Mapping[str, EditSearch] = field(default_factory=dict)  # by `search_key`
    carried_from: datetime | None = None  # when the files reused from a previous run were read
    waited: Waited | None = None  # set if the run was the last attempt of a wait
    visit: HostConnection | None = None  # set if the capture comes from a recording
    # The fields below are never saved in a snapshot.
    connections: tuple["Capture", ...] = ()  # one for each connection of a recording; they share `blobs`
    secrets: Secrets = field(default_factory=Secrets)
    reopened_from: str | None = None

    @cached_property
    def listed_whole(self) -> bool:
        """Whether the listing is complete, so that a skill that is not here is known to be unlisted."""
        if any(item.hides_skills for item in self.left_out) or (self.draft and self.draft.hides_skills):
            return False
        if self.origin.kind is Kind.FOLDER or self.draft:
            return self.failure is None
        if not self.pages or self.listing_failure:
            return False
        has_skills = all(isinstance(member(page.result, "skills"), list) for page in self.pages)
        return has_skills and member(self.pages[-1].result, "nextCursor") is None

    @cached_property
    def unlisted(self) -> frozenset[str]:
        """The keys of the skills that only `skills/get` returns, or none for a partial listing."""
        if not self.listed_whole:
            return frozenset()
        by_uri = (Found.REQUESTED, Found.INSTRUCTIONS)
        return frozenset(skill.key for skill in self.skills if skill.found in by_uri)

    @cached_property
    def has_every_reply(self) -> bool:
        """Whether each read got the file or a refusal."""
        failures = (read.reply.failure for skill in self.skills for read in skill.reads.values())
        return all(failure.is_refusal for failure in failures if failure)

    @property
    def lists_only_skill_files(self) -> bool:
        """Whether skills may have files that are not listed, as with a draft server's `index.json`."""
        return self.draft is not None and (self.draft.shape is DraftShape.INDEX or self.draft.hides_files)

    @property
    def has_loose_skills(self) -> bool:
        """Whether the skills are plain resources or prompts, whose entries the inspector built."""
        return self.draft is not None and self.draft.shape is DraftShape.LOOSE

    def without_loose_skills(self) -> "Capture":
        """Return the capture as a host of the extension sees it."""
        return replace(self, skills=(), draft=None) if self.has_loose_skills else self

    def selected_skills(self) -> Sequence[Skill]:
        if not self.only:
            return self.skills
        wanted = {uris.canonical(uri) for uri in self.only}
        return [skill for skill in self.skills if uris.canonical(skill.entry.uri or "") in wanted]

    def reads(self) -> Iterator[Read]:
        """Yield every read of a skill's file, including repeated and direct reads."""
        yield from self.direct_reads.values()
        for skill in self.skills:
            for reads in (skill.reads, skill.rereads, skill.respellings):
                yield from reads.values()

    def replies(self) -> Iterator[Reply]:
        """Yield every reply, except those to probes, direct requests and rejected handshakes."""
        if self.handshake:
            yield self.handshake.reply
        yield from (*self.pages, *self.resource_pages, *self.tool_pages)
        yield from (lookup.reply for lookup in self.lookups)
        for skill in self.skills:
            yield from (read.reply for read in skill.reads.values())
            yield from skill.directories
            if skill.fresh:
                yield skill.fresh
