"""A capture's bytes, kept on disk so that memory does not grow with them."""

import tempfile
import threading
import weakref

from inspector.model.evidence.blobs import digest_of


class TemporaryBlobs:
    """One file without a name: nothing is left behind, however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lives as long as this object
        weakref.finalize(self, self._file.close)
        self._places: dict[str, tuple[int, int]] = {}
        self._end = 0
        self._lock = threading.Lock()

    def put(self, content: bytes) -> str:
        digest = digest_of(content)
        with self._lock:
            if digest not in self._places:
                self._file.seek(self._end)
                rest = memoryview(content)
                while rest:
                    rest = rest[self._file.write(rest) :]
                self._places[digest] = (self._end, len(content))
                self._end += len(content)
        return digest

    def get(self, digest: str | None) -> bytes | None:
        if (place := self._places.get(digest or "")) is None:
            return None
        with self._lock:
            self._file.seek(place[0])
            return self._file.read(place[1])

    def __contains__(self, digest: object) -> bool:
        return digest in self._places
