"""Other forms of a file that the digest may have been computed over: another encoding, or only a part."""

import base64
import codecs
import json
from collections.abc import Callable, Iterator

from inspector.checks.causes.definition import CauseTable
from inspector.checks.causes.drift.reversible.change import ReversibleChange, Stage, split_frontmatter
from inspector.checks.causes.drift.reversible.charsets import from_utf8, from_western
from inspector.model.frozen import frozen


@frozen(kw_only=True)
class HashedForm(ReversibleChange):
    """A change that was made to the file only for hashing, unless `blames_listing` is false."""

    stage: Stage = Stage.FORM
    blames_listing: bool = True
    # Returns the form's least and greatest size, given the file's size in bytes and in characters. If unset,
    # the form is tried only among the simplest guesses, which ignore the listed size.
    sizes: Callable[[int, int], tuple[int, int]] | None = None


CHANGES = CauseTable(HashedForm)

_FIX = "Compute the digest over the file's raw bytes, before any encoding or parsing."


@CHANGES.define(
    "transcoded",
    "The listing hashed bytes that are not UTF-8; the server passed them through a Latin-1"
    " or Windows-1252 string",
    "Send the file as a blob, or save it as UTF-8 if it is text.",
    hashed="converted to Latin-1 or Windows-1252",
    blames_listing=False,
    sizes=lambda _, characters: (characters, characters),
    same_content=True,
)
def _as_latin_1(content: bytes) -> Iterator[bytes]:
    return from_utf8(content, "latin-1", "cp1252")


@CHANGES.define(
    "utf-16",
    "The listing hashed the text as UTF-16; the server sends UTF-8",
    "Save the file as UTF-8 and hash those bytes, not the string in memory.",
    hashed="converted to UTF-16",
    sizes=lambda size, characters: (2 * characters, size + characters),
    same_content=True,
)
def _as_utf16(content: bytes) -> Iterator[bytes]:
    return from_utf8(content, "utf-16-le", "utf-16-be")


@CHANGES.define(
    "utf-16",
    "The file is UTF-16 with a byte order mark; the server sends it as UTF-8",
    "Save the file as UTF-8, or send it as a blob.",
    hashed="converted to UTF-16",
    blames_listing=False,
    sizes=lambda size, characters: (2 * characters, size + characters),
    same_content=True,
)
def _as_utf16_with_bom(content: bytes) -> Iterator[bytes]:
    return from_utf8(codecs.BOM_UTF8 + content, "utf-16-le", "utf-16-be")


@CHANGES.define(
    "hashed-wrong-codec",
    "The listing hashed the text after decoding it as Windows-1252 or Latin-1",
    _FIX,
    hashed="decoded as Windows-1252 or Latin-1",
    sizes=lambda size, characters: (size + (size - characters), size + 6 * (size - characters)),
    same_content=True,
)
def _as_garbled_text(content: bytes) -> Iterator[bytes]:
    return from_western(content)


@CHANGES.define(
    "hashed-lossy-text",
    "The listing hashed the file after decoding it as text, which replaced some bytes",
    _FIX,
    hashed="with its invalid UTF-8 replaced",
)
def _as_lossy_text(content: bytes) -> Iterator[bytes]:
    if not content.isascii():
        yield content.decode(errors="replace").encode()


@CHANGES.define(
    "hashed-as-ascii",
    "The listing hashed the text as ASCII, with ? for each non-ASCII character",
    _FIX,
    hashed="converted to ASCII",
    sizes=lambda _, characters: (characters, characters),
)
def _as_ascii(content: bytes) -> Iterator[bytes]:
    if not content.isascii():
        yield content.decode().encode("ascii", "replace")


@CHANGES.define(
    "hashed-base64",
    "The listing hashed the file's base64 instead of its bytes",
    _FIX,
    hashed="encoded as base64",
    sizes=lambda size, _: (size * 4 // 3, size * 4 // 3),
    same_content=True,
)
def _as_base64(content: bytes) -> Iterator[bytes]:
    yield base64.b64encode(content)


@CHANGES.define(
    "hashed-body-only",
    "The listing hashed only the body, without the frontmatter",
    _FIX,
    hashed="without its frontmatter",
    sizes=lambda size, _: (size - 4096, size),
)
def body_only(content: bytes) -> Iterator[bytes]:
    if parts := split_frontmatter(content):
        yield from dict.fromkeys((parts[1], parts[1].lstrip(), parts[1].strip()))


@CHANGES.define(
    "hashed-frontmatter-only",
    "The listing hashed only the frontmatter",
    _FIX,
    hashed="reduced to its frontmatter",
)
def _frontmatter_only(content: bytes) -> Iterator[bytes]:
    if parts := split_frontmatter(content):
        yield from (parts[0], parts[0].strip())


@CHANGES.define(
    "hashed-json",
    "The listing hashed the text as a JSON string",
    _FIX,
    hashed="encoded as a JSON string",
    same_content=True,
)
def _as_json_string(content: bytes) -> Iterator[bytes]:
    yield json.dumps(content.decode(), ensure_ascii=False).encode()
    if not content.isascii():
        yield json.dumps(content.decode()).encode()


@CHANGES.define(
    "git-object-id",
    "The digest is git's object id, which covers a header as well as the file",
    "Hash only the file's bytes, as `sha256sum` does.",
    hashed="with git's object header added",
    same_content=True,
)
def _as_git_object(content: bytes) -> Iterator[bytes]:
    yield b"blob %d\0" % len(content) + content
