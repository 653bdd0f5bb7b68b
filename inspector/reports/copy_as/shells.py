"""Quoting and variables, in a POSIX shell and in PowerShell."""

import re
import shlex
import sys
from typing import TypeAlias

from inspector.model.secrets.detect import utf8
from inspector.model.text import printable


class PosixShell:
    """The syntax of sh, bash and zsh. Each method except `capture_header` returns one shell word."""

    comments = ()
    continuation = "\\"
    end_of_options = "--"
    null_device = "/dev/null"

    def quoted(self, text: str) -> str:
        """Quote text. Control characters are escaped, so that it is safe to paste into a terminal."""
        parts = []
        for piece in re.split(r"([^ -~\n]+)", text):
            if printable(piece) != piece or "\t" in piece:
                octal = "".join(f"\\{byte:03o}" for byte in utf8(piece))
                parts.append(f"\"$(printf '{octal}')\"")
            elif piece:
                parts.append(shlex.quote(piece))
        return "".join(parts) or "''"

    def joined(self, words: list[str]) -> str:
        return "".join(words)

    def required(self, variable: str) -> str:
        """Return a word that expands an environment variable, and stops the command if it is not set."""
        return f'"${{{variable}:?}}"'

    def if_set(self, variable: str, before: str) -> str:
        """Return a word that expands to `before` plus the variable's value, or to nothing if it is unset."""
        return f'${{{variable}:+"{before}${variable}"}}'

    def capture_header(self, name: str, variable: str) -> tuple[str, str]:
        """Return what goes before and after curl's options to save a response header in a variable."""
        return (
            f"{variable}=$(curl --dump-header -",
            f"""| tr -d '\\r' | awk -F ': *' 'tolower($1) == "{name}" {{ print $2 }}')""",
        )


class PowerShell:
    """The syntax of PowerShell 7.3 or later. Earlier versions drop the quotes inside an argument."""

    comments = ("For PowerShell 7.3 or later.",)
    continuation = "`"
    end_of_options = "'--'"
    null_device = "NUL"

    def quoted(self, text: str) -> str:
        if re.fullmatch(r"[ -&(-~]*", text):
            return f"'{text}'"
        # PowerShell treats curly quotes as quotes too, so everything outside ASCII is escaped.
        escaped = re.sub(r'[`"$]', r"`\g<0>", text)
        return '"' + re.sub(r"[^ -~]", lambda found: f"`u{{{ord(found[0]):x}}}", escaped) + '"'

    def joined(self, words: list[str]) -> str:
        if len(words) == 1:
            return words[0]
        return f"({' + '.join(words)})"

    def required(self, variable: str) -> str:
        return f"($env:{variable} ?? $(throw 'Set {variable}.'))"

    def if_set(self, variable: str, before: str) -> str:
        return f'$(if ($env:{variable}) {{ "{before}$env:{variable}" }})'

    def capture_header(self, name: str, variable: str) -> tuple[str, str]:
        return f"${variable} = curl", f"--write-out '%header{{{name}}}'"


Shell: TypeAlias = PosixShell | PowerShell
DEFAULT_SHELL: Shell = PosixShell()
if sys.platform == "win32":
    DEFAULT_SHELL = PowerShell()
