"""The commands open, list, verify, diff, pull and rules."""

import asyncio
import contextlib
import textwrap
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inspector.cli import options as shared
from inspector.cli.exits import Exit, exit_for
from inspector.cli.options import Options, TypedPath
from inspector.cli.resolve_options import (
    check_name,
    configured,
    given_settings,
    ignored_rules,
    project_of,
    refuse_for_two_servers,
    resolve,
    server_command,
    setup_in,
    target_of,
)
from inspector.cli.streams import say
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy, Result, Verdict
from inspector.model.settings.target import ServerTarget, Target
from inspector.model.text import count, one_line
from inspector.sources.targets import command_target
from inspector.system import native

if TYPE_CHECKING:
    from inspector.cli.terminal import Terminal
    from inspector.inspection.session import Session

_target = click.argument("target", required=False)


def _terminal(options: Options) -> "Terminal":
    from inspector.cli.terminal import Terminal

    return Terminal(options)


def _cannot_start(reason: str) -> int:
    click.echo(f"The window cannot start: {reason}", err=True)
    say("Install that library, or use `skills-inspector verify`.")
    return Exit.INCOMPLETE


def launch_window(target: Target | None, options: Options) -> int:
    if not native.has_display():
        say("There is no display to open the window on. Use `skills-inspector verify TARGET` instead.")
        return Exit.INCOMPLETE
    try:
        from inspector.gui.application import StartupOptions, missing_x11_library, run_window
    except ImportError as error:
        return _cannot_start(str(error))
    missing = missing_x11_library()
    if missing:
        return _cannot_start(missing)
    launch = StartupOptions(
        target,
        given_settings(options),
        ignored_rules(options),
        options.only,
        options.watch,
        options.project,
        uses_project=not options.no_project,
        uses_baseline=not options.no_baseline,
    )
    return run_window(launch)


@click.command("open")
@_target
@shared.takes(shared.skills, shared.source, shared.watch, shared.policy)
def open_(target: str | None, options: Options) -> int:
    """Open the window on a target, and verify it."""
    if target is None and server_command() is None:
        return launch_window(None, options)
    return launch_window(target_of(target, options), options)


@click.command("list")
@_target
@shared.takes(shared.report, shared.skills, shared.save, shared.trace, shared.policy)
def list_(target: str | None, options: Options) -> int:
    """Check only the listing, without reading any file."""
    return _inspect(target_of(target, options), Depth.LISTING, options)


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--all", "wants_all", is_flag=True, help="Verify the project's servers, or without one all saved servers."
)
@shared.takes(*shared.FOR_VERIFY)
def verify(targets: tuple[str, ...], wants_all: bool, options: Options) -> int:
    """Check the listing, and read and check every file.

    Several targets are verified side by side, and get one report.
    """
    given = len(targets) + (server_command() is not None)
    if wants_all and given:
        raise click.UsageError("Give --all or targets, and not both.")
    if wants_all or given > 1:
        from inspector.cli.several.verify import verify_several

        return verify_several(targets, options)
    return _inspect(target_of(next(iter(targets), None), options), Depth.FULL, options)


def _inspect(target: Target, depth: Depth, options: Options) -> int:
    given_options = options
    setup = setup_in(project_of(options), target, options)
    if depth is Depth.FULL:
        options = replace(options, source=setup.source)
    terminal = _terminal(options)
    terminal.protect_files_of(setup.policy)
    if options.update_baseline:
        from inspector.cli.baseline import BaselineUpdater

        updater = BaselineUpdater([setup.policy], options)
        results = updater.write([terminal.run(terminal.session(target, updater.policies[0], ()).verify)])
        terminal.publish(results[0])
        return terminal.status(updater.report([target.name], results))
    if options.watch:
        from inspector.cli.watch import TerminalWatch

        watch = TerminalWatch(terminal, target, setup.policy, given_options)
        return terminal.status(terminal.run(watch.run))
    result = terminal.verify(target, setup.policy, depth)
    terminal.publish(result)
    return terminal.status(exit_for([result.verdict]))


@click.command()
@click.argument("old")
@click.argument("new", required=False)
@shared.takes(shared.report, shared.skills, shared.trace)
def diff(old: str, new: str | None, options: Options) -> int:
    """Show what changed between two targets."""
    from inspector.diff.captures import compare
    from inspector.model.evidence.skill_names import is_name, with_names_resolved
    from inspector.reports.comparison import comparison_document
    from inspector.sources.paths import is_saved_listing

    command = server_command()
    if (new is None) == (command is None):
        raise click.UsageError("Give two targets: OLD, then NEW or `-- COMMAND ARG...`.")
    sides = [resolve(word, options, only_in_config=False) for word in (old, new) if word is not None]
    if command is not None:
        sides.append(command_target(command))
    if all(isinstance(side, ServerTarget) for side in sides):
        refuse_for_two_servers(options)
    depth = Depth.LISTING if any(map(is_saved_listing, sides)) else Depth.FULL

    terminal = _terminal(options)
    sessions = []
    for side in sides:
        # A folder's URIs differ from a server's, so --skill filters a path, or by name, after pairing.
        only = options.only if isinstance(side, ServerTarget) and not any(map(is_name, options.only)) else ()
        sessions.append(terminal.session(configured(side, options), Policy(), only))

    async def verify_both() -> list[Result]:
        return await asyncio.gather(*(session.verify(depth) for session in sessions))

    before, after = terminal.run(verify_both)
    named = with_names_resolved(options.only, [*before.capture.skills, *after.capture.skills])
    comparison = compare(before, after, named)
    terminal.report(comparison_document(comparison), terminal.outputs)
    if comparison.differs:
        return Exit.FAILED
    return terminal.status(Exit.PASSED if comparison.complete else Exit.INCOMPLETE)


@click.command()
@_target
@click.option(
    "--into",
    required=True,
    type=TypedPath(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to save the copies in.",
)
@shared.takes(shared.skills, shared.trace)
def pull(target: str | None, into: Path, options: Options) -> int:
    """Save verified copies of skills."""
    terminal = _terminal(options)
    session = terminal.session(target_of(target, options), Policy(), options.only)
    return terminal.status(terminal.run(partial(_pull, terminal, session, into)))


async def _pull(terminal: "Terminal", session: "Session", into: Path) -> Exit:
    from inspector.inspection.pull import Pulled, gaps_of
    from inspector.inspection.queue import Stopped

    await session.verify(Depth.LISTING if isinstance(session.target, ServerTarget) else Depth.FULL)
    result = session.state.shown
    assert result is not None
    terminal.hide_progress()
    gaps = gaps_of(result)
    for finding in gaps:
        click.echo(one_line(f"? {finding.message} {finding.fix}"))
    verdicts: list[Verdict] = []

    def show(pulled: Pulled) -> None:
        verdicts.append(pulled.verdict)
        terminal.hide_progress()
        if pulled.verdict is Verdict.PASSED:
            click.echo(one_line(f"✓ {pulled.key} → {pulled.message}"))
        else:
            click.echo(one_line(f"✗ {pulled.key} was not saved. {pulled.message}"))

    if not terminal.interrupted.is_set():
        with contextlib.suppress(Stopped):
            await session.pull(into, None, show)
    click.echo(f"Saved {verdicts.count(Verdict.PASSED):,} of {count(len(result.skills), 'skill')}.")
    if gaps or not verdicts or len(verdicts) < len(result.skills):
        verdicts.append(Verdict.INCOMPLETE)
    return exit_for(verdicts)


@click.command()
@click.argument("name", required=False)
@click.option("--format", type=click.Choice(["text", "markdown"]), default="text")
def rules(name: str | None, format: str) -> None:
    """List the rules, or explain one."""
    from inspector.checks.rules import RULE_GROUPS, RULES, rules_in
    from inspector.reports.rule_pages import kind_of, rules_page

    if name:
        rule = RULES[check_name(name, RULES, "rule")]
        click.echo(f"{click.style(rule.name, bold=True)} ({kind_of(rule)})\n{rule.title}.\n")
        for label, text in (("Why", rule.reason), ("Fix", rule.fix)):
            click.echo(textwrap.fill(text, 96, initial_indent=f"{label}:  ", subsequent_indent=" " * 6))
        click.echo(f"Spec: {rule.spec}")
    elif format == "markdown":
        click.echo(rules_page(), nl=False)
    else:
        width = max(map(len, RULES)) + 2
        for subject, module in RULE_GROUPS.items():
            click.secho(subject, bold=True)
            for rule in rules_in(module):
                click.echo(f"  {rule.name:<{width}}{kind_of(rule):<13}{rule.title}")


COMMANDS = (open_, list_, verify, diff, pull, rules)
