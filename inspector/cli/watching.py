"""`verify --watch`: the first report whole, and after that what changed."""

from collections.abc import Callable

import click

from inspector.cli.exits import Exit, exit_for
from inspector.cli.options import Options, skills_of
from inspector.cli.streams import reader_has_gone
from inspector.cli.terminal import Terminal, say
from inspector.diff.captures import compare
from inspector.inspection import Inspection
from inspector.inspection.watch import watching
from inspector.model.capture import Depth
from inspector.model.errors import InputError
from inspector.model.results import Result, Verdict
from inspector.model.text import show_time
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document


async def watch(
    terminal: Terminal, inspection: Inspection, options: Options, publish: Callable[[Result], None]
) -> Exit:
    """Ends on Ctrl-C or when nobody reads on, with the status of the last round that finished."""
    only = skills_of(options)
    async with watching(inspection, options["interval"], terminal.files) as changes:
        reached = await inspection.run(Depth.FULL, only)
        publish(reached)
        verdict = reached.verdict
        say("Watching for changes. Ctrl-C ends.")
        while not reader_has_gone():
            reason = await terminal.unless_interrupted(changes.next_change())
            if reason is None:
                break
            try:
                result = await inspection.run(Depth.FULL, only)
            except InputError as error:
                say(str(error))
                verdict = Verdict.INCOMPLETE
                continue
            finally:
                terminal.hide_progress()
            if terminal.interrupted.is_set():
                break
            comparison = compare(reached, result)
            is_news = comparison.differs or comparison.new_findings or comparison.fixed_findings
            if result.verdict is not verdict or (is_news and not result.capture.failure):
                say(f"{show_time(result.capture.started)}  {reason}.")
                publish(result)
                if comparison.differs:
                    is_for_reading = options["format"] in (None, "text")
                    click.echo(
                        FORMATS["text"].render(comparison_document(comparison)), err=not is_for_reading
                    )
            else:
                say(f"{show_time(result.capture.started)}  {reason}: no change; still {result.verdict}.")
            verdict, reached = result.verdict, reached if result.capture.failure else result
    return exit_for([verdict])
