"""Finds the line of a log that says what went wrong. It is seldom the last one."""

import re
from collections.abc import Sequence

SEARCHED_LINES = 500

_SEARCHED_CHARACTERS = 400
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# The first of these counts, since a compiler's later errors often follow from it.
_OF_A_COMPILER = re.compile(
    # tsc, gcc, javac, dotnet, esbuild. The file name tells these from a log line with a timestamp.
    r"\S.*\.[A-Za-z]\w*[:(][\d:,]+\)?( ?[:-])? (fatal )?(error|ERROR)( [A-Z]+\d+)?: "
    r"|error(\[E\d+\]| TS\d+): |(✘|X) \[ERROR\] |\S+\.go:\d+:\d+: |\[ERROR\] \S+:\[\d+,\d+\] "
)
# The last of these counts: the program lived through the earlier ones, or they wrap it.
_OF_A_RUNTIME = re.compile(
    r"(Uncaught |Caused by: |Unhandled exception\. |Exception in thread \".*\" |\[cause\]: |\[|<ref \*\d+> )?"
    r"[\w.$]*(Error|Exception)( \[\w+\])?(: |$)"
    r"|panic: |(PHP )?(Fatal|Parse) error: |FATAL ERROR: |\S+\.rb:\d+:in .*\)$"
)
_TRACEBACK = "Traceback (most recent call last):"
_DIRECT_CAUSE = "The above exception was the direct cause"
_PANIC = re.compile(r"thread '.*'.* panicked at .*:$")
_COMPLAINT = re.compile(r"(?i)\b(error|fatal|failed|cannot|can't|not found|no such|denied|missing|invalid)\b")
_LABELLED = re.compile(r"(?i)(\S+: )?(error|fatal)")
# A line that says of itself that the program goes on.
_HARMLESS = re.compile(
    r"(?i)[\W\dTZ]*(warn|warning|info|debug)\b|.*\b(optional|ignoring|skipping|continuing|falling back)\b"
)
_STARTED = re.compile(r"(?i)\b(server (has )?(started|ready)|(listening|running|serving) (on|at))\b")
_FILLER = re.compile(
    r"Node\.js v\d|Bun v\d|at .*[\d)]( \{)?$|\.\.\. \d+ |[\W_]*$|note: |\(Use `node |exit status \d|File \""
    r"|npm (notice|warn)|npm (error|ERR!)( (code|errno|syscall|path|command|workspace|location) |$)"
    r"|npm (error|ERR!) (A complete log|Lifecycle script)|ELIFECYCLE|error Command failed|info Visit "
    r"|g?make(\[\d+\])?: |error: could not compile|Found \d+ errors?"
)
_ABOUT_VARIABLES = re.compile(
    r"(?i:environment var|\benv[ _-]?var|api[ _-]?key|credentials)"
    r"|validation errors? for \w*(Settings|Config)"  # pydantic-settings
    r"|KeyError: '[A-Z][A-Z\d_]+'"
    # A name such as API_URL, but no error code or file name.
    r"|(?<![\w/\\])(?<!code: ')(?!ERR_)[A-Z][A-Z\d]*(_[A-Z\d]+)+(?![\w/\\\]]|\.\w)"
)
_READS_VARIABLE = re.compile(r"\b(os\.environ|getenv|process\.env)\b")
_SOURCE_LINES = 4  # Python and Node quote the failing line of code this close above the error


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


def fatal_error(log: str) -> str:
    """Return the error that ended the program, with its details and its direct causes.

    Earlier errors, which the program survived, and stack frames are left out.
    """
    lines = log.splitlines()[-SEARCHED_LINES:]
    place = _telling_place(lines)
    if place is None:
        return ""
    found = [line for line in map(_bare, lines[place:]) if _OF_A_RUNTIME.match(line) or _may_be_fatal(line)]
    # Python prints a cause above the traceback of the exception that it led to.
    for above in reversed(range(place)):
        if not _bare(lines[above]).endswith(_TRACEBACK):
            continue
        if above < 2 or not _bare(lines[above - 2]).startswith(_DIRECT_CAUSE):
            break
        found.append(telling_line("\n".join(lines[: above - 2])))
    return "\n".join(found)


def may_lack_a_variable(log: str) -> bool:
    """Return whether the fatal error points to an environment variable, or the log names no error at all."""
    lines = log.splitlines()[-SEARCHED_LINES:]
    place = _telling_place(lines)
    if place is None or _ABOUT_VARIABLES.search(fatal_error(log)):
        return True
    if any(map(_READS_VARIABLE.search, lines[max(0, place - _SOURCE_LINES) : place])):
        return True
    line = _bare(lines[place])[:_SEARCHED_CHARACTERS]
    is_error = any(pattern.match(line) for pattern in (_OF_A_COMPILER, _OF_A_RUNTIME, _LABELLED))
    return not is_error and _TRACEBACK not in log


def _may_be_fatal(line: str) -> bool:
    start = line[:_SEARCHED_CHARACTERS]
    return not _FILLER.match(start) and not _HARMLESS.match(start)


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
    # The program survived whatever came before it said that it was up.
    starts = [place for place in said if _is_start(whole_lines[place]) and place not in thrown]
    start = max(starts, default=0)
    if thrown and max(thrown) >= start:
        return max(thrown)
    said = [place for place in said if place >= start]
    last_resort = said or written
    said = [place for place in said if _may_be_fatal(lines[place])]
    # After its first line, npm gives advice.
    advice = [place for place in said if lines[place].startswith(("npm error", "npm ERR!"))][1:]
    said = [place for place in said if place not in advice]
    complaints = [place for place in said if _COMPLAINT.search(lines[place])]
    labelled = [place for place in complaints if lines[place].lower().startswith(("error", "fatal"))]
    return max(labelled or complaints or said or last_resort, default=None)


def _is_start(whole_line: str) -> bool:
    line = without_colours(whole_line)[:_SEARCHED_CHARACTERS]
    return not line[:1].isspace() and bool(_STARTED.search(line)) and not _COMPLAINT.search(line)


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
