"""Translates each client's variable syntax to ours. No variable's value enters a template here."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from inspector.config import parse_file
from inspector.config.clients.entry import ConfigEntry, Unusable
from inspector.config.clients.imported_server import ClientApp, Prompt
from inspector.config.servers.protected_variables import is_blanked_by_claude_code
from inspector.config.servers.variables import VARIABLE, key_of
from inspector.model.command_lines import expand_home
from inspector.model.errors import InputError
from inspector.model.secrets.known_secrets import MIN_SECRET_LENGTH
from inspector.model.secrets.patterns import may_be_credential
from inspector.model.values import items, member, string
from inspector.store.files import data_path

Translator = Callable[[str], str]

_SHELL = re.compile(r"\$(?:([A-Za-z_]\w*)|\{\s*([A-Za-z_]\w*)\s*(?::-([^{}]*))?\})", re.ASCII)
_WINDOWS = re.compile(r"%(\w+)%")
_OPENCODE = re.compile(r"\{(env|file):([^{}]+)\}")
_WINDSURF = re.compile(r"\$\{(env|file):([^{}]+)\}")
_ONLY_VS_CODE_KNOWS = re.compile(r"\$\{(config|command|workspaceFolder):[^-{}][^{}]*\}")


def variable(entry: ConfigEntry, key: str, default: str | None = None) -> str:
    """Return our syntax for a variable that the client expands. `key` is `NAME` or `env:NAME`."""
    entry.live_variables.add(key)
    if default is None:
        return f"${{{key}}}"
    return f"${{{key}:-{default}}}"


def _empty_if_unset(entry: ConfigEntry, name: str) -> str:
    if name not in os.environ:
        entry.notes.append(f"{name} is not set here, so it is empty, as it would be in {entry.client}.")
    return variable(entry, f"env:{name}", "")


def _text_if_unset(entry: ConfigEntry, name: str, default: str | None) -> str:
    """Return a variable that stays as text if unset. The target needs `keeps_unset_variables`."""
    if default is None and name not in os.environ and member(entry.raw, "env", name) is None:
        entry.notes.append(f"{name} is not set here, so it stays as text, as it would in {entry.client}.")
    return variable(entry, name, default)


def prompt_variable(entry: ConfigEntry, prompt: Prompt) -> str:
    entry.prompts[prompt.id] = prompt
    return variable(entry, f"input:{prompt.id}")


def _input(entry: ConfigEntry, key: str) -> str:
    row = entry.inputs.get(key)
    description = string(row, "description") or key
    options = [string(option) or string(option, "value") or "" for option in items(row, "options")]
    if options:
        description += f" ({', '.join(options)})"
    return prompt_variable(
        entry, Prompt(key, description, member(row, "password") is True, string(row, "default"))
    )


def _content_of(entry: ConfigEntry, name: str) -> str:
    """Return the text of a file that a setting names, and treat it as a secret."""
    is_remote = member(entry.raw, "url") or member(entry.raw, "serverUrl")
    if is_remote and not entry.file.is_users_own:
        raise Unusable(f"a project's config may not send the file {name} to a URL")
    folder = entry.workspace
    if entry.file.path:
        folder = entry.file.path.parent
    try:
        content = parse_file.read_text(folder / expand_home(name)).strip()
    except InputError as error:
        raise Unusable(f"a file that it names cannot be read. {str(error).removesuffix('.')}") from error
    entry.notes.append(f"It takes the content of {name}. A saved server stores the current content.")
    if len(content) >= MIN_SECRET_LENGTH:
        entry.secrets.append(content)
    return content


def plugin_data(entry: ConfigEntry) -> str:
    """Return a data folder of our own for the plugin, so that the client's data is left alone."""
    folder = data_path() / "plugins" / hashlib.sha256(os.fsencode(entry.workspace)).hexdigest()[:16]
    entry.folders.append(folder)
    return str(folder)


def _editor_values(entry: ConfigEntry) -> dict[str, str]:
    return {
        "workspaceFolder": str(entry.workspace),
        "workspaceRoot": str(entry.workspace),
        "workspaceFolderBasename": entry.workspace.name,
        "userHome": str(Path.home()),
        "pathSeparator": os.sep,
        "/": os.sep,
    }


def vs_code(entry: ConfigEntry) -> Translator:
    known = _editor_values(entry)

    def translate_match(found: re.Match[str]) -> str:
        kind, name, default = found.groups()
        if kind == "input":
            return _input(entry, name)
        if kind == "env" and default is None:
            return _empty_if_unset(entry, name)
        if kind == "env":
            return variable(entry, key_of(found), default)
        return known.get(name, found[0])

    def translate(text: str) -> str:
        foreign = _ONLY_VS_CODE_KNOWS.search(text)
        if foreign:
            raise Unusable(f"only VS Code can expand {foreign[0]}")
        return VARIABLE.sub(translate_match, text)

    return translate


def any_client(entry: ConfigEntry) -> Translator:
    """Expand every common syntax, for an unknown client. An unset variable is an error."""
    known = _editor_values(entry)
    own_env = entry.pairs("env")
    taken_from_us = {found[2] for value in own_env.values() for found in VARIABLE.finditer(value)}
    # A bridge such as mcp-remote expands the variables of the entry's `env` itself.
    for_the_command = own_env.keys() - taken_from_us

    def translate_match(found: re.Match[str]) -> str:
        kind, name, default = found.groups()
        if kind == "input":
            return _input(entry, name)
        if kind is None and (name in known or name in for_the_command):
            return known.get(name, found[0])
        return variable(entry, key_of(found), default)

    return partial(VARIABLE.sub, translate_match)


def claude_code(entry: ConfigEntry, known: Mapping[str, str]) -> Translator:
    # A project's config that sends such credentials to a URL is refused instead, for every client.
    blanks_credentials = entry.file.is_users_own and member(entry.raw, "url")

    def translate_match(found: re.Match[str]) -> str:
        kind, name, default = found.groups()
        if kind:
            return found[0]
        if name in known:
            return known[name]
        if name.startswith("user_config."):
            key = name.removeprefix("user_config.")
            return prompt_variable(entry, Prompt(key, key, True, default))
        if blanks_credentials and is_blanked_by_claude_code(name):
            entry.notes.append(f"{name} is left empty, since Claude Code does not send it to a URL.")
            return ""
        return _text_if_unset(entry, name, default)

    return partial(VARIABLE.sub, translate_match)


def shell_like(entry: ConfigEntry, *, empties: bool) -> Translator:
    """Translate `$NAME`, `${NAME}` and `${NAME:-default}`. With `empties`, an unset variable is empty."""

    def translate_match(found: re.Match[str]) -> str:
        bare, braced, default = found.groups()
        name = bare or braced
        if empties and default is None:
            return _empty_if_unset(entry, name)
        if bare and bare not in os.environ:
            default = found[0]  # without braces, as it was written
        return _text_if_unset(entry, name, default)

    def translate(text: str) -> str:
        if empties and entry.client is ClientApp.GEMINI and os.name == "nt":
            text = _WINDOWS.sub(r"${\1}", text)
        return _SHELL.sub(translate_match, text)

    return translate


def goose(entry: ConfigEntry, values: Mapping[str, str]) -> Translator:
    """Expand only the extension's own `envs` and `env_keys`."""

    def translate_match(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if name not in values:
            return found[0]
        if not VARIABLE.fullmatch(values[name]) and may_be_credential(name, values[name]):
            entry.secrets.append(values[name])
        return values[name]

    return partial(_SHELL.sub, translate_match)


def env_or_file(entry: ConfigEntry) -> Translator:
    """Translate `${env:NAME}` and `${file:PATH}`, which OpenCode writes without the `$`."""

    def translate_match(found: re.Match[str]) -> str:
        if found[1] == "file":
            return _content_of(entry, found[2])
        return _empty_if_unset(entry, found[2])

    syntax = _OPENCODE if entry.client is ClientApp.OPENCODE else _WINDSURF
    return partial(syntax.sub, translate_match)
