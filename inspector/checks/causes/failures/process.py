"""Why a command exited or did not respond, judged by its exit code and its stderr."""

from collections.abc import Iterator

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause
from inspector.checks.causes.failed_request import NO_SUCH_FILE, FailedRequest, quote_line
from inspector.model.error_line import fatal_error
from inspector.model.evidence.replies import COMMAND_NOT_FOUND, FailureKind

CAUSES = CauseTable(FailureCause[FailedRequest])
CANNOT_DECODE = r"UnicodeDecodeError|codec can't decode|(invalid|not( contain)? valid) utf-?8|MalformedInput"

_COMMAND_NOT_FOUND_ON_WINDOWS = 9009  # from cmd.exe, and from the stub for a Python that is not installed


def _quote_fatal_error(request: FailedRequest, pattern: str) -> str | None:
    """Quote the first line of the fatal error that matches."""
    lines = fatal_error(request.capture.stderr).splitlines()
    return quote_line(pattern, "\n".join(reversed(lines)))


def _crashed_with(request: FailedRequest, pattern: str) -> Iterator[CauseEvidence]:
    if request.failure.exit_code and (quote := _quote_fatal_error(request, pattern)):
        yield CauseEvidence(f"Before it exited, it wrote {quote}.")


@CAUSES.define(
    "program-missing",
    "The command starts another program, such as node, that is not on its PATH",
    "Install that program, or add its folder to PATH in the server's environment (--env PATH=…).",
)
def _program_missing(request: FailedRequest) -> Iterator[CauseEvidence]:
    code = request.failure.exit_code
    if code not in (COMMAND_NOT_FOUND, _COMMAND_NOT_FOUND_ON_WINDOWS):
        # A batch file often exits with 1 instead of passing that exit code on.
        yield from _crashed_with(request, "is not recognized as an internal or external command")
    elif quote := _quote_fatal_error(request, r"not found|no such file|not recognized"):
        yield CauseEvidence(f"It exited with {code}, after {quote}.")
    else:
        yield CauseEvidence(f"It exited with {code}, which a shell returns when it cannot find a program.")


@CAUSES.define(
    "serves-http",
    "The command listens on a port instead of using stdio",
    "Start it yourself and open its URL, or pass the option that makes it use stdio.",
)
def _serves_http(request: FailedRequest) -> Iterator[CauseEvidence]:
    if request.failure.kind is not FailureKind.TIMEOUT or request.capture.handshake:
        return
    pattern = r"(running|listening|serving|started)\b.{0,40}(https?://|port\b)"
    if quote := quote_line(pattern, request.capture.stderr):
        yield CauseEvidence(f"It did not respond on stdout, and it logged {quote}.")


@CAUSES.define(
    "decoding-crash",
    "The server crashes on a file that it reads as text in the wrong encoding",
    'Read skill files as bytes, or specify the encoding (`encoding="utf-8"`), which is not the default on'
    " Windows. Send files that are not UTF-8 as blobs.",
)
def _decoding_crash(request: FailedRequest) -> Iterator[CauseEvidence]:
    return _crashed_with(request, CANNOT_DECODE)


@CAUSES.define(
    "module-missing",
    "The server's code, or a library that it imports, is not installed where this command looks",
    "Use the interpreter of the environment where it is installed, build the project, and use absolute"
    " paths: a host chooses its own working directory.",
)
def _module_missing(request: FailedRequest) -> Iterator[CauseEvidence]:
    pattern = r"ModuleNotFoundError|ImportError|No module named|Cannot find (module|package)"
    return _crashed_with(request, pattern)


@CAUSES.define(
    "path-missing",
    "The server exits because it cannot find a file or folder",
    "Resolve the path relative to the server's own file, not the working directory (--cwd), and check that"
    " the package or image includes it.",
)
def _path_missing(request: FailedRequest) -> Iterator[CauseEvidence]:
    return _crashed_with(request, NO_SUCH_FILE)


@CAUSES.define(
    "bridge-cannot-connect",
    "The command cannot reach a server that it depends on, such as a bridge's upstream server",
    "Start that server, or correct its URL in the command. If it is an MCP server, open that URL directly.",
)
def _bridge_cannot_connect(request: FailedRequest) -> Iterator[CauseEvidence]:
    return _crashed_with(request, r"ECONNREFUSED|ENOTFOUND|ConnectError|connection refused|fetch failed")
