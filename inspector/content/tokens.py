"""About how many tokens a text is, worked out from its shape and without a vocabulary.

Each byte becomes the mark of its kind, and a few patterns of marks are counted and weighed.
`tests/benchmarks/token_estimates.py` fits the weights to a real tokenizer, and measures the error.
"""

import operator
import string

BYTES_PER_TOKEN = 4.1  # for a text of which only the size is known

# Tokens for each time that a pattern occurs.
WEIGHTS = {
    b"a": 0.129,
    b"A": 0.418,
    b"0": 0.415,
    b".": 0.205,
    b"\n": 0.867,
    b" a": 0.394,
    b" 0": 1.183,
    b" .": 1.134,
    b"a.": 0.639,
    b"aA": 0.202,
    b"0a": 1.335,
    b"0.": 1.140,
    b"L": 1.408,
    b"C": 0.362,
    b"H": 0.787,
    b"S": 0.809,
}

_KINDS = {
    "a": string.ascii_lowercase.encode(),
    "A": string.ascii_uppercase.encode(),
    "0": string.digits.encode(),
    " ": b" \t\r",
    "\n": b"\n",
    # Any other character is known by its first byte in UTF-8.
    "-": range(0x80, 0xC0),  # a later byte
    "L": range(0xC0, 0xCE),  # Latin with accents
    "C": range(0xCE, 0xE2),  # Greek, Cyrillic, Hebrew, Arabic, and the scripts of India and Thailand
    "H": range(0xE3, 0xEE),  # Chinese, Japanese and Korean
    "S": [0xE2, *range(0xEE, 0x100)],  # symbols and emoji
}
_SAMPLES = 64
_SAMPLE_BYTES = 1024


def _table_of_marks() -> bytes:
    table = bytearray(b"." * 256)
    for mark, members in _KINDS.items():
        for byte in members:
            table[byte] = ord(mark)
    return bytes(table)


_MARKS = _table_of_marks()


def estimate(text: bytes) -> int:
    """`text` is UTF-8. A long one is judged by samples, so the time has a bound."""
    if not text:
        return 0
    sample = _sample_of(text)
    tokens = sum(map(operator.mul, WEIGHTS.values(), pattern_counts(sample)))
    return max(1, round(tokens * len(text) / len(sample)))


def estimate_by_size(size: int) -> int:
    return round(size / BYTES_PER_TOKEN)


def pattern_counts(text: bytes) -> list[int]:
    """In the order of `WEIGHTS`."""
    marks = text.translate(_MARKS)
    return [marks.count(pattern) for pattern in WEIGHTS]


def _sample_of(text: bytes) -> bytes:
    if len(text) <= _SAMPLES * _SAMPLE_BYTES:
        return text
    starts = range(0, len(text), len(text) // _SAMPLES)
    return b"".join(text[start : start + _SAMPLE_BYTES] for start in starts)
