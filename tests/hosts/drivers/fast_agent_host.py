"""Installs every skill with fast-agent's own connection and registry. A line in, a line of JSON out."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from fast_agent.config import MCPServerSettings, MCPSettings, Settings
from fast_agent.context import Context
from fast_agent.mcp.mcp_aggregator import MCPAggregator
from fast_agent.mcp_server_registry import ServerRegistry
from fast_agent.skills.mcp_registry import install_mcp_registry_skill


async def install_all(url, seconds, folder, outcome):
    server = MCPServerSettings(transport="http", url=url, read_timeout_seconds=int(seconds))
    settings.mcp = MCPSettings(servers={"mutated": server})
    context = Context(config=settings, server_registry=ServerRegistry(settings))
    async with MCPAggregator(["mutated"], context=context) as aggregator:
        for registry in await aggregator.list_mcp_skill_registries():
            for skill in registry.skills:
                try:
                    await install_mcp_registry_skill(aggregator, skill, destination_root=folder)
                    outcome["loaded"][skill.uri] = {}
                except Exception as error:
                    outcome["errors"].append(repr(error))


answers = sys.stdout
sys.stdout = sys.stderr  # it draws its progress there
settings = Settings()
for line in sys.stdin:
    outcome = {"loaded": {}, "errors": [], "other_errors": []}
    try:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(install_all(*line.split(), Path(folder), outcome))
    except Exception as error:
        outcome["errors"].append(repr(error))
    print(json.dumps(outcome), file=answers, flush=True)
