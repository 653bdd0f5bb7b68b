"""Writes shell commands, with a variable in place of each credential."""

import re

from inspector.model.frozen import frozen
from inspector.model.secrets.detect import MASK
from inspector.model.text import unused_name
from inspector.reports.copy_as.shells import Shell

# With a prefix, a server's settings cannot name a variable that the user has set for something else.
_PREFIX = "MCP_"
_WIDTH = 100
_NAME_BEFORE = re.compile(r"""([A-Za-z][\w.-]*)\\?["']?\s*[=:]\s*\\?["']?$""")


@frozen
class Script:
    text: str
    needed: tuple[str, ...]  # the variables that must be set


class ScriptWriter:
    """Collects commands and comments. The words that its methods return are already quoted."""

    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self._meanings: dict[str, str] = {}
        self._by_value: dict[str, str] = {}
        self._comments: list[str] = list(shell.comments)
        self._commands: list[str] = []

    def variable(self, name: str, meaning: str, value: str) -> str:
        """Return a shell variable that replaces a secret, which is never written. Equal values share it."""
        if value not in self._by_value:
            stem = _PREFIX + re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_").removeprefix(_PREFIX)
            unique = unused_name(stem, self._meanings, "_")
            self._meanings[unique] = meaning
            self._by_value[value] = unique
        return self.shell.required(self._by_value[value])

    def with_variables(self, masked: str, original: str, place: str, name: str = "SECRET") -> str:
        """Quote `masked`, with a variable for each mask that hides a part of `original`."""
        quoted = self.shell.quoted
        if masked == original:
            return quoted(masked)
        pieces = masked.split(MASK)
        parts = []
        for before, value in zip(pieces, _hidden_parts(pieces, original), strict=False):
            if before:
                parts.append(quoted(before))
            named = _NAME_BEFORE.search(before[-80:])
            if value == MASK:
                parts.append(quoted(MASK))
            elif before.endswith("://"):
                parts.append(self.variable("LOGIN", f"the user:password in {place}", value))
            elif named:
                parts.append(self.variable(named[1], f"the value of {named[1]} in {place}", value))
            else:
                parts.append(self.variable(name, f"the secret in {place}", value))
        if pieces[-1] or not parts:
            parts.append(quoted(pieces[-1]))
        return self.shell.joined(parts)

    def comment(self, text: str) -> None:
        self._comments.append(text)

    def add(self, *phrases: str) -> None:
        """Add one command, breaking its lines between phrases."""
        lines = [phrases[0]]
        for phrase in phrases[1:]:
            if len(lines[-1]) + len(phrase) < _WIDTH:
                lines[-1] += f" {phrase}"
            else:
                lines.append(f"  {phrase}")
        self._commands.append(f" {self.shell.continuation}\n".join(lines))

    def script(self) -> Script:
        comments = [f"Set {name} to {meaning}." for name, meaning in self._meanings.items()] + self._comments
        # These lines must be harmless in a shell that does not allow comments, such as zsh at its prompt.
        lines = ["# " + re.sub(r"[^A-Za-z0-9 _.,:-]", "_", comment) for comment in comments]
        return Script("\n".join([*lines, *self._commands]), tuple(self._meanings))


def _hidden_parts(pieces: list[str], original: str) -> list[str]:
    """Return the secret between each two pieces. It may be inexact: it is only used to tell secrets apart."""
    parts = []
    start = len(pieces[0])
    for piece in pieces[1:-1]:
        end = original.find(piece, start + 1)
        if original.startswith(MASK + piece, start):
            end = start + len(MASK)
        end = max(end, start)
        parts.append(original[start:end])
        start = end + len(piece)
    if len(pieces) > 1:
        parts.append(original[start : len(original) - len(pieces[-1])])
    return parts
