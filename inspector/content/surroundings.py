"""Describes what surrounds a place in a Markdown text, without the cost of parsing it."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

_REACH = 300
_FENCE = re.compile(r"^[ \t>]*+(?P<marks>`{3,}+|~{3,}+)[ \t]*+(?P<language>[\w+#-]*+)[^`\n]*+$", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s|\n\s*[\n*|#-]|\n\s*\d+\.")
_SHELLS = frozenset(("", "bash", "sh", "shell", "zsh", "console", "powershell", "text", "txt"))


class Surroundings:
    """The line, sentence and code block at any offset of one text."""

    def __init__(self, text: str) -> None:
        self.text = text

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def line_before(self, offset: int) -> str:
        return self.text[max(0, offset - _REACH) : offset].rpartition("\n")[2]

    def line_after(self, offset: int) -> str:
        return self.text[offset : offset + _REACH].partition("\n")[0]

    def sentence_before(self, offset: int) -> str:
        return _SENTENCE_END.split(self.text[max(0, offset - _REACH) : offset])[-1]

    def sentence_after(self, offset: int) -> str:
        return _SENTENCE_END.split(self.text[offset : offset + _REACH], maxsplit=1)[0]

    def language(self, offset: int) -> str | None:
        """Return the language of the code block at an offset, which may be empty, or `None` in prose."""
        index = bisect_right(self._fences, offset, key=re.Match.start)
        return self._fences[index - 1]["language"].lower() if index % 2 else None

    def is_sample(self, offset: int) -> bool:
        """Return whether an offset is in a block of code or data, as opposed to prose or shell commands."""
        return (self.language(offset) or "") not in _SHELLS

    def is_comment(self, offset: int) -> bool:
        """Return whether an offset is in a `#` comment of a code block."""
        return self.language(offset) is not None and "# " in self.line_before(offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate([len(line) + 1 for line in self.text.split("\n")], initial=0))

    @cached_property
    def _fences(self) -> list[re.Match[str]]:
        """The lines that open and close code blocks, in turn."""
        fences: list[re.Match[str]] = []
        for found in _FENCE.finditer(self.text):
            opens = len(fences) % 2 == 0
            if opens or (found["marks"].startswith(fences[-1]["marks"]) and not found["language"]):
                fences.append(found)
        return fences
