"""Explains a wrong size with a right digest, by finding what the server counted instead of bytes."""

import json
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator

from inspector.checks.causes.drift.reversible.change import split_frontmatter
from inspector.checks.causes.read_stats import ReadStats
from inspector.checks.context import Catalog
from inspector.model.results.findings import Cause
from inspector.model.text import count

_FIX = (
    "List the number of bytes that the digest covers: `Buffer.byteLength` in Node,"
    " `len(data)` of the bytes in Python, the length of the byte array in C#, Go and Java."
)


def _measures(content: bytes) -> Iterator[tuple[str, int, bool]]:
    """Yield what may have been counted, the count, and whether a match is more than coincidence."""
    size = len(content)
    text = content.decode(errors="replace")
    units = len(text.encode("utf-16-le")) // 2
    returns = content.count(b"\r\n")
    bare_newlines = content.count(b"\n") - returns
    yield "characters, not bytes", len(text), True
    yield "UTF-16 code units, as a string's length does in JavaScript, C# and Java", units, True
    yield "the base64 of the file", (size + 2) // 3 * 4, True
    yield "the bytes of the text as UTF-16", 2 * units, True
    yield "the file with CRLF line endings", size + bare_newlines, bare_newlines > 1
    yield "the file with LF line endings", size - returns, returns > 1
    yield "characters after CRLF became LF", len(text) - returns, True
    yield "the file without its byte order mark", len(content.removeprefix(BOM_UTF8)), True
    parts = split_frontmatter(content)
    if parts:
        yield "the body, without the frontmatter", len(parts[1]), True
        yield "the body, without the frontmatter", len(parts[1].strip()), True
    yield "the text as a JSON string", len(json.dumps(text, ensure_ascii=False).encode()), size > 16
    yield "hex digits, two for each byte", 2 * size, True
    yield "bits", 8 * size, True
    yield "whole disk blocks of 4,096 bytes", -(-size // 4096) * 4096, True
    yield "nothing: the field was left at 0", 0, False
    yield "the file with a byte order mark", size + len(BOM_UTF8), False
    yield "the text after trimming", len(content.strip()), False
    yield "kilobytes", round(size / 1024), False


def explain_size(catalog: Catalog, content: bytes, listed: int) -> Cause | None:
    """Among the measures that produce the listed size, return the one that explains the most files."""
    fits = _fits(content, listed)
    if not fits:
        return None
    support, proven_elsewhere = catalog.once(_support)
    what = max(fits, key=support.__getitem__)
    proof = f"That count is {listed:,}, as listed."
    if support[what] > 1:
        proof += f" It fits {count(support[what] - 1, 'other file')} too."
    summary = f"The content is right; the size counts {what}"
    proven = fits[what] or what in proven_elsewhere
    return Cause("size-counted-wrongly", summary, proven, _FIX, proof, same_content=True)


def _fits(content: bytes, listed: int) -> dict[str, bool]:
    return {what: is_proof for what, number, is_proof in _measures(content) if number == listed}


def _support(catalog: Catalog) -> tuple[Counter[str], set[str]]:
    """Return how many files each measure fits, and the measures that some file proves."""
    support: Counter[str] = Counter()
    proven: set[str] = set()
    for file in catalog.once(ReadStats).working:
        row = file.skill.entry.row_for(file.uri)
        if row and row.digest == file.read.digest and row.size is not None and row.size != file.read.size:
            fits = _fits(catalog.capture.blobs.get(row.digest) or b"", row.size)
            support.update(fits.keys())
            proven.update(what for what in fits if fits[what])
    return support, proven
