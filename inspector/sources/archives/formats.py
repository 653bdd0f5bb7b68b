"""Recognises an archive by its first bytes. This module is quick to import."""

from pathlib import Path

GZIP, BZIP2, XZ = b"\x1f\x8b", b"BZh", b"\xfd7zXZ"
UNSUPPORTED = {
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!\x1a": "a RAR archive",
    b"\x28\xb5\x2f\xfd": "a zstd file",
}
START_BYTES = 262
SUFFIXES = (".zip", ".skill", ".mcpb", ".whl", ".nupkg", ".tar", ".tgz", ".gz", ".bz2", ".xz")
PATTERNS = " ".join(f"*{suffix}" for suffix in SUFFIXES)  # for a file dialog


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_tar(start: bytes) -> bool:
    return start[257:START_BYTES] == b"ustar" and b"\0" in start


def is_archive(path: Path) -> bool:
    """Return whether a file is an archive, even one that is unsupported or damaged."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(START_BYTES)
    except OSError:
        return False
    if is_zip(start) or is_tar(start) or start.startswith((GZIP, BZIP2, XZ, *UNSUPPORTED)):
        return True
    # A failed download should not be reported as a listing with invalid JSON.
    return path.suffix.lower() in SUFFIXES and not start.lstrip().startswith((b"{", b"[", b"SQLite"))
