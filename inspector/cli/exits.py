"""Exit statuses. Scripts depend on them."""

from collections.abc import Iterable
from enum import IntEnum

from inspector.model.results.result import Verdict


class Exit(IntEnum):
    PASSED = 0
    FAILED = 1
    USAGE = 2
    INCOMPLETE = 3


def exit_for(verdicts: Iterable[Verdict]) -> Exit:
    """Return the exit status for these verdicts. Failed takes precedence over incomplete."""
    found = set(verdicts)
    if Verdict.FAILED in found:
        return Exit.FAILED
    if Verdict.INCOMPLETE in found:
        return Exit.INCOMPLETE
    return Exit.PASSED
