"""The relay command's help and usage errors. For the usual arguments, `main` starts the relay itself."""

import click


@click.command(
    options_metavar="[--record FILE] -- COMMAND [ARG...]",
    short_help="Record a host's requests to its stdio server.",
)
@click.option("--record", metavar="FILE", help="Where to record. By default, in the data folder.")
def relay(record: str | None) -> None:
    """Run between a host and its stdio server, and record what the host does.

    Put this in the host's config instead of the server's command. Everything passes through unchanged.
    The recording is a target for open, verify, list and diff.
    """
    from inspector.relay import process

    command = click.get_current_context().obj  # what followed `--`, as the host gave it
    if not command:
        raise click.UsageError("Give the server's command after `--`.")
    process.relay(command, record)
