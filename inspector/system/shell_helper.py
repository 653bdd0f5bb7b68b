"""Starts helper shell scripts on Linux and macOS, such as one that stops a server if we crash."""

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
