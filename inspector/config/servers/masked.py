"""A server's settings with a mask in place of each secret, and the way back after an edit."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from inspector.config.servers.variables import VARIABLE, rewritten, texts_of, without_passed_values
from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK, credentials_of, split_command_line, split_url, without_known
from inspector.model.secrets.known_secrets import SHORTEST_ECHO
from inspector.model.secrets.patterns import may_be_credential
from inspector.model.target import OAuth, ServerTarget
from inspector.model.values import Json

_SCHEME = re.compile(r"(?i)^(bearer|basic|token) ")
_WEB_URL = re.compile(r"(?i)https?://[^\s\"']+")
_BETWEEN_WORDS = "\0"  # no argument can hold it
_DEFAULT_PORTS = {"http": 80, "https": 443}


def masked(target: ServerTarget) -> ServerTarget:
    """What may be shown, or written to a file. A `${VARIABLE}` stays, since it is no secret."""
    client_secret = target.oauth.client_secret
    if client_secret and not _is_reference(client_secret):
        client_secret = MASK
    by_structure = replace(
        target,
        url=target.url and _unless_reference(target.url, split_url(target.url)),
        proxy=target.proxy and _unless_reference(target.proxy, split_url(target.proxy)),
        command=tuple(map(_unless_reference, target.command, split_command_line(target.command))),
        build=tuple(map(_unless_reference, target.build, split_command_line(target.build))),
        headers=_masked_pairs(target.headers),
        env=_masked_pairs(target.env),
        oauth=replace(target.oauth, client_secret=client_secret),
        known_secrets=(),
    )
    # A secret that is known by its name in one setting may stand bare in another.
    literal = credentials_of(rewritten(target, _unless_it_has_a_variable))
    repeated = [secret for secret in literal if len(secret) >= SHORTEST_ECHO]
    secrets = sorted({*target.known_secrets, *repeated}, key=len, reverse=True)
    hide = partial(without_known, target=replace(target, known_secrets=tuple(secrets)))
    return rewritten(by_structure, hide)


def _unless_it_has_a_variable(text: str) -> str:
    if VARIABLE.search(text):
        return ""
    return text


def _is_reference(value: str, name: str = "token") -> bool:
    """Such as `Bearer ${TOKEN}`, which only says where the secret is."""
    defaults = [found[3] for found in VARIABLE.finditer(value) if found[3]]
    rest = _SCHEME.sub("", VARIABLE.sub("", value)).strip()
    return (
        "${" in value
        and not may_be_credential("", rest)
        and not any(may_be_credential(name, text) for text in defaults)
    )


def _unless_reference(given: str, split: tuple[str, list[str]]) -> str:
    with_masks, found = split
    if all(_is_reference(secret) for secret in found if secret in given):
        return given
    return with_masks


def _masked_pairs(given: Mapping[str, str]) -> dict[str, str]:
    pairs = dict(given)
    for name, value in given.items():
        if value and may_be_credential(name, value) and not _is_reference(value, name):
            pairs[name] = MASK
    return pairs


def shown_for_editing(target: ServerTarget) -> ServerTarget:
    return without_passed_values(masked(target))


def unmasked(edited: ServerTarget, original: ServerTarget) -> ServerTarget:
    """Puts back the secrets whose masks the user left in `shown_for_editing(original)`."""
    shown = shown_for_editing(original)
    restored = replace(
        edited,
        url=_restored(edited.url, shown.url, original.url, "the URL"),
        command=_restored_command(edited.command, shown.command, original.command),
        build=_restored_command(edited.build, shown.build, original.build),
        headers=_restored_pairs(edited.headers, shown.headers, original.headers),
        env=_restored_pairs(edited.env, shown.env, original.env),
        oauth=_restored_oauth(edited.oauth, shown.oauth, original.oauth),
    )
    if restored != edited and not _origins(restored) <= _origins(original):
        raise _goes_elsewhere("address")
    keeps_client_secret = restored.oauth.client_secret != edited.oauth.client_secret
    if keeps_client_secret and original.oauth.issuer not in (None, restored.oauth.issuer):
        raise _goes_elsewhere("issuer")

    proxy = _restored(edited.proxy, shown.proxy, original.proxy, "the proxy")
    if proxy != edited.proxy and _origin(proxy or "") != _origin(original.proxy or ""):
        raise _goes_elsewhere("proxy")
    restored = replace(restored, proxy=proxy)
    if edited.cwd:
        cwd = _restored(str(edited.cwd), str(shown.cwd), str(original.cwd), "the working directory")
        restored = replace(restored, cwd=Path(str(cwd)))

    texts = texts_of(restored)
    in_use = [secret for secret in original.known_secrets if any(secret in text for text in texts)]
    return replace(restored, known_secrets=tuple(in_use))


def _goes_elsewhere(what: str) -> InputError:
    return InputError(
        f"The {what} has changed, and a hidden secret is not sent to a new one."
        f" Enter the secret in place of {MASK}, or remove it."
    )


def _restored_command(edited: tuple[str, ...], *before: tuple[str, ...]) -> tuple[str, ...]:
    shown, real = map(_BETWEEN_WORDS.join, before)
    line = _restored(_BETWEEN_WORDS.join(edited), shown, real, "the command")
    if not line:
        return edited
    return tuple(line.split(_BETWEEN_WORDS))


def _restored_oauth(edited: OAuth, shown: OAuth, real: OAuth) -> OAuth:
    for name, value in vars(edited).items():
        if isinstance(value, str):
            what = "the " + name.replace("_", " ")
            restored: Json = _restored(value, getattr(shown, name), getattr(real, name), what)
            edited = replace(edited, **{name: restored})
    return edited


def _restored_pairs(
    edited: Mapping[str, str], shown: Mapping[str, str], real: Mapping[str, str]
) -> dict[str, str]:
    return {
        name: _restored(value, shown.get(name), real.get(name), name) or "" for name, value in edited.items()
    }


def _restored(edited: str | None, shown: str | None, real: str | None, what: str) -> str | None:
    """In a changed text, a mask is recognised by the label before it, such as `key=` or `--token`."""
    if edited == shown:
        return real
    if not edited or MASK not in edited:
        return edited
    hidden = _secrets_by_label(shown or "", real or "")
    *leads, end = edited.split(MASK)
    labels = list(map(_label_in, leads))
    # `***x` may be a secret with a letter added, or a slip. Only the user knows.
    is_typed_over = re.search(rf"\*{re.escape(MASK)}|{re.escape(MASK)}\w", edited)
    if is_typed_over or any(labels.count(label) != len(hidden[label]) for label in labels):
        raise InputError(f"Enter the secret in place of {MASK} in {what}.")
    return "".join(lead + hidden[label].pop(0) for lead, label in zip(leads, labels, strict=True)) + end


def _secrets_by_label(shown: str, real: str) -> defaultdict[str, list[str]]:
    secrets = defaultdict(list)
    visible = shown.split(MASK)
    aligned = re.fullmatch(f"([^{_BETWEEN_WORDS}]*?)".join(map(re.escape, visible)), real)
    if aligned:
        for lead, secret in zip(visible[:-1], aligned.groups(), strict=True):
            secrets[_label_in(lead)].append(secret)
    return secrets


def _label_in(lead: str) -> str:
    """The last word, with the punctuation after it."""
    return str(re.findall(r"^\W*[\w-]*", lead[::-1])[0][::-1])


def _origins(target: ServerTarget) -> set[str]:
    """Where its secrets may go. A bridge such as `mcp-remote` has its URL among its arguments."""
    if target.url:
        return {_origin(target.url)}
    return {_origin(url) for word in target.command for url in _WEB_URL.findall(word)}


def _origin(url: str) -> str:
    """The whole text, if it shows no origin, as with `${BASE}/mcp`."""
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return url
    if not parts.hostname:
        return url
    return f"{parts.scheme}://{parts.hostname}:{port}"
