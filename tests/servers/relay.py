"""A stdio server that hands each byte to a scripted server on a loopback port, and back.

With a second argument, it fails at once while that file exists.
"""

import os
import socket
import sys
import threading

if sys.argv[2:] and os.access(sys.argv[2], os.F_OK):
    sys.exit(1)

connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def forward_requests():
    while chunk := os.read(0, 65536):
        connection.sendall(chunk)
    os._exit(0)


threading.Thread(target=forward_requests, daemon=True).start()
while chunk := connection.recv(1 << 20):
    sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
