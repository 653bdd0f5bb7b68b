"""The logs and callbacks that a connection shares with the front end that opened it."""

import asyncio
from collections.abc import Callable
from dataclasses import field

from inspector.model.evidence.traffic import RunMark, ServerLog, TrafficLog
from inspector.model.frozen import frozen


@frozen
class Monitor:
    traffic: TrafficLog = field(default_factory=TrafficLog)
    log: ServerLog = field(default_factory=ServerLog)
    notify: Callable[[str], None] = lambda _: None  # shows a message to the user
    open_browser: Callable[[str], None] | None = None  # `None` if no user is present to sign in
    expects_refusals: bool = False  # a refusal is an answer, and no reason to give up or to replace a token
    # Shared by targets, so that the user signs in to one at a time. They may also share a redirect port.
    browser_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def begin_run(self, title: str, started: float | None = None) -> RunMark:
        """Start a new run in both logs."""
        run = self.log.run = self.traffic.begin_run(title, started)
        return run
