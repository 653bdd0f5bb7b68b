"""Loads skills with Agent Framework. A line of a URL and file names in, a line of JSON out."""

import asyncio
import json
import sys

from agent_framework import MCPSkillsSource
from mcp import Client


async def load(skill, files, loaded):
    await skill.get_content()
    loaded[skill.frontmatter.name] = "in part"
    for name in files:
        await (await skill.get_resource(name)).read()
    loaded[skill.frontmatter.name] = "whole"


async def load_all(url, files, loaded):
    async with Client(url) as client:
        skills = await MCPSkillsSource(client=client).get_skills(None)
        await asyncio.gather(*(load(skill, files, loaded) for skill in skills), return_exceptions=True)


for line in sys.stdin:
    url, *files = line.split()
    outcome = {"loaded": {}, "raised": False}
    try:
        asyncio.run(load_all(url, files, outcome["loaded"]))
    except Exception:
        outcome["raised"] = True
    print(json.dumps(outcome), flush=True)
