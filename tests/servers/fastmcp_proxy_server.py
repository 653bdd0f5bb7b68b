"""FastMCP 4 as a proxy for a server with skills: fastmcp_proxy_server.py FOLDER on|off [NAME]"""

import sys

from fastmcp import FastMCP
from fastmcp.server import create_proxy
from fastmcp.skills.provider import SkillsDirectoryProvider

folder, switch, *name = sys.argv[1:]
backend = FastMCP("backend")
backend.add_provider(SkillsDirectoryProvider(roots=folder))
settings = {"name": name[0]} if name else {}
create_proxy(backend, skills=switch == "on", **settings).run(show_banner=False)
