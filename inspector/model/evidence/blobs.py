"""File contents, stored by digest."""

import hashlib
import re
from typing import Protocol

WELL_FORMED = re.compile(r"sha256:[0-9a-f]{64}")


def digest_of(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


class Blobs(Protocol):
    """Stores each distinct content once. Safe to use from several threads."""

    def put(self, content: bytes) -> str:
        """Store the bytes and return their digest. Raises `OSError` when the disk is full."""

    def get(self, digest: str | None) -> bytes | None: ...

    def __contains__(self, digest: object) -> bool: ...
