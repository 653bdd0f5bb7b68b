"""A stdio server that lists one skill properly and then misbehaves: misbehaving.py MODE PID_FILE"""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

MODE, PID_FILE = sys.argv[1], Path(sys.argv[2])
FILES = {"skill://a/SKILL.md": "---\nname: a\ndescription: d\n---\n", "skill://a/last.md": "text"}
ROWS = [
    {"uri": uri, "digest": "sha256:" + hashlib.sha256(text.encode()).hexdigest(), "size": len(text)}
    for uri, text in FILES.items()
]
ENTRY = {"uri": ROWS[0]["uri"], "frontmatter": {"name": "a", "description": "d"}, "resources": ROWS}
RESULTS = {
    "server/discover": {
        "supportedVersions": ["2026-07-28"],
        "capabilities": {"resources": {}, "extensions": {"io.modelcontextprotocol/skills": {}}},
    },
    "skills/list": {"skills": [ENTRY]},
    "skills/get": {"skill": ENTRY},
    "resources/list": {"resources": []},
}


def misbehave():
    if MODE == "crash":
        print("Fatal: out of cheese", file=sys.stderr, flush=True)
        os._exit(9)
    while MODE == "endless-line":
        os.write(1, b"x" * 65536)
    while MODE == "stdout-flood":
        os.write(1, b"y\n" * 4096)
    while MODE == "stderr-flood":
        os.write(2, b"noise\n" * 4096)
    time.sleep(600)


signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params", {})
    if params.get("uri") == "skill://a/last.md":
        PID_FILE.write_text(f"{os.getpid()} {child.pid}")
        misbehave()
    result = RESULTS.get(request["method"]) or {
        "contents": [{"uri": params.get("uri"), "text": FILES.get(params.get("uri"))}]
    }
    outcome = {"result": result | {"resultType": "complete", "ttlMs": 0, "cacheScope": "public"}}
    if "no-such" in line:
        outcome = {"error": {"code": -32602, "message": "Unknown"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **outcome}), flush=True)
