"""What each host would load. A host is a profile, plus a model of how it reads a server.

The judge calls this package itself, last, because it reports only what no other rule did.
"""

from inspector.checks.hosts.findings import HOST_LOSES, HOST_REFUSES
from inspector.checks.hosts.registry import HOSTS

__all__ = ["HOSTS", "HOST_LOSES", "HOST_REFUSES"]
