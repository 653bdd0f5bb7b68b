"""open, list, verify, diff, pull and rules."""

import asyncio
import os
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from inspector.cli import options as given
from inspector.cli.exits import Exit, exit_for
from inspector.cli.options import Options
from inspector.model.capture import Depth
from inspector.model.results import Policy, Result, Verdict
from inspector.model.target import ServerTarget, Target
from inspector.model.text import count, one_line
from inspector.sources.targets import command_target

if TYPE_CHECKING:
    from inspector.cli.terminal import Terminal
    from inspector.inspection import Inspection

_target = click.argument("target", required=False)
_watch = click.option("--watch", is_flag=True, help="Verify again on each change.")


def _terminal(options: Options) -> "Terminal":
    from inspector.cli.terminal import Terminal

    return Terminal(options)


def launch_window(target: Target | None, options: Options | None = None) -> int:
    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    if sys.platform not in ("win32", "darwin") and not has_display:
        click.echo(
            "There is no display to open the window on. Use `skills-inspector verify TARGET` instead.",
            err=True,
        )
        return Exit.INCOMPLETE
    try:
        from inspector.gui.application import Launch, run_window
    except ImportError as error:
        click.echo(
            f"The window cannot start: {error}\nInstall that library, or use `skills-inspector verify`.",
            err=True,
        )
        return Exit.INCOMPLETE
    if target is None or options is None:
        return run_window(Launch())
    policy = given.policy_of(options)
    return run_window(Launch(target, policy, given.skills_of(options), options["source"], options["watch"]))


@click.command("open")
@_target
@given.skills
@given.source
@_watch
@given.judgement
@given.connection
def open_(target: str | None, **options: Any) -> int:
    """Open the window on a target, and verify it."""
    is_given = target is not None or given.server_command() is not None
    return launch_window(given.target_of(target, options) if is_given else None, options)


@click.command("list")
@_target
@given.report
@given.skills
@given.save
@given.trace
@given.judgement
@given.connection
def list_(target: str | None, **options: Any) -> int:
    """Judge the listing alone; no file is read."""
    return _inspect(given.target_of(target, options), Depth.LISTING, options)


@click.command()
@_target
@given.report
@given.skills
@given.save
@given.trace
@given.source
@_watch
@click.option(
    "--interval",
    type=click.FloatRange(0.5),
    default=30.0,
    metavar="SECONDS",
    help="Between rounds of --watch. [30]",
)
@given.judgement
@given.connection
def verify(target: str | None, **options: Any) -> int:
    """Read and check everything."""
    return _inspect(given.target_of(target, options), Depth.FULL, options)


def _inspect(target: Target, depth: Depth, options: Options) -> int:
    terminal = _terminal(options)
    inspection = terminal.inspection(target, given.policy_of(options))
    inspection.source_folder = options.get("source") or inspection.source_folder

    if options.get("watch"):
        from inspector.cli.watching import watch

        return terminal.status(terminal.run(lambda: watch(terminal, inspection, options)))
    result = terminal.run(lambda: inspection.run(depth, given.skills_of(options)))
    terminal.publish(result)
    return terminal.status(exit_for([result.verdict]))


@click.command()
@click.argument("old")
@click.argument("new", required=False)
@given.report
@given.skills
@given.trace
@given.connection
def diff(old: str, new: str | None, **options: Any) -> int:
    """Show what changed between two targets."""
    from inspector.diff.captures import compare
    from inspector.reports.comparison import comparison_document
    from inspector.sources.paths import is_saved_listing

    command = given.server_command()
    if (new is None) == (command is None):
        raise click.UsageError("Give two targets: OLD, then NEW or `-- COMMAND ARG...`.")
    sides = [
        command_target(command or ()) if word is None else given.resolve(word, options, only_in_config=False)
        for word in (old, new)
    ]
    if sum(isinstance(side, ServerTarget) for side in sides) == 2:
        why = "two live targets, since a token could go to the wrong one. Use saved servers or --config"
        given.refuse(options, given.PRIVATE, why)
    depth = Depth.LISTING if any(map(is_saved_listing, sides)) else Depth.FULL

    terminal = _terminal(options)
    inspections = [terminal.inspection(given.configured(side, options), Policy()) for side in sides]

    only = given.skills_of(options)

    async def both() -> list[Result]:
        runs = (
            each.run(depth, only if isinstance(each.target, ServerTarget) else ()) for each in inspections
        )
        return await asyncio.gather(*runs)

    before, after = terminal.run(both)
    comparison = compare(before, after, only)
    terminal.report(comparison_document(comparison))
    return terminal.status(
        Exit.FAILED if comparison.differs else Exit.PASSED if comparison.complete else Exit.INCOMPLETE
    )


@click.command()
@_target
@click.option(
    "--into",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the copies go.",
)
@given.skills
@given.trace
@given.connection
def pull(target: str | None, into: Path, **options: Any) -> int:
    """Save verified copies of skills."""
    terminal = _terminal(options)
    inspection = terminal.inspection(given.target_of(target, options), Policy())
    return terminal.status(terminal.run(lambda: _pull(terminal, inspection, given.skills_of(options), into)))


async def _pull(terminal: "Terminal", inspection: "Inspection", only: tuple[str, ...], into: Path) -> Exit:
    from inspector.inspection.pull import gaps_of
    from inspector.inspection.pull import pull as pull_skills

    result = await inspection.run(
        Depth.LISTING if isinstance(inspection.target, ServerTarget) else Depth.FULL, only
    )
    terminal.hide_progress()
    capture = result.capture

    def show(line: str) -> None:
        click.echo(one_line(capture.secrets.mask(line)))

    gaps = gaps_of(result)
    for finding in gaps:
        show(f"? {finding.message} {finding.fix}")
    verdicts: list[Verdict] = []

    async def copy_all() -> bool:
        async for pulled in pull_skills(inspection, capture, capture.selected_skills(), into):
            verdicts.append(pulled.verdict)
            if pulled.verdict is Verdict.PASSED:
                show(f"✓ {pulled.key} → {pulled.message}")
            else:
                show(f"✗ {pulled.key} was not saved. {pulled.message}")
        return True

    finished = await terminal.unless_interrupted(copy_all())
    show(f"Saved {verdicts.count(Verdict.PASSED):,} of {count(len(result.skills), 'skill')}.")
    if gaps or not finished or not verdicts:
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
        rule = RULES[given.known(name, RULES, "rule")]
        click.echo(f"{click.style(rule.name, bold=True)} ({kind_of(rule)})\n{rule.title}.\n")
        for label, text in (("Why", rule.reason), ("Fix", rule.fix)):
            click.echo(textwrap.fill(text, 96, initial_indent=f"{label}:  ", subsequent_indent=" " * 6))
        click.echo(f"Spec: {rule.spec}")
    elif format == "markdown":
        click.echo(rules_page(), nl=False)
    else:
        for subject, module in RULE_GROUPS.items():
            click.secho(subject, bold=True)
            for rule in rules_in(module):
                click.echo(f"  {rule.name:<26}{kind_of(rule):<13}{rule.title}")


COMMANDS = (open_, list_, verify, diff, pull, rules)
