"""The real readers, each in one long-lived process. `bootstrap.py peers` installs them."""

import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import PEERS, peer_python

DRIVERS = Path(__file__).with_name("drivers")
FAST_AGENT_PYTHON = peer_python("fast-agent")
COMMANDS = {
    "typescript-sdk": ("node", DRIVERS / "typescript_sdk.mjs", PEERS),
    "python-sdk": (sys.executable, DRIVERS / "python_sdk.py"),
    "fast-agent": (FAST_AGENT_PYTHON, DRIVERS / "fast_agent_host.py"),
}


def are_installed():
    has_typescript = (PEERS / "node_modules/@modelcontextprotocol/client").is_dir()
    return has_typescript and all(shutil.which(command[0]) for command in COMMANDS.values())


class Readers(contextlib.ExitStack):
    def __enter__(self):
        folder = self.enter_context(tempfile.TemporaryDirectory())
        self._processes = {}
        for name, command in COMMANDS.items():
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                encoding="utf-8",
            )
            self._processes[name] = self.enter_context(process)
            self.callback(process.kill)
        return self

    def load_from(self, url, seconds):
        """What each reader made of a server, when it waits so many seconds for a reply.

        `loaded` has the URI of each skill that it loaded, with the error for each file that it did not.
        `asides` are failures of calls that it can load a skill without, such as `skills/get`.
        """
        for process in self._processes.values():
            print(url, seconds, file=process.stdin, flush=True)
        outcomes = {}
        for name, process in self._processes.items():
            line = process.stdout.readline()
            assert line, f"The process of {name} ended."
            outcomes[name] = json.loads(line)
        return outcomes
