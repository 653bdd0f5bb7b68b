"""What the relays add to a server's start, to each request and to a large stream."""

import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from tests.relay.host import lines_of, relayed
from tests.relay.http.relays import relay_process
from tests.support import free_port, is_listening, wait_for

SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"contents": [{"uri": request["params"]["uri"], "text": "A line of a skill.\\n" * 215}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
HTTP_SERVER = """
import sys
from aiohttp import web

async def read(request):
    message = await request.json()
    result = {"contents": [{"uri": message["params"]["uri"], "text": "A line of a skill.\\n" * 215}]}
    return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result})

async def stream(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    event = b'data: {"jsonrpc": "2.0", "method": "progress", "params": "%s"}\\n\\n' % (b"x" * 65472)
    for _ in range(int(request.query["megabytes"]) * 16):
        await response.write(event)
    return response

app = web.Application()
app.add_routes([web.post("/mcp", read), web.get("/mcp", stream)])
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None)
"""
STREAM_MEGABYTES = 200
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
    http_relay()


def timed_over_http(url):
    """The median seconds of a read, and the seconds of the stream."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    headers = {"Authorization": "Bearer tok-9fQ2xL7pZr41"}
    times = []
    for number in range(REQUESTS):
        request = {"jsonrpc": "2.0", "id": number, "method": "resources/read"}
        request["params"] = {"uri": "skill://a/SKILL.md"}
        began = time.perf_counter()
        connection.request("POST", "/mcp", json.dumps(request).encode(), headers)
        assert connection.getresponse().read()
        times.append(time.perf_counter() - began)
    began = time.perf_counter()
    connection.request("GET", f"/mcp?megabytes={STREAM_MEGABYTES}", headers=headers)
    response = connection.getresponse()
    while response.read(1 << 20):
        pass
    return statistics.median(times), time.perf_counter() - began


def http_relay():
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([sys.executable, "-c", HTTP_SERVER, str(port)]) as server,
    ):
        file = Path(folder, "bench.skillsrec")
        try:
            wait_for(lambda: is_listening(port))
            read, stream = timed_over_http(url)
            began = time.perf_counter()
            with relay_process("--record", file, url) as process:
                start = time.perf_counter() - began
                relayed_read, relayed_stream = timed_over_http(process.url)
        finally:
            server.terminate()
        events = [line["event"] for line in lines_of(file)]
    assert (events.count("response"), events.count("notice")) == (REQUESTS, 16 * STREAM_MEGABYTES)
    print(
        f"The HTTP relay starts in {start:.2f} s. It adds {(relayed_read - read) * 1000:.2f} ms to a read"
        f" of 4 KB, and {relayed_stream - stream:.2f} s to a stream of {STREAM_MEGABYTES} MiB"
        f" ({stream:.2f} s without it)"
    )
