"""Why a command exited, did not respond or did not listen, judged by its exit code and its stderr."""

from collections.abc import Iterator

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause
from inspector.checks.causes.failed_request import NO_SUCH_FILE, FailedRequest, quote_line
from inspector.model.announcements import Announcement, announcements_in
from inspector.model.error_line import ends_in_error, fatal_error, find_error_line
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import COMMAND_NOT_FOUND, Failure, FailureKind, Step
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.text import shorten

CAUSES = CauseTable(FailureCause[FailedRequest])
CANNOT_DECODE = r"UnicodeDecodeError|codec can't decode|(invalid|not( contain)? valid) utf-?8|MalformedInput"

_ADDRESS_IN_USE = (
    r"EADDRINUSE|(address|port( \d+)?)( is| was)? already (in use|allocated)|only one usage of each socket"
)
_COMMAND_NOT_FOUND_ON_WINDOWS = 9009  # from cmd.exe, and from the stub for a Python that is not installed


def lost_its_port(failure: Failure) -> bool:
    """Return whether a server exited because its port was in use."""
    if failure.exit_code is None:
        return False
    return bool(quote_line(_ADDRESS_IN_USE, fatal_error(failure.evidence)))


def source_errors(capture: Capture) -> Iterator[tuple[str, str]]:
    """Yield the path of each invalid SKILL.md in the source folder, with its errors."""
    for skill in capture.source.skills if capture.source else ():
        outline = capture.source_notes.outlines.get(skill.key)
        if outline and outline.errors:
            yield f"{folder_path(skill)}SKILL.md", " ".join(outline.errors.values())


def _never_listened(request: FailedRequest) -> bool:
    return bool(request.attempts(Step.START_COMMAND)) and request.failure.kind is FailureKind.TIMEOUT


def _crashed_under_reloader(request: FailedRequest) -> bool:
    """Return whether the server seems to have crashed, while a parent such as nodemon kept running."""
    return _never_listened(request) and ends_in_error(request.capture.stderr)


def _quoted(announcement: Announcement) -> str:
    return f'"{shorten(announcement.line, 200)}"'


def _quote_fatal_error(request: FailedRequest, pattern: str) -> str | None:
    """Quote the first line of the fatal error that matches."""
    lines = fatal_error(request.capture.stderr).splitlines()
    return quote_line(pattern, "\n".join(reversed(lines)))


def _crashed_with(request: FailedRequest, pattern: str) -> Iterator[CauseEvidence]:
    if request.failure.exit_code and (quote := _quote_fatal_error(request, pattern)):
        yield CauseEvidence(f"Before it exited, it wrote {quote}.")
    elif _crashed_under_reloader(request) and (quote := _quote_fatal_error(request, pattern)):
        yield CauseEvidence(f"It never listened, and it wrote {quote}.")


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
    "The command is an HTTP server, so it does not answer on stdio",
    "If it does use stdio, pass the argument that selects that, or for a slow start, raise the timeout"
    " (--timeout).",
)
def _serves_http(request: FailedRequest) -> Iterator[CauseEvidence]:
    if request.failure.kind is not FailureKind.TIMEOUT or request.capture.handshake:
        return
    announcements = announcements_in(request.capture.stderr)
    if request.is_over_stdio and announcements:
        proof = f"It did not respond on stdout, and it logged {_quoted(announcements[0])}."
        yield CauseEvidence(proof, first_step=announcements[0].advice(request.capture.origin.address))


@CAUSES.define(
    "port-taken",
    "Another program already listens on the server's port",
    "Stop that program, or use another port in both the URL and the start command. To verify what is"
    " already running there, leave out the start command.",
)
def _port_taken(request: FailedRequest) -> Iterator[CauseEvidence]:
    for attempt in request.attempts(Step.PORT_CHECK):
        proof = f"Before the start, something accepted a connection on {attempt.url}. It was not verified."
        yield CauseEvidence(proof, proven=True)
    if request.attempts(Step.START_COMMAND) and lost_its_port(request.failure):
        yield CauseEvidence(f"The server wrote {quote_line(_ADDRESS_IN_USE, request.failure.evidence)}.")


@CAUSES.define(
    "listens-elsewhere",
    "The server listens on another port or address than the URL's",
    "To move the server instead, set its port in the start command: your own variables, such as PORT, do"
    " not reach it by default.",
)
def _listens_elsewhere(request: FailedRequest) -> Iterator[CauseEvidence]:
    announcements = announcements_in(request.capture.stderr)
    if not (_never_listened(request) and announcements):
        return
    url = request.url
    port = url.port or {"https": 443}.get(url.scheme, 80)
    found = next((each for each in announcements if each.port == port), announcements[0])
    if found.port == port and _crashed_under_reloader(request):
        return  # uvicorn's reloader names the address before it loads the server
    step = f"Use {found.scheme}://{found.host}:{found.port}{found.path or url.path} as the URL."
    if found.port == port and found.host.strip("[]") == url.hostname:
        step = f"If the server runs in a container, publish port {port}."
    yield CauseEvidence(f"It logged {_quoted(found)}.", first_step=step)


@CAUSES.define(
    "start-exits",
    "The start command ends without an error, instead of running the server",
    "Keep the server in the foreground, with no `&`, `-d` or `--daemon`, so that it can be stopped. If a"
    " detached server is still running, stop it yourself.",
)
def _start_exits(request: FailedRequest) -> Iterator[CauseEvidence]:
    if request.attempts(Step.START_COMMAND) and request.failure.exit_code == 0:
        yield CauseEvidence("It exited with code 0.")


@CAUSES.define(
    "decoding-crash",
    "The server crashes on a file that it reads as text in the wrong encoding",
    'Read skill files as bytes, or specify the encoding (`encoding="utf-8"`), which is not the default on'
    " Windows. Send files that are not UTF-8 as blobs.",
)
def _decoding_crash(request: FailedRequest) -> Iterator[CauseEvidence]:
    return _crashed_with(request, CANNOT_DECODE)


@CAUSES.define(
    "not-built",
    "The server's package has not been built",
    "If an image or a fresh checkout runs the server, add that step there too.",
)
def _not_built(request: FailedRequest) -> Iterator[CauseEvidence]:
    script = request.capture.missing_script
    if script and script.unbuilt_package:
        proof = f"{script.path} does not exist, and its package has a `build` script but no output."
        yield CauseEvidence(proof, first_step=f"Run `npm run build` in {script.unbuilt_package}.")


@CAUSES.define(
    "script-path-wrong",
    "The command has a wrong path to the server's script",
    "Give the script's absolute path, since a host chooses its own working directory (--cwd).",
)
def _script_path_wrong(request: FailedRequest) -> Iterator[CauseEvidence]:
    script = request.capture.missing_script
    if script and script.found_at:
        proof = f"{script.path} does not exist, but {script.found_at} does."
        yield CauseEvidence(proof, fix=f"Use {script.found_at} in the command.")
    elif script:
        yield CauseEvidence(f"{script.path} does not exist.")


@CAUSES.define(
    "module-missing",
    "The server's code, or a library that it imports, is not installed where this command looks",
    "Use the interpreter of the environment where it is installed, build the project, and use absolute"
    " paths: a host chooses its own working directory (--cwd).",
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


@CAUSES.define(
    "never-listens",
    "The start command keeps running, but does not open the URL's port",
    "Check its log, and that it serves HTTP on that port, not stdio. If it is only slow, raise the"
    " timeout (--timeout).",
)
def _no_port_opened(request: FailedRequest) -> Iterator[CauseEvidence]:
    if _never_listened(request):
        line = find_error_line(request.capture.stderr)
        yield CauseEvidence(f'Its log says "{shorten(line, 200)}".' if line else "It logged nothing.")


@CAUSES.define(
    "invalid-skill-stops-server",
    "One invalid skill makes the whole server fail",
    "Make the server skip and log a skill that it cannot load.",
)
def _invalid_skill_stops_server(request: FailedRequest) -> Iterator[CauseEvidence]:
    failure = request.failure
    if request.capture.skills:
        return
    # A crash has a log, which would show if loading skills was the reason.
    is_crash = failure.exit_code and _quote_fatal_error(request, "skill|frontmatter|yaml")
    if is_crash or (failure.is_server_error and failure.answered):
        for path, error in source_errors(request.capture):
            proof = f"In the source folder, {path} is invalid: {error}"
            yield CauseEvidence(proof, first_step=f"Correct {path}.")
