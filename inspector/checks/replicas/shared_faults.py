"""Separates the faults that every version has from the findings that only follow from mixing versions."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from inspector.model.results.findings import Cause, Finding
from inspector.model.results.result import FileResult, FileStatus, SkillResult, SkillStatus

CHANGED_MID_RUN = Cause(
    "changed-mid-run",
    "The server changed during the run, as in a deploy",
    False,
    "Verify again.",
    "The listing had changed by the end of the run, and the old one did not come back.",
)


def identity_of(finding: Finding) -> Hashable:
    return finding.rule, finding.skill, finding.file, finding.about


def shared_findings(by_version: Sequence[Sequence[Finding]]) -> list[Finding]:
    """Return the first version's findings that all have. A cause stays proven only if all have it too."""
    first, *others = by_version
    indexes = [{identity_of(finding): finding for finding in findings} for findings in others]
    shared = []
    for finding in first:
        alike = [index[identity_of(finding)] for index in indexes if identity_of(finding) in index]
        if len(alike) < len(indexes):
            continue
        names = {each.cause and each.cause.name for each in (finding, *alike)}
        shared.append(finding if len(names) == 1 else replace(finding, cause=None))
    return shared


def shared_result(by_version: Sequence[SkillResult]) -> SkillResult:
    """Return the result of a skill that differs between versions, which is never verified."""
    first, *others = by_version
    findings = shared_findings([result.findings for result in by_version])
    causes = {finding.file: finding.cause for finding in reversed(findings)}

    def shared_file(file: FileResult) -> FileResult:
        alike = [result.file(file.uri) for result in others]
        if file.status.failed and all(each and each.status is file.status for each in alike):
            return replace(file, cause=file.cause and causes.get(file.uri))
        if others and all(
            each and (each.status, each.served) == (file.status, file.served) for each in alike
        ):
            return file
        return replace(file, status=FileStatus.UNCHECKED, cause=None, recovery=None)

    drifting = [{field.path for field in result.drift} for result in others]
    lost = [{(loss.host, loss.extent) for loss in result.losses} for result in others]
    return replace(
        first,
        status=SkillStatus.UNCHECKED,
        varies=True,
        files=tuple(map(shared_file, first.files)),
        findings=tuple(findings),
        drift=tuple(field for field in first.drift if all(field.path in paths for paths in drifting)),
        losses=tuple(loss for loss in first.losses if all((loss.host, loss.extent) in own for own in lost)),
    )


def with_cause(result: SkillResult, cause: Cause, lasting: Collection[Hashable]) -> SkillResult:
    """Return the result with `cause` for each finding that is not one of the `lasting` ones."""
    findings = caused_by(result.findings, cause, lasting)
    explained = {finding.file for finding in findings if finding.cause is cause}
    return replace(
        result,
        findings=tuple(findings),
        files=tuple(replace(file, cause=cause) if file.uri in explained else file for file in result.files),
        drift=tuple(
            replace(field, cause=cause) if result.skill.skill_file_uri in explained else field
            for field in result.drift
        ),
    )


def caused_by(findings: Sequence[Finding], cause: Cause, lasting: Collection[Hashable]) -> list[Finding]:
    return [
        finding if identity_of(finding) in lasting else replace(finding, cause=cause, fix=cause.fix)
        for finding in findings
    ]
