"""The official Python SDK as a developer runs it over HTTP, with its usual log: sdk_http.py FOLDER PORT

It appends its process id to pids.log, next to FOLDER.
Reading `act://update` announces that greet/notes.md changed.
"""

import os
import sys
from pathlib import Path

from mcp.extensions.skills.server import Skills
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

folder, port = sys.argv[1:]
with Path(folder).with_name("pids.log").open("a") as pids:
    print(os.getpid(), file=pids)
print("Greeting:", os.environ.get("GREETING"), os.environ.get("API_TOKEN"))
server = MCPServer("python-sdk", extensions=[Skills(Path(folder))])


@server.resource("act://{action}")
async def act(action: str, ctx: Context) -> str:
    await ctx.notify_resource_updated("skill://greet/notes.md")
    return f"did {action}"


server.run("streamable-http", host="127.0.0.1", port=int(port))
