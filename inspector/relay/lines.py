"""Splits a stream into lines, in bounded memory, and parses the message in a line."""

import json
from typing import NamedTuple

from inspector.model import limits
from inspector.model.values import Json


class StreamLine(NamedTuple):
    content: bytes  # only the start and the end of a line that is too long
    size: int

    @property
    def is_whole(self) -> bool:
        return len(self.content) == self.size

    def parsed(self) -> Json:
        """Parse the line as leniently as any host, since only its id is needed. `None` if it is not JSON."""
        if not self.is_whole:
            return None
        try:
            return json.loads(self.content.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            return None


class Lines:
    def __init__(self) -> None:
        self._content = bytearray()
        self._size = 0

    def add(self, chunk: bytes) -> list[StreamLine]:
        *ended, rest = chunk.split(b"\n")
        lines = []
        for part in ended:
            self.extend(part)
            lines.append(self.take())
        self.extend(rest)
        return lines

    def take(self) -> StreamLine:
        line = StreamLine(bytes(self._content), self._size)
        self._content.clear()
        self._size = 0
        return line

    def extend(self, part: bytes, missing: int = 0) -> None:
        """Add to the current line. `missing` is how many bytes were already cut from the part."""
        self._content += part
        self._size += len(part) + missing
        if self._size > limits.RECORDED_MESSAGE_BYTES:
            del self._content[limits.MIB : -limits.KIB]
