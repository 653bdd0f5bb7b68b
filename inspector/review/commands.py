"""Finds commands that run when a skill loads, and downloads piped into another command."""

import re
from collections.abc import Iterator
from itertools import pairwise

from inspector.review.matches import ReviewMatch
from inspector.review.searching import AnyOf

# Inline and fenced `!` commands. Claude Code runs them wherever they appear, even in a code block.
_ON_LOAD = re.compile(r"```!(?P<block>(?:[^`]|`(?!``))*+)```|(?<!\S)!`(?P<inline>[^`]++)`")

_DOWNLOADERS = ("curl", "wget", "iwr", "irm", "invoke-webrequest", "invoke-restmethod", "downloadstring")
# Programs that only print, select, convert or save their input. Any other may run it.
_FILTERS = r"""
    base64 bat cat cmp column cut diff egrep fgrep findstr fmt fold grep head hexdump htmlq iconv jq less more
    nl od paste pbcopy pup pv rev rg sort strings tac tail tee tr uniq wc xmllint xxd yq
    md5sum shasum sha\d+sum gpg bunzip2 bzip2 gunzip gzip tar unzip xz zcat zstd
    python[\d.]*\s-m\sjson\.tool
    convertfrom-json convertto-json format-list format-table out-file out-null out-string select-object
    select-string set-content
"""
_FILTER = "|".join(_FILTERS.split())
_PATH = r"(?:sudo[ ])?(?:/usr)?(?:/bin/)?"
_CONTINUATION = r"(?:[\\^]| `)\r?\n"
_GAP = rf"(?:[ \t]|{_CONTINUATION})"
_AFTER_DOWNLOADER = rf"(?:\.exe)?(?=\(|{_GAP}++[^|\r\n])"
_DOWNLOADER = rf"(?<![\w-])(?:{'|'.join(_DOWNLOADERS)}){_AFTER_DOWNLOADER}"
_DOWNLOAD = AnyOf(
    *(rf"{name}(?<![\w-]{name})" for name in _DOWNLOADERS), then=_AFTER_DOWNLOADER, ignore_case=True
)
_PLAIN_STAGE = re.compile(
    rf"{_PATH}(?:{_FILTER})(?:\.exe)?(?![\w=/-]|\.\w)(?!.*>\()", re.IGNORECASE | re.DOTALL
)

# A download inside quotes is still found. A quoted string spans lines only if it starts an argument.
_QUOTED = "|".join(
    rf"(?<=[\s=]){quote}(?:(?!{_DOWNLOADER})(?:{character})){{0,2000}}+{quote}"
    rf"|{quote}(?:(?!\n|{_DOWNLOADER})(?:{character})){{0,2000}}+{quote}"
    for quote, character in (('"', r'\\.|[^"]'), ("'", "[^']"))
)
_TOKEN = re.compile(
    rf"{_CONTINUATION}|{_QUOTED}|(?P<open>\()|(?P<close>\)\"?)|(?P<backtick>`)|(?P<stop>\r?\n|[ \t]#[ \t])"
    rf"|;(?=[ \t]*+[)}}])|(?P<separator>;|&&|\|\|)|(?P<pipe>\|&?(?:{_GAP}|\r?\n(?![\r\n|]))*+)"
    rf"|(?P<download>{_DOWNLOADER})|\w++|.",
    re.IGNORECASE,
)
_IN_BACKTICKS = re.compile(rf"(?:(?!{_DOWNLOADER})[^`\n]){{1,200}}+`", re.IGNORECASE)

# What comes right before a download whose output becomes part of another command. A backtick is usually
# Markdown, so it counts only after a word that makes it shell. The last line is PowerShell.
_SUBSTITUTION = re.compile(
    r"(?:(?P<shell>[$<]\()"
    r"|(?:(?:\b(?:eval|echo|printf)|[ ]-[a-z]{0,3}[cer]|<<<)[ ]++\\?\"?|\w=\"?)(?P<backtick>`)"
    r"|(?:\b(?:iex|invoke-expression)[ \t]*+[\"'$&{ ]*+|\[scriptblock\]::create)\([^\n;|]{0,80}?)"
    rf"{_GAP}*+(?:sudo )?(?:[\w/]{{0,20}}/)?\Z",
    re.IGNORECASE,
)
_EARLIER_COMMANDS = re.compile(r".*(?:[;|`]|&&|(?<![\\\r])\r?\n)", re.DOTALL)
# An outer command that only assigns, prints, compares or sends on the download's output.
_PLAIN_USE = re.compile(
    r"(?:(?:[-$!>]|if|elif|then|else|do|while|until|run:?)\s+)*"
    rf"(?:{_PATH}(?:{_FILTER}|echo|printf|test|\[\[?|case|for|curl|wget)\s(?!.*>\()"
    r"|.*\w=(?:\"[^\"]*|[^\s\"]*)\Z)",
    re.IGNORECASE | re.DOTALL,
)
_ROW_END = re.compile(r"[^\n]{0,2000}\|[ \t\r]*+$", re.MULTILINE)
_MAX_LEAD = 160
_MAX_LINE = 2000
_BREAKS = re.compile(rf"(?:{_CONTINUATION}|\s)++")


def load_commands(body: str) -> Iterator[ReviewMatch]:
    """Find the commands in a SKILL.md that run when it loads."""
    if "!`" not in body and "```!" not in body:
        return
    for found in _ON_LOAD.finditer(body):
        command = (found["block"] or found["inline"] or "").strip()
        if command:
            yield ReviewMatch(found.start(), command)


def piped_downloads(text: str) -> Iterator[ReviewMatch]:
    """Find each download whose output is piped or substituted into a command that might run it."""
    scanned = listed = 0  # no text is scanned or listed twice
    for found in _DOWNLOAD.finditer(text):
        start = found.start()
        if start < listed:
            continue
        lead = text[max(listed, start - _MAX_LEAD) : start]
        substitution = _SUBSTITUTION.search(lead) if "(" in lead or "`" in lead else None
        is_run = False
        if start >= scanned:
            in_backticks = bool(substitution and substitution["backtick"])
            scanned, stages = _pipeline(text, found.end(), in_backticks)
            is_run = not all(map(_PLAIN_STAGE.match, stages))
        if substitution:
            command = _outer_command(lead, substitution)
            is_run = is_run or not _PLAIN_USE.match(command)
            start -= len(command)
        if is_run:
            listed = scanned
            yield ReviewMatch(start, _BREAKS.sub(" ", text[start:scanned]).strip())


def _outer_command(lead: str, substitution: re.Match[str]) -> str:
    """Return the start of the command around a substitution. `lead` is the text before the download."""
    if substitution.lastgroup is None:
        return substitution[0]
    before = _EARLIER_COMMANDS.match(lead, 0, substitution.start(substitution.lastgroup))
    return lead[before.end() if before else 0 :].lstrip()


def _pipeline(text: str, position: int, in_backticks: bool) -> tuple[int, list[str]]:
    """Return where the pipeline of the download at `position` ends, and its later stages."""
    line = text[max(0, position - _MAX_LINE) : position].rpartition("\n")[2]
    in_code_span = line.count("`") % 2 != in_backticks
    in_table = line.lstrip().startswith("|") and not in_code_span and _ROW_END.match(text, position)
    starts: list[int] = []
    depth = 0  # open parentheses in the download's arguments
    has_inner_download = False
    while token := _TOKEN.match(text, position):
        kind = token.lastgroup
        end = token.end()
        if kind == "stop" or (kind == "separator" and not depth):
            break
        if starts and token[0] in ("'", '"'):
            break  # the end of a string that contains the command
        if kind == "open":
            depth += 1
        elif kind == "close" and depth:
            depth -= 1
        elif kind == "download":
            has_inner_download = True
        elif kind == "backtick" and in_backticks:
            in_backticks = False
        elif kind == "backtick":
            pair = _IN_BACKTICKS.match(text, end)
            if in_code_span or not pair:
                break
            end = pair.end()
        elif kind == "pipe" and in_table and text[position - 1] != "\\":
            break  # the end of a Markdown cell
        elif kind == "pipe" and (has_inner_download or not depth):
            starts.append(end)
        position = end
    return position, [text[start:end] for start, end in pairwise((*starts, position)) if start < end]
