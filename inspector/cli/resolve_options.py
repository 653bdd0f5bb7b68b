"""The target and the policy that a command's words add up to."""

import difflib
import math
import os
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inspector.cli.options import SECRET_VARIABLE, Options
from inspector.cli.trust import confirm_server
from inspector.config.servers.variables import with_passed_values
from inspector.model.command_lines import command_with_home, split_command
from inspector.model.secrets.detect import masked_command
from inspector.model.target import Era, OAuth, ServerTarget, Target, Transport
from inspector.model.text import one_line
from inspector.sources import targets
from inspector.system import native

if TYPE_CHECKING:
    from inspector.config.clients import ConfiguredServer
    from inspector.config.project.file import Project, Settings
    from inspector.inspection.projects import Setup


def known(name: str, names: Collection[str], what: str) -> str:
    if name in names:
        return name
    close = difflib.get_close_matches(name, names, 1) or [each for each in names if name in each.split("-")]
    hint = f"Did you mean {' or '.join(close)}?" if close else f"There are: {', '.join(names)}."
    raise click.UsageError(one_line(f"There is no {what} named {name}. {hint}"))


def ignored_rules(options: Options) -> frozenset[str]:
    from inspector.checks.rules import RULES

    return frozenset(known(name.strip(), RULES, "rule") for name in options.ignore)


def given_settings(options: Options) -> "Settings":
    from inspector.checks.hosts import profiles
    from inspector.config.project.file import Settings

    hosts = tuple(dict.fromkeys(known(name.strip(), profiles(), "host") for name in options.host))
    return Settings(options.source, hosts or None, options.baseline, options.strict)


def project_of(options: Options) -> "Project | None":
    from inspector.inspection.projects import open_project, project_at

    if options.no_project:
        return None
    if options.project:
        return open_project(options.project)
    return project_at(Path.cwd())


def setup_of(target: Target, options: Options) -> "Setup":
    return setup_in(project_of(options), target, options)


def setup_in(project: "Project | None", target: Target, options: Options) -> "Setup":
    from inspector.inspection.projects import setup_for

    setup = setup_for(target, project, given_settings(options), ignored_rules(options))
    if options.no_baseline:
        return replace(setup, policy=replace(setup.policy, baseline=None))
    return setup


def server_command() -> tuple[str, ...] | None:
    """What followed `--`."""
    command: tuple[str, ...] | None = click.get_current_context().obj
    if command and not native.SHELL_EXPANDS_HOME:
        return tuple(command_with_home(command))
    return command


def target_of(word: str | None, options: Options) -> Target:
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
        _refuse(_for_urls(options) | _for_commands(options) | _for_servers(options), "a path")
    return configured(target, options)


def resolve(word: str, options: Options, *, only_in_config: bool = True) -> Target:
    if options.config is None:
        return _named(word, options)
    from inspector.config.clients import read_config

    servers = {server.name: server for server in read_config(options.config)}
    if word not in servers and not only_in_config:
        target = targets.named_target(word)
        if target:
            return target
    server = servers[known(word, servers, f"server in {options.config}")]
    if server.template:
        # The variables of a header that is not sent are neither needed nor withheld.
        template = _without_given_headers(server.template, options)
        confirm_server(template, options.config, can_ask=is_interactive())
        server = replace(server, template=template)
    tell_notes(server)
    return targets.checked(server.target(answers_for(server)))


def _project_names(options: Options) -> str:
    project = project_of(options)
    if project is None or not project.servers:
        return ""
    return one_line(f" {project.path.name} names: {', '.join(project.servers)}.")


def _named(word: str, options: Options) -> Target:
    """A path or a saved server comes first, so that no project can make a familiar name run its command."""
    from inspector.inspection.projects import server_of

    target = targets.named_target(word)
    project = project_of(options)
    if project and word.strip() in project.servers:
        if target is None:
            project.check_server_name(word.strip())
            template = _without_given_headers(project.servers[word.strip()].template, options)
            confirm_server(template, project.path, can_ask=is_interactive())
            return server_of(template)
        click.echo(
            one_line(f"{word} is a path or a saved server, so that of {project.path} is not used."), err=True
        )
    if target is None:
        shown = one_line(" ".join(masked_command(word.split())))
        raise click.UsageError(
            f"{shown} is not a URL, a path or a saved server. To run a command, put it after `--`."
            + _project_names(options)
        )
    return target


def tell_notes(server: "ConfiguredServer") -> None:
    for note in server.notes:
        click.echo(one_line(f"{server.name}: {note}"), err=True)


def answers_for(server: "ConfiguredServer") -> dict[str, str]:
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


def is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def configured(target: Target, options: Options) -> Target:
    """The target with what the options say on top of its own settings."""
    if not isinstance(target, ServerTarget):
        return target
    if options.build is not None:
        target = replace(target, build=tuple(split_command(options.build)))
    if target.url and target.build:
        _refuse({"--env": options.env, "--inherit-env": options.inherit_env}, "a URL")
    elif target.url:
        _refuse(_for_commands(options), "a URL")
    else:
        _refuse(_for_urls(options), "a command")
    if math.isnan(options.timeout or 0):
        raise click.UsageError("--timeout must be a number.")
    target = _without_given_headers(target, options)
    target = with_passed_values(targets.with_env(target, options.env))
    return targets.checked(
        replace(
            target,
            headers={**target.headers, **targets.parse_headers(options.header)},
            era=Era(options.protocol or target.era),
            transport=Transport(options.transport or target.transport),
            client_name=options.client_name or target.client_name,
            looks_again=target.looks_again if options.second_look is None else options.second_look,
            oauth=_oauth(target.oauth, options),
            inherit_env=options.inherit_env or target.inherit_env,
            cwd=options.cwd or target.cwd,
            timeout=options.timeout or target.timeout,
            concurrency=options.concurrency or target.concurrency,
            ca_file=options.ca_file or target.ca_file,
            proxy=options.proxy or target.proxy,
            source=options.source or target.source,
            watched=(*target.watched, *options.watch_path),
        )
    )


def refuse_for_two_servers(options: Options) -> None:
    """These options could carry a credential, or lead one elsewhere."""
    given = _for_urls(options) | _for_commands(options) | {"--client-secret": options.client_secret}
    del given["--ca-file"], given["--transport"]
    _refuse({"--build": options.build}, "two live targets, which are verified side by side")
    _refuse(given, "two live targets, since a token could go to the wrong one. Use saved servers or --config")


def _oauth(own: OAuth, options: Options) -> OAuth:
    secret = options.client_secret or own.client_secret
    if options.client_id and not secret:
        secret = os.environ.get(SECRET_VARIABLE) or None
    # Either option names the client, in place of the one that the target has.
    if options.client_metadata_url:
        own = replace(own, client_id=None)
        secret = None
    if options.client_id:
        own = replace(own, client_metadata_url=None)
    return replace(
        own,
        redirect_uri=options.redirect_uri or own.redirect_uri,
        client_metadata_url=options.client_metadata_url or own.client_metadata_url,
        resource=options.oauth_resource or own.resource,
        client_id=options.client_id or own.client_id,
        client_secret=secret,
        issuer=options.issuer or own.issuer,
        scope=options.scope or own.scope,
        client_credentials=options.client_credentials or own.client_credentials,
    )


def _without_given_headers(target: ServerTarget, options: Options) -> ServerTarget:
    given = {name.lower() for name in targets.parse_headers(options.header)}
    kept = {name: value for name, value in target.headers.items() if name.lower() not in given}
    return replace(target, headers=kept)


def _for_urls(options: Options) -> dict[str, object]:
    return {
        "--header": options.header,
        "--ca-file": options.ca_file,
        "--proxy": options.proxy,
        "--transport": options.transport,
        "--client-id": options.client_id,
        "--client-credentials": options.client_credentials,
        "--issuer": options.issuer,
        "--scope": options.scope,
        "--redirect-uri": options.redirect_uri,
        "--client-metadata-url": options.client_metadata_url,
        "--oauth-resource": options.oauth_resource,
    }


def _for_commands(options: Options) -> dict[str, object]:
    return {"--env": options.env, "--inherit-env": options.inherit_env, "--cwd": options.cwd}


def _for_servers(options: Options) -> dict[str, object]:
    return {"--build": options.build, "--watch-path": options.watch_path}


def _refuse(given: dict[str, object], what: str) -> None:
    for flag, value in given.items():
        if value:
            raise click.UsageError(f"{flag} does not apply to {what}.")
