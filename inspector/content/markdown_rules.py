"""Parser rules that keep the text that markdown-it would drop, because a model still reads that text."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

EXTRA_CELLS = "extra_cells"  # in the `meta` of a table row's opening and closing tokens

_CELL_SEPARATOR = re.compile(r"(?<!\\)\|")
_BLANK_LINE = re.compile(r"\n\r?\n")
_HEADER_RULE = re.compile(r"^[ \t>|:]*+-[ \t|:-]*+\r?$", re.MULTILINE)
_LEVELS_PER_LIST = 2  # the list, and its item


def keep_all_text(parser: "MarkdownIt") -> None:
    """Add this module's rules to a parser that has tables enabled."""
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.before("table", "deep_text", _deep_text)


def may_have_extra_cells(text: str) -> bool:
    """Check, without parsing, for a table row wider than its header. Code may match too."""
    if "|" not in text:
        return False
    for lines in _BLANK_LINE.split(text):
        if "|" not in lines:
            continue
        widths = [len(_cells(rule.lstrip(" \t>"))) for rule in _HEADER_RULE.findall(lines)]
        if widths and max(len(_cells(line)) for line in lines.split("\n")) > min(widths):
            return True
    return False


def _cells(row: str) -> list[str]:
    return _CELL_SEPARATOR.split(row.strip().removeprefix("|").removesuffix("|"))


def _table(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Parse a table, and record the cells past the last column, which markdown-it drops."""
    from markdown_it.rules_block import table

    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    tokens = state.tokens[first:]
    columns = [token.type for token in tokens].count("th_open")
    extra = ""
    for token in tokens:
        if token.type == "tr_open" and token.map:
            line = token.map[0]
            row = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
            extra = "|".join(_cells(row)[columns:]).strip("| \t")
        if token.tag == "tr":
            token.meta[EXTRA_CELLS] = extra
    return True


def _deep_text(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Parse text at the nesting limit as a paragraph. Any deeper, markdown-it drops the rest of the file."""
    from markdown_it.rules_block import paragraph

    if state.level + _LEVELS_PER_LIST < state.md.options.maxNesting:
        return False
    return paragraph(state, start, end, silent)
