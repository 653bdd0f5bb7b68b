"""Finds what a server's log says about one skill or file."""

import re
from collections.abc import Iterable, Sequence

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
_NO_TROUBLE = re.compile(r"\b(no|0|without) (error|warn|fail|skip)\w*|\w+[=:] ?(0|false|null|none)\b", re.I)
_ABOUT_LOADING = re.compile(r"skill|skip|ignor|exclud|omit", re.IGNORECASE)
_MOST_LINES = 3


def log_lines_naming(capture: Capture, names: Iterable[str], relative: Sequence[str] = ()) -> list[str]:
    """Return the first few log lines that report a problem and have one of the names as a whole word.

    A `relative` path does not count as the end of a longer one, which may be in another folder.
    """
    wanted = [name for name in (*names, *relative) if name]
    found: dict[str, None] = {}
    for line in f"{capture.startup_log}\n{capture.stderr}".splitlines():
        plain = without_colours(line).replace("\\", "/")
        for name in wanted:
            if name in plain and not _is_echo(line, capture) and _reports_on(plain, name, name in relative):
                found[shorten(without_colours(line).strip(), 300)] = None
    return list(found)[:_MOST_LINES]


def _is_echo(line: str, capture: Capture) -> bool:
    is_before_requests = capture.origin.transport == Transport.STDIO and line in capture.startup_log
    return bool(capture.direct_reads and not is_before_requests and _ECHO.search(line))


def _reports_on(line: str, name: str, is_relative: bool) -> bool:
    pattern = rf"(?<![\w-]){re.escape(name)}(?![\w-]|\.\w)"
    if is_relative:
        pattern = rf"(?<!\w/){pattern}"
    elif name.isalpha() and not _ABOUT_LOADING.search(line):
        pattern += "(?! [a-z])"  # an ordinary word, as in "config file not found"
    rest, matches = re.subn(pattern, "", line)
    return matches > 0 and _TROUBLE.search(_NO_TROUBLE.sub("", rest)) is not None
