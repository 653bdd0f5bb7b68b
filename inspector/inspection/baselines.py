"""Computes the baseline that accepts the findings of a result."""

from dataclasses import replace

from inspector.checks.apply_policy import is_new, next_baseline
from inspector.checks.judge import judge
from inspector.config.project.baseline_file import baseline_to_update
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.frozen import frozen
from inspector.model.results.baseline import Baseline
from inspector.model.results.result import Result
from inspector.store.incomplete_output import is_fully_read


@frozen
class BaselineUpdate:
    """A baseline that has not been written yet, with the number of findings that it adds and removes."""

    baseline: Baseline
    new: int
    fixed: int


def baseline_after(result: Result, baseline: Baseline) -> Baseline | None:
    """Return the updated baseline, or `None` if the run was partial. Raise `InputError` for a bad file."""
    capture = result.capture
    is_partial = capture.depth is not Depth.FULL or capture.only or capture.carried_from or capture.visit
    if is_partial or not is_fully_read(result):
        return None
    # Another target may have updated the file since this run read it.
    baseline = next_baseline(result, baseline_to_update(baseline))
    if result.policy.hosts:
        # Once a skill's error is in the baseline, each host that refuses the skill gets its own finding.
        baseline = next_baseline(judge(capture, replace(result.policy, baseline=baseline)), baseline)
    return baseline


def baseline_update(result: Result | None, ignored_rules: frozenset[str]) -> BaselineUpdate:
    """Compute the next baseline, ignoring only these rules. Raise `InputError` for an incomplete run."""
    if result is None or result.policy.baseline is None:
        raise InputError("There is no result with a baseline to update.")
    judged = judge(result.capture, replace(result.policy, ignore=ignored_rules))
    baseline = baseline_after(judged, result.policy.baseline)
    if baseline is None:
        raise InputError("This run did not check everything, so the baseline was not updated.")
    return BaselineUpdate(baseline, sum(map(is_new, judged.findings)), len(judged.fixed))
