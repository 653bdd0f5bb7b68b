"""Keeps credentials out of the project file, which is committed."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from inspector.config.project.tables import TomlTable
from inspector.config.servers.variables import VARIABLE, map_texts, texts_of
from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK, credentials_of, is_script, split_command_line, split_url
from inspector.model.secrets.patterns import (
    ABBREVIATED_NAME,
    SCHEME,
    is_credential,
    is_secret_name,
    may_be_credential,
)
from inspector.model.settings.declare import PAIR_KINDS, Setting, ValueKind
from inspector.model.settings.target import (
    PATH_SETTINGS,
    SECRET_SETTINGS,
    ServerTarget,
    map_settings,
    with_settings,
)
from inspector.model.text import unused_name

_SHORTEST_ELSEWHERE = 6  # a shorter secret, such as `1`, appears in other settings by chance
_NAME_BEFORE = re.compile(r"""([A-Za-z][\w-]+)["']?[=: ]+["']?(?:(?i:bearer|basic|token) +)?$""")
_SHELL_SYNTAX = re.compile(r"""[;&|<>`"']|\$\(""")


def refuse_secrets(target: ServerTarget, table: TomlTable) -> None:
    """Raise `InputError` if a setting contains a secret, also as the default in `${TOKEN:-…}`."""

    def with_defaults(text: str) -> str:
        return VARIABLE.sub(lambda found: found[3] or "${}", text)

    for key, part in _parts(target):
        part = map_texts(part, with_defaults)
        if _written_in(" ".join(texts_of(part)), credentials_of(part, _is_surely_credential)):
            hint = 'Write a variable such as "${TOKEN}". If the file was shared, replace the secret.'
            raise table.error(key, "contains what looks like a secret", hint)


def _is_surely_credential(name: str, value: str) -> bool:
    """Like `is_credential`, but ignore guesses from an abbreviation or from an option such as `-k`."""
    name = ABBREVIATED_NAME.sub("", name)
    if name.startswith("-") and not is_secret_name(name):
        return False
    return is_credential(name, value)


def _parts(target: ServerTarget) -> Iterator[tuple[str, ServerTarget]]:
    """Yield each key that may contain a secret, with a target that has only that value."""
    for setting in SECRET_SETTINGS:
        key = f"oauth.{setting.key}" if setting.is_oauth else str(setting.key)
        value = setting.value_in(target)
        if key == "oauth.resource":
            continue  # it is an identifier, so a part that looks random is no reason to refuse the file
        if setting.kind in PAIR_KINDS:
            for name, text in value.items():
                yield f"{key}.{name}", with_settings(ServerTarget(""), {setting: {name: text}})
        else:
            yield key, with_settings(ServerTarget(""), {setting: value})


def with_variables(target: ServerTarget) -> tuple[ServerTarget, list[str]]:
    """Replace each secret that a report would mask with a variable. Return the target and the variables.

    Raises `InputError` if that would change what a command does.
    """
    variables = _Variables()
    safe = map_settings(target, SECRET_SETTINGS, partial(variables.in_setting, target))
    # A secret may be repeated in another setting. A plain word such as `postgres` is not a secret there.
    repeated = [each for each in variables.names if len(each) >= _SHORTEST_ELSEWHERE and not each.isalpha()]
    for secret in sorted({*repeated, *target.known_secrets}, key=lambda each: (-len(each), each)):
        safe = variables.everywhere(secret, safe)
    # Paths stay as they are, even if a folder has the same name as a secret.
    safe = with_settings(safe, {setting: setting.value_in(target) for setting in PATH_SETTINGS})
    return safe, list(variables.names.values())


class _Variables:
    """Assigns a variable to each secret. Each `in_…` method returns a value with its secrets replaced."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # by secret

    def in_setting(self, target: ServerTarget, setting: Setting, value: Any) -> Any:
        match setting.kind:
            case ValueKind.URL:
                return self._in_text(value, *split_url(value))
            case ValueKind.COMMAND:
                return self.in_command(value, target)
            case ValueKind.HEADERS:
                return {name: self.in_header(name, text) for name, text in value.items()}
            case ValueKind.ENVIRONMENT:
                return {name: self.in_variable(name, text) for name, text in value.items()}
        return self.in_header(setting.name, value)

    def in_command(self, words: tuple[str, ...], target: ServerTarget) -> tuple[str, ...]:
        safe = []
        for word, previous, (masked, found) in zip(
            words, ("", *words), split_command_line(words), strict=False
        ):
            if is_script(word, previous):
                _check_script(word, masked, target)
            safe.append(self._in_text(word, masked, found, f"{previous} "))
        return tuple(safe)

    def in_header(self, name: str, value: str) -> str:
        secret = SCHEME.sub("", value.strip(), count=1)
        if not _has_secret(name, value):
            return value
        if name.lower() == "authorization":
            name = "token"
        return value.replace(secret, self._reference(secret, _prefixed(name)))

    def in_variable(self, name: str, value: str) -> str:
        """Replace the whole value with a variable of the same name, which the user already has."""
        if not _has_secret(name, value):
            return value
        return self._reference(value, name)

    def everywhere(self, secret: str, target: ServerTarget) -> ServerTarget:
        pattern = re.compile(rf"\$\{{\w+\}}|({re.escape(secret)})")

        def replaced(found: re.Match[str]) -> str:
            if found[1]:
                return self._reference(secret, _prefixed("secret"))
            return found[0]

        return map_texts(target, lambda text: pattern.sub(replaced, text))

    def _in_text(self, text: str, masked: str, found: list[str], before: str = "") -> str:
        """Replace each secret with a variable, but only where it was masked: the word may occur elsewhere."""
        secrets = _written_in(text, found)
        safe = ""
        for visible, hidden in _aligned(text, masked):
            secret = next((each for each in secrets if each in hidden), hidden)
            safe += visible
            if not secrets or not hidden or "${" in secret:
                safe += hidden
                continue
            lead, _, tail = hidden.rpartition(secret)
            label = _NAME_BEFORE.search(f"{before}{safe}{lead}"[-80:])
            name = "secret"
            if lead.endswith(":") or masked == f"-p{MASK}":
                name = "password"
            elif label:
                name = label[1]
            safe += lead + self._reference(secret, _prefixed(name)) + tail
        return safe

    def _reference(self, secret: str, name: str) -> str:
        if secret not in self.names:
            self.names[secret] = unused_name(name, self.names.values(), "_")
        return f"${{{self.names[secret]}}}"


def _has_secret(name: str, value: str) -> bool:
    found = credentials_of(ServerTarget("", env={name: value}), may_be_credential)
    return bool(_written_in(value, found))


def _written_in(text: str, found: list[str]) -> list[str]:
    """Return the secrets that appear literally in the text, longest first."""
    bare = {SCHEME.sub("", secret.rstrip(";").strip("\"'"), count=1) for secret in found}
    written = [secret for secret in bare if secret and secret in text and "${" not in secret]
    return sorted(written, key=lambda secret: (-len(secret), secret))


def _aligned(text: str, masked: str) -> list[tuple[str, str]]:
    """Split `text` into (visible part, secret after it) pairs, by comparing it with its masked form."""
    visible = masked.split(MASK)
    hidden = re.fullmatch("(.*?)".join(map(re.escape, visible)), text, re.DOTALL)
    if hidden is None:
        raise InputError(
            f"It is not clear which part of `{masked}` is secret. Write a variable in its place."
        )
    return list(zip(visible, (*hidden.groups(), ""), strict=True))


def _check_script(script: str, masked: str, target: ServerTarget) -> None:
    """Raise `InputError` if a line for a shell would mean something else in a project file."""
    for _, hidden in _aligned(script, masked):
        if _SHELL_SYNTAX.search(hidden.strip(";\"'")):
            raise InputError(
                f"It is not clear where the secret ends in `{masked}`."
                " Write a variable such as $TOKEN in its place."
            )
    for found in VARIABLE.finditer(script):
        name = re.escape(found[2])
        is_set_there = re.search(rf"""\b(for|read) +{name}\b|\b{name}=(?!["']?\$\{{{name}\b)""", script)
        if is_set_there or found[2] in target.env or not found[2].isidentifier():
            raise InputError(
                f"A project file would expand {found[0]} before the shell sees it."
                " Write it without braces, or move the line into a script."
            )


def _prefixed(name: str) -> str:
    return "MCP_" + re.sub(r"\W+", "_", name).upper().removeprefix("X_").removeprefix("MCP_")
