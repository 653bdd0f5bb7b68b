"""Judges each version of a server alone, so that nothing is blamed on replies that only disagree."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from inspector.checks.context import Catalog
from inspector.checks.replicas.captures import version_captures
from inspector.checks.replicas.shared_faults import (
    CHANGED_MID_RUN,
    caused_by,
    identity_of,
    shared_findings,
    shared_result,
    with_cause,
)
from inspector.checks.replicas.versions import Split
from inspector.model.evidence.capture import Capture
from inspector.model.frozen import frozen
from inspector.model.results.findings import Finding
from inspector.model.results.result import Extent, SkillResult

# A version's capture has only the files that were read from it, which says nothing about the server.
_UNREAD = "bytes-unavailable"


@frozen
class Assessment:
    """What the checks found in a capture, before hosts and the policy."""

    catalog: Catalog
    skills: list[SkillResult]
    server_findings: list[Finding]


# Runs the checks on a capture: on all its skills, or on those with the given URIs.
Assess = Callable[[Capture, Collection[str] | None], Assessment]


def shared_assessment(capture: Capture, split: Split, assess: Assess) -> Assessment:
    """Return the findings that every version has. A version without any skills has no say."""
    captures = version_captures(capture, split)
    offering = [each for each in captures if each.skills] or captures
    first = assess(offering[0], None)
    assessments = [first, *(assess(each, split.skills) for each in offering[1:])]
    by_key = defaultdict(list)
    for assessment in assessments:
        for result in assessment.skills:
            by_key[result.key].append(result)
    skills = []
    for results in by_key.values():
        result = results[0]
        if result.skill.entry.uri in split.skills:
            result = shared_result(results)
        if result.varies and len(results) < len(assessments):
            # A skill that only some versions have cannot cost a host every skill for certain.
            losses = (loss for loss in result.losses if loss.extent is not Extent.EVERY_SKILL)
            result = replace(result, losses=tuple(losses))
        skills.append(result)
    findings = shared_findings([assessment.server_findings for assessment in assessments])
    return Assessment(first.catalog, skills, [finding for finding in findings if finding.rule != _UNREAD])


def with_change_as_cause(plain: Assessment, split: Split, assess: Assess) -> Assessment:
    """Give the findings that the new version does not have alone the cause `changed-mid-run`."""
    newest = assess(version_captures(plain.catalog.capture, split)[-1], split.skills)
    lasting = set(map(identity_of, _findings_in(newest)))
    skills = [
        with_cause(result, CHANGED_MID_RUN, lasting) if result.skill.entry.uri in split.skills else result
        for result in plain.skills
    ]
    return Assessment(plain.catalog, skills, caused_by(plain.server_findings, CHANGED_MID_RUN, lasting))


def _findings_in(assessment: Assessment) -> Iterator[Finding]:
    yield from assessment.server_findings
    for result in assessment.skills:
        yield from result.findings
