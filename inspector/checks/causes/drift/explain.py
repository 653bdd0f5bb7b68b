"""Why a file's digest is not the listed one: the order in which the kinds of cause are tried."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from inspector.checks.causes.drift import lossy_blame, other_revision, wrong_file, wrong_hash
from inspector.checks.causes.drift.edits.search import Unexplained
from inspector.checks.causes.drift.hints import likely_cause
from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.causes.drift.reversible_choice import known_changes
from inspector.checks.causes.drift.reversible_search import undo_again
from inspector.checks.causes.drift.stale_listing import SHARED_URI, STALE_LISTING, over_time
from inspector.checks.context import Catalog
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.edits import undo_splices
from inspector.model.results.findings import Cause, joined
from inspector.model.results.result import Recovery


@dataclass(frozen=True)
class Explanation:
    cause: Cause | None = None
    recovery: Recovery | None = None


def explain_digest(mismatch: Mismatch) -> Explanation:
    undone = _undone(mismatch)
    cause = _with_time(mismatch, undone.cause)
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
    """Those whose listed bytes are unknown, and that an edit could explain."""
    for mismatch in mismatches_in(catalog):
        row = mismatch.row
        read = mismatch.read
        if not (row.size and row.digest and read.size and read.digest):
            continue
        if len(mismatch.listed) != hashlib.sha256().digest_size or mismatch.stored_listed_bytes() is not None:
            continue
        if over_time(mismatch) is SHARED_URI or _undone(mismatch).cause or _is_ruined_binary(mismatch):
            continue
        slip = wrong_hash.wrong_input(mismatch) or wrong_hash.other_algorithm(mismatch)
        if slip and slip.proven:
            continue
        old_fields = None
        if mismatch.is_skill_file:
            old_fields = mismatch.context.entry.frontmatter
        yield Unexplained(mismatch.search_key, read.digest, mismatch.listed, read.size, row.size, old_fields)


def _is_ruined_binary(mismatch: Mismatch) -> bool:
    """Such as a picture that was sent as text. No edit brings it back, and looking for one takes seconds."""
    return not mismatch.read.as_blob and b"\0" in mismatch.served and "\ufffd".encode() in mismatch.served


def _undone(mismatch: Mismatch) -> Explanation:
    notation = wrong_hash.notation(mismatch)
    if notation:
        return Explanation(notation)
    changes = known_changes(mismatch)
    if not changes:
        return Explanation()
    proof = "Undoing these gives the listed digest."
    if len(changes) == 1:
        proof = "Undoing that gives the listed digest."
    recovery = _recovery(mismatch, partial(undo_again, changes, mismatch.listed))
    if mismatch.is_served_untouched:
        return Explanation(other_revision.blame_listing(mismatch, changes, proof), recovery)
    return Explanation(joined(changes, proof), recovery)


def _with_time(mismatch: Mismatch, reproduced: Cause | None) -> Cause | None:
    timing = over_time(mismatch)
    if timing is not STALE_LISTING:
        return timing or reproduced
    # The two methods may always hash differently, and then the change is what must be fixed.
    change = reproduced or lossy_blame.rewrite_cause(mismatch)
    if change and change.proven:
        return joined([change, timing], f"{change.proof} {timing.proof}")
    return timing


def _from_other_evidence(mismatch: Mismatch) -> Cause | None:
    likely = None
    # A digest that this very file has or had is its own, whichever other file has it too.
    for step in (
        _misread_input,
        wrong_hash.other_algorithm,
        wrong_file.bytes_of_another_file,
        _both_versions,
    ):
        cause = step(mismatch)
        if cause and cause.proven:
            return cause
        likely = likely or cause
    if likely and (mismatch.listed_is_authored or mismatch.listed_was_served):
        return likely
    other_file = wrong_file.digest_of_another_file(mismatch)
    if other_file and other_file.proven:
        return other_file
    return likely or other_file or likely_cause(mismatch)


def _misread_input(mismatch: Mismatch) -> Cause | None:
    if mismatch.listed_is_authored or mismatch.listed_was_served:
        return None
    return wrong_hash.wrong_input(mismatch)


def _both_versions(mismatch: Mismatch) -> Cause | None:
    """Only when no rewrite fits is it another revision."""
    if not mismatch.served and not mismatch.served_is_authored:
        return likely_cause(mismatch)
    rewrite = lossy_blame.rewrite_cause(mismatch)
    if rewrite:
        return rewrite
    revision = other_revision.known_revision(mismatch)
    also = lossy_blame.rewrite_of_disk(mismatch)
    if revision and also:
        return joined([also, revision], f"{also.proof} {revision.proof}")
    return revision


def _recovery(mismatch: Mismatch, undo: Callable[[bytes], bytes | None]) -> Recovery:
    """It must not refer to `mismatch`, which holds the served bytes."""
    return Recovery(partial(_recovered, mismatch.context.capture.blobs, mismatch.read.digest, undo))


def _recovered(blobs: Blobs, digest: str | None, undo: Callable[[bytes], bytes | None]) -> bytes | None:
    return undo(blobs.get(digest) or b"")
