"""Counts how often a recording explains what the Copilot runtime lost, on generated servers.

python -m tests.relay.sweep SEED COUNT
"""

import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

from tests.hosts.cases import cases, sample
from tests.hosts.processes import RealHosts
from tests.relay.copilot import loaded_in_full, through_relay

LABELS = {
    (True, True): "lost, with a cause",
    (True, False): "lost, with no cause",
    (False, True): "loaded, but blamed",
    (False, False): "loaded, and not blamed",
}


def run_case(hosts, case, transport, file):
    server = case.server()
    try:
        target = getattr(server, transport)()
        outcome, timelines = through_relay(hosts, target, file, seconds=case.timeout)
    finally:
        server.close()
    has_loss = len(loaded_in_full(outcome)) < server.skill_count
    causes = [cause.summary for timeline in timelines for cause in timeline.causes]
    label = LABELS[has_loss, bool(causes)]
    if has_loss and all(timeline.mark == "fine" for timeline in timelines):
        label = "lost, with a tick"
    errors = [*outcome["errors"], *(error for lost in outcome["loaded"].values() for error in lost.values())]
    print(f"{label} ({transport}): {case.name}\n  runtime: {errors[:1]!a:.300}\n  we: {causes[:2]!a:.400}")
    return label


def main(seed, count):
    modern = [case for case in cases(seed) if case.modern]  # the older protocol would be the only cause
    totals = Counter()
    with RealHosts(["copilot"]) as hosts, tempfile.TemporaryDirectory() as folder:
        for case, transport in zip(sample(modern, count, seed), cycle(["stdio", "http"])):
            totals[run_case(hosts, case, transport, Path(folder, f"{totals.total()}.skillsrec"))] += 1
    for label, number in sorted(totals.items()):
        print(f"{number:5} {label}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
