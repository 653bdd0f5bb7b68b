"""Decides whether the server really rewrote a file, or an author's edit only looks like a known rewrite."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from pathlib import PurePosixPath

from inspector.checks.causes.definition import combined
from inspector.checks.causes.drift.lossy.patterns import Pattern
from inspector.checks.causes.drift.lossy.replay import Replay, replay
from inspector.checks.causes.drift.lossy.steps import RewriteStep
from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.causes.read_stats import ReadStats
from inspector.checks.context import Catalog
from inspector.model import uris
from inspector.model.limits import MIB
from inspector.model.results.findings import Cause
from inspector.model.text import count

_MAX_VERIFIED_FILES = 500


def replay_of(mismatch: Mismatch) -> Replay | None:
    """Return rewrites that produce the served bytes, unless the source shows that an author wrote those."""
    if mismatch.served_is_authored or mismatch.row.digest in mismatch.context.catalog.private_digests:
        return None
    return mismatch.context.catalog.once(_replay, mismatch.row.digest, mismatch.read.digest)


def _replay(catalog: Catalog, old: str | None, new: str | None) -> Replay | None:
    before = catalog.capture.blobs.get(old)
    if before is None:
        return None
    return replay(before, catalog.capture.blobs.get(new) or b"")


def rewrite_cause(mismatch: Mismatch) -> Cause | None:
    """Return the known rewrite that fits a mismatch. It is proven only if an edit is ruled out."""
    found = replay_of(mismatch)
    if found is None:
        return None
    fit = found.fit
    if fit.is_mechanical:
        return combined(found.rewrites, fit.detail)
    catalog = mismatch.context.catalog
    last = found.rewrites[-1]
    alike = len(catalog.once(_rewritten_alike).get((last, fit.signature), ())) - 1
    has_source = mismatch.listed_is_authored
    if fit.is_weak and not (has_source and (alike > 0 or fit.is_suggestive)):
        return None

    if not has_source:
        return combined(found.rewrites, f"{fit.detail} An edit could have done the same.", proven=False)
    unchanged = catalog.once(_unchanged_file, last, fit.signature, _file_type(mismatch.row.uri))
    if unchanged and fit.is_weak and not fit.is_suggestive:
        return None
    if unchanged:
        return combined(found.rewrites, f"{fit.detail} But {unchanged} is served unchanged.", proven=False)
    if alike > 0:
        return combined(found.rewrites, f"{fit.detail} The same is true of {count(alike, 'other file')}.")
    if fit.is_weak:
        proof = f"{fit.detail} No other file shows it, so this may be another revision."
        return combined(found.rewrites, proof, proven=False)
    return combined(found.rewrites, fit.detail)


def rewrite_of_disk(mismatch: Mismatch) -> Cause | None:
    """Find a rewrite from the file on disk to the served bytes, which a rebuilt manifest would not fix."""
    on_disk = mismatch.digest_on_disk
    if on_disk in (None, mismatch.row.digest) or mismatch.served_is_authored:
        return None
    found = mismatch.context.catalog.once(_replay, on_disk, mismatch.read.digest)
    if found is None or found.fit.is_weak:
        return None
    return combined(found.rewrites, "Applying this to the file on disk produces the served bytes.")


def _rewritten_alike(catalog: Catalog) -> Mapping[tuple[RewriteStep | Pattern, bytes], set[str | None]]:
    """Group mismatched files by rewrite. Files are identified by listed digest, so that copies count once."""
    digests = defaultdict(set)
    for mismatch in mismatches_in(catalog):
        found = replay_of(mismatch)
        if found:
            digests[found.rewrites[-1], found.fit.signature].add(mismatch.row.digest)
    return digests


def _file_type(uri: str) -> str:
    """Return "SKILL.md" or the file's extension. A server often rewrites only SKILL.md, or only Markdown."""
    name = uris.segments(uri)[-1]
    if name == uris.SKILL_FILE:
        return name
    return PurePosixPath(name).suffix.lower()


def _unchanged_file(
    catalog: Catalog, rewrite: RewriteStep | Pattern, signature: bytes, file_type: str
) -> str | None:
    """Return a verified file of this type that the rewrite would have changed."""
    for uri, digest in catalog.once(_verified_files, file_type):
        if rewrite.would_change(catalog.capture.blobs.get(digest) or b"", signature):
            return uri
    return None


def _verified_files(catalog: Catalog, file_type: str) -> list[tuple[str, str | None]]:
    verified = []
    budget = 8 * MIB
    files = (file for file in catalog.once(ReadStats).working if _file_type(file.uri) == file_type)
    for file in islice(files, _MAX_VERIFIED_FILES):
        row = file.skill.entry.row_for(file.uri)
        size = file.read.size or 0
        if row and row.digest == file.read.digest and size <= budget:
            budget -= size
            verified.append((file.uri, file.read.digest))
    return verified
