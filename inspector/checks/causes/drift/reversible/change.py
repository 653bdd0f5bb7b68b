"""How a reversible change between the hashed bytes and the served bytes is defined."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum

from inspector.checks.causes.definition import CauseDefinition
from inspector.model.frozen import frozen

SAME_BYTES = "Read the file once, as bytes, and both hash and serve those bytes."

_FENCED = re.compile(rb"(?:\xef\xbb\xbf)?---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|$)", re.DOTALL)


class Stage(IntEnum):
    """The order in which changes are undone. The search uses at most one change of each stage."""

    TRANSFER = 1  # the last thing done to the served bytes, so the first to undo
    UNICODE = 2
    LINE_ENDINGS = 3
    SPACES = 4
    ENDS = 5  # this stage and the next change the size by only a few bytes
    BOM = 6
    FORM = 7  # the digest covers another encoding or a part of the file


@frozen
class ReversibleChange(CauseDefinition[Callable[[bytes], Iterable[bytes]]]):
    """A cause whose test undoes a change: given the served bytes, it yields what may have been hashed.

    Where the change does not apply, the test yields nothing or raises ValueError.
    """

    stage: Stage
    hashed: str  # completes "The listed digest matches the served file …", without saying who changed it
    blames_listing: bool = False  # the cause stays proven if the server sends the source unchanged
    is_common: bool = False  # common changes are combined even if the listed size does not fit

    def attempts(self, content: bytes) -> Iterator[bytes]:
        with contextlib.suppress(ValueError):
            yield from (undone for undone in self.test(content) if undone != content)


def split_frontmatter(content: bytes) -> tuple[bytes, bytes] | None:
    """Return the YAML between the `---` lines, and the body."""
    fenced = _FENCED.match(content)
    if fenced is None:
        return None
    return fenced[1], content[fenced.end() :]


def line_ending_of(content: bytes) -> bytes:
    if b"\r\n" in content[:4096]:
        return b"\r\n"
    return b"\n"
