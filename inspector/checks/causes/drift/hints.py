"""Likely causes of a mismatch whose listed bytes are unknown."""

import re

from inspector.checks.causes.drift.mismatch import Mismatch
from inspector.checks.causes.drift.other_revision import likely_stale
from inspector.checks.causes.drift.reversible.change import SAME_BYTES, split_frontmatter
from inspector.checks.causes.drift.reversible.transfer import frontmatter_removed
from inspector.model.evidence.blobs import WELL_FORMED
from inspector.model.results.findings import Cause
from inspector.model.text import count, shorten


def stand_in(mismatch: Mismatch, server_sends: str = "server sends") -> Cause | None:
    """Return the cause if the served bytes are plainly not a version of the file, but a page or a path."""
    start = mismatch.served[:300].strip()
    may_be_html = re.search(
        r"(?i)htm|\.(j2|jinja2?|hbs|ejs|erb|php|njk|te?mpl\w*|tpl|txt)$", mismatch.row.uri
    )
    if re.match(rb"(?i)<!doctype html|<html", start) and not may_be_html:
        fix = "If the server fetches the file, use its raw URL, and check the status and the content type."
        summary = f"The {server_sends} a web page, such as an error or a login page, instead of the file"
        return Cause("web-page", summary, False, fix, "The content is an HTML document.")
    if re.fullmatch(rb"\.{0,2}/[\w./-]+\.\w+", start) and len(mismatch.served) != mismatch.row.size:
        fix = "Read the file at that path. A bundler's import, or git without `core.symlinks`, gives a path."
        proof = f"The whole content is {shorten(start.decode(), 120)}."
        return Cause("path-as-content", f"The {server_sends} a path instead of the file", False, fix, proof)
    return None


def likely_cause(mismatch: Mismatch) -> Cause | None:
    if not WELL_FORMED.fullmatch(mismatch.row.digest or "") and mismatch.row.size == mismatch.read.size:
        return None  # nothing suggests that the content differs
    if mismatch.is_served_untouched:
        return likely_stale("Only what is listed disagrees.")
    if cause := stand_in(mismatch):
        return cause
    served = mismatch.served
    gap = 0
    if mismatch.row.size is not None:
        gap = mismatch.row.size - len(served)

    room = 2 * len(str(mismatch.context.entry.frontmatter)) + 100  # the most that it takes as YAML
    if mismatch.is_skill_file and served and 0 <= gap <= room and not split_frontmatter(served):
        return frontmatter_removed(None).cause("The served file has no frontmatter.", proven=False)
    lost = served.count("\ufffd".encode())
    if lost and not mismatch.read.as_blob:
        summary = "Bytes that are not UTF-8 were lost when the server decoded the file as text"
        proof = f"The text has {count(lost, 'replacement character')} (U+FFFD), so it cannot be restored."
        return Cause(
            "lossy-decoding",
            summary,
            False,
            "Read the file as bytes, never as text, and send those as a blob.",
            proof,
        )
    if not served:
        fix = (
            "Check that the file is deployed, and that hashing it did not consume the stream that you serve."
        )
        return Cause("empty-read", "The server sends an empty file", False, fix, "No bytes were served.")
    lines = served.count(b"\n")
    gap_of_other_endings = lines
    if served.count(b"\r\n") == lines:
        gap_of_other_endings = -lines
    if lines > 1 and gap == gap_of_other_endings:
        summary = "The line endings differ, and so does something else"
        proof = f"The sizes differ by one byte for each of the {lines:,} lines."
        return Cause("line-endings", summary, False, SAME_BYTES, proof)
    if gap > 0 and len(served) >= 1024 and len(served).bit_count() == 1:
        fix = "Read the stream to its end; one call to read may return only a part."
        proof = f"Exactly {len(served):,} bytes were served."
        return Cause("truncated", "The file is truncated", False, fix, proof)
    return None
