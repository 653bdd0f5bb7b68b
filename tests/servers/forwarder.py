"""A quick stand-in for an HTTP server's process: forwarder.py PORT UPSTREAM_PORT

It crashes once the file `crash` exists. With ECHO set, it logs the API keys that it sees.
"""

import contextlib
import os
import re
import socket
import sys
import threading
from pathlib import Path


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            if "ECHO" in os.environ and (key := re.search(rb"X-Api-Key: (\S+)", data)):
                sys.stdout.write(f"saw {key[1].decode()}\n")
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
listener.settimeout(0.05)
while not Path("crash").exists():
    with contextlib.suppress(TimeoutError):
        client = listener.accept()[0]
        upstream = socket.create_connection(("127.0.0.1", int(sys.argv[2])))
        for ends in ((client, upstream), (upstream, client)):
            threading.Thread(target=pump, args=ends, daemon=True).start()
Path("no-such-file").read_bytes()
