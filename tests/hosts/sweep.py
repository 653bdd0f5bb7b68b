"""Run the real hosts and the inspector on generated servers, and print how often they agree."""

import argparse
import json
import re
import sys
from collections import Counter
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
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases with such a name")
    parser.add_argument("--sample", type=int, metavar="COUNT", help="only so many cases")
    parser.add_argument("--show", nargs="*", choices=PROBLEMS, default=PROBLEMS, help="the problems to print")
    parser.add_argument(
        "--keep", type=Path, metavar="FILE", help="remember what the hosts did, to rerun only us"
    )
    return parser.parse_args()


class SavedOutcomes:
    """A file of what the hosts did. Only cases that are not in it are run again."""

    def __init__(self, hosts, path):
        self._hosts = hosts
        self._path = path
        self._known = {}
        if path and path.exists():
            self._known = dict(json.loads(line) for line in path.read_text().splitlines())

    def load_from(self, case, url, seconds):
        if case.name not in self._known:
            self._known[case.name] = self._hosts.load_from(url, seconds)
            if self._path:
                with self._path.open("a") as file:
                    print(json.dumps([case.name, self._known[case.name]]), file=file)
        return self._known[case.name]


def main():
    options = read_options()
    chosen = [case for seed in options.seed for case in cases(seed) if re.search(options.match, case.name)]
    if options.sample:
        chosen = sample(chosen, options.sample, options.seed[0])

    counts = Counter()
    with RealHosts() as hosts:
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
            shown = [problem.upper() for problem in options.show if problems[problem]]
            if shown:
                print(*shown, trial, flush=True)

    print(f"\n{len(chosen):,} servers")
    print(
        f"A host loses something on {counts['losses']:,}; {counts['silent']:,} of them pass with no warning"
    )
    print(f"{counts['conforming']:,} conform; {counts['alarm']:,} of them do not pass")
    agreement = {host: 1 - counts[host] / len(chosen) for host in COMMANDS}
    for host, share in agreement.items():
        print(f"{host}: the verdict is right on {len(chosen) - counts[host]:,} ({share:.1%})")
    if counts["silent"] or counts["alarm"] or min(agreement.values()) < REQUIRED_AGREEMENT:
        sys.exit(1)


if __name__ == "__main__":
    main()
