"""Estimates the tokens in a text, without a vocabulary.

Each byte is replaced with the number of its class, and a few patterns of classes are counted and weighted.
`tests/benchmarks/token_estimates.py` fits the weights to a real tokenizer, and measures the error.
"""

import operator
import string

BYTES_PER_TOKEN = 4.1  # used when only the size is known

# Tokens per occurrence of each pattern.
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

_CLASSES = {
    "a": string.ascii_lowercase.encode(),
    "A": string.ascii_uppercase.encode(),
    "0": string.digits.encode(),
    " ": b" \t\r",
    "\n": b"\n",
    # Any other character is classed by its first byte in UTF-8.
    "-": range(0x80, 0xC0),  # a continuation byte
    "L": range(0xC0, 0xCE),  # Latin with accents
    "C": range(0xCE, 0xE2),  # Greek, Cyrillic, Hebrew, Arabic, and the scripts of India and Thailand
    "H": range(0xE3, 0xEE),  # Chinese, Japanese and Korean
    "S": [0xE2, *range(0xEE, 0x100)],  # symbols and emoji
}
_CLASS_OF_BYTE = {byte: name for name, members in _CLASSES.items() for byte in members}
_NUMBERS = {name: number for number, name in enumerate([".", *_CLASSES], 1)}  # each fits in half a byte
_TO_CLASSES = bytes(_NUMBERS[_CLASS_OF_BYTE.get(byte, ".")] for byte in range(256))
# Each pattern as one byte, with a hex digit for each class.
_CODES = [int("".join(f"{_NUMBERS[name]:x}" for name in pattern.decode()), 16) for pattern in WEIGHTS]
_SAMPLES = 64
_SAMPLE_BYTES = 1024


def estimate(text: bytes) -> int:
    """Estimate the tokens in UTF-8 text. A long text is sampled, to limit the time."""
    if not text:
        return 0
    sample = _sample_of(text)
    tokens = sum(map(operator.mul, WEIGHTS.values(), pattern_counts(sample)))
    return max(1, round(tokens * len(text) / len(sample)))


def estimate_by_size(size: int) -> int:
    return round(size / BYTES_PER_TOKEN)


def pattern_counts(text: bytes) -> list[int]:
    """Count each pattern, in the order of `WEIGHTS`."""
    classes = text.translate(_TO_CLASSES)
    # Counting single bytes is several times faster, so each byte also gets the class of the one before it.
    number = int.from_bytes(classes)
    pairs = (number >> 4 | number).to_bytes(len(text))
    return [pairs.count(code) if code > 0xF else classes.count(code) for code in _CODES]


def _sample_of(text: bytes) -> bytes:
    if len(text) <= _SAMPLES * _SAMPLE_BYTES:
        return text
    starts = range(0, len(text), len(text) // _SAMPLES)
    return b"".join(text[start : start + _SAMPLE_BYTES] for start in starts)
