"""The relay command. For a stdio server with the usual arguments, `main` starts the relay itself."""

from pathlib import Path

import click

from inspector.cli import options as shared
from inspector.cli.options import Options
from inspector.cli.resolve_options import target_of
from inspector.cli.streams import say
from inspector.model.command_lines import expand_home
from inspector.model.errors import InputError
from inspector.model.settings.target import SETTINGS, ServerTarget

_SETTINGS = [each for each in SETTINGS if each.name == "headers" or each.page in ("Network", "Sign-in")]


@click.command(
    options_metavar="[--record FILE] (-- COMMAND [ARG...] | --listen PORT [OPTIONS] URL)",
    short_help="Record a host's requests to its server.",
)
@click.argument("target", required=False, metavar="")
@click.option("--record", metavar="FILE", help="Where to record. By default, in the data folder.")
@click.option(
    "--listen",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Relay to a URL from here. 0 picks a port.",
)
@shared.takes(settings=_SETTINGS)
def relay(target: str | None, record: str | None, listen: int | None, options: Options) -> None:
    """Run between a host and its server, and record what the host does.

    For a stdio server, put this in the host's config instead of the server's command.

    For an HTTP server, run it with --listen and the server's URL or name. It prints the URL to give to the
    host, and runs until Ctrl-C. The options after --listen below apply only to this form.

    Everything passes through unchanged. The recording is a target for open, verify, list and diff.
    """
    command = click.get_current_context().obj  # what followed `--`, as the host gave it
    if listen is not None:
        server = target_of(target, options) if target and command is None else None
        if not isinstance(server, ServerTarget) or not server.url:
            raise click.UsageError("--listen needs an HTTP server: give its URL or its name.")
        _listen(server, listen, record, options)
        return
    if target or options != Options():
        raise click.UsageError(
            "For an HTTP server, add --listen PORT. Put a stdio server's command after `--`."
        )
    if not command:
        raise click.UsageError("Give the server's command after `--`, or --listen PORT and its URL.")
    from inspector.relay import process

    process.relay(command, record)


def _listen(server: ServerTarget, port: int, record: str | None, options: Options) -> None:
    import asyncio
    import contextlib
    import signal

    from inspector.cli.terminal import Terminal
    from inspector.relay.http.listener import Listener
    from inspector.relay.snippets import recording_path
    from inspector.store.recordings import create_empty

    if server.runs_program:
        say("The relay runs no start or build command, so start the server yourself.")
    path = recording_path(server) if record is None else Path(expand_home(record))
    try:
        create_empty(path)  # so that it can be opened and followed before a host connects
    except InputError as error:
        say(f"Nothing will be recorded. {error}")
    listener = Listener(server, path, Terminal(options).monitor(None))

    async def serve() -> None:
        task = asyncio.current_task()
        assert task
        loop = asyncio.get_running_loop()
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        await listener.start(port)
        try:
            click.echo(listener.url)
            say(f"Give the host this URL. Recording to {path}. Ctrl-C stops the relay.")
            if listener.secret:
                say("The relay adds your credentials, so keep the URL private. It changes at each start.")
            await asyncio.Event().wait()
        finally:
            await listener.stop()

    with contextlib.suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(serve())
