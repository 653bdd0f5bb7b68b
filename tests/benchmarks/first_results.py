"""How long a user waits for the first word of a result, and for the last."""

import contextlib
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.servers.scripted import ScriptedServer, skill_md
from tests.terminals import running

SDK_SERVER = Path(__file__).parents[1] / "servers" / "sdk_server.py"


def seconds_until(terminal, started, *texts):
    """The seconds until each text appears once more than it has so far."""
    counts = [terminal.text.count(text) for text in texts]
    seconds = []
    for text, count in zip(texts, counts, strict=True):
        terminal.wait_for(text, count + 1)
        seconds.append(time.perf_counter() - started)
    return seconds


def after_a_save(folder, skills):
    source = shutil.copytree(skills, folder / "skills")
    words = ("verify", "--watch", "--watch-path", source, "--", sys.executable, SDK_SERVER, source)
    environment = os.environ | {"SKILLS_INSPECTOR_HOME": str(folder / "home")}
    rounds = []
    with running(folder / "watch.log", *words, cwd=folder, env=environment) as terminal:
        terminal.wait_for("Watching for changes")
        for _ in range(3):
            time.sleep(2)
            with min(source.glob("*/SKILL.md")).open("ab") as file:
                file.write(b"\nOne more line.\n")
            rounds.append(seconds_until(terminal, time.perf_counter(), "PENDING", "PASSED"))
    first, last = map(statistics.median, zip(*rounds, strict=True))
    print(f"From a save to the result: {first:.1f} s; with the client checks {last:.1f} s")


def unexplained_edits(folder):
    text = b"".join(b"Line %d of a reference file, in ordinary words.\n" % number for number in range(165))
    served = {f"notes/part-{number}.md": b"# Part %d\n%s" % (number, text) for number in range(5)}
    listed = {path: content.upper()[:-40] for path, content in served.items()}
    with contextlib.closing(ScriptedServer({"notes/SKILL.md": skill_md("notes"), **listed})) as server:
        server.served = served
        started = time.perf_counter()
        with running(folder / "verify.log", "verify", "--", *server.stdio().command) as terminal:
            (first,) = seconds_until(terminal, started, "Mismatch in 5 files")
            terminal.process.wait()
    last = time.perf_counter() - started
    print(f"Five unexplained edits: named after {first:.1f} s; report after {last:.1f} s")


def first_results():
    with tempfile.TemporaryDirectory() as folder:
        unexplained_edits(Path(folder))
        if skills := os.environ.get("BENCHMARK_SKILLS"):
            after_a_save(Path(folder), skills)
