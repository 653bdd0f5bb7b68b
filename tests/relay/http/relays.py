"""Runs the HTTP relay for a test, and talks to it as a simple host."""

import asyncio
import contextlib
import http.client
import json
import subprocess
import sys
import threading
from urllib.parse import urlsplit

from inspector.relay.http.listener import Listener
from inspector.sources.wire.monitor import Monitor
from tests.servers.scripted import LEGACY, MODERN
from tests.support import run_cli


@contextlib.contextmanager
def relay_process(*words, port=0):
    """Run the command, and yield its process, with the URL that it printed as `url`."""
    command = [sys.executable, "-m", "inspector", "relay", "--listen", str(port), *map(str, words)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            process.url = process.stdout.readline().strip()
            assert process.url, process.stderr.read()
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def relay_thread(target, file, open_browser=None):
    """Yield a listener that runs on a thread, with its messages in `notes`."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    notes = []
    listener = Listener(target, file, Monitor(notify=notes.append, open_browser=open_browser))
    listener.notes = notes
    try:
        asyncio.run_coroutine_threadsafe(listener.start(0), loop).result()
        yield listener
    finally:
        asyncio.run_coroutine_threadsafe(listener.stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def report_on(file):
    return json.loads(run_cli("verify", file, "--format", "json").stdout)


def request(url, verb="POST", body=None, headers=None):
    """Return the response, with its body in `content`."""
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request(verb, url.partition(parts.netloc)[2], body, headers or {})
        response = connection.getresponse()
        response.content = response.read()
    return response


class HttpHost:
    """A host that gives every request the same id."""

    def __init__(self, url, name="some-host", *, modern=True, headers=None):
        self.url = url
        self.headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self.headers |= headers or {}
        self._info = {"name": name, "version": "1.2"}
        self._modern = modern

    def ask(self, method, **params):
        headers = dict(self.headers)
        if self._modern:
            headers |= {"MCP-Protocol-Version": MODERN, "Mcp-Method": method}
            if "uri" in params:
                headers["Mcp-Name"] = params["uri"]
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientInfo": self._info,
                "io.modelcontextprotocol/clientCapabilities": {},
            }
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        response = request(self.url, body=json.dumps(message), headers=headers)
        if session := response.getheader("Mcp-Session-Id"):
            self.headers["Mcp-Session-Id"] = session
        return response

    def open(self):
        if self._modern:
            return self.ask("server/discover")
        return self.ask("initialize", protocolVersion=LEGACY, clientInfo=self._info, capabilities={})

    def load(self, *paths):
        self.open()
        self.ask("skills/list")
        for path in paths:
            self.ask("resources/read", uri=f"skill://{path}")
