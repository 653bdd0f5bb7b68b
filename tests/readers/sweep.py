"""Runs the real readers beside the inspector on generated servers, and prints the figures."""

import argparse
import json
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from tests.readers.cases import cases, sample
from tests.readers.processes import COMMANDS, Readers
from tests.readers.trial import run_trial

REQUIRED_AGREEMENT = 0.97
FAULTS = ("silent", "alarm", "verdict")


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, nargs="+", default=[0, 1], help="two in a row cover both eras")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases with such a name")
    parser.add_argument("--sample", type=int, metavar="COUNT", help="only so many cases")
    parser.add_argument("--show", nargs="*", choices=FAULTS, default=FAULTS, help="the faults to print")
    parser.add_argument(
        "--keep", type=Path, metavar="FILE", help="remember what the readers did, to rerun only us"
    )
    return parser.parse_args()


class Remembering:
    """Asks the readers only about the cases that the file lacks."""

    def __init__(self, readers, path):
        self._readers = readers
        self._path = path
        self._known = {}
        if path and path.exists():
            self._known = dict(json.loads(line) for line in path.read_text().splitlines())

    def load_from(self, case, url, seconds):
        if case.name not in self._known:
            self._known[case.name] = self._readers.load_from(url, seconds)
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
    with Readers() as readers:
        remembering = Remembering(readers, options.keep)
        for case in chosen:
            trial = run_trial(case, partial(remembering.load_from, case))
            faults = {
                "silent": trial.is_silent_loss,
                "alarm": trial.is_false_alarm,
                "verdict": bool(trial.misjudged),
            }
            counts.update(faults | {"losses": trial.has_loss, "conforming": case.conforms})
            counts.update(trial.misjudged)
            shown = [fault.upper() for fault in options.show if faults[fault]]
            if shown:
                print(*shown, trial, flush=True)

    print(f"\n{len(chosen):,} servers")
    print(f"A reader loses something on {counts['losses']:,}; {counts['silent']:,} of them pass in silence")
    print(f"{counts['conforming']:,} conform; {counts['alarm']:,} of them do not pass")
    agreement = {reader: 1 - counts[reader] / len(chosen) for reader in COMMANDS}
    for reader, share in agreement.items():
        print(f"{reader}: the verdict is right on {len(chosen) - counts[reader]:,} ({share:.1%})")
    if counts["silent"] or counts["alarm"] or min(agreement.values()) < REQUIRED_AGREEMENT:
        sys.exit(1)


if __name__ == "__main__":
    main()
