"""What each operating system does its own way: finding, starting and ending programs.

`posix` and `windows` have the same names, and `native` is the one that runs here.
"""

import sys

if sys.platform == "win32":
    from inspector.system import windows as native
else:
    from inspector.system import posix as native

__all__ = ["native"]
