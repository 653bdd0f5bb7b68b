"""Mismatches in which one file has taken the place of another."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.context import Catalog
from inspector.model import uris
from inspector.model.results.findings import Cause


@dataclass(frozen=True)
class _Failing:
    uris: frozenset[str]
    served: Counter[str | None]  # how many of them are served with each digest


def _failing(catalog: Catalog) -> _Failing:
    reads = [mismatch.read for mismatch in mismatches_in(catalog)]
    return _Failing(frozenset(read.uri for read in reads), Counter(read.digest for read in reads))


def bytes_of_another_file(mismatch: Mismatch) -> Cause | None:
    """The other story is that someone copied that file over this one."""
    catalog = mismatch.context.catalog
    other = _other(mismatch, catalog.listed_with.get(mismatch.read.digest))
    if other is None or not mismatch.read.size or mismatch.served_is_authored:
        return None
    failing = catalog.once(_failing)
    is_no_copy = (
        mismatch.is_skill_file
        or _name(other) == uris.SKILL_FILE
        or PurePosixPath(_name(other)).suffix != PurePosixPath(_name(mismatch.row.uri)).suffix
        or mismatch.digest_on_disk is not None
    )
    is_pattern = other in failing.uris or failing.served[mismatch.read.digest] > 1
    # Skills often hold copies of one file, such as a licence, which are brought up to date together.
    is_namesake = _name(other) == _name(mismatch.row.uri)
    return Cause(
        "wrong-file",
        f"The server sends the bytes of {other}",
        is_no_copy or (is_pattern and not is_namesake),
        "Look files up by their whole URI; check for a cache or a loop that keeps the last file.",
        "They have its listed digest.",
    )


def digest_of_another_file(mismatch: Mismatch) -> Cause | None:
    """The other story is that this file began as a copy of that one, and was edited."""
    catalog = mismatch.context.catalog
    other = _other(mismatch, catalog.served_with.get(mismatch.row.digest))
    if other is None or mismatch.row.size == 0:
        return None
    summary = f"The listed digest is that of {other}"
    fix = "Compute each row from its own file; check for a map keyed by file name, or a shifted index."
    has_own_size = mismatch.row.size != len(catalog.capture.blobs.get(mismatch.row.digest) or b"")
    if has_own_size or other in catalog.once(_failing).uris:
        return Cause("wrong-file", summary, True, fix, "Its bytes hash to it.")
    proof = "Its bytes hash to it, and the size is its size too: this file may have been a copy of it."
    return Cause("wrong-file", summary, False, f"If you edited a copy, rebuild the listing. {fix}", proof)


def _other(mismatch: Mismatch, uri: str | None) -> str | None:
    if uri is None or uris.canonical(uri) == uris.canonical(mismatch.row.uri):
        return None
    return uri


def _name(uri: str) -> str:
    return uris.segments(uri)[-1]
