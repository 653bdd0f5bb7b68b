"""Quotes a command for a .cmd or .bat file, and refuses one whose arguments would be altered."""

import re
from collections.abc import Sequence

from inspector.system.launch import CannotStart

_BATCH_LINE_CHARACTERS = 8000  # cmd.exe takes 8,191, and a shim adds words of its own
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9_@+./:\\-]+")
# Batch file features that make cmd.exe parse the arguments again, each with the characters that it alters.
_REPARSING_FEATURES = (
    (re.compile(rb"(?im)^(?![ \t@]*(rem\b|::)).*\bcall\b[^\n&|]*%(\*|~?[1-9])"), "%^"),
    (re.compile(rb"(?i)enabledelayedexpansion"), "!"),
)
_AVOID_THE_BATCH_FILE = "Run the program directly, as in `node server.js`, or use an environment variable."


def fragile_characters(batch_file: bytes) -> str:
    """Return the characters that this batch file would alter in an argument, however it is quoted."""
    return "".join(characters for pattern, characters in _REPARSING_FEATURES if pattern.search(batch_file))


def batch_line(words: Sequence[str], fragile: str = "") -> str:
    """Quote a batch file and its arguments so that they survive cmd.exe and the file's own `%*`."""
    for position, word in enumerate(words, 1):
        for character in "\r\n\x00\x1a" + fragile:
            if character in word:
                raise CannotStart(
                    f"Word {position} of the command contains {character!r}, which"
                    " this batch file would alter.",
                    _AVOID_THE_BATCH_FILE,
                )
    line = " ".join(map(_quoted, words))
    if len(line) > _BATCH_LINE_CHARACTERS:
        raise CannotStart(
            f"The command has {len(line):,} characters; a batch file allows {_BATCH_LINE_CHARACTERS:,}.",
            _AVOID_THE_BATCH_FILE,
        )
    return line


def _quoted(word: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    # The C runtime halves the backslashes before a quote.
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    # To cmd.exe, `\"` would end the quotes. `""` leaves them open, and the C runtime reads it as one quote.
    return '"' + word.replace('"', '""') + '"'
