"""Conversions between UTF-8 and other character encodings."""

import codecs
import contextlib
from collections.abc import Iterator

# Windows and browsers decode the five bytes that code page 1252 leaves undefined as control characters.
_WINDOWS = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_TO_WINDOWS = codecs.charmap_build(_WINDOWS)


def from_utf8(content: bytes, *encodings: str) -> Iterator[bytes]:
    """Yield the UTF-8 text in each of these encodings that can represent it."""
    if content.isascii() and not encodings[0].startswith("utf-16"):
        return
    text = content.decode()
    for encoding in encodings:
        with contextlib.suppress(UnicodeError):
            if encoding.startswith("utf-16"):
                yield text.encode(encoding)
            elif encoding == "cp1252":
                yield codecs.charmap_encode(text.removeprefix("\ufeff"), "strict", _TO_WINDOWS)[0]
            else:
                yield text.removeprefix("\ufeff").encode(encoding)


def from_western(content: bytes) -> Iterator[bytes]:
    """Yield the bytes decoded as Windows-1252 and as Latin-1, in UTF-8."""
    if not content.isascii():
        yield codecs.charmap_decode(content, "strict", _WINDOWS)[0].encode()
        yield content.decode("latin-1").encode()


def is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
