"""A user's approval or rejection of one version of a skill. No check reads a mark."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from inspector.model.frozen import frozen


class Decision(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"


class MarkState(StrEnum):
    """What a mark says about the skill as it is now."""

    APPROVED = "approved"
    REJECTED = "rejected"
    CHANGED = "changed"
    UNCONFIRMED = "unconfirmed"  # nothing is known to differ, but the run did not see all approved bytes

    @property
    def is_reviewed(self) -> bool:
        return self in (MarkState.APPROVED, MarkState.REJECTED)


@frozen(slots=True)
class ReviewMark:
    """One decision, with the digests that it is bound to. All its text is masked."""

    target: str  # the key under which the target's marks are stored
    target_name: str
    skill: str  # its key
    label: str
    decision: Decision
    note: str
    time: datetime
    listing: str  # a digest of the listed frontmatter and the manifest
    served: Mapping[str, str | None]  # each file's digest by path; `None` if it was not read
