"""How a host that follows the extension reads a server. A subclass overrides what its host does differently.

Each `check_` method raises a `HostRefusal` at the first problem, as the host itself would.
"""

from collections.abc import Iterator, Sequence

from inspector.checks.hosts import fixes
from inspector.checks.hosts.evidence import NAME, Evidence, payload_length
from inspector.checks.hosts.profile import Assumption, Profile
from inspector.checks.hosts.refusals import (
    HostRefusal,
    assuming,
    bad_uri,
    check_description_length,
    check_extension_declared,
    check_manifest,
    check_schema,
    misnamed,
    outside_skill,
    refusal_from,
    show_uri,
)
from inspector.checks.schema import HANDSHAKE_METHOD, needed_input
from inspector.content.frontmatter import ProblemKind, host_parsers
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
from inspector.model.evidence.entry import Entry, ManifestRow
from inspector.model.evidence.replies import Read, ReadProblem, Reply
from inspector.model.results.result import Extent, FileResult, Loss, LossFix
from inspector.model.settings.target import Era
from inspector.model.text import shorten, show_size
from inspector.model.values import Json, differences, items, member, show_path, show_value, string

_READ_PROBLEMS = {
    ReadProblem.NO_CONTENTS: "has no contents",
    ReadProblem.NO_PAYLOAD: "has neither text nor blob",
    ReadProblem.BAD_BASE64: "has a blob that is not base64",
    ReadProblem.BAD_TEXT: "has text with a lone surrogate",
}


class Host(Profile):
    """A host's settings, with the checks that the host applies to a server."""

    reads_index = False  # it finds skills in a draft's index, and not with `skills/list`
    needs_tools = False  # it drops a server that does not answer `tools/list` with a result

    def loss(
        self, extent: Extent, refusal: HostRefusal, skill: str | None = None, file: str | None = None
    ) -> Loss:
        if self.all_or_nothing and extent is not Extent.PERHAPS:
            extent = Extent.EVERY_SKILL
        reason = refusal.reason
        is_certain = refusal.rests_on not in self.unconfirmed
        # A skill's reason stays as it is, so that reports can show it once for all hosts.
        if not is_certain and extent is Extent.EVERY_SKILL:
            reason += f" (it is not confirmed {refusal.rests_on})"
        return Loss(self.name, extent, reason, refusal.fix, skill, file, is_certain)

    # The handshake and the listing

    def check_connection(self, handshake: Handshake) -> None:
        self.check_handshake(handshake)
        self.check_declaration(handshake)

    def check_handshake(self, handshake: Handshake) -> None:
        method = HANDSHAKE_METHOD[handshake.era]
        result = handshake.reply.result
        check_schema(result, self.results[handshake.era][method], f"in the result of {method}, ")
        is_supported = handshake.era is Era.LEGACY or MODERN_REVISION in items(result, "supportedVersions")
        if self.is_tested and not is_supported:
            raise HostRefusal(f"`supportedVersions` does not include {MODERN_REVISION}", fixes.VERSIONS)

    def era_used(self, handshake: Handshake | None) -> Era:
        """Return the era that the host uses: the legacy one if it falls back from `server/discover`."""
        if handshake is None or (self.era is Era.AUTO and refusal_from(self.check_handshake, handshake)):
            return Era.LEGACY
        return handshake.era

    def check_declaration(self, handshake: Handshake) -> None:
        check_extension_declared(handshake)

    def check_reply(
        self,
        reply: Reply,
        handshake: Handshake | None,
        method: str,
        request: str = "",
        fix: LossFix = fixes.SCHEMA,
    ) -> None:
        """Check a reply against the host's schema for `method`. `request` names the request in messages."""
        request = request or method
        era = self.era_used(handshake)
        if method != "resources/read" and needed_input(reply) and self.refuses_input_required(era):
            raise HostRefusal(f"{method} answers `input_required`", fixes.NO_INPUT)
        if not reply.failure:
            check_schema(reply.result, self.results[era][method], f"in the result of {request}, ", fix)
        elif reply.failure.answered:  # with no answer, we do not know what the host would get
            error = shorten(str(reply.failure), 100).rstrip(".")
            raise HostRefusal(f"{request} fails ({error})", fixes.ANSWER)

    def refuses_input_required(self, era: Era) -> bool:
        """Return whether the host fails on `input_required` from a method that may not ask for input."""
        return self.is_tested

    def listing_refusals(self, capture: Capture) -> Iterator[HostRefusal]:
        """Yield each reason why the host would reject the whole listing."""
        for stray in capture.strays:
            if stray.kind in self.refused_responses:
                fix = fixes.RESPONSE_BOM if stray.kind is StrayKind.BOM else fixes.RESPONSE
                yield HostRefusal(f"it discards a response with {RESPONSE_FLAWS[stray.kind]}", fix)
        for page in capture.pages:
            if refusal := refusal_from(self.check_reply, page, capture.handshake, "skills/list"):
                yield refusal
                return
        if self.limits.pages is not None and len(capture.pages) > self.limits.pages:
            yield HostRefusal(f"it reads at most {self.limits.pages:,} pages of the listing", fixes.PAGES)
        if self.refuses_cursors(capture.pages):
            yield HostRefusal("the listing returns the same cursor twice", fixes.PAGES, Assumption.CHECKS)

    def refuses_cursors(self, pages: Sequence[Reply]) -> bool:
        cursors = [string(page.result, "nextCursor") for page in pages]
        return len(set(cursors)) < len(cursors)

    def index_losses(self, capture: Capture, index: Reply | None) -> Iterator[Loss]:
        """For a host that `reads_index`, yield what it loses by the index that its client check read."""
        return iter(())

    # An entry

    def entry_loss(self, skill: Skill) -> Loss | None:
        refusal = refusal_from(self.check_entry, skill.entry)
        if refusal is None:
            return None
        refusal.rests_on = Assumption.CHECKS
        extent = self.invalid_entry_loses if skill.found is Found.LISTED else Extent.SKILL
        return self.loss(extent, refusal, skill.key)

    def check_entry(self, entry: Entry) -> None:
        check_schema(entry.raw, self.entry_schema, "in its entry, ")
        self.check_fields(entry.raw["frontmatter"])
        self.check_uris(entry)

    def check_fields(self, fields: dict[str, Json]) -> None:
        if not NAME.accepts(fields["name"]):
            reason = f"the name {show_value(fields['name'])} must be {NAME.expected}"
            raise HostRefusal(reason, fixes.OF_FIELD["name"])
        check_description_length(fields["description"])

    def check_uris(self, entry: Entry) -> None:
        uri = entry.uri or ""
        if uris.segments(uri)[-2:] != [entry.name, uris.SKILL_FILE]:
            raise misnamed(entry)
        for row in entry.rows:
            if not uris.relative_path(entry.root or "", row.uri):
                raise outside_skill(row.uri)
        check_manifest(entry, [uris.canonical(row.uri) for row in entry.rows], uris.canonical(uri))

    # A skill and its files

    def skill_losses(self, evidence: Evidence) -> list[Loss]:
        """Return the first loss of the whole skill, or else a loss for each unusable file."""
        skill = evidence.skill
        of_files = []
        try:
            # If the inspector built the entry and it has no frontmatter, the problem is in the SKILL.md.
            if evidence.context.is_entry_from_server or evidence.entry.frontmatter is not None:
                if not evidence.has_ordinary_entry and (loss := self.entry_loss(skill)):
                    if not loss.is_certain:
                        self.check_skill(evidence)  # a limit would settle it
                    return [loss]
                self.check_skill(evidence)
                of_files = list(self.file_losses(evidence))
                for loss in of_files:
                    if loss.extent is Extent.SKILL:
                        return [loss]
            self.check_frontmatter(evidence)
        except HostRefusal as refusal:
            return [self.loss(Extent.SKILL, refusal, skill.key)]
        return of_files

    def check_skill(self, evidence: Evidence) -> None:
        limits = self.limits
        if evidence.entry.dynamic and not self.loads_dynamic_skills:
            raise HostRefusal("it does not load dynamic skills", fixes.DYNAMIC)
        if limits.files is not None and len(evidence.files) > limits.files:
            raise HostRefusal(f"it accepts at most {limits.files:,} files in a skill", fixes.SKILL_SIZE)
        if limits.skill_bytes is not None and sum(evidence.sizes) > limits.skill_bytes:
            raise HostRefusal(
                f"it accepts at most {show_size(limits.skill_bytes)} in a skill", fixes.SKILL_SIZE
            )
        if limits.file_bytes is None and limits.skill_file_bytes is None:
            return
        for file, size in zip(evidence.files, evidence.sizes, strict=True):
            limit = limits.file_bytes
            if file.uri == evidence.context.skill_file:
                limit = limits.skill_file_bytes or limit
            if limit is not None and size > limit:
                raise bad_uri(file.path, f"is over its limit of {show_size(limit)}", fixes.SKILL_SIZE)

    def file_losses(self, evidence: Evidence) -> Iterator[Loss]:
        for file in evidence.unusual_files:
            if refusal := refusal_from(self.check_file, evidence, file):
                extent = Extent.SKILL if file.uri == evidence.context.skill_file else self.bad_file_loses
                yield self.loss(extent, refusal, evidence.skill.key, file.uri)

    def check_file(self, evidence: Evidence, file: FileResult) -> None:
        read = evidence.skill.reads.get(file.uri)
        if read is None or read.problem is ReadProblem.INPUT_REQUIRED:
            return
        if evidence.is_from_server or read.reply.failure:
            request = f"the read of {show_uri(file.path)}"
            self.check_reply(read.reply, evidence.handshake, "resources/read", request)
            if read.reply.failure:
                return
            self.check_contents(file, read)
        row = evidence.entry.row_for(file.uri)
        if row is None or read.digest is None:
            return
        with assuming(Assumption.CHECKS):
            if read.digest != row.digest:
                raise bad_uri(file.path, "does not match its listed digest", fixes.MANIFEST)
            if read.size != self.listed_size(row):
                raise bad_uri(file.path, "does not match its listed size", fixes.MANIFEST)

    def listed_size(self, row: ManifestRow) -> int | None:
        return row.size

    def check_contents(self, file: FileResult, read: Read) -> None:
        request = f"the read of {show_uri(file.path)}"
        contents = items(read.reply.result, "contents")
        if not contents:
            raise HostRefusal(f"{request} {_READ_PROBLEMS[ReadProblem.NO_CONTENTS]}", fixes.READ_ITEMS)
        if len(contents) > 1 and self.needs_one_item_per_read:
            reason = f"{request} has {len(contents):,} items, and it accepts only one"
            raise HostRefusal(reason, fixes.READ_ITEMS)
        own = self.items_for(read)
        if not own:
            returned = show_uri(str(member(contents[0], "uri")))
            raise HostRefusal(
                f"{request} returns a different URI, {returned}", fixes.READ_URI, Assumption.CHECKS
            )
        if self.is_tested and not all(map(_has_payload, contents)):
            raise HostRefusal(f"an item in {request} {_READ_PROBLEMS[ReadProblem.NO_PAYLOAD]}", fixes.PAYLOAD)
        # Hosts ignore the blob of an item that also has text.
        characters = payload_length(own[0], "text")
        if characters is not None and read.problem in (ReadProblem.TWO_PAYLOADS, ReadProblem.BAD_BASE64):
            if file.listed and not characters <= (file.listed.size or 0) <= 4 * characters:
                raise HostRefusal(f"{request} has both text and a blob, and it uses the text", fixes.PAYLOAD)
        elif read.problem in _READ_PROBLEMS:
            raise HostRefusal(f"{request} {_READ_PROBLEMS[read.problem]}", fixes.PAYLOAD)

    def items_for(self, read: Read) -> list[Json]:
        """Return the items in a read's `contents` that the host matches to the requested URI."""
        wanted = self.uri_key(read.uri)
        contents = items(read.reply.result, "contents")
        return [item for item in contents if self.uri_key(string(item, "uri") or "") == wanted]

    def uri_key(self, uri: str) -> str:
        """Return a URI in the form that the host uses to compare the requested and the returned URI."""
        return uris.canonical(uri)

    def check_frontmatter(self, evidence: Evidence) -> None:
        document = evidence.context.document
        if document is None:
            return
        if self.yaml_parser:
            failure = evidence.context.yaml_losses.get(self.yaml_parser)
            if failure:
                raise HostRefusal(f"in its SKILL.md, {failure.why}", LossFix(failure.fix, fixes.YAML_RULES))
        elif document.problem and document.problem.kind is not ProblemKind.LIMIT:
            reason = f"its frontmatter cannot be read ({shorten(document.problem.message, 100)})"
            raise HostRefusal(reason, fixes.FIELD, Assumption.CHECKS)
        elif document.fields is not None and evidence.entry.frontmatter not in (None, document.fields):
            path = next(differences(evidence.entry.frontmatter, document.fields)).path
            reason = f"`{show_path(path)}` in its SKILL.md differs from the listing"
            raise HostRefusal(reason, fixes.FIELD, Assumption.CHECKS)


class RefreshingHost(Host):
    """A host that requests `skills/get` before it loads a skill, and uses that entry from then on."""

    def skill_losses(self, evidence: Evidence) -> list[Loss]:
        """Return the skill's losses. Its files are checked against `skills/get`, not against the listing."""
        reply = evidence.skill.fresh
        if reply is None or evidence.has_ordinary_get:
            return super().skill_losses(evidence)
        if loss := self.entry_loss(evidence.skill):
            return [loss]
        if refusal := refusal_from(self._check_get, evidence, reply):
            return [self.loss(Extent.SKILL, refusal, evidence.skill.key)]
        if not reply.failure:
            evidence = evidence.with_entry(Entry.of(reply.result["skill"]))
        return super().skill_losses(evidence)

    def _check_get(self, evidence: Evidence, reply: Reply) -> None:
        self.check_reply(reply, evidence.handshake, "skills/get")
        if not reply.failure and (refusal := refusal_from(self.check_entry, Entry.of(reply.result["skill"]))):
            raise HostRefusal(f"it rejects the result of skills/get: {refusal.reason}", refusal.fix)

    def check_frontmatter(self, evidence: Evidence) -> None:
        listed = evidence.entry.frontmatter
        document = evidence.context.document
        if document is None or self.yaml_parser is None or evidence.entry is evidence.context.entry:
            super().check_frontmatter(evidence)
        elif failure := host_parsers.losses(document, listed).get(self.yaml_parser):
            raise HostRefusal(f"in its SKILL.md, {failure.why}", LossFix(failure.fix, fixes.YAML_RULES))


def _has_payload(item: Json) -> bool:
    return string(item, "text") is not None or string(item, "blob") is not None
