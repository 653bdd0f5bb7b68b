"""The code for this operating system. `posix` and `windows` define the same names."""

import sys

if sys.platform == "win32":
    from inspector.system.windows import *  # noqa: F403
else:
    from inspector.system.posix import *  # noqa: F403
