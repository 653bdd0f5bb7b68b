"""The top-level command and its error handling. Commands import slow modules only when they run."""

import gc
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from inspector import __version__
from inspector.cli import commands, init, relay, saved, send
from inspector.cli.exits import Exit
from inspector.cli.options import EXTRA_ARGUMENTS, Options
from inspector.cli.streams import tolerate_closed_pipes
from inspector.model.errors import InputError
from inspector.model.secrets.detect import credentials_in_command
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.text import printable
from inspector.store.debug_log import report_internal_error


@click.group(
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="skills-inspector")
@click.pass_context
def cli(context: click.Context) -> int | None:
    """Debug and verify MCP servers that serve Agent Skills. With no command, opens the window.

    \b
    A TARGET is one of:
      https://host/mcp       a server over HTTP
      -- COMMAND ARG...      a server over stdio, last on the line
      PATH                   a folder of skills, a plugin, a snapshot, a recording or a saved listing
      git:REF:PATH           a folder of this repository, at a branch, a tag or a commit
      NAME                   a saved server, a server in skills-inspector.toml, `demo` or `demo-next`

    Exit status: 0 passed, 1 errors or differences, 2 wrong usage, 3 could not check everything.
    """
    return None if context.invoked_subcommand else commands.launch_window(None, Options())


for command in (*commands.COMMANDS, init.init, send.send, relay.relay, *saved.COMMANDS):
    cli.add_command(command)


def run(words: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    # click drops `--`, and then a server's command would look like a path.
    split = len(words)
    server_command = None
    if "--" in words:
        split = words.index("--")
        server_command = tuple(words[split + 1 :])
    try:
        return int(
            cli.main(list(words[:split]), "skills-inspector", obj=server_command, standalone_mode=False) or 0
        )
    except click.ClickException as error:
        message = _masked(error.format_message(), words)
        if message.startswith("Got unexpected extra argument"):
            # Do not print the arguments: they may be the token of an unquoted header.
            message = EXTRA_ARGUMENTS
        elif message.startswith("No such command") and "Did you mean" not in message:
            message += " To check a server or a folder, put `verify` or `open` before it."
        click.UsageError(message, getattr(error, "ctx", None)).show()
        return Exit.USAGE
    except InputError as error:
        click.echo(f"Error: {_masked(str(error), words)}", err=True)
        return Exit.USAGE
    except OSError as error:
        click.echo(f"Error: {_masked(str(error), words)}", err=True)
        return Exit.INCOMPLETE
    except click.Abort:
        return Exit.INCOMPLETE
    except Exception as error:
        click.echo(report_internal_error(error), err=True)
        return Exit.INCOMPLETE


def _masked(message: str, words: Sequence[str]) -> str:
    secrets = Secrets.of_process()
    secrets.add(*credentials_in_command(words))
    return printable(secrets.mask_log(message))


def run_and_exit() -> NoReturn:
    # A run keeps a million objects and makes almost no cycles, so look at each only once, while it is cached.
    gc.set_threshold(2_000, 1_000, 100)
    tolerate_closed_pipes()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()  # skip garbage collection at exit too
    sys.exit(status)
