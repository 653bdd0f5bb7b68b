"""FastMCP 4 behind one of its own rate limiters: fastmcp_limited_server.py FOLDER bucket|window [PORT]"""

import sys

from fastmcp import FastMCP
from fastmcp.server.middleware import rate_limiting
from fastmcp.skills.provider import SkillsDirectoryProvider

folder, kind, *port = sys.argv[1:]
server = FastMCP("fastmcp")
server.add_provider(SkillsDirectoryProvider(roots=folder))
if kind == "bucket":
    server.add_middleware(rate_limiting.RateLimitingMiddleware())
else:
    # A window of 3 seconds. The usual one, of a minute, would make the test slow.
    server.add_middleware(rate_limiting.SlidingWindowRateLimitingMiddleware(30, window_minutes=0.05))
if port:
    server.run("http", host="127.0.0.1", port=int(port[0]), show_banner=False)
else:
    server.run(show_banner=False)
