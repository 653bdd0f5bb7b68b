"""The commits in the source folder's git history that match what a server lists and serves."""

from collections.abc import Mapping
from dataclasses import field
from datetime import datetime

from inspector.model.frozen import frozen
from inspector.model.text import count


@frozen(slots=True)
class Commit:
    id: str  # the full hash
    subject: str
    date: datetime
    behind: int | None = None  # how many commits HEAD is ahead of it; `None` if HEAD does not contain it
    ref: str | None = None  # a branch, tag or stash that contains it, if HEAD does not

    @property
    def short_id(self) -> str:
        return self.id[:7]

    @property
    def phrase(self) -> str:
        """A description such as "commit 3f2a1c9, 4 commits ago"."""
        if self.behind == 0:
            return f"commit {self.short_id}, which is HEAD"
        if self.behind:
            return f"commit {self.short_id}, {count(self.behind, 'commit')} ago"
        if self.ref:
            return f"commit {self.short_id}, in {self.ref}"
        return f"commit {self.short_id}"


@frozen(slots=True)
class Trace:
    """The commit in which one version of a file was found, or git's index."""

    commit: Commit | None  # preferably one that matches all files, else the newest; `None` for the index
    is_converted: bool = False  # git's copy has other line endings, which a checkout may convert

    @property
    def phrase(self) -> str:
        if self.commit is None:
            return "git's index"
        return self.commit.phrase


@frozen(slots=True)
class Revision:
    """The commit that best matches all listed files together, or all served files."""

    commit: Commit
    files: int  # how many were compared
    differing: int = 0  # how many of `files` are missing from the commit or differ
    is_uncommitted: bool = False  # the commit is HEAD, and each differing file matches the disk
    converted: int = 0  # how many files have other line endings in the commit
    omitted: int = 0  # files that the commit and the disk have, but the server does not

    @property
    def phrase(self) -> str:
        """A description such as "commit 3f2a1c9, which is HEAD, with 2 files uncommitted"."""
        if self.differing and not self.is_uncommitted:
            matching = f"{self.files - self.differing:,} of {count(self.files, 'file')}"
            return f"no single commit matches; the closest, with {matching}, is {self.commit.phrase}"
        parts = [self.commit.phrase]
        if self.differing:
            parts.append(f"with {count(self.differing, 'file')} uncommitted")
        if self.omitted:
            parts.append(f"without {self.omitted:,} of its files")
        if self.converted:
            parts.append(f"with other line endings in {count(self.converted, 'file')}")
        return ", ".join(parts)


@frozen
class GitTraces:
    """Traces by listed URI, for the files on which the disk, the listing and the server disagree.

    The bytes of each listed version are in the capture's blobs, unless they contain a credential.
    """

    listed: Mapping[str, Trace] = field(default_factory=dict)
    served: Mapping[str, Trace] = field(default_factory=dict)
    gap: str | None = None  # a sentence on why the search may have missed a version
    manifest: Revision | None = None
    serving: Revision | None = None

    @property
    def served_commit(self) -> Commit | None:
        """The commit that has every served file, if one does."""
        if self.serving is None or self.serving.differing:
            return None
        return self.serving.commit
