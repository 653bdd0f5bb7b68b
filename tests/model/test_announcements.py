"""Where a log says that its server listens."""

import pytest

from inspector.model.announcements import announcements_in, serves_only_http

UVICORN = "INFO:     Uvicorn running on http://127.0.0.1:8000 (Press CTRL+C to quit)"
FASTMCP = f"""\
[01/02/27 08:32:47] INFO     Starting MCP server 'demo' with    transport.py:377
                             transport 'sse' on
                             http://127.0.0.1:8000/sse
{UVICORN}"""


@pytest.mark.parametrize(
    ("log", "url", "is_certain"),
    [
        (UVICORN, "http://127.0.0.1:8000/mcp", False),
        (f"StreamableHTTP session manager started\n{UVICORN}", "http://127.0.0.1:8000/mcp", True),
        (FASTMCP, "http://127.0.0.1:8000/sse", True),
        ("MCP Stateless Streamable HTTP Server listening on port 3000", "http://localhost:3000/mcp", True),
        ("Demo MCP Server running on http://localhost:3000/api/mcp.", "http://localhost:3000/api/mcp", True),
        ("Example app listening on port 3000", "http://localhost:3000/mcp", False),
        ("      Now listening on: https://[::]:5001", "https://localhost:5001/mcp", False),
        ("[INFO] Listening at: http://0.0.0.0:8000 (41)", "http://127.0.0.1:8000/mcp", False),
        ("2027/01/02 08:00:00 listening on :8080", "http://localhost:8080/mcp", False),
        ("Listening on http://localhost:1/mcp\nMetrics ready on port 9100", "http://localhost:1/mcp", True),
        ("Running on stdio\nListening on http://localhost:1/mcp", "http://localhost:1/mcp", False),
        ("OAuth callback server running at http://127.0.0.1:3334", "http://127.0.0.1:3334/mcp", False),
    ],
)
def test_an_announcement(log, url, is_certain):
    assert (announcements_in(log)[0].url, serves_only_http(log)) == (url, is_certain)


@pytest.mark.parametrize(
    "log",
    [
        "Server running on stdio",
        "Debugger listening on ws://127.0.0.1:9229/0f2c",
        "Serving skills from https://example.com/skills",
        "Started, connecting to the upstream at http://localhost:3000/mcp",
        "Started at 12:30:45",
        "Listening on port 99999",
        "Listening on http://example.com:8000/mcp",
    ],
)
def test_no_announcement(log):
    assert not announcements_in(log) and not serves_only_http(log)
