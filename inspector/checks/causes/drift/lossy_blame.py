"""Whether a rewrite that fits a file was the server's doing, or only looks like an edit that someone made."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from pathlib import PurePosixPath

from inspector.checks.causes.drift.lossy import Pattern, Replay, RewriteStep, replay
from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.causes.read_stats import survey_of
from inspector.checks.context import Catalog
from inspector.model import uris
from inspector.model.limits import MIB
from inspector.model.results.findings import Cause, joined
from inspector.model.text import count

_MOST_WITNESSES = 500


def replay_of(mismatch: Mismatch) -> Replay | None:
    """`None` also where the source shows that someone wrote the served bytes."""
    if mismatch.served_is_authored:
        return None
    if mismatch.row.digest in mismatch.context.catalog.private_digests:
        return None
    return mismatch.context.catalog.once(_replay, mismatch.row.digest, mismatch.read.digest)


def _replay(catalog: Catalog, old: str | None, new: str | None) -> Replay | None:
    before = catalog.capture.blobs.get(old)
    if before is None:
        return None
    return replay(before, catalog.capture.blobs.get(new) or b"")


def rewrite_cause(mismatch: Mismatch) -> Cause | None:
    """Proven where the source folder or git has the listed bytes, and no other file speaks against it."""
    found = replay_of(mismatch)
    if found is None:
        return None
    fit = found.fit
    if fit.is_mechanical:
        return joined(found.rewrites, fit.detail)
    catalog = mismatch.context.catalog
    last = found.rewrites[-1]
    alike = len(catalog.once(_rewritten_alike).get((last, fit.mark), ())) - 1
    has_source = mismatch.listed_is_authored
    if fit.is_weak and not (has_source and (alike > 0 or fit.is_suggestive)):
        return None

    if not has_source:
        return joined(found.rewrites, f"{fit.detail} An edit could have done the same.", proven=False)
    spared = catalog.once(_spared, last, fit.mark, _kind(mismatch.row.uri))
    if spared and fit.is_weak and not fit.is_suggestive:
        return None
    if spared:
        return joined(found.rewrites, f"{fit.detail} But {spared} is served unchanged.", proven=False)
    if alike > 0:
        return joined(found.rewrites, f"{fit.detail} The same holds for {count(alike, 'other file')}.")
    if fit.is_weak:
        proof = f"{fit.detail} No other file shows it, so this may be another revision."
        return joined(found.rewrites, proof, proven=False)
    return joined(found.rewrites, fit.detail)


def rewrite_of_disk(mismatch: Mismatch) -> Cause | None:
    """For a stale row of a file that the server rewrites as well, so that rebuilding would not be enough."""
    on_disk = mismatch.digest_on_disk
    if on_disk in (None, mismatch.row.digest) or mismatch.served_is_authored:
        return None
    found = mismatch.context.catalog.once(_replay, on_disk, mismatch.read.digest)
    if found is None or found.fit.is_weak:
        return None
    return joined(found.rewrites, "Doing that to the file on disk gives the served bytes.")


def _rewritten_alike(catalog: Catalog) -> Mapping[tuple[RewriteStep | Pattern, bytes], set[str | None]]:
    """The listed digests, since copies of one file are one witness."""
    digests = defaultdict(set)
    for mismatch in mismatches_in(catalog):
        found = replay_of(mismatch)
        if found:
            digests[found.rewrites[-1], found.fit.mark].add(mismatch.row.digest)
    return digests


def _kind(uri: str) -> str:
    """A server often rewrites only SKILL.md, or only Markdown."""
    name = uris.segments(uri)[-1]
    if name == uris.SKILL_FILE:
        return name
    return PurePosixPath(name).suffix.lower()


def _spared(catalog: Catalog, rewrite: RewriteStep | Pattern, mark: bytes, kind: str) -> str | None:
    """A verified file of this kind that the rewrite would have changed."""
    for uri, digest in catalog.once(_witnesses, kind):
        if rewrite.would_change(catalog.capture.blobs.get(digest) or b"", mark):
            return uri
    return None


def _witnesses(catalog: Catalog, kind: str) -> list[tuple[str, str | None]]:
    witnesses = []
    budget = 8 * MIB
    for file in islice(
        (file for file in survey_of(catalog).working if _kind(file.uri) == kind), _MOST_WITNESSES
    ):
        row = file.skill.entry.row_for(file.uri)
        size = file.read.size or 0
        if row and row.digest == file.read.digest and size <= budget:
            budget -= size
            witnesses.append((file.uri, file.read.digest))
    return witnesses
