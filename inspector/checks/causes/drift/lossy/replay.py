"""Searches for the rewrites that turn the listed bytes into the served ones."""

from collections.abc import Iterator
from typing import TypeAlias

from inspector.checks.causes.drift.lossy.patterns import PATTERNS, Fit, Pattern
from inspector.checks.causes.drift.lossy.steps import STEPS, RewriteStep
from inspector.model.frozen import frozen
from inspector.model.limits import MIB

_MAX_REWRITES = 3
_COMBINED_BYTES = 1 * MIB  # for a larger file, rewrites are not combined
_MAX_BYTES_KEPT = 16 * MIB  # the total size of the intermediate results
_LARGEST = 32 * MIB

Rewrites: TypeAlias = tuple[RewriteStep | Pattern, ...]


@frozen
class Replay:
    """Rewrites that turn the listed bytes into the served ones."""

    rewrites: Rewrites
    fit: Fit


def replay(listed: bytes, served: bytes) -> Replay | None:
    """Return the fewest rewrites that produce `served`. A weak fit is returned only if no other is found."""
    if max(len(listed), len(served)) > _LARGEST:
        return None
    weak = None
    for found in _replays(listed, served):
        if not found.fit.is_weak:
            return found
        weak = weak or found
    return weak


def _replays(listed: bytes, served: bytes) -> Iterator[Replay]:
    max_depth = _MAX_REWRITES
    if len(listed) > _COMBINED_BYTES:
        max_depth = 1
    steps = [step for step in STEPS if step.may_have_made(served)]
    room = _MAX_BYTES_KEPT
    seen = {listed}
    sufficient = set()  # patterns that already fit, so nothing needs to follow them
    level: dict[bytes, Rewrites] = {listed: ()}
    for depth in range(1, max_depth + 1):
        further: dict[bytes, Rewrites] = {}
        for content, done in level.items():
            for step, result in _next_steps(steps, done, content):
                if result == served:
                    yield _by_steps_alone((*done, step))
                elif depth < max_depth:
                    further.setdefault(result, (*done, step))
        for content, done in level.items():
            for pattern in PATTERNS:
                if pattern in done:
                    continue
                fit = pattern.test(content, served)
                if fit:
                    sufficient.add(pattern)
                    yield Replay((*done, pattern), fit)
                elif depth < max_depth and pattern not in sufficient:
                    for result in pattern.apply(content, served):
                        further.setdefault(result, (*done, pattern))
        level = {}
        for content, done in further.items():
            if content not in seen and content != served and len(content) <= room:
                room -= len(content)
                seen.add(content)
                level[content] = done


def _next_steps(
    steps: list[RewriteStep], done: Rewrites, content: bytes
) -> Iterator[tuple[RewriteStep, bytes]]:
    """Yield each rewrite step that may follow those in `done`, with its result.

    Steps are applied in their defined order, and never after a pattern.
    """
    if done:
        last = done[-1]
        if isinstance(last, Pattern):
            return
        steps = steps[steps.index(last) + 1 :]
    for step in steps:
        for result in step.test(content):
            if result != content:
                yield step, result


def _by_steps_alone(steps: Rewrites) -> Replay:
    is_mechanical = any(isinstance(step, RewriteStep) and step.is_mechanical for step in steps)
    detail = "Applying this to the listed bytes produces the served ones."
    return Replay(steps, Fit(detail, is_mechanical=is_mechanical))
