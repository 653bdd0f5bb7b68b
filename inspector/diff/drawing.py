"""Prepares a diff row for display: changed words are marked, and invisible characters get symbols."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import Indel

from inspector.content import invisible
from inspector.diff.text import BAD_BYTE, HEX_WIDTH, DiffLinePair, text_of

_WORD = re.compile(r"\w+|[ \t]+|.", re.DOTALL)


class Piece(NamedTuple):
    """A run of text that is drawn in one style."""

    text: str
    changed: bool = False
    is_symbol: bool = False  # replaces an invisible character


def draw_row(row: DiffLinePair, *, is_hex: bool = False) -> tuple[list[Piece], list[Piece]]:
    """Return the pieces of the row's old and new sides."""
    old = text_of(row.old)
    new = text_of(row.new)
    if not row.changed:
        return _draw([Piece(old)], shows_ending=False), _draw([Piece(new)], shows_ending=False)
    if not (row.old and row.new):
        return _draw_alone(old), _draw_alone(new)

    if is_hex:
        old_marked = _mark_bytes(old, new)
        new_marked = _mark_bytes(new, old)
    else:
        old_marked, new_marked = _mark_words(old, new)
    endings_differ = _line_ending(old) != _line_ending(new)
    return _draw(old_marked, shows_ending=endings_differ), _draw(new_marked, shows_ending=endings_differ)


def _draw_alone(text: str) -> list[Piece]:
    """Draw a line that only one side has. No word is marked, but every invisible character is shown."""
    return [piece._replace(changed=False) for piece in _draw([Piece(text, True)], shows_ending=False)]


def _line_ending(text: str) -> str:
    return text[len(text.rstrip("\r\n")) :]


def _mark_bytes(own: str, other: str) -> list[Piece]:
    """Split a hex dump line into its numbers and letters, and mark the pieces that differ from `other`."""
    numbers = [slice(at, at + 3) for at in range(0, 3 * HEX_WIDTH, 3)]
    letters = [slice(at, at + 1) for at in range(3 * HEX_WIDTH, len(own))]
    return [Piece(own[span], own[span] != other[span]) for span in numbers + letters]


def _mark_words(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    old_words = _WORD.findall(old)
    new_words = _WORD.findall(new)
    old_marked = []
    new_marked = []
    for step in Indel.opcodes(old_words, new_words):
        changed = step.tag != "equal"
        old_marked.append(Piece("".join(old_words[step.src_start : step.src_end]), changed))
        new_marked.append(Piece("".join(new_words[step.dest_start : step.dest_end]), changed))
    return old_marked, new_marked


def _draw(marked: list[Piece], *, shows_ending: bool) -> list[Piece]:
    """Replace each invisible character with a symbol."""
    trailing_from = len("".join(piece.text for piece in marked).rstrip(" \t\r\n"))
    drawn = []
    position = 0
    for piece in marked:
        plain = piece.text[: max(0, trailing_from - position)]
        if not plain.isprintable() or (piece.changed and not plain.isascii()):
            plain = ""
        drawn.append(Piece(plain, piece.changed))
        drawn += _join(
            _draw_character(character, at >= trailing_from, piece.changed, shows_ending)
            for at, character in enumerate(piece.text[len(plain) :], position + len(plain))
        )
        position += len(piece.text)
    return [piece for piece in drawn if piece.text]


def _join(characters: Iterator[Piece]) -> Iterator[Piece]:
    for (changed, is_symbol), run in groupby(characters, key=attrgetter("changed", "is_symbol")):
        yield Piece("".join(piece.text for piece in run), changed, is_symbol)


def _draw_character(character: str, is_trailing: bool, changed: bool, shows_ending: bool) -> Piece:
    if character in "\r\n" and is_trailing and not shows_ending:
        return Piece("", changed, True)
    if character == " " and is_trailing:
        return Piece("·", changed, True)
    if character == " ":
        return Piece(" ", changed)
    if character == "\t" and (changed or is_trailing):
        return Piece("→   ", changed, True)
    if character == "\t":
        return Piece("    ")
    if BAD_BYTE.match(character):
        return Piece(f"[{ord(character) - 0xDC00:02X}]", changed, True)
    if character.isprintable() and not (changed and invisible.is_zero_width(character)):
        return Piece(character, changed)
    return Piece(f"[{invisible.label(character)}]", changed, True)
