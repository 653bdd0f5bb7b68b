"""Wording that all front ends share, and the one place where control characters are escaped."""

import re
from collections.abc import Sequence
from datetime import datetime

from inspector.model.secrets.known_secrets import start_of

CODE_SPAN = re.compile(r"`([^`]+)`")  # how our own sentences mark code
_DIGITS = re.compile("[0-9]+")

# C0 and C1 controls but tab and line feed, bidirectional overrides, line separators, lone
# surrogates, and the two code points that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text that can be encoded and that cannot steer a terminal. Lines and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_json(text: str) -> str:
    """The same for JSON, which stays valid."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def shorten(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return start_of(text, width - 1) + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as `1 file` and `2,000 files`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def some_of(names: Sequence[str], most: int = 10) -> str:
    """Such as `a, b, c and 4 more`."""
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown


def natural_order(name: str) -> str:
    """A key to sort by, with which `skill-2` comes before `skill-10`."""
    return _DIGITS.sub(lambda found: found[0].zfill(20), name.casefold())


def show_size(size: int) -> str:
    """Exact while a single byte can matter to the reader, rounded above that."""
    if abs(size) < 1024 * 1024 or abs(size) > 2**60:
        return f"{size:,} B"
    return f"{size / (1024 * 1024):,.1f} MiB"


def short_digest(digest: str) -> str:
    return shorten(digest, len("sha256:") + 13)


def show_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def show_clock(moment: datetime) -> str:
    return f"{moment.astimezone():%H:%M:%S}"


def show_exit_code(code: int) -> str:
    """A crash on Windows is known by its code in hexadecimal, such as 0xC0000005."""
    if code >= 0x8000_0000:
        return f"0x{code:X}"
    return str(code)
