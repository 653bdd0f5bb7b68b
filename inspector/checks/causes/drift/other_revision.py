"""Mismatches in which the listed and the served bytes are two versions of the file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.checks.causes.definition import combined
from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.causes.drift.reversible.change import SAME_BYTES, ReversibleChange
from inspector.checks.causes.drift.reversible.search import undo
from inspector.checks.context import Catalog
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Kind
from inspector.model.evidence.commits import Commit, Trace
from inspector.model.evidence.edits import Splice, undo_splices
from inspector.model.results.findings import Cause
from inspector.model.text import count, shorten

_FIX_STALE = (
    "Rebuild the listing whenever a file changes, in the same step that deploys the file."
    " If the digest stays the same, hash the file's raw bytes, with no change to the text."
)
_FIX_DEPLOY = "Deploy the files and the listing together, and clear any cache between them."
_MAX_PLACES = 3


def known_revision(mismatch: Mismatch) -> Cause | None:
    """Return the cause if the source folder, git or an earlier capture has the listed bytes."""
    if mismatch.digest_on_disk == mismatch.row.digest:
        return _served_copy_differs(mismatch)
    if mismatch.listed_in_git:
        return _built_from(mismatch, mismatch.listed_in_git)
    if mismatch.listed_was_served:
        return _served_earlier(mismatch)
    return None


def likely_stale(detail: str) -> Cause:
    """Return a likely `stale-manifest`, for a file that matches the source but has no known old version."""
    summary = "The manifest is stale: the server sends the file as it is in the source"
    return Cause("stale-manifest", summary, False, _FIX_STALE, detail)


def blame_listing(mismatch: Mismatch, changes: Sequence[ReversibleChange], proof: str) -> Cause:
    """Return the cause when the served file matches the source, and known changes lead to the listed digest.

    Either the file was edited after it was listed, or the code that lists it changes the text first.
    """
    hashed = undo(changes, mismatch.listed, mismatch.served) or b""
    # A stale manifest would have the old size as well.
    has_current_size = mismatch.row.size == mismatch.read.size != len(hashed)
    if has_current_size or any(change.blames_listing for change in changes):
        return combined([_as_listing_change(change) for change in changes], proof)
    if mismatch.listed_was_served:
        return _served_earlier(mismatch)
    return likely_stale(f"{proof} The file was edited since, or the code that lists it makes that change.")


def _as_listing_change(change: ReversibleChange) -> ReversibleChange:
    if change.blames_listing:
        return change
    return replace(change, summary=f"The listing hashed the file {change.hashed}", fix=SAME_BYTES)


def _served_earlier(mismatch: Mismatch) -> Cause:
    summary = "The manifest is stale: the file changed, but its digest was not updated"
    proof = f"The listed bytes were served {mismatch.listed_was_served}."
    return Cause("stale-manifest", summary, True, _FIX_STALE, proof)


def _served_copy_differs(mismatch: Mismatch) -> Cause:
    summary = "The listing matches the source folder; the server sends another version of the file"
    proof = "The file on disk has the listed digest."
    if mismatch.served_in_git:
        proof += f" The served bytes are those of {describe_trace(mismatch.served_in_git)}."
    return Cause("served-copy-differs", summary, True, _FIX_DEPLOY, proof)


def _built_from(mismatch: Mismatch, listed: Trace) -> Cause:
    proof = f"The file has the listed digest in {describe_trace(listed, in_short=True)}."
    if listed.is_converted:
        proof = f"With its line endings converted, {proof[0].lower()}{proof[1:]}"
    served = mismatch.served_in_git
    if served:
        proof += f" The served bytes are those of {served.phrase}."
    elif mismatch.digest_on_disk == mismatch.read.digest:
        proof += " The served bytes are those on disk, which are not committed."
    is_site = mismatch.context.shared.kind is Kind.SITE
    summary = f"The {'index' if is_site else 'listing'} was built from {listed.phrase}"
    if served and _is_older(served.commit, listed.commit):
        summary += f"; the {'site' if is_site else 'server'} sends an older file"
        return Cause("served-copy-differs", summary, True, _FIX_DEPLOY, proof, quotes=True)
    return Cause("stale-manifest", summary, True, _FIX_STALE, proof, quotes=True)


def _is_older(one: Commit | None, other: Commit | None) -> bool:
    """Return whether commit `one` is older. Prefer history order, since a rebase can disorder the dates."""
    if one is None or other is None:
        return False
    if one.behind is not None and other.behind is not None:
        return one.behind > other.behind
    return one.date < other.date


def describe_trace(trace: Trace, *, in_short: bool = False) -> str:
    commit = trace.commit
    if commit is None:
        return trace.phrase
    name = commit.phrase
    if in_short:
        name = commit.short_id
    return f"{name} (“{shorten(commit.subject, 72)}”, {commit.date:%Y-%m-%d})"


def what_was_not_searched(mismatch: Mismatch) -> Iterator[str]:
    """Yield a sentence for each search for the listed bytes that stopped early."""
    search = mismatch.edit_search
    if search and search.ending:
        yield search.ending
    git = mismatch.context.capture.git
    if git and git.gap and not mismatch.listed_in_git:
        yield git.gap


def found_splices(mismatch: Mismatch) -> Sequence[Splice]:
    """Return the edit that the search found. It is checked again, since a snapshot may have been altered."""
    search = mismatch.edit_search
    if search is None or not search.splices:
        return ()
    if digest_of(undo_splices(mismatch.served, search.splices)) != f"sha256:{mismatch.listed.hex()}":
        return ()
    return search.splices


def found_edit(mismatch: Mismatch, splices: Sequence[Splice]) -> Cause:
    """Return the cause for an edit. It says who made the edit only if the source shows that."""
    where = _lines(mismatch.served, splices)
    if any(splice.old for splice in splices):
        name = "text-changed"
        summary = "The text was changed after the digest was computed"
        proof = f"With the old text {where}, the file has the listed digest."
    else:
        name = "text-added"
        summary = "Text was added after the digest was computed"
        added = sum(splice.end - splice.start for splice in splices)
        proof = f"Without {count(added, 'byte')} {where}, the file has the listed digest."
        others = mismatch.context.catalog.once(_added_texts)[_added_text(mismatch, splices)] - 1
        if others > 0:
            proof += f" The same text was added to {count(others, 'other file')}."
    if mismatch.served_is_authored:
        return Cause(name, summary, True, _FIX_STALE, f"{proof} The source has the edit too.")
    fix = "If you edited the file, rebuild the listing. If the server changes the text, hash it after that."
    return Cause(name, summary, True, fix, proof)


def _lines(served: bytes, splices: Sequence[Splice]) -> str:
    places = []
    for splice in splices[:_MAX_PLACES]:
        first = served.count(b"\n", 0, splice.start) + 1
        last = first + served.count(b"\n", splice.start, max(splice.start, splice.end - 1))
        if first == last:
            places.append(f"line {first:,}")
        else:
            places.append(f"lines {first:,} to {last:,}")
    places = list(dict.fromkeys(places))
    if len(splices) > _MAX_PLACES:
        places.append(count(len(splices) - _MAX_PLACES, "more place"))
    return "in " + " and ".join(places)


def _added_text(mismatch: Mismatch, splices: Sequence[Splice]) -> str:
    return digest_of(b"".join(mismatch.served[splice.start : splice.end] for splice in splices).strip())


def _added_texts(catalog: Catalog) -> Counter[str]:
    texts: Counter[str] = Counter()
    for mismatch in mismatches_in(catalog):
        search = mismatch.edit_search
        if search and search.splices and not any(splice.old for splice in search.splices):
            texts[_added_text(mismatch, search.splices)] += 1
    return texts
