"""Loads every skill with the Python SDK, as it is set by default. A line in, a line of JSON out."""

import asyncio
import json
import sys

from mcp import Client
from mcp.extensions.skills.client import SkillsClientExtension


async def load(client, skill, outcome):
    skills = client.extension(SkillsClientExtension)
    await skills.read_file(skill)
    lost = outcome["loaded"][skill.uri] = {}
    for row in skill.resources:
        try:
            if row.uri != skill.uri:
                await skills.read_file(skill, row.uri)
        except Exception as error:
            lost[row.uri] = repr(error)
    try:
        await skills.get_skill(skill.uri)
        if client.server_capabilities.extensions[SkillsClientExtension.identifier].get("directoryRead"):
            await skills.read_directory(skill.uri.removesuffix("/SKILL.md"))
    except Exception as error:
        outcome["other_errors"].append(repr(error))


async def load_all(url, seconds, outcome):
    async with Client(
        url, extensions=[SkillsClientExtension()], read_timeout_seconds=float(seconds)
    ) as client:
        for skill in (await client.extension(SkillsClientExtension).list_skills()).skills:
            try:
                await load(client, skill, outcome)
            except Exception as error:
                outcome["errors"].append(repr(error))


for line in sys.stdin:
    outcome = {"loaded": {}, "errors": [], "other_errors": []}
    try:
        asyncio.run(load_all(*line.split(), outcome))
    except Exception as error:
        outcome["errors"].append(repr(error))
    print(json.dumps(outcome), flush=True)
