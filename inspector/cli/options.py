"""The options that commands share."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeAlias

import click

from inspector.model.command_lines import with_home
from inspector.model.target import (
    DEFAULT_CONCURRENCY,
    DEFAULT_TIMEOUT,
    DEFAULT_WATCH_SECONDS,
    Era,
    is_git_address,
)
from inspector.reports import FORMATS

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]

SECRET_VARIABLE = "SKILLS_INSPECTOR_CLIENT_SECRET"


@dataclass(frozen=True)
class Options:
    """As click gives them. An option that a command does not take keeps its default."""

    # How to reach a server
    header: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    inherit_env: bool = False
    cwd: Path | None = None
    build: str | None = None
    config: Path | None = None
    protocol: str | None = None
    transport: str | None = None
    client_name: str | None = None
    second_look: bool | None = None
    timeout: float | None = None
    concurrency: int | None = None
    ca_file: Path | None = None
    proxy: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    issuer: str | None = None
    scope: str | None = None
    client_credentials: bool = False
    redirect_uri: str | None = None
    client_metadata_url: str | None = None
    oauth_resource: str | None = None
    # What to check
    skill: tuple[str, ...] = ()
    source: Path | None = None
    watch: bool = False
    watch_path: tuple[Path, ...] = ()
    interval: float = DEFAULT_WATCH_SECONDS
    host: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    strict: bool | None = None
    baseline: Path | None = None
    no_baseline: bool = False
    update_baseline: bool = False
    project: Path | None = None
    no_project: bool = False
    # What to write
    format: str | None = None
    output: tuple[Path, ...] = ()
    save: Path | None = None
    trace: Path | None = None

    @property
    def only(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(uri.strip() for uri in self.skill))


def gathered(command: Command) -> Command:
    """Gives a command all of its shared options in one argument, `options`."""

    @functools.wraps(command)
    def with_options(**given: Any) -> Any:
        shared = {field.name: given.pop(field.name) for field in fields(Options) if field.name in given}
        return command(**given, options=Options(**shared))

    return with_options


class TypedPath(click.Path):
    """No shell expands the `~` of `--source=~/skills`, and on Windows few expand any."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(with_home(os.fspath(value)), param, ctx)


FILE = TypedPath(dir_okay=False, path_type=Path)
_EXISTING_FILE = TypedPath(exists=True, dir_okay=False, path_type=Path)
_FOLDER = TypedPath(exists=True, file_okay=False, path_type=Path)


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


connection = _together(
    click.option("--header", multiple=True, metavar="'K: V'", help="An HTTP header. Repeatable."),
    click.option(
        "--env",
        multiple=True,
        metavar="K[=V]",
        help="A variable for the command; without =V, your own. Repeatable.",
    ),
    click.option("--inherit-env", is_flag=True, help="Give the command all of your variables."),
    click.option("--cwd", type=_FOLDER, metavar="DIR", help="Where to run the command."),
    click.option("--build", metavar="'COMMAND'", help="Run this first, and again after each save."),
    click.option(
        "--watch-path",
        multiple=True,
        type=TypedPath(exists=True, path_type=Path),
        metavar="PATH",
        help="For a watch to follow, beside the server's own code. Repeatable.",
    ),
    click.option(
        "--config", type=_EXISTING_FILE, help="A client's config file; TARGET names a server in it."
    ),
    click.option("--project", type=FILE, help="In place of the nearest skills-inspector.toml."),
    click.option("--no-project", is_flag=True, help="Use no project file."),
    click.option(
        "--protocol", type=click.Choice([era.value for era in Era]), help="The era to speak. [auto]"
    ),
    click.option("--client-name", metavar="NAME", help="Connect under this name and User-Agent."),
    click.option(
        "--second-look/--no-second-look",
        default=None,
        help="Also ask as other clients would, which starts a command once more. [on]",
    ),
    click.option("--transport", type=click.Choice(["auto", "http", "sse"]), help="For a URL. [auto]"),
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86_400, min_open=True),
        metavar="SECONDS",
        help=f"For each request. [{DEFAULT_TIMEOUT:g}]",
    ),
    click.option(
        "--concurrency",
        type=click.IntRange(1, 256),
        metavar="N",
        help=f"Requests in flight. [{DEFAULT_CONCURRENCY}]",
    ),
    click.option("--ca-file", type=_EXISTING_FILE, help="Also trust the authorities in this PEM file."),
    click.option("--proxy", metavar="URL", help="In place of HTTPS_PROXY and HTTP_PROXY."),
    click.option("--client-id", metavar="ID", help="An OAuth client that is already registered."),
    click.option("--client-secret", metavar="SECRET", help=f"Its secret; better given in {SECRET_VARIABLE}."),
    click.option("--issuer", metavar="URL", help="The authorization server that may get the secret."),
    click.option(
        "--scope", metavar="'A B'", help="OAuth scopes, in place of those that the server suggests."
    ),
    click.option(
        "--redirect-uri", metavar="URI", help="A fixed one, such as http://localhost:8080/callback."
    ),
    click.option("--client-metadata-url", metavar="URL", help="A client ID metadata document to sign in as."),
    click.option("--oauth-resource", metavar="URI", help="What to ask a token for, if not the server's URL."),
    click.option("--client-credentials", is_flag=True, help="Sign in as the client, with no browser."),
)
skills = click.option(
    "--skill", multiple=True, metavar="URI", help="Only this skill, listed or not. Repeatable."
)


class _SourceFolder(TypedPath):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if is_git_address(str(value)):
            self.fail(
                "Give the folder on disk, whose history is searched too."
                " To compare with one ref, use `diff git:REF:PATH TARGET`."
            )
        return super().convert(value, param, ctx)


source = click.option(
    "--source",
    type=_SourceFolder(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder that the server is meant to serve.",
)
watch = click.option("--watch", is_flag=True, help="Verify again on each change.")
interval = click.option(
    "--interval",
    type=click.FloatRange(0.5),
    default=DEFAULT_WATCH_SECONDS,
    metavar="SECONDS",
    help=f"Between rounds of --watch. [{DEFAULT_WATCH_SECONDS:g}]",
)
trace = click.option("--trace", type=FILE, help="Also write the traffic, as JSON Lines.")
save = click.option("--save", type=FILE, help="Also write a snapshot (.skillsnap).")
report = _together(
    click.option(
        "--format", type=click.Choice(list(FORMATS)), help="By default text, or what the file's name implies."
    ),
    click.option(
        "--output", "-o", multiple=True, type=FILE, help="Write the report here (- for stdout). Repeatable."
    ),
)
judgement = _together(
    click.option(
        "--host",
        multiple=True,
        metavar="NAME",
        help="Connect as this host too, and fail if it loses a skill. Repeatable.",
    ),
    click.option("--ignore", multiple=True, metavar="RULE", help="Silence a rule. Repeatable."),
    click.option("--strict/--no-strict", default=None, help="Warnings fail too."),
    click.option("--baseline", type=FILE, help="Fail only on findings that this file lacks."),
    click.option("--no-baseline", is_flag=True, help="Leave out the project's baseline."),
)
of_verify = _together(
    report,
    skills,
    save,
    trace,
    source,
    watch,
    interval,
    judgement,
    click.option("--update-baseline", is_flag=True, help="Write the baseline, with this run's findings."),
    connection,
)
