"""Stores a capture's bytes on disk, so that memory does not grow with them."""

import tempfile
import threading
import weakref

from inspector.model.evidence.blobs import digest_of
from inspector.model.limits import MIB

_BUFFER_BYTES = 2 * MIB


class TemporaryBlobs:
    """File contents by digest, in one unnamed temporary file that disappears however the process exits."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lives as long as this object
        weakref.finalize(self, self._file.close)
        self._spans: dict[str, tuple[int, int]] = {}
        self._end = 0
        self._unwritten: dict[str, bytes] = {}  # the newest contents, which the checks ask for next
        self._unwritten_bytes = 0
        self._lock = threading.Lock()

    def put(self, content: bytes) -> str:
        digest = digest_of(content)
        with self._lock:
            if digest not in self._spans:
                start = self._end + self._unwritten_bytes
                if self._unwritten_bytes + len(content) > _BUFFER_BYTES:
                    self._write(b"".join([*self._unwritten.values(), content]))
                else:
                    self._unwritten[digest] = content
                    self._unwritten_bytes += len(content)
                self._spans[digest] = (start, len(content))
        return digest

    def _write(self, contents: bytes) -> None:
        """Append to the file. If the disk is full, the unwritten contents stay in memory."""
        self._file.seek(self._end)
        rest = memoryview(contents)
        while rest:
            rest = rest[self._file.write(rest) :]
        self._end += len(contents)
        self._unwritten.clear()
        self._unwritten_bytes = 0

    def get(self, digest: str | None) -> bytes | None:
        if digest is None or (span := self._spans.get(digest)) is None:
            return None
        with self._lock:
            if digest in self._unwritten:
                return self._unwritten[digest]
            self._file.seek(span[0])
            return self._file.read(span[1])

    def __contains__(self, digest: object) -> bool:
        return digest in self._spans
