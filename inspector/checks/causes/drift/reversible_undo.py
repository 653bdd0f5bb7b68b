"""How each known change is undone. A function yields nothing where its change cannot have happened."""

import base64
import codecs
import contextlib
import html
import json
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Literal, TypeAlias

from inspector.model.limits import MIB
from inspector.model.values import Json

BOM = codecs.BOM_UTF8
Undo: TypeAlias = Callable[[bytes], Iterable[bytes]]

# Windows and browsers decode the five bytes that code page 1252 leaves out as the controls of that number.
_WINDOWS = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_TO_WINDOWS = codecs.charmap_build(_WINDOWS)
_BASE64_START = re.compile(rb"(data:[^,]{0,80},)?(?=[A-Za-z0-9+/_=\r\n-]{1,76}(?![^\r\n])|[\w+/-]{76})")
_FOREIGN = re.compile(rb"[\x80-\xff]+")
_FENCED = re.compile(rb"(?:\xef\xbb\xbf)?---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|$)", re.DOTALL)


def split_frontmatter(content: bytes) -> tuple[bytes, bytes] | None:
    """The YAML between the fences, and the body."""
    fenced = _FENCED.match(content)
    if fenced is None:
        return None
    return fenced[1], content[fenced.end() :]


def _encode(text: str, codec: str) -> bytes:
    if codec.startswith("utf-16"):
        return text.encode(codec)
    text = text.removeprefix("\ufeff")
    if codec == "cp1252":
        return codecs.charmap_encode(text, "strict", _TO_WINDOWS)[0]
    return text.encode(codec)


def _decode(content: bytes, codec: str) -> str:
    if codec == "cp1252":
        return codecs.charmap_decode(content, "strict", _WINDOWS)[0]
    return content.decode(codec)


def written_in(*names: str) -> Undo:
    """UTF-8 text, in each of these codecs that can hold it."""

    def undo(content: bytes) -> Iterator[bytes]:
        if content.isascii() and not names[0].startswith("utf-16"):
            return
        text = content.decode()
        for name in names:
            with contextlib.suppress(UnicodeError):
                yield _encode(text, name)

    return undo


def read_as(*names: str) -> Undo:
    """These bytes decoded with each codec, as UTF-8."""

    def undo(content: bytes) -> Iterator[bytes]:
        if content.isascii():
            return
        for name in names:
            with contextlib.suppress(UnicodeError):
                yield _decode(content, name).encode()

    return undo


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def unmangled(*names: str) -> Undo:
    def undo(content: bytes) -> Iterator[bytes]:
        if content.isascii():
            return
        added = b""
        if content.startswith(BOM):
            added = BOM
        # One stretch of foreign letters rules a codec out, which spares a pass over a large file.
        sample = _FOREIGN.search(content, len(added))
        for name in names:
            recoded = written_in(name)
            if sample is None or any(map(_is_utf8, recoded(sample[0]))):
                yield from (added + original for original in recoded(content) if _is_utf8(original))

    return undo


def from_other_encoding(content: bytes) -> Iterator[bytes]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield content.decode("utf-16").encode()
    elif content[:1] == b"\0":
        yield content.decode("utf-16-be").encode()
    elif content[1:2] == b"\0":
        yield content.decode("utf-16-le").encode()
    elif not content.isascii() and not _is_utf8(content):
        yield from read_as("cp1252", "latin-1")(content)


def from_base64(content: bytes) -> Iterator[bytes]:
    content = content.removeprefix(BOM)
    start = _BASE64_START.match(content)
    if start:
        packed = content[start.end() :].translate(bytes.maketrans(b"-_", b"+/"), b"\r\n")
        yield base64.b64decode(packed + b"=" * (-len(packed) % 4), validate=True)


def from_gzip(content: bytes) -> Iterator[bytes]:
    if content.startswith(b"\x1f\x8b"):
        with contextlib.suppress(zlib.error):
            yield zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(content, 32 * MIB)


def from_printed_bytes(content: bytes) -> Iterator[bytes]:
    """Python prints b'…', and JavaScript 35,32,…"""
    if content.startswith((b"b'", b'b"')):
        yield re.sub(rb"\\(x[0-9a-f]{2}|.)", _unescaped, content[2:-1])
    elif re.match(rb"\d{1,3},\d{1,3},", content):
        yield bytes(map(int, content.split(b",")))


def _unescaped(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    if len(code) > 1:
        return bytes.fromhex(code[1:].decode())
    return {b"n": b"\n", b"r": b"\r", b"t": b"\t"}.get(code, code)


def from_json_string(content: bytes) -> Iterator[bytes]:
    if b"\n" not in content.rstrip() and b"\\" in content:
        if not content.startswith(b'"'):
            content = b'"' + content + b'"'
        yield json.loads(content).encode()


def from_entities(content: bytes) -> Iterator[bytes]:
    if b"<" not in content and b"&" in content:
        yield html.unescape(content.decode()).encode()


def normalised(form: Literal["NFC", "NFD"]) -> Undo:
    def undo(content: bytes) -> Iterator[bytes]:
        if content.isascii():
            return
        text = content.decode()
        if not unicodedata.is_normalized(form, text):
            yield unicodedata.normalize(form, text).encode()

    return undo


def with_lf(content: bytes) -> Iterator[bytes]:
    if b"\r" in content:
        yield content.replace(b"\r\n", b"\n")


def with_crlf(content: bytes) -> Iterator[bytes]:
    yield next(with_lf(content), content).replace(b"\n", b"\r\n")


def with_single_cr(content: bytes) -> Iterator[bytes]:
    if b"\r" in content:
        yield content.replace(b"\r\r\n", b"\r\n")


def without_trailing_spaces(content: bytes) -> Iterator[bytes]:
    ending = _line_end(content)
    if b" " + ending in content or (b"\t" in content and b"\t" + ending in content):
        lines = content.split(ending)
        yield ending.join(map(bytes.rstrip, lines, repeat(b" \t")))


def without_final_newline(content: bytes) -> Iterator[bytes]:
    for ending in (b"\r\n", b"\n"):
        if content.endswith(ending):
            yield content.removesuffix(ending)


def with_final_newline(content: bytes) -> Iterator[bytes]:
    yield content + b"\n"
    yield content + b"\r\n"


def _line_end(content: bytes) -> bytes:
    if b"\r\n" in content[:4096]:
        return b"\r\n"
    return b"\n"


def trimmed(content: bytes) -> Iterator[bytes]:
    yield content.rstrip()
    if content[:1].isspace():
        yield content.strip()
        yield content.lstrip()


def untrimmed(content: bytes) -> Iterator[bytes]:
    end = _line_end(content)
    if not content[-1:].isspace():
        yield from (content + end, content + end * 2, content + end * 3)
        yield from (content + b" " + end, end + content + end)
    if not content[:1].isspace():
        yield from (end + content, end * 2 + content)


def without_padding(content: bytes) -> Iterator[bytes]:
    yield content.rstrip(b"\0")


def with_bom(content: bytes) -> Iterator[bytes]:
    if not content.startswith(BOM):
        yield BOM + content


def without_bom(content: bytes) -> Iterator[bytes]:
    yield content.removeprefix(BOM)


def as_utf16_with_bom(content: bytes) -> Iterable[bytes]:
    return written_in("utf-16-le", "utf-16-be")(BOM + content)


def as_lossy_text(content: bytes) -> Iterator[bytes]:
    if not content.isascii():
        yield content.decode(errors="replace").encode()


def as_ascii(content: bytes) -> Iterator[bytes]:
    if not content.isascii():
        yield content.decode().encode("ascii", "replace")


def as_base64(content: bytes) -> Iterator[bytes]:
    yield base64.b64encode(content)


def as_git_object(content: bytes) -> Iterator[bytes]:
    yield b"blob %d\0" % len(content) + content


def frontmatter(content: bytes) -> Iterator[bytes]:
    parts = split_frontmatter(content)
    if parts:
        yield parts[0]
        yield parts[0].strip()


def body(content: bytes) -> Iterator[bytes]:
    parts = split_frontmatter(content)
    if parts:
        yield from dict.fromkeys((parts[1], parts[1].lstrip(), parts[1].strip()))


def as_json_string(content: bytes) -> Iterator[bytes]:
    yield json.dumps(content.decode(), ensure_ascii=False).encode()
    if not content.isascii():
        yield json.dumps(content.decode()).encode()


def with_frontmatter(fields: dict[str, Json] | None) -> Undo:
    def undo(content: bytes) -> Iterator[bytes]:
        if not fields or split_frontmatter(content):
            return
        end = _line_end(content)
        known_first = {key: fields[key] for key in ("name", "description") if key in fields} | fields
        orders = [fields]
        if list(known_first) != list(fields):
            orders.append(known_first)
        for order in orders:
            for quoted in ((), ("description",), tuple(fields)):
                head = (
                    "\n".join(["---", *_yaml_lines(order, quoted, ""), "---", ""])
                    .encode()
                    .replace(b"\n", end)
                )
                yield from (head + content, head + end + content)

    return undo


def _yaml_lines(fields: dict[str, Json], quoted: tuple[str, ...], indent: str) -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _yaml_lines(value, quoted, indent + "  ")
        elif isinstance(value, str) and key not in quoted and not re.fullmatch(r"\d+(\.\d+)?", value):
            yield f"{indent}{key}: {value}"
        else:
            yield f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}"
