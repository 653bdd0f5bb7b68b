"""A static site on loopback, and the indexes and archives to put on it."""

import gzip
import io
import json
import tarfile
import threading
import zipfile
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from inspector.model.settings.target import ServerTarget
from tests.servers.scripted import digest

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
FOLDER = "/.well-known/agent-skills"
INDEX = f"{FOLDER}/index.json"
OLDER = "/.well-known/skills"
PAGE = b"<!doctype html><html><body>Welcome</body></html>"


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def moved(location):
    return Answer(status=302, headers={"Location": location})


class Site(ThreadingHTTPServer):
    """`files` maps each path to bytes or an `Answer`. The path `*` answers all others."""

    request_queue_size = 128

    def __init__(self, files, tls=None, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.files = files
        self.requests = []  # each one's method, path and headers
        self.certificates = []
        self.url = f"http{'s' if tls else ''}://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may hang up at any time."""

    @property
    def paths(self):
        return [path for _, path, _ in self.requests]

    def target(self, **settings):
        path = next((path for path in self.files if path.endswith("index.json")), INDEX)
        return ServerTarget("site", url=self.url + path, **settings)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.certificates.append(getattr(self.connection, "getpeercert", dict)())
        self.server.requests.append((self.command, self.path, self.headers))
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        files = self.server.files
        answer = files.get(self.path, files.get("*", Answer(status=404)))
        if isinstance(answer, bytes):
            answer = Answer(answer, headers={"Content-Type": "text/html"} if answer == PAGE else {})
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


def text(name="alpha", more=""):
    return f"---\nname: {name}\ndescription: Does {name}.\n{more}---\n\n# Steps\n\nDo it.\n".encode()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return packed.getvalue()


def tarred(files, compress=gzip.compress):
    """A string as a file's content makes it a symbolic link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in files.items():
            info = tarfile.TarInfo(path)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return compress(packed.getvalue())


def row(content, path="alpha/SKILL.md", skill="alpha", **changes):
    """A field that is changed to `None` is left out."""
    kind = "skill-md" if path.endswith(".md") else "archive"
    fields = {"name": skill, "description": f"Does {skill}.", "type": kind, "url": path}
    fields |= {"digest": digest(content), **changes}
    return {key: value for key, value in fields.items() if value is not None}


def index(*rows, schema=SCHEMA):
    return json.dumps(({"$schema": schema} if schema else {}) | {"skills": rows}).encode()


def published(content=None, path="alpha/SKILL.md", served=None, schema=SCHEMA, **changes):
    """The files of a site with the skill `alpha`, as described, and a sound skill `beta`."""
    content = text() if content is None else content
    rows = row(content, path, **changes), row(text("beta"), "beta/SKILL.md", "beta")
    return {
        INDEX: index(*rows, schema=schema),
        f"{FOLDER}/{path}": content if served is None else served,
        f"{FOLDER}/beta/SKILL.md": text("beta"),
    }


def older(files=None, listed=None, **changes):
    """The same in the older format."""
    files = {"SKILL.md": text()} if files is None else files
    alpha = {"name": "alpha", "description": "Does alpha.", "files": listed or list(files), **changes}
    beta = {"name": "beta", "description": "Does beta.", "files": ["SKILL.md"]}
    served = {f"{OLDER}/alpha/{path}": content for path, content in files.items()}
    return {
        f"{OLDER}/index.json": index(alpha, beta, schema=None),
        f"{OLDER}/beta/SKILL.md": text("beta"),
    } | served
