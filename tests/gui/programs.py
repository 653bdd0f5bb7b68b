"""Small commands that run on every system."""

import json
import sys

_TOUCH = "import pathlib, sys; pathlib.Path(sys.argv[1]).touch()"


def python(code, *arguments):
    return (sys.executable, "-S", "-c", code, *arguments)


def touch_in_toml(name):
    """A command that makes this file, as the value of a key in a project file."""
    return json.dumps(python(_TOUCH, name), ensure_ascii=False)
