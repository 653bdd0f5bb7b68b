"""Expands `${VAR}`, `${VAR:-default}`, `${env:VAR}` and `${input:ID}` in settings, and `--env NAME`."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from inspector.config.servers.protected_variables import is_well_known_credential
from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_command
from inspector.model.secrets.patterns import is_credential
from inspector.model.settings.target import SETTINGS, ServerTarget, map_paths, map_settings

VARIABLE = re.compile(r"\$\{(?:(env|input):)?([^{}:]+)(?::-([^{}]*))?\}")
VARIABLE_SETTINGS = tuple(setting for setting in SETTINGS if setting.takes_variables)


def map_texts(target: ServerTarget, rewrite: Callable[[str], str]) -> ServerTarget:
    """Return the target with `rewrite` applied to each string that may contain a variable."""

    def apply(value: Any) -> Any:
        if isinstance(value, str):
            return rewrite(value)
        if isinstance(value, Path):
            return Path(rewrite(str(value)))
        if isinstance(value, Mapping):
            return {name: rewrite(text) for name, text in value.items()}
        return tuple(map(apply, value))

    return map_settings(target, VARIABLE_SETTINGS, lambda _, value: apply(value))


def with_absolute_paths(target: ServerTarget) -> ServerTarget:
    """Make each path absolute, unless it has a variable, whose value may be an absolute path."""
    return map_paths(target, lambda path: path if "${" in str(path) else path.absolute())


def only_these(values: Mapping[str, str]) -> Callable[[str], str]:
    """Return a function that expands these variables, such as `input:token`, and leaves any other as text."""
    return partial(VARIABLE.sub, lambda found: values.get(key_of(found), found[0]))


def texts_of(target: ServerTarget) -> list[str]:
    """Return each string that may contain a variable."""
    texts = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    map_texts(target, note)
    return texts


def key_of(found: re.Match[str]) -> str:
    """Return a variable without its default: `NAME`, `env:NAME` or `input:ID`."""
    return f"{found[1]}:{found[2]}" if found[1] else found[2]


def _references(target: ServerTarget) -> list[re.Match[str]]:
    references = (found for text in texts_of(target) for found in VARIABLE.finditer(text))
    as_text = set(target.text_variables)
    return [found for found in references if key_of(found) not in as_text]


def keys_in(target: ServerTarget) -> list[str]:
    return list(dict.fromkeys(map(key_of, _references(target))))


def inputs_of(target: ServerTarget) -> list[str]:
    return list(dict.fromkeys(found[2] for found in _references(target) if found[1] == "input"))


def variables_of(target: ServerTarget) -> list[str]:
    """Return the names of the environment variables that the target's settings use."""
    if target.is_literal:
        return []
    return list(dict.fromkeys(found[2] for found in _references(target) if found[1] != "input"))


def protected_variables_in(target: ServerTarget) -> list[str]:
    """Return the well-known credentials that a project's config would send to its URL."""
    if not target.is_from_project or not target.url:
        return []
    return list(filter(is_well_known_credential, variables_of(target)))


def refuse_protected_variables(target: ServerTarget) -> None:
    names = protected_variables_in(target)
    if names:
        raise InputError(
            f"The server {target.name} comes from a project's config, which may not send your"
            f" {' or '.join(names)} to a URL. If you trust that URL, give the header yourself (--header),"
            " or add the server yourself with `servers add` or under File → Saved Servers."
        )


def with_passed_values(target: ServerTarget) -> ServerTarget:
    """Copy the variables that `passed_env` names from our environment to `env`."""
    env = dict(target.env)
    for entry in target.passed_env:
        name = entry.removesuffix("?")
        if name in os.environ:
            env[name] = os.environ[name]
        elif not entry.endswith("?"):
            (shown,) = masked_command((name,))  # a token may have been given in place of a name
            raise InputError(
                f"The variable {shown} should be passed to {target.name}, but it is not set."
                " Set it, or give it as `NAME=value` (--env)."
            )
    return replace(target, env=env)


def without_passed_values(target: ServerTarget) -> ServerTarget:
    passed = {entry.removesuffix("?") for entry in target.passed_env}
    return replace(target, env={name: value for name, value in target.env.items() if name not in passed})


def expanded(target: ServerTarget) -> ServerTarget:
    """Expand the environment variables. Raises `InputError`, which names each missing one."""
    if target.is_literal:
        return with_passed_values(target)
    refuse_protected_variables(target)
    missing: dict[str, None] = {}
    secrets = list(target.known_secrets)
    as_text = set(target.text_variables)

    def value_of(found: re.Match[str]) -> str:
        if key_of(found) in as_text:
            return found[0]
        kind, name, default = found.groups()
        value = None
        wanted = f"the input {name}"
        if kind != "input":
            value = os.environ.get(name)
            wanted = f"the variable {name}"
        if value and is_credential(name, value) and "://" not in value:
            secrets.append(value)
        if value == "" and target.keeps_unset_variables:
            return ""  # such a client treats an empty variable as set, so the default does not apply
        if default is not None:
            return value or default
        if value is None and kind is None and target.keeps_unset_variables:
            return found[0]
        if value is None:
            missing[wanted] = None
        return value or ""

    filled = map_texts(target, partial(VARIABLE.sub, value_of))
    if missing:
        verb, pronoun = ("is", "it") if len(missing) == 1 else ("are", "them")
        raise InputError(
            f"The server {target.name} needs {' and '.join(missing)}, which {verb} not set."
            f" Set {pronoun} before you start Skills Inspector, or edit the connection."
        )
    headers = _stripped_headers(filled.headers, target.headers)
    return with_passed_values(replace(filled, headers=headers, known_secrets=tuple(dict.fromkeys(secrets))))


def _stripped_headers(filled: Mapping[str, str], written: Mapping[str, str]) -> dict[str, str]:
    """Strip the spaces that an empty variable leaves in a header, and drop a header that became empty."""
    headers = {}
    for name, value in filled.items():
        if value == written[name]:
            headers[name] = value
        elif value.strip(" "):
            headers[name] = value.strip(" ")
    return headers
