"""Checks whether a name from a server is safe as the name of a file."""

import re
import sys
import unicodedata
from collections.abc import Iterable

from inspector.model.errors import InputError, check_locale
from inspector.model.text import one_line

# Controls, invisible formatting, surrogates and line separators: they disguise a name.
_DECEPTIVE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_FORBIDDEN = "\\\ufffd\ufffe\uffff"
# Zero-width joiners are allowed, since Persian and emoji need them. HFS+ ignores them in names.
_JOINERS = re.compile("[\u200c\u200d]")
# The names of a repository's folder, in every spelling that NTFS accepts. Its settings can run commands.
# These names are refused on every system, because copies get committed and shared.
_REPOSITORY = re.compile(r"(\.git|\.hg|\.svn|(git|hg|svn)~\d)[. ]*(:.*)?")
_ON_WINDOWS = {
    r'[<>:"|?*]': "Windows does not allow one of its characters",
    r"[. ]$": "Windows drops a final dot or space",
    r"^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)": "Windows treats it as a device",
    r"^[^.]{1,6}~[0-9]+(\.[^.]{1,3})?$": "Windows may treat it as the short name of another file",
}


def folded(name: str) -> str:
    """Return the name as a file system that ignores case, composition and joiners sees it."""
    return unicodedata.normalize("NFC", _JOINERS.sub("", name)).casefold()


def why_unsafe(name: str, *, windows: bool = sys.platform == "win32") -> str | None:
    """Return why a file or folder cannot have this name, or `None` if it can."""
    for character in _JOINERS.sub("", name):
        if character in _FORBIDDEN or unicodedata.category(character) in _DECEPTIVE_CATEGORIES:
            return f"it contains the character U+{ord(character):04X}"
    if folded(name) in ("", ".", ".."):
        return "it has a part that is empty, `.` or `..`"
    if _REPOSITORY.fullmatch(folded(name)):
        return "it can refer to a repository folder, such as .git"
    if windows:
        for pattern, reason in _ON_WINDOWS.items():
            if re.search(pattern, folded(name)):
                return reason
    return None


def check_names(paths: Iterable[list[str]]) -> None:
    """Raise `InputError` if a path, given as its parts, is unsafe or collides with another path."""
    spellings: dict[str, str] = {}
    for parts in paths:
        for depth, part in enumerate(parts, 1):
            path = "/".join(parts[:depth])
            reason = why_unsafe(part)
            if reason:
                raise InputError(f"{one_line(path)} is not a safe name for a file: {reason}.")
            check_locale(part, f"The name {path}")
            first = spellings.setdefault(folded(path), path)
            if first != path:
                raise InputError(f"{path} and {first} would be one file on many systems.")
