"""The result of a review scanner."""

from typing import NamedTuple


class ReviewMatch(NamedTuple):
    start: int  # an offset into the text that was scanned
    subject: str
    note: str = ""
