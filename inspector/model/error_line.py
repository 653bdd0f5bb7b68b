"""Finds the line of a log that says what went wrong, which is rarely the last line."""

import re
from collections.abc import Sequence

SEARCHED_LINES = 500

_SEARCHED_CHARACTERS = 400
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# The first match wins, since a compiler's later errors often follow from its first.
_COMPILER_ERROR = re.compile(
    # tsc, gcc, javac, dotnet, esbuild. The file name distinguishes these from a log line with a timestamp.
    r"\S.*\.[A-Za-z]\w*[:(][\d:,]+\)?( ?[:-])? (fatal )?(error|ERROR)( [A-Z]+\d+)?: "
    r"|error(\[E\d+\]| TS\d+): |(✘|X) \[ERROR\] |\S+\.go:\d+:\d+: |\[ERROR\] \S+:\[\d+,\d+\] "
)
# The last match wins: earlier errors were not fatal, or only wrap the last error.
_RUNTIME_ERROR = re.compile(
    r"(Uncaught |Caused by: |Unhandled exception\. |Exception in thread \".*\" |\[cause\]: |\[|<ref \*\d+> )?"
    r"[\w.$]*(Error|Exception)( \[\w+\])?(: |$)"
    r"|panic: |(PHP )?(Fatal|Parse) error: |FATAL ERROR: |\S+\.rb:\d+:in .*\)$"
)
_TRACEBACK = "Traceback (most recent call last):"
_DIRECT_CAUSE = "The above exception was the direct cause"
_PANIC = re.compile(r"thread '.*'.* panicked at .*:$")
_ERROR_WORD = re.compile(
    r"(?i)\b(error|fatal|failed|cannot|can't|not found|no such|denied|missing|invalid)\b"
)
_LABELLED = re.compile(r"(?i)(\S+: )?(error|fatal)")
# A line that reports no fatal problem, such as a warning.
_HARMLESS = re.compile(
    r"(?i)[\W\dTZ]*(warn|warning|info|debug)\b|.*\b(optional|ignoring|skipping|continuing|falling back)\b"
)
_STARTED = re.compile(r"(?i)\b(server (has )?(started|ready)|(listening|running|serving) (on|at))\b")
_NOISE = re.compile(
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
_SOURCE_LINES = 4  # Python and Node quote the failing code at most this many lines above the error


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def find_error_line(log: str) -> str:
    """Return the line that best explains a failure. The result is empty only for an empty log."""
    lines = log.splitlines()[-SEARCHED_LINES:]
    index = _error_index(lines)
    if index is None:
        return ""
    return _stripped(lines[index])


def tail_with_error(lines: Sequence[str], most: int) -> list[str]:
    """Return a log's end in `most` lines or fewer. If the error is earlier, its lines are put first."""
    index = _error_index(lines)
    if index is None or index >= len(lines) - most:
        return list(lines[-most:])
    start = lines[index : index + most // 2]
    return [*start, "…", *lines[len(lines) - (most - len(start) - 1) :]]


def fatal_error(log: str) -> str:
    """Return the error that ended the program, with its details and its direct causes.

    Earlier errors, which the program survived, and stack frames are left out.
    """
    lines = log.splitlines()[-SEARCHED_LINES:]
    index = _error_index(lines)
    if index is None:
        return ""
    found = [
        line for line in map(_stripped, lines[index:]) if _RUNTIME_ERROR.match(line) or _may_be_fatal(line)
    ]
    # Python prints a cause above the traceback of the exception that it led to.
    for above in reversed(range(index)):
        if not _stripped(lines[above]).endswith(_TRACEBACK):
            continue
        if above < 2 or not _stripped(lines[above - 2]).startswith(_DIRECT_CAUSE):
            break
        found.append(find_error_line("\n".join(lines[: above - 2])))
    return "\n".join(found)


def ends_in_error(log: str) -> bool:
    """Return whether a log has an error, with no sign that the program started after it."""
    return _is_error(find_error_line(log))


def may_need_env_variable(log: str) -> bool:
    """Return whether the fatal error points to an environment variable, or the log names no error at all."""
    lines = log.splitlines()[-SEARCHED_LINES:]
    index = _error_index(lines)
    if index is None or _ABOUT_VARIABLES.search(fatal_error(log)):
        return True
    if any(map(_READS_VARIABLE.search, lines[max(0, index - _SOURCE_LINES) : index])):
        return True
    return not _is_error(_stripped(lines[index])) and _TRACEBACK not in log


def _is_error(line: str) -> bool:
    start = line[:_SEARCHED_CHARACTERS]
    return any(pattern.match(start) for pattern in (_COMPILER_ERROR, _RUNTIME_ERROR, _LABELLED))


def _may_be_fatal(line: str) -> bool:
    start = line[:_SEARCHED_CHARACTERS]
    return not _NOISE.match(start) and not _HARMLESS.match(start)


def _stripped(line: str) -> str:
    # Python draws a margin beside the members of an exception group.
    return without_colours(line).strip().lstrip("|+ ")


def _error_index(whole_lines: Sequence[str]) -> int | None:
    lines = [_stripped(line)[:_SEARCHED_CHARACTERS] for line in whole_lines]
    non_empty = [index for index, line in enumerate(lines) if line]
    meaningful = [index for index in non_empty if not _NOISE.match(lines[index])]
    for index in meaningful:
        if _COMPILER_ERROR.match(lines[index]):
            return index
    exceptions = [index for index in meaningful if _RUNTIME_ERROR.match(lines[index])]
    exceptions += _errors_after_a_heading(whole_lines, lines, meaningful)
    # An error before a line such as "listening on" was not fatal.
    starts = [index for index in meaningful if _is_start(whole_lines[index]) and index not in exceptions]
    start = max(starts, default=0)
    if exceptions and max(exceptions) >= start:
        return max(exceptions)
    meaningful = [index for index in meaningful if index >= start]
    last_resort = meaningful or non_empty
    meaningful = [index for index in meaningful if _may_be_fatal(lines[index])]
    # After its first line, npm gives advice.
    advice = [index for index in meaningful if lines[index].startswith(("npm error", "npm ERR!"))][1:]
    meaningful = [index for index in meaningful if index not in advice]
    with_error_word = [index for index in meaningful if _ERROR_WORD.search(lines[index])]
    labelled = [index for index in with_error_word if lines[index].lower().startswith(("error", "fatal"))]
    return max(labelled or with_error_word or meaningful or last_resort, default=None)


def _is_start(whole_line: str) -> bool:
    line = without_colours(whole_line)[:_SEARCHED_CHARACTERS]
    return not line[:1].isspace() and bool(_STARTED.search(line)) and not _ERROR_WORD.search(line)


def _errors_after_a_heading(whole_lines: Sequence[str], lines: list[str], meaningful: list[int]) -> list[int]:
    """Return the indexes of the error lines that follow a traceback or a panic, whatever they say."""
    found = []
    traceback_margin = None
    for index in meaningful:
        margin = without_colours(whole_lines[index]).find(lines[index])
        if lines[index].endswith(_TRACEBACK):
            traceback_margin = margin
        elif traceback_margin is not None and margin <= traceback_margin:
            found.append(index)
            traceback_margin = None
        elif index and _PANIC.match(lines[index - 1]):
            found.append(index)
    return found
