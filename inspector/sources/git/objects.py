"""Reads git blobs, and computes the ids that git would give to content."""

import hashlib
import io
import re
from collections.abc import Collection, Iterator, Mapping

from inspector.model import limits
from inspector.model.evidence.blobs import digest_of
from inspector.sources.git.repository import Repository

_BATCH_BYTES = 16 * limits.MIB
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\noid (sha256:[0-9a-f]{64})\nsize \d+\n"
)


def blob_sizes(repository: Repository, ids: Collection[str]) -> dict[str, int]:
    """Return the sizes of the blobs that this clone has, in the given order."""
    if ids and repository.is_partial:
        # Drop the missing blobs first, since `cat-file` would try to fetch them.
        options = ("--objects", "--no-walk", "--missing=allow-any", "--ignore-missing", "--stdin")
        present = {line.strip() for line in repository.git.lines("rev-list", *options, stdin=ids)}
        ids = [blob for blob in ids if blob in present]
    sizes = {}
    if ids:
        for line in repository.git.lines("cat-file", "--batch-check", "--buffer", stdin=ids):
            blob, kind, *size = line.split()
            if kind == "blob":
                sizes[blob] = int(size[0])
    return sizes


def read_blobs(repository: Repository, sizes: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
    """Yield each blob's id and bytes. Only one batch is in memory at a time."""
    for batch in _batches(sizes):
        lines = (f"{blob}\n" for blob in batch)
        output = io.BytesIO(repository.git.run("cat-file", "--batch", "--buffer", stdin=lines))
        for blob in batch:
            repository.git.check_deadline()
            output.readline()
            yield blob, output.read(sizes[blob])
            output.readline()


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for blob, size in sizes.items():
        if batch and total + size > _BATCH_BYTES:
            yield batch
            batch = []
            total = 0
        batch.append(blob)
        total += size
    if batch:
        yield batch


def blob_id(repository: Repository, content: bytes) -> str:
    algorithm = "sha256" if repository.config.get("extensions.objectformat") == "sha256" else "sha1"
    hashed = hashlib.new(algorithm, b"blob %d\0" % len(content), usedforsecurity=False)
    hashed.update(content)
    return hashed.hexdigest()


def with_other_line_endings(content: bytes) -> list[bytes]:
    """Return the text converted to LF and to CRLF, omitting a result that equals the original."""
    if b"\0" in content:
        return []
    with_lf = content.replace(b"\r\n", b"\n")
    with_crlf = with_lf.replace(b"\n", b"\r\n")
    return [other for other in (with_lf, with_crlf) if other != content]


def lfs_pointer(digest: str, size: int) -> bytes:
    """Return the pointer that git stores in place of a Git LFS file."""
    return f"version https://git-lfs.github.com/spec/v1\noid {digest}\nsize {size}\n".encode()


def lfs_digest(content: bytes) -> str | None:
    """Return the digest in a Git LFS pointer, or `None` if the content is not a pointer."""
    pointer = _LFS_POINTER.fullmatch(content)
    if pointer is None:
        return None
    return pointer[1].decode()


def lfs_content(repository: Repository, digest: str) -> bytes | None:
    """Return a Git LFS file's bytes, if it has been downloaded."""
    name = digest.removeprefix("sha256:")
    file = repository.lfs_objects / name[:2] / name[2:4] / name
    try:
        if not file.is_file() or file.stat().st_size > limits.MESSAGE_BYTES:
            return None
        content = file.read_bytes()
    except OSError:
        return None
    if digest_of(content) != digest:
        return None
    return content
