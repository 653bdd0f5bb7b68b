"""Escapes untrusted text, so that Markdown displays it literally."""

import re

from inspector.model.text import CODE_SPAN, count, one_line, printable, shorten

# Words that GitHub turns into links, mentions or issue references even without any markup.
_SELF_LINKING = re.compile(r"\S*(?:://|www\.|@|#\d|\bGH-\d)\S*", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~!&$#]")


def code(text: str) -> str:
    """Return a code span. Never put one in a table, where a pipe ends the cell even inside code."""
    text = one_line(_truncated(text, 600))
    if "`" in text or not text.strip():
        fence = _fence(text, 1)
        return f"{fence} {text} {fence}"
    return f"`{text}`"


def plain(text: str) -> str:
    """Escape text, keeping what is between backticks as code."""
    written = ""
    for index, part in enumerate(CODE_SPAN.split(one_line(_truncated(text, 1500)))):
        is_code = index % 2 == 1
        escaped = code(part) if is_code else " ".join(map(_plain_word, part.split(" ")))
        # Two code spans that touch would be read as one longer fence.
        if written.endswith("`") and escaped.startswith("`"):
            written += " "
        written += escaped
    return written


def block(text: str, language: str = "text") -> str:
    return whole_block(_truncated(text, 6000), language)


def whole_block(text: str, language: str) -> str:
    """Return a code block, without shortening the text."""
    text = printable(text)
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _truncated(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return f"{shorten(text, width)} ({count(len(text) - width + 1, 'more character')})"


def _plain_word(word: str) -> str:
    if _SELF_LINKING.fullmatch(word):
        address = word.rstrip(".,;")
        return code(address) + word.removeprefix(address)
    return _MARKUP.sub(r"\\\g<0>", word)


def _fence(text: str, shortest: int) -> str:
    """Return a fence that is longer than any run of backticks in the text."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(shortest, longest_run + 1)
