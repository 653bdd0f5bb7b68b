"""Chooses the targets of `verify A B` and `verify --all`, and decides which options reach each."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inspector.cli.options import EXTRA_ARGUMENTS, Options
from inspector.cli.resolve_options import (
    UnknownTarget,
    configured,
    project_server,
    refuse_for_paths,
    refuse_for_two_servers,
    resolve,
    risky_option,
    server_command,
)
from inspector.config.servers.saved_servers import SavedServer, saved_servers
from inspector.model.errors import InputError
from inspector.model.frozen import frozen
from inspector.model.secrets.detect import masked_command
from inspector.model.settings.declare import Risk
from inspector.model.settings.target import GitTarget, PathTarget, ServerTarget, Target
from inspector.sources import targets

if TYPE_CHECKING:
    from inspector.config.project.file import Project


@frozen
class ChosenTarget:
    name: str  # for the report
    target: Target  # with `error`, only what is known of it
    error: InputError | None = None


def choose_targets(words: Sequence[str], project: "Project | None", options: Options) -> list[ChosenTarget]:
    """Return the targets that the words name, or without words all servers. Each is returned once.

    This asks every question, such as whether to trust a project, so that none interrupts the run.
    """
    if words:
        chosen = _named(words, project, options)
    else:
        refuse_for_two_servers(options, "--all")
        chosen = _all(project, options)
    unique: dict[int, ChosenTarget] = {}
    identities = [_identity(each.target) for each in chosen]
    for each, identity in zip(chosen, identities, strict=True):
        unique.setdefault(identities.index(identity), each)
    return [_with_options(each, options) for each in unique.values()]


def _all(project: "Project | None", options: Options) -> list[ChosenTarget]:
    if options.config:
        from inspector.config.clients import read_config

        names = [server.name for server in read_config(options.config)]
        chosen = [_try(ServerTarget(name), partial(resolve, name, options)) for name in names]
        lack = f"{options.config} has no servers."
    elif project:
        chosen = [
            _try(server.template, partial(project_server, project, name, options))
            for name, server in project.servers.items()
        ]
        lack = f"{project.path} has no servers. For the saved servers, add --no-project."
    else:
        chosen = [_try(saved.public, partial(_saved_target, saved)) for saved in saved_servers()]
        lack = "There is no project file here, and no saved server."
    if not chosen:
        raise click.UsageError(f"--all has nothing to verify. {lack}")
    return chosen


def _saved_target(saved: SavedServer) -> Target:
    return targets.checked(saved.target())


def _named(words: Sequence[str], project: "Project | None", options: Options) -> list[ChosenTarget]:
    if _is_command(words[0]) and not (options.config or (project and words[0] in project.servers)):
        raise click.UsageError(EXTRA_ARGUMENTS)
    chosen = [_named_target(word, project, options) for word in dict.fromkeys(words)]
    if (command := server_command()) is not None:
        target = targets.command_target(command)
        chosen.append(ChosenTarget(target.name, target))
    unknown = [each.name for each in chosen if isinstance(each.error, UnknownTarget)]
    if any(map(targets.is_launcher, unknown)):
        raise click.UsageError(EXTRA_ARGUMENTS)
    # An unknown word may be the rest of an unquoted header, and so a secret.
    if len(unknown) == len(chosen) or (unknown and risky_option(options)):
        raise click.UsageError(f"{EXTRA_ARGUMENTS} If they are targets, check their spelling.")
    servers = [each for each in chosen if isinstance(each.target, ServerTarget)]
    if len(servers) > 1:
        refuse_for_two_servers(options)
    elif not servers:
        refuse_for_paths(options)
    return chosen


def _is_command(word: str) -> bool:
    """Return whether the first word starts a command that was typed without `--`."""
    try:
        target = targets.named_target(word)
    except InputError:
        return False
    if isinstance(target, PathTarget):
        return targets.is_program(target.path)
    return target is None and shutil.which(word) is not None


def _named_target(word: str, project: "Project | None", options: Options) -> ChosenTarget:
    if not word.strip():
        raise click.UsageError("A target is empty. Check that each variable on the command line is set.")
    shown = " ".join(masked_command(word.split()))
    stand_in: Target = ServerTarget(shown)
    if project and word in project.servers and not options.config:
        stand_in = project.servers[word].template
    chosen = _try(stand_in, partial(resolve, word, options, only_in_config=False))
    if isinstance(chosen.error, UnknownTarget):
        return replace(chosen, target=PathTarget(shown, Path(shown)))
    path = Path(word)
    if isinstance(chosen.target, PathTarget) and path.name and not path.is_absolute():
        return replace(chosen, name=path.as_posix())  # many folders are named `skills`
    return chosen


def _try(stand_in: Target, make: Callable[[], Target]) -> ChosenTarget:
    try:
        target = make()
    except InputError as error:
        return ChosenTarget(stand_in.name, stand_in, error)
    return ChosenTarget(target.name, target)


def _identity(target: Target) -> object:
    if isinstance(target, PathTarget):
        return target.path.resolve()
    if isinstance(target, GitTarget):
        return target.address
    return target


def _with_options(chosen: ChosenTarget, options: Options) -> ChosenTarget:
    """Apply the connection options. A harmless one that does not fit this server is left for the others."""
    target = chosen.target
    if chosen.error or not isinstance(target, ServerTarget):
        return chosen
    connection = {
        setting: value
        for setting, value in options.connection.items()
        if setting.risk is Risk.HIGH
        or setting.applies(is_url=bool(target.url), runs_program=target.runs_program)
    }
    return _try(target, partial(configured, target, replace(options, connection=connection)))
