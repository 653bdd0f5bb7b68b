"""Run the real hosts and the inspector on generated servers, and print how often they agree."""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from tests.hosts.cases import cases, sample
from tests.hosts.processes import COMMANDS, RealHosts
from tests.hosts.trial import run_trial

REQUIRED_AGREEMENT = 0.97
PROBLEMS = ("silent", "alarm", "verdict")


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, nargs="+", default=[0, 1], help="two in a row cover both eras")
    parser.add_argument("--host", nargs="+", choices=COMMANDS, default=COMMANDS, help="only these hosts")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases with such a name")
    parser.add_argument("--sample", type=int, metavar="COUNT", help="only so many cases")
    parser.add_argument("--show", nargs="*", choices=PROBLEMS, default=PROBLEMS, help="the problems to print")
    parser.add_argument(
        "--keep", type=Path, metavar="FILE", help="remember what the hosts did, to rerun only us"
    )
    return parser.parse_args()


class SavedOutcomes:
    """A file of what the hosts did. A host runs only on the cases that the file lacks for it."""

    def __init__(self, hosts, path):
        self._hosts = hosts
        self._path = path
        self._known = defaultdict(dict)
        if path and path.exists():
            for name, outcomes in map(json.loads, path.read_text().splitlines()):
                self._known[name] |= outcomes

    def load_from(self, case, url, seconds):
        known = self._known[case.name]
        if missing := [name for name in self._hosts.names if name not in known]:
            outcomes = self._hosts.load_from(url, seconds, missing)
            known |= outcomes
            if self._path:
                with self._path.open("a") as file:
                    print(json.dumps([case.name, outcomes]), file=file)
        return {name: known[name] for name in self._hosts.names}


def main():
    options = read_options()
    chosen = [case for seed in options.seed for case in cases(seed) if re.search(options.match, case.name)]
    if options.sample:
        chosen = sample(chosen, options.sample, options.seed[0])

    counts = Counter()
    modern_counts = Counter()  # a host that needs the modern era is easy to predict on the others
    with RealHosts(options.host) as hosts:
        saved = SavedOutcomes(hosts, options.keep)
        for case in chosen:
            trial = run_trial(case, partial(saved.load_from, case))
            problems = {
                "silent": trial.is_silent_loss,
                "alarm": trial.is_false_alarm,
                "verdict": bool(trial.misjudged),
            }
            counts.update(problems | {"losses": trial.has_loss, "conforming": case.conforms})
            counts.update(trial.misjudged)
            if case.modern:
                modern_counts.update(["servers", *trial.misjudged])
            shown = [problem.upper() for problem in options.show if problems[problem]]
            if shown:
                print(*shown, trial, flush=True)

    print(f"\n{len(chosen):,} servers")
    print(
        f"A host loses something on {counts['losses']:,}; {counts['silent']:,} of them pass with no warning"
    )
    print(f"{counts['conforming']:,} conform; {counts['alarm']:,} of them do not pass")
    agreement = {host: 1 - counts[host] / len(chosen) for host in options.host}
    for host, share in agreement.items():
        modern = f"{modern_counts['servers'] - modern_counts[host]:,} of {modern_counts['servers']:,} modern"
        print(f"{host}: the verdict is right on {len(chosen) - counts[host]:,} ({share:.1%}), and {modern}")
    if counts["silent"] or counts["alarm"] or min(agreement.values()) < REQUIRED_AGREEMENT:
        sys.exit(1)


if __name__ == "__main__":
    main()
