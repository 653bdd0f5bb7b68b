"""Commands that run as a skill loads, and downloads that go straight into a shell."""

import re
from collections.abc import Iterator

from inspector.review.sighting import Sighting

# Claude Code expands these wherever they stand, in a code block too.
_ON_LOAD = re.compile(r"```!(?P<block>(?:[^`]|`(?!``))*+)```|(?<!\S)!`(?P<inline>[^`]++)`")

_DOWNLOADERS = ("curl", "wget", "iwr", "irm", "invoke-webrequest", "invoke-restmethod", "downloadstring")
_SHELL = r"(?:(?:ba|z|da|k|c|tc|a|fi)?sh|pwsh|powershell|iex|invoke-expression|\$\{?shell\}?)(?:\.exe)?"
_INTERPRETER = r"(?:python[\d.]{0,5}(?: -[uI]\b)?|uv run(?= -)|node|perl|ruby|php)"
_CONTINUATION = r"(?:[\\^]| `)\r?\n"
_GAP = rf"(?:[ \t]|{_CONTINUATION})"
# Such as `sudo -u root`, `env` and `VERSION=2`.
_LAUNCHER = (
    rf"(?:(?:[\w/]{{0,20}}/)?(?:sudo|doas|env|exec|busybox)|-[ug] \w++|[\w-]++=[^\s|]*+|-[\w-]++){_GAP}++"
)
# An interpreter runs its input only when it is given no program of its own.
_RUNS_INPUT = (
    rf"(?:{_LAUNCHER}){{0,8}}(?:[\w/]{{0,40}}/)?"
    rf"(?:{_SHELL}(?![\w=/-]|\.\w)|{_INTERPRETER}(?:[ \t]++-(?![\w-])|(?=[ \t]*+(?:[\r\n;&)`\"'#]|\Z))))"
)
_PIPE = rf"\|&?(?:{_GAP}|\r?\n(?![\r\n|]))*+"
_ARGUMENTS = (
    rf"(?:{_CONTINUATION}|\"[^\"\n|]*+\"|'[^'\n|]*+'|[^;&`\n|]|&(?!&)|(?!\|\|){_PIPE}(?!{_RUNS_INPUT}))*+"
)
# It matches every download, piped or not, so that the search goes on from its end and never comes back.
_DOWNLOAD = re.compile(
    rf"(?<![\w-])(?:{'|'.join(_DOWNLOADERS)})(?:\.exe)?(?:\(|{_GAP}++(?![|\n]))"
    rf"{_ARGUMENTS}(?P<piped>{_PIPE}{_RUNS_INPUT})?",
    re.IGNORECASE,
)
# What stands before a download whose output is run: `bash <(`, `sh -c "$(`, `eval "$(` or `iex (`.
_RUNS_OUTPUT = re.compile(
    rf"(?<![\w.-])(?:(?:{_SHELL}|{_INTERPRETER}|source|\.){_GAP}++(?:-[\w-]*+{_GAP}++)*+(?:<{_GAP}++)?<\("
    rf"|(?:(?:{_SHELL}|{_INTERPRETER})(?:{_GAP}++-\w++)*?{_GAP}++(?:-[a-z]{{0,3}}[ce]|<<<)|eval)"
    rf"{_GAP}++\\?[\"']?(?:\$\(|(?<!eval )`)"
    r"|(?:iex|invoke-expression)[ \t]*+[\"'$&{ ]*+\([^\n;|]{0,80}?|\[scriptblock\]::create\([^\n;|]{0,80}?)"
    rf"{_GAP}*+(?:sudo )?(?:[\w/]{{0,20}}/)?\Z",
    re.IGNORECASE,
)
_LONGEST_LEAD = 160
_BREAKS = re.compile(rf"(?:{_CONTINUATION}|\s)++")


def load_commands(body: str) -> Iterator[Sighting]:
    """In the body of a SKILL.md."""
    if "!`" not in body and "```!" not in body:
        return
    for found in _ON_LOAD.finditer(body):
        command = (found["block"] or found["inline"] or "").strip()
        if command:
            yield Sighting(found.start(), command)


def piped_downloads(text: str) -> Iterator[Sighting]:
    lowered = text.lower()
    if not any(name in lowered for name in _DOWNLOADERS):
        return
    reached = 0
    for found in _DOWNLOAD.finditer(text):
        start = found.start()
        runner = _RUNS_OUTPUT.search(text, max(reached, start - _LONGEST_LEAD), start)
        reached = found.end()
        if runner:
            start = runner.start()
        if runner or found["piped"]:
            yield Sighting(start, _BREAKS.sub(" ", text[start : found.end()]).strip())
