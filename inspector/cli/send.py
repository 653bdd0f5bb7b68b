"""The send command, for one manual request."""

from functools import partial

import click

from inspector.cli import options as shared
from inspector.cli.exits import Exit
from inspector.cli.options import Options
from inspector.cli.resolve_options import project_of, setup_in, target_of
from inspector.cli.streams import say
from inspector.model.settings.target import ServerTarget
from inspector.model.values import Json


class _JsonObject(click.ParamType[Json]):
    name = "JSON"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Json:
        from inspector.content.typed_json import InvalidJson, parse_object

        try:
            return parse_object(value)
        except InvalidJson as error:
            self.fail(str(error))


@click.command()
@click.argument("target", required=False)
@click.option("--method", required=True, metavar="M", help="Such as skills/list. tools/call is refused.")
@click.option(
    "--params", type=_JsonObject(), help="An object. A _meta key overrides its default; null removes it."
)
@click.option(
    "--capabilities", type=_JsonObject(), help="Client capabilities to declare instead of the extension."
)
@shared.takes(shared.trace)
def send(target: str | None, method: str, params: Json, capabilities: Json, options: Options) -> int:
    """Send one request, and print the reply.

    Findings go to standard error. Exit status: 0 a result, 1 an error reply, 3 no reply.
    """
    from inspector.cli.terminal import Terminal
    from inspector.model.manual_request import ManualRequest, Outcome
    from inspector.reports.manual_reply import finding_lines, reply_text, summary_of

    server = target_of(target, options)
    if not isinstance(server, ServerTarget):
        raise click.UsageError("A request needs a live server: give a URL, a name or a command.")
    terminal = Terminal(options)
    session = terminal.session(server, setup_in(project_of(options), server, options).policy, ())
    answer = terminal.run(
        partial(session.send, ManualRequest(method.strip(), params or {}, capabilities=capabilities))
    )

    if answer.raw:
        click.echo(reply_text(answer))
    for finding in answer.findings:
        for line in finding_lines(finding):
            say(line)
    failure = answer.reply.failure
    if failure and not answer.raw:
        for line in (*failure.evidence.splitlines(), *failure.next_step.splitlines()):
            say(line)
    summary = summary_of(answer)
    say(f"{summary.word}: {summary.text}")

    if answer.outcome in (Outcome.RESULT, Outcome.DELIVERED):
        return terminal.status(Exit.PASSED)
    if answer.outcome is Outcome.ERROR:
        return Exit.FAILED
    return Exit.INCOMPLETE
