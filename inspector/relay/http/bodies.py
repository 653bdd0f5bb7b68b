"""Finds the JSON-RPC messages in a copy of an HTTP body, in bounded memory."""

import codecs
import contextlib
import re
from collections.abc import Iterator, Mapping

from aiohttp import compression_utils as compression

from inspector.model import limits
from inspector.model.text import shorten
from inspector.relay.lines import Lines, StreamLine

_PIECE_BYTES = limits.MIB
_MAX_EXPANSION = 16 * limits.MIB  # of one chunk, so that a small response cannot occupy the recording thread
_ENDPOINT_EVENT = re.compile(rb"(?:^|[\r\n])event: ?endpoint[\r\n]")
_STREAM_START_BYTES = 4 * limits.KIB


class Undecodable(Exception):
    """A body cannot be decompressed. The message completes "It was not recorded: …"."""


class Decoder:
    """Undoes a body's `Content-Encoding`."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding.strip().lower()
        self._decompressor: compression.DecompressionBaseHandler | None = None

    def decode(self, chunk: bytes) -> Iterator[bytes]:
        if self._encoding in ("", "identity") or not chunk:
            yield chunk
            return
        self._decompressor = decompressor = self._decompressor or self._start(chunk)
        for _ in range((_MAX_EXPANSION + 1000 * len(chunk)) // _PIECE_BYTES):
            try:
                piece = decompressor.decompress_sync(chunk, _PIECE_BYTES)
            except Exception as error:  # each library has its own
                raise Undecodable("its compressed body is damaged") from error
            yield piece
            if not decompressor.data_available:
                return
            chunk = b""
        raise Undecodable("its compressed body expands too much")

    def _start(self, chunk: bytes) -> compression.DecompressionBaseHandler:
        if self._encoding in ("gzip", "x-gzip"):
            return compression.ZLibDecompressor("gzip")
        if self._encoding == "deflate":  # some servers leave out the zlib header
            return compression.ZLibDecompressor("deflate", suppress_deflate_header=chunk[0] & 0xF != 8)
        if self._encoding == "br" and compression.HAS_BROTLI:
            return compression.BrotliDecompressor()
        if self._encoding == "zstd" and compression.HAS_ZSTD:
            return compression.ZSTDDecompressor()
        raise Undecodable(
            f"the relay cannot read the encoding `{shorten(self._encoding, 20)}`."
            " Give the relay the header `Accept-Encoding: gzip`"
        )


class EndpointSearch:
    """Recognises the legacy SSE transport, whose stream starts with an `endpoint` event."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self._decoder = Decoder(headers.get("content-encoding", ""))
        self._start = b""
        self._is_over = False

    def is_found_in(self, chunk: bytes) -> bool:
        """Return whether this chunk completes the event's name."""
        if self._is_over:
            return False
        with contextlib.suppress(Undecodable):
            self._start += next(self._decoder.decode(chunk))[:_STREAM_START_BYTES]
        is_found = _ENDPOINT_EVENT.search(self._start) is not None
        self._is_over = is_found or len(self._start) >= _STREAM_START_BYTES
        return is_found


class EventParser:
    """Parses an event stream. The parser of `httpx2` pulls its input, and fails on a long event."""

    def __init__(self) -> None:
        self.last_id = b""
        self._lines = Lines()
        self._data = Lines()
        self._has_data = False
        self._name = b""
        self._is_first_line = True
        self._ended_with_cr = False

    def add(self, chunk: bytes) -> Iterator[StreamLine]:
        """Yield the data of each `message` event that the chunk completes."""
        if not chunk:
            return
        if self._ended_with_cr:
            chunk = chunk.removeprefix(b"\n")
        self._ended_with_cr = chunk.endswith(b"\r")
        for line in self._lines.add(chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")):
            content = line.content
            if self._is_first_line:
                content = content.removeprefix(codecs.BOM_UTF8)
                self._is_first_line = False
            if content:
                self._add_field(content, line.size - len(line.content))
                continue
            data = self._data.take()
            if self._name in (b"", b"message") and data.content.strip():
                yield data
            self._name = b""
            self._has_data = False

    def _add_field(self, line: bytes, missing: int) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data.extend(b"\n" + value if self._has_data else value, missing)
            self._has_data = True
        elif name == b"event":
            self._name = value
        elif name == b"id":
            self.last_id = value[: limits.KIB]
