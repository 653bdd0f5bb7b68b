"""Keeps credentials out of the project file, which is committed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from inspector.model.credential_signs import is_credential, may_be_credential
from inspector.model.credentials import credentials_of
from inspector.model.target import OAuth, ServerTarget
from inspector.store.project_tables import Table
from inspector.store.variables import VARIABLE, rewritten, texts_of

_SHORTEST_ELSEWHERE = 6  # a shorter secret, such as `1`, stands in other settings by chance
_SCHEME = re.compile(r"(?i)^(bearer|basic|token) +")
_NAME_BEFORE = re.compile(r"([A-Za-z][\w-]*)[=: ]+(?:(?i:bearer|basic|token) +)?$")


def refuse_secrets(target: ServerTarget, table: Table) -> None:
    for key, part in _parts(target):
        if _literal_secrets(part, is_credential):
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


def _literal_secrets(part: ServerTarget, counts: Callable[[str, str], bool]) -> list[str]:
    """A default, as in `${TOKEN:-…}`, counts as written."""

    def with_defaults(text: str) -> str:
        return VARIABLE.sub(lambda found: found[3] or "${}", text)

    found = credentials_of(rewritten(part, with_defaults), counts)
    return [_SCHEME.sub("", secret) for secret in found if secret and "${}" not in secret]


def with_variables(target: ServerTarget) -> tuple[ServerTarget, list[str]]:
    """The target with a variable in place of all that a report would mask, and those variables' names."""
    names: dict[str, str] = {}  # by secret
    found_in: set[tuple[str, str]] = set()  # a secret, and a text of the setting that has it
    for key, part in _parts(target):
        for secret in _secrets_to_replace(part, target.known_secrets):
            found_in.update((secret, text) for text in texts_of(part))
            if secret not in names:
                names[secret] = _unused(_name_for(key, part, secret), list(names.values()))

    def without_secrets(text: str) -> str:
        secrets = [each for each in names if len(each) >= _SHORTEST_ELSEWHERE or (each, text) in found_in]
        if not secrets:
            return text
        longest_first = sorted(secrets, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        return re.sub(pattern, lambda found: f"${{{names[found[0]]}}}", text)

    # A folder's name is no secret, though it may read as one does.
    safe = replace(
        rewritten(target, without_secrets), cwd=target.cwd, watched=target.watched, ca_file=target.ca_file
    )
    return safe, list(names.values())


def _secrets_to_replace(part: ServerTarget, known: tuple[str, ...]) -> list[str]:
    """Those that stand in the setting as they are, and not only inside a longer one."""
    text = _text_of(part)
    found = [secret for secret in (*_literal_secrets(part, may_be_credential), *known) if secret]
    secrets = []
    for secret in sorted(found, key=len, reverse=True):
        if secret in text:
            secrets.append(secret)
            text = text.replace(secret, "\n")
    if secrets and part.env:
        return list(part.env.values())  # the user has such a variable, with all of this value
    return secrets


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
