"""Finds content in git by its digest, by hashing each candidate version."""

from collections.abc import Collection, Mapping

from inspector.model import limits
from inspector.model.evidence.blobs import digest_of
from inspector.model.text import show_size
from inspector.sources.git import objects
from inspector.sources.git.repository import Repository
from inspector.store.blobs import TemporaryBlobs

_PARTIAL = "The clone is partial, and the versions that git has not downloaded were not searched."
_NOT_DOWNLOADED = "Git LFS has a listed version that is not downloaded; `git lfs fetch --all` gets it."


class DigestSearch:
    """A search for file contents by digest. Results stay out of the capture, since some may be private."""

    def __init__(self, repository: Repository) -> None:
        self.contents = TemporaryBlobs()
        self.blob_of: dict[str, str] = {}  # by digest
        self.gaps: list[str] = []
        self._repository = repository

    def search(self, wanted: Mapping[str, set[str]]) -> None:
        """Hash blobs until all digests are found. `wanted` has each blob's possible digests, best first."""
        sizes = objects.blob_sizes(self._repository, wanted)
        chosen = _within_limits(sizes)
        missing = set().union(*wanted.values())
        for blob, stored in objects.read_blobs(self._repository, chosen):
            digests = wanted[blob] & missing
            for content in self._checkout_variants(stored, digests):
                digest = digest_of(content)
                if digest in digests:
                    self.contents.put(content)
                    self.blob_of[digest] = blob
                    missing.discard(digest)
            if not missing:
                return
        if len(sizes) < len(wanted) and self._repository.is_partial:
            self.gaps.append(_PARTIAL)
        if len(chosen) < len(sizes):
            limit = show_size(limits.GIT_SEARCH_BYTES)
            self.gaps.append(f"Some versions were not searched: too large, or over {limit} in total.")

    def _checkout_variants(self, stored: bytes, digests: Collection[str]) -> list[bytes]:
        """Return the contents that a checkout could produce from a blob."""
        if not digests:
            return []
        pointed_to = objects.lfs_digest(stored)
        if pointed_to and pointed_to in digests:
            content = objects.lfs_content(self._repository, pointed_to)
            if content is not None:
                return [content]
            self.gaps.append(_NOT_DOWNLOADED)
        return [stored, *objects.with_other_line_endings(stored)]


def _within_limits(sizes: Mapping[str, int]) -> dict[str, int]:
    chosen = {}
    left = limits.GIT_SEARCH_BYTES
    for blob, size in sizes.items():
        if size <= min(left, limits.MESSAGE_BYTES):
            chosen[blob] = size
            left -= size
    return chosen
