"""Mismatches in which one file has taken the place of another."""

from collections import Counter
from pathlib import PurePosixPath

from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.context import Catalog
from inspector.model import uris
from inspector.model.results.findings import Cause


def _mismatched_uris(catalog: Catalog) -> set[str]:
    return {mismatch.read.uri for mismatch in mismatches_in(catalog)}


def _served_digests(catalog: Catalog) -> Counter[str | None]:
    """Count the mismatched files that are served with each digest."""
    return Counter(mismatch.read.digest for mismatch in mismatches_in(catalog))


def bytes_of_another_file(mismatch: Mismatch) -> Cause | None:
    """Detect that another file's bytes are served. Not proven if that file may have been copied here."""
    catalog = mismatch.context.catalog
    other = _other(mismatch, catalog.listed_with.get(mismatch.read.digest))
    if other is None or not mismatch.read.size or mismatch.served_is_authored:
        return None
    cannot_be_a_copy = (
        mismatch.is_skill_file
        or _name(other) == uris.SKILL_FILE
        or PurePosixPath(_name(other)).suffix != PurePosixPath(_name(mismatch.row.uri)).suffix
        or mismatch.digest_on_disk is not None
    )
    is_pattern = (
        other in catalog.once(_mismatched_uris) or catalog.once(_served_digests)[mismatch.read.digest] > 1
    )
    # Skills often contain copies of one file, such as a licence, which are updated together.
    has_same_name = _name(other) == _name(mismatch.row.uri)
    is_proven = cannot_be_a_copy or (is_pattern and not has_same_name)
    # With the listed size, the two files may be identical, and only this one's digest wrong.
    if mismatch.row.size == mismatch.read.size and mismatch.digest_on_disk is None:
        is_proven = is_proven and mismatch.row.digest in catalog.served_with
    return Cause(
        "wrong-file",
        f"The file has the bytes of {other}",
        is_proven,
        "Look files up by their whole URI; check for a cache or a loop that keeps the last file.",
        "The served bytes match that file's listed digest.",
        quotes=True,
    )


def digest_of_another_file(mismatch: Mismatch) -> Cause | None:
    """Detect that another file's digest is listed. Not proven if this file may be an edited copy of it."""
    catalog = mismatch.context.catalog
    other = _other(mismatch, catalog.served_with.get(mismatch.row.digest))
    if other is None or mismatch.row.size == 0:
        return None
    summary = f"The listed digest is that of {other}"
    fix = "Compute each digest from its own file; check for a map keyed by file name, or a shifted index."
    has_own_size = mismatch.row.size != len(catalog.capture.blobs.get(mismatch.row.digest) or b"")
    proof = "That file's bytes match the listed digest."
    if has_own_size or other in catalog.once(_mismatched_uris):
        return Cause("wrong-file", summary, True, fix, proof, quotes=True)
    proof += " Its size matches too, so this file may have been a copy of it."
    fix = f"If you edited a copy, rebuild the listing. {fix}"
    return Cause("wrong-file", summary, False, fix, proof, quotes=True)


def _other(mismatch: Mismatch, uri: str | None) -> str | None:
    """Return the URI, unless it is that of the mismatched file itself."""
    if uri is None or uris.canonical(uri) == uris.canonical(mismatch.row.uri):
        return None
    return uri


def _name(uri: str) -> str:
    return uris.segments(uri)[-1]
