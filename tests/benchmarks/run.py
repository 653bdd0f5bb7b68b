"""Times whole processes, beside the official Inspector.

run.py [everyday] [first_results] [peer] [scale] [window] [causes] [edits]
       [reports] [growth] [copies] [git] [relay]

`everyday` and `first_results` serve the folder of skills that the variable BENCHMARK_SKILLS names.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inspector.checks.causes.drift.explain import explain_digest
from inspector.checks.causes.drift.mismatch import Mismatch
from inspector.checks.context import Catalog, SkillContext
from inspector.model.settings.target import ServerTarget
from inspector.reports import FORMATS
from inspector.reports.document import verification
from tests.benchmarks.copies import copies
from tests.benchmarks.first_results import first_results
from tests.benchmarks.git_history import git
from tests.benchmarks.growth import growth
from tests.benchmarks.relaying import relay
from tests.checks.causes.helpers import with_edits
from tests.support import PEERS, free_port, is_listening, one_file_capture, verify, wait_for

HERE = Path(__file__).parent
SERVERS = HERE.parent / "servers"
PEER = PEERS / "node_modules" / ".bin" / "mcp-inspector"
OURS = (sys.executable, "-m", "inspector", "verify")
ROUNDS = 3
MIB = 1024 * 1024


def server(*arguments):
    return (sys.executable, str(HERE / "cheap_server.py"), *map(str, arguments))


def measured(command, rounds=ROUNDS):
    """The median seconds and the highest memory in MB. Each run must pass."""
    seconds, memory = [], []
    for _ in range(rounds):
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        assert status == 0, command
        seconds.append(time.perf_counter() - started)
        memory.append(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
    return statistics.median(seconds), max(memory)


def has_peer():
    node = shutil.which("node") and subprocess.run(
        ["node", "--version"], capture_output=True, text=True, check=False
    )
    return PEER.exists() and node and int(node.stdout[1:].split(".")[0]) >= 22


def beside_peer(work, target, *options, rounds=ROUNDS, floor=None):
    """They take turns, so that a busy moment of the machine slows all. `floor` is a third command."""
    command = [*OURS, *options, *["--"] * (len(target) > 1), *target]
    if not has_peer():
        print(f"{work}: {measured(command)[0]:.2f} s; the official Inspector needs Node 22 or later")
        return
    other = [PEER, "--cli", *target, "--method", "skills/list", "--verify", "--protocol-era", "auto"]
    times = [[measured(each, 1)[0] for each in (command, other, floor) if each] for _ in range(rounds)]
    ours, theirs, *least = map(statistics.median, zip(*times, strict=True))
    print(f"{work}: {ours:.2f} s, the official Inspector {theirs:.2f} s, {theirs / ours:.2f} times as fast")
    for seconds in least:
        print(f"    a bare reader: {seconds:.2f} s, {theirs / seconds:.2f} times as fast")


def everyday():
    folder = os.environ.get("BENCHMARK_SKILLS")
    if not folder:
        print("Real skills on the official SDKs: set BENCHMARK_SKILLS to a folder of skills")
        return
    script = shutil.copy(SERVERS / "typescript_server.mjs", PEERS / "benchmark.mjs")
    for sdk, command in (
        ("Python", [sys.executable, SERVERS / "sdk_server.py", folder]),
        ("TypeScript", ["node", script, folder]),
    ):
        bare = [sys.executable, HERE / "bare_reader.py"]
        beside_peer(f"Real skills, {sdk} SDK, stdio", command, rounds=21, floor=[*bare, "2", *command])
        work = "  with --no-second-look"
        beside_peer(work, command, "--no-second-look", rounds=21, floor=[*bare, "1", *command])


def over_http(work, skills, files, latency):
    port = free_port()
    with subprocess.Popen(server(skills, files, 4096, port, latency)) as process:
        try:
            wait_for(lambda: is_listening(port))
            beside_peer(work, [f"http://127.0.0.1:{port}/mcp"])
        finally:
            process.kill()


def peer():
    over_http("250 skills, 5,000 files, local HTTP", 250, 20, latency=0)
    over_http("50 skills, 500 files, HTTP with 50 ms latency", 50, 10, latency=0.05)
    beside_peer("250 skills, 5,000 files, stdio", server(250, 20, 4096))


def scale():
    small, _ = measured([*OURS, "--", *server(1000, 5, 4096)])
    large, memory = measured([*OURS, "--", *server(10_000, 5, 4096)])
    print(
        f"10,000 skills, 50,000 files: {large:.1f} s,"
        f" {large / small:.1f} times the time of 1,000; {memory:.0f} MB"
    )
    seconds, memory = measured([*OURS, "--format", "json", "--", *server(10_000, 5, 4096)], rounds=1)
    print(f"  as JSON, with reviews and tokens: {seconds:.1f} s, {memory:.0f} MB")
    seconds, memory = measured([*OURS, "--", *server(128, 4, 4 * MIB)], rounds=1)
    print(f"2 GiB in 512 files: {seconds:.1f} s, {memory:.0f} MB")


def search_seconds(listed, served):
    capture = one_file_capture(listed, served)
    (skill,) = capture.skills
    (row,) = skill.entry.rows
    mismatch = Mismatch(SkillContext(skill, Catalog(capture)), row, skill.reads[row.uri])
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        explain_digest(mismatch)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def causes():
    """A search that finds nothing is the longest, and text that is not ASCII has the most candidates."""
    for size in (10_000, 16 * MIB):
        times = []
        for line in (
            b"A plain line of a reference file.\n",
            "A café's line — with a space at its end. \n".encode(),
        ):
            text = line * (size // len(line))
            for listed in (
                b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")[:-2],
                b"B" + text[1:],
                text + b"More.\n" * 50,
            ):
                times.append(search_seconds(listed, text))
        print(f"Cause search, {size:,} bytes: at most {max(times) * 1000:,.1f} ms over {len(times)} cases")


def edits():
    """As with causes, the longest search is one that finds nothing."""
    lines = (
        b"Line %d of a reference file, as of version 1.%d.\n" % (number, number) for number in range(30_000)
    )
    text = b"".join(lines)
    for size in (5_000, 64 * 1024, MIB):
        times = []
        for added in (-1, 0, 1, 900):
            capture = one_file_capture(b"?" * (size - added), text[:size])
            started = time.perf_counter()
            with_edits(capture)
            times.append(time.perf_counter() - started)
        print(f"Edit search, {size:,} bytes: at most {max(times):.2f} s over {len(times)} cases")


def reports():
    result = verify(ServerTarget("bench", command=server(1000, 10, 512)))
    times = {}
    for name, format in FORMATS.items():
        started = time.perf_counter()
        format.render(verification(result, reads_files=format.reads_files))
        times[name] = f"{time.perf_counter() - started:.2f} s"
    print(f"Reports of 1,000 skills, 10,000 files: {times}")


def window():
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"SKILLS_INSPECTOR_HOME": home, "LAUNCHED": str(time.time())}
        if sys.platform == "linux" and "DISPLAY" not in environment:
            environment["QT_QPA_PLATFORM"] = "offscreen"
        command = [sys.executable, HERE / "watched_window.py", "open", "--", *server(10_000, 5, 4096)]
        figures = json.loads(
            subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
        )
    print("The window on 10,000 skills: " + "; ".join(f"{name} {value}" for name, value in figures.items()))


if __name__ == "__main__":
    for benchmark in (
        everyday,
        first_results,
        peer,
        scale,
        window,
        causes,
        edits,
        reports,
        growth,
        copies,
        git,
        relay,
    ):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark()
