"""Finds the line of a log that says what went wrong. It is seldom the last one."""

import re
from collections.abc import Sequence

SEARCHED_LINES = 500

_SEARCHED_CHARACTERS = 400
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# The first of these counts, since a compiler's later errors often follow from it.
_OF_A_COMPILER = re.compile(
    r"\S.*[\d)\]]( ?[:-])? (fatal )?(error|ERROR)( [A-Z]+\d+)?: "  # tsc, gcc, javac, dotnet, esbuild
    r"|error(\[E\d+\]| TS\d+): |(✘|X) \[ERROR\] |\S+\.go:\d+:\d+: |\[ERROR\] \S+:\[\d+,\d+\] "
)
# The last of these counts: the program lived through the earlier ones, or they wrap it.
_OF_A_RUNTIME = re.compile(
    r"(Uncaught |Caused by: |Unhandled exception\. |Exception in thread \".*\" |\[cause\]: |\[|<ref \*\d+> )?"
    r"[\w.$]*(Error|Exception)( \[\w+\])?(: |$)"
    r"|panic: |(PHP )?(Fatal|Parse) error: |FATAL ERROR: |\S+\.rb:\d+:in .*\)$"
)
_TRACEBACK = "Traceback (most recent call last):"
_PANIC = re.compile(r"thread '.*'.* panicked at .*:$")
_COMPLAINT = re.compile(r"(?i)\b(error|fatal|failed|cannot|can't|not found|no such|denied|missing|invalid)\b")
_FILLER = re.compile(
    r"Node\.js v\d|Bun v\d|at .*[\d)]( \{)?$|\.\.\. \d+ |[\W_]*$|note: |\(Use `node |exit status \d|File \""
    r"|npm (notice|warn)|npm (error|ERR!)( (code|errno|syscall|path|command|workspace|location) |$)"
    r"|npm (error|ERR!) (A complete log|Lifecycle script)|ELIFECYCLE|error Command failed|info Visit "
    r"|g?make(\[\d+\])?: |error: could not compile|Found \d+ errors?"
)


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def telling_line(log: str) -> str:
    """Empty only for an empty log."""
    lines = log.splitlines()[-SEARCHED_LINES:]
    place = _telling_place(lines)
    if place is None:
        return ""
    return _bare(lines[place])


def telling_end(lines: Sequence[str], most: int) -> list[str]:
    """The last lines. If the telling one is not among them, it and the next few go first."""
    place = _telling_place(lines)
    if place is None or place >= len(lines) - most:
        return list(lines[-most:])
    start = lines[place : place + most // 2]
    return [*start, "…", *lines[len(lines) - (most - len(start) - 1) :]]


def _bare(line: str) -> str:
    # Python draws a margin beside the members of an exception group.
    return without_colours(line).strip().lstrip("|+ ")


def _telling_place(whole_lines: Sequence[str]) -> int | None:
    lines = [_bare(line)[:_SEARCHED_CHARACTERS] for line in whole_lines]
    written = [place for place, line in enumerate(lines) if line]
    said = [place for place in written if not _FILLER.match(lines[place])]
    for place in said:
        if _OF_A_COMPILER.match(lines[place]):
            return place
    thrown = [place for place in said if _OF_A_RUNTIME.match(lines[place])]
    thrown += _announced(whole_lines, lines, said)
    if thrown:
        return max(thrown)
    # After its first line, npm gives advice.
    advice = [place for place in said if lines[place].startswith(("npm error", "npm ERR!"))][1:]
    said = [place for place in said if place not in advice]
    complaints = [place for place in said if _COMPLAINT.search(lines[place])]
    labelled = [place for place in complaints if lines[place].lower().startswith(("error", "fatal"))]
    return max(labelled or complaints or said or written, default=None)


def _announced(whole_lines: Sequence[str], lines: list[str], said: list[int]) -> list[int]:
    """Errors that are known by what stands before them, whatever their own words."""
    found = []
    traceback_margin = None
    for place in said:
        margin = without_colours(whole_lines[place]).find(lines[place])
        if lines[place].endswith(_TRACEBACK):
            traceback_margin = margin
        elif traceback_margin is not None and margin <= traceback_margin:
            found.append(place)
            traceback_margin = None
        elif place and _PANIC.match(lines[place - 1]):
            found.append(place)
    return found
