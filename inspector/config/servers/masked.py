"""Masks the secrets in a server's settings, and restores them after an edit."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from inspector.config.servers.variables import (
    VARIABLE,
    VARIABLE_SETTINGS,
    map_texts,
    texts_of,
    without_passed_values,
)
from inspector.model.errors import InputError
from inspector.model.secrets.detect import MASK, credentials_of, split_command_line, split_url, without_known
from inspector.model.secrets.known_secrets import MIN_SECRET_LENGTH
from inspector.model.secrets.patterns import may_be_credential
from inspector.model.settings.declare import PAIR_KINDS, PATH_KINDS, Setting, ValueKind
from inspector.model.settings.target import SECRET_SETTINGS, ServerTarget, map_settings

_SCHEME = re.compile(r"(?i)^(bearer|basic|token) ")
_WEB_URL = re.compile(r"(?i)https?://[^\s\"']+")
_BETWEEN_WORDS = "\0"  # no argument can contain it
_DEFAULT_PORTS = {"http": 80, "https": 443}


def masked(target: ServerTarget) -> ServerTarget:
    """Return the settings with secrets masked, safe to show or save. A `${VARIABLE}` stays."""
    partly_masked = replace(map_settings(target, SECRET_SETTINGS, _masked_value), known_secrets=())
    # A secret that was found by its name in one setting may appear without a name in another.
    literal = credentials_of(map_texts(target, lambda text: "" if VARIABLE.search(text) else text))
    repeated = [secret for secret in literal if len(secret) >= MIN_SECRET_LENGTH]
    secrets = sorted({*target.known_secrets, *repeated}, key=len, reverse=True)
    hide = partial(without_known, target=replace(target, known_secrets=tuple(secrets)))
    return map_texts(partly_masked, hide)


def _masked_value(setting: Setting, value: Any) -> Any:
    if setting.kind is ValueKind.URL:
        return _unless_reference(value, split_url(value))
    if setting.kind is ValueKind.COMMAND:
        return tuple(map(_unless_reference, value, split_command_line(value)))
    if setting.kind in PAIR_KINDS:
        return _masked_pairs(value)
    return value if _is_reference(value) else MASK


def _is_reference(value: str, name: str = "token") -> bool:
    """Return whether the value only refers to a secret, as `Bearer ${TOKEN}` does."""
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
    """Mask the secrets, and also any variable of several lines, since the form has one line for each."""
    shown = without_passed_values(masked(target))
    return replace(shown, env={name: MASK if "\n" in text else text for name, text in shown.env.items()})


def unmasked(edited: ServerTarget, original: ServerTarget) -> ServerTarget:
    """Replace each mask that remains in `edited` with its secret from `original`.

    Raises `InputError` if a secret would then go to another address.
    """
    shown = shown_for_editing(original)

    def restore(setting: Setting, value: Any) -> Any:
        return _restored_value(setting, value, setting.value_in(shown), setting.value_in(original))

    restored = map_settings(edited, VARIABLE_SETTINGS, restore)
    with_secrets = {
        setting.name
        for setting in VARIABLE_SETTINGS
        if setting.kind not in PATH_KINDS and setting.value_in(restored) != setting.value_in(edited)
    }
    if with_secrets - {"proxy"} and not _origins(restored) <= _origins(original):
        raise _changed_destination("address")
    if "client_secret" in with_secrets and original.oauth.issuer not in (None, restored.oauth.issuer):
        raise _changed_destination("issuer")
    if "proxy" in with_secrets and _origin(restored.proxy or "") != _origin(original.proxy or ""):
        raise _changed_destination("proxy")

    texts = texts_of(restored)
    in_use = [secret for secret in original.known_secrets if any(secret in text for text in texts)]
    return replace(restored, known_secrets=tuple(in_use))


def _changed_destination(what: str) -> InputError:
    return InputError(
        f"The {what} has changed, and a hidden secret is not sent to a new one."
        f" Enter the secret in place of {MASK}, or remove it."
    )


def _restored_value(setting: Setting, edited: Any, shown: Any, real: Any) -> Any:
    if isinstance(edited, Mapping):
        return {
            name: _restored(value, shown.get(name), real.get(name), name) for name, value in edited.items()
        }
    if isinstance(edited, tuple):
        lines = [_BETWEEN_WORDS.join(map(str, each)) for each in (edited, shown, real)]
        parts = _restored(lines[0], lines[1], lines[2], setting.noun).split(_BETWEEN_WORDS)
        return tuple(map(Path, parts) if setting.kind in PATH_KINDS else parts)
    text = _restored(str(edited), shown and str(shown), real and str(real), setting.noun)
    return Path(text) if setting.kind in PATH_KINDS else text


def _restored(edited: str, shown: str | None, real: str | None, what: str) -> str:
    """Restore the secrets in one string. Each mask is identified by its label, such as `key=`."""
    if edited == shown:
        return real or ""
    if MASK not in edited:
        return edited
    hidden = _secrets_by_label(shown or "", real or "")
    *leads, end = edited.split(MASK)
    labels = list(map(_label_in, leads))
    # `***x` may be a secret with a letter added, or a typo, so ask for the secret again.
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
    """Return the label of a mask: the last word before it, with any punctuation, such as `key=`."""
    return str(re.findall(r"^\W*[\w-]*", lead[::-1])[0][::-1])


def _origins(target: ServerTarget) -> set[str]:
    """Return the origins that get the target's secrets, including URLs passed to a bridge (mcp-remote)."""
    if target.url:
        return {_origin(target.url)}
    return {_origin(url) for word in target.command for url in _WEB_URL.findall(word)}


def _origin(url: str) -> str:
    """Return a URL's origin, or the whole text if it has none, as with `${BASE}/mcp`."""
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return url
    if not parts.hostname:
        return url
    return f"{parts.scheme}://{parts.hostname}:{port}"
