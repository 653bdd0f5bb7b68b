"""One server, as the real readers and the inspector each see it."""

from dataclasses import dataclass

from inspector.model.results.result import Extent
from tests.support import verify

WHOLE = "whole"
IN_PART = "in part"


@dataclass(frozen=True)
class Trial:
    case: object
    skill_count: int
    outcomes: dict  # by reader
    result: object

    def really_loaded(self, reader):
        loaded = self.outcomes[reader]["loaded"]
        return {uri: IN_PART if lost_files else WHOLE for uri, lost_files in loaded.items()}

    def said_to_load(self, reader):
        loaded = {}
        for host in self.result.hosts:
            if host.name == reader:
                for skill in self.result.skills:
                    extent = host.extent(skill.key)
                    if extent in (None, Extent.PERHAPS):
                        loaded[skill.skill.entry.uri] = WHOLE
                    elif extent is Extent.FILE:
                        loaded[skill.skill.entry.uri] = IN_PART
        return loaded

    @property
    def misjudged(self):
        return [reader for reader in self.outcomes if self.really_loaded(reader) != self.said_to_load(reader)]

    @property
    def has_loss(self):
        return any(self._is_lost_by(reader) for reader in self.outcomes)

    def _is_lost_by(self, reader):
        wholes = [*self.really_loaded(reader).values()].count(WHOLE)
        return wholes < self.skill_count or bool(self.outcomes[reader]["asides"])

    @property
    def is_silent_loss(self):
        flagged = {finding.rule for finding in self.result.findings if finding.severity != "note"}
        # Every legacy server gets this warning, and none of these readers loses a skill by it.
        flagged.discard("legacy-era-only")
        if flagged == {"dynamic-skill"}:
            # That tells of the readers that take no dynamic skill, and of no other loss.
            return self._is_lost_by("typescript-sdk")
        return self.has_loss and self.result.verdict == "passed" and not flagged

    @property
    def is_false_alarm(self):
        return self.case.conforms and self.result.verdict != "passed"

    def _reasons(self, reader):
        hosts = [host for host in self.result.hosts if host.name == reader]
        return [(host.server_refusals, host.refusals, host.risks) for host in hosts]

    def __str__(self):
        found = sorted({f"{finding.severity} {finding.rule}" for finding in self.result.findings})
        lines = [self.case.name, f"    we: {self.result.verdict}; {', '.join(found)}"]
        for reader in self.misjudged or self.outcomes:
            outcome = self.outcomes[reader]
            errors = [*outcome["errors"], *outcome["asides"]]
            errors += [error for lost in outcome["loaded"].values() for error in lost.values()]
            lines.append(f"    {reader} loaded {self.really_loaded(reader)}: {ascii(errors)[:300]}")
            if reader in self.misjudged:
                lines.append(f"      we said {self.said_to_load(reader)}: {self._reasons(reader)}")
        return "\n".join(lines)


def run_trial(case, load_from):
    server = case.server()
    try:
        target = server.http()
        return Trial(case, server.skill_count, load_from(target.url, case.patience), verify(target))
    finally:
        server.close()
