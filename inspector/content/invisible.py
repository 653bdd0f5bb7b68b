"""Finds and describes invisible characters."""

import heapq
import re
import unicodedata
from collections.abc import Iterator, Sequence

_CAN_HIDE = re.compile(
    "[\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\u3164\ufe00-\ufe0f\ufeff\uffa0"
    "\U000e0000-\U000e007f\U000e0100-\U000e01ef]+"
)
# The flags of England, Scotland and Wales are written with tag characters.
_FLAG_TAGS = re.compile(
    "[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,4}\U000e007f"
)
_ONE_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_JOINING = re.compile("\ufe0f?[\u034f\u115f\u1160\u180e\u200b-\u200d\u2060]{1,2}")
_DIRECTIONS = re.compile("[\u200c\u200e\u200f\u202a-\u202c\u2066-\u2069]{1,3}")
_STRAY = re.compile("[\u200b-\u200e\u2060\ufeff]+")
_MOST_STRAYS = 8
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Ordinary text has these too, so they are shown without a warning: soft hyphens, ESC and other controls.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad]+")
_ASCII = bytes(range(128))
_VISIBLE_ASCII = bytes(range(32, 127)) + b"\t\n\f\r"
_NAMES = {
    "\n": "LF",
    "\r": "CR",
    "\0": "NUL",
    "\x1b": "ESC",
    "\xa0": "NBSP",
    "\xad": "SHY",
    "\ufeff": "BOM",
    "\u200b": "ZWSP",
    "\u200c": "ZWNJ",
    "\u200d": "ZWJ",
    "\u202e": "RLO",
}


def hidden_runs(text: str) -> Iterator[re.Match[str]]:
    """Yield each run of invisible characters that can hide text, unless an emoji or a language needs it."""
    for run in _candidate_runs(text):
        before = text[max(0, run.start() - 1) : run.start()]
        after = text[run.end() : run.end() + 1]
        if run.start() == 0 and run[0] == "\ufeff":
            continue
        if before == "\U0001f3f4" and _FLAG_TAGS.fullmatch(run[0]):
            continue
        if _ONE_SELECTOR.fullmatch(run[0]) and (not before.isascii() or before in "#*0123456789"):
            continue
        if _JOINING.fullmatch(run[0]) and not (before.isascii() and after.isascii()):
            continue
        nearby = text[max(0, run.start() - 200) : run.end() + 200]
        if _DIRECTIONS.fullmatch(run[0]) and _RIGHT_TO_LEFT.search(nearby):
            continue
        yield run


def are_strays(runs: Sequence[re.Match[str]]) -> bool:
    """Return whether runs are too few and short to hide text, and neither split a word nor reorder one."""
    if sum(len(run[0]) for run in runs) > _MOST_STRAYS:
        return False
    for run in runs:
        before = run.string[max(0, run.start() - 1) : run.start()]
        after = run.string[run.end() : run.end() + 1]
        if not _STRAY.fullmatch(run[0]) or (before.isalnum() and after.isalnum()):
            return False
    return True


def invisible_runs(text: str) -> Iterator[re.Match[str]]:
    """Yield each run of characters that a preview marks: `hidden_runs`, soft hyphens and control codes."""
    unusual = text.encode(errors="ignore").translate(None, _VISIBLE_ASCII).decode()
    if _CONTROLS.search(unusual):
        return heapq.merge(hidden_runs(text), _CONTROLS.finditer(text), key=re.Match.start)
    return hidden_runs(text)


def _candidate_runs(text: str) -> Iterator[re.Match[str]]:
    if text.isascii():
        return
    # Searching only the non-ASCII characters is many times faster, and usually finds nothing.
    non_ascii = text.encode(errors="ignore").translate(None, _ASCII).decode()
    if _CAN_HIDE.search(non_ascii):
        yield from _CAN_HIDE.finditer(text)


def is_zero_width(character: str) -> bool:
    """Return whether the character is a combining mark or a filler: printable, but invisible on its own."""
    return unicodedata.category(character) == "Mn" or bool(_CAN_HIDE.match(character))


def label(character: str) -> str:
    return _NAMES.get(character) or f"U+{ord(character):04X}"


def describe(run: str) -> str:
    """Describe a run of invisible characters by name, or by the text that its tag characters encode.

    Baselines store this description, so keep its words.
    """
    encoded = "".join(chr(ord(tag) - 0xE0000) for tag in run if 0xE0020 <= ord(tag) < 0xE007F)
    if encoded:
        return f"hidden text: {encoded}"
    name = unicodedata.name(run[0], "").lower() or _NAMES.get(run[0], "unnamed")
    first = f"U+{ord(run[0]):04X} {name}"
    if len(run) == 1:
        return first
    return f"{first} and {len(run) - 1:,} more"


def marked(text: str) -> str:
    """Return the text with each run of invisible characters described between ⟦ and ⟧."""
    parts = []
    end = 0
    for run in invisible_runs(text):
        parts += [text[end : run.start()], f"⟦{describe(run[0])}⟧"]
        end = run.end()
    return "".join([*parts, text[end:]])
