"""The official SDK's HTTP server, with sessions and resumable streams: sdk_sessions.py PORT

Reading `act://announce` sends a change notice. Reading `act://break` closes the stream before the answer.
"""

import asyncio
import sys

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.streamable_http import EventMessage, EventStore


class Events(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events))

    async def replay_events_after(self, last_event_id, send_callback):
        wanted, _ = self.events[int(last_event_id) - 1]
        for number, (stream_id, message) in enumerate(self.events, 1):
            if number > int(last_event_id) and stream_id == wanted and message:
                await send_callback(EventMessage(message, str(number)))
        return wanted


server = MCPServer("sessions", log_level="WARNING")


@server.resource("act://{action}")
async def act(action: str, ctx: Context) -> str:
    if action == "announce":
        await ctx.notify_resources_changed()
    elif action == "announce-legacy":
        await ctx.session.send_resource_list_changed()
    elif action == "break":
        await ctx.close_sse_stream()
        await asyncio.sleep(0.1)
    return f"did {action}"


app = server.streamable_http_app(event_store=Events(), retry_interval=400)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
