"""What judging remembers, so that a skill is not judged anew after its preview, a fetch or a new policy.

It lasts as long as a run's blobs do, and holds one result for each skill and no bytes.
"""

import dataclasses
import weakref
from dataclasses import dataclass, field
from typing import Any

from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture
from inspector.model.results.result import SkillResult, SkillStatus

# No check of a skill reads these, unless it is one that `may_remember` refuses. Any other field counts.
UNSEEN_BY_SKILL_CHECKS = (
    "failure",
    "seconds",
    "pages",
    "listing_failure",
    "lookups",
    "probes",
    "looks",
    "resource_pages",
    "first_prompts",
    "undeclared_tools",
    "other_list_failures",
    "strays",
    "stderr",
    "recovered",
    "git",
    "edit_searches",
    "connections",
)
_SEEN_IN_PART = ("origin", "blobs", "skills", "secrets")


@dataclass
class _Memory:
    surroundings: object = None
    results: dict[str, SkillResult] = field(default_factory=dict)
    searches: dict[object, tuple[Any, ...]] = field(default_factory=dict)


_memories: weakref.WeakKeyDictionary[Blobs, _Memory] = weakref.WeakKeyDictionary()


def searches_in(blobs: Blobs) -> dict[object, tuple[Any, ...]]:
    """The changes that each search for listed bytes found."""
    return _memories.setdefault(blobs, _Memory()).searches


def results_for(capture: Capture) -> dict[str, SkillResult]:
    """By key, results that were reached in the same surroundings. Each holds only for its very `Skill`."""
    if capture.source:
        return {}  # a comparison with the disk rests on the reads of all skills
    surroundings = _surroundings(capture)
    memory = _memories.setdefault(capture.blobs, _Memory())
    if memory.surroundings != surroundings:
        memory = _Memory(surroundings, searches=memory.searches)
        _memories[capture.blobs] = memory
    return memory.results


def may_remember(result: SkillResult) -> bool:
    """Why a file, a field or a request failed may show only when the whole run is in."""
    if result.drift or any(read.reply.failure for read in result.skill.reads.values()):
        return False
    return result.status is not SkillStatus.FAILED or not any(file.status.failed for file in result.files)


def _surroundings(capture: Capture) -> object:
    """All that the result of a skill can rest on, beside the skill itself."""
    whole = [
        getattr(capture, part.name)
        for part in dataclasses.fields(capture)
        if part.name not in UNSEEN_BY_SKILL_CHECKS + _SEEN_IN_PART
    ]
    entries = [skill.entry for skill in capture.skills]
    return whole, capture.origin.kind, entries, frozenset(capture.secrets)
