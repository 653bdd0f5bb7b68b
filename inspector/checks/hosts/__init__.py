"""Would this host load it? Each host is a profile of limits, and a model of how it reads the capture."""

from inspector.checks.hosts.findings import HOST_LOSES, HOST_REFUSES
from inspector.checks.hosts.profile import Profile, profiles

__all__ = ["HOST_LOSES", "HOST_REFUSES", "Profile", "profiles"]

# The judge calls this package itself: hosts come last, since they say only what no other rule has.
SKILL_CHECKS = ()
SERVER_CHECKS = ()
