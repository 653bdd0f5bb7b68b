"""The table of known changes between the bytes that were hashed and the bytes that are served.

Each entry says how to get from the served bytes back toward the hashed ones, what to tell the
developer, and how to fix it. The search takes at most one entry of each stage, in stage order.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from inspector.checks.causes.drift import reversible_undo
from inspector.checks.causes.drift.reversible_undo import Undo
from inspector.model.values import Json


class Stage(IntEnum):
    TRANSFER = 1  # the last thing done to the served bytes, so the first to undo
    UNICODE = 2
    LINE_ENDINGS = 3
    SPACES = 4
    ENDS = 5  # this stage and the next move the size by a few bytes only
    BOM = 6
    FORM = 7  # what the digest was taken over


def _no_size(_size: int, _characters: int) -> tuple[int, int]:
    return -99, -99


@dataclass(frozen=True)
class ReversibleChange:
    name: str
    stage: Stage
    summary: str
    fix: str
    undo: Undo  # yields nothing, or raises ValueError, where it does not apply
    # For a FORM: the least and most bytes that it makes of so many bytes and characters. Without
    # this, it is tried only among the simplest guesses, which do not go by the listed size.
    sizes: Callable[[int, int], tuple[int, int]] = _no_size
    # How the hashed bytes differ from the served file, with no word on who changed them. It replaces
    # the summary when the server is known to send the file untouched. Empty if the summary holds then too.
    hashed: str = ""

    def attempts(self, content: bytes) -> Iterator[bytes]:
        with contextlib.suppress(ValueError):
            yield from (undone for undone in self.undo(content) if undone != content)


SAME_BYTES = "Read the file once, as bytes, and both hash and serve those bytes."
_FIX_NEWLINES = (
    "Hash the same bytes that you serve: read files in binary mode, and keep git from converting"
    " them with `* -text` in .gitattributes."
)
_FIX_BOM = "Save the file without a BOM, or decode it in a way that keeps one. " + SAME_BYTES
_FIX_CODEC = "Name UTF-8 when you read the file, and send anything that is not UTF-8 as a blob."
_FIX_TRIM = "Do not trim or pad the text between hashing and serving it. " + SAME_BYTES
_FIX_FORM = "Take the digest over the file's raw bytes, before any encoding or parsing."


def _one_byte_each(_: int, characters: int) -> tuple[int, int]:
    return characters, characters


def _two_bytes_each(size: int, characters: int) -> tuple[int, int]:
    return 2 * characters, 2 * characters + (size - characters)


def _foreign_bytes_widened(size: int, characters: int) -> tuple[int, int]:
    return size + (size - characters), size + 6 * (size - characters)


def _four_for_three(size: int, _: int) -> tuple[int, int]:
    return size * 4 // 3, size * 4 // 3


def _less_a_head(size: int, _: int) -> tuple[int, int]:
    return size - 4096, size


CHANGES: tuple[ReversibleChange, ...] = (
    ReversibleChange(
        "base64-as-text",
        Stage.TRANSFER,
        "The server sends the file's base64: as text, or encoded twice in a blob",
        "Put the base64 in `blob`, once. Most SDKs encode for you when they are given bytes.",
        reversible_undo.from_base64,
        hashed="decoded from base64",
    ),
    ReversibleChange(
        "wrong-codec",
        Stage.TRANSFER,
        "The file is UTF-8, but the server decoded it as Windows-1252 or Latin-1",
        _FIX_CODEC,
        reversible_undo.unmangled("cp1252", "latin-1"),
        hashed="without its garbled characters",
    ),
    ReversibleChange(
        "wrong-code-page",
        Stage.TRANSFER,
        "The file is UTF-8, but the server decoded it with a system code page",
        _FIX_CODEC,
        reversible_undo.unmangled("cp1250", "cp1251", "cp437", "mac-roman", "gbk"),
        hashed="without its garbled characters",
    ),
    ReversibleChange(
        "served-in-other-encoding",
        Stage.TRANSFER,
        "The listing hashed the text as UTF-8; the server sends it in another encoding",
        "Save the file as UTF-8. " + SAME_BYTES,
        reversible_undo.from_other_encoding,
        hashed="converted to UTF-8",
    ),
    ReversibleChange(
        "compressed",
        Stage.TRANSFER,
        "The server sends the file compressed with gzip",
        "Send the file's own bytes, and leave compression to HTTP.",
        reversible_undo.from_gzip,
        hashed="decompressed",
    ),
    ReversibleChange(
        "bytes-as-string",
        Stage.TRANSFER,
        "The server turned the byte array into a string, in place of decoding it",
        "Decode the bytes as UTF-8, or send them as a blob.",
        reversible_undo.from_printed_bytes,
        hashed="parsed as a printed byte array",
    ),
    ReversibleChange(
        "json-escaped",
        Stage.TRANSFER,
        "The server escaped the text for JSON twice",
        "Hand the SDK the text itself; it does the JSON encoding.",
        reversible_undo.from_json_string,
        hashed="parsed as a JSON string",
    ),
    ReversibleChange(
        "html-escaped",
        Stage.TRANSFER,
        "The server escaped the text for HTML",
        "Serve the file without passing it through a template or a sanitiser. " + SAME_BYTES,
        reversible_undo.from_entities,
        hashed="with its HTML entities decoded",
    ),
    ReversibleChange(
        "unicode-normalisation",
        Stage.UNICODE,
        "The listing hashed composed characters (NFC); the server sends them decomposed",
        "Do not normalise the text. " + SAME_BYTES,
        reversible_undo.normalised("NFC"),
        hashed="with composed characters (NFC)",
    ),
    ReversibleChange(
        "unicode-normalisation",
        Stage.UNICODE,
        "The listing hashed decomposed characters (NFD); the server sends them composed",
        "Do not normalise the text. " + SAME_BYTES,
        reversible_undo.normalised("NFD"),
        hashed="with decomposed characters (NFD)",
    ),
    ReversibleChange(
        "line-endings",
        Stage.LINE_ENDINGS,
        "The listing hashed CRLF line endings; the server sends LF",
        _FIX_NEWLINES,
        reversible_undo.with_crlf,
    ),
    ReversibleChange(
        "line-endings",
        Stage.LINE_ENDINGS,
        "The listing hashed LF line endings; the server sends CRLF",
        _FIX_NEWLINES,
        reversible_undo.with_lf,
    ),
    ReversibleChange(
        "line-endings",
        Stage.LINE_ENDINGS,
        "The listing hashed CRLF line endings; the server converted them again, to CR CR LF",
        _FIX_NEWLINES,
        reversible_undo.with_single_cr,
        hashed="with CRLF in place of CR CR LF",
    ),
    ReversibleChange(
        "trailing-spaces",
        Stage.SPACES,
        "The listing hashed the file without the spaces at the ends of its lines",
        "Build the listing after any formatter has run. " + SAME_BYTES,
        reversible_undo.without_trailing_spaces,
        hashed="without the spaces at the ends of its lines",
    ),
    ReversibleChange(
        "final-newline",
        Stage.ENDS,
        "The listing hashed a final newline that the server does not send",
        "Do not trim the text or join it from lines. " + SAME_BYTES,
        reversible_undo.with_final_newline,
        hashed="with a final newline added",
    ),
    ReversibleChange(
        "final-newline",
        Stage.ENDS,
        "The server sends a final newline that the listing did not hash",
        _FIX_TRIM,
        reversible_undo.without_final_newline,
        hashed="without its final newline",
    ),
    ReversibleChange(
        "trimmed",
        Stage.ENDS,
        "The server trims white space that the listing hashed",
        _FIX_TRIM,
        reversible_undo.untrimmed,
        hashed="with more white space around it",
    ),
    ReversibleChange(
        "trimmed",
        Stage.ENDS,
        "The listing hashed the text trimmed; the server sends it whole",
        _FIX_TRIM,
        reversible_undo.trimmed,
        hashed="without the white space around it",
    ),
    ReversibleChange(
        "buffer-padding",
        Stage.ENDS,
        "The server sends a whole buffer, with NUL bytes after the file",
        "Send only the bytes that were read, not the buffer (in C#, `ToArray`, not `GetBuffer`).",
        reversible_undo.without_padding,
        hashed="without the NUL bytes at its end",
    ),
    ReversibleChange(
        "bom",
        Stage.BOM,
        "The listing hashed a UTF-8 byte order mark (BOM); the server drops it",
        _FIX_BOM,
        reversible_undo.with_bom,
        hashed="with a byte order mark (BOM) added",
    ),
    ReversibleChange(
        "bom",
        Stage.BOM,
        "The server sends a UTF-8 byte order mark (BOM) that the listing did not hash",
        _FIX_BOM,
        reversible_undo.without_bom,
        hashed="without its byte order mark (BOM)",
    ),
    ReversibleChange(
        "transcoded",
        Stage.FORM,
        "The listing hashed bytes that are not UTF-8; the server passed them through a Latin-1"
        " or Windows-1252 string",
        "Send the file as a blob, or save it as UTF-8 if it is text.",
        reversible_undo.written_in("latin-1", "cp1252"),
        _one_byte_each,
        hashed="converted to Latin-1 or Windows-1252",
    ),
    ReversibleChange(
        "utf-16",
        Stage.FORM,
        "The listing hashed the text as UTF-16; the server sends UTF-8",
        "Save the file as UTF-8 and hash those bytes, not the string in memory.",
        reversible_undo.written_in("utf-16-le", "utf-16-be"),
        _two_bytes_each,
    ),
    ReversibleChange(
        "utf-16",
        Stage.FORM,
        "The file is UTF-16 with a byte order mark; the server sends it as UTF-8",
        "Save the file as UTF-8, or send it as a blob.",
        reversible_undo.as_utf16_with_bom,
        _two_bytes_each,
        hashed="converted to UTF-16",
    ),
    ReversibleChange(
        "hashed-wrong-codec",
        Stage.FORM,
        "The listing hashed the text after decoding it as Windows-1252 or Latin-1",
        _FIX_FORM,
        reversible_undo.read_as("cp1252", "latin-1"),
        _foreign_bytes_widened,
    ),
    ReversibleChange(
        "hashed-lossy-text",
        Stage.FORM,
        "The listing hashed the file after decoding it as text, which replaced some bytes",
        _FIX_FORM,
        reversible_undo.as_lossy_text,
    ),
    ReversibleChange(
        "hashed-as-ascii",
        Stage.FORM,
        "The listing hashed the text as ASCII, with ? for every other character",
        _FIX_FORM,
        reversible_undo.as_ascii,
        _one_byte_each,
    ),
    ReversibleChange(
        "hashed-base64",
        Stage.FORM,
        "The digest was taken over the file's base64, not over its bytes",
        _FIX_FORM,
        reversible_undo.as_base64,
        _four_for_three,
    ),
    ReversibleChange(
        "hashed-body-only",
        Stage.FORM,
        "The digest was taken over the body, without the frontmatter",
        _FIX_FORM,
        reversible_undo.body,
        _less_a_head,
    ),
    ReversibleChange(
        "hashed-frontmatter-only",
        Stage.FORM,
        "The digest was taken over the frontmatter, without the body",
        _FIX_FORM,
        reversible_undo.frontmatter,
    ),
    ReversibleChange(
        "hashed-json",
        Stage.FORM,
        "The digest was taken over the text as a JSON string",
        _FIX_FORM,
        reversible_undo.as_json_string,
    ),
    ReversibleChange(
        "git-object-id",
        Stage.FORM,
        "The digest is git's object id, which covers a header as well as the file",
        "Hash the file's bytes alone, as `sha256sum` does.",
        reversible_undo.as_git_object,
    ),
)


def frontmatter_removed(fields: dict[str, Json] | None) -> ReversibleChange:
    """The one change that needs more than the bytes: the listing says what was removed."""

    return ReversibleChange(
        "frontmatter-removed",
        Stage.TRANSFER,
        "The server removes the frontmatter before it serves SKILL.md",
        "Serve the whole file, frontmatter included: hosts compare it with the listing.",
        reversible_undo.with_frontmatter(fields),
        hashed="with the listed frontmatter added",
    )
