"""A host of the simplest kind, which talks to a server through a real relay."""

import json
import subprocess
import sys

from tests.servers.scripted import LEGACY, MODERN


def relayed(command, file=None):
    record = ["--record", str(file)] if file else []
    return [sys.executable, "-m", "inspector", "relay", *record, "--", *map(str, command)]


def script(code):
    return [sys.executable, "-S", "-c", code]


def lines_of(file):
    return [json.loads(line) for line in file.read_bytes().splitlines() if line]


class Host:
    def __init__(
        self, command, file, name="some-host", *, modern=True, version="1.2", capabilities=None, **options
    ):
        self.process = subprocess.Popen(
            relayed(command, file), stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        )
        self._info = {"name": name, "version": version}
        self._capabilities = capabilities or {}
        self.modern = modern
        self._count = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=30)

    def send(self, method, **params):
        self._count += 1
        if self.modern:
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientInfo": self._info,
                "io.modelcontextprotocol/clientCapabilities": self._capabilities,
            }
        message = {"jsonrpc": "2.0", "id": self._count, "method": method, "params": params}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.send(method, **params)
        return self.process.stdout.readline()

    def open(self):
        if self.modern:
            return self.ask("server/discover")
        return self.ask(
            "initialize", protocolVersion=LEGACY, clientInfo=self._info, capabilities=self._capabilities
        )

    def load(self, *paths):
        """Do the handshake, list the skills, and read these files."""
        self.open()
        self.ask("skills/list")
        for path in paths:
            self.ask("resources/read", uri=f"skill://{path}")


def visit(server, file, *paths, **options):
    with Host(server.stdio().command, file, **options) as host:
        host.load(*paths)
