"""Formats exchanges and the server's log, for `--trace` and the window."""

import json
from collections.abc import Iterable
from datetime import datetime

from inspector.model.evidence.capture import EXTENSION
from inspector.model.evidence.traffic import Exchange, LogLine, RunMark
from inspector.model.secrets.detect import MASK
from inspector.model.settings.target import OUR_CLIENT_NAME, Era
from inspector.model.text import one_line, show_clock, show_time
from inspector.model.values import member


def json_line(exchange: Exchange) -> str:
    http = None
    if exchange.http:
        http = {
            "verb": exchange.http.verb,
            "url": exchange.http.url,
            "request_headers": list(exchange.http.request_headers),
            "status": exchange.http.status,
            "response_headers": list(exchange.http.response_headers),
        }
    run = None
    if exchange.run:
        run = {"title": exchange.run.title, "started": exchange.run.started}
    connection = None
    if exchange.connection:
        connection = {"number": exchange.connection.number, "client_name": exchange.connection.client_name}
    fields = {
        "number": exchange.number,
        "started": exchange.started,
        "seconds": exchange.seconds,
        "method": exchange.method,
        "uri": exchange.uri,
        "request": exchange.request,
        "response": exchange.response,
        "response_size": exchange.response_size,
        "error": exchange.error,
        "http": http,
        "code": exchange.code,
        "run": run,
        "connection": connection,
    }
    return json.dumps(fields) + "\n"


def without_response(line: str) -> str:
    """Return a line from `json_line`, with its response masked."""
    return json.dumps(json.loads(line) | {"response": MASK}) + "\n"


def status_of(exchange: Exchange) -> str:
    """Return an exchange's status. The HTTP status is included only if it is a failure."""
    status = exchange.http and exchange.http.status
    is_http_failure = status and not 200 <= status < 300
    if exchange.code is not None and is_http_failure:
        return f"Error {exchange.code}, HTTP {status}"
    if exchange.code is not None:
        return f"Error {exchange.code}"
    if is_http_failure:
        return f"HTTP {status}"
    if exchange.error and exchange.response_size:
        return "Malformed"
    if exchange.error:
        return "No reply"
    return "OK"


def show_duration(seconds: float) -> str:
    if seconds < 0.01:
        return f"{seconds * 1000:.1f} ms"
    if round(seconds, 3) < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10:
        return f"{seconds:.2f} s"
    return f"{seconds:,.1f} s"


def show_instant(seconds_since_epoch: float) -> str:
    return f"{datetime.fromtimestamp(seconds_since_epoch).astimezone():%H:%M:%S.%f}"[:-3]


def client_of(exchange: Exchange) -> str:
    """Return the connection's number, and how its client differs from the inspector's own."""
    connection = exchange.connection
    if connection is None:
        return ""
    traits = []
    if connection.client_name != OUR_CLIENT_NAME:
        traits.append(connection.client_name)
    if connection.era is Era.LEGACY:
        traits.append("older protocol")
    extensions = member(connection.capabilities, "extensions")
    if connection.capabilities is not None and member(extensions, EXTENSION) is None:
        traits.append("no extension")
    return f"{connection.number}: {', '.join(traits) or OUR_CLIENT_NAME}"


def run_heading(run: RunMark) -> str:
    started = datetime.fromtimestamp(run.started).astimezone()
    if started.date() == datetime.now().astimezone().date():
        return f"{one_line(run.title)} · {show_clock(started)}"
    return f"{one_line(run.title)} · {show_time(started)}"


def server_log_text(lines: Iterable[LogLine]) -> str:
    """Format the server's log. Each line starts with its time, so none can imitate a run's heading."""
    written = []
    run = None
    for line in lines:
        if line.run and line.run is not run:
            written.append(f"── {run_heading(line.run)} ──")
        run = line.run
        written += [f"{show_instant(line.written)}  {part}" for part in line.text.split("\n")]
    return "\n".join(written)
