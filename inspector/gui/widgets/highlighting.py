"""Syntax colours from Pygments. This runs off the window's thread."""

import functools
import threading
from collections.abc import Iterator
from typing import Any

from inspector.model.limits import KIB

_HIGHLIGHTED = 64 * KIB
# Pygments compiles a lexer's rules into its class on first use, and some lexers keep state as they go.
_PYGMENTS = threading.Lock()


@functools.lru_cache(maxsize=256)
def _lexer(language: str) -> Any:
    """`language` is a name such as `python`, or a file's name."""
    from pygments import lexers
    from pygments.util import ClassNotFound

    for find in (lexers.get_lexer_by_name, lexers.get_lexer_for_filename):
        try:
            return find(language)
        except ClassNotFound:
            continue
    return None


def coloured(text: str, language: str, is_dark: bool) -> list[tuple[str, str | None]]:
    """The whole text in runs, each with its colour."""
    with _PYGMENTS:
        return list(_runs(text, language, is_dark))


def _runs(text: str, language: str, is_dark: bool) -> Iterator[tuple[str, str | None]]:
    from pygments.styles import get_style_by_name
    from pygments.token import Token

    lexer = _lexer(language[-60:]) if language else None
    end = 0
    style = get_style_by_name("github-dark" if is_dark else "xcode")
    for _, token, run in lexer.get_tokens_unprocessed(text[:_HIGHLIGHTED]) if lexer else ():
        if not text.startswith(run, end):
            break  # a lexer that drops or adds text must not change what is shown
        is_plain = token in Token.Error or token in Token.Text or not style.styles_token(token)
        colour = None if is_plain else style.style_for_token(token)["color"]
        yield run, f"#{colour}" if colour else None
        end += len(run)
    yield text[end:], None
