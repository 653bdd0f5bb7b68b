"""A conforming skills server that a test can break in exactly one way.

It runs on threads of the test's process, so a test edits it while it serves, but clients reach it
over real transports: HTTP on loopback, or a child process that relays stdio.

    server = serve({"greet/SKILL.md": skill_md("greet"), "greet/notes.md": b"a\\n"})
    server.served["greet/notes.md"] = b"a\\r\\n"                       # listed one way, served another
    server.edit("skills/get", lambda result, params: result.pop("ttlMs"))
    server.answer("skills/list", lambda params: RpcError(-32601))
    result = verify(server.http())                                     # or server.stdio()
"""

import base64
import contextlib
import hashlib
import json
import socketserver
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

from inspector.content import frontmatter
from inspector.model.settings.target import ServerTarget

EXTENSION = "io.modelcontextprotocol/skills"
MODERN = "2026-07-28"
LEGACY = "2025-11-25"
RELAY = Path(__file__).with_name("relay.py")


@dataclass
class RpcError:
    code: int
    message: str = "Refused"
    data: object = None


@dataclass
class Raw:
    """Bytes to send in place of a response; `{id}` stands for the request's id."""

    content: bytes


@dataclass
class Http:
    """A whole HTTP response. The body is bytes, or chunks to send until the client leaves."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)

    @classmethod
    def error(cls, message, status, code, words):
        """A JSON-RPC error in answer to this message."""
        body = {"jsonrpc": "2.0", "id": message["id"], "error": {"code": code, "message": words}}
        return cls(status, json.dumps(body).encode())


SILENCE = object()


def skill_md(name, body="# Title\n", description="Does one thing well.", extra=""):
    return f"---\nname: {name}\ndescription: {description}\n{extra}---\n{body}".encode()


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def python(code, *words):
    """A command that runs on any system, where a line for a shell would not."""
    return (sys.executable, "-S", "-c", f"import os, sys, time; from pathlib import Path; {code}", *words)


class ScriptedServer:
    def __init__(self, files, *, modern=True, directory_read=True, page_size=100, scheme="skill"):
        self.files = dict(files)  # path -> the bytes that are listed
        self.served = {}  # path -> other bytes to serve; None refuses the file
        self.frontmatter = {}  # skill path -> fields to list in place of the file's own
        self.dynamic = set()  # skill paths
        self.hidden = set()  # skill paths that only skills/get knows
        self.tools = None  # names
        self.instructions = None
        self.modern = modern
        self.page_size = page_size
        self.scheme = scheme
        self.capabilities = {
            "resources": {"listChanged": True},
            "extensions": {EXTENSION: {"directoryRead": True} if directory_read else {}},
        }
        self.requests = []  # (method, params)
        self.http_headers = []
        self.on_http = lambda request, message: None  # may return an `Http` instead of the usual response
        self._has_kept_silent = False
        self._answers = {}
        self._edits = []
        self._listeners = []
        self._writers = []
        self._closing = threading.Event()

    def answer(self, method, function):
        """`function(params)` returns a result, `RpcError`, `Raw`, `Http` or `SILENCE`; `None` declines."""
        self._answers[method] = function

    def edit(self, method, function):
        """`function(result, params)` changes each good result of the method in place."""
        self._edits.append((method, function))

    def edit_entries(self, function):
        """`function(entry)` changes each entry in place, alike in `skills/list` and `skills/get`."""
        self.edit("skills/list", lambda result, _: [function(entry) for entry in result["skills"]])
        self.edit("skills/get", lambda result, _: function(result["skill"]))

    def asked(self, method):
        return [params for asked, params in self.requests if asked == method]

    def until_silence(self, run):
        """Return `run(timeout)`, with as short a timeout as lets a busy machine get as far as a `SILENCE`."""
        self._has_kept_silent = False
        for timeout in (1, 4, 16):
            outcome = run(timeout)
            if self._has_kept_silent:
                return outcome
        raise AssertionError("No request was met with silence.")

    def uri(self, path):
        return f"{self.scheme}://{quote(path)}"

    def entry(self, root):
        rows = [
            {"uri": self.uri(path), "digest": digest(content), "size": len(content)}
            for path, content in self.files.items()
            if path.startswith(root + "/")
        ]
        fields = self.frontmatter.get(root) or frontmatter.parse(self.files[f"{root}/SKILL.md"]).fields
        return {
            "uri": self.uri(f"{root}/SKILL.md"),
            "frontmatter": json.loads(json.dumps(fields)),
            "resources": "dynamic" if root in self.dynamic else rows,
        }

    def http(self, tls=None, **options):
        listener = self._listen(_HttpListener, _HttpHandler, tls)
        url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.server_address[1]}/mcp"
        return ServerTarget("scripted", url=url, **options)

    def notify(self, method):
        """Send a notification to every client on stdio."""
        for write in list(self._writers):
            write(json.dumps({"jsonrpc": "2.0", "method": method}).encode())

    def stdio(self, **options):
        port = self._listen(socketserver.ThreadingTCPServer, _LineHandler).server_address[1]
        return ServerTarget("scripted", command=(sys.executable, "-S", str(RELAY), str(port)), **options)

    def script(self, first):
        """The Python source of a stdio server that runs the code `first` as it starts."""
        arguments = list(self.stdio().command[2:])
        return f"{first}\nimport runpy, sys\nsys.argv = {arguments!a}\nrunpy.run_path(sys.argv[0])\n"

    def stdio_after(self, first, **options):
        return ServerTarget("scripted", command=python(self.script(first)), **options)

    def close(self):
        self._closing.set()
        for listener in self._listeners:
            listener.shutdown()
            listener.server_close()

    def _listen(self, kind, handler, tls=None):
        listener = kind(("127.0.0.1", 0), handler)
        if tls:
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        listener.daemon_threads = True
        listener.scripted = self
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        self._listeners.append(listener)
        return listener

    def respond(self, message):
        """The bytes that answer one message: `None` for a notification, or `SILENCE`."""
        method, params = message.get("method"), message.get("params") or {}
        self.requests.append((method, params))
        if "id" not in message or method is None:
            return None
        outcome = self._answers.get(method, lambda _: None)(params)
        if outcome is None:
            outcome = self._conforming(method, params)
        if outcome is SILENCE:
            self._has_kept_silent = True
        if outcome is SILENCE or isinstance(outcome, Http):
            return outcome
        if isinstance(outcome, Raw):
            return outcome.content.replace(b"{id}", json.dumps(message["id"]).encode())
        if isinstance(outcome, RpcError):
            body = {"error": {key: value for key, value in vars(outcome).items() if value is not None}}
        else:
            body = {"result": outcome}
        return json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}).encode()

    def _conforming(self, method, params):
        handler = getattr(self, "_on_" + method.replace("/", "_"), None)
        result = handler(params) if handler else RpcError(-32601, "Method not found")
        if isinstance(result, dict):
            if "io.modelcontextprotocol/protocolVersion" in params.get("_meta", {}):
                result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            for edited, function in self._edits:
                if edited == method:
                    function(result, params)
        return result

    def _opening(self):
        capabilities = json.loads(json.dumps(self.capabilities))
        if self.tools is not None:
            capabilities["tools"] = {}
        return {"capabilities": capabilities} | (
            {"instructions": self.instructions} if self.instructions else {}
        )

    def _on_server_discover(self, params):
        if not self.modern:
            return RpcError(-32601, "Method not found")
        about = {"io.modelcontextprotocol/serverInfo": {"name": "scripted", "version": "1.0"}}
        return self._opening() | {"supportedVersions": [MODERN], "_meta": about}

    def _on_initialize(self, params):
        return self._opening() | {
            "protocolVersion": LEGACY,
            "serverInfo": {"name": "scripted", "version": "1.0"},
        }

    def _roots(self):
        return [path.removesuffix("/SKILL.md") for path in self.files if path.endswith("/SKILL.md")]

    def _path(self, params):
        return unquote(params["uri"].removeprefix(f"{self.scheme}://"))

    def _page(self, key, items, params, build=lambda item: item):
        cursor = params.get("cursor", "0")
        if not cursor.isdigit():
            return RpcError(-32602, "Invalid cursor")
        end = int(cursor) + self.page_size
        more = {"nextCursor": str(end)} if end < len(items) else {}
        return {key: [build(item) for item in items[int(cursor) : end]], **more}

    def _on_skills_list(self, params):
        return self._page(
            "skills", [root for root in self._roots() if root not in self.hidden], params, self.entry
        )

    def _on_skills_get(self, params):
        path = self._path(params)
        if path not in self.files or not path.endswith("/SKILL.md"):
            return RpcError(-32602, "Unknown skill")
        return {"skill": self.entry(path.removesuffix("/SKILL.md"))}

    def _describe(self, path):
        return {"uri": self.uri(path), "mimeType": "text/markdown" if path.endswith(".md") else "text/plain"}

    def _on_resources_read(self, params):
        path = self._path(params)
        content = self.served.get(path, self.files.get(path))
        if content is None:
            return RpcError(-32602, "Unknown resource")
        try:
            payload = {"text": content.decode()}
        except UnicodeDecodeError:
            payload = {"blob": base64.b64encode(content).decode()}
        return {"contents": [self._describe(path) | {"uri": params["uri"]} | payload]}

    def _on_resources_list(self, params):
        def resource(root):
            fields = self.entry(root)["frontmatter"] or {}
            return self._describe(f"{root}/SKILL.md") | {
                key: fields.get(key) for key in ("name", "description")
            }

        return self._page("resources", self._roots(), params, resource)

    def _on_resources_directory_read(self, params):
        prefix = self._path(params) + "/"
        children = {}
        for path, content in (self.files | self.served).items():
            if content is not None and path.startswith(prefix):
                name, is_folder, _ = path.removeprefix(prefix).partition("/")
                kind = {"mimeType": "inode/directory"} if is_folder else {}
                children[name] = self._describe(prefix + name) | {"name": name} | kind
        if not children:
            return RpcError(-32602, "Not a directory")
        return self._page("resources", list(children.values()), params)

    def _on_tools_list(self, params):
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in self.tools or ()]}


class _HttpListener(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _HttpHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        scripted = self.server.scripted
        scripted.http_headers.append(dict(self.headers))
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = scripted.on_http(self, message) or scripted.respond(message)
        if body is SILENCE:
            scripted._closing.wait()
            self.close_connection = True
            return
        if not isinstance(body, Http):
            body = Http(202 if body is None else 200, body or b"")
        self._send(body)

    def do_GET(self):
        self.server.scripted.http_headers.append(dict(self.headers))
        self._send(self.server.scripted.on_http(self, None) or Http(405))

    do_DELETE = do_GET

    def _send(self, response):
        self.send_response(response.status)
        is_whole = isinstance(response.body, bytes)
        framing = {"Content-Length": len(response.body)} if is_whole else {"Connection": "close"}
        for name, value in ({"Content-Type": "application/json"} | framing | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [response.body] if is_whole else response.body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass


class _LineHandler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        writing = threading.Lock()

        def write(body):
            with writing, contextlib.suppress(OSError, ValueError):
                self.wfile.write(body + b"\n")

        def answer(line):
            if isinstance(body := self.server.scripted.respond(json.loads(line)), bytes):
                write(body)

        self.server.scripted._writers.append(write)
        answers = []
        with ThreadPoolExecutor(32) as pool, contextlib.suppress(ConnectionError):
            answers = [pool.submit(answer, line) for line in self.rfile]
        for future in answers:
            future.result()
