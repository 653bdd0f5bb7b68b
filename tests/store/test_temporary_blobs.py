"""The temporary file that holds a capture's bytes."""

from inspector.model.limits import MIB
from inspector.store.blobs import TemporaryBlobs


def test_contents_read_back_before_and_after_they_are_written():
    blobs = TemporaryBlobs()
    stored = {}
    for number, size in enumerate([0, 10, MIB, 5, MIB, 7, 3 * MIB, 1, 2 * MIB, 9]):
        content = bytes([number]) * size
        stored[blobs.put(content)] = content
        assert blobs.put(content) in blobs
        assert all(blobs.get(digest) == expected for digest, expected in stored.items())
    assert blobs.get(None) is None and blobs.get("sha256:0") is None
