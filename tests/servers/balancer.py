"""A load balancer on loopback, which picks a replica for each request, connection or session."""

import contextlib
import http.client
import itertools
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from inspector.model.settings.target import ServerTarget

_OWN_HEADERS = ("content-length", "transfer-encoding", "connection", "date", "server")


class Balancer(ThreadingHTTPServer):
    """`replicas` are URLs, and `None` is one that is down. A session always stays with its replica."""

    request_queue_size = 256

    def __init__(
        self,
        replicas,
        *,
        by="request",
        is_random=False,
        names_replica=False,
        keeps_alive=True,
        address=("127.0.0.1", 0),
    ):
        super().__init__(address, _Handler)
        self.replicas = list(replicas)
        self.by = by
        self.names_replica = names_replica
        self.keeps_alive = keeps_alive
        self.sessions = {}  # the replica of each open session
        self.requests = itertools.count()
        self._turns = iter(lambda: random.randrange(10**6), None) if is_random else itertools.count()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def pick(self):
        return next(self._turns) % len(self.replicas)

    def target(self, **settings):
        return ServerTarget("balanced", url=f"http://127.0.0.1:{self.server_address[1]}/mcp", **settings)

    def handle_error(self, request, client_address):
        pass  # clients hang up

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    pinned = None

    def do_POST(self):
        balancer = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        session = self.headers.get("mcp-session-id")
        number = balancer.sessions.get(session, self.pinned)
        if number is None:
            number = balancer.pick()
        if balancer.by == "connection":
            self.pinned = number
        if balancer.replicas[number] is None:
            self._send(502, [("Content-Type", "text/html")], b"<h1>502 Bad Gateway</h1>")
            return
        address = urlsplit(balancer.replicas[number]).netloc
        with contextlib.closing(http.client.HTTPConnection(address)) as upstream:
            upstream.request(self.command, self.path, body, dict(self.headers))
            response = upstream.getresponse()
            content = response.read()
        if issued := response.getheader("mcp-session-id"):
            balancer.sessions[issued] = number
        if self.command == "DELETE":
            balancer.sessions.pop(session, None)
        headers = [pair for pair in response.getheaders() if pair[0].lower() not in _OWN_HEADERS]
        headers.append(("X-Hop", str(next(balancer.requests))))
        if balancer.names_replica:
            headers += [("X-Served-By", f"web-{number}"), ("Set-Cookie", f"seen=crumb-{number}")]
        self._send(response.status, headers, content)

    do_DELETE = do_POST

    def do_GET(self):
        self._send(405, [], b"")

    def _send(self, status, headers, content):
        self.send_response(status)
        if not self.server.keeps_alive:
            self.send_header("Connection", "close")
        for name, value in (*headers, ("Content-Length", len(content))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
