"""Finds what a server's log says about one skill or file."""

import re
from collections.abc import Iterable

from inspector.model.error_line import without_colours
from inspector.model.evidence.capture import Capture
from inspector.model.settings.target import Transport
from inspector.model.text import shorten

_TROUBLE = re.compile(
    r"skip|ignor|exclud|omit|drop|reject|refus|disabl|invalid|malformed|fail|error|warn|cannot|can't|couldn't"
    r"|unable|\bnot\b|missing|duplicate|conflict|exceed|too (large|long|big|many)|denied|unsupported",
    re.IGNORECASE,
)
# How a server logs that it refused one of our own requests.
_ECHO = re.compile(r"not found|unknown|no such|KeyError|404|skills/get|resources/read|://", re.IGNORECASE)
_MOST_LINES = 3


def log_lines_naming(capture: Capture, names: Iterable[str]) -> list[str]:
    """Return the first few log lines that report a problem and have one of the names as a whole word."""
    wanted = [name for name in names if name]
    found: dict[str, None] = {}
    for line in f"{capture.startup_log}\n{capture.stderr}".splitlines():
        for name in wanted:
            if name in line and _reports_on(without_colours(line), name, capture):
                found[shorten(without_colours(line).strip(), 300)] = None
    return list(found)[:_MOST_LINES]


def _reports_on(line: str, name: str, capture: Capture) -> bool:
    is_before_requests = capture.origin.transport == Transport.STDIO and line in capture.startup_log
    if capture.direct_reads and not is_before_requests and _ECHO.search(line):
        return False
    rest, matches = re.subn(rf"(?<![\w-]){re.escape(name)}(?![\w-]|\.\w)", "", line)
    return matches > 0 and _TROUBLE.search(rest) is not None
