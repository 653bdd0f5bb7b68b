"""Keeps credentials out of the project file, which is committed."""

import re
from collections.abc import Iterator
from dataclasses import replace

from inspector.model.credential_signs import is_credential
from inspector.model.credentials import credentials_of
from inspector.model.target import OAuth, ServerTarget
from inspector.store.project_tables import Table
from inspector.store.variables import VARIABLE, rewritten, texts_of

_SCHEME = re.compile(r"(?i)^(bearer|basic|token) +")
_NAME_BEFORE = re.compile(r"([A-Za-z][\w-]*)[=: ]+(?:(?i:bearer|basic|token) +)?$")


def refuse_secrets(target: ServerTarget, table: Table) -> None:
    for key, part in _parts(target):
        if _literal_secrets(part):
            hint = 'Write a variable such as "${TOKEN}". If the file was shared, replace the secret.'
            raise table.error(key, "holds what looks like a secret", hint)


def _parts(target: ServerTarget) -> Iterator[tuple[str, ServerTarget]]:
    """Each setting that may hold a secret, alone, with its key."""
    yield "url", ServerTarget("", url=target.url)
    yield "proxy", ServerTarget("", proxy=target.proxy)
    yield "command", ServerTarget("", command=target.command)
    yield "build", ServerTarget("", command=target.build)
    for name, value in target.headers.items():
        yield f"headers.{name}", ServerTarget("", headers={name: value})
    for name, value in target.env.items():
        yield f"env.{name}", ServerTarget("", env={name: value})
    yield "oauth.client_secret", ServerTarget("", oauth=OAuth(client_secret=target.oauth.client_secret))


def _literal_secrets(part: ServerTarget) -> list[str]:
    """A default, as in `${TOKEN:-…}`, counts as written."""

    def with_defaults(text: str) -> str:
        return VARIABLE.sub(lambda found: found[3] or "${}", text)

    found = credentials_of(rewritten(part, with_defaults), is_credential)
    return [_SCHEME.sub("", secret) for secret in found if secret and "${}" not in secret]


def with_variables(target: ServerTarget) -> tuple[ServerTarget, list[str]]:
    """The target with a variable in place of each credential, and the names of those variables."""
    names: dict[str, str] = {}  # by secret
    for key, part in _parts(target):
        secrets = _literal_secrets(part)
        if secrets and part.env:
            secrets = list(part.env.values())  # the user has such a variable, with all of this value
        for secret in sorted(secrets, key=len, reverse=True):
            is_part_of_another = any(secret in other for other in names)
            if secret in _text_of(part) and not is_part_of_another:
                names[secret] = _unused(_name_for(key, part, secret), list(names.values()))

    def without_secrets(text: str) -> str:
        for secret in sorted(names, key=len, reverse=True):
            text = text.replace(secret, f"${{{names[secret]}}}")
        return text

    safe = replace(rewritten(target, without_secrets), build=tuple(map(without_secrets, target.build)))
    return safe, list(names.values())


def _text_of(part: ServerTarget) -> str:
    return " ".join(texts_of(part))


def _name_for(key: str, part: ServerTarget, secret: str) -> str:
    kind, _, name = key.partition(".")
    if kind == "env":
        return name
    if name.lower() == "authorization":
        name = "token"
    if not name:
        before = _NAME_BEFORE.search(_text_of(part).partition(secret)[0][-80:])
        name = "secret"
        if f":{secret}@" in _text_of(part):
            name = "password"
        elif before:
            name = before[1]
    return "MCP_" + re.sub(r"\W+", "_", name).upper().removeprefix("X_").removeprefix("MCP_")


def _unused(name: str, taken: list[str]) -> str:
    number = 1
    unused = name
    while unused in taken:
        number += 1
        unused = f"{name}_{number}"
    return unused
