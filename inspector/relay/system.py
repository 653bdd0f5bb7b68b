"""`native` is the relay's code for this operating system. `posix` and `windows` define the same names."""

import sys

if sys.platform == "win32":
    from inspector.relay import windows as native
else:
    from inspector.relay import posix as native

__all__ = ["native"]
