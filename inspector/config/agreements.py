"""Remember which servers of a project the user has agreed to, since a stranger may have written them."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from inspector.config.servers.variables import VARIABLE, variables_of
from inspector.model.command_lines import join_command
from inspector.model.secrets.detect import MASK
from inspector.model.secrets.patterns import is_secret_name
from inspector.model.target import ServerTarget
from inspector.store.files import data_folder, data_path

_FOLDER = "agreed"


def effects_of(template: ServerTarget) -> list[tuple[str, str]]:
    """Return all that a server would run or send, uncut and as its file has it, each with a title."""
    oauth = template.oauth
    passed = [*template.passed_env, *variables_of(template)]
    if template.inherit_env:
        passed = ["all of them"]
    folder = None
    if template.build or template.command:
        folder = template.cwd
    effects = [
        ("Builds with", join_command(template.build)),
        ("Runs", join_command(template.command)),
        ("Connects to", template.url),
        ("Through", template.proxy),
        ("Trusts", template.ca_file),
        ("Signs in at", oauth.issuer),
        ("Signs in as", oauth.client_id or oauth.client_metadata_url),
        ("Asks for the scopes", oauth.scope),
        ("Asks for a token for", oauth.resource),
        ("Returns to", oauth.redirect_uri),
        ("In", folder),
        *(("Sets", f"{name}={value}") for name, value in _shown(template.env)),
        *(("Sends", f"{name}: {value}") for name, value in _shown(template.headers)),
        ("Your variables", ", ".join(passed)),
    ]
    return [(title, str(text)) for title, text in effects if text]


def _shown(pairs: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Only a secret's name hides a value here, or a mask could hide what `NODE_OPTIONS` loads."""
    for name, value in pairs.items():
        if is_secret_name(name) and not VARIABLE.search(value):
            value = MASK
        yield name, value


def has_agreed(template: ServerTarget) -> bool:
    """Whether the user has agreed to exactly these settings, in this place."""
    return _mark(template, data_path()).exists()


def agree(template: ServerTarget) -> None:
    mark = _mark(template, data_folder())
    mark.parent.mkdir(exist_ok=True)
    mark.touch()


def _mark(template: ServerTarget, data: Path) -> Path:
    described = ascii((str(template.project_file), effects_of(template), dict(template.env)))
    return data / _FOLDER / hashlib.sha256(described.encode()).hexdigest()
