"""What each host would load. A host is a profile, plus a model of how it reads a server.

The judge runs these checks last, because they mostly report what no other rule has reported.
"""

from inspector.checks.hosts.agent_framework import AGENT_FRAMEWORK
from inspector.checks.hosts.copilot import COPILOT
from inspector.checks.hosts.documented import CLAUDE_CODE, OPENAI
from inspector.checks.hosts.fast_agent import FAST_AGENT
from inspector.checks.hosts.fastmcp import FASTMCP
from inspector.checks.hosts.python_sdk import PYTHON_SDK
from inspector.checks.hosts.typescript_sdk import TYPESCRIPT_SDK

HOSTS = {
    host.name: host
    for host in (
        CLAUDE_CODE,
        COPILOT,
        FAST_AGENT,
        FASTMCP,
        OPENAI,
        PYTHON_SDK,
        TYPESCRIPT_SDK,
        AGENT_FRAMEWORK,
    )
}
# Each name that users may type, and the host that it selects.
HOST_NAMES = {name: name for name in HOSTS} | {"vscode": COPILOT.name}
