"""The definition of a rule, and the links to the specifications."""

from collections.abc import Iterable, Sequence

from inspector.model import text
from inspector.model.evidence.capture import Skill
from inspector.model.evidence.replies import Reply
from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause, Finding, Part, Severity

SKILLS_SPEC = "https://github.com/modelcontextprotocol/ext-skills/blob/2905a4c7eca759de7c22f9fe3ff6fbbe1ccfcce9/specification/stable/skills.mdx"
NEGOTIATION_SPEC = f"{SKILLS_SPEC}#capability-negotiation"
BASE_SPEC = "https://modelcontextprotocol.io/specification/2026-07-28"
INDEX_PROPOSAL = "https://github.com/agentskills/agentskills/blob/08cd5a4720e70bc0507455c422f39d18d5c5adca/docs/well-known-uri.mdx"
FORMAT_SPEC = "https://agentskills.io/specification"


@frozen
class Rule:
    """A kind of problem. `reason` says why it matters, and `spec` links to where that is specified."""

    name: str
    severity: Severity
    title: str
    reason: str
    fix: str
    spec: str
    incomplete: bool = False  # reports what could not be checked: exit status 3, not 1
    verdict_only: bool = False  # affects the run's verdict, but not the skill's status
    spans_targets: bool = False  # comes from checking the targets of one run against each other
    may_be_temporary: bool = False  # another run may not find it, so the window offers to try again

    def finding(
        self,
        message: str,
        *,
        skill: Skill | None = None,
        file: str | None = None,
        line: int | None = None,
        cause: Cause | None = None,
        fix: str | None = None,
        count: int = 1,
        evidence: str = "",
        reply: Reply | None = None,
        about: str = "",
        difference: str = "",
        parts: Iterable[Part] = (),
    ) -> Finding:
        if cause:
            fix = fix or cause.fix
        if skill:
            reply = reply or skill.listed_in
        return Finding(
            rule=self.name,
            severity=self.severity,
            message=message,
            fix=fix or self.fix,
            skill=skill.key if skill else None,
            file=file,
            line=line,
            cause=cause,
            count=count,
            evidence=evidence,
            reply=reply,
            incomplete=self.incomplete,
            about=about,
            difference=difference,
            parts=tuple(parts),
        )

    def finding_for_files(self, message: str, files: Sequence[str | None]) -> Finding:
        """Return one finding for several files with the same problem. `message` describes the first."""
        if len(files) > 1:
            message += f" The same rule applies to {text.count(len(files) - 1, 'more file')}."
        return self.finding(message, file=files[0], count=len(files), parts=map(Part, files))
