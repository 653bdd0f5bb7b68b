"""Every known host, by name."""

from inspector.checks.hosts.documented import CLAUDE_CODE, OPENAI
from inspector.checks.hosts.fast_agent import FAST_AGENT
from inspector.checks.hosts.python_sdk import PYTHON_SDK
from inspector.checks.hosts.typescript_sdk import TYPESCRIPT_SDK

HOSTS = {host.name: host for host in (CLAUDE_CODE, FAST_AGENT, OPENAI, PYTHON_SDK, TYPESCRIPT_SDK)}
