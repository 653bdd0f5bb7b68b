"""Times `pull`, into an empty folder and over its own copies, at one and at ten times the size."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SERVER = Path(__file__).with_name("cheap_server.py")
SKILLS = 1000


def processor_seconds():
    times = os.times()
    return times.children_user + times.children_system


def timed_pull(skills, folder):
    """Each file is synced, so the rest of the time is the disk's."""
    server = [sys.executable, SERVER, str(skills), "2", "1024"]
    started = time.perf_counter()
    used = processor_seconds()
    subprocess.run(
        [sys.executable, "-m", "inspector", "pull", "--into", folder, "--", *server],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return f"{time.perf_counter() - started:.1f} s ({processor_seconds() - used:.1f} s of processor time)"


def copies():
    for skills in (SKILLS, 10 * SKILLS):
        with tempfile.TemporaryDirectory() as folder:
            first = timed_pull(skills, folder)
            again = timed_pull(skills, folder)
        print(f"pull of {skills:,} skills with 2 files each: {first}; again: {again}")


if __name__ == "__main__":
    copies()
