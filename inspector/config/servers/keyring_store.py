"""Stores secrets in the system keyring. Without a keyring, they stay in memory until the process exits."""

import contextlib
import re
import uuid
from collections.abc import Iterator

import keyring
from keyring.errors import KeyringLocked, NoKeyringError

from inspector.model.errors import InputError

SERVICE = "skills-inspector"
NO_KEYRING = "No system keyring is available, so secrets are kept only until Skills Inspector closes."

# Windows allows 2,560 bytes of UTF-16 per entry. A longer secret is split, and its entry lists the parts.
_ENTRY_CHARACTERS = 1200
_LIST_OF_PARTS = re.compile(r"parts-v1 ([0-9a-f]+) (\d+)")

_in_memory: dict[str, str] = {}


class KeyringUnusable(InputError):
    """The keyring exists, but is locked or failing. A secret may still be in it."""


def save(name: str, secret: str) -> bool:
    """Store ASCII text. Return whether it went to the keyring, and not only to memory."""
    with _if_keyring_exists():
        _write(name, secret)
        # A disabled keyring accepts every write, but stores nothing.
        if _read(name) == secret:
            _in_memory.pop(name, None)
            return True
    _in_memory[name] = secret
    return False


def load(name: str) -> str | None:
    if name in _in_memory:
        return _in_memory[name]
    with _if_keyring_exists():
        return _read(name)
    return None


def is_persistent(name: str) -> bool:
    return name not in _in_memory


def delete(name: str) -> bool:
    """Delete a secret. Return whether it is certainly gone: an unreachable keyring may still have it."""
    if _in_memory.pop(name, None) is not None:
        return True
    with _if_keyring_exists():
        _delete([*_parts_of(name, _get(name)), name])
        return True
    return False


@contextlib.contextmanager
def _if_keyring_exists() -> Iterator[None]:
    """Leave the block if there is no keyring. Any other error becomes `KeyringUnusable`."""
    try:
        yield
    except NoKeyringError:
        pass
    except KeyringLocked as error:
        raise KeyringUnusable("The system keyring is locked. Unlock it, and try again.") from error
    except Exception as error:  # backends let the errors of D-Bus and of Windows through
        cause = str(error).rstrip(".") or type(error).__name__
        raise KeyringUnusable(
            f"The system keyring failed: {cause}. Check that it is running and unlocked, and try again."
        ) from error


def _get(name: str) -> str | None:
    return keyring.get_password(SERVICE, name)


def _parts_of(name: str, entry: str | None) -> list[str]:
    listed = _LIST_OF_PARTS.fullmatch(entry or "")
    if not listed:
        return []
    return [f"{name} part {listed[1]} {number}" for number in range(int(listed[2]))]


def _read(name: str) -> str | None:
    entry = _get(name)
    parts = _parts_of(name, entry)
    if not parts:
        return entry
    pieces = list(filter(None, map(_get, parts)))
    if len(pieces) < len(parts):
        return None
    return "".join(pieces)


def _write(name: str, secret: str) -> None:
    """Write a secret. The old value's parts are deleted only after the new value is complete."""
    old_parts = _parts_of(name, _get(name))
    entry = secret
    pieces = []
    if len(secret) > _ENTRY_CHARACTERS:
        pieces = [secret[at : at + _ENTRY_CHARACTERS] for at in range(0, len(secret), _ENTRY_CHARACTERS)]
        entry = f"parts-v1 {uuid.uuid4().hex[:8]} {len(pieces)}"
    new_parts = _parts_of(name, entry)
    try:
        for part, piece in zip(new_parts, pieces, strict=True):
            keyring.set_password(SERVICE, part, piece)
        keyring.set_password(SERVICE, name, entry)
    except Exception:
        _delete(new_parts)
        raise
    _delete(old_parts)


def _delete(names: list[str]) -> None:
    for name in names:
        # Check first: backends raise the same error for a missing entry as for a refused deletion.
        if _get(name) is not None:
            keyring.delete_password(SERVICE, name)
