"""Finds the replies of a run that contradict its listing, as those of another replica would."""

from collections.abc import Iterator

from inspector.checks.replicas.answers import Question
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.entry_content import entry_text
from inspector.model.evidence.replies import NOT_FOUND_CODES
from inspector.model.values import member


def suspect_requests(capture: Capture) -> Iterator[Question]:
    for skill in capture.selected_skills():
        yield from suspects_in(skill)


def suspects_in(skill: Skill) -> Iterator[Question]:
    """Yield the requests for a skill that got other content than listed, or none."""
    if not skill.entry.dynamic:
        for uri in skill.rereads:
            read = skill.reads.get(uri)
            if read and (read.digest or read.reply.error_code in NOT_FOUND_CODES):
                yield "resources/read", uri
    if skill.fresh is None or skill.entry.uri is None:
        return
    fresh = member(skill.fresh.result, "skill")
    if skill.fresh.failure:
        is_suspect = skill.fresh.error_code in NOT_FOUND_CODES
    else:
        is_suspect = fresh is not skill.entry.raw and entry_text(fresh) != entry_text(skill.entry.raw)
    if is_suspect:
        yield "skills/get", skill.entry.uri
