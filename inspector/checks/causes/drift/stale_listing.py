"""Why a listing disagrees with what the same server returns a moment later."""

from inspector.checks.causes.drift.mismatch import Mismatch
from inspector.checks.context import SkillContext
from inspector.model.results.findings import Cause

STALE_LISTING = Cause(
    "stale-listing",
    "The listing is stale: skills/get agrees with what is served, and skills/list does not",
    True,
    "Rebuild skills/list from the same data as skills/get, and lower its ttlMs if skills change often.",
    "The entry was requested again after the read.",
)
SHARED_URI = Cause(
    "shared-uri",
    "Two listed skills share this URI, and the server returns the other one",
    True,
    "Give each skill its own URI. A gateway in front of several servers must add a prefix for each.",
    "The listing has another entry with this URI, and the server's responses agree with that one.",
)


def outdated_entry(context: SkillContext) -> Cause:
    """Return the cause for an entry that both skills/get and the served files contradict."""
    if context.is_shadowed:
        return SHARED_URI
    return STALE_LISTING


def timing_cause(mismatch: Mismatch) -> Cause | None:
    """Return the cause that a second read, a duplicate entry or the reply to skills/get shows, if any."""
    row = mismatch.row
    again = mismatch.context.skill.rereads.get(row.uri)
    if again and again.digest not in (None, mismatch.read.digest):
        returned = "different bytes again"
        if again.digest == row.digest:
            returned = "the listed bytes"
        return Cause(
            "unstable-bytes",
            "The bytes change between reads",
            True,
            'Serve one version from every replica. If the file is generated, list the skill as "dynamic".',
            f"A second read returned {returned}.",
        )
    for other in mismatch.context.duplicates:
        theirs = other.entry.row_for(row.uri)
        if theirs and theirs.digest == mismatch.read.digest:
            return SHARED_URI
    fresh_row = mismatch.context.fresh_row(row.uri)
    if fresh_row and fresh_row.digest == mismatch.read.digest:
        return STALE_LISTING
    return None
