"""How often a wait passes a server that keeps one stale replica: python -m tests.benchmarks.gate [RUNS]"""

import random
import sys
from dataclasses import replace

from inspector.inspection.run import wait
from tests.servers.scripted import ScriptedServer, skill_md
from tests.support import verify


def measure(replicas, runs):
    old, new, front = (ScriptedServer({"a/SKILL.md": skill_md("a", body)}) for body in ("Old", "New", ""))
    picked = {}

    def balance(request, message):
        if request not in picked:  # by connection, which hides a replica best
            picked[request] = old if random.randrange(replicas) == 0 else new
        return message and picked[request].respond(message)

    front.on_http = balance
    target = front.http()
    plain = sum(verify(target).verdict == "passed" for _ in range(runs))
    waits = [verify(replace(target, wait=10)) for _ in range(runs)]
    front.close()
    passed = sum(result.verdict == "passed" for result in waits)
    attempts = sum(result.capture.waited.attempts for result in waits)
    print(f"1 in {replicas}: {plain} of {runs} plain runs pass, and {passed} waits ({attempts} attempts)")


if __name__ == "__main__":
    wait._SHORTEST_PAUSE = wait._LONGEST_PAUSE = 0.001  # for the most attempts
    for replicas in (10, 20):
        measure(replicas, int(sys.argv[1]) if sys.argv[1:] else 8)
