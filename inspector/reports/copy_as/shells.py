"""How a POSIX shell and PowerShell each spell the parts of a command."""

import re
import shlex
import sys
from collections.abc import Iterable
from typing import Protocol

from inspector.model.secrets.detect import utf8
from inspector.model.text import printable


class Shell(Protocol):
    """Each method but `keeping_header` gives one word."""

    remarks: tuple[str, ...]
    continuation: str
    end_of_options: str
    nowhere: str

    def quoted(self, text: str) -> str:
        """What could steer a terminal that it is pasted into is spelled as numbers."""

    def joined(self, words: Iterable[str]) -> str: ...

    def needed(self, variable: str) -> str:
        """The value of a variable of the environment. Without one, the command does not run."""

    def if_set(self, variable: str, before: str) -> str:
        """Plain text and the variable's value, or no word at all."""

    def keeping_header(self, name: str, variable: str) -> tuple[str, str]:
        """What goes before and after curl's other options, to keep a header of its reply in a variable."""


class PosixShell:
    remarks: tuple[str, ...] = ()
    continuation = "\\"
    end_of_options = "--"
    nowhere = "/dev/null"

    def quoted(self, text: str) -> str:
        parts = []
        for piece in re.split(r"([^ -~\n]+)", text):
            if printable(piece) != piece or "\t" in piece:
                octal = "".join(f"\\{byte:03o}" for byte in utf8(piece))
                parts.append(f"\"$(printf '{octal}')\"")
            elif piece:
                parts.append(shlex.quote(piece))
        return "".join(parts) or "''"

    def joined(self, words: Iterable[str]) -> str:
        return "".join(words)

    def needed(self, variable: str) -> str:
        return f'"${{{variable}:?}}"'

    def if_set(self, variable: str, before: str) -> str:
        return f'${{{variable}:+"{before}${variable}"}}'

    def keeping_header(self, name: str, variable: str) -> tuple[str, str]:
        return (
            f"{variable}=$(curl --dump-header -",
            f"""| tr -d '\\r' | awk -F ': *' 'tolower($1) == "{name}" {{ print $2 }}')""",
        )


class PowerShell:
    """Before version 7.3 it drops the quotes inside an argument."""

    remarks: tuple[str, ...] = ("For PowerShell 7.3 or later.",)
    continuation = "`"
    end_of_options = "'--'"
    nowhere = "NUL"

    def quoted(self, text: str) -> str:
        if re.fullmatch(r"[ -&(-~]*", text):
            return f"'{text}'"
        # It takes curly quotes for quotes too, so nothing but ASCII is written as it is.
        escaped = re.sub(r'[`"$]', r"`\g<0>", text)
        return '"' + re.sub(r"[^ -~]", lambda found: f"`u{{{ord(found[0]):x}}}", escaped) + '"'

    def joined(self, words: Iterable[str]) -> str:
        first, *others = words
        if not others:
            return first
        return f"({' + '.join([first, *others])})"

    def needed(self, variable: str) -> str:
        return f"($env:{variable} ?? $(throw 'Set {variable}.'))"

    def if_set(self, variable: str, before: str) -> str:
        return f'$(if ($env:{variable}) {{ "{before}$env:{variable}" }})'

    def keeping_header(self, name: str, variable: str) -> tuple[str, str]:
        return f"${variable} = curl", f"--write-out '%header{{{name}}}'"


USUAL_SHELL: Shell = PosixShell()
if sys.platform == "win32":
    USUAL_SHELL = PowerShell()
