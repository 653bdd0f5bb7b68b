"""Connects the Python SDK to the command or URL in its arguments, and prints the files that it could load."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.extensions.skills.client import SkillsClientExtension


async def load(outcome):
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    if sys.argv[1].startswith("http://"):
        server = sys.argv[1]
    async with Client(server, extensions=[SkillsClientExtension()]) as client:
        skills = client.extension(SkillsClientExtension)
        try:
            for skill in (await skills.list_skills()).skills:
                for row in skill.resources:
                    await skills.read_file(skill, row.uri)
                    outcome["loaded"].append(row.uri)
        except Exception as error:
            outcome["error"] = repr(error)


outcome = {"loaded": [], "error": None}
asyncio.run(load(outcome))
print(json.dumps(outcome))
