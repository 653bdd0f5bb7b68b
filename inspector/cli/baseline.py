"""Writes the findings of one or several runs to their baselines, for `verify --update-baseline`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from inspector.checks.judge import judge
from inspector.cli.exits import Exit, exit_for
from inspector.cli.options import Options
from inspector.cli.streams import say
from inspector.config.project.baseline_file import baseline_to_update, write_baseline
from inspector.inspection.baselines import baseline_after
from inspector.model.results.baseline import Baseline, FindingId
from inspector.model.results.result import Policy, Result, Verdict
from inspector.model.text import count, some_of
from inspector.store.files import check_writable


class BaselineUpdater:
    """Updates each target's baseline. Create it before the runs, and give them its `policies`."""

    def __init__(self, policies: Sequence[Policy], options: Options) -> None:
        if not any(policy.baseline for policy in policies):
            raise click.UsageError(
                "--update-baseline needs --baseline FILE, or a `baseline` in the project file."
            )
        if options.watch or options.skill:
            raise click.UsageError(
                "--update-baseline needs one run over all skills. Remove --watch and --skill."
            )
        self._old = {
            index: baseline_to_update(policy.baseline)
            for index, policy in enumerate(policies)
            if policy.baseline
        }
        self.policies = list(policies)
        for index, old in self._old.items():
            check_writable(old.path)
            if not old.by_target:  # the file may not exist yet
                self.policies[index] = replace(policies[index], baseline=None)
        self._written: dict[Path, tuple[Baseline, Baseline]] = {}  # each file, before and after
        self._skipped: set[int] = set()

    def write(self, results: Sequence[Result]) -> list[Result]:
        """Write the findings of each complete run, and return the results as the new baselines judge them."""
        for index, old in self._old.items():
            group = [other for other, each in self._old.items() if each.has_same_lines(old)]
            if index == group[0]:
                self._write_lines(group, [results[member] for member in group])
        judged = list(results)
        for index, old in self._old.items():
            if index not in self._skipped:
                new = replace(old, by_target=self._written[old.path.resolve()][1].by_target)
                judged[index] = judge(results[index].capture, replace(results[index].policy, baseline=new))
        return judged

    def report(self, names: Sequence[str], results: Sequence[Result]) -> Exit:
        """Say what was written, and return the exit status."""
        for old, new in self._written.values():
            _say_written(old, new)
        if self._skipped and len(results) == 1:
            say(f"The run is incomplete, so {self._old[0].path} was not changed.")
        elif self._skipped:
            skipped = some_of([names[index] for index in sorted(self._skipped)])
            say(f"A run is incomplete, so the baseline was not updated for {skipped}.")
        return exit_for(
            Verdict.INCOMPLETE if index in self._skipped else result.verdict
            for index, result in enumerate(results)
        )

    def _write_lines(self, group: list[int], results: list[Result]) -> None:
        """Update the lines that a group of targets shares. A finding of any of them stays."""
        old = self._old[group[0]]
        findings: Counter[FindingId] = Counter()
        new: Baseline | None = old
        for result in results:
            new = baseline_after(result, old)
            if new is None:
                self._skipped.update(group)
                return
            findings |= Counter(new.by_target[old.target])
        assert new
        new = replace(new, by_target={**new.by_target, old.target: findings})
        write_baseline(new)
        self._written[old.path.resolve()] = (old, new)


def _say_written(old: Baseline, new: Baseline) -> None:
    added = len(new.accepted.keys() - old.accepted.keys())
    removed = len(old.accepted.keys() - new.accepted.keys())
    known = count(len(new.accepted), "known finding")
    say(f"Wrote {old.path}: {known}, {added:,} added and {removed:,} removed.")
    if new.by_target.get(""):
        say(
            f"Kept {count(len(new.by_target['']), 'line')} from format 1, which may belong to another target."
            ' Update from each target, then delete any line that still has no "target".'
        )
