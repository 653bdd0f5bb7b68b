"""Why a file's digest is not the listed one."""

import base64
import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

from inspector.checks import memory
from inspector.checks.causes.changes import CHANGES, SAME_BYTES, Change, frontmatter_removed
from inspector.checks.causes.search import search, undo_again
from inspector.checks.causes.undoing import split_frontmatter
from inspector.checks.context import SkillContext
from inspector.model import uris
from inspector.model.blobs import Blobs, digest_of
from inspector.model.entry import Row
from inspector.model.findings import Cause
from inspector.model.replies import Read
from inspector.model.results import Recovery
from inspector.model.text import count

WELL_FORMED = re.compile(r"sha256:[0-9a-f]{64}")

_FIX_DIGEST = "List `sha256:` and the 64 lower-case hex digits of the SHA-256 of the file's bytes."
_FIX_STALE = "Rebuild the listing whenever a file changes, in the same step that deploys the file."
# For each name: what hashlib calls it, its options, and how many bytes of its hash are listed.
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

STALE_LISTING = Cause(
    "stale-listing",
    "The listing is stale: skills/get agrees with what is served, and skills/list does not",
    True,
    "Rebuild skills/list from the same data as skills/get, and lower its ttlMs if skills change often.",
    "A fresh entry was asked for after the read.",
)


@dataclass(frozen=True)
class Mismatch:
    context: SkillContext
    row: Row
    read: Read
    served: bytes

    @property
    def listed(self) -> bytes:
        """The listed hash as bytes, in whichever convention it was written."""
        text = re.sub(r"(?i)^(sha-?256[:=-]|sha\d+:|md5:|0x)", "", (self.row.digest or "").strip())
        with contextlib.suppress(ValueError):
            digits = text.replace("-", "").replace(":", "")
            # Java's BigInteger drops leading zeros.
            if 60 < len(digits) < 64:
                digits = digits.zfill(64)
            return bytes.fromhex(digits)
        with contextlib.suppress(ValueError):
            return base64.urlsafe_b64decode(text + "==")
        return b""


@dataclass(frozen=True)
class Explanation:
    cause: Cause | None = None
    recovery: Recovery | None = None


def explain_digest(mismatch: Mismatch) -> Explanation:
    undone = _notation(mismatch) or _known_changes(mismatch)
    if undone:
        return Explanation(_cause(mismatch, undone.cause), undone.recovery)
    return Explanation(_cause(mismatch, None), _around_addition(mismatch))


def _cause(mismatch: Mismatch, reproduced: Cause | None) -> Cause | None:
    over_time = _time(mismatch)
    if over_time is STALE_LISTING and reproduced:
        # The two methods may always hash differently, and then the change is what must be fixed.
        return _joined([reproduced, over_time], f"{reproduced.proof} {over_time.proof}")
    if over_time or reproduced:
        return over_time or reproduced
    likely = None
    # A digest that this very file has or had is its own, whichever other file has it too.
    for step in (
        _wrong_input,
        _other_algorithm,
        _bytes_of_another_file,
        _known_version,
        _digest_of_another_file,
        _likely,
    ):
        cause = step(mismatch)
        if cause and cause.proven:
            return cause
        likely = likely or cause
    return likely


def _joined(parts: Sequence[Cause | Change], proof: str) -> Cause:
    sentences = (sentence for part in parts for sentence in re.split(r"(?<=\.) (?=[A-Z])", part.fix))
    name = "+".join(part.name for part in parts)
    summary = ". ".join(part.summary for part in parts)
    return Cause(name, summary, True, " ".join(dict.fromkeys(sentences)), proof)


def _recovery(mismatch: Mismatch, undo: Callable[[bytes], bytes | None]) -> Recovery:
    """It must not refer to `mismatch`, which holds the served bytes."""
    return Recovery(partial(_undone, mismatch.context.capture.blobs, mismatch.read.digest, undo))


def _undone(blobs: Blobs, digest: str | None, undo: Callable[[bytes], bytes | None]) -> bytes | None:
    return undo(blobs.get(digest) or b"")


def _around_addition(mismatch: Mismatch) -> Recovery | None:
    """Text added at one end is an edit and so no cause, but the rest can still be shown beside it."""
    size = mismatch.row.size
    if size and size < len(mismatch.served):
        for rest in (slice(None, size), slice(-size, None)):
            if digest_of(mismatch.served[rest]) == mismatch.row.digest:
                return _recovery(mismatch, itemgetter(rest))
    return None


def _time(mismatch: Mismatch) -> Cause | None:
    row = mismatch.row
    again = mismatch.context.skill.rereads.get(row.uri)
    if again and again.digest not in (None, mismatch.read.digest):
        gave = "other bytes again"
        if again.digest == row.digest:
            gave = "the listed bytes"
        return Cause(
            "unstable-bytes",
            "The bytes change between reads",
            True,
            'Serve one version from every replica. If the file is generated, list the skill as "dynamic".',
            f"A second read gave {gave}.",
        )
    fresh_row = mismatch.context.fresh_row(row.uri)
    if fresh_row and fresh_row.digest == mismatch.read.digest:
        return STALE_LISTING
    return None


def _notation(mismatch: Mismatch) -> Explanation | None:
    right = bytes.fromhex(str(mismatch.read.digest).removeprefix("sha256:"))
    unpadded = "".join(f"{byte:x}" for byte in right)
    written = (mismatch.row.digest or "").removeprefix("sha256:")
    if mismatch.listed not in (right, right[::-1]) and written != unpadded:
        return None
    summary = "The hash is right, but it is written in another notation"
    proof = "It is the SHA-256 of the served bytes."
    return Explanation(Cause("digest-notation", summary, True, _FIX_DIGEST, proof))


def _known_changes(mismatch: Mismatch) -> Explanation | None:
    if len(mismatch.listed) != hashlib.sha256().digest_size:
        return None
    context = mismatch.context
    candidates = CHANGES
    fields = None
    if mismatch.row.uri == context.skill_file:
        fields = context.entry.frontmatter
        candidates = (frontmatter_removed(fields), *CHANGES)

    searches = memory.searches_in(context.capture.blobs)
    asked = (mismatch.read.digest, mismatch.listed, mismatch.row.size, json.dumps(fields))
    if asked not in searches:
        searches[asked] = _search(mismatch, candidates)
    changes = searches[asked]
    if not changes:
        return None
    proof = "Undoing these gives the listed digest."
    if len(changes) == 1:
        proof = "Undoing that gives the listed digest."
    recovery = _recovery(mismatch, partial(undo_again, changes, mismatch.listed))
    return Explanation(_joined(changes, proof), recovery)


def _search(mismatch: Mismatch, candidates: Sequence[Change]) -> tuple[Change, ...]:
    guess = search(mismatch.served, mismatch.listed, mismatch.row.size, candidates)
    if guess is None or (mismatch.served.strip() and not guess.content):
        return ()
    return guess.changes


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


def _wrong_input(mismatch: Mismatch) -> Cause | None:
    listed = mismatch.listed
    for what, given in _other_inputs(mismatch):
        if isinstance(given, str):
            given = given.encode(errors="replace")
        if hashlib.sha256(given).digest() == listed:
            fix = "Take the digest over all of the file's raw bytes, and nothing else."
            proof = "Hashing that gives the listed digest."
            # With a size of 0 too, the file may simply have been empty when it was listed.
            return Cause(
                "hashed-wrong-input", f"The digest was taken over {what}", mismatch.row.size != 0, fix, proof
            )
    return None


def _other_algorithm(mismatch: Mismatch) -> Cause | None:
    listed = mismatch.listed
    # Another algorithm would have been given the right bytes, and so the right size.
    if mismatch.row.size not in (None, len(mismatch.served)):
        return None
    for name, (algorithm, options, length) in _ALGORITHMS.items():
        if length != len(listed):
            continue
        with contextlib.suppress(ValueError):  # not every build of Python has every algorithm
            hashed = hashlib.new(algorithm, mismatch.served, usedforsecurity=False, **options)
            if hashed.digest()[:length] == listed:
                summary = f"The digest is {name}, not SHA-256"
                proof = f"{name} of the served bytes gives the listed digest."
                return Cause("wrong-algorithm", summary, True, _FIX_DIGEST, proof)
    return None


def _on_disk(mismatch: Mismatch) -> str | None:
    context = mismatch.context
    row = context.on_disk.get(context.entry.path_of(mismatch.row.uri))
    if row is None:
        return None
    return row.digest


def _known_version(mismatch: Mismatch) -> Cause | None:
    if _on_disk(mismatch) == mismatch.row.digest:
        return Cause(
            "served-copy-differs",
            "The listing matches the source folder; the server sends another version of the file",
            True,
            "Deploy the files and the listing together, and clear any cache between them.",
            "The file on disk has the listed digest.",
        )
    earlier = mismatch.context.capture.recovered.get(mismatch.row.uri)
    if earlier:
        summary = "The manifest is stale: the file changed, but its row did not"
        return Cause("stale-manifest", summary, True, _FIX_STALE, f"The listed bytes were served {earlier}.")
    return None


def _bytes_of_another_file(mismatch: Mismatch) -> Cause | None:
    # If the disk has them at this very path, the two files are simply alike.
    if not mismatch.served or _on_disk(mismatch) == mismatch.read.digest:
        return None
    return _wrong_file(
        mismatch,
        mismatch.context.catalog.listed_with.get(mismatch.read.digest),
        "The server sends the bytes of",
        "Look files up by their whole URI; check for a cache or a loop that keeps the last file.",
        "They have its listed digest.",
    )


def _digest_of_another_file(mismatch: Mismatch) -> Cause | None:
    if mismatch.row.size == 0:
        return None
    return _wrong_file(
        mismatch,
        mismatch.context.catalog.served_with.get(mismatch.row.digest),
        "The listed digest is that of",
        "Compute each row from its own file; check for a map keyed by file name, or a shifted index.",
        "Its bytes hash to it.",
    )


def _wrong_file(mismatch: Mismatch, other: str | None, summary: str, fix: str, proof: str) -> Cause | None:
    uri = mismatch.row.uri
    if other is None or uris.canonical(other) == uris.canonical(uri):
        return None
    # Skills often hold copies of one file, such as a licence, and one may just have been edited.
    is_copy = uris.segments(other)[-1] == uris.segments(uri)[-1] != uris.SKILL_FILE
    return Cause("wrong-file", f"{summary} {other}", not is_copy, fix, proof)


def _likely(mismatch: Mismatch) -> Cause | None:
    served = mismatch.served
    context = mismatch.context
    gap = 0
    if mismatch.row.size is not None:
        gap = mismatch.row.size - len(served)

    if mismatch.row.uri == context.skill_file and served and gap >= 0 and not split_frontmatter(served):
        change = frontmatter_removed(None)
        return Cause(change.name, change.summary, False, change.fix, "The served file has no frontmatter.")
    lost = served.count("\ufffd".encode())
    if lost and not mismatch.read.as_blob:
        return Cause(
            "lossy-decoding",
            "Bytes that are not UTF-8 were lost when the server decoded the file as text",
            False,
            "Send the file as a blob.",
            (
                f"The text holds {count(lost, 'replacement character')} (U+FFFD);"
                " what was lost cannot be restored."
            ),
        )
    if not served:
        fix = "Check that the file is deployed, and that hashing it did not use up the stream that you serve."
        return Cause("empty-read", "The server sends an empty file", False, fix, "No bytes were served.")
    lines = served.count(b"\n")
    gap_of_other_endings = lines
    if served.count(b"\r\n") == lines:
        gap_of_other_endings = -lines
    if lines > 1 and gap == gap_of_other_endings:
        return Cause(
            "line-endings",
            "The line endings differ, and so does something else",
            False,
            SAME_BYTES,
            f"The sizes differ by one byte for each of the {lines:,} lines.",
        )
    if gap > 0 and len(served) >= 1024 and len(served).bit_count() == 1:
        fix = "Read the stream to its end; one call to read may return only a part."
        return Cause("truncated", "The file is cut short", False, fix, f"Exactly {len(served):,} bytes came.")
    if _on_disk(mismatch) == digest_of(served):
        summary = "The manifest is stale: the server sends the file as it is on disk"
        return Cause("stale-manifest", summary, False, _FIX_STALE, "Only the listing disagrees.")
    return None
