"""Why a command ended, or stayed silent, by its exit code and its last words."""

from collections.abc import Callable

from inspector.checks.causes.diagnosis import Sign, Suspect, line_with
from inspector.checks.causes.failed_request import NO_SUCH_FILE, FailedRequest
from inspector.model.error_line import fatal_error
from inspector.model.evidence.replies import COMMAND_NOT_FOUND, FailureKind

CANNOT_DECODE = r"UnicodeDecodeError|codec can't decode|(invalid|not( contain)? valid) utf-?8|MalformedInput"

_COMMAND_NOT_FOUND_ON_WINDOWS = 9009  # of cmd.exe, and of the stand-in for a Python that is not installed


def _last_words(refusal: FailedRequest, pattern: str) -> str | None:
    """Quote the first line of the fatal error that matches."""
    lines = fatal_error(refusal.capture.stderr).splitlines()
    return line_with(pattern, "\n".join(reversed(lines)))


def _ended_with(pattern: str) -> Callable[[FailedRequest], Sign | None]:
    def test(refusal: FailedRequest) -> Sign | None:
        words = _last_words(refusal, pattern)
        if words and refusal.failure.exit_code:
            return Sign(f"Before it ended, it wrote {words}.")
        return None

    return test


def _program_missing(refusal: FailedRequest) -> Sign | None:
    code = refusal.failure.exit_code
    if code not in (COMMAND_NOT_FOUND, _COMMAND_NOT_FOUND_ON_WINDOWS):
        # A batch file often turns that code into 1.
        return _ended_with("is not recognized as an internal or external command")(refusal)
    words = _last_words(refusal, r"not found|no such file|not recognized")
    if words:
        return Sign(f"It exited with {code}, after {words}.")
    return Sign(f"It exited with {code}, as a shell does that cannot find a program.")


def _serves_http(refusal: FailedRequest) -> Sign | None:
    if refusal.failure.kind is not FailureKind.TIMEOUT or refusal.capture.handshake:
        return None
    words = line_with(
        r"(running|listening|serving|started)\b.{0,40}(https?://|port\b)", refusal.capture.stderr
    )
    if words:
        return Sign(f"It answers nothing on standard output, and wrote {words}.")
    return None


COMMANDS: tuple[Suspect[FailedRequest], ...] = (
    Suspect(
        "program-missing",
        "The command starts another program, such as node, that is not on its PATH",
        "Install that program, or add its folder to PATH in the server's environment (--env PATH=…).",
        _program_missing,
    ),
    Suspect(
        "serves-http",
        "The command listens on a port, and does not speak over stdio",
        "Start it yourself and open its URL, or give it its option for stdio.",
        _serves_http,
    ),
    Suspect(
        "decoding-crash",
        "The server crashes on a file that it reads as text in the wrong encoding",
        'Read skill files as bytes, or name the encoding (`encoding="utf-8"`), which on Windows is not the'
        " default. Send what is not UTF-8 as a blob.",
        _ended_with(CANNOT_DECODE),
    ),
    Suspect(
        "module-missing",
        "The server's code, or a library that it imports, is not installed where this command looks",
        "Name the interpreter of the environment that has it, build the project, and give absolute paths:"
        " a host starts the command in a folder of its own.",
        _ended_with(r"ModuleNotFoundError|ImportError|No module named|Cannot find (module|package)"),
    ),
    Suspect(
        "path-missing",
        "The server ends because a file or a folder is not where it looks",
        "Resolve the path from the server's own file, not from the working directory (--cwd), and see that"
        " the package or the image includes it.",
        _ended_with(NO_SUCH_FILE),
    ),
    Suspect(
        "bridge-cannot-connect",
        "The command cannot reach a server that it depends on, as a bridge does on its upstream",
        "Start that server, or correct its URL in the command. If it speaks MCP, open that URL directly.",
        _ended_with(r"ECONNREFUSED|ENOTFOUND|ConnectError|connection refused|fetch failed"),
    ),
)
