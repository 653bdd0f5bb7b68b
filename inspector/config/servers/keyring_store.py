"""Secrets go to the system keyring. Where there is none, they last as long as this process."""

import contextlib
import re
import uuid
from collections.abc import Iterator

import keyring
from keyring.errors import KeyringLocked, NoKeyringError

from inspector.model.errors import InputError

SERVICE = "skills-inspector"
NO_KEYRING = "No system keyring is available, so secrets are kept only until Skills Inspector closes."

# Windows keeps 2,560 bytes of UTF-16 in an entry. A longer secret goes in parts, and its entry lists them.
_ENTRY_CHARACTERS = 1200
_LIST_OF_PARTS = re.compile(r"parts-v1 ([0-9a-f]+) (\d+)")

_in_memory: dict[str, str] = {}


class KeyringUnusable(InputError):
    """There is a keyring, but it is locked or it fails. What it holds is unknown, not absent."""


def keep(name: str, secret: str) -> bool:
    """Stores ASCII text. Gives whether it will outlast this process."""
    with contextlib.suppress(NoKeyringError), _plain_errors():
        _write(name, secret)
        # A keyring that is switched off takes anything, and keeps nothing.
        if _read(name) == secret:
            _in_memory.pop(name, None)
            return True
    _in_memory[name] = secret
    return False


def recall(name: str) -> str | None:
    if name in _in_memory:
        return _in_memory[name]
    with contextlib.suppress(NoKeyringError), _plain_errors():
        return _read(name)
    return None


def is_lasting(name: str) -> bool:
    return name not in _in_memory


def forget(name: str) -> bool:
    """Gives whether the secret is surely gone. With no keyring in reach, a desktop's may still hold it."""
    if _in_memory.pop(name, None) is not None:
        return True
    with contextlib.suppress(NoKeyringError), _plain_errors():
        _delete([*_parts_of(name, _get(name)), name])
        return True
    return False


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except NoKeyringError:
        raise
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
    """The old secret stays whole until the new one is."""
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
        # Backends raise one error for an entry that is absent and for one that they may not delete.
        if _get(name) is not None:
            keyring.delete_password(SERVICE, name)
