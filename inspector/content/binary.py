"""Detects binary files, which have no text to search, review or count."""

_START_BYTES = 8000  # a NUL within this many bytes makes a file binary, as in git


def is_binary(content: bytes) -> bool:
    # A PDF may begin with nothing but ASCII.
    return content.startswith(b"%PDF-") or b"\0" in content[:_START_BYTES]
