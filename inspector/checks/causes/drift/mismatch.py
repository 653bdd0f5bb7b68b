"""A file whose served bytes do not match the listed digest, and what is known of both versions."""

import base64
import contextlib
import re
from collections.abc import Iterator
from functools import cached_property

from inspector.checks.context import Catalog, SkillContext
from inspector.model.evidence.commits import Trace
from inspector.model.evidence.edits import EditSearch, search_key
from inspector.model.evidence.entry import ManifestRow
from inspector.model.evidence.replies import Read
from inspector.model.frozen import frozen


@frozen
class Mismatch:
    context: SkillContext
    row: ManifestRow
    read: Read

    @cached_property
    def served(self) -> bytes:
        return self.context.capture.blobs.get(self.read.digest) or b""

    @property
    def listed(self) -> bytes:
        """The listed hash as bytes, whichever notation it was written in."""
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

    @property
    def search_key(self) -> str:
        return search_key(self.read.digest, self.row.digest, self.row.size)

    @property
    def edit_search(self) -> EditSearch | None:
        return self.context.capture.edit_searches.get(self.search_key)

    @property
    def is_skill_file(self) -> bool:
        return self.row.uri == self.context.skill_file

    @property
    def digest_on_disk(self) -> str | None:
        row = self.context.on_disk.get(self.context.entry.path_of(self.row.uri))
        if row is None:
            return None
        return row.digest

    @property
    def listed_in_git(self) -> Trace | None:
        git = self.context.capture.git
        if git is None:
            return None
        return git.listed.get(self.row.uri)

    @property
    def served_in_git(self) -> Trace | None:
        git = self.context.capture.git
        if git is None:
            return None
        return git.served.get(self.row.uri)

    @property
    def served_is_authored(self) -> bool:
        """Whether the disk or git has the served bytes for this file, so that an author wrote them."""
        return self.digest_on_disk == self.read.digest or self.served_in_git is not None

    @property
    def is_served_untouched(self) -> bool:
        """Whether the source shows that the server sends the file unchanged, so the listing is wrong."""
        if self.digest_on_disk == self.read.digest:
            return True
        # If the source has the listed bytes too, a server's change may have recreated an old version.
        trace = self.served_in_git
        return trace is not None and not trace.is_converted and not self.listed_is_authored

    @property
    def listed_is_authored(self) -> bool:
        return self.digest_on_disk == self.row.digest or self.listed_in_git is not None

    @property
    def listed_was_served(self) -> str | None:
        """A phrase that says when the listed bytes were served, if an earlier capture has them."""
        return self.context.capture.recovered.get(self.row.uri)

    def stored_listed_bytes(self) -> bytes | None:
        """Return the listed bytes, if the disk, git, an earlier capture or another file has them."""
        if self.row.digest in self.context.catalog.private_digests:
            return None
        return self.context.capture.blobs.get(self.row.digest)


def mismatches_in(catalog: Catalog) -> Iterator[Mismatch]:
    """Yield the mismatches one at a time, since each caches its file's bytes."""
    for skill in catalog.capture.selected_skills():
        context = None
        rows = {row.uri: row for row in reversed(skill.entry.rows)}
        for uri, read in skill.reads.items():
            row = rows.get(uri)
            if row and read.digest and row.digest not in (None, read.digest):
                context = context or SkillContext(skill, catalog)
                yield Mismatch(context, row, read)
