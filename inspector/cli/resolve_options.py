"""Turns a command's arguments and options into a target and a policy."""

import math
import os
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from inspector.cli.options import CLIENT_SECRET_VARIABLE, Options
from inspector.cli.streams import is_interactive, say
from inspector.cli.trust import confirm_server
from inspector.config.servers.variables import with_passed_values
from inspector.model.command_lines import expand_home_in_command, split_command
from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_command
from inspector.model.settings.declare import AppliesTo, Risk, Setting, ValueKind
from inspector.model.settings.target import ServerTarget, Target, with_settings
from inspector.model.text import no_such_name, one_line
from inspector.sources import targets
from inspector.system import native

if TYPE_CHECKING:
    from inspector.config.clients import ConfiguredServer
    from inspector.config.project.file import Project, RunSettings
    from inspector.inspection.projects import Setup


class UnknownTarget(InputError):
    """A word that is not a URL, a path or the name of a server."""


def check_name(name: str, names: Collection[str], what: str) -> str:
    """Return the name if it is one of `names`. Otherwise raise a usage error with a suggestion."""
    if name in names:
        return name
    raise click.UsageError(f"There is {no_such_name(name, names, what)}")


def ignored_rules(options: Options) -> frozenset[str]:
    from inspector.inspection.projects import rule_names

    return frozenset(check_name(name.strip(), rule_names(), "rule") for name in options.ignore)


def given_settings(options: Options) -> "RunSettings":
    """Return the options that override a project's settings."""
    from inspector.config.project.file import RunSettings
    from inspector.inspection.projects import host_names

    hosts = tuple(dict.fromkeys(check_name(name.strip(), host_names(), "host") for name in options.host))
    return RunSettings(options.source, hosts or None, options.baseline, options.strict)


def project_of(options: Options) -> "Project | None":
    from inspector.inspection.projects import open_project, project_at

    if options.no_project:
        return None
    if options.project:
        return open_project(options.project)
    return project_at(Path.cwd())


def setup_in(project: "Project | None", target: Target, options: Options) -> "Setup":
    """Return the policy and the source folder for a target. Options override the project."""
    from inspector.inspection.projects import setup_for

    setup = setup_for(target, project, given_settings(options), ignored_rules(options))
    if options.no_baseline:
        return replace(setup, policy=replace(setup.policy, baseline=None))
    return setup


def server_command() -> tuple[str, ...] | None:
    """Return the arguments after `--`, if any."""
    command: tuple[str, ...] | None = click.get_current_context().obj
    if command and not native.SHELL_EXPANDS_HOME:
        return tuple(expand_home_in_command(command))
    return command


def target_of(word: str | None, options: Options) -> Target:
    """Return the target named by `word` or by the arguments after `--`, with the options applied."""
    command = server_command()
    target: Target
    if word is not None and command is None:
        target = resolve(word, options)
    elif word is None and command is not None:
        target = targets.command_target(command)
    else:
        raise click.UsageError(
            "Give one TARGET: a URL, a path, a name, or `-- COMMAND ARG...` last on the line."
            + _project_names(options)
        )
    if not isinstance(target, ServerTarget):
        refuse_for_paths(options)
    return configured(target, options)


def resolve(word: str, options: Options, *, only_in_config: bool = True) -> Target:
    """Return the target with this name, from `--config` if that is given."""
    if options.config is None:
        return _named(word, options)
    from inspector.config.clients import read_config

    servers = {server.name: server for server in read_config(options.config)}
    if word not in servers and not only_in_config and (target := targets.named_target(word)):
        return target
    server = servers[check_name(word, servers, f"server in {options.config}")]
    if server.template:
        # Drop the headers that --header replaces, so their variables are neither required nor refused.
        template = _without_given_headers(server.template, options)
        confirm_server(template, options.config)
        server = replace(server, template=template)
    print_notes(server)
    return targets.checked(server.target(answers_for(server)))


def _project_names(options: Options) -> str:
    """Return a sentence that lists the project's servers, to append to an error."""
    project = project_of(options)
    if project is None or not project.servers:
        return ""
    return one_line(f" {project.path.name} names: {', '.join(project.servers)}.")


def _named(word: str, options: Options) -> Target:
    """Return the target with this name. Paths and saved servers come first, so no project can shadow them."""
    target = targets.named_target(word)
    project = project_of(options)
    if project and word.strip() in project.servers:
        if target is None:
            return project_server(project, word.strip(), options)
        say(f"{word} is a path or a saved server, so the server in {project.path} is not used.")
    if target is None:
        shown = one_line(" ".join(masked_command(word.split())))
        raise UnknownTarget(
            f"{shown} is not a URL, a path or a saved server. To run a command, put it after `--`."
            + _project_names(options)
        )
    return target


def project_server(project: "Project", name: str, options: Options) -> ServerTarget:
    """Return a project's server, after showing what it runs or sends. Raise `InputError`."""
    from inspector.inspection.projects import server_of

    project.check_server_name(name)
    template = _without_given_headers(project.servers[name].template, options)
    confirm_server(template, project.path)
    return server_of(template)


def print_notes(server: "ConfiguredServer") -> None:
    for note in server.notes:
        say(f"{server.name}: {note}")


def answers_for(server: "ConfiguredServer") -> dict[str, str]:
    """Ask at the terminal for the values that a config prompts for."""
    if not is_interactive():
        return {}
    return {
        prompt.id: click.prompt(
            one_line(prompt.description),
            prompt.default,
            hide_input=prompt.is_secret,
            show_default=not prompt.is_secret,
            err=True,
        )
        for prompt in server.prompts
    }


def configured(target: Target, options: Options) -> Target:
    """Return the target with the connection options applied on top of its own settings."""
    if not isinstance(target, ServerTarget):
        return target
    target = _without_given_headers(target, options)
    for setting, value in options.connection.items():
        target = _with_option(target, setting, value)
    applies = partial(Setting.applies, is_url=bool(target.url), runs_program=target.runs_program)
    _refuse(options, applies, "a URL" if target.url else "a command")
    target = with_passed_values(_with_one_client(target, options))
    return targets.checked(replace(target, source=options.source or target.source))


def _with_option(target: ServerTarget, setting: Setting, value: Any) -> ServerTarget:
    match setting.kind:
        case ValueKind.ENVIRONMENT:
            return targets.with_env(target, value)
        case ValueKind.HEADERS:
            value = {**target.headers, **targets.parse_headers(value)}
        case ValueKind.PATHS:
            value = (*setting.value_in(target), *value)
        case ValueKind.COMMAND:
            value = tuple(split_command(value))
        case ValueKind.CHOICE:
            value = type(setting.default)(value)
        case ValueKind.SECONDS if math.isnan(value):
            raise click.UsageError(f"{setting.option} must be a number.")
    if value == "":  # as from an unset shell variable
        return target
    return with_settings(target, {setting: value})


def _with_one_client(target: ServerTarget, options: Options) -> ServerTarget:
    """Replace the target's OAuth client if the options give a client ID or a client metadata URL."""
    oauth = target.oauth
    client_id, document = options.given("client_id"), options.given("client_metadata_url")
    if client_id:
        secret = oauth.client_secret or os.environ.get(CLIENT_SECRET_VARIABLE) or None
        oauth = replace(oauth, client_metadata_url=document or None, client_secret=secret)
    if document:
        oauth = replace(oauth, client_id=client_id or None, client_secret=None)
    return replace(target, oauth=oauth)


def _without_given_headers(target: ServerTarget, options: Options) -> ServerTarget:
    given = {name.lower() for name in targets.parse_headers(options.given("headers") or ())}
    kept = {name: value for name, value in target.headers.items() if name.lower() not in given}
    return replace(target, headers=kept)


def risky_option(options: Options) -> str | None:
    """Return a given option that runs a program, contains a credential or decides where one is sent."""
    for setting, value in options.connection.items():
        if value != "" and setting.risk is Risk.HIGH:
            return setting.option
    return None


def refuse_for_two_servers(options: Options, what: str = "two live targets") -> None:
    if option := risky_option(options):
        raise click.UsageError(
            f"{option} does not apply to {what}, since it could go to the wrong server."
            " Set it for each server in the project file, in saved servers or with --config."
        )


def refuse_for_paths(options: Options) -> None:
    _refuse(options, lambda setting: setting.applies_to is AppliesTo.ANY, "a path")


def _refuse(options: Options, applies: Callable[[Setting], bool], what: str) -> None:
    for setting, value in options.connection.items():
        # A secret alone changes nothing, so a script may pass it for every target.
        if value != "" and not applies(setting) and setting.kind is not ValueKind.SECRET:
            raise click.UsageError(f"{setting.option} does not apply to {what}.")
