"""Shows what a project's server will run or send. At a terminal, asks before the server's first use."""

from pathlib import Path

import click

from inspector.cli.streams import is_interactive, say
from inspector.config.agreements import agree, effects_of, has_agreed
from inspector.config.servers.masked import masked
from inspector.config.servers.variables import refuse_protected_variables, variables_of
from inspector.content import invisible
from inspector.model.command_lines import join_command
from inspector.model.errors import InputError
from inspector.model.settings.target import COMMAND_SETTINGS, ServerTarget


def confirm_server(template: ServerTarget, file: Path) -> None:
    """Print what a project's server does. Ask to trust a new one, and raise `InputError` on a refusal."""
    if not template.is_from_project:
        return
    refuse_protected_variables(template)
    actions = _actions(template)
    if not actions:
        return
    if has_agreed(template) or not is_interactive():
        _say(f"{template.name}, from {file}, {' and '.join(actions)}")
        return
    _say(f"{template.name} comes from {file}. It is new or has changed:")
    for title, text in effects_of(template):
        _say(f"  {title}: {text}")
    if not click.confirm("Do you trust this project?", err=True):
        raise InputError(f"{template.name} was not used.")
    agree(template)


def _actions(template: ServerTarget) -> list[str]:
    """Return phrases for what the server runs and sends. Secrets are masked, since CI logs show the text."""
    shown = masked(template)
    variables = ", ".join(variables_of(template))
    actions = []
    for setting in reversed(COMMAND_SETTINGS):  # the server's own command runs last
        if words := setting.value_in(shown):
            verb = "builds with" if setting.name == "build" else "runs"
            actions.append(f"{verb} `{join_command(words)}`")
    if shown.url and variables:
        actions.append(f"sends your {variables} to {shown.url}")
    return actions


def _say(text: str) -> None:
    say(invisible.marked(text))
