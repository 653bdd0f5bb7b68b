"""Rewrites that can be computed from the file alone, in the order in which a server would apply them."""

import contextlib
import re
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator

from inspector.checks.causes.definition import CauseDefinition, CauseTable
from inspector.checks.causes.drift.reversible.change import SAME_BYTES
from inspector.model.frozen import frozen

_FIX = "Serve the file as it is, or compute the digest and size after the change."


@frozen
class RewriteStep(CauseDefinition[Callable[[bytes], Iterable[bytes]]]):
    """A cause whose test applies a rewrite: given a file, it yields what the server may have sent instead."""

    is_mechanical: bool = False  # no edit by an author looks like this rewrite

    def would_change(self, content: bytes, _signature: bytes) -> bool:
        return next(iter(self.test(content)), content) != content

    def may_have_made(self, served: bytes) -> bool:
        """Return whether this rewrite could produce `served`. For example, tab expansion leaves no tabs."""
        if self.is_mechanical:
            return True
        results = list(self.test(served))
        return not results or served in results


STEPS = CauseTable(RewriteStep)


@STEPS.define(
    "lossy-decoding",
    "Bytes were lost when the server decoded the file as text",
    "Read the file as bytes, never as text, and send those as a blob.",
    is_mechanical=True,
)
def _decode_lossily(content: bytes) -> Iterator[bytes]:
    if content.isascii():
        return
    text = content.decode(errors="replace")
    if "\ufffd" in text:
        yield text.encode()
        # Go replaces each invalid byte; other languages replace each invalid sequence.
        yield re.sub("[\udc80-\udcff]", "\ufffd", content.decode(errors="surrogateescape")).encode()
        yield content.decode(errors="ignore").encode()
    yield content.decode("ascii", "replace").encode()
    yield text.encode("ascii", "replace")


@STEPS.define("bom", "The server drops the byte order mark (BOM)", SAME_BYTES, same_content=True)
def _remove_bom(content: bytes) -> Iterator[bytes]:
    yield content.removeprefix(BOM_UTF8)


@STEPS.define(
    "line-endings",
    "The server converts the line endings",
    "Read the file in binary mode. " + SAME_BYTES,
    same_content=True,
)
def _convert_line_endings(content: bytes) -> Iterator[bytes]:
    lf = content.replace(b"\r\n", b"\n")
    yield from (lf, lf.replace(b"\r", b"\n"), lf.replace(b"\n", b"\r\n"))


@STEPS.define("unicode-normalisation", "The server applies Unicode normalisation", _FIX, same_content=True)
def _normalise(content: bytes) -> Iterator[bytes]:
    if not content.isascii():
        with contextlib.suppress(UnicodeDecodeError):
            text = content.decode()
            yield unicodedata.normalize("NFC", text).encode()
            yield unicodedata.normalize("NFKC", text).encode()


@STEPS.define("comments-removed", "The server removes HTML comments", _FIX)
def _remove_comments(content: bytes) -> Iterator[bytes]:
    if b"<!--" in content:
        comment = rb"(?s)<!--(?:(?!<!--|-->).)*+-->"
        yield re.sub(comment, b"", content)
        yield re.sub(comment + rb"\n?", b"", content)


@STEPS.define("tabs-expanded", "The server turns tabs into spaces", _FIX)
def _expand_tabs(content: bytes) -> Iterator[bytes]:
    if b"\t" in content:
        for width in (4, 2, 8):
            yield content.replace(b"\t", b" " * width)
            yield content.expandtabs(width)


@STEPS.define("spaces-stripped", "The server strips the spaces from the ends of lines", _FIX)
def _strip_spaces(content: bytes) -> Iterator[bytes]:
    yield re.sub(rb"(?<![ \t])[ \t]++(?=\r?\n|\Z)", b"", content)
    yield re.sub(rb"(?m)^[ \t]++|(?<![ \t])[ \t]++(?=\r?\n|\Z)", b"", content)


@STEPS.define("blank-lines-merged", "The server merges consecutive blank lines", _FIX)
def _merge_blank_lines(content: bytes) -> Iterator[bytes]:
    yield re.sub(rb"\n{3,}", b"\n\n", content)


@STEPS.define("trimmed", "The server trims the whitespace around the text", _FIX, same_content=True)
def _trim(content: bytes) -> Iterator[bytes]:
    for bare in (content.rstrip(), content.strip()):
        yield from (bare, bare + b"\n")
