"""Mistakes in computing or writing a digest. In these cases, no version of the file has the listed digest."""

import contextlib
import hashlib
from collections.abc import Iterator
from typing import Any

from inspector.checks.causes.drift.mismatch import Mismatch
from inspector.model import uris
from inspector.model.results.findings import Cause

_FIX_DIGEST = "List `sha256:` and the 64 lower-case hex digits of the SHA-256 of the file's bytes."
# For each algorithm: its name in hashlib, its options, and how many bytes of its hash are listed.
_ALGORITHMS: dict[str, tuple[str, dict[str, Any], int]] = {
    "MD5": ("md5", {}, 16),
    "SHA-1": ("sha1", {}, 20),
    "SHA-512": ("sha512", {}, 64),
    "SHA-512 cut to 256 bits": ("sha512", {}, 32),
    "SHA-512/256": ("sha512_256", {}, 32),
    "SHA3-256": ("sha3_256", {}, 32),
    "BLAKE2s": ("blake2s", {}, 32),
    "BLAKE2b-256": ("blake2b", {"digest_size": 32}, 32),
}
_ORDINARY_CONTENTS = (b"null", b"None", b"undefined")


def notation(mismatch: Mismatch) -> Cause | None:
    right = bytes.fromhex(str(mismatch.read.digest).removeprefix("sha256:"))
    unpadded = "".join(f"{byte:x}" for byte in right)
    written = (mismatch.row.digest or "").removeprefix("sha256:")
    if mismatch.listed not in (right, right[::-1]) and written != unpadded:
        return None
    summary = "The hash is right, but it is written in another notation"
    proof = "It is the SHA-256 of the served bytes."
    return Cause("digest-notation", summary, True, _FIX_DIGEST, proof, same_content=True)


def _other_inputs(mismatch: Mismatch) -> Iterator[tuple[str, str | bytes]]:
    uri = mismatch.row.uri
    entry = mismatch.context.entry
    right = str(mismatch.read.digest).removeprefix("sha256:")
    yield "no bytes at all, as when a stream was already read to its end", b""
    yield "the file's URI", uri
    for path in (entry.path_of(uri), "/".join(uris.segments(uri)), uris.segments(uri)[-1]):
        yield "the file's path", path
        yield "the file's path and its content together", path.encode(errors="replace") + mismatch.served
    for digest in (right, bytes.fromhex(right)):
        yield "the file's digest, so it was hashed twice", digest
    for placeholder in ("[object Object]", "[object Promise]", "undefined", "null", "None", "System.Byte[]"):
        yield f'the text "{placeholder}", which is an object turned into a string', placeholder
    if len(mismatch.served) < 1024 * 1024:
        yield "Python's repr of the bytes", repr(mismatch.served)
        yield "the file's hex dump", mismatch.served.hex()
    for buffer in (1024, 4096, 8192, 65536):
        yield f"only the first {buffer:,} bytes, which is one buffer", mismatch.served[:buffer]


def wrong_input(mismatch: Mismatch) -> Cause | None:
    listed = mismatch.listed
    for what, given in _other_inputs(mismatch):
        if isinstance(given, str):
            given = given.encode(errors="replace")
        if hashlib.sha256(given).digest() == listed:
            fix = "Compute the digest over all of the file's raw bytes, and nothing else."
            proof = "Hashing that matches the listed digest."
            summary = f"The digest was computed over {what}"
            could_be_content = given in _ORDINARY_CONTENTS or mismatch.served.startswith(given)
            if could_be_content and mismatch.row.size == len(given):
                proof += " The size matches too, so that may have been the file's content when it was listed."
                return Cause("hashed-wrong-input", summary, False, fix, proof)
            return Cause("hashed-wrong-input", summary, True, fix, proof)
    return None


def other_algorithm(mismatch: Mismatch) -> Cause | None:
    listed = mismatch.listed
    # If only the algorithm were wrong, the listed size would be right.
    if mismatch.row.size not in (None, len(mismatch.served)):
        return None
    for name, (algorithm, options, length) in _ALGORITHMS.items():
        if length != len(listed):
            continue
        with contextlib.suppress(ValueError):  # not every build of Python has every algorithm
            hashed = hashlib.new(algorithm, mismatch.served, usedforsecurity=False, **options)
            if hashed.digest()[:length] == listed:
                summary = f"The digest is {name}, not SHA-256"
                proof = f"{name} of the served bytes matches the listed digest."
                return Cause("wrong-algorithm", summary, True, _FIX_DIGEST, proof, same_content=True)
    return None
