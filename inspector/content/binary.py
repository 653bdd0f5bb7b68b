"""Detects binary files, which have no text to search, review or count."""

import re

_START_BYTES = 8000  # a NUL within this many bytes makes a file binary, as in git
_BINARY_NAME = re.compile(
    r"\.(png|jpe?g|gif|webp|avif|bmp|ico|tiff?|mp[34]|mov|ogg|wav|webm|[ot]tf|woff2?|pdf|docx?|pptx?|xlsx?"
    r"|zip|tar|t?gz|bz2|xz|7z|jar|whl|bin|exe|dll|so|dylib|pyc|wasm|db|sqlite|parquet|np[yz])\Z",
    re.IGNORECASE,
)


def is_binary(content: bytes) -> bool:
    # A PDF may begin with nothing but ASCII.
    return content.startswith(b"%PDF-") or b"\0" in content[:_START_BYTES]


def has_binary_name(path: str) -> bool:
    """Recognise a binary file that was not read."""
    return _BINARY_NAME.search(path) is not None
