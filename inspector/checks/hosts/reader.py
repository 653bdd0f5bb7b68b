"""How a host reads a server if it does what the extension asks. A tested host overrides where it differs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from inspector.checks.hosts import fixes, schemas
from inspector.checks.hosts.evidence import NAME_PATTERN, Evidence, is_ordinary_entry, payload_length
from inspector.checks.hosts.fitting import STRING, Record, misfit
from inspector.checks.hosts.profile import Profile
from inspector.checks.schema import needed_input
from inspector.content.frontmatter import ProblemKind
from inspector.model import uris
from inspector.model.evidence.capture import (
    MODERN_REVISION,
    RESPONSE_FLAWS,
    Capture,
    Found,
    Handshake,
    Skill,
    StrayKind,
)
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read, ReadProblem, Reply
from inspector.model.results.result import Extent, FileResult, Loss, Remedy
from inspector.model.target import Era
from inspector.model.text import shorten, show_size
from inspector.model.values import Json, differences, items, member, show_path, show_value, string

_TWO_FIELDS = Record({"name": STRING, "description": STRING})
_NO_BYTES = {
    ReadProblem.NO_CONTENTS: "has no contents",
    ReadProblem.NO_PAYLOAD: "has neither text nor blob",
    ReadProblem.BAD_BASE64: "has a blob that is not base64",
    ReadProblem.BAD_TEXT: "has text with a lone surrogate",
}


@dataclass(frozen=True)
class HostFault:
    """Why a host gives something up. How much it gives up depends on where it meets this."""

    reason: str
    remedy: Remedy


def show_uri(uri: str) -> str:
    return f"`{shorten(uri, 120)}`"


def failed(reply: Reply, request: str) -> HostFault | None:
    """Silence says nothing of what a host would get."""
    if reply.failure and reply.failure.answered:
        return HostFault(f"{request} fails ({shorten(str(reply.failure), 100).rstrip('.')})", fixes.ANSWER)
    return None


def unfit(reply: Reply, shape: Record, request: str, remedy: Remedy = fixes.SHAPE) -> HostFault | None:
    if reply.failure:
        return failed(reply, request)
    found = misfit(reply.result, shape)
    if found:
        return HostFault(f"in the result of {request}, {found}", remedy)
    return None


class Reader:
    modern = schemas.ANY_ERA
    legacy = schemas.ANY_ERA
    entry_shape = schemas.ANY_ENTRY
    invalid_entry_costs = Extent.SKILL
    bad_file_costs = Extent.FILE
    refused_responses: tuple[StrayKind, ...] = ()

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    # The opening and the listing

    def opening_fault(self, handshake: Handshake) -> HostFault | None:
        if handshake.era is Era.LEGACY:
            return unfit(handshake.reply, self.legacy.opening, "initialize")
        fault = unfit(handshake.reply, self.modern.opening, "server/discover")
        if fault or not self.profile.is_tested:
            return fault
        if MODERN_REVISION not in items(handshake.reply.result, "supportedVersions"):
            return HostFault(f"`supportedVersions` lacks {MODERN_REVISION}", fixes.SHAPE)
        return None

    def results_in(self, handshake: Handshake | None) -> schemas.Results:
        """The SDKs fall back to the legacy era when they cannot use the result of server/discover."""
        if handshake and handshake.era is Era.MODERN and not self.opening_fault(handshake):
            return self.modern
        return self.legacy

    def declaration_fault(self, handshake: Handshake) -> HostFault | None:
        if handshake.declaration is None:
            return HostFault("the server does not declare the skills extension", fixes.DECLARATION)
        if not isinstance(handshake.declaration, dict):
            reason = f"the extension is declared as {show_value(handshake.declaration, 40)}, not as an object"
            return HostFault(reason, fixes.DECLARATION)
        return None

    def listing_faults(self, capture: Capture) -> Iterator[HostFault]:
        for stray in capture.strays:
            if stray.kind in self.refused_responses:
                yield HostFault(
                    f"it throws away a response with {RESPONSE_FLAWS[stray.kind]}", fixes.RESPONSE
                )
        shape = self.results_in(capture.handshake).page
        for page in capture.pages:
            fault = self.input_fault(page, capture.handshake) or unfit(page, shape, "skills/list")
            if fault:
                yield fault
                return
        if self.profile.pages is not None and len(capture.pages) > self.profile.pages:
            yield HostFault(f"it takes only {self.profile.pages:,} pages of the listing", fixes.PAGES)
        if self.loops(capture.pages):
            yield HostFault("the listing gives a cursor a second time", fixes.PAGES)

    def input_fault(self, reply: Reply, handshake: Handshake | None) -> HostFault | None:
        """Return the fault of an `input_required` answer to a method that may not ask for input."""
        if self.profile.is_tested and needed_input(reply):
            return HostFault(f"{reply.method} answers `input_required`", fixes.NO_INPUT)
        return None

    def loops(self, pages: Sequence[Reply]) -> bool:
        cursors = [string(page.result, "nextCursor") for page in pages]
        return len(set(cursors)) < len(cursors)

    # An entry

    def entry_fault(self, entry: Entry) -> HostFault | None:
        found = misfit(entry.raw, self.entry_shape) or misfit(entry.frontmatter, _TWO_FIELDS)
        if found:
            return HostFault(f"in its entry, {found}", fixes.SHAPE)
        assert entry.frontmatter is not None
        return self.field_fault(entry.frontmatter) or self.uri_fault(entry)

    def field_fault(self, fields: dict[str, Json]) -> HostFault | None:
        name = fields["name"]
        if len(name) > 64 or not NAME_PATTERN.fullmatch(name):
            reason = f"the name {show_value(name)} is not 1 to 64 of a-z, 0-9 and single inner hyphens"
            return HostFault(reason, fixes.FIELD)
        length = len(fields["description"])
        if not 1 <= length <= 1024:
            return HostFault(f"the description has {length:,} characters, not 1 to 1,024", fixes.FIELD)
        return None

    def uri_fault(self, entry: Entry) -> HostFault | None:
        uri = entry.uri or ""
        if uris.segments(uri)[-2:] != [entry.name, uris.SKILL_FILE]:
            return self.misnamed(entry)
        for row in entry.rows:
            if not uris.relative_path(entry.root or "", row.uri):
                return self.outside(row.uri)
        return self.manifest_fault(
            entry, [uris.canonical(row.uri) for row in entry.rows], uris.canonical(uri)
        )

    def misnamed(self, entry: Entry) -> HostFault:
        return HostFault(f"{show_uri(entry.uri or '')} does not end in /{entry.name}/SKILL.md", fixes.URI)

    def outside(self, uri: str) -> HostFault:
        return HostFault(f"{show_uri(uri)} is not a file inside the skill", fixes.URI)

    def manifest_fault(self, entry: Entry, spellings: Sequence[str], own: str) -> HostFault | None:
        """`spellings` has the URI of each row, and `own` that of the entry, as this host compares them."""
        if entry.dynamic:
            return None
        if len(entry.rows) < len(items(entry.raw, "resources")):
            return HostFault("a row of its manifest has an empty URI", fixes.MANIFEST)
        seen = set()
        for row, spelling in zip(entry.rows, spellings, strict=True):
            if spelling in seen:
                return HostFault(
                    f"its manifest lists {show_uri(entry.path_of(row.uri))} twice", fixes.MANIFEST
                )
            seen.add(spelling)
        if own not in seen:
            return HostFault("its manifest lacks its own SKILL.md", fixes.MANIFEST)
        return None

    def entry_loss(self, skill: Skill) -> Loss | None:
        if is_ordinary_entry(skill.entry):
            return None
        fault = self.entry_fault(skill.entry)
        if fault is None:
            return None
        if skill.found is Found.LISTED:
            return self.loss(self.invalid_entry_costs, fault)
        return self.loss(Extent.SKILL, fault)

    # A skill and its files

    def losses(self, evidence: Evidence) -> Iterator[Loss]:
        """Only the first thing that stops the host, or else each file that it cannot use."""
        if not evidence.context.entry_is_the_servers and evidence.entry.frontmatter is None:
            # We made this entry, so what it lacks is only a symptom.
            fault = self.frontmatter_fault(evidence)
            if fault:
                yield self.loss(Extent.SKILL, fault)
            return
        if not evidence.has_ordinary_entry:
            loss = self.entry_loss(evidence.skill)
            if loss:
                yield loss
                return
        fault = self.skill_fault(evidence)
        if fault:
            yield self.loss(Extent.SKILL, fault)
            return
        of_files = list(self.file_losses(evidence))
        for loss in of_files:
            if loss.extent is Extent.SKILL:
                yield loss
                return
        fault = self.frontmatter_fault(evidence)
        if fault:
            yield self.loss(Extent.SKILL, fault)
        else:
            yield from of_files

    def skill_fault(self, evidence: Evidence) -> HostFault | None:
        host = self.profile
        if evidence.entry.dynamic and not host.dynamic_skills:
            return HostFault("it takes no dynamic skill", fixes.DYNAMIC)
        if host.files is not None and len(evidence.files) > host.files:
            return HostFault(f"it takes only {host.files:,} files in a skill", fixes.SKILL_SIZE)
        if host.skill_bytes is not None and sum(evidence.sizes) > host.skill_bytes:
            return HostFault(f"it takes only {show_size(host.skill_bytes)} in a skill", fixes.SKILL_SIZE)
        if host.file_bytes is None:
            return None
        for file, size in zip(evidence.files, evidence.sizes, strict=True):
            limit = host.file_bytes
            if file.uri == evidence.context.skill_file:
                limit = host.skill_file_bytes or limit
            if size > limit:
                return HostFault(
                    f"{show_uri(file.path)} is over its limit of {show_size(limit)}", fixes.SKILL_SIZE
                )
        return None

    def file_losses(self, evidence: Evidence) -> Iterator[Loss]:
        for file in evidence.odd_files:
            fault = self.file_fault(evidence, file)
            if fault and file.uri == evidence.context.skill_file:
                yield self.loss(Extent.SKILL, fault, file.uri)
            elif fault:
                yield self.loss(self.bad_file_costs, fault, file.uri)

    def file_fault(self, evidence: Evidence, file: FileResult) -> HostFault | None:
        read = evidence.skill.reads.get(file.uri)
        if read is None or read.problem is ReadProblem.INPUT_REQUIRED:
            return None
        path = show_uri(file.path)
        if evidence.is_from_server or read.reply.failure:
            fault = unfit(read.reply, self.results_in(evidence.handshake).read, f"the read of {path}")
            if fault or read.reply.failure:
                return fault
            fault = self.item_fault(file, read)
            if fault:
                return fault
        row = evidence.entry.row_for(file.uri)
        if row is None or read.digest is None:
            return None
        if read.digest != row.digest:
            return HostFault(f"{path} does not have its listed digest", fixes.MANIFEST)
        if read.size != schemas.converted_count(row.raw["size"]):
            return HostFault(f"{path} does not have its listed size", fixes.MANIFEST)
        return None

    def item_fault(self, file: FileResult, read: Read) -> HostFault | None:
        request = f"the read of {show_uri(file.path)}"
        contents = items(read.reply.result, "contents")
        if not contents:
            return HostFault(f"{request} {_NO_BYTES[ReadProblem.NO_CONTENTS]}", fixes.PAYLOAD)
        if len(contents) > 1 and self.profile.one_item_a_read:
            return HostFault(
                f"{request} has {len(contents):,} items, and it takes only one", fixes.READ_ITEMS
            )
        own = self.own_items(read.uri, contents)
        if not own:
            given = show_uri(str(member(contents[0], "uri")))
            return HostFault(f"{request} is answered under another URI, {given}", fixes.READ_URI)
        if self.profile.is_tested and not all(map(_has_payload, contents)):
            return HostFault(f"an item in {request} {_NO_BYTES[ReadProblem.NO_PAYLOAD]}", fixes.PAYLOAD)
        # Beside a text, readers pay no heed to a blob.
        characters = payload_length(own[0], "text")
        if characters is not None and read.problem in (ReadProblem.TWO_PAYLOADS, ReadProblem.BAD_BASE64):
            if file.listed is None or characters <= (file.listed.size or 0) <= 4 * characters:
                return None
            return HostFault(f"{request} has a text beside its blob, and it takes the text", fixes.PAYLOAD)
        if read.problem in _NO_BYTES:
            return HostFault(f"{request} {_NO_BYTES[read.problem]}", fixes.PAYLOAD)
        return None

    def own_items(self, uri: str, contents: list[Json]) -> list[Json]:
        """The items of a read that this host takes for the file."""
        wanted = uris.canonical(uri)
        return [item for item in contents if uris.canonical(string(item, "uri") or "") == wanted]

    def frontmatter_fault(self, evidence: Evidence) -> HostFault | None:
        document = evidence.context.document
        if document is None:
            return None
        if self.profile.is_tested:
            for reader, loss in evidence.context.yaml_losses.items():
                if reader == self.profile.name:
                    return HostFault(f"in its SKILL.md, {loss.why}", Remedy(loss.fix, fixes.YAML_RULES))
            return None
        if document.problem and document.problem.kind is not ProblemKind.LIMIT:
            return HostFault(
                f"its frontmatter cannot be read ({shorten(document.problem.message, 100)})", fixes.FIELD
            )
        if document.fields is not None and document.fields != evidence.entry.frontmatter:
            path = next(differences(evidence.entry.frontmatter, document.fields)).path
            return HostFault(f"`{show_path(path)}` in its SKILL.md is not as the entry lists it", fixes.FIELD)
        return None

    def loss(self, extent: Extent, fault: HostFault, file: str | None = None) -> Loss:
        if self.profile.all_or_nothing:
            extent = Extent.EVERY_SKILL
        return Loss(self.profile.name, extent, fault.reason, fault.remedy, file)


def _has_payload(item: Json) -> bool:
    return string(item, "text") is not None or string(item, "blob") is not None
