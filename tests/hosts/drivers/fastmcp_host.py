"""Loads every skill with FastMCP's client, as it is set by default. A line in, a line of JSON out."""

import asyncio
import json
import sys

from fastmcp import Client
from fastmcp.skills import SkillsClientExtension


async def load_all(url, seconds, outcome):
    async with Client(url, extensions=[SkillsClientExtension()], timeout=float(seconds)) as client:
        for entry in await client.list_skills():
            try:
                await client.read_skill(entry.uri)
                outcome["loaded"][entry.uri] = {}
            except Exception as error:
                outcome["errors"].append(repr(error))


for line in sys.stdin:
    outcome = {"loaded": {}, "errors": [], "other_errors": []}
    try:
        asyncio.run(load_all(*line.split(), outcome))
    except Exception as error:
        outcome["errors"].append(repr(error))
    print(json.dumps(outcome), flush=True)
