"""Helper processes on Linux and macOS, for what a process cannot do for itself."""

import subprocess


def start_helper(script: str, *arguments: str, new_session: bool = True) -> "subprocess.Popen[bytes]":
    """Run a shell script in the background. Its stdin closes when this process exits, even in a crash."""
    return subprocess.Popen(
        ["/bin/sh", "-c", script, "skills-inspector-watchdog", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": "/usr/bin:/bin"},
        start_new_session=new_session,
    )
