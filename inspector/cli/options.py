"""The options that commands share, and the target and policy that they add up to."""

import difflib
import math
import os
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from inspector.model.credentials import masked_command
from inspector.model.results import Policy
from inspector.model.target import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, Era, ServerTarget, Target, Transport
from inspector.model.text import one_line
from inspector.reports import FORMATS
from inspector.sources import targets
from inspector.store.variables import with_passed_values

if TYPE_CHECKING:
    from inspector.store.client_configs import ConfiguredServer

Options: TypeAlias = Mapping[str, Any]
Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

SECRET_VARIABLE = "SKILLS_INSPECTOR_CLIENT_SECRET"
# These could carry a credential, or lead one elsewhere.
PRIVATE = (
    "header",
    "env",
    "inherit_env",
    "cwd",
    "proxy",
    "client_id",
    "client_secret",
    "client_credentials",
    "issuer",
    "scope",
)
_FOR_URLS = ("header", "ca_file", "proxy", "transport", "client_id", "client_credentials", "issuer", "scope")
_FOR_COMMANDS = ("env", "inherit_env", "cwd")

FILE = click.Path(dir_okay=False, path_type=Path)
_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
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
    click.option(
        "--config", type=_EXISTING_FILE, help="A client's config file; TARGET names a server in it."
    ),
    click.option(
        "--protocol", type=click.Choice([era.value for era in Era]), help="The era to speak. [auto]"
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
    click.option("--client-credentials", is_flag=True, help="Sign in as the client, with no browser."),
)
skills = click.option(
    "--skill", multiple=True, metavar="URI", help="Only this skill, listed or not. Repeatable."
)
source = click.option(
    "--source", type=_FOLDER, metavar="DIR", help="The folder that the server is meant to serve."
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
    click.option("--host", multiple=True, metavar="NAME", help="Hold to this host's limits. Repeatable."),
    click.option("--ignore", multiple=True, metavar="RULE", help="Silence a rule. Repeatable."),
    click.option("--strict", is_flag=True, help="Warnings fail too."),
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def known(name: str, names: Collection[str], what: str) -> str:
    if name in names:
        return name
    close = difflib.get_close_matches(name, names, 1)
    hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(names)}."
    raise click.UsageError(one_line(f"There is no {what} named {name}. {hint}"))


def policy_of(options: Options) -> Policy:
    from inspector.checks.hosts import profiles
    from inspector.checks.rules import RULES

    return Policy(
        ignore=frozenset(known(name.strip(), RULES, "rule") for name in options.get("ignore", ())),
        strict=options.get("strict", False),
        hosts=tuple(
            dict.fromkeys(known(name.strip(), profiles(), "host") for name in options.get("host", ()))
        ),
    )


def skills_of(options: Options) -> tuple[str, ...]:
    return tuple(dict.fromkeys(uri.strip() for uri in options.get("skill", ())))


def server_command() -> tuple[str, ...] | None:
    """What followed `--`."""
    command: tuple[str, ...] | None = click.get_current_context().obj
    return command


def target_of(word: str | None, options: Options) -> Target:
    command = server_command()
    if (word is None) == (command is None):
        raise click.UsageError(
            "Give one TARGET: a URL, a path, a name, or `-- COMMAND ARG...` last on the line."
        )
    target = resolve(word, options) if word is not None else targets.command_target(command or ())
    if not isinstance(target, ServerTarget):
        refuse(options, (*_FOR_URLS, *_FOR_COMMANDS), "a path")
    return configured(target, options)


def resolve(word: str, options: Options, *, only_in_config: bool = True) -> Target:
    servers = {}
    if config := options.get("config"):
        from inspector.store.client_configs import read_config

        servers = {server.name: server for server in read_config(config)}
    if word not in servers and not (config and only_in_config) and (target := targets.named_target(word)):
        return target
    if not config:
        shown = one_line(" ".join(masked_command(tuple(word.split()))))
        raise click.UsageError(
            f"{shown} is not a URL, a path or a saved server. To run a command, put it after `--`."
        )
    server = servers[known(word, servers, f"server in {config}")]
    if server.template:
        # The variables of a header that is not sent are neither needed nor withheld.
        server = replace(server, template=_without_given_headers(server.template, options))
    return targets.checked(server.target(answers_for(server)))


def _without_given_headers(target: ServerTarget, options: Options) -> ServerTarget:
    given = {name.lower() for name in targets.parse_headers(options.get("header", ()))}
    kept = {name: value for name, value in target.headers.items() if name.lower() not in given}
    return replace(target, headers=kept)


def answers_for(server: "ConfiguredServer") -> dict[str, str]:
    return {
        prompt.id: click.prompt(
            one_line(prompt.description),
            prompt.default,
            hide_input=prompt.is_secret,
            show_default=not prompt.is_secret,
            err=True,
        )
        for prompt in (server.prompts if is_interactive() else ())
    }


def is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def refuse(options: Options, names: tuple[str, ...], what: str) -> None:
    if given := [flag(name) for name in names if options.get(name)]:
        raise click.UsageError(f"{given[0]} does not apply to {what}.")


def configured(target: Target, options: Options) -> Target:
    """The target with what the options say on top of its own settings."""
    if not isinstance(target, ServerTarget):
        return target
    refuse(options, *((_FOR_COMMANDS, "a URL") if target.url else (_FOR_URLS, "a command")))
    if math.isnan(options.get("timeout") or 0):
        raise click.UsageError("--timeout must be a number.")

    def given(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if options.get(name)}

    oauth = replace(
        target.oauth, **given("client_id", "client_secret", "issuer", "scope", "client_credentials")
    )
    if options.get("client_id") and not oauth.client_secret:
        oauth = replace(oauth, client_secret=os.environ.get(SECRET_VARIABLE) or None)
    target = _without_given_headers(target, options)
    target = with_passed_values(targets.with_env(target, options.get("env", ())))
    return targets.checked(
        replace(
            target,
            headers={**target.headers, **targets.parse_headers(options.get("header", ()))},
            era=Era(options.get("protocol") or target.era),
            transport=Transport(options.get("transport") or target.transport),
            oauth=oauth,
            **given("inherit_env", "cwd", "timeout", "concurrency", "ca_file", "proxy", "source"),
        )
    )
