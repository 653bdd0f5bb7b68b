"""Rules that keep the text which markdown-it would drop, since a model reads it all the same."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

EXTRA_CELLS = "spare_cells"  # in the `meta` of a table row's opening and closing tokens

_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
_BLANK_LINE = re.compile(r"\n\r?\n")
_UNDER_A_HEADER = re.compile(r"^[ \t>|:]*+-[ \t|:-]*+\r?$", re.MULTILINE)
_LEVELS_OF_A_LIST = 2  # the list, and its item


def keep_all_text(parser: "MarkdownIt") -> None:
    """A plugin for a parser that has tables."""
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.before("table", "deep_text", _deep_text)


def may_have_extra_cells(text: str) -> bool:
    """Without parsing. It may say so of code."""
    if "|" not in text:
        return False
    for lines in _BLANK_LINE.split(text):
        if "|" not in lines:
            continue
        widths = [len(_cells(rule.lstrip(" \t>"))) for rule in _UNDER_A_HEADER.findall(lines)]
        if widths and max(len(_cells(line)) for line in lines.split("\n")) > min(widths):
            return True
    return False


def _cells(row: str) -> list[str]:
    return _BETWEEN_CELLS.split(row.strip().removeprefix("|").removesuffix("|"))


def _table(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """A row loses the cells that its header has no column for."""
    from markdown_it.rules_block import table

    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    tokens = state.tokens[first:]
    columns = [token.type for token in tokens].count("th_open")
    spare = ""
    for token in tokens:
        if token.type == "tr_open" and token.map:
            line = token.map[0]
            row = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
            spare = "|".join(_cells(row)[columns:]).strip("| \t")
        if token.tag == "tr":
            token.meta[EXTRA_CELLS] = spare
    return True


def _deep_text(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """At its limit of nesting the parser drops the rest of the document. Just short of it, all is prose."""
    from markdown_it.rules_block import paragraph

    if state.level + _LEVELS_OF_A_LIST < state.md.options.maxNesting:
        return False
    return paragraph(state, start, end, silent)
