"""The JSON report. It is ASCII, so a server's text cannot control a terminal or fail to encode."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice

_TOKENS_PER_PIECE = 10_000


def render(document: Mapping[str, object]) -> str:
    return "".join(pieces(document))


def pieces(document: Mapping[str, object]) -> Iterator[str]:
    """Yield the report piece by piece, so that a large one need not be in memory as a whole."""
    tokens = json.JSONEncoder(indent=2).iterencode(document)
    while piece := "".join(islice(tokens, _TOKENS_PER_PIECE)):
        yield piece
    yield "\n"
