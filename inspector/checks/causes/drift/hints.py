"""Likely causes of a mismatch whose listed bytes are unknown."""

from inspector.checks.causes.drift.mismatch import Mismatch
from inspector.checks.causes.drift.other_revision import likely_stale
from inspector.checks.causes.drift.reversible.change import SAME_BYTES, split_frontmatter
from inspector.checks.causes.drift.reversible.transfer import frontmatter_removed
from inspector.model.results.findings import Cause
from inspector.model.text import count


def likely_cause(mismatch: Mismatch) -> Cause | None:
    if mismatch.is_served_untouched:
        return likely_stale("Only the listing disagrees.")
    served = mismatch.served
    gap = 0
    if mismatch.row.size is not None:
        gap = mismatch.row.size - len(served)

    if mismatch.is_skill_file and served and gap >= 0 and not split_frontmatter(served):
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
