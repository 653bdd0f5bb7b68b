"""Both ends of an HTTP exchange as plain sockets, so that a test sees every byte."""

import contextlib
import json
import socket

from inspector.model.settings.target import ServerTarget

LIST = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "skills/list"}).encode()
LISTED = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"skills": []}}).encode()
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(content):
    return b"%x\r\n%s\r\n" % (len(content), content)


def with_body(head, body):
    return b"%s\r\nContent-Length: %d\r\n\r\n%s" % (head, len(body), body)


class End:
    def __init__(self, connection):
        connection.settimeout(60)
        self.socket = connection
        self.send = connection.sendall
        self.file = connection.makefile("rb")

    def head(self):
        return b"".join(iter(lambda: self.file.readline() or b"\r\n", b"\r\n"))

    def message(self):
        """Return a whole message, whose body is empty or has a Content-Length."""
        head = self.head()
        length = head.lower().partition(b"content-length:")[2].split()
        return head + b"\r\n" + self.file.read(int(length[0]) if length else 0)

    def chunk(self):
        return self.file.read(int(self.file.readline(), 16) + 2)[:-2]

    def close(self):
        self.file.close()
        self.socket.close()


class Wire:
    def __init__(self, listening):
        listening.settimeout(60)
        self.listening = listening
        self.host = b"127.0.0.1:%d" % listening.getsockname()[1]

    def target(self, path="/mcp", **settings):
        return ServerTarget("wire", url=f"http://{self.host.decode()}{path}", **settings)

    @contextlib.contextmanager
    def exchange(self, relay, head=b"POST /mcp HTTP/1.1", body=LIST):
        """Send a request through the relay. Yield the host's end, the server's end and what it received."""
        with contextlib.closing(connect(relay)) as host:
            line, _, rest = head.partition(b"\r\n")
            head = b"\r\n".join(filter(None, (line, b"Host: 127.0.0.1:%d" % relay.port, rest)))
            host.send(head + b"\r\n\r\n" if body is None else with_body(head, body))
            with contextlib.closing(End(self.listening.accept()[0])) as server:
                yield host, server, server.message()


def connect(relay):
    return End(socket.create_connection(("127.0.0.1", relay.port)))
