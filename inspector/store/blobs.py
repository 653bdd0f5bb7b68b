"""Stores a capture's bytes on disk, so that memory does not grow with them."""

import tempfile
import threading
import weakref

from inspector.model.evidence.blobs import digest_of


class TemporaryBlobs:
    """File contents by digest, in one unnamed temporary file that disappears however the process exits."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lives as long as this object
        weakref.finalize(self, self._file.close)
        self._spans: dict[str, tuple[int, int]] = {}
        self._end = 0
        self._lock = threading.Lock()

    def put(self, content: bytes) -> str:
        digest = digest_of(content)
        with self._lock:
            if digest not in self._spans:
                self._file.seek(self._end)
                rest = memoryview(content)
                while rest:
                    rest = rest[self._file.write(rest) :]
                self._spans[digest] = (self._end, len(content))
                self._end += len(content)
        return digest

    def get(self, digest: str | None) -> bytes | None:
        if (span := self._spans.get(digest or "")) is None:
            return None
        with self._lock:
            self._file.seek(span[0])
            return self._file.read(span[1])

    def __contains__(self, digest: object) -> bool:
        return digest in self._spans
