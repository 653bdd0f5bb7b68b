"""relay: its help and its usage errors. `main` starts the usual forms without coming here."""

import click

from inspector.cli.reading_options import server_command


@click.command(options_metavar="[--record FILE] -- COMMAND [ARG...]")
@click.option("--record", metavar="FILE", help="Where to record. By default, in the data folder.")
def relay(record: str | None) -> None:
    """Stand between a host and its stdio server, and record what the host does.

    Put this in the host's config in place of the server's command. Everything passes through unchanged.
    The recording is a target for open, verify, list and diff.
    """
    from inspector.relay import process

    command = server_command()
    if not command:
        raise click.UsageError("Give the server's command after `--`.")
    process.relay(command, record)
