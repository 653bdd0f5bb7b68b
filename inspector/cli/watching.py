"""`verify --watch`: the first report whole, and after that what changed."""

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
from inspector.model.results import Verdict
from inspector.model.text import show_time
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.store.keeping import is_whole


async def watch(terminal: Terminal, inspection: Inspection, options: Options) -> Exit:
    """Ends on Ctrl-C or when nobody reads on, with the status of the last round that finished."""
    only = skills_of(options)
    async with watching(inspection, options["interval"], terminal.files) as changes:
        reached = await inspection.run(Depth.FULL, only)
        terminal.publish(reached)
        verdict = reached.verdict
        was_whole = is_whole(reached)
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
            has_turned = result.verdict is not verdict or is_whole(result) != was_whole
            if has_turned or (is_news and not result.capture.failure):
                say(f"{show_time(result.capture.started)}  {reason}.")
                terminal.publish(result)
                if comparison.differs:
                    is_for_reading = options["format"] in (None, "text")
                    click.echo(
                        FORMATS["text"].render(comparison_document(comparison)), err=not is_for_reading
                    )
            else:
                say(f"{show_time(result.capture.started)}  {reason}: no change; still {result.verdict}.")
            verdict = result.verdict
            was_whole = is_whole(result)
            if not result.capture.failure:
                reached = result
    return exit_for([verdict])
