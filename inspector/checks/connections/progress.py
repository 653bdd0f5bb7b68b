"""How far a host came on one connection."""

from functools import cached_property

from inspector.checks.hosts.profile import Profile, profiles
from inspector.model import uris
from inspector.model.evidence.recording import OPENINGS, HostConnection
from inspector.model.results.result import FileResult, Result, SkillResult
from inspector.model.results.timeline import Reach
from inspector.model.text import count, shorten
from inspector.model.values import member


class HostProgress:
    def __init__(self, result: Result, visit: HostConnection) -> None:
        self.result = result
        self.capture = result.capture
        self.visit = visit

    @cached_property
    def profile(self) -> Profile | None:
        """The host that goes by this name, if one is known."""
        return next(
            (host for host in profiles().values() if host.client_name == self.visit.client_name), None
        )

    @cached_property
    def files(self) -> tuple[str, ...]:
        reads = (request for request in self.visit.requests if request.method == "resources/read")
        return tuple(dict.fromkeys(request.uri for request in reads if request.uri))

    @cached_property
    def by_exchange(self) -> dict[int | None, tuple[SkillResult, FileResult]]:
        """The reads that were judged."""
        return {
            skill.skill.reads[file.uri].reply.exchange: (skill, file)
            for skill in self.result.skills
            for file in skill.files
            if file.uri in skill.skill.reads
        }

    @cached_property
    def skill_files(self) -> set[str]:
        """The canonical URIs of the files of skills that it asked for."""
        known = {uris.canonical(file.uri) for skill in self.result.skills for file in skill.files}
        asked = map(uris.canonical, self.files)
        return {uri for uri in asked if uri in known or uri.endswith(f"/{uris.SKILL_FILE}")}

    def read_of(self, skill: SkillResult) -> list[FileResult]:
        return [file for file in skill.files if uris.canonical(file.uri) in self.skill_files]

    @property
    def is_open(self) -> bool:
        return self.visit.ending is None

    @cached_property
    def reach(self) -> Reach:
        if self.skill_files:
            return Reach.READ
        if self.visit.asked_for_skills:
            return Reach.ASKED
        if self.capture.handshake or any(request.method not in OPENINGS for request in self.visit.requests):
            return Reach.NEVER_ASKED
        return Reach.NOT_CONNECTED

    @property
    def summary(self) -> str:
        if self.reach is Reach.NOT_CONNECTED and self.is_open:
            return "has not connected so far"
        if self.reach is Reach.NOT_CONNECTED:
            return "did not get connected"
        if self.reach is Reach.NEVER_ASKED and self.visit.gaps:
            return "did not ask for skills in the part that is recorded"
        if self.reach is Reach.NEVER_ASKED and self.is_open:
            return "has not asked for skills so far"
        if self.reach is Reach.NEVER_ASKED:
            return "never asked for skills"
        if self.reach is Reach.ASKED:
            return f"{self._listed} and read no file"
        read = count(len(self.skill_files), "file")
        total = len({file.uri for skill in self.result.skills for file in skill.files})
        if self.capture.listed_whole and total >= len(self.skill_files):
            read = f"{len(self.skill_files):,} of {count(total, 'file')}"
        if not self.visit.asked_for_skills:
            return f"read {read} without asking for skills"
        return f"{self._listed} and read {read}"

    @property
    def _listed(self) -> str:
        pages = self.capture.pages
        if not pages:
            return "asked for skills without listing them"
        if pages[0].failure:
            return "asked for the listing, got none,"
        listed = f"listed {count(len(self.capture.skills) + len(self.capture.left_out), 'skill')}"
        if pages[-1].failure or member(pages[-1].result, "nextCursor") is not None:
            return f"{listed}, stopped at page {len(pages):,},"
        return listed

    @property
    def stopped(self) -> str:
        requests = self.visit.requests
        last = "It sent no request."
        if requests:
            last = f"Its last request was `{requests[-1].method}`."
        if requests and requests[-1].uri:
            last = f"Its last request was `{requests[-1].method}` for `{shorten(requests[-1].uri, 200)}`."
        ending = self.visit.ending or "No end is recorded: it is still connected, or the relay was killed."
        return " ".join([last, ending, *self.visit.gaps])
