"""The real hosts, each in one long-lived process. `bootstrap.py peers` installs them."""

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
FASTMCP_PYTHON = peer_python("fastmcp4")
COMMANDS = {
    "typescript-sdk": ("node", DRIVERS / "typescript_sdk.mjs", PEERS),
    "python-sdk": (sys.executable, DRIVERS / "python_sdk.py"),
    "fast-agent": (FAST_AGENT_PYTHON, DRIVERS / "fast_agent_host.py"),
    "fastmcp": (FASTMCP_PYTHON, DRIVERS / "fastmcp_host.py"),
    "copilot": ("node", DRIVERS / "copilot.mjs", PEERS),
}
# Hosts that the sweep leaves out, since they load nothing from its servers.
ON_REQUEST = {"agent-framework": (peer_python("agent-framework"), DRIVERS / "agent_framework_host.py")}


def are_installed():
    packages = ("@modelcontextprotocol/client", "@github/copilot-sdk")
    has_packages = all((PEERS / "node_modules" / package).is_dir() for package in packages)
    return has_packages and all(shutil.which(command[0]) for command in COMMANDS.values())


class RealHosts(contextlib.ExitStack):
    def __init__(self, names=COMMANDS):
        super().__init__()
        self.names = tuple(names)

    def __enter__(self):
        folder = self.enter_context(tempfile.TemporaryDirectory())
        self._processes = {}
        for name in self.names:
            process = subprocess.Popen(
                (COMMANDS | ON_REQUEST)[name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                encoding="utf-8",
            )
            self._processes[name] = self.enter_context(process)
            self.callback(process.kill)
        return self

    def load_from(self, url, seconds, names=None):
        """Return what each host loaded from the server, with a timeout of `seconds` for each reply.

        `loaded` maps the URI of each loaded skill to the errors of the files that did not load.
        `other_errors` are from requests that the host can do without, such as `skills/get`.
        """
        return self.load(f"{url} {seconds}", names)

    def load(self, request, names=None):
        """Send a line to the drivers of the named hosts, or of all, and return their outcomes."""
        processes = {name: self._processes[name] for name in names or self.names}
        for process in processes.values():
            print(request, file=process.stdin, flush=True)
        outcomes = {}
        for name, process in processes.items():
            line = process.stdout.readline()
            assert line, f"The process of {name} exited."
            outcomes[name] = json.loads(line)
        return outcomes
