"""Changes that a server makes as it sends a file: decoding, compressing, escaping, removing frontmatter."""

import base64
import codecs
import contextlib
import html
import json
import re
import zlib
from collections.abc import Iterator

from inspector.checks.causes.definition import CauseTable
from inspector.checks.causes.drift.reversible.change import (
    SAME_BYTES,
    ReversibleChange,
    Stage,
    line_ending_of,
    split_frontmatter,
)
from inspector.checks.causes.drift.reversible.charsets import from_utf8, from_western, is_utf8
from inspector.model.limits import MIB
from inspector.model.values import Json

CHANGES = CauseTable(ReversibleChange)

_FIX_CODEC = "Read the file as UTF-8, and send anything that is not UTF-8 as a blob."


def frontmatter_removed(fields: dict[str, Json] | None) -> ReversibleChange:
    """Return the change for removed frontmatter, which is undone by writing the listed `fields` back."""

    def undo(content: bytes) -> Iterator[bytes]:
        if not fields or split_frontmatter(content):
            return
        end = line_ending_of(content)
        known_first = {key: fields[key] for key in ("name", "description") if key in fields} | fields
        orders = [fields]
        if list(known_first) != list(fields):
            orders.append(known_first)
        for order in orders:
            for quoted in ((), ("description",), tuple(fields)):
                lines = ["---", *_yaml_lines(order, quoted, ""), "---", ""]
                head = "\n".join(lines).encode().replace(b"\n", end)
                yield from (head + content, head + end + content)

    return ReversibleChange(
        undo,
        "frontmatter-removed",
        "The server removes the frontmatter before it serves SKILL.md",
        "Serve the whole file, frontmatter included: hosts compare it with the listing.",
        Stage.TRANSFER,
        hashed="with the listed frontmatter added",
        same_content=True,
    )


def _yaml_lines(fields: dict[str, Json], quoted: tuple[str, ...], indent: str) -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _yaml_lines(value, quoted, indent + "  ")
        elif isinstance(value, str) and key not in quoted and not re.fullmatch(r"\d+(\.\d+)?", value):
            yield f"{indent}{key}: {value}"
        else:
            yield f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}"


@CHANGES.define(
    "base64-as-text",
    "The server sends the file as base64 text, or base64-encodes the blob twice",
    "Put the base64 in `blob`, once. Most SDKs encode it for you when you pass bytes.",
    Stage.TRANSFER,
    hashed="decoded from base64",
    same_content=True,
)
def _decode_base64(content: bytes) -> Iterator[bytes]:
    content = content.removeprefix(codecs.BOM_UTF8)
    start = re.match(rb"(data:[^,]{0,80},)?(?=[A-Za-z0-9+/_=\r\n-]{1,76}(?![^\r\n])|[\w+/-]{76})", content)
    if start:
        packed = content[start.end() :].translate(bytes.maketrans(b"-_", b"+/"), b"\r\n")
        yield base64.b64decode(packed + b"=" * (-len(packed) % 4), validate=True)


@CHANGES.define(
    "wrong-codec",
    "The file is UTF-8, but the server decoded it as Windows-1252 or Latin-1",
    _FIX_CODEC,
    Stage.TRANSFER,
    hashed="without its garbled characters",
    same_content=True,
)
def _undo_wrong_codec(content: bytes) -> Iterator[bytes]:
    return _ungarble(content, "cp1252", "latin-1")


@CHANGES.define(
    "wrong-code-page",
    "The file is UTF-8, but the server decoded it with a system code page",
    _FIX_CODEC,
    Stage.TRANSFER,
    hashed="without its garbled characters",
    same_content=True,
)
def _undo_wrong_code_page(content: bytes) -> Iterator[bytes]:
    return _ungarble(content, "cp1250", "cp1251", "cp437", "mac-roman", "gbk")


def _ungarble(content: bytes, *encodings: str) -> Iterator[bytes]:
    if content.isascii():
        return
    bom = b""
    if content.startswith(codecs.BOM_UTF8):
        bom = codecs.BOM_UTF8
    # One run of non-ASCII bytes can rule an encoding out, which saves a pass over a large file.
    sample = re.compile(rb"[\x80-\xff]+").search(content, len(bom))
    for encoding in encodings:
        if sample is None or any(map(is_utf8, from_utf8(sample[0], encoding))):
            yield from (bom + original for original in from_utf8(content, encoding) if is_utf8(original))


@CHANGES.define(
    "served-in-other-encoding",
    "The listing hashed the text as UTF-8; the server sends it in another encoding",
    "Save the file as UTF-8. " + SAME_BYTES,
    Stage.TRANSFER,
    hashed="converted to UTF-8",
    same_content=True,
)
def _convert_to_utf8(content: bytes) -> Iterator[bytes]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield content.decode("utf-16").encode()
    elif content[:1] == b"\0":
        yield content.decode("utf-16-be").encode()
    elif content[1:2] == b"\0":
        yield content.decode("utf-16-le").encode()
    elif not content.isascii() and not is_utf8(content):
        yield from from_western(content)


@CHANGES.define(
    "compressed",
    "The server sends the file compressed with gzip",
    "Send the file's own bytes, and leave compression to HTTP.",
    Stage.TRANSFER,
    hashed="decompressed",
)
def _decompress(content: bytes) -> Iterator[bytes]:
    if content.startswith(b"\x1f\x8b"):
        with contextlib.suppress(zlib.error):
            yield zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(content, 32 * MIB)


@CHANGES.define(
    "bytes-as-string",
    "The server converted the byte array to a string instead of decoding it",
    "Decode the bytes as UTF-8, or send them as a blob.",
    Stage.TRANSFER,
    hashed="parsed as a printed byte array",
    same_content=True,
)
def _parse_printed_bytes(content: bytes) -> Iterator[bytes]:
    if content.startswith((b"b'", b'b"')):  # Python
        yield re.sub(rb"\\(x[0-9a-f]{2}|.)", _unescape, content[2:-1])
    elif re.match(rb"\d{1,3},\d{1,3},", content):  # JavaScript
        yield bytes(map(int, content.split(b",")))


def _unescape(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    if len(code) > 1:
        return bytes.fromhex(code[1:].decode())
    return {b"n": b"\n", b"r": b"\r", b"t": b"\t"}.get(code, code)


@CHANGES.define(
    "json-escaped",
    "The server escaped the text for JSON twice",
    "Pass the text itself to the SDK, which does the JSON encoding.",
    Stage.TRANSFER,
    hashed="parsed as a JSON string",
    same_content=True,
)
def _parse_json_string(content: bytes) -> Iterator[bytes]:
    if b"\n" not in content.rstrip() and b"\\" in content:
        if not content.startswith(b'"'):
            content = b'"' + content + b'"'
        yield json.loads(content).encode()


@CHANGES.define(
    "html-escaped",
    "The server escaped the text for HTML",
    "Serve the file without passing it through a template or a sanitiser. " + SAME_BYTES,
    Stage.TRANSFER,
    hashed="with its HTML entities decoded",
    same_content=True,
)
def _decode_entities(content: bytes) -> Iterator[bytes]:
    if b"<" not in content and b"&" in content:
        yield html.unescape(content.decode()).encode()
