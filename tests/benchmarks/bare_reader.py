"""The least that any verifier must do over stdio: bare_reader.py STARTS COMMAND...

It reads every file at once, and checks only that each has a result. A second start only opens a
connection as an older client does. Like every host, it lets the server exit.
"""

import contextlib
import json
import subprocess
import sys
import threading

CLIENT = {"name": "bare-reader", "version": "1"}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {"extensions": {"io.modelcontextprotocol/skills": {}}},
}


@contextlib.contextmanager
def started(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1 << 20) as server:

        def send(requests):
            server.stdin.writelines(json.dumps(each).encode() + b"\n" for each in requests)
            server.stdin.flush()

        def ask(method, *all_params):
            message = {"jsonrpc": "2.0", "method": method}
            requests = [message | {"id": number, "params": each} for number, each in enumerate(all_params)]
            threading.Thread(target=send, args=(requests,)).start()
            return [json.loads(server.stdout.readline())["result"] for _ in requests]

        yield ask


starts, *command = sys.argv[1:]
with started(command) as ask:
    ask("server/discover", {"_meta": META})
    (listing,) = ask("skills/list", {"_meta": META})
    assert "nextCursor" not in listing
    rows = [row for skill in listing["skills"] for row in skill["resources"]]
    ask("resources/read", *({"uri": row["uri"], "_meta": META} for row in rows))
if starts == "2":
    with started(command) as ask:
        ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT})
