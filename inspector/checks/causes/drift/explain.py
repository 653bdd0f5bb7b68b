"""Explains a digest mismatch, by trying each kind of cause in order."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from inspector.checks.causes.definition import combined
from inspector.checks.causes.drift import other_revision, wrong_file, wrong_hash
from inspector.checks.causes.drift.edits.search import Unexplained
from inspector.checks.causes.drift.hints import likely_cause
from inspector.checks.causes.drift.lossy import blame
from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.causes.drift.reversible.choice import known_changes
from inspector.checks.causes.drift.reversible.search import undo
from inspector.checks.causes.drift.stale_listing import SHARED_URI, STALE_LISTING, timing_cause
from inspector.checks.context import Catalog
from inspector.model.evidence.edits import undo_splices
from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause
from inspector.model.results.result import Recovery


@frozen
class Explanation:
    """The cause of a mismatch, and a way to recover the listed bytes."""

    cause: Cause | None = None
    recovery: Recovery | None = None


def explain_digest(mismatch: Mismatch) -> Explanation:
    undone = _explain_by_undoing(mismatch)
    cause = _with_timing(mismatch, undone.cause)
    recovery = undone.recovery
    splices = other_revision.found_splices(mismatch)
    if splices and recovery is None:
        recovery = _recovery(mismatch, partial(undo_splices, splices=splices))
    if cause is None:
        cause = _from_other_evidence(mismatch)
    if splices and not (cause and cause.proven):
        cause = other_revision.found_edit(mismatch, splices)

    trace = mismatch.listed_in_git
    if cause and trace and trace.commit:
        cause = replace(cause, commit=trace.commit.id)
    return Explanation(cause, recovery)


def unexplained_files(catalog: Catalog) -> Iterator[Unexplained]:
    """Yield the files whose listed bytes are unknown, and that an edit could explain."""
    for mismatch in mismatches_in(catalog):
        row = mismatch.row
        read = mismatch.read
        if not (row.size and row.digest and read.size and read.digest):
            continue
        if len(mismatch.listed) != hashlib.sha256().digest_size or mismatch.stored_listed_bytes() is not None:
            continue
        if (
            timing_cause(mismatch) is SHARED_URI
            or _explain_by_undoing(mismatch).cause
            or _is_corrupted_binary(mismatch)
        ):
            continue
        mistake = wrong_hash.wrong_input(mismatch) or wrong_hash.other_algorithm(mismatch)
        if mistake and mistake.proven:
            continue
        old_fields = None
        if mismatch.is_skill_file:
            old_fields = mismatch.context.entry.frontmatter
        yield Unexplained(mismatch.search_key, read.digest, mismatch.listed, read.size, row.size, old_fields)


def _is_corrupted_binary(mismatch: Mismatch) -> bool:
    """Detect a binary file that was sent as text. No edit restores it, and searching takes seconds."""
    return not mismatch.read.as_blob and b"\0" in mismatch.served and "\ufffd".encode() in mismatch.served


def _explain_by_undoing(mismatch: Mismatch) -> Explanation:
    notation = wrong_hash.notation(mismatch)
    if notation:
        return Explanation(notation)
    changes = known_changes(mismatch)
    if not changes:
        return Explanation()
    difference = ", then ".join(change.hashed for change in changes)
    proof = f"The listed digest matches the served file {difference}."
    recovery = _recovery(mismatch, partial(undo, changes, mismatch.listed))
    if mismatch.is_served_untouched:
        return Explanation(other_revision.blame_listing(mismatch, changes, proof), recovery)
    return Explanation(combined(changes, proof), recovery)


def _with_timing(mismatch: Mismatch, reproduced: Cause | None) -> Cause | None:
    timing = timing_cause(mismatch)
    if timing is not STALE_LISTING:
        return timing or reproduced
    # skills/list and skills/get may hash the file differently. A proven change is then what needs fixing.
    change = reproduced or blame.rewrite_cause(mismatch)
    if change and change.proven:
        return combined([change, timing], f"{change.proof} {timing.proof}")
    return timing


def _from_other_evidence(mismatch: Mismatch) -> Cause | None:
    likely = None
    steps = (_wrong_input, wrong_hash.other_algorithm, wrong_file.bytes_of_another_file, _rewrite_or_revision)
    for step in steps:
        cause = step(mismatch)
        if cause and cause.proven:
            return cause
        likely = likely or cause
    # If this file has or had the listed digest, it does not matter that another file has it too.
    if likely and (mismatch.listed_is_authored or mismatch.listed_was_served):
        return likely
    other_file = wrong_file.digest_of_another_file(mismatch)
    if other_file and other_file.proven:
        return other_file
    return likely or other_file or likely_cause(mismatch)


def _wrong_input(mismatch: Mismatch) -> Cause | None:
    if mismatch.listed_is_authored or mismatch.listed_was_served:
        return None
    return wrong_hash.wrong_input(mismatch)


def _rewrite_or_revision(mismatch: Mismatch) -> Cause | None:
    """Return the cause if a known rewrite, or else another revision of the file, explains the mismatch."""
    if not mismatch.served and not mismatch.served_is_authored:
        return likely_cause(mismatch)
    rewrite = blame.rewrite_cause(mismatch)
    if rewrite:
        return rewrite
    revision = other_revision.known_revision(mismatch)
    also = blame.rewrite_of_disk(mismatch)
    if revision and also:
        return combined([also, revision], f"{also.proof} {revision.proof}")
    return revision


def _recovery(mismatch: Mismatch, restore: Callable[[bytes], bytes | None]) -> Recovery:
    """Return a lazy way to get the listed bytes. It avoids `mismatch`, which keeps served bytes in memory."""
    blobs = mismatch.context.capture.blobs
    digest = mismatch.read.digest
    return Recovery(lambda: restore(blobs.get(digest) or b""))
