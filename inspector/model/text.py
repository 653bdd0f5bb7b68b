"""Text formatting that all front ends share, including the escaping of control characters."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from inspector.model.secrets.known_secrets import masked_prefix

CODE_SPAN = re.compile(r"`([^`]+)`")  # how our own sentences mark code
# A sentence of a fix with a command to copy. The terminal does not wrap it, and the window leaves it out.
TERMINAL_STEP = re.compile(r" (?P<words>In a terminal[\w ,]*:) `(?P<command>skills-inspector .*)`\.(?= |$)")
# How a fix names a setting's option. The window offers a button for that setting instead.
OPTION_HINT = re.compile(r" \((--[a-z-]+)[^()]*\)")
_DIGITS = re.compile("[0-9]+")

# C0 and C1 controls but tab and line feed, bidirectional overrides, line separators, lone
# surrogates, and the two code points that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Escape what cannot be encoded or could control a terminal. Line feeds and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_json(text: str) -> str:
    """Escape the same characters as `printable`, keeping the JSON valid."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def shorten(text: str, width: int) -> str:
    """Truncate to `width` characters, masking any active secret first."""
    if len(text) <= width:
        return text
    return masked_prefix(text, width - 1) + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    """Format a number with its noun, as in `1 file` or `2,000 files`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def some_of(names: Sequence[str], most: int = 10) -> str:
    """Join the first names, as in `a, b, c and 4 more`."""
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown


def no_such_name(name: str, names: Collection[str], what: str) -> str:
    """Complete "There is …" for an unknown name, and suggest known ones."""
    text = f"no {what} named {name}."
    close = difflib.get_close_matches(name, names, 1) or [each for each in names if name in each.split("-")]
    if close:
        text += f" Did you mean {' or '.join(close)}?"
    elif names:
        text += f" Choose from: {some_of(list(names), 20)}."
    return one_line(text)


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """Return the first lines, and then one that counts the rest."""
    if len(lines) > most:
        return [*lines[:most], f"… and {len(lines) - most:,} more"]
    return list(lines)


def unique_names(names: Iterable[str]) -> list[str]:
    """Return the names, with a number after each repeat, as in `local (2)`."""
    unique: dict[str, None] = {}
    for wanted in names:
        name = wanted
        number = 1
        while name in unique:
            number += 1
            name = f"{wanted} ({number})"
        unique[name] = None
    return list(unique)


def unused_name(wanted: str, taken: Collection[str], separator: str) -> str:
    """Return the name, with a number added if it is taken, as in `local-2`."""
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted}{separator}{number}"
    return name


def natural_order(name: str) -> str:
    """Return a sort key that puts `skill-2` before `skill-10`."""
    return _DIGITS.sub(lambda found: found[0].zfill(20), name.casefold())


def show_size(size: int) -> str:
    """Format a size: exact below 1 MiB, where a single byte can matter, and rounded above."""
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
    """Format an exit code. Windows crash codes are known in hexadecimal, such as 0xC0000005."""
    if code >= 0x8000_0000:
        return f"0x{code:X}"
    return str(code)
