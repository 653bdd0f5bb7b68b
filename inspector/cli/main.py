"""The entry point. The relay starts before anything else is imported, because a host is waiting for it."""

import sys
from typing import NoReturn


def main() -> NoReturn:
    match sys.argv[1:]:
        case ["relay", "--", *command] if command:
            from inspector.relay.process import relay

            relay(command, None)
        case ["relay", "--record", file, "--", *command] if command:
            from inspector.relay.process import relay

            relay(command, file)
        case _:
            from inspector.cli.program import run_and_exit

            run_and_exit()
