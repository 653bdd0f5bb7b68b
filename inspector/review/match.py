"""What a scanner gives."""

from typing import NamedTuple


class ReviewMatch(NamedTuple):
    start: int  # an offset into the text that was scanned
    subject: str
    note: str = ""
