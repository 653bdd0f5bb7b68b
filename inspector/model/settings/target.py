"""The things that can be opened. A target can contain secrets; a capture's `Origin` never does."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeAlias

from inspector.model.frozen import frozen
from inspector.model.settings.declare import (
    PATH_KINDS,
    SECRET_KINDS,
    AppliesTo,
    Risk,
    Setting,
    ValueKind,
    declare,
    declared_in,
)

DEMO = "demo"
NEXT_DEMO = "demo-next"
DEMO_SERVER_FLAG = "--demo-server"
GIT_PREFIX = "git:"
OUR_CLIENT_NAME = "skills-inspector"
DEFAULT_TIMEOUT = 30.0
DEFAULT_SAMPLES = 24  # they all miss one replica in five in 0.5% of runs
DEFAULT_WATCH_SECONDS = 30.0


class Transport(StrEnum):
    AUTO = "auto"  # stdio for a command; for a URL, Streamable HTTP and then legacy SSE
    STDIO = "stdio"
    HTTP = "http"
    SSE = "sse"


class Era(StrEnum):
    AUTO = "auto"
    MODERN = "modern"
    LEGACY = "legacy"


@frozen
class OAuth:
    """Sign-in settings. With none set, HTTP 401 leads to registration and a sign-in in the browser."""

    client_id: str | None = declare(
        ValueKind.TEXT,
        AppliesTo.URL,
        "Client id",
        "An OAuth client id. By default, a client is registered.",
    )
    client_secret: str | None = declare(
        ValueKind.SECRET, AppliesTo.URL, "Client secret", "The OAuth client's secret."
    )
    issuer: str | None = declare(
        ValueKind.TEXT,
        AppliesTo.URL,
        "Issuer",
        "The authorization server that may get the secret.",
    )
    client_metadata_url: str | None = declare(
        ValueKind.TEXT, AppliesTo.URL, "Client metadata URL", "A client ID metadata document to sign in with."
    )
    redirect_uri: str | None = declare(
        ValueKind.TEXT, AppliesTo.URL, "Redirect URI", "A fixed URI, such as http://localhost:8080/callback."
    )
    scope: str | None = declare(
        ValueKind.WORDS, AppliesTo.URL, "Scopes", "OAuth scopes. By default, those that the server suggests."
    )
    resource: str | None = declare(
        ValueKind.URL,
        AppliesTo.URL,
        "Resource",
        "The URI to request a token for. By default, the server's.",
        option="--oauth-resource",
    )
    client_credentials: bool = declare(
        ValueKind.SWITCH,
        AppliesTo.URL,
        "Client credentials",
        "Sign in with client credentials, without a browser.",
    )


@frozen
class ServerTarget:
    """A server: either `url` or `command` is set. `name` is shown, so it contains no secret."""

    name: str
    url: str | None = declare(ValueKind.URL, AppliesTo.URL, "URL", "", option=None, page=None)
    command: tuple[str, ...] = declare(
        ValueKind.COMMAND, AppliesTo.COMMAND, "Command", "", option=None, page=None
    )
    headers: Mapping[str, str] = declare(
        ValueKind.HEADERS, AppliesTo.URL, "Headers", "An HTTP header.", option="--header"
    )
    start: tuple[str, ...] = declare(
        ValueKind.COMMAND,
        AppliesTo.URL,
        "Start command",
        "A command that starts the server at this URL.",
        page="Start and watch",
    )
    env: Mapping[str, str] = declare(
        ValueKind.ENVIRONMENT, AppliesTo.PROCESS, "Environment", "Set a variable, or pass yours by name."
    )
    # Names of our environment variables to copy to `env` at each use. `NAME?` marks an optional variable.
    passed_env: tuple[str, ...] = declare(
        ValueKind.NAMES, AppliesTo.PROCESS, "Passed variables", "", option=None, key="pass_env", page=None
    )
    inherit_env: bool = declare(
        ValueKind.SWITCH,
        AppliesTo.PROCESS,
        "All your variables",
        "Give the command all of your environment variables.",
    )
    build: tuple[str, ...] = declare(
        ValueKind.COMMAND,
        AppliesTo.SERVER,
        "Build command",
        "A command to run first, and after each save.",
        page="Start and watch",
    )
    cwd: Path | None = declare(
        ValueKind.FOLDER, AppliesTo.PROCESS, "Working directory", "Where to run the command."
    )
    # `--source` and the project's `source` belong to a run, since they also apply to paths.
    source: Path | None = declare(
        ValueKind.FOLDER,
        AppliesTo.ANY,
        "Source folder",
        "The folder that the server is meant to serve.",
        risk=Risk.NONE,
        key=None,
        is_literal=True,
    )
    watched: tuple[Path, ...] = declare(
        ValueKind.PATHS,
        AppliesTo.SERVER,
        "Also watch",
        "A folder or file to watch besides the server's own code.",
        risk=Risk.NONE,
        option="--watch-path",
        key="watch",
        page="Start and watch",
    )
    era: Era = declare(
        ValueKind.CHOICE,
        AppliesTo.ANY,
        "Protocol",
        "The protocol version: modern is 2026-07-28, legacy is 2025-11-25 and before.",
        default=Era.AUTO,
        risk=Risk.NONE,
        key="protocol",
        page="Protocol",
        choices={Era.AUTO: "Automatic", Era.MODERN: "2026-07-28", Era.LEGACY: "2025-11-25 and before"},
    )
    transport: Transport = declare(
        ValueKind.CHOICE,
        AppliesTo.URL,
        "Transport",
        "The transport for a URL.",
        default=Transport.AUTO,
        risk=Risk.NONE,
        page="Protocol",
        choices={Transport.AUTO: "Automatic", Transport.HTTP: "Streamable HTTP", Transport.SSE: "Legacy SSE"},
    )
    client_name: str | None = declare(
        ValueKind.TEXT,
        AppliesTo.ANY,
        "Client name",
        f"The client name and User-Agent. By default, {OUR_CLIENT_NAME}.",
        risk=Risk.NONE,
        page="Protocol",
        is_literal=True,
    )
    timeout: float = declare(
        ValueKind.SECONDS,
        AppliesTo.ANY,
        "Timeout",
        "The time limit for each request.",
        default=DEFAULT_TIMEOUT,
        risk=Risk.NONE,
        page="Protocol",
    )
    wait: float = declare(
        ValueKind.SECONDS,
        AppliesTo.URL,
        "Wait for a deploy",
        "Retry for this long, until the server is up and its replicas agree.",
        default=0.0,
        risk=Risk.NONE,
        page="Protocol",
    )
    concurrency: int = declare(
        ValueKind.COUNT,
        AppliesTo.ANY,
        "Parallel requests",
        "How many requests to send at once.",
        default=24,
        risk=Risk.NONE,
        page="Protocol",
        limits=(1, 256),
    )
    looks_again: bool = declare(
        ValueKind.SWITCH,
        AppliesTo.ANY,
        "Client check",
        "Also check what other clients see (starts a stdio server once more).",
        default=True,
        risk=Risk.NONE,
        key="second_look",
        page="Protocol",
    )
    samples: int = declare(
        ValueKind.COUNT,
        AppliesTo.URL,
        "Replica samples",
        "How many fresh connections look for replicas that differ; 0 turns this off.",
        default=DEFAULT_SAMPLES,
        risk=Risk.NONE,
        page="Protocol",
        limits=(0, 1000),
    )
    ca_file: Path | None = declare(
        ValueKind.FILE,
        AppliesTo.URL,
        "CA file",
        "A PEM file of extra certificate authorities to trust.",
        risk=Risk.LOW,
        page="Network",
        file_types="Certificates (*.pem *.crt *.cer)",
    )
    client_cert: Path | None = declare(
        ValueKind.FILE,
        AppliesTo.URL,
        "Client certificate",
        "A PEM file with your certificate, for mutual TLS.",
        page="Network",
        file_types="Certificates (*.pem *.crt *.cer)",
    )
    client_key: Path | None = declare(
        ValueKind.FILE,
        AppliesTo.URL,
        "Client key",
        "Its private key, unless that is in the same file.",
        page="Network",
        file_types="Private keys (*.pem *.key)",
    )
    proxy: str | None = declare(
        ValueKind.URL, AppliesTo.URL, "Proxy", "Overrides HTTPS_PROXY and HTTP_PROXY.", page="Network"
    )
    oauth: OAuth = OAuth()

    known_secrets: tuple[str, ...] = field(default=(), repr=False)  # filled in from a variable or a prompt
    project_file: Path | None = None  # the project file that defines this server
    is_literal: bool = False  # an Agent Plugin's server, in whose settings no variable is expanded
    text_variables: tuple[str, ...] = ()  # variables that its client leaves as text, such as `env:NAME`
    keeps_unset_variables: bool = False  # an unset variable stays as text instead of being an error
    is_from_project: bool = False  # may be a stranger's, so its URL is sent no well-known credential
    saved_id: str | None = None  # stays the same when a saved server is renamed or edited
    shown_as: str | None = None  # shown instead of a command line that would mean nothing to the user

    @property
    def runs_program(self) -> bool:
        return any(setting.value_in(self) for setting in COMMAND_SETTINGS)


SETTINGS = (*declared_in(ServerTarget), *declared_in(OAuth, is_oauth=True, page="Sign-in"))
COMMAND_SETTINGS = tuple(setting for setting in SETTINGS if setting.kind is ValueKind.COMMAND)
PATH_SETTINGS = tuple(setting for setting in SETTINGS if setting.kind in PATH_KINDS)
SECRET_SETTINGS = tuple(setting for setting in SETTINGS if setting.kind in SECRET_KINDS)


def with_settings(target: ServerTarget, values: Mapping[Setting, Any]) -> ServerTarget:
    """Return a copy of the target with these values."""
    own = {setting.name: value for setting, value in values.items() if not setting.is_oauth}
    oauth = {setting.name: value for setting, value in values.items() if setting.is_oauth}
    return replace(target, **own, oauth=replace(target.oauth, **oauth))


def map_settings(
    target: ServerTarget, settings: Iterable[Setting], change: Callable[[Setting, Any], Any]
) -> ServerTarget:
    """Return a copy of the target with `change` applied to each of these settings that is not empty."""
    values = {setting: change(setting, value) for setting in settings if (value := setting.value_in(target))}
    return with_settings(target, values)


def map_paths(target: ServerTarget, change: Callable[[Path], Path]) -> ServerTarget:
    """Return a copy of the target with `change` applied to each path in its settings."""

    def changed(setting: Setting, value: Any) -> Any:
        return tuple(map(change, value)) if setting.kind is ValueKind.PATHS else change(value)

    return map_settings(target, PATH_SETTINGS, changed)


@frozen
class PathTarget:
    """A folder, a snapshot or a saved listing. The content at `path` decides which."""

    name: str
    path: Path


@frozen
class GitTarget:
    """A folder as it is at a branch, a tag or a commit."""

    name: str
    ref: str
    path: Path  # the folder's place in the working tree
    repository: Path  # the top of its working tree

    @property
    def absolute_path(self) -> Path:
        """The absolute path. Links on disk are not followed, since the commit's links may differ."""
        return Path(os.path.normpath(self.path.absolute()))

    @property
    def address(self) -> str:
        """The address that opens this target from any directory."""
        return f"{GIT_PREFIX}{self.ref}:{self.absolute_path}"


Target: TypeAlias = ServerTarget | PathTarget | GitTarget


def is_site(target: Target) -> bool:
    """Return whether the target is the URL of a well-known index, to which no MCP message is sent."""
    url = target.url if isinstance(target, ServerTarget) else None
    return (url or "").partition("#")[0].partition("?")[0].endswith("/index.json")


def is_mcp_server(target: Target) -> bool:
    return isinstance(target, ServerTarget) and not is_site(target)


def is_git_address(word: str) -> bool:
    """Return whether the word is `git:REF:PATH`, and not the name of an existing file."""
    # Only the first part is checked, since on Windows `git:x/..` exists everywhere.
    first_part = word.replace(os.sep, "/").partition("/")[0]
    return word.startswith(GIT_PREFIX) and not os.path.exists(first_part)  # noqa: PTH110 - `Path` can raise


def _demo_command() -> tuple[str, ...]:
    # The desktop bundle has no Python to run a module with, so it serves the demo itself.
    if getattr(sys, "frozen", False):
        return (sys.executable, DEMO_SERVER_FLAG)
    return (sys.executable, "-P", "-m", "inspector.demo")


def demo_target(name: str = DEMO) -> ServerTarget:
    return ServerTarget(name, command=(*_demo_command(), name), shown_as="the bundled demo server")


def is_demo(target: ServerTarget) -> bool:
    return target.command[:-1] == _demo_command()
