"""Where a server's tokens are stored. This module does not load the SDK."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.model.settings.target import ServerTarget
from inspector.store.files import data_path, move

if TYPE_CHECKING:
    from mcp.client.oauth import OAuthStore

in_memory: dict[Path, "OAuthStore"] = {}  # token stores by folder, used if there is no keyring


def folder_of(target: ServerTarget) -> Path:
    """Return the token folder. Each saved server has its own, so one URL can have two identities."""
    name = target.saved_id or hashlib.sha256(ascii((target.url, target.name)).encode()).hexdigest()[:32]
    return data_path() / "sign-in" / name


def move_sign_in(target: ServerTarget, to: ServerTarget) -> None:
    if folder_of(target) in in_memory:
        in_memory[folder_of(to)] = in_memory.pop(folder_of(target))
    elif folder_of(target).exists():
        move(folder_of(target), folder_of(to))


def has_signed_in(target: ServerTarget) -> bool:
    return folder_of(target) in in_memory or folder_of(target).exists()


def uses_oauth(target: ServerTarget) -> bool:
    return target.oauth.client_credentials or has_signed_in(target)
