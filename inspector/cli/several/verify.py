"""Verifies several targets in the terminal, and writes their one report."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from inspector.cli.baseline import BaselineUpdater
from inspector.cli.exits import Exit, exit_for
from inspector.cli.options import Options
from inspector.cli.resolve_options import project_of, setup_in
from inspector.cli.several.choose import ChosenTarget, choose_targets
from inspector.cli.terminal import Terminal
from inspector.inspection.side_by_side import unopened, verify_side_by_side
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.model.text import unique_names, unused_name
from inspector.reports.combined import combined
from inspector.store.copies.safe_names import why_unsafe
from inspector.store.files import cannot_write
from inspector.store.snapshots import SUFFIX

_TRACE_SUFFIX = ".jsonl"


def verify_several(words: Sequence[str], options: Options) -> Exit:
    """Verify the targets that the words name, or without words all servers."""
    _refuse_what_needs_one_target(options)
    terminal = Terminal(replace(options, save=None, trace=None, source=None))
    project = project_of(options)
    chosen = choose_targets(words, project, options)
    names = unique_names(each.name for each in chosen)
    setups = [setup_in(project, each.target, options) for each in chosen]
    policies = _keeping_each_others_lines(chosen, [setup.policy for setup in setups])
    for policy in policies:
        terminal.protect_files_of(policy)
    updater = None
    if options.update_baseline:
        updater = BaselineUpdater(policies, options)
        policies = updater.policies
    snapshots = _files_in(options.save, names, SUFFIX, terminal)
    traces = _files_in(options.trace, names, _TRACE_SUFFIX, terminal)

    sessions = {}
    results = {}
    for index, each in enumerate(chosen):
        if each.error:
            results[index] = unopened(each.target, policies[index], each.error)
            continue
        monitor = terminal.monitor(traces.get(index), prefix=f"{names[index]}: ")
        sessions[index] = terminal.session(
            each.target, policies[index], options.only, source=setups[index].source, monitor=monitor
        )
    verified = terminal.run(partial(verify_side_by_side, list(sessions.values()), terminal.interrupted))
    results.update(zip(sessions, verified, strict=True))
    ordered = [results[index] for index in range(len(chosen))]

    if updater:
        ordered = updater.write(ordered)
    reads_files = any(format.reads_files for _, format in terminal.outputs)
    terminal.report(combined(names, ordered, reads_files=reads_files), terminal.outputs)
    for index, session in sessions.items():
        if index in snapshots and session.state.result:
            terminal.save(ordered[index], snapshots[index])
    if updater:
        return terminal.status(updater.report(names, ordered))
    return terminal.status(exit_for(result.verdict for result in ordered))


def _refuse_what_needs_one_target(options: Options) -> None:
    if options.watch:
        raise click.UsageError("--watch takes one target. To watch several, open them in the window.")
    for option, path, suffix in (("--save", options.save, SUFFIX), ("--trace", options.trace, _TRACE_SUFFIX)):
        if path and (path.suffix.lower() in (suffix, ".json") or path.is_file() or path == Path("-")):
            raise click.UsageError(
                f"With several targets, {option} takes a folder, and writes a {suffix} file for each target."
            )


def _keeping_each_others_lines(chosen: list[ChosenTarget], policies: list[Policy]) -> list[Policy]:
    """Stop a project's only server from claiming the baseline's lines of another server in this run."""
    servers = [
        policy.baseline
        for each, policy in zip(chosen, policies, strict=True)
        if policy.baseline and isinstance(each.target, ServerTarget)
    ]
    kept = []
    for policy in policies:
        own = policy.baseline
        if own and any(other.path == own.path and other.target != own.target for other in servers):
            policy = replace(policy, baseline=replace(own, is_only_server=False))
        kept.append(policy)
    return kept


def _files_in(folder: Path | None, names: list[str], suffix: str, terminal: Terminal) -> dict[int, Path]:
    """Create the folder, and return a file in it for each target's index."""
    if folder is None:
        return {}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from error
    stems: list[str] = []
    for name in names:
        stem = re.sub(r"[^\w.-]+", "-", name.removesuffix(suffix))[:60].strip("-.")
        if why_unsafe(stem, windows=True):
            stem = "target"
        stems.append(unused_name(stem.lower(), stems, "-"))
    files = {index: folder / f"{stem}{suffix}" for index, stem in enumerate(stems)}
    for path in files.values():
        terminal.reserve(path)
    return files
