"""Changes that an editor does not show: Unicode normalisation, line endings, whitespace and the BOM."""

import unicodedata
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import repeat
from typing import Literal

from inspector.checks.causes.definition import CauseTable
from inspector.checks.causes.drift.reversible.change import (
    SAME_BYTES,
    ReversibleChange,
    Stage,
    line_ending_of,
)

CHANGES = CauseTable(ReversibleChange)

_FIX_NEWLINES = (
    "Hash the same bytes that you serve: read files in binary mode, and keep git from converting"
    " them with `* -text` in .gitattributes."
)
_FIX_BOM = "Save the file without a BOM, or decode it in a way that keeps one. " + SAME_BYTES
_FIX_TRIM = "Do not trim or pad the text between hashing and serving it. " + SAME_BYTES


@CHANGES.define(
    "unicode-normalisation",
    "The listing hashed composed characters (NFC); the server sends them decomposed",
    "Do not normalise the text. " + SAME_BYTES,
    Stage.UNICODE,
    hashed="with composed characters (NFC)",
    is_common=True,
    same_content=True,
)
def _compose(content: bytes) -> Iterator[bytes]:
    return _normalise(content, "NFC")


@CHANGES.define(
    "unicode-normalisation",
    "The listing hashed decomposed characters (NFD); the server sends them composed",
    "Do not normalise the text. " + SAME_BYTES,
    Stage.UNICODE,
    hashed="with decomposed characters (NFD)",
    is_common=True,
    same_content=True,
)
def _decompose(content: bytes) -> Iterator[bytes]:
    return _normalise(content, "NFD")


def _normalise(content: bytes, form: Literal["NFC", "NFD"]) -> Iterator[bytes]:
    if not content.isascii():
        text = content.decode()
        if not unicodedata.is_normalized(form, text):
            yield unicodedata.normalize(form, text).encode()


@CHANGES.define(
    "line-endings",
    "The listing hashed CRLF line endings; the server sends LF",
    _FIX_NEWLINES,
    Stage.LINE_ENDINGS,
    hashed="converted to CRLF",
    blames_listing=True,
    is_common=True,
    same_content=True,
)
def _convert_to_crlf(content: bytes) -> Iterator[bytes]:
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
    yield content.replace(b"\n", b"\r\n")


@CHANGES.define(
    "line-endings",
    "The listing hashed LF line endings; the server sends CRLF",
    _FIX_NEWLINES,
    Stage.LINE_ENDINGS,
    hashed="converted to LF",
    blames_listing=True,
    is_common=True,
    same_content=True,
)
def _convert_to_lf(content: bytes) -> Iterator[bytes]:
    if b"\r" in content:
        yield content.replace(b"\r\n", b"\n")


@CHANGES.define(
    "line-endings",
    "The listing hashed CRLF line endings; the server converted them again, to CR CR LF",
    _FIX_NEWLINES,
    Stage.LINE_ENDINGS,
    hashed="with CRLF instead of CR CR LF",
    is_common=True,
    same_content=True,
)
def _remove_doubled_cr(content: bytes) -> Iterator[bytes]:
    if b"\r" in content:
        yield content.replace(b"\r\r\n", b"\r\n")


@CHANGES.define(
    "trailing-spaces",
    "The listing hashed the file without trailing spaces",
    "Build the listing after any formatter has run. " + SAME_BYTES,
    Stage.SPACES,
    hashed="without trailing spaces",
    same_content=True,
)
def _strip_trailing_spaces(content: bytes) -> Iterator[bytes]:
    ending = line_ending_of(content)
    if b" " + ending in content or (b"\t" in content and b"\t" + ending in content):
        yield ending.join(map(bytes.rstrip, content.split(ending), repeat(b" \t")))


@CHANGES.define(
    "final-newline",
    "The listing hashed a final newline that the server does not send",
    "Do not trim the text or join it from lines. " + SAME_BYTES,
    Stage.ENDS,
    hashed="with a final newline added",
    is_common=True,
    same_content=True,
)
def _add_final_newline(content: bytes) -> Iterator[bytes]:
    yield content + b"\n"
    yield content + b"\r\n"


@CHANGES.define(
    "final-newline",
    "The server sends a final newline that the listing did not hash",
    _FIX_TRIM,
    Stage.ENDS,
    hashed="without its final newline",
    is_common=True,
    same_content=True,
)
def _remove_final_newline(content: bytes) -> Iterator[bytes]:
    for ending in (b"\r\n", b"\n"):
        if content.endswith(ending):
            yield content.removesuffix(ending)


@CHANGES.define(
    "trimmed",
    "The server trims whitespace that the listing hashed",
    _FIX_TRIM,
    Stage.ENDS,
    hashed="with more whitespace around it",
    same_content=True,
)
def _pad(content: bytes) -> Iterator[bytes]:
    end = line_ending_of(content)
    if not content[-1:].isspace():
        yield from (content + end, content + end * 2, content + end * 3)
        yield from (content + b" " + end, end + content + end)
    if not content[:1].isspace():
        yield from (end + content, end * 2 + content)


@CHANGES.define(
    "trimmed",
    "The listing hashed the trimmed text; the server sends it untrimmed",
    _FIX_TRIM,
    Stage.ENDS,
    hashed="without the whitespace around it",
    same_content=True,
)
def _trim(content: bytes) -> Iterator[bytes]:
    yield content.rstrip()
    if content[:1].isspace():
        yield content.strip()
        yield content.lstrip()


@CHANGES.define(
    "buffer-padding",
    "The server sends a whole buffer, with NUL bytes after the file",
    "Send only the bytes that were read, not the buffer (in C#, `ToArray`, not `GetBuffer`).",
    Stage.ENDS,
    hashed="without the NUL bytes at its end",
    same_content=True,
)
def _remove_nul_padding(content: bytes) -> Iterator[bytes]:
    yield content.rstrip(b"\0")


@CHANGES.define(
    "bom",
    "The listing hashed a UTF-8 byte order mark (BOM); the server drops it",
    _FIX_BOM,
    Stage.BOM,
    hashed="with a byte order mark (BOM) added",
    is_common=True,
    same_content=True,
)
def _add_bom(content: bytes) -> Iterator[bytes]:
    if not content.startswith(BOM_UTF8):
        yield BOM_UTF8 + content


@CHANGES.define(
    "bom",
    "The server sends a UTF-8 byte order mark (BOM) that the listing did not hash",
    _FIX_BOM,
    Stage.BOM,
    hashed="without its byte order mark (BOM)",
    is_common=True,
    same_content=True,
)
def _remove_bom(content: bytes) -> Iterator[bytes]:
    yield content.removeprefix(BOM_UTF8)
