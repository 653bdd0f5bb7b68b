"""The options that commands share."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from pathlib import Path
from typing import Any, TypeAlias

import click

from inspector.model.command_lines import expand_home
from inspector.model.frozen import frozen
from inspector.model.settings.declare import MAX_SECONDS, Setting, ValueKind
from inspector.model.settings.target import DEFAULT_WATCH_SECONDS, SETTINGS, is_git_address
from inspector.reports import FORMATS

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]

CLIENT_SECRET_VARIABLE = "SKILLS_INSPECTOR_CLIENT_SECRET"
EXTRA_ARGUMENTS = "There are extra arguments. Quote a header, and put a command after `--`."


@frozen
class Options:
    """The shared options as click parsed them. An option that a command does not take keeps its default."""

    # How to reach a server
    connection: Mapping[Setting, Any] = field(default_factory=dict)  # only the settings given
    config: Path | None = None
    # What to check
    skill: tuple[str, ...] = ()
    source: Path | None = None
    watch: bool = False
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
    verbose: bool = False
    save: Path | None = None
    trace: Path | None = None

    def given(self, name: str) -> Any:
        """Return the command line's value for the connection setting with this name, or `None`."""
        return next((value for setting, value in self.connection.items() if setting.name == name), None)

    @property
    def only(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(uri.strip() for uri in self.skill))


class TypedPath(click.Path):
    """A path in which `~` is expanded. No shell does that in `--source=~/skills`, and few do on Windows."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(expand_home(os.fspath(value)), param, ctx)


FILE = TypedPath(dir_okay=False, path_type=Path)
_EXISTING_FILE = TypedPath(exists=True, dir_okay=False, path_type=Path)
# The arguments of `click.option` for each kind of setting. Any other kind is one string.
_ARGUMENTS: dict[ValueKind, dict[str, Any]] = {
    ValueKind.SWITCH: {"is_flag": True, "metavar": None},
    ValueKind.WORDS: {"metavar": "'A B'"},
    ValueKind.FILE: {"type": _EXISTING_FILE, "metavar": "FILE"},
    ValueKind.FOLDER: {"type": TypedPath(exists=True, file_okay=False, path_type=Path), "metavar": "DIR"},
    ValueKind.PATHS: {"type": TypedPath(exists=True, path_type=Path), "metavar": "PATH", "multiple": True},
    ValueKind.URL: {"metavar": "URL"},
    ValueKind.COMMAND: {"metavar": "'COMMAND'"},
    ValueKind.HEADERS: {"metavar": "'K: V'", "multiple": True},
    ValueKind.ENVIRONMENT: {"metavar": "K[=V]", "multiple": True},
}


def _option_for(setting: Setting, flag: str) -> Decorator:
    arguments: dict[str, Any] = {"metavar": setting.name.rpartition("_")[2].upper()}
    arguments |= _ARGUMENTS.get(setting.kind, {})
    if setting.kind is ValueKind.CHOICE:
        arguments = {"type": click.Choice([str(choice) for choice in setting.choices])}
    elif setting.kind is ValueKind.SECONDS:
        seconds = click.FloatRange(0, MAX_SECONDS, min_open=bool(setting.default))
        arguments = {"type": seconds, "metavar": "SECONDS"}
    elif setting.kind is ValueKind.COUNT:
        arguments = {"type": click.IntRange(*setting.limits), "metavar": "N"}
    help = setting.help
    if arguments.get("multiple"):
        help += " Repeatable."
    elif setting.name == "client_secret":
        help += f" It is safer to set {CLIENT_SECRET_VARIABLE}."
    elif setting.default is True:
        flag += "/--no-" + flag.removeprefix("--")
        help += " [on]"
    elif setting.default:
        help += f" [{str(setting.default).removesuffix('.0')}]"
    return click.option(flag, setting.name, default=None, help=help, **arguments)


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_server_files = _together(
    click.option(
        "--config", type=_EXISTING_FILE, help="A client's config file. TARGET names a server in it."
    ),
    click.option("--project", type=FILE, help="Use this instead of the nearest skills-inspector.toml."),
    click.option("--no-project", is_flag=True, help="Use no project file."),
)
skills = click.option(
    "--skill", multiple=True, metavar="NAME|URI", help="Only this skill, or why it is missing. Repeatable."
)


class _SourceFolder(TypedPath):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if is_git_address(str(value)):
            self.fail(
                "Give the folder on disk. Its git history is searched too."
                " To compare with one ref, use `diff git:REF:PATH TARGET`."
            )
        return super().convert(value, param, ctx)


source = click.option(
    "--source",
    type=_SourceFolder(exists=True, path_type=Path),
    metavar="PATH",
    help="The folder or archive that the server is meant to serve.",
)
watch = click.option("--watch", is_flag=True, help="Verify again on each change.")
interval = click.option(
    "--interval",
    type=click.FloatRange(0.5),
    default=DEFAULT_WATCH_SECONDS,
    metavar="SECONDS",
    help=f"Time between runs of --watch. [{DEFAULT_WATCH_SECONDS:g}]",
)
trace = click.option("--trace", type=FILE, help="Also write the traffic, as JSON Lines.")
save = click.option("--save", type=FILE, help="Also write a snapshot (.skillsnap).")
_FILE_OR_FOLDER = TypedPath(path_type=Path)
_save_each = click.option(
    "--save", type=_FILE_OR_FOLDER, help="Also write a snapshot (.skillsnap). For several targets, a folder."
)
_trace_each = click.option(
    "--trace", type=_FILE_OR_FOLDER, help="Also write the traffic (.jsonl). For several targets, a folder."
)
report = _together(
    click.option(
        "--format", type=click.Choice(list(FORMATS)), help="Default: from the file extension, or else text."
    ),
    click.option(
        "--output", "-o", multiple=True, type=FILE, help="Write the report here (- for stdout). Repeatable."
    ),
    click.option("--verbose", "-v", is_flag=True, help="Hold nothing back in the text report."),
)
policy = _together(
    click.option(
        "--host",
        multiple=True,
        metavar="NAME",
        help="Connect as this host too, and fail if it loses a skill. Repeatable.",
    ),
    click.option("--ignore", multiple=True, metavar="RULE", help="Silence a rule. Repeatable."),
    click.option("--strict/--no-strict", default=None, help="Fail on warnings too."),
    click.option("--baseline", type=FILE, help="Fail only on findings that are not in this file."),
    click.option("--no-baseline", is_flag=True, help="Do not use the project's baseline."),
)
_update = click.option("--update-baseline", is_flag=True, help="Write this run's findings to the baseline.")
FOR_VERIFY = (report, skills, _save_each, _trace_each, source, watch, interval, policy, _update)
FOR_INIT = (report, skills, save, trace, source, watch, interval, policy, _update)


def takes(*groups: Decorator, settings: Iterable[Setting] = SETTINGS) -> Decorator:
    """Add these options and the connection options to a command, which receives them all as `options`."""
    flags = {setting: _option_for(setting, setting.option) for setting in settings if setting.option}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**given: Any) -> Any:
            shared = {each.name: given.pop(each.name) for each in fields(Options) if each.name in given}
            values = {setting: given.pop(setting.name) for setting in flags}
            connection = {setting: value for setting, value in values.items() if value not in (None, ())}
            return command(**given, options=Options(connection, **shared))

        return _together(*groups, _server_files, *flags.values())(with_options)

    return decorate
