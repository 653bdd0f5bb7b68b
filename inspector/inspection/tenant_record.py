"""Remembers a failed check against other tenants, so that no run passes until that check is repeated."""

import asyncio
from dataclasses import dataclass, replace

from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.tenants import OVERDUE
from inspector.store.history import History


@dataclass
class TenantRecord:
    """How one session stands with the other tenants of its URL."""

    has_others: bool = False  # without them, the check cannot be repeated
    has_failed: bool | None = None  # `None` until this session is checked; then only the history knows

    async def marked(self, capture: Capture, history: History | None) -> Capture:
        """Return the capture of a run without that check, marked as overdue if the last check failed."""
        if not self.has_others or capture.tenants:
            return capture
        has_failed = self.has_failed
        if has_failed is None and history:
            has_failed = await asyncio.to_thread(_has_failed, history)
        return replace(capture, tenants=(OVERDUE,)) if has_failed else capture


def _has_failed(history: History) -> bool:
    try:
        runs = history.standing().runs
    except (InputError, OSError):
        return False  # saving the run reports it
    return bool(runs and runs[0].tenants_fail)
