"""Why a listing is out of step with what the same server says a moment later."""

from inspector.checks.causes.drift.mismatch import Mismatch
from inspector.checks.context import SkillContext
from inspector.model.results.findings import Cause

STALE_LISTING = Cause(
    "stale-listing",
    "The listing is stale: skills/get agrees with what is served, and skills/list does not",
    True,
    "Rebuild skills/list from the same data as skills/get, and lower its ttlMs if skills change often.",
    "A fresh entry was asked for after the read.",
)
SHARED_URI = Cause(
    "shared-uri",
    "Two listed skills share this URI, and the server answers for the other one",
    True,
    "Give each skill a URI of its own. A gateway over several servers must add a prefix for each.",
    "The listing has another entry with this URI, and the server's answers agree with that one.",
)


def outdated_entry(context: SkillContext) -> Cause:
    """For an entry that skills/get contradicts, in the way that the served files do."""
    if context.is_shadowed:
        return SHARED_URI
    return STALE_LISTING


def over_time(mismatch: Mismatch) -> Cause | None:
    row = mismatch.row
    again = mismatch.context.skill.rereads.get(row.uri)
    if again and again.digest not in (None, mismatch.read.digest):
        gave = "other bytes again"
        if again.digest == row.digest:
            gave = "the listed bytes"
        return Cause(
            "unstable-bytes",
            "The bytes change between reads",
            True,
            'Serve one version from every replica. If the file is generated, list the skill as "dynamic".',
            f"A second read gave {gave}.",
        )
    for namesake in mismatch.context.namesakes:
        theirs = namesake.entry.row_for(row.uri)
        if theirs and theirs.digest == mismatch.read.digest:
            return SHARED_URI
    fresh_row = mismatch.context.fresh_row(row.uri)
    if fresh_row and fresh_row.digest == mismatch.read.digest:
        return STALE_LISTING
    return None
