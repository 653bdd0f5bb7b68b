"""What the user asked to open. A target can hold secrets; a capture's `Origin` never does."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

DEMO = "demo"
NEXT_DEMO = "demo-next"
DEMO_SERVER_FLAG = "--demo-server"
GIT_PREFIX = "git:"
OUR_CLIENT_NAME = "skills-inspector"
DEFAULT_TIMEOUT = 30.0
DEFAULT_CONCURRENCY = 24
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


@dataclass(frozen=True)
class OAuth:
    """With nothing set, a 401 leads to registration and a sign-in in the browser."""

    client_id: str | None = None
    client_secret: str | None = field(default=None, repr=False)
    issuer: str | None = None  # the only authorization server that may get the secret
    scope: str | None = None
    client_credentials: bool = False
    redirect_uri: str | None = None  # on loopback, in place of one on a free port
    client_metadata_url: str | None = None  # of a client ID metadata document
    resource: str | None = None  # what a token is asked for, in place of what the server names


@dataclass(frozen=True)
class ServerTarget:
    """A server: either `url` or `command` is set. `name` is shown, so it holds no secret."""

    name: str
    url: str | None = field(default=None, repr=False)
    command: tuple[str, ...] = field(default=(), repr=False)
    transport: Transport = Transport.AUTO
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    passed_env: tuple[str, ...] = ()  # the caller's variables that join `env` at each use; `NAME?` if set
    inherit_env: bool = False  # the command gets all of the caller's variables
    cwd: Path | None = None
    era: Era = Era.AUTO
    client_name: str | None = None  # in place of our own
    looks_again: bool = True  # as other clients would
    timeout: float = DEFAULT_TIMEOUT
    concurrency: int = DEFAULT_CONCURRENCY
    source: Path | None = None
    build: tuple[str, ...] = field(default=(), repr=False)  # a command that runs before each run
    watched: tuple[Path, ...] = ()  # what a watch follows beside the server's own code
    ca_file: Path | None = None
    proxy: str | None = field(default=None, repr=False)
    oauth: OAuth = OAuth()
    known_secrets: tuple[str, ...] = field(default=(), repr=False)  # filled in from a variable or a prompt
    project_file: Path | None = None  # that names it
    is_literal: bool = False  # an Agent Plugin's server, in whose settings no variable is expanded
    text_variables: tuple[str, ...] = ()  # such as `NAME` or `env:NAME`, which its client does not expand
    keeps_unset_variables: bool = False  # as text, where otherwise they are an error
    is_from_project: bool = False  # someone else may have written it, so it gets no well-known credential
    saved_id: str | None = None  # stays when a saved server is renamed or edited
    shown_as: str | None = None  # in place of a command line that would mean nothing to the user


@dataclass(frozen=True)
class PathTarget:
    """A folder, a snapshot or a saved listing; the content tells which."""

    name: str
    path: Path


@dataclass(frozen=True)
class GitTarget:
    """A folder as it is at a branch, a tag or a commit."""

    name: str
    ref: str
    path: Path  # where a checkout has the folder
    repository: Path  # the top of its working tree

    @property
    def whole_path(self) -> Path:
        """No link on disk is followed, since the commit may have others."""
        return Path(os.path.normpath(self.path.absolute()))

    @property
    def address(self) -> str:
        """It opens the same target from any directory."""
        return f"{GIT_PREFIX}{self.ref}:{self.whole_path}"


Target: TypeAlias = ServerTarget | PathTarget | GitTarget


def is_git_address(word: str) -> bool:
    """Unless a file has such a name. Only the first part tells, since Windows finds `git:x/..` anywhere."""
    first_part = word.replace(os.sep, "/").partition("/")[0]
    return word.startswith(GIT_PREFIX) and not os.path.exists(first_part)  # noqa: PTH110 - it never raises


def _demo_command() -> tuple[str, ...]:
    # The desktop bundle has no Python to run a module with, so it serves the demo itself.
    if getattr(sys, "frozen", False):
        return (sys.executable, DEMO_SERVER_FLAG)
    return (sys.executable, "-P", "-m", "inspector.demo")


def demo_target(name: str = DEMO) -> ServerTarget:
    return ServerTarget(name, command=(*_demo_command(), name), shown_as="the bundled demo server")


def is_demo(target: ServerTarget) -> bool:
    return target.command[:-1] == _demo_command()
