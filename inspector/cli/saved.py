"""The commands servers and sign-out."""

import asyncio
from dataclasses import replace
from pathlib import Path

import click

from inspector.cli import options as shared
from inspector.cli.exits import Exit
from inspector.cli.options import Options, TypedPath
from inspector.cli.resolve_options import answers_for, check_name, print_notes, target_of
from inspector.cli.streams import say
from inspector.cli.trust import confirm_server
from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import ServerTarget
from inspector.model.text import one_line


@click.group(invoke_without_command=True)
@click.pass_context
def servers(context: click.Context) -> None:
    """List, add, import and remove saved servers."""
    from inspector.config.servers.saved_servers import saved_servers

    if not context.invoked_subcommand:
        lines = [f"{saved.public.name:<22}  {masked_address(saved.public)}" for saved in saved_servers()]
        click.echo(
            "\n".join(map(one_line, lines))
            or "No servers are saved. Try `skills-inspector servers add --help`."
        )


def _save(target: ServerTarget) -> None:
    from inspector.config.servers.saved_servers import save_server

    saved, is_persistent = save_server(target)
    click.echo(one_line(f"Saved {saved.name}: {masked_address(saved)}"))
    if not is_persistent:
        say("There is no system keyring, so its secrets were not saved. Write them as ${VARIABLE}.")


def _server(word: str | None, options: Options) -> ServerTarget:
    target = target_of(word, options)
    if not isinstance(target, ServerTarget):
        raise click.UsageError("The target must be a server, not a path.")
    return target


@servers.command()
@click.argument("name")
@click.argument("target", required=False)
@shared.takes(shared.source)
def add(name: str, target: str | None, options: Options) -> None:
    """Save TARGET under NAME. Nothing is started."""
    if options.config:
        raise click.UsageError("To save the servers of a config file, use `servers import`.")
    server = _server(target, options)
    # Save the working directory, so that the command's relative paths work from anywhere.
    if server.runs_program:
        server = replace(server, cwd=server.cwd or Path.cwd())
    _save(replace(server, name=name, saved_id=None))


@servers.command("import")
@click.argument("file", type=TypedPath(exists=True, dir_okay=False, path_type=Path))
def import_(file: Path) -> int:
    """Save the servers of a client's config file. Nothing is started."""
    from inspector.config.clients import read_config

    status = Exit.PASSED
    for server in read_config(file):
        if server.is_built_in:
            click.echo(one_line(f"Skipped {server.name}: {server.problem}."))
            continue
        try:
            if server.template:
                confirm_server(server.template, file)
            _save(server.answered(answers_for(server)))
            print_notes(server)
        except InputError as error:
            say(str(error))
            status = Exit.FAILED
    return status


@servers.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a saved server, with its secrets, sign-in, history, review marks and notes."""
    from inspector.config.servers.saved_servers import saved_servers
    from inspector.inspection.servers import SECRETS_MAY_REMAIN, forget_server

    by_name = {saved.public.name: saved for saved in saved_servers()}
    if not asyncio.run(forget_server(by_name[check_name(name, by_name, "saved server")])):
        say(SECRETS_MAY_REMAIN)


@click.command("sign-out")
@click.argument("target")
@shared.takes()
def sign_out(target: str, options: Options) -> None:
    """Revoke and delete the tokens of a server."""
    from inspector.sources.wire import client

    had_tokens = asyncio.run(client.sign_out(_server(target, options)))
    click.echo("Signed out." if had_tokens else "There was no sign-in.")


COMMANDS = (servers, sign_out)
