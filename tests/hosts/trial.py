"""One server, as the real hosts and the inspector each see it."""

from dataclasses import dataclass

from inspector.checks.hosts import HOSTS
from inspector.model.results.result import Extent
from inspector.model.settings.target import Era
from tests.support import verify

WHOLE = "whole"
IN_PART = "in part"


@dataclass(frozen=True)
class Trial:
    case: object
    skill_count: int
    outcomes: dict  # by host
    result: object

    def really_loaded(self, host):
        loaded = self.outcomes[host]["loaded"]
        return {uri: IN_PART if lost_files else WHOLE for uri, lost_files in loaded.items()}

    def predicted(self, host):
        loaded = {}
        for verdict in self.result.hosts:
            if verdict.name == host:
                for skill in self.result.skills:
                    extent = verdict.extent(skill.key)
                    if extent in (None, Extent.PERHAPS):
                        loaded[skill.skill.entry.uri] = WHOLE
                    elif extent is Extent.FILE:
                        loaded[skill.skill.entry.uri] = IN_PART
        return loaded

    @property
    def misjudged(self):
        return [host for host in self.outcomes if self.really_loaded(host) != self.predicted(host)]

    @property
    def has_loss(self):
        return any(self._is_lost_by(host) for host in self.outcomes)

    def _is_lost_by(self, host):
        wholes = [*self.really_loaded(host).values()].count(WHOLE)
        return wholes < self.skill_count or bool(self.outcomes[host]["other_errors"])

    @property
    def is_silent_loss(self):
        flagged = {finding.rule for finding in self.result.findings if finding.severity != "note"}
        if self.result.verdict != "passed" or flagged - {"legacy-era-only", "dynamic-skill"}:
            return False
        # Each of these two warnings covers the hosts that it is about, and no loss of another host.
        hosts = [HOSTS[name] for name in self.outcomes]
        if "legacy-era-only" in flagged:
            hosts = [host for host in hosts if host.era is not Era.MODERN]
        if "dynamic-skill" in flagged:
            hosts = [host for host in hosts if host.loads_dynamic_skills]
        return any(self._is_lost_by(host.name) for host in hosts)

    @property
    def is_false_alarm(self):
        return self.case.conforms and self.result.verdict != "passed"

    def _reasons(self, host):
        verdicts = [verdict for verdict in self.result.hosts if verdict.name == host]
        return [(verdict.server_refusals, verdict.refusals, verdict.risks) for verdict in verdicts]

    def __str__(self):
        found = sorted({f"{finding.severity} {finding.rule}" for finding in self.result.findings})
        lines = [self.case.name, f"    we: {self.result.verdict}; {', '.join(found)}"]
        for host in self.misjudged or self.outcomes:
            outcome = self.outcomes[host]
            errors = [*outcome["errors"], *outcome["other_errors"]]
            errors += [error for lost in outcome["loaded"].values() for error in lost.values()]
            lines.append(f"    {host} loaded {self.really_loaded(host)}: {ascii(errors)[:300]}")
            if host in self.misjudged:
                lines.append(f"      we said {self.predicted(host)}: {self._reasons(host)}")
        return "\n".join(lines)


def run_trial(case, load_from):
    server = case.server()
    try:
        target = server.http()
        return Trial(case, server.skill_count, load_from(target.url, case.timeout), verify(target))
    finally:
        server.close()
