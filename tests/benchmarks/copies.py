"""Times `pull`, into an empty folder and over its own copies, at one and at ten times the size."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

SERVER = Path(__file__).with_name("cheap_server.py")
SKILLS = 1000


def pull_seconds(skills, folder):
    server = [sys.executable, SERVER, str(skills), "2", "1024"]
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "inspector", "pull", "--into", folder, "--", *server],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - started


def copies():
    for skills in (SKILLS, 10 * SKILLS):
        with tempfile.TemporaryDirectory() as folder:
            first = pull_seconds(skills, folder)
            again = pull_seconds(skills, folder)
        print(f"pull of {skills:,} skills with 2 files each: {first:.1f} s; again: {again:.1f} s")


if __name__ == "__main__":
    copies()
