"""Writes a run's findings to the baseline, for `verify --update-baseline`."""

from dataclasses import replace
from functools import partial

import click

from inspector.cli.exits import Exit, exit_for
from inspector.cli.options import Options
from inspector.cli.streams import say
from inspector.cli.terminal import Terminal
from inspector.config.project.baseline_file import baseline_to_update, write_baseline
from inspector.inspection import Session
from inspector.inspection.projects import baseline_after
from inspector.model.results.baseline import Baseline
from inspector.model.results.result import Policy, Result
from inspector.model.settings.target import Target
from inspector.model.text import count
from inspector.store.files import check_writable


def update_baseline(terminal: Terminal, target: Target, policy: Policy, options: Options) -> Exit:
    if policy.baseline is None:
        raise click.UsageError(
            "--update-baseline needs --baseline FILE, or a `baseline` in the project file."
        )
    if options.watch or options.skill:
        raise click.UsageError("--update-baseline needs one run over all skills. Remove --watch and --skill.")
    old = baseline_to_update(policy.baseline)
    check_writable(old.path)
    if not old.by_target:
        policy = replace(policy, baseline=None)
    result, new = terminal.run(partial(_run, terminal.session(target, policy, ()), old))
    terminal.publish(result)
    if new is None:
        say(f"The run is incomplete, so {old.path} was not changed.")
        return Exit.INCOMPLETE
    added = len(new.accepted.keys() - old.accepted.keys())
    removed = len(old.accepted.keys() - new.accepted.keys())
    known = count(len(new.accepted), "known finding")
    say(f"Wrote {old.path}: {known}, {added:,} added and {removed:,} removed.")
    if new.by_target.get(""):
        say(
            f"Kept {count(len(new.by_target['']), 'line')} from format 1, which may belong to another target."
            ' Update from each target, then delete any line that still has no "target".'
        )
    return terminal.status(exit_for([result.verdict]))


async def _run(session: Session, old: Baseline) -> tuple[Result, Baseline | None]:
    result = await session.verify()
    new = baseline_after(result, old)
    if new is None:
        return result, None
    write_baseline(new)
    await session.set_policy(replace(result.policy, baseline=new))
    return session.state.result or result, new
