"""What the relay adds to a server's start, and to each request."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.relay.host import lines_of, relayed

SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"contents": [{"uri": request["params"]["uri"], "text": "A line of a skill.\\n" * 215}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
STARTS = 9
REQUESTS = 3000


def timed(command, requests):
    """The seconds to the first answer, and those of each later request."""
    environment = os.environ | {"API_TOKEN": "tok-9fQ2xL7pZr41"}  # so that there is something to mask
    times = []
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        for number in range(1 + requests):
            request = {"jsonrpc": "2.0", "id": number, "method": "resources/read", "params": {"uri": "a://b"}}
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            assert process.stdout.readline()
            times.append(time.perf_counter() - began)
            began = time.perf_counter()
    return times[0], times[1:]


def relay():
    direct = [sys.executable, "-S", "-c", SERVER]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "bench.skillsrec")
        figures = []
        for command in (direct, relayed(direct, file)):
            start = statistics.median(timed(command, 0)[0] for _ in range(STARTS))
            times = timed(command, REQUESTS)[1]
            slow = statistics.quantiles(times, n=100)[-1]
            figures.append((start, statistics.median(times), statistics.mean(times), slow))
        recorded = [line["event"] for line in lines_of(file)].count("response")
    assert recorded == STARTS + 1 + REQUESTS, recorded
    start, median, mean, slow = (through - alone for alone, through in zip(*figures, strict=True))
    print(
        f"The relay adds {start:.3f} s to the start, and to a read of 4 KB {median * 1000:.2f} ms"
        f" (mean {mean * 1000:.2f} ms, 99th percentile {slow * 1000:.2f} ms)"
    )
