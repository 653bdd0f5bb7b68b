"""An exchange as a line of JSON, as text to read, and as a curl command."""

import contextlib
import json
import shlex

from inspector.content import strict_json
from inspector.model.text import printable
from inspector.model.traffic import Exchange
from inspector.model.values import Json

_SET_BY_CURL = ("host", "content-length", "connection", "accept-encoding")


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
    }
    return json.dumps(fields) + "\n"


def status_of(exchange: Exchange) -> str:
    """An HTTP status is named where it is the news. A 200 that carries a JSON-RPC error is not."""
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
    if seconds < 10:
        return f"{seconds * 1000:,.0f} ms"
    return f"{seconds:,.1f} s"


def _rewritten(body: str, **layout: Json) -> str:
    """A body that is not JSON, such as one that was cut, stays as it is."""
    with contextlib.suppress(ValueError):
        return json.dumps(strict_json.load(body), **layout)
    return body


def _indented(body: str) -> str:
    return _rewritten(body, indent=2, ensure_ascii=False)


def request_text(exchange: Exchange) -> str:
    http = exchange.http
    head = [f"{http.verb} {http.url}", *map(": ".join, http.request_headers), ""] if http else []
    return "\n".join([*head, _indented(exchange.request)])


def response_text(exchange: Exchange) -> str:
    http = exchange.http
    head = [f"HTTP {http.status}", *map(": ".join, http.response_headers), ""] if http and http.status else []
    return "\n".join([*head, _indented(exchange.response) or exchange.error or ""])


def curl(exchange: Exchange) -> str | None:
    """For a POSIX shell. Each secret is a mask that the user fills in."""
    if (http := exchange.http) is None:
        return None
    words = ["curl", "--globoff", "--request", http.verb]
    for name, value in http.request_headers:
        if name not in _SET_BY_CURL:
            words += ["--header", f"{name}: {value}"]
    if exchange.request:
        words += ["--data-raw", _rewritten(exchange.request)]
    return printable(shlex.join([*words, "--url", http.url]))
