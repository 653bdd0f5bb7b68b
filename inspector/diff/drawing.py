"""A row of a diff as it is drawn: changed words are marked, and invisible characters get symbols."""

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
    text: str
    changed: bool = False
    is_symbol: bool = False  # stands for a character that cannot be seen


def draw_row(row: DiffLinePair, *, is_hex: bool = False) -> tuple[list[Piece], list[Piece]]:
    """Both sides of a row, with changed words marked and invisible characters drawn."""
    old = text_of(row.old)
    new = text_of(row.new)
    if not row.changed:
        return _drawn([Piece(old)], shows_ending=False), _drawn([Piece(new)], shows_ending=False)
    if not (row.old and row.new):
        return _drawn_alone(old), _drawn_alone(new)

    if is_hex:
        old_marked = _marked_bytes(old, new)
        new_marked = _marked_bytes(new, old)
    else:
        old_marked, new_marked = _marked_words(old, new)
    endings_differ = _ending(old) != _ending(new)
    return _drawn(old_marked, shows_ending=endings_differ), _drawn(new_marked, shows_ending=endings_differ)


def _drawn_alone(text: str) -> list[Piece]:
    """A line that only one side has. No word of it is marked, but nothing in it stays invisible."""
    return [piece._replace(changed=False) for piece in _drawn([Piece(text, True)], shows_ending=False)]


def _ending(text: str) -> str:
    return text[len(text.rstrip("\r\n")) :]


def _marked_bytes(own: str, other: str) -> list[Piece]:
    """A line of hex, cut into its numbers and then its letters."""
    numbers = [slice(at, at + 3) for at in range(0, 3 * HEX_WIDTH, 3)]
    letters = [slice(at, at + 1) for at in range(3 * HEX_WIDTH, len(own))]
    return [Piece(own[span], own[span] != other[span]) for span in numbers + letters]


def _marked_words(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    old_words = _WORD.findall(old)
    new_words = _WORD.findall(new)
    old_marked = []
    new_marked = []
    for step in Indel.opcodes(old_words, new_words):
        changed = step.tag != "equal"
        old_marked.append(Piece("".join(old_words[step.src_start : step.src_end]), changed))
        new_marked.append(Piece("".join(new_words[step.dest_start : step.dest_end]), changed))
    return old_marked, new_marked


def _drawn(marked: list[Piece], *, shows_ending: bool) -> list[Piece]:
    """The same text, with a symbol for each character that cannot be seen."""
    trailing_from = len("".join(piece.text for piece in marked).rstrip(" \t\r\n"))
    drawn = []
    position = 0
    for piece in marked:
        plain = piece.text[: max(0, trailing_from - position)]
        if not plain.isprintable() or (piece.changed and not plain.isascii()):
            plain = ""
        drawn.append(Piece(plain, piece.changed))
        drawn += _joined(
            _character(character, at >= trailing_from, piece.changed, shows_ending)
            for at, character in enumerate(piece.text[len(plain) :], position + len(plain))
        )
        position += len(piece.text)
    return [piece for piece in drawn if piece.text]


def _joined(characters: Iterator[Piece]) -> Iterator[Piece]:
    for (changed, is_symbol), run in groupby(characters, key=attrgetter("changed", "is_symbol")):
        yield Piece("".join(piece.text for piece in run), changed, is_symbol)


def _character(character: str, is_trailing: bool, changed: bool, shows_ending: bool) -> Piece:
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
