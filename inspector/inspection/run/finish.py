"""Turns a run's capture into the session's next state."""

from dataclasses import replace

from inspector.checks.cache import JudgeCache
from inspector.checks.judge import judge
from inspector.checks.rules.other_clients import views_to_carry
from inspector.inspection.queue import Checkpoint
from inspector.inspection.state import Run, State, Trigger, is_comparable, outage_in
from inspector.model.error_line import find_error_line
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.masker import masked_comparison, masked_result
from inspector.model.text import shorten


def judge_run(
    capture: Capture,
    trigger: Trigger | None,
    before: State,
    cache: JudgeCache,
    checkpoint: Checkpoint = lambda: None,
) -> Run:
    """Judge a capture, and compare it with the last complete result. Call it on a thread."""
    result = judge(with_earlier_views(capture, before), before.policy, checkpoint, cache)
    comparison = None
    if before.last_complete and is_comparable(result):
        from inspector.diff.captures import compare

        comparison = masked_comparison(compare(before.last_complete, result, capture.only))
    return Run(trigger, result, masked_result(result), comparison)


def judge_follow_up(
    capture: Capture, first: Run, before: State, cache: JudgeCache, checkpoint: Checkpoint = lambda: None
) -> Run:
    """Judge a run's capture again, now that it has more evidence. The run keeps its comparison."""
    result = judge(capture, before.policy, checkpoint, cache)
    return replace(first, result=result, shown=masked_result(result), is_follow_up=True)


def state_after(state: State, run: Run) -> State:
    """Return the next state. It keeps the old skills after a failed build, bad project file or outage."""
    state = replace(state, last_run=run)
    has_skills = state.result is not None and bool(state.result.skills)
    if has_skills and (run.needs_a_save or (run.trigger and run.is_outage)):
        return replace(state, problem=_describe_outage(run))
    state = replace(state, result=run.result, shown=run.shown, trial=None, is_in_history=False)
    if not run.is_follow_up:  # which does not bring the result up to date
        state = replace(state, problem=run.problem, is_stored=False)
    if run.comparison and run.comparison.has_news and not run.is_follow_up:
        state = replace(state, changes=run.comparison, before_changes=state.last_complete)
    if run.result and is_comparable(run.result):
        state = replace(state, last_complete=run.result)
    return state


def without_reads(capture: Capture) -> Capture:
    skills = (Skill(skill.key, skill.entry, skill.found, skill.listed_in) for skill in capture.skills)
    return replace(capture, skills=tuple(skills), source=None)


def with_earlier_views(capture: Capture, before: State) -> Capture:
    """Let the last client checks stand in for those that are pending."""
    earlier = next((each for each in before.earlier_captures if each.looks), None)
    if not capture.pending_clients or earlier is None or before.is_stored:
        return capture
    return replace(capture, looks=(*capture.looks, *views_to_carry(earlier, capture)))


def _describe_outage(run: Run) -> str | None:
    failure = outage_in(run.shown.capture) if run.shown else None
    if run.shown is None or failure is None:
        return run.problem
    line = find_error_line(run.shown.capture.stderr)
    if not line:
        return failure.message
    return f"{failure.message} Its log says `{shorten(line, 300).removesuffix('.')}`."
