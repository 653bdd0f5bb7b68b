"""Syntax highlighting with Pygments. It runs off the UI thread."""

import functools
import re
import threading
from collections.abc import Iterator
from typing import Any

from inspector.gui import theme
from inspector.model.limits import KIB

SERVER_LOG = "server log"  # not a Pygments language

_HIGHLIGHTED = 64 * KIB
_LOG_HEADING_OR_TIME = re.compile(r"^(── .*|\d\d:\d\d:\d\d\.\d+)", re.MULTILINE)
# Pygments is not thread-safe: it compiles a lexer's rules on first use, and some lexers keep state.
_PYGMENTS = threading.Lock()


@functools.lru_cache(maxsize=256)
def _lexer(language: str) -> Any:
    """Return the lexer for a language such as `python`, or for a file name."""
    from pygments import lexers
    from pygments.util import ClassNotFound

    for find in (lexers.get_lexer_by_name, lexers.get_lexer_for_filename):
        try:
            return find(language)
        except ClassNotFound:
            continue
    return None


def coloured(text: str, language: str, is_dark: bool) -> list[tuple[str, str | None]]:
    """Split the text into runs, each with its colour."""
    if language == SERVER_LOG:
        return list(_log_runs(text, is_dark))
    with _PYGMENTS:
        return list(_runs(text, language, is_dark))


def _log_runs(text: str, is_dark: bool) -> Iterator[tuple[str, str | None]]:
    colours = theme.LIGHT
    if is_dark:
        colours = theme.DARK
    end = 0
    for found in _LOG_HEADING_OR_TIME.finditer(text):
        yield text[end : found.start()], None
        if found[0].startswith("──"):
            yield found[0], colours.link
        else:
            yield found[0], colours.muted
        end = found.end()
    yield text[end:], None


def _runs(text: str, language: str, is_dark: bool) -> Iterator[tuple[str, str | None]]:
    from pygments.styles import get_style_by_name
    from pygments.token import Token

    lexer = language and _lexer(language[-60:])
    if not lexer:
        yield text, None
        return
    style = get_style_by_name("xcode")
    if is_dark:
        style = get_style_by_name("github-dark")
    end = 0
    for _, token, run in lexer.get_tokens_unprocessed(text[:_HIGHLIGHTED]):
        if not text.startswith(run, end):
            break  # a lexer that drops or adds text must not change what is shown
        is_plain = token in Token.Error or token in Token.Text or not style.styles_token(token)
        if is_plain or not style.style_for_token(token)["color"]:
            yield run, None
        else:
            yield run, f"#{style.style_for_token(token)['color']}"
        end += len(run)
    yield text[end:], None
