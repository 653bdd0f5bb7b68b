"""How far a host got in one connection."""

from functools import cached_property

from inspector.checks.connections.clients import KnownClient, anonymous_hosts, recognise
from inspector.checks.hosts.host import Host
from inspector.model import uris
from inspector.model.evidence.recording import HANDSHAKE_METHODS, HostConnection, RecordedRequest
from inspector.model.results.findings import Severity
from inspector.model.results.result import FileResult, Result, SkillResult
from inspector.model.results.timeline import Reach
from inspector.model.text import count, shorten
from inspector.model.values import member


class HostProgress:
    """What a host requested in one recorded connection, and what it received."""

    def __init__(self, result: Result, connection: HostConnection) -> None:
        self.result = result
        self.capture = result.capture
        self.connection = connection

    @cached_property
    def client(self) -> KnownClient | None:
        return recognise(self.connection)

    @property
    def host(self) -> Host | None:
        return self.client.profile if self.client else None

    @property
    def recognised_as(self) -> str:
        """Which host it is, if that takes more than its name to tell."""
        if self.client is None or self.client.habit is None:
            return ""
        if self.connection.client_name in self.client.names:
            return f"probably {self.client.title}"
        return f"behaves like the {self.client.title}"

    @property
    def possible_hosts(self) -> list[Host]:
        return [self.host] if self.host else anonymous_hosts()

    @property
    def has_skills_off(self) -> bool:
        """Whether a host that declares the extension when it uses skills did not declare it."""
        host = self.host
        if host is None or self.connection.declares_extension:
            return False
        return host.is_tested and host.declares_extension

    @property
    def will_not_ask(self) -> bool:
        """Whether this host, at this version and with its settings, asks no server for skills."""
        if self.client is None:
            return False
        return self.has_skills_off or self.client.is_known_not_to_ask(self.connection.client_version)

    @property
    def may_not_ask(self) -> bool:
        """Whether the host would probably not ask a faultless server for skills either."""
        if self.client is None:
            return False
        return self.has_skills_off or not self.client.is_reported_to_ask(self.connection.client_version)

    @cached_property
    def errors(self) -> int:
        findings = self.result.findings
        return sum(finding.severity is Severity.ERROR and not finding.incomplete for finding in findings)

    @cached_property
    def files(self) -> tuple[str, ...]:
        reads = (request for request in self.connection.requests if request.method == "resources/read")
        return tuple(dict.fromkeys(request.uri for request in reads if request.uri))

    @cached_property
    def by_exchange(self) -> dict[int | None, tuple[SkillResult, FileResult]]:
        """The skill and file result of each read, by the number of its exchange in the recording."""
        return {
            skill.skill.reads[file.uri].reply.exchange: (skill, file)
            for skill in self.result.skills
            for file in skill.files
            if file.uri in skill.skill.reads
        }

    @cached_property
    def skill_files(self) -> set[str]:
        """The canonical URIs of the skill files that the host requested."""
        known = {uris.canonical(file.uri) for skill in self.result.skills for file in skill.files}
        asked = map(uris.canonical, self.files)
        return {uri for uri in asked if uri in known or uri.endswith(f"/{uris.SKILL_FILE}")}

    def files_read(self, skill: SkillResult) -> list[FileResult]:
        return [file for file in skill.files if uris.canonical(file.uri) in self.skill_files]

    @property
    def opened_every_skill(self) -> bool:
        """Whether it read from each skill. A skill that a host drops looks like one that it did not need."""
        return bool(self.result.skills) and all(self.files_read(skill) for skill in self.result.skills)

    @cached_property
    def unrecorded(self) -> list[RecordedRequest]:
        """The requests on the way to skills for which the recording has no result, even from a retry."""
        requests = self.connection.requests
        pages = {page.exchange for page in self.capture.pages}
        known = {(each.method, each.uri) for each in requests if not each.is_unrecorded}

        def is_missing(request: RecordedRequest) -> bool:
            if request.method in HANDSHAKE_METHODS:
                return self.capture.handshake is None
            if request.uri is None:
                return request.exchange in pages
            return (
                uris.canonical(request.uri) in self.skill_files and (request.method, request.uri) not in known
            )

        return [each for each in requests if each.is_unrecorded and is_missing(each)]

    @cached_property
    def reach(self) -> Reach:
        if self.skill_files:
            return Reach.READ
        if self.connection.asked_for_skills:
            return Reach.ASKED
        if self.capture.handshake or any(
            request.method not in HANDSHAKE_METHODS for request in self.connection.requests
        ):
            return Reach.NEVER_ASKED
        return Reach.NOT_CONNECTED

    @property
    def summary(self) -> str:
        is_open = self.connection.ending is None
        if self.reach is Reach.NOT_CONNECTED:
            return "has not connected so far" if is_open else "did not connect"
        if self.reach is Reach.NEVER_ASKED and self.connection.gaps:
            return "did not ask for skills in the part that is recorded"
        if self.reach is Reach.NEVER_ASKED:
            return "has not asked for skills so far" if is_open else "never asked for skills"
        if self.reach is Reach.ASKED:
            return f"{self._listed} and read no file"
        read = count(len(self.skill_files), "file")
        total = len({file.uri for skill in self.result.skills for file in skill.files})
        if self.capture.listed_whole and total >= len(self.skill_files):
            read = f"{len(self.skill_files):,} of {count(total, 'file')}"
        verb = "requested" if any(each.method == "resources/read" for each in self.unrecorded) else "read"
        if not self.connection.asked_for_skills:
            return f"{verb} {read} without asking for skills"
        return f"{self._listed} and {verb} {read}"

    @property
    def _listed(self) -> str:
        pages = self.capture.pages
        if not pages:
            return "asked for skills without listing them"
        is_unrecorded = any(each.method == "skills/list" for each in self.unrecorded)
        if pages[0].failure:
            return f"asked for the listing, {'with no result recorded' if is_unrecorded else 'got none'},"
        listed = f"listed {count(len(self.capture.skills) + len(self.capture.left_out), 'skill')}"
        if is_unrecorded:
            return f"{listed}, with no result recorded for page {len(pages):,},"
        if pages[-1].failure or member(pages[-1].result, "nextCursor") is not None:
            return f"{listed}, stopped at page {len(pages):,},"
        return listed

    @property
    def stopped(self) -> str:
        requests = self.connection.requests
        last = "It sent no request."
        if requests:
            uri = f" for `{shorten(requests[-1].uri, 200)}`" if requests[-1].uri else ""
            last = f"Its last request was `{requests[-1].method}`{uri}."
        ending = (
            self.connection.ending or "No end is recorded: it is still connected, or the relay was killed."
        )
        return " ".join([last, ending, *self.connection.gaps])
